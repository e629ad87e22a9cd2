"""One mode's part of the page: the finding, the map, the groups, their members, and then the evidence."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from relstore._util.arrays import Array
from relstore._util.messages import in_words, printable
from relstore.charts.chart import Chart, NothingToDraw
from relstore.charts.coloring import can_color, coloring_by
from relstore.charts.counts import count_chart
from relstore.charts.distribution import distribution_chart
from relstore.charts.entities import Entities, column_of
from relstore.charts.flow_chart import flow_chart
from relstore.charts.map_chart import POINTS, Map, map_chart
from relstore.charts.position_chart import position_chart
from relstore.charts.table_charts import block_chart, table_chart
from relstore.charts.timeline import Timeline
from relstore.charts.trajectory_chart import trajectory_chart
from relstore.charts.tree import tree_chart
from relstore.report.elements import Child, element, percent, remark, section
from relstore.report.groups import group_cards, group_key, groups_of
from relstore.report.html_tables import comparisons, moves_table, significance_table
from relstore.results import summary

_LATER_POINTS = 8000  # for the modes after the first, which fewer readers open


class ModeView:
    """Makes the elements, and gathers what the page's script needs to draw them."""

    def __init__(self, entities: Entities, modes: Mapping[str, Entities], timeline: Timeline | None) -> None:
        self.entities, self.modes = entities, modes
        # A roll call has one period.
        self.timeline = timeline if timeline and timeline.with_next.height else None
        self.result, self.place = entities.result, list(modes).index(entities.mode)
        self.attributes = [
            name for name in entities.facts.columns if can_color(column_of(entities.facts, name))
        ]
        self.colorings = [coloring_by(entities, name) for name in (None, *self.attributes)]
        self.groups = groups_of(entities, modes, self.colorings[1:])
        self.map = Map.of(entities, _LATER_POINTS if self.place else POINTS) if entities.sizes else None
        self.charts: list[Chart] = []
        self.element = element("div", *self._parts(), data_mode=self.place, hidden="" if self.place else None)

    def _parts(self) -> Iterator[Child]:
        entities = self.entities
        yield self._finding()
        yield self._explorer()
        yield group_cards(entities, self.groups, self.modes)
        yield comparisons(entities, self.attributes)
        if timeline := self.timeline:
            figures = (
                self._figure(lambda: trajectory_chart(timeline)),
                self._figure(lambda: flow_chart(timeline)),
            )
            yield section("What changed over time", *figures, moves_table(timeline))
        yield section(
            "Which side, and how firmly",
            self._figure(lambda: position_chart(entities, self.colorings[0], compact=True)),
        )
        yield self._members()
        yield section(
            "How far to trust the groups",
            significance_table(entities),
            self._grid(*self._checks()),
            self._assess_hint(),
        )
        yield section("The ties behind the groups", self._grid(*self._ties()))

    def _finding(self) -> Element:
        entities, result = self.entities, self.result
        verdicts = " ".join(summary.verdicts(result, entities.mode))
        return element(
            "header",
            element(
                "h1",
                summary.headline(result, entities.mode) + (f" in {result.period}" if result.period else ""),
            ),
            element("p", printable(self._standfirst()), kind="standfirst"),
            *(element("p", printable(line), kind="caution") for line in summary.cautions(result)),
            element("p", element("strong", "How far to trust them. "), printable(verdicts), kind="verdict")
            if verdicts
            else None,
        )

    def _standfirst(self) -> str:
        entities, run = self.entities, self.entities.run
        others = dict.fromkeys(
            self.modes[mode].counted(len(self.modes[mode]))
            for sides in map(run.sides, run.outline.relations)
            for mode in sides
            if entities.mode in sides and mode != entities.mode
        )
        basis = [f"their ties to {in_words(list(others))}"] * bool(others)
        basis += ["their links to each other"] * (not others or run.is_linked(entities.mode))
        text = f"They are grouped by {', and by '.join(basis)}."
        sizes = sorted(entities.sizes.values())
        if len(sizes) > 1 and sizes[0] < sizes[-1]:
            text += f" The largest group holds {percent(sizes[-1] / sum(sizes))} of them."
        if left_out := len(entities) - sum(sizes):
            text += f" Another {left_out:,} could not be compared."
        return text

    def _explorer(self) -> Element:
        entities = self.entities
        box = element(
            "input",
            type="search",
            placeholder=f"Search the {entities.nouns}",
            aria_label=f"Search the {entities.nouns} by name or id",
            role="combobox",
            aria_controls=f"matches-{self.place}",
            aria_expanded="false",
            autocomplete="off",
            spellcheck="false",
        )
        matches = element(
            "ul", kind="matches", role="listbox", id=f"matches-{self.place}", aria_label="Matches"
        )
        search = element(
            "div", box, element("div", element("p", role="status"), matches, kind="results"), kind="search"
        )
        side = element(
            "aside", element("div", kind="selection", aria_live="polite"), group_key(entities, self.groups)
        )
        return element("section", search, self._map_figure(), side, kind="explorer")

    def _map_figure(self) -> Element | None:
        if self.map is None:
            return None
        chart = map_chart(self.entities, self.map, self.colorings[0])
        # The script fills in the dots when the map is saved, from what it holds anyway.
        self.charts.append(replace(chart, drawing=chart.drawing | {"datasets": {"dots": [], "chosen": []}}))
        choices = (element("option", coloring.title) for coloring in self.colorings)
        chooser = element(
            "label", "Colour by ", element("select", *choices, autocomplete="off", kind="coloring")
        )
        keys = "Arrow keys go from dot to dot, plus and minus zoom, and Shift with an arrow pans."
        canvas = element("canvas", tabindex=0, role="application", aria_label=f"{chart.title}. {keys}")
        zooms = (("+", "in", "Zoom in"), ("−", "out", "Zoom out"), ("⌂", "home", "Show the whole map"))
        buttons = (
            element("button", sign, data_zoom=way, aria_label=title, title=title)
            for sign, way, title in zooms
        )
        return element(
            "figure",
            element(
                "div",
                element("h3", chart.title),
                chooser if self.attributes else None,
                _saving(),
                kind="heading",
            ),
            element("ul", kind="legend"),
            element(
                "div",
                canvas,
                element("div", *buttons, kind="zoom"),
                element("div", kind="tip", hidden=""),
                kind="map",
            ),
            element("figcaption", f"{chart.guide} {chart.note}"),
            data_chart=len(self.charts) - 1,
        )

    def _members(self) -> Element | None:
        entities = self.entities
        options = [("", f"All {entities.counted(len(entities))}")]
        options += [(str(number), f"Group {number} ({size:,})") for number, size in entities.sizes.items()]
        chooser = element(
            "select", *(element("option", text, value=value) for value, text in options), autocomplete="off"
        )
        controls = element("label", "Show ", chooser), element("button", "Download CSV", data_download="")
        return section(
            "Who is in each group",
            element("div", *controls, kind="controls"),
            element("div", element("table", element("thead"), element("tbody")), kind="scrolls"),
            element(
                "div",
                element("button", "Show more", data_more=""),
                element("p", kind="quiet", role="status"),
                kind="controls",
            ),
            kind="members",
        )

    def _checks(self) -> Iterator[Element | None]:
        for draw in (count_chart, distribution_chart, tree_chart):
            yield self._figure(partial(draw, self.entities))

    def _assess_hint(self) -> Element | None:
        if self.result.significance(self.entities.mode).height or len(self.entities.sizes) < 2:
            return None
        return remark(
            "For a test against chance, each group's stability and intervals for the positions, "
            "run relstore assess and write the report again."
        )

    def _ties(self) -> Iterator[Element | None]:
        run = self.entities.run
        for at, relation in enumerate(run.outline.relations):
            rows, columns = (self.modes[mode] for mode in run.sides(relation))
            if rows is self.entities:
                if run.ties:
                    yield self._figure(partial(table_chart, run.ties.relations[at], rows, columns))
                yield self._figure(partial(block_chart, relation, rows, columns))

    @staticmethod
    def _grid(*figures: Element | None) -> Element | None:
        return element("div", *figures, kind="figures") if any(each is not None for each in figures) else None

    def _figure(self, draw: Callable[[], Chart]) -> Element | None:
        try:
            chart = draw()
        except NothingToDraw:
            return None
        self.charts.append(chart)
        return element(
            "figure",
            element("div", element("h3", chart.title), _saving(), kind="heading"),
            element("figcaption", f"{chart.guide} {chart.note}"),
            element("div", kind="chart"),
            data_chart=len(self.charts) - 1,
        )

    @property
    def drawn_rows(self) -> Array:
        """The entities that a chart has a dot for."""
        dots = [dot["row"] for chart in self.charts for dot in chart.drawing["datasets"].get("dots", [])]
        return np.union1d(self.map.rows if self.map else [], dots).astype(np.int64)

    def data(self) -> dict[str, Any]:
        """What the script draws from."""
        entities, rows = self.entities, self.drawn_rows
        hearts = self.map.hearts(entities) if self.map else {}
        x, y = self.map.places.round(4).T.tolist() if self.map else ([], [])
        return {
            "mode": entities.mode,
            "noun": entities.noun,
            "nouns": entities.nouns,
            "keptNeighbors": self.result.options.top > 0,
            "periods": self.timeline.periods if self.timeline else None,
            "groups": [
                {
                    "number": group.number,
                    "color": group.color,
                    "keyword": group.keyword,
                    "heart": hearts.get(group.number),
                }
                for group in self.groups
            ],
            "map": {"rows": self.map.rows.tolist() if self.map else [], "x": x, "y": y},
            "coloredRows": rows.tolist(),
            "colorings": [
                {
                    "title": coloring.title,
                    "colors": coloring.colors,
                    "codes": coloring.categories.codes[rows].tolist(),
                    "parameters": coloring.parameters,
                    "encoding": coloring.encoding,
                }
                for coloring in self.colorings
            ],
            "charts": [{"spec": chart.spec, "anchors": chart.anchors} for chart in self.charts],
        }


def _saving() -> Element:
    buttons = (
        element("button", kind, data_save=kind.lower(), aria_label=f"Save as {kind}")
        for kind in ("SVG", "PNG")
    )
    return element("span", *buttons, kind="saving")
