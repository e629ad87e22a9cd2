"""One mode through a series, and the frame that its charts share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from relstore.charts.chart import GREY, WIDTH, NothingToDraw, Spec, parameters, quantity
from relstore.charts.coloring import color_of
from relstore.charts.entities import CLUSTERS, Entities, shown
from relstore.ingest.tidy import id_text
from relstore.series.series import Series

_HEIGHT = 380
_TICKS = 40  # at most; those that would overlap are dropped too
_PADDING = 0.15  # periods, before the first and after the last


@dataclass(frozen=True)
class Timeline:
    """One mode through a series."""

    periods: list[str]
    # x (the period's place), id, cluster, position, moved, and `before`: the cluster until then
    steps: pl.DataFrame
    latest: Entities

    @classmethod
    def of(cls, series: Series, latest: Entities) -> Timeline:
        return cls.of_frame(series.periods, series.trajectories(latest.mode), latest)

    @classmethod
    def of_frame(cls, periods: list[str], trajectories: pl.DataFrame, latest: Entities) -> Timeline:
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

    @cached_property
    def with_next(self) -> pl.DataFrame:
        """Each step beside the entity's step in the next period, whose columns end in 2."""
        following = self.steps.with_columns(x2=pl.col("x"), x=pl.col("x") - 1)
        return self.steps.join(following, ["id", "x"], suffix="2", maintain_order="left")

    def require_steps(self) -> None:
        if not self.with_next.height:
            raise NothingToDraw(
                f"No {self.latest.noun} is in two periods in a row, so nothing can be followed."
            )


def group_colors(timeline: Timeline) -> Spec:
    numbers = timeline.numbers
    scale = {"domain": numbers, "range": [color_of(number) for number in numbers], "unknown": GREY}
    legend = {
        "title": "Group",
        "symbolType": "square",
        "columns": {"expr": "max(1, floor(legendWidth / 50))"},
    }
    return {"field": "cluster", "type": "nominal", "scale": scale, "legend": legend}


def over_periods(timeline: Timeline, y: Spec, layers: list[Spec]) -> Spec:
    count = len(timeline.periods)
    ticks = list(range(0, count, math.ceil(count / _TICKS)))
    axis = {
        "title": "Period",
        "values": ticks,
        "labelExpr": "periods[datum.value]",
        "labelOverlap": "parity",
        "labelSeparation": 16,
        "grid": False,
    }
    scale = {"domain": [-_PADDING, count - 1 + _PADDING], "nice": False, "zero": False}
    return {
        "height": _HEIGHT,
        "datasets": {"chosen": []},
        "params": parameters(periods=[shown(period) for period in timeline.periods], legendWidth=WIDTH),
        "encoding": {"x": quantity("x", axis=axis, scale=scale), "y": y},
        "layer": layers,
    }
