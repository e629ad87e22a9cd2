"""The charts of a series: positions over time, and the flows between groups."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from relstore._util.arrays import sample_rows
from relstore._util.messages import a_few
from relstore.charts.chart import (
    FAR_ENDS,
    GREY,
    INK,
    WIDTH,
    Chart,
    NothingToDraw,
    Spec,
    label,
    parameters,
    quantity,
)
from relstore.charts.coloring import color_of
from relstore.charts.entities import CLUSTERS, Entities, shown
from relstore.charts.marking import CHOSEN, haloed, name_tag
from relstore.errors import OptionError
from relstore.ingest.tidy import id_text
from relstore.series.series import Series

_HEIGHT = 380
_SEGMENTS = 8000  # more lines than this merge into a wash
_HIGHLIGHTS = 3
_TICKS = 40  # at most; those that would overlap are dropped too
_GAPS = 0.15  # of the height of the flows, between the groups
_BAR = 0.07  # half the width of a group's bar, in periods
_BEND = (0, 0, 1, 1), (_BAR, 0.5, 0.5, 1 - _BAR)  # a ribbon's control points: which end's height, and where


@dataclass(frozen=True)
class History:
    """One mode through a series."""

    periods: list[str]
    steps: (
        pl.DataFrame
    )  # x (the period's place), id, cluster, position, moved; and `before`, the cluster until then
    latest: Entities

    @classmethod
    def of(cls, series: Series, latest: Entities) -> History:
        return cls.of_frame(series.periods, series.trajectories(latest.mode), latest)

    @classmethod
    def of_frame(cls, periods: list[str], trajectories: pl.DataFrame, latest: Entities) -> History:
        steps = trajectories.select(
            pl.col("period").replace_strict(periods, range(len(periods))).alias("x"),
            id_text(trajectories["id"]).alias("id"),
            "cluster",
            "position",
            pl.col("moved").fill_null(False),
        )
        steps = steps.drop_nulls("cluster").sort("id", "x")
        return cls(periods, steps.with_columns(before=pl.col("cluster").shift().over("id")), latest)

    def names(self, ids: Sequence[str]) -> list[str]:
        """Also of those who have left by the last period."""
        named = self.latest.named
        known = {} if named is None else dict(named.filter(pl.col("id").is_in(ids)).cast(pl.String).rows())
        return [shown(known.get(id) or id) for id in ids]

    @property
    def numbers(self) -> list[int]:
        """The clusters that get a colour: the largest over all periods."""
        counts = self.steps["cluster"].value_counts().sort("count", "cluster", descending=[True, False])
        return sorted(counts["cluster"].head(CLUSTERS))

    def with_next(self) -> pl.DataFrame:
        """Each step beside the entity's step in the next period, whose columns end in 2."""
        following = self.steps.with_columns(x2=pl.col("x"), x=pl.col("x") - 1)
        return self.steps.join(following, ["id", "x"], suffix="2", maintain_order="left")


