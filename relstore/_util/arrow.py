"""Polars frames for DuckDB, without pyarrow."""

from __future__ import annotations

import polars as pl


class ArrowStream:
    """Shows DuckDB a frame's Arrow stream alone; given the frame itself, it asks for pyarrow."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        # A frame's own stream first copies all its chunks into one.
        return self._frame.to_struct().__arrow_c_stream__(requested_schema)
