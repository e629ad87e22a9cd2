"""The report's charts, one at a time. Each shows itself in a notebook, and `save` writes it as SVG, PNG or PDF.

`attributes` is a frame of ids and facts, as `ingest --attributes` reads it. `names` is its column of readable
names, by default the one called `name`.
"""

from __future__ import annotations

import polars as pl

from relstore.charts.chart import Chart
from relstore.charts.coloring import coloring_by
from relstore.charts.distribution import distribution_chart
from relstore.charts.entities import Entities
from relstore.charts.points import map_chart, position_chart
from relstore.charts.tables import block_chart, relation_named, table_chart
from relstore.charts.tree import LEAVES, tree_chart
from relstore.options.declaration import Whole
from relstore.results.result import Result

__all__ = ["Chart", "blocks", "dendrogram", "distribution", "map", "positions", "table"]


def map(
    result: Result,
    mode: str | None = None,
    *,
    color: str | None = None,
    attributes: pl.DataFrame | None = None,
    names: str | None = None,
) -> Chart:
    """Alike entities close together, coloured by cluster or by the column `color` of `attributes`."""
    entities = Entities.of(result, mode, attributes, names)
    return map_chart(entities, coloring_by(entities, color))


def positions(
    result: Result,
    mode: str | None = None,
    *,
    color: str | None = None,
    attributes: pl.DataFrame | None = None,
    names: str | None = None,
) -> Chart:
    """How firmly each entity belongs to its camp. Only the generalized measure has positions."""
    entities = Entities.of(result, mode, attributes, names)
    return position_chart(entities, coloring_by(entities, color))


def distribution(result: Result, mode: str | None = None) -> Chart:
    """The similarities of all pairs, beside the Pearson correlations of the same pairs."""
    return distribution_chart(Entities.of(result, mode))


def table(
    result: Result,
    relation: str | None = None,
    *,
    attributes: pl.DataFrame | None = None,
    names: str | None = None,
) -> Chart:
    """A relation's values, with rows and columns in order of cluster. `attributes` describes the rows."""
    chosen = relation_named(result, relation)
    row_mode, column_mode = result.run.sides(chosen)
    rows = Entities.of(result, row_mode, attributes, names)
    return table_chart(chosen, rows, rows if column_mode == row_mode else Entities.of(result, column_mode))


def blocks(result: Result, relation: str | None = None) -> Chart:
    """A relation's mean value for each pair of clusters."""
    return block_chart(result, relation_named(result, relation))


def dendrogram(
    result: Result,
    mode: str | None = None,
    *,
    leaves: int = LEAVES,
    attributes: pl.DataFrame | None = None,
    names: str | None = None,
) -> Chart:
    """The merge tree of the methods `average` and `ward`, with at most `leaves` branches."""
    return tree_chart(Entities.of(result, mode, attributes, names), Whole(2).checked("leaves", leaves))
