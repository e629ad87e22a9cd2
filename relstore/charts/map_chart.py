"""The map: a dot for each entity, with alike ones close together."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from relstore._util.arrays import Array, sample_rows
from relstore.charts.chart import WIDTH, Chart, NothingToDraw, Spec, capitalized, clipped, quantity, records
from relstore.charts.coloring import Coloring
from relstore.charts.dots import dot_data, dot_layer
from relstore.charts.entities import NAMED_UP_TO, Entities
from relstore.charts.marking import haloed, name_tag, ring
from relstore.charts.tsne import neighbor_layout

POINTS = 20_000  # laid out in a few seconds, and about as many as a screen can part
_HEIGHTS = 300, 560  # points, least and most
_PADDING = 1.16
_LETTER, _LINE, _BELOW = 6.2, 13, 14  # pixels
_SAMPLED_FOR_LABEL = 200
_FEW_GROUPS = 8  # whose labels have room for a word


@dataclass(frozen=True)
class Map:
    rows: Array
    places: Array  # by (x, y)
    is_scaling: bool = False

    @classmethod
    def of(cls, entities: Entities, most: int = POINTS, *, scaling: bool = False) -> Map:
        """The layout that keeps neighbours, or else the paper's classical scaling."""
        rows = entities.sample(most)
        if not len(rows):
            raise NothingToDraw(f"No {entities.noun} has a similarity, so there is no map.")
        places = entities.run.map(entities.mode)[rows].astype(np.float64)
        if not scaling:
            places = neighbor_layout(entities.run.spaces[entities.mode].subset(rows).broad(), places)
        return cls(rows, places, scaling)

    def hearts(self, entities: Entities) -> dict[int, list[float]]:
        """Where each large cluster is densest. Its mean could lie in another cluster."""
        found = {}
        for number in entities.drawn_numbers:
            own = self.places[entities.numbers[self.rows] == number]
            own = own[sample_rows(len(own), _SAMPLED_FOR_LABEL)]
            reach, nearest = KDTree(own).query(own, range(1, len(own) // 2 + 2))
            found[number] = own[nearest[reach[:, -1].argmin()]].mean(axis=0).round(4).tolist()
        return found


def map_chart(entities: Entities, layout: Map, coloring: Coloring) -> Chart:
    rows, places, names = layout.rows, layout.places, entities.names(layout.rows)
    low, high = places.min(axis=0), places.max(axis=0)
    spans = np.maximum(high - low, 1e-3) * _PADDING
    height = round(np.clip(WIDTH * spans[1] / spans[0], *_HEIGHTS))
    unit = max(spans[0] / WIDTH, spans[1] / height)  # one scale for both axes

    def axis(channel: str, middle: float, length: int, title: str) -> Spec:
        scale = {
            "domain": [middle - unit * length / 2, middle + unit * length / 2],
            "nice": False,
            "zero": False,
        }
        return quantity(
            channel, scale=scale, axis={"title": title, "tickCount": 5} if layout.is_scaling else None
        )

    middle = (low + high) / 2
    dots = records(
        x=places[:, 0], y=places[:, 1], name=names, row=rows, color=coloring.categories.codes[rows]
    )
    drawing = {
        "height": height,
        "encoding": {
            "x": axis("x", middle[0], WIDTH, "First dimension"),
            "y": axis("y", middle[1], height, "Second dimension"),
        },
        "layer": [
            dot_layer(len(rows), coloring),
            *_labels(entities, layout, names, unit),
            ring(),
            *name_tag(),
        ],
    }
    guide = f"Each dot is one {entities.noun}, " + (
        "placed by classical scaling of the similarities."
        if layout.is_scaling
        else "placed near those most like it (t-SNE). Directions, and the gaps between groups, have no scale."
    )
    title = capitalized(f"{entities.nouns} that are alike lie close together")
    return Chart(drawing | dot_data(dots, coloring), title, guide, entities.sample_note(len(rows)))


def _labels(entities: Entities, layout: Map, names: list[str], unit: float) -> list[Spec]:
    """The names of a few entities, or else the numbers of the groups."""
    if len(names) > NAMED_UP_TO:
        word = "Group " if len(entities.sizes) <= _FEW_GROUPS else ""
        texts = [
            {"x": x, "y": y, "name": f"{word}{number}"} for number, (x, y) in layout.hearts(entities).items()
        ]
        style: Spec = {"fontSize": 14, "fontWeight": "bold"}
    else:
        labels = [clipped(name) for name in names]
        offsets = _offsets(labels, layout.places / unit)
        texts = records(x=layout.places[:, 0], y=layout.places[:, 1], name=labels, dy=offsets)
        texts, style = [text for text in texts if text["dy"]], {"fontSize": 11, "dy": {"expr": "datum.dy"}}
    return haloed({"data": {"values": texts}, "encoding": {"text": {"field": "name"}}}, clip=True, **style)


def _offsets(names: list[str], pixels: Array) -> Array:
    """How far below its dot each label goes, or above it, so as to touch no earlier one. 0 where neither has room."""
    x, y = pixels.T
    reach = _LETTER * np.array([len(name) for name in names]) / 2
    offsets = np.zeros(len(names), np.int64)
    for at in range(len(names)):
        beside = (offsets != 0) & (np.abs(x - x[at]) < reach + reach[at])
        free = [
            dy for dy in (_BELOW, -_BELOW) if not (beside & (np.abs(y - offsets - y[at] + dy) < _LINE)).any()
        ]
        offsets[at] = free[0] if free else 0
    return offsets
