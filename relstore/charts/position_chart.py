"""Positions along the main division: a line for each entity where they are few, or else a swarm for each group."""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import Array
from relstore.charts.chart import GREY, INK, Chart, NothingToDraw, Spec, band_axis, clipped, quantity, records
from relstore.charts.coloring import Coloring
from relstore.charts.dots import dot_data, dot_layer
from relstore.charts.entities import NAMED_UP_TO, Entities
from relstore.charts.marking import CHOSEN, name_tag, ring

_POINTS = 2000
_NAMED_WITH_INTERVALS = 120  # a legislature's figure, which fills a page
_LINE = 14  # pixels for one entity
_SWARMS_HEIGHT, _SWARM_HEIGHTS = 340, (30, 130)  # pixels for all, and the least and most for one
_COLUMNS = 70  # of dots, across a swarm
_DOT_STEP = 0.07  # of a swarm's height, unless its fullest column needs less
_ZERO = {"x": {"datum": 0}, "y": {"value": 0}, "y2": {"value": "height"}}
_POSITION_TIP = " + ' · position ' + format(datum.x, '.3~g')"


def position_chart(entities: Entities, coloring: Coloring, *, compact: bool = False) -> Chart:
    """A `compact` one names only a few entities, even where they have intervals to show."""
    sample = entities.sample(_POINTS)
    rows = sample[~np.isnan(entities.positions[sample])]
    if not len(rows):
        raise NothingToDraw("This run has no positions. They come from --measure generalized.")
    positions, bands, names = entities.positions[rows], entities.bands[rows], entities.names(rows)
    lows, highs = (entities.frame[end].gather(rows).to_numpy() for end in ("position_low", "position_high"))
    has_intervals = not np.isnan(lows).all()
    guide = (
        "The two sides are the main division in the ties. The further from 0, the more firmly on one side."
    )
    layers: list[Spec] = [
        {"data": {"values": [{}]}, "mark": {"type": "rule", "color": GREY}, "encoding": _ZERO}
    ]
    if len(rows) <= (_NAMED_WITH_INTERVALS if has_intervals and not compact else NAMED_UP_TO):
        order = np.argsort(-positions, kind="stable")
        heights, ticks, step, title = (
            np.argsort(order) + 0.5,
            [clipped(names[at]) for at in order],
            _LINE,
            None,
        )
        if has_intervals:
            known = ~np.isnan(lows)
            layers.append(
                _intervals(
                    {"data": {"values": records(low=lows[known], high=highs[known], y=heights[known])}}, GREY
                )
            )
            guide += " Lines are 95% intervals."
        by_group = {}
    else:
        heights, ticks, title = bands + 0.5 + _swarmed(positions, bands), entities.band_names[:-1], "Group"
        step = int(np.clip(_SWARMS_HEIGHT // len(ticks), *_SWARM_HEIGHTS))
        by_group = {number: {"y": int(entities.band_of(np.array(number))) + 0.5} for number in entities.sizes}
    drawing = {
        "height": step * len(ticks),
        "encoding": {
            "x": quantity(
                "x", axis={"title": "Position", "tickCount": 5, "labelFlush": False}, scale=_scale(entities)
            ),
            "y": band_axis("y", len(ticks), "bands", title=title, grid=title is None, labelFontSize=11),
        },
        "layer": [
            *layers,
            dot_layer(len(rows), coloring, _POSITION_TIP),
            _intervals(CHOSEN, INK),
            ring("position"),
            *name_tag("position"),
        ],
    }
    dots = records(x=positions, y=heights, name=names, row=rows, color=coloring.categories.codes[rows])
    return Chart(
        drawing | dot_data(dots, coloring, bands=ticks),
        f"Where each {entities.noun} stands",
        guide,
        entities.sample_note(len(sample)),
        {"rows": {dot["row"]: {"y": dot["y"]} for dot in dots}, "groups": by_group},
    )


def _scale(entities: Entities) -> Spec:
    """Wide enough for any entity that the report may mark."""
    ends = entities.frame.select("position", "position_low", "position_high").to_numpy()
    return {"domain": [min(np.nanmin(ends), 0), max(np.nanmax(ends), 0)], "padding": 14, "nice": False}


def _intervals(data: Spec, color: str) -> Spec:
    mark = {"type": "rule", "color": color, "strokeWidth": 2}
    return {**data, "mark": mark, "encoding": {"x": quantity("low"), "x2": {"field": "high"}}}


def _swarmed(positions: Array, bands: Array) -> Array:
    """Offsets within ±0.45 that stack dots of nearly one position, above and below the middle in turn."""
    columns = ((positions - positions.min()) / (np.ptp(positions) or 1) * _COLUMNS).astype(np.int64)
    stacks = bands * (_COLUMNS + 1) + columns
    order = np.argsort(stacks, kind="stable")
    depth = np.empty(len(stacks), np.int64)
    depth[order] = np.arange(len(stacks)) - np.searchsorted(stacks[order], stacks[order])
    levels = (depth + 1) // 2 * np.where(depth % 2, 1, -1)
    return levels * min(_DOT_STEP, 0.45 / max(np.abs(levels).max(), 1))
