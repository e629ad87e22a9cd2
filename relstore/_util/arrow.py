"""Polars frames for DuckDB, without pyarrow."""

from __future__ import annotations

from typing import Any

import polars as pl


class ArrowStream:
    """Shows DuckDB a frame's Arrow stream alone; given the frame itself, it asks for pyarrow."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        # A frame's own stream first copies all its chunks into one.
        return self._frame.to_struct().__arrow_c_stream__(requested_schema)

    def release(self) -> None:
        self._frame = pl.DataFrame()


def for_duckdb(column: pl.Series) -> pl.Series:
    """The column in types that DuckDB has, with nothing lost."""
    if column.dtype in (pl.Int128, pl.UInt128):
        for dtype in (pl.Int64, pl.Decimal(38, 0)):
            if (numbers := column.cast(dtype, strict=False)).count() == column.count():
                return numbers
    return column.cast(_type_for_duckdb(column.dtype))


def _type_for_duckdb(dtype: Any) -> Any:
    if isinstance(dtype, pl.List):
        return pl.List(_type_for_duckdb(dtype.inner))
    if isinstance(dtype, pl.Array):
        return pl.Array(_type_for_duckdb(dtype.inner), dtype.size)
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _type_for_duckdb(field.dtype) for field in dtype.fields})
    if dtype in (pl.Null, pl.Int128, pl.UInt128):
        return pl.String
    return pl.Float32 if dtype == pl.Float16 else dtype
