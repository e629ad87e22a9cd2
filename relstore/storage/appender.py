"""Append many frames with few statements."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import polars as pl

from relstore.storage.connection import Connection, insert, little_memory, plain

# A statement takes as long as copying a frame of about this many bytes, so smaller frames wait for each other.
_WORTH_A_STATEMENT = 1_000_000


class Appender:
    """Columns are matched by name, and those left out are NULL. Nothing is sure to be written before `flush`."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._waiting: dict[str, list[pl.DataFrame]] = defaultdict(list)

    def add(self, table: str, frame: pl.DataFrame, **keys: int) -> None:
        """`keys` are the same in every row."""
        if frame.estimated_size() >= _WORTH_A_STATEMENT:
            with little_memory(self._connection, frame):
                insert(self._connection, table, frame, **keys)
        elif frame.height:
            # Runs differ in the length of their vectors, so those go as lists.
            lists = [column.arr.to_list() for column in frame if column.dtype == pl.Array]
            constants = [pl.Series(name, [key]).new_from_index(0, frame.height) for name, key in keys.items()]
            columns = {column.name: column for column in (*frame, *lists, *constants)}
            self._waiting[table].append(pl.DataFrame(columns))

    def add_row(self, table: str, /, **values: Any) -> None:
        row = {name: [plain(value)] for name, value in values.items() if value is not None}
        self._waiting[table].append(pl.DataFrame(row))

    def flush(self) -> None:
        for table, frames in self._waiting.items():
            insert(self._connection, table, pl.concat(frames, how="diagonal_relaxed", rechunk=True))
        self._waiting.clear()
