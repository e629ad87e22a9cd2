"""Polars frames for DuckDB, without pyarrow."""

from __future__ import annotations

import polars as pl


class ArrowStream:
    """Shows DuckDB a frame's Arrow stream alone; given the frame itself, it asks for pyarrow."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._frame.__arrow_c_stream__(requested_schema)
