"""What each group is: a few words for the map, and a card with its traits and typical members."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import Element

import polars as pl

from relstore._util.arrays import Array
from relstore._util.messages import counted, in_words
from relstore.charts.chart import GREY, brief, capitalized, clipped
from relstore.charts.coloring import Coloring, color_of, cross_counts
from relstore.charts.entities import CLUSTERS, Entities
from relstore.report.elements import Child, element, percent, remark, section, swatch
from relstore.trust.tie_table import MOST_CLUSTERS
from relstore.trust.typical import typical_members

_LISTED = 5  # traits, and typical members
_IN_DESCRIPTION = 3
# An attribute's value describes a group if this share of the members has it, and far fewer of the others.
_MOST_MEMBERS, _LEAD = 0.6, 0.25

Scales = dict[str, tuple[float, float]]  # the lowest and highest share, and mean


@dataclass(frozen=True)
class Group:
    number: int
    size: int
    color: str
    stability: float | None
    typical: Array  # rows
    traits: list[dict[str, Any]]  # rows of `cluster_traits`, each with its `name` and `row`
    description: str
    composition: list[str]  # as in "party: Republican (98%)"

    @property
    def keyword(self) -> str | None:
        """Its leading trait, if that can stand for it on the map."""
        leading = self.traits[0] if self.traits else None
        return (
            clipped(leading["name"], 18)
            if leading and self.description.startswith(leading["name"][:18])
            else None
        )


def groups_of(
    entities: Entities, modes: Mapping[str, Entities], attributes: Sequence[Coloring]
) -> list[Group]:
    result, mode = entities.result, entities.mode
    largest = sorted(entities.sizes, key=lambda number: -entities.sizes[number])[:MOST_CLUSTERS]
    stabilities = {}
    if mode in entities.run.assessments:  # only then, as the summary of a million entities takes a while
        stabilities = dict(result.cluster_summary(mode).select("cluster", "stability").rows())
    labels = entities.run.clusterings[mode].labels
    typical = typical_members(entities.likeness, labels, _LISTED)
    traits = _named_traits(result.cluster_traits(mode).filter(pl.col("rank") <= _LISTED), modes)
    compositions = [dict(_composition(entities, coloring)) for coloring in attributes]
    groups = []
    for number in sorted(largest):
        members = typical[entities.numbers[typical] == number]
        own = [trait for trait in traits if trait["cluster"] == number]
        groups.append(
            Group(
                number,
                entities.sizes[number],
                color_of(number) if number in entities.drawn_numbers else GREY,
                stabilities.get(number),
                members,
                own,
                _description(own if len(modes) > 1 else [], entities.names(members)),
                [found[number] for found in compositions if number in found],
            )
        )
    return groups


def _named_traits(traits: pl.DataFrame, modes: Mapping[str, Entities]) -> list[dict[str, Any]]:
    named = []
    for of_mode in traits.partition_by("trait_mode"):
        others = modes[of_mode["trait_mode"][0]]
        rows = others.result.ids_of(others.mode).rows(of_mode["trait"])
        named += of_mode.with_columns(row=rows, name=pl.Series(others.names(rows))).to_dicts()
    return sorted(named, key=lambda trait: trait["rank"])


def _description(traits: list[dict[str, Any]], members: list[str]) -> str:
    """What the members have, if that is in words. Else who they are: a vote's name does not say how it went."""
    had = [trait["name"] for trait in traits if trait["basis"] == "share"]
    for names, opening in ((had, ""), (members, "Like ")):
        words = list(dict.fromkeys(name for name in names if _is_wordy(name)))[:_IN_DESCRIPTION]
        if words:
            return opening + ("; " if any("," in word for word in words) else ", ").join(
                clipped(word, 36) for word in words
            )
    return ""


def _is_wordy(name: str) -> bool:
    """Not a mere code, such as 85123A or product-436."""
    return any(any(map(str.isalpha, word)) and not any(map(str.isdigit, word)) for word in name.split())


def _composition(entities: Entities, coloring: Coloring) -> Iterator[tuple[int, str]]:
    counts = cross_counts(coloring.categories, entities)
    for band, number in enumerate(entities.drawn_numbers):
        code, size = int(counts[:, band].argmax()), entities.sizes[number]
        inside = counts[code, band] / size
        outside = (counts[code].sum() - counts[code, band]) / max(len(entities) - size, 1)
        if code < coloring.categories.real and inside >= max(_MOST_MEMBERS, outside + _LEAD):
            yield number, f"{coloring.title}: {coloring.categories.names[code]} ({percent(inside)})"


