"""Flows between groups. Each period has a bar for each group, and ribbons join the bars that share members."""

from __future__ import annotations

import polars as pl

from relstore.charts.chart import FAR_ENDS, INK, Chart, Spec, quantity
from relstore.charts.marking import CHOSEN, name_tag
from relstore.charts.timeline import Timeline, group_colors, over_periods

_GAPS = 0.15  # of the tallest period, between its groups
_BAR = 0.07  # half the width of a bar, in periods
# A ribbon's control points: how far along it is, and which end's height it has.
_BEND = ((_BAR, "top"), (0.5, "top"), (0.5, "top2"), (1 - _BAR, "top2"))
_STAYING, _MOVING = 0.35, 0.9  # opacities
_DARK_BARS_UP_TO = 24  # periods; more would make stripes


def flow_chart(timeline: Timeline) -> Chart:
    timeline.require_steps()
    bars = timeline.steps.group_by("x", "cluster").len("size").sort("x", "cluster")
    tallest, most = bars.group_by("x").agg(pl.sum("size"), pl.len()).select("size", "len").max().row(0)
    room = pl.col("size") + _GAPS * tallest / max(most - 1, 1)
    bars = bars.with_columns(top=(room.cum_sum() - room).over("x").round(2))
    layers = [
        _ribbons(timeline, bars),
        _bars(timeline, bars),
        {**CHOSEN, "mark": {"type": "line", "color": INK, "strokeWidth": 2.5, "interpolate": "monotone"}},
        *name_tag(dy=-12),
    ]
    anchors: list[Spec] = [{} for _ in timeline.periods]
    for period, cluster, size, top in bars.rows():
        anchors[period][cluster] = {"x": period, "y": top + size / 2}
    scale = {"reverse": True, "nice": False, "domain": [0, (1 + _GAPS) * tallest]}
    entities = timeline.latest
    return Chart(
        over_periods(timeline, quantity("y", axis=None, scale=scale, stack=None), layers),
        f"How {entities.nouns} flowed between groups",
        f"Each band is a group, as tall as its number of {entities.nouns}. Dark ribbons change group.",
        f"The fullest period has {entities.counted(tallest)}.",
        {"periods": anchors},
    )


def _ribbons(timeline: Timeline, bars: pl.DataFrame) -> Spec:
    flows = timeline.with_next.group_by("x", "x2", "cluster", "cluster2").len("count")
    ends = bars.select(x2="x", cluster2="cluster", top2="top")
    flows = flows.join(bars, ["x", "cluster"]).join(ends, ["x2", "cluster2"]).sort("x", "cluster", "cluster2")
    above = pl.col("count").cum_sum() - pl.col("count")
    flows = flows.with_columns(
        pl.col("top") + above.over("x", "cluster"), pl.col("top2") + above.over("x", "cluster2")
    )
    points = [
        {"flow": number, "x": flow["x"] + along, "y": flow[end], "y2": flow[end] + flow["count"]}
        | {"cluster": flow["cluster"], "to": flow["cluster2"], "count": flow["count"]}
        for number, flow in enumerate(flows.rows(named=True))
        for along, end in _BEND
    ]
    tip = "datum.count + ' from group ' + datum.cluster + ' to group ' + datum.to"
    return {
        "data": {"values": points},
        "transform": [{"calculate": tip, "as": "tip"}],
        "mark": {"type": "area", "interpolate": "basis", "orient": "vertical"},
        "encoding": {
            "y2": {"field": "y2"},
            "detail": {"field": "flow"},
            "order": {"value": None},
            "color": group_colors(timeline),
            "opacity": {
                "condition": {"test": "datum.cluster === datum.to", "value": _STAYING},
                "value": _MOVING,
            },
            "tooltip": {"field": "tip"},
        },
    }


def _bars(timeline: Timeline, bars: pl.DataFrame) -> Spec:
    x, top = pl.col("x"), pl.col("top")
    boxes = bars.select("cluster", "size", x=x - _BAR, x2=x + _BAR, y=top, y2=top + pl.col("size"), period=x)
    tip = "'Group ' + datum.cluster + ', ' + periods[datum.period] + ': ' + datum.size"
    return {
        "data": {"values": boxes.to_dicts()},
        "transform": [{"calculate": tip, "as": "tip"}],
        "mark": {"type": "rect", "opacity": 1 if len(timeline.periods) <= _DARK_BARS_UP_TO else _STAYING},
        "encoding": {**FAR_ENDS, "color": group_colors(timeline), "tooltip": {"field": "tip"}},
    }
