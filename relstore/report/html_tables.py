"""The page's tables of evidence: groups against an attribute, the tests against chance, and who moved."""

from __future__ import annotations

from xml.etree.ElementTree import Element

import numpy as np
import polars as pl

from relstore._util.messages import counted
from relstore.charts.chart import brief, capitalized
from relstore.charts.coloring import categories_of, color_of, cross_counts
from relstore.charts.entities import Entities, shown
from relstore.charts.timeline import Timeline
from relstore.report.elements import Child, element, remark, section, swatch, table

_MOST_CATEGORIES = 60  # enough for the states of a country
_WHITE_TEXT_FROM = 0.6  # of the darkest shade
_MOST_MOVES, _NAMED_MOVERS = 12, 6


def comparisons(entities: Entities, attributes: list[str]) -> Element | None:
    parts = [
        element(
            "details",
            element("summary", shown(name)),
            *_crossing(entities, name),
            open="" if at == 0 else None,
            kind="compared",
        )
        for at, name in enumerate(attributes)
    ]
    return section("How the groups compare with what you know", *parts)


def _crossing(entities: Entities, attribute: str) -> list[Element]:
    categories = categories_of(entities.facts[attribute], _MOST_CATEGORIES)
    counts = cross_counts(categories, entities)
    bands = np.flatnonzero(counts.sum(axis=0))
    order = np.arange(len(counts))
    if not categories.ordered:  # by the group that they are commonest in, which brings out a diagonal
        real = counts[: categories.real]
        order[: categories.real] = np.lexsort((-real.max(axis=1), real.argmax(axis=1)))

    def cell(count: int, total: int) -> Element:
        share = count / total
        shade = f"--share: {share:.0%}" + ("; color: white" if share > _WHITE_TEXT_FROM else "")
        return element("td", f"{count:,}" if count else "·", style=shade, kind="shaded")

    numbers = entities.drawn_numbers
    heads = [
        element(
            "span",
            swatch(color_of(numbers[band])) if band < len(numbers) else None,
            entities.band_names[band],
        )
        for band in bands
    ]
    rows: list[list[Child]] = [
        [categories.names[code], *(cell(count, total) for count in counts[code, bands]), f"{total:,}"]
        for code in order
        if (total := counts[code].sum())
    ]
    rows.append(["All", *(f"{size:,}" for size in counts.sum(axis=0)[bands]), f"{len(entities):,}"])
    about = f"{capitalized(entities.nouns)} by {shown(attribute)} and group."
    about += " The darker a cell, the more of its row it holds."
    return [remark(about), table([shown(attribute), *heads, "All"], rows, "crossing")]


def significance_table(entities: Entities) -> Element | None:
    tests = entities.result.significance(entities.mode)
    if not tests.height:
        return None
    rows = (
        [
            capitalized(statistic.replace("_", " ")),
            brief(observed),
            brief(expected),
            f"{p_value:.2g}",
            f"{draws:,}",
        ]
        for statistic, observed, expected, p_value, draws in tests.select(
            "statistic", "observed", "expected", "p_value", "draws"
        ).rows()
    )
    about = (
        "The same figure in your data and in shuffled copies of it. "
        "The p-value is how often chance alone did as well."
    )
    heads = ["Statistic", "Observed", "By chance", "p-value", "Draws"]
    return element("div", element("h3", "Do the groups beat chance?"), remark(about), table(heads, rows))


def moves_table(timeline: Timeline) -> Element:
    """The largest moves: those of the most entities from one group to another in one period."""
    moved = timeline.steps.filter("moved")
    if not moved.height:
        return remark(f"No {timeline.latest.noun} changed group, beyond wavering at a border.")
    moves = moved.group_by("x", "before", "cluster").agg("id", size=pl.len())
    largest = moves.sort("size", "x", "before", "cluster", descending=[True, True, False, False]).head(
        _MOST_MOVES
    )
    rows = []
    for period, before, after, ids, size in largest.sort("x", "before", "cluster").rows():
        who = "; ".join(timeline.names(ids[:_NAMED_MOVERS]))
        who += f" and {size - _NAMED_MOVERS:,} more" if size > _NAMED_MOVERS else ""
        ends = (
            element("span", swatch(color_of(number)), str(number)) if number else "none"
            for number in (before, after)
        )
        rows.append([shown(timeline.periods[period]), *ends, who])
    about = f"{timeline.latest.counted(moved['id'].n_unique())} made {counted(moved.height, 'move')}."
    about += " Wavering at a border does not count."
    about += f" These are the {_MOST_MOVES} largest shifts." if moves.height > _MOST_MOVES else ""
    return element(
        "div",
        element("h3", "Who changed group"),
        remark(about),
        table(["Period", "From", "To", "Who"], rows, "moves"),
    )
