"""DuckDB's rows as Polars frames, with every value as it was."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation as Rows

_ALIEN_TO_POLARS = r"\b(INTERVAL|U?HUGEINT|BIGNUM|BIT|UNION|GEOMETRY|VARIANT|TIME WITH TIME ZONE)\b"


def quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def as_text(rows: Rows, names: Iterable[str], form: str = "{}::varchar") -> Rows:
    """`rows`, with `form` applied to the named columns."""
    changes = ", ".join(f"{form.format(quote(name))} as {quote(name)}" for name in names)
    return rows.select(f"* replace ({changes})") if changes else rows


def columns_of_type(rows: Rows, pattern: str) -> list[str]:
    """The columns whose SQL type has a match for a regular expression."""
    types = zip(rows.columns, rows.types, strict=True)
    return [name for name, kind in types if re.search(pattern, str(kind))]


def portable(rows: Rows) -> Rows:
    """`rows`, with text in place of the types that Polars refuses, or takes with another value or as raw bytes."""
    return as_text(rows, columns_of_type(rows, _ALIEN_TO_POLARS))


def as_frame(rows: Rows) -> pl.DataFrame:
    """Rows of any types. A column that Polars or Python would change or refuse comes as text."""
    frame = pl.DataFrame(portable(rows))
    if beyond := [name for name in columns_of_type(rows, "DATE|TIMESTAMP") if _beyond_calendar(frame[name])]:
        return as_frame(as_text(rows, beyond))
    # Any sum of integers is a HUGEINT, and nearly always fits an ordinary one.
    for name in columns_of_type(rows, "^(U?HUGEINT|BIGNUM)$"):
        for dtype in (pl.Int64, pl.Int128):
            with suppress(pl.exceptions.InvalidOperationError):
                frame = frame.cast({name: dtype})
                break
    return frame


def _beyond_calendar(column: pl.Series) -> bool:
    """Whether it holds a moment, such as 'infinity', outside Python's years 1 to 9999."""
    if column.dtype == pl.Struct:
        return any(map(_beyond_calendar, column.struct.unnest()))
    if column.dtype in (pl.List, pl.Array):
        return _beyond_calendar(column.explode())
    if column.dtype not in (pl.Date, pl.Datetime):
        return False
    days = column.to_physical() if column.dtype == pl.Date else column.dt.epoch("ms") // 86_400_000
    first, last = pl.Series([date.min, date.max]).to_physical()
    return not days.is_between(first, last).all()
