"""Positions over time."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import polars as pl

from relstore._util.arrays import sample_rows
from relstore._util.messages import a_few
from relstore.charts.chart import FAR_ENDS, INK, Chart, NothingToDraw, Spec, clipped, quantity
from relstore.charts.marking import CHOSEN, haloed, name_tag
from relstore.charts.timeline import Timeline, group_colors, over_periods
from relstore.errors import OptionError

_SEGMENTS = 12_000  # more lines than this merge into a wash
_HIGHLIGHTS = 3
# The report's selection takes the highlights' place.
_UNLESS_CHOSEN = {"expr": "length(data('chosen')) ? 0 : 1"}


def trajectory_chart(timeline: Timeline, highlight: Sequence[str] | None = None) -> Chart:
    timeline.require_steps()
    steps, entities = timeline.steps.drop_nulls("position"), timeline.latest
    if not steps.height:
        raise NothingToDraw("This series has no positions. They come from --measure generalized.")
    ids = steps["id"].unique().sort()
    picked = _furthest_movers(steps) if highlight is None else list(highlight)
    if unknown := [id for id in picked if id not in ids]:
        raise OptionError(f"The series has no position for the {entities.noun} {a_few(unknown)}.")
    drawn = ids.gather(sample_rows(len(ids), max(_SEGMENTS * len(ids) // steps.height, 1)))
    line = {"type": "line", "color": INK, "strokeWidth": 2.5}
    layers = [
        _all_lines(timeline, drawn),
        *_highlights(timeline, picked),
        {**CHOSEN, "mark": line, "encoding": {"y": quantity("position")}},
        *name_tag(y=quantity("position"), dy=-12),
    ]
    scale = {"domain": [steps["position"].min(), steps["position"].max()], "padding": 8, "nice": False}
    axis = {"title": "Position", "tickCount": 5, "domain": False, "ticks": False}
    guide = f"Each line is one {entities.noun}, in the colour of its group at the time."
    guide += " The named ones are black, and a dot is a change of group." if picked else ""
    note = f"A random sample of {len(drawn):,} of {entities.counted(len(ids))}."
    periods = (
        timeline.steps.group_by("x").agg(pl.col("cluster").unique().sort()).rows_by_key("x", unique=True)
    )
    anchors = [{number: {"x": x} for number in periods.get(x, [[]])[0]} for x in range(len(timeline.periods))]
    return Chart(
        over_periods(timeline, quantity("y", scale=scale, axis=axis), layers),
        f"Where each {entities.noun} stood over time",
        guide,
        note if len(drawn) < len(ids) else "",
        {"periods": anchors},
    )


def _all_lines(timeline: Timeline, ids: pl.Series) -> Spec:
    """Each step is a mark of its own, so that a line can change colour."""
    steps = timeline.with_next.drop_nulls(["position", "position2"]).filter(pl.col("id").is_in(ids.implode()))
    lines = steps.select("x", "x2", "cluster", y=pl.col("position").round(3), y2=pl.col("position2").round(3))
    opacity = float(np.clip(4 / np.sqrt(len(ids)), 0.12, 0.8))
    return {
        "data": {"values": lines.to_dicts()},
        "mark": {"type": "rule", "opacity": opacity},
        "encoding": {**FAR_ENDS, "color": group_colors(timeline)},
    }


def _furthest_movers(steps: pl.DataFrame) -> list[str]:
    """Those who ended furthest from where they began, among those who changed group."""
    distance = (pl.col("position").last() - pl.col("position").first()).abs()
    found = steps.group_by("id").agg(pl.col("moved").any(), distance=distance).filter("moved")
    return found.sort("distance", "id", descending=[True, False])["id"].head(_HIGHLIGHTS).to_list()


def _highlights(timeline: Timeline, ids: list[str]) -> list[Spec]:
    names = dict(zip(ids, map(clipped, timeline.names(ids)), strict=True))
    steps = timeline.steps.drop_nulls("position").filter(pl.col("id").is_in(ids))
    paths = steps.select(
        "x", "cluster", "moved", "id", y=pl.col("position").round(4), name=pl.col("id").replace(names)
    )
    line = {"type": "line", "color": INK, "strokeWidth": 1.3, "opacity": _UNLESS_CHOSEN}
    dot = {
        "type": "point",
        "filled": True,
        "size": 70,
        "opacity": _UNLESS_CHOSEN,
        "stroke": INK,
        "strokeWidth": 1.2,
    }
    # Each name stands at another part of its line, as lines that end together would overprint them.
    lines = paths.partition_by("id", maintain_order=True)
    spots = [
        path.row((len(lines) - at) * (path.height - 1) // len(lines), named=True)
        for at, path in enumerate(lines)
    ]
    align = {"expr": "scale('x', datum.x) > width / 3 ? 'right' : 'left'"}
    texts = {"data": {"values": spots}, "encoding": {"text": {"field": "name"}}}
    return [
        {"data": {"values": paths.to_dicts()}, "mark": line, "encoding": {"detail": {"field": "id"}}},
        {
            "data": {"values": paths.filter("moved").to_dicts()},
            "mark": dot,
            "encoding": {"color": group_colors(timeline)},
        },
        *haloed(texts, dy=-12, align=align, fontWeight="bold", opacity=_UNLESS_CHOSEN),
    ]