def trajectory_chart(history: History, highlight: Sequence[str] | None = None) -> Chart:
    steps, entities = history.steps.drop_nulls("position"), history.latest
    if not steps.height:
        raise NothingToDraw("This series has no positions. They come from --measure generalized.")
    ids = steps["id"].unique().sort()
    picked = _furthest_movers(steps) if highlight is None else list(highlight)
    if unknown := [id for id in picked if id not in ids]:
        raise OptionError(f"The series has no position for the {entities.noun} {a_few(unknown)}.")
    drawn = ids.gather(sample_rows(len(ids), max(_SEGMENTS * len(ids) // steps.height, 1)))
    lines = (
        history.with_next().drop_nulls(["position", "position2"]).filter(pl.col("id").is_in(drawn.implode()))
    )
    lines = lines.select("x", "x2", "cluster", y=pl.col("position").round(4), y2=pl.col("position2").round(4))
    names = dict(zip(picked, map(label, history.names(picked)), strict=True))
    paths = steps.filter(pl.col("id").is_in(picked)).select(
        "x", "cluster", "moved", "id", y=pl.col("position").round(4), name=pl.col("id").replace(names)
    )
    opacity = float(np.clip(3 / np.sqrt(len(drawn)), 0.12, 0.8))
    moves = {"type": "point", "filled": True, "size": 70, "opacity": 1, "stroke": INK, "strokeWidth": 1.2}
    path_data = {"data": {"values": paths.to_dicts()}}
    layers: list[Spec] = [
        {
            "data": {"values": lines.to_dicts()},
            "mark": {"type": "rule", "opacity": opacity},
            "encoding": {**FAR_ENDS, "color": _group_colors(history)},
        },
        {
            **path_data,
            "mark": {"type": "line", "color": INK, "strokeWidth": 1.3},
            "encoding": {"detail": {"field": "id"}},
        },
        {
            **path_data,
            "transform": [{"filter": "datum.moved"}],
            "mark": moves,
            "encoding": {"color": _group_colors(history), "tooltip": {"field": "name"}},
        },
        *_path_names(paths),
        {
            **CHOSEN,
            "mark": {"type": "line", "color": INK, "strokeWidth": 3},
            "encoding": {"y": quantity("position")},
        },
        *name_tag(y=quantity("position"), dy=-12),
    ]
    scale = {"domain": [steps["position"].min(), steps["position"].max()], "padding": 8, "nice": False}
    y = quantity(
        "y", scale=scale, axis={"title": "Position", "tickCount": 5, "domain": False, "ticks": False}
    )
    guide = f"Each line is one {entities.noun}, in the colour of its group at the time."
    if picked:
        guide += (
            " Black lines are the named ones" if highlight else " Black lines changed group and went furthest"
        )
        guide += ", with a dot at each change of group."
    note = (
        f"A random sample of {len(drawn):,} of {entities.counted(len(ids))}." if len(drawn) < len(ids) else ""
    )
    anchors = [
        {number: {"x": x} for number in history.steps["cluster"].unique()}
        for x in range(len(history.periods))
    ]
    return Chart(
        _framed(history, y, layers),
        f"How the {entities.nouns}' positions changed",
        guide,
        note,
        {"periods": anchors},
    )


def _furthest_movers(steps: pl.DataFrame) -> list[str]:
    """Those who ended furthest from where they began, among those who changed group."""
    distance = (pl.col("position").last() - pl.col("position").first()).abs()
    found = steps.group_by("id").agg(pl.col("moved").any(), distance=distance).filter("moved")
    return found.sort("distance", "id", descending=[True, False])["id"].head(_HIGHLIGHTS).to_list()


def _path_names(paths: pl.DataFrame) -> list[Spec]:
    """Each name stands at another part of its line, as lines that end together would overprint them."""
    lines = paths.partition_by("id", maintain_order=True)
    spots = [
        line.row((len(lines) - at) * (line.height - 1) // len(lines), named=True)
        for at, line in enumerate(lines)
    ]
    layer = {"data": {"values": spots}, "encoding": {"text": {"field": "name"}}}
    return haloed(layer, dy=-11, align={"expr": "scale('x', datum.x) > width / 3 ? 'right' : 'left'"})


def flow_chart(history: History) -> Chart:
    """Each period has a bar for each group. A ribbon joins two bars, as wide as the members that they share."""
    if not history.steps.height:
        raise NothingToDraw("This series has no groups.")
    bars = history.steps.group_by("x", "cluster").len("size").sort("x", "cluster")
    tallest, most = bars.group_by("x").agg(pl.sum("size"), pl.len()).max().row(0)[1:]
    room = pl.col("size") + _GAPS * tallest / max(most - 1, 1)
    bars = bars.with_columns(top=(room.cum_sum() - room).over("x"))
    flows = history.with_next().group_by("x", "x2", "cluster", "cluster2").len("count")
    flows = flows.sort("x", "cluster", "cluster2")
    ends = bars.select(x2="x", cluster2="cluster", top2="top")
    flows = flows.join(bars, ["x", "cluster"], maintain_order="left").join(
        ends, ["x2", "cluster2"], maintain_order="left"
    )
    earlier = pl.col("count").cum_sum() - pl.col("count")
    flows = flows.with_columns(
        pl.col("top") + earlier.over("x", "cluster"), pl.col("top2") + earlier.over("x", "cluster2")
    )
    ribbons = [
        {
            "flow": number,
            "x": flow["x"] + along,
            "y": (top := round(flow["top2" if end else "top"], 1)),
            "y2": top + flow["count"],
            "cluster": flow["cluster"],
            "to": flow["cluster2"],
            "count": flow["count"],
        }
        for number, flow in enumerate(flows.rows(named=True))
        for end, along in zip(*_BEND, strict=True)
    ]
    x, top = pl.col("x"), pl.col("top")
    boxes = bars.select("cluster", "size", x=x - _BAR, x2=x + _BAR, y=top, y2=top + pl.col("size"), period=x)
    tips = (
        "datum.count + ' from group ' + datum.cluster + ' to group ' + datum.to",
        ("'Group ' + datum.cluster + ', ' + periods[datum.period] + ': ' + datum.size"),
    )
    color = _group_colors(history)
    layers: list[Spec] = [
        {
            "data": {"values": ribbons},
            "transform": [{"calculate": tips[0], "as": "tip"}],
            "mark": {"type": "area", "interpolate": "basis", "orient": "vertical"},
            "encoding": {
                "y2": {"field": "y2"},
                "detail": {"field": "flow"},
                "order": {"value": None},
                "color": color,
                "opacity": {"condition": {"test": "datum.cluster === datum.to", "value": 0.3}, "value": 0.8},
                "tooltip": {"field": "tip"},
            },
        },
        {
            "data": {"values": boxes.to_dicts()},
            "transform": [{"calculate": tips[1], "as": "tip"}],
            "mark": "rect",
            "encoding": {**FAR_ENDS, "color": color, "tooltip": {"field": "tip"}},
        },
        {**CHOSEN, "mark": {"type": "line", "color": INK, "strokeWidth": 2.5, "interpolate": "monotone"}},
        *name_tag(dy=-12),
    ]
    anchors: list[Spec] = [{} for _ in history.periods]
    for period, cluster, size, start in bars.rows():
        anchors[period][cluster] = {"x": period, "y": start + size / 2}
    y = quantity(
        "y",
        axis=None,
        scale={"reverse": True, "nice": False, "domain": [0, (1 + _GAPS) * tallest]},
        stack=None,
    )
    nouns = history.latest.nouns
    guide = f"Each bar is a group in one period, as tall as its number of {nouns}. Dark ribbons change group."
    note = f"The fullest period has {history.latest.counted(tallest)}."
    return Chart(
        _framed(history, y, layers), f"How {nouns} flowed between groups", guide, note, {"periods": anchors}
    )


def _group_colors(history: History) -> Spec:
    numbers = history.numbers
    scale = {"domain": numbers, "range": [color_of(number) for number in numbers], "unknown": GREY}
    legend = {
        "title": "Group",
        "symbolType": "square",
        "columns": {"expr": "max(1, floor(legendWidth / 50))"},
    }
    return {"field": "cluster", "type": "nominal", "scale": scale, "legend": legend}


def _framed(history: History, y: Spec, layers: list[Spec]) -> Spec:
    count = len(history.periods)
    ticks = list(range(0, count, -(-count // _TICKS)))
    axis = {
        "title": "Period",
        "values": ticks,
        "labelExpr": "periods[datum.value]",
        "labelOverlap": "parity",
        "grid": False,
    }
    scale = {"domain": [-2 * _BAR, count - 1 + 2 * _BAR], "nice": False, "zero": False}
    return {
        "height": _HEIGHT,
        "datasets": {"chosen": []},
        "params": parameters(periods=[shown(period) for period in history.periods], legendWidth=WIDTH),
        "encoding": {"x": quantity("x", axis=axis, scale=scale), "y": y},
        "layer": layers,
    }
