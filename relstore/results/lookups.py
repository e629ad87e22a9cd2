"""A result as columns that expressions can look ids up in."""

from __future__ import annotations

import polars as pl

from relstore.neighbors.search import find_neighbors
from relstore.options import whole_number
from relstore.results import frames
from relstore.results.result import Result
from relstore.spaces.vectors import Vectors


def at(values: pl.Series, rows: pl.Expr, single: bool = False) -> pl.Expr:
    """values[rows]. A single id, such as a literal or a group's first, gives a single value."""
    return pl.lit(values).get(rows) if single else pl.lit(values).gather(rows)


def similarity_expr(result: Result, mode: str | None, left: pl.Expr, right: pl.Expr) -> pl.Expr:
    space, ids = result.run.spaces[result.mode_name(mode)], result.ids_of(mode)
    pairs = pl.struct(a=ids.row_expr(left), b=ids.row_expr(right))
    if isinstance(space, Vectors) and not (left.meta.is_scalar() and right.meta.is_scalar()):
        # An eager query works an expression out each time that it is named, so each step is named once.
        a, b, vectors = pl.field("a"), pl.field("b"), frames.vector_column(space)
        dot = at(vectors, a).arr.dot(at(vectors, b)).cast(pl.Float64)
        if space.parts is not None:
            parts = pl.Series(space.parts)
            dot = dot.clip(upper_bound=(at(parts, a) == at(parts, b)).cast(pl.Float64))
        certain = {frames.CERTAIN: 1.0, -frames.CERTAIN: -1.0}
        dot = dot.clip(-frames.CERTAIN, frames.CERTAIN).replace(certain)
        answer = pairs.struct.with_fields(dot=dot).struct.field("dot")
    else:

        def score(pairs: pl.Series) -> pl.Series:
            return frames.pair_column(
                space, *(rows.fill_null(-1).to_numpy() for rows in pairs.struct.unnest())
            )

        answer = pairs.map_batches(score, return_dtype=pl.Float64, is_elementwise=True)
    return answer.alias("similarity")


def neighbor_column(result: Result, mode: str | None, top: int | None) -> pl.Series:
    run, mode = result.run, result.mode_name(mode)
    top = run.options.top if top is None else whole_number("top", top, 1)
    if top <= run.options.top:
        found = run.neighbors(mode).found.rows(slice(None), top)
    else:
        found = find_neighbors(run.spaces[mode], top, run.tie_break(mode), run.options.seed).found
    return frames.neighbor_lists(found, run.spaces[mode].defined, result.ids(mode))[0]
