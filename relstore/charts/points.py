"""The charts with a point for each entity: the map and the positions."""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import Array
from relstore.charts.chart import (
    INK,
    WIDTH,
    Chart,
    NothingToDraw,
    Spec,
    band_axis,
    label,
    parameters,
    quantity,
    records,
)
from relstore.charts.coloring import Coloring
from relstore.charts.entities import NAMED_UP_TO, Entities

_MAP_HEIGHT = 360
_LABEL_WIDTHS = {"narrow": 260, "wide": 440}  # labels are placed for a phone and for anything wider
_LETTER, _LINE, _GAP = 6.5, 12, 12  # pixels
_TIP = (
    "datum.name + ' · ' + colorTitle + ': ' + "
    "(categories ? categories[datum.color] : datum.color === null ? 'unknown' : datum.color)"
)


def map_chart(entities: Entities, coloring: Coloring) -> Chart:
    rows = entities.sample
    if not len(rows):
        raise NothingToDraw(f"No {entities.noun} has a similarity, so there is no map.")
    points, names = entities.run.map(entities.mode)[rows].astype(np.float64), entities.names(rows)
    low, high = points.min(axis=0), points.max(axis=0)
    middle, spans = (low + high) / 2, np.maximum(high - low, 1e-3) * 1.12
    # One scale for both axes, whatever the width, so that distances on the map can be compared.
    unit = f"max({spans[0]} / max(width, 1), {spans[1]} / {_MAP_HEIGHT})"

    def axis(field: str, center: float, length: str) -> Spec:
        domain = {"expr": f"[{center} - {unit} * {length} / 2, {center} + {unit} * {length} / 2]"}
        ticks = {"title": None, "tickCount": 5, "domain": False, "ticks": False, "labelColor": "#6b7480"}
        return quantity(field, scale={"domain": domain, "nice": False, "zero": False}, axis=ticks)

    inward = f"datum.x > {middle[0]}"
    beside = {
        "type": "text",
        "align": {"expr": f"{inward} ? 'right' : 'left'"},
        "dx": {"expr": f"{inward} ? -{_GAP} : {_GAP}"},
        "color": INK,
    }
    text = {"text": {"field": "name"}}
    layers = [_dots(len(rows), coloring)]
    if len(rows) <= NAMED_UP_TO:
        labels = [label(name) for name in names]
        fits = {key: _room_for(labels, points - middle, spans, width) for key, width in _LABEL_WIDTHS.items()}
        layers.append(
            {
                "data": {"values": records(x=points[:, 0], y=points[:, 1], name=labels, **fits)},
                "transform": [{"filter": f"width < {_LABEL_WIDTHS['wide']} ? datum.narrow : datum.wide"}],
                "mark": beside,
                "encoding": text,
            }
        )
    # The report fills `chosen` with the entity that was searched for and its neighbours.
    rings = {"type": "point", "color": INK, "opacity": 1, "size": {"expr": "datum.first ? 320 : 130"}}
    rings["strokeWidth"] = {"expr": "datum.first ? 3 : 1.2"}
    layers.insert(1, {"data": {"name": "chosen"}, "mark": rings | {"fill": None}})
    drawing = {
        "description": f"Map of {entities.counted(len(rows))}",
        "height": _MAP_HEIGHT,
        "encoding": {"x": axis("x", middle[0], "width"), "y": axis("y", middle[1], str(_MAP_HEIGHT))},
        "layer": layers,
    }
    dots = records(x=points[:, 0], y=points[:, 1], name=names, row=rows, color=coloring.values)
    return Chart(drawing | _colored(dots, coloring), entities.sample_note)


def position_chart(entities: Entities, coloring: Coloring) -> Chart:
    """A line for each entity where they are few, and otherwise a strip for each cluster."""
    rows = entities.sample
    positions, groups, names = entities.positions[rows], entities.groups[rows], entities.names(rows)
    placed = np.flatnonzero(~np.isnan(positions))
    if not len(placed):
        raise NothingToDraw("This run has no positions. They come from --measure generalized.")
    if len(placed) <= NAMED_UP_TO:
        order = placed[np.lexsort((-positions[placed], groups[placed]))]
        heights, bands, step, title = np.zeros(len(rows)), [label(names[at]) for at in order], 18, None
        heights[order] = np.arange(len(order)) + 0.5
    else:
        heights = groups + np.random.default_rng(0).uniform(0.15, 0.85, len(rows))
        bands, title = entities.group_names[:-1], "Cluster"
        step = int(np.clip(360 // len(bands), 24, 120))
    drawing = {
        "description": f"Positions of {entities.counted(len(placed))}",
        "height": step * len(bands),
        "encoding": {
            "x": quantity(
                "x", axis={"title": "Position", "tickCount": 5, "labelFlush": False}, scale={"padding": 10}
            ),
            "y": band_axis("y", len(bands), "bands", title=title, grid=title is None),
        },
        "layer": [_dots(len(placed), coloring, " + ' · position ' + format(datum.x, '.3~g')")],
    }
    dots = records(x=np.nan_to_num(positions), y=heights, name=names, row=rows, color=coloring.values)
    # Entities without a position keep their place in the data, so that every colouring lines up with it.
    for at in np.flatnonzero(np.isnan(positions)):
        dots[at]["x"] = None
    return Chart(drawing | _colored(dots, coloring, bands=bands), entities.sample_note)


def _colored(dots: list[Spec], coloring: Coloring, **more: object) -> Spec:
    """To change the colouring, the report swaps these and the first layer's encoding."""
    return {
        "datasets": {"dots": dots, "chosen": []},
        "params": parameters(**coloring.parameters, legendWidth=WIDTH, **more),
    }


def _dots(count: int, coloring: Coloring, more_tip: str = "") -> Spec:
    size, opacity = (80, 0.9) if count <= NAMED_UP_TO else (45, 0.75) if count <= 500 else (16, 0.6)
    return {
        "data": {"name": "dots"},
        "transform": [{"filter": "datum.x !== null"}, {"calculate": _TIP + more_tip, "as": "tip"}],
        "mark": {"type": "point", "filled": True, "size": size, "opacity": opacity, "invalid": None},
        "encoding": {**coloring.encoding, "tooltip": {"field": "tip"}},
    }


def _room_for(names: list[str], centered: Array, spans: Array, width: int) -> list[bool]:
    """Which labels can be written, pointing inward, without touching an earlier one or another point."""
    x, y = (centered / max(spans[0] / width, spans[1] / _MAP_HEIGHT)).T
    lengths = _LETTER * np.array([len(name) for name in names])
    starts = np.where(x > 0, x - _GAP - lengths, x + _GAP)
    written = np.zeros(len(names), np.bool_)
    for at, (start, end) in enumerate(zip(starts, starts + lengths, strict=True)):
        on_labels = written & (starts < end) & (starts + lengths > start) & (np.abs(y - y[at]) < _LINE)
        on_points = (x > start - 3) & (x < end + 3) & (np.abs(y - y[at]) < _LINE * 0.7)
        written[at] = not (on_labels | on_points).any()
    return written.tolist()
