"""The report's charts, one at a time. Each shows itself in a notebook, and `save` writes it as SVG, PNG or PDF.

They share these keywords:

    mode: The kind of entity. Default: the objects.
    relation: The name of a table of ties. Default: the first.
    attributes: A frame of ids and facts, as `ingest --attributes` reads it. A chart holds only the columns it uses.
    names: Its column of readable names. Default: the one called `name`.
    color: Its column to colour by. Default: the clusters.

>>> import polars as pl, relstore
>>> ties = pl.DataFrame({"person": list("aabbccdd"), "club": list("wxwxyzyz")})
>>> result = relstore.solve(ties, method="average")
>>> years = pl.concat(ties.with_columns(year=year) for year in (2020, 2021))
>>> series = relstore.solve(years, time="year", per="year")
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import polars as pl

from relstore.charts.chart import Chart
from relstore.charts.coloring import coloring_by
from relstore.charts.distribution import distribution_chart
from relstore.charts.entities import Entities
from relstore.charts.flow_chart import flow_chart
from relstore.charts.map_chart import Map, map_chart
from relstore.charts.position_chart import position_chart
from relstore.charts.table_charts import block_chart, relation_named, table_chart
from relstore.charts.timeline import Timeline
from relstore.charts.trajectory_chart import trajectory_chart
from relstore.charts.tree import LEAVES, tree_chart
from relstore.options.declaration import Choice, Whole
from relstore.results.result import Result
from relstore.series.series import Series

__all__ = [
    "Chart",
    "blocks",
    "dendrogram",
    "distribution",
    "flows",
    "map",
    "positions",
    "table",
    "trajectories",
]


def map(
    result: Result,
    mode: str | None = None,
    *,
    color: str | None = None,
    attributes: pl.DataFrame | None = None,
    names: str | None = None,
    layout: str = "neighbors",
) -> Chart:
    """A dot for each entity, with alike ones close together.

    Args:
        layout: "neighbors" keeps neighbours together. "scaling" draws `x` and `y` of `entities`, the paper's map.

    >>> relstore.charts.map(result)
    Chart('People that are alike lie close together')
    """
    scaling = Choice(("neighbors", "scaling")).checked("layout", layout) == "scaling"
    entities = Entities.of(result, mode, attributes, names)
    coloring = coloring_by(entities, color)
    return map_chart(entities, Map.of(entities, scaling=scaling), coloring)


def positions(
    result: Result,
    mode: str | None = None,
    *,
    color: str | None = None,
    attributes: pl.DataFrame | None = None,
    names: str | None = None,
) -> Chart:
    """How firmly each entity belongs to its camp. The generalized measure and `ca` have positions.

    >>> relstore.charts.positions(result)
    Chart('Where each person stands')
    """
    entities = Entities.of(result, mode, attributes, names)
    return position_chart(entities, coloring_by(entities, color))


def distribution(result: Result, mode: str | None = None) -> Chart:
    """The similarities of all pairs, beside the Pearson correlations of the same pairs.

    >>> relstore.charts.distribution(result)
    Chart('How alike pairs of people are')
    """
    return distribution_chart(Entities.of(result, mode))


def table(
    result: Result,
    relation: str | None = None,
    *,
    attributes: pl.DataFrame | None = None,
    names: str | None = None,
) -> Chart:
    """A relation's values, with rows and columns in order of cluster. `attributes` describes the rows.

    >>> relstore.charts.table(result)
    Chart('The ties of people to clubs, sorted by group')
    """
    chosen = relation_named(result, relation)
    row_mode, column_mode = result.run.sides(chosen)
    rows = Entities.of(result, row_mode, attributes, names)
    return table_chart(chosen, rows, rows if column_mode == row_mode else Entities.of(result, column_mode))


def blocks(result: Result, relation: str | None = None) -> Chart:
    """A relation's mean value for each pair of clusters.

    >>> relstore.charts.blocks(result)
    Chart('Which groups of people go with which clubs')
    """
    chosen = relation_named(result, relation)
    return block_chart(chosen, *(Entities.of(result, mode) for mode in result.run.sides(chosen)))


def dendrogram(
    result: Result,
    mode: str | None = None,
    *,
    leaves: int = LEAVES,
    attributes: pl.DataFrame | None = None,
    names: str | None = None,
) -> Chart:
    """The merge tree of the methods `average` and `ward`, with at most `leaves` branches.

    >>> relstore.charts.dendrogram(result, mode="setting")
    Chart('How the clubs nest')
    """
    return tree_chart(Entities.of(result, mode, attributes, names), Whole(2).checked("leaves", leaves))


def trajectories(
    series: Series,
    mode: str | None = None,
    *,
    highlight: Any | Sequence[Any] | None = None,
    attributes: pl.DataFrame | None = None,
    names: str | None = None,
) -> Chart:
    """Each entity's position from period to period.

    Args:
        series: What `solve` gives with `per`.
        highlight: The ids to name and draw in black. Default: the three that changed group and went furthest.

    >>> relstore.charts.trajectories(series)
    Chart('Where each person stood over time')
    """
    timeline = Timeline.of(series, Entities.of(series.latest, mode, attributes, names))
    if highlight is not None:
        highlight = [
            str(id) for id in (highlight if isinstance(highlight, list | tuple | pl.Series) else [highlight])
        ]
    return trajectory_chart(timeline, highlight)


def flows(series: Series, mode: str | None = None) -> Chart:
    """The size of each group in each period, and the members that pass from one to another.

    >>> relstore.charts.flows(series)
    Chart('How people flowed between groups')
    """
    return flow_chart(Timeline.of(series, Entities.of(series.latest, mode)))