def group_key(entities: Entities, groups: list[Group]) -> Element:
    """The map's legend, in which each line picks out its group."""
    drawn, total = [group for group in groups if group.number in entities.drawn_numbers], len(entities)
    lines = (
        element(
            "button",
            swatch(group.color),
            element("strong", f"Group {group.number}"),
            element("span", f"{group.size:,} · {percent(group.size / total)}", kind="size"),
            *(
                element("span", text, kind="about")
                for text in (*group.composition[:1], group.description)
                if text
            ),
            data_group=group.number,
            aria_pressed="false",
        )
        for group in drawn
    )
    rest = len(entities.sizes) - len(drawn)
    return element(
        "div", *lines, remark(f"And {counted(rest, 'smaller group')}, in grey.") if rest else None, kind="key"
    )


def group_cards(entities: Entities, groups: list[Group], modes: Mapping[str, Entities]) -> Element | None:
    if not groups:
        return None
    traits = [trait for group in groups for trait in group.traits]
    scale = {basis: _span(traits, basis) for basis in ("share", "mean")}
    large, small = (
        [
            _card(entities, group, modes, scale)
            for group in groups
            if (group.number in entities.drawn_numbers) == wanted
        ]
        for wanted in (True, False)
    )
    about = "Typical members are those most like the rest of their group."
    if traits:
        about += (
            " A trait sets a group apart: the coloured dot is the group, and the grey one is everyone else."
        )
    more = None
    if small:
        which = (
            "The"
            if len(groups) == len(entities.sizes)
            else f"Of the {len(entities.sizes) - CLUSTERS:,} others, the next"
        )
        more = element(
            "details",
            element("summary", f"{which} {counted(len(small), 'smaller group')}"),
            element("div", *small, kind="cards"),
        )
    return section("What each group is", remark(about), element("div", *large, kind="cards"), more)


def _span(traits: list[dict[str, Any]], basis: str) -> tuple[float, float]:
    """One scale for all the cards, so that they can be compared."""
    values = [
        0,
        *(trait[f"{basis}_{side}"] for trait in traits if trait["basis"] == basis for side in ("in", "out")),
    ]
    return min(values), max(values)


def _card(entities: Entities, group: Group, modes: Mapping[str, Entities], scale: Scales) -> Element:
    facts = [
        f"{entities.counted(group.size)}, {percent(group.size / len(entities))} of all",
        *group.composition,
    ]
    if group.stability is not None:
        facts.append(f"stability\N{NO-BREAK SPACE}{group.stability:.2f}")
    place = list(modes).index(entities.mode)
    members = (
        element("li", element("button", name, kind="link", data_row=row, data_of=place))
        for row, name in zip(group.typical, entities.names(group.typical), strict=True)
    )
    return element(
        "article",
        element("h3", f"Group {group.number}"),
        remark(" · ".join(facts)),
        *_traits(group, modes, scale),
        element("h4", "Typical members"),
        element("ul", *members, kind="names"),
        element(
            "button",
            "List all members",
            data_list=group.number,
            aria_label=f"List all members of group {group.number}",
        ),
        style=f"--group: {group.color}",
        data_card=group.number,
    )


def _traits(group: Group, modes: Mapping[str, Entities], scale: Scales) -> Iterator[Child]:
    if not group.traits:
        return
    nouns = in_words(list(dict.fromkeys(modes[trait["trait_mode"]].nouns for trait in group.traits)))
    figures = in_words(list(dict.fromkeys(trait["basis"] for trait in group.traits)))
    yield element("h4", capitalized(nouns), element("span", f"{figures} here · elsewhere"))
    lines = []
    for trait in group.traits:
        pair = trait[f"{trait['basis']}_in"], trait[f"{trait['basis']}_out"]
        low, high = scale[trait["basis"]]
        inside, outside = (f"{(value - low) / (high - low or 1):.1%}" for value in pair)
        texts = [percent(value) if trait["basis"] == "share" else brief(round(value, 2)) for value in pair]
        place = list(modes).index(trait["trait_mode"])
        lines.append(
            element(
                "li",
                element(
                    "button",
                    trait["name"],
                    kind="link",
                    data_row=trait["row"],
                    data_of=place,
                    title=trait["name"],
                ),
                element("span", kind="gap", style=f"--in: {inside}; --out: {outside}"),
                element("strong", texts[0]),
                element("span", texts[1], kind="quiet"),
            )
        )
    yield element("ul", *lines, kind="traits")
