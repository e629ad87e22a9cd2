"""The report's content. It is built as elements, so users' text is escaped wherever it stands."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from relstore import __version__
from relstore._util.arrays import Array
from relstore._util.messages import counted, printable
from relstore.charts.chart import Chart, NothingToDraw, brief
from relstore.charts.coloring import color_of, colorings
from relstore.charts.distribution import distribution_chart
from relstore.charts.entities import Entities, shown
from relstore.charts.points import map_chart, position_chart
from relstore.charts.tables import block_chart, table_chart
from relstore.charts.tree import tree_chart
from relstore.network.relation import Relation, Sides
from relstore.report.directory import directory
from relstore.report.profiles import contrasts, typical_members

_SEARCH_BYTES = 5_500_000  # for all the modes together
_CAPTIONS = {
    "Map": "Alike ones lie close together, and may cover each other. Point at one for its name, "
    "or click it for its neighbours, which get rings.",
    "Similarities": "How many pairs are how alike. Peaks at both ends mean opposed camps.",
    "Positions": "Each one's place along the main division. The further from 0, the more firmly in its camp.",
    "Dendrogram": "Alike ones merge first, at the left. Colours are clusters.",
    "In order of cluster": "Lines part the clusters. An absent cell counts as 0, which is white.",
    "Block means": "The mean value between each pair of clusters.",
}


def element(tag: str, *children: Element | str | None, **attributes: object) -> Element:
    """Text comes first, if at all. `kind` is the class, and `data_x` is data-x."""
    names = {"class" if key == "kind" else key.replace("_", "-"): str(v) for key, v in attributes.items()}
    made = Element(tag, names)
    made.text = "".join(child for child in children if isinstance(child, str))
    made.extend([child for child in children if isinstance(child, Element)])
    return made


class Sections:
    """Makes the elements, and gathers in `data` what the page's script needs for them."""

    def __init__(self, modes: list[Entities]) -> None:
        self.modes, self.result = {entities.mode: entities for entities in modes}, modes[0].result
        self.data: dict[str, list[Any]] = {"charts": [], "modes": []}

    def body(self, title: str) -> list[Element]:
        parts = [
            *(self._mode(entities) for entities in self.modes.values()),
            *(self._relation(relation) for relation in self.result.run.outline.relations),
        ]
        # The table belongs with the first mode, which is what most readers came for.
        parts = [self._overview(), parts[0], *parts[len(self.modes) :], *parts[1 : len(self.modes)]]
        links = []
        for number, part in enumerate(parts):
            part.set("id", f"part{number}")
            links.append(element("a", part[0].text, href=f"#part{number}"))
        return [
            element("header", element("h1", title), element("nav", *links)),
            element("main", *parts),
            element("footer", f"Made by relstore {__version__}. Charts are drawn by Vega-Lite."),
        ]

    def _overview(self) -> Element:
        result = self.result
        if not result.converged:
            status = element("span", "Not converged", kind="badge warning")
        else:
            exact = "Exact" if result.exact else "Approximate"
            status = element("span", "Converged" if result.options.is_limit else exact, kind="badge")
        # Each mode has its own method and count, which the summary gives.
        given = [
            pair
            for pair in result.options.as_dict().items()
            if pair[0] not in ("method", "clusters", "where", "weights")
        ]
        options = printable(", ".join(f"{name} = {value}" for name, value in given))
        return element(
            "section",
            element("h2", "What was solved"),
            element("p", status, element("span", "Stale", kind="badge warning") if result.stale else None),
            element(
                "ul", *(element("li", line) for line in result.summary() if line not in result.inputs.notes)
            ),
            element("p", f"Solved with {options}.", kind="quiet"),
        )

    def _mode(self, entities: Entities) -> Element:
        typical, colors = typical_members(entities), colorings(entities)
        # Modes that need less than their share of the page leave the rest to the larger ones.
        sizes = [min(len(each.labels), 40_000) for each in self.modes.values()]
        budget = max(_SEARCH_BYTES * min(len(entities.labels), 40_000) // sum(sizes), 200_000)
        known = directory(entities, np.concatenate([np.zeros(0, np.int64), *typical]), budget)
        self.data["modes"].append({**known, "colorings": [asdict(coloring) for coloring in colors]})
        choices = (element("option", coloring.title) for coloring in colors)
        chooser = element("label", "Colour by ", element("select", *choices)) if len(colors) > 1 else None
        return element(
            "section",
            element("h2", f"Mode {entities.noun}"),
            element(
                "div",
                self._figure("Map", lambda: map_chart(entities, colors[0]), chooser),
                _search(entities, len(known["rows"])),
                self._figure("Similarities", lambda: distribution_chart(entities)),
                self._figure("Positions", lambda: position_chart(entities, colors[0])),
                self._figure("Dendrogram", lambda: tree_chart(entities)),
                kind="figures",
            ),
            *self._clusters(entities, typical),
            data_mode=len(self.data["modes"]) - 1,
        )

    def _relation(self, relation: Sides) -> Element:
        rows, columns = (self.modes[mode] for mode in self.result.run.sides(relation))
        figures = (
            self._figure("In order of cluster", lambda: table_chart(relation, rows, columns))
            if self.result.run.ties
            else element("p", "The run keeps no ties, so the table and distinctive ties cannot be shown."),
            self._figure("Block means", lambda: block_chart(self.result, relation)),
        )
        heading = element("h2", f"Table {shown(Path(relation.name).name)}")
        return element("section", heading, element("div", *figures, kind="figures"))

    def _figure(
        self, title: str, draw: Callable[[], Chart], control: Element | None = None
    ) -> Element | None:
        try:
            chart = draw()
        except NothingToDraw:
            return None
        self.data["charts"].append({key: value for key, value in chart.spec.items() if key != "title"})
        saving = element(
            "span", *(element("button", kind, data_save=kind.lower()) for kind in ("SVG", "PNG"))
        )
        note = element("strong", f" {chart.note}") if chart.note else None
        return element(
            "figure",
            element("div", element("h3", title), control, saving, kind="heading"),
            element("div", kind="chart", data_chart=len(self.data["charts"]) - 1),
            element("figcaption", _CAPTIONS[title], note),
        )

    def _clusters(self, entities: Entities, typical: list[Array]) -> list[Element]:
        if not typical:
            return []
        quality = entities.run.quality(entities.mode)
        names = iter(entities.names(np.concatenate(typical)))
        relations = entities.run.ties.touching(entities.mode) if entities.run.ties else []
        tables = [self._distinctive(entities, each) for each in relations]
        cards = []
        for cluster, members in enumerate(typical):
            cohesion = quality.cohesions[cluster]
            facts = entities.counted(int(quality.sizes[cluster]))
            facts += "" if np.isnan(cohesion) else f", mean similarity {cohesion:.2f}"
            buttons = (element("li", element("button", next(names), data_row=row)) for row in members)
            cards.append(
                element(
                    "article",
                    element("h4", f"Cluster {cluster + 1}"),
                    element("p", facts, kind="quiet"),
                    element("h5", "Typical members"),
                    element("ul", *buttons),
                    *(table[cluster] for table in tables),
                    style=f"border-top-color: {color_of(cluster)}",
                )
            )
        about = "Distinctive ties are those whose mean in a cluster is furthest above their mean outside it."
        if entities.cluster_count > len(typical):
            about += f" These are the {len(typical)} largest of {counted(entities.cluster_count, 'cluster')}."
        return [
            element("h3", "Clusters"),
            element("p", about, kind="quiet"),
            element("div", *cards, kind="cards"),
        ]

    def _distinctive(self, entities: Entities, relation: Relation) -> list[Element | None]:
        others = self.modes.get(relation.other(entities.mode), entities)
        found = contrasts(entities, relation)
        names = iter(others.names(np.concatenate([contrast.columns for contrast in found])))
        shares = bool((relation.matrix.data == 1).all())

        def number(mean: float) -> Element:
            return element("td", f"{brief(100 * mean)}%" if shares else brief(mean))

        tables: list[Element | None] = []
        for contrast in found:
            head = element(
                "tr", *(element("th", text) for text in (f"Distinctive {others.noun}", "In", "Out"))
            )
            rows = [
                element("tr", element("td", next(names)), number(inside), number(outside))
                for inside, outside in zip(contrast.inside, contrast.outside, strict=True)
            ]
            tables.append(element("table", head, *rows) if rows else None)
        return tables


def _search(entities: Entities, searchable: int) -> Element:
    sampled = (
        f"The search covers a sample of {searchable:,} of {entities.counted(len(entities.labels))}, mainly those on "
        "the map and those with the most ties. For any other, run: relstore similar ID"
    )
    box = element("input", type="search", placeholder="Name or id", aria_label=f"Search mode {entities.noun}")
    return element(
        "div",
        element("div", element("h3", "Neighbours"), kind="heading"),
        box,
        element("ul", kind="matches"),
        element("div", kind="found", aria_live="polite"),
        element("p", sampled, kind="quiet") if searchable < len(entities.labels) else None,
        kind="search",
    )
