"""A result as columns that expressions can look ids up in."""

from __future__ import annotations

import polars as pl

from relstore.ingest.tidy import id_text_expr
from relstore.neighbors.search import find_neighbors
from relstore.network.numbering import Ids
from relstore.options.declaration import Whole
from relstore.results import frames
from relstore.results.result import Result

# Beyond this, a native look-up takes longer to plan than to run: Polars hashes every id and every cell.
_NATIVE_BYTES = 8_000_000


def rows_in(known: Ids, ids: pl.Expr) -> pl.Expr:
    """The row number of each id, or null."""

    def natively(ids: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        return id_text_expr(ids, dtype).cast(known.as_enum, strict=False).to_physical().cast(pl.Int32)

    if known.text.estimated_size() > _NATIVE_BYTES:
        return ids.map_batches(known.rows_or_null, pl.Int32, is_elementwise=True)
    return ids.pipe_with_dtype(natively)


def at(values: pl.Series, rows: pl.Expr) -> pl.Expr:
    """values[rows]. Under `group_by`, a literal's own `gather` would copy all the values for every group."""
    if values.estimated_size() > _NATIVE_BYTES:
        return rows.map_batches(values.gather, values.dtype, is_elementwise=True)
    return pl.lit(values).implode().list.get(rows)


def similarity_expr(result: Result, mode: str | None, left: pl.Expr, right: pl.Expr) -> pl.Expr:
    space, ids = result.run.spaces[result.mode_name(mode)], result.ids_of(mode)
    a, b = rows_in(ids, left), rows_in(ids, right)
    if space.vectors is not None and space.vectors.nbytes <= _NATIVE_BYTES:
        vectors = frames.vector_column(space.vectors)
        dot = at(vectors, a).arr.dot(at(vectors, b)).cast(pl.Float64)
        if space.parts is not None:
            parts = pl.Series(space.parts)
            dot = dot.clip(upper_bound=(at(parts, a) == at(parts, b)).cast(pl.Float64))
        certain = {frames.CERTAIN: 1.0, -frames.CERTAIN: -1.0}
        return dot.clip(-frames.CERTAIN, frames.CERTAIN).replace(certain).alias("similarity")

    def score(pairs: pl.Series) -> pl.Series:
        return frames.pair_column(space, *(rows.fill_null(-1).to_numpy() for rows in pairs.struct.unnest()))

    return pl.struct(a=a, b=b).map_batches(score, pl.Float64, is_elementwise=True).alias("similarity")


def neighbor_column(result: Result, mode: str | None, top: int | None) -> pl.Series:
    run, mode = result.run, result.mode_name(mode)
    top = run.options.top if top is None else Whole(1).checked("top", top)
    if top <= run.options.top:
        found = run.neighbors(mode).found.rows(slice(None), top)
    else:
        found = find_neighbors(run.spaces[mode], top, run.options.seed).found
    return frames.neighbor_lists(found, run.spaces[mode].defined, result.ids(mode))[0]
