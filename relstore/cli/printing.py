"""Rows, on standard output."""

from __future__ import annotations

import json
import sys
import unicodedata
from decimal import Decimal
from typing import Any

import click
import polars as pl

from relstore._util.memory import require_memory
from relstore._util.messages import printable
from relstore.exports.flat_files import spreadsheet_safe

_BYTES_PER_CELL = 150.0  # of memory, as a Python string and again in its line
_PLAIN_FROM, _PLAIN_BELOW = 1e-4, 1e12  # numbers outside these would show as 0.0000, or fill the line


def print_rows(frame: pl.DataFrame, style: str) -> None:
    """`style` is table, csv or json."""
    needed = _BYTES_PER_CELL * frame.height * frame.width
    require_memory(needed, f"Printing {frame.height:,} rows", "Add a LIMIT, or use export.")
    if style == "json":
        click.echo(_as_json(frame))
    elif style == "csv":
        text = _as_csv(frame)
        if sys.stdout.isatty():
            text = "\n".join(map(printable, text.split("\n")))
        click.echo(text, nl=False, color=True)  # or click would strip escape codes out of piped ids
    elif frame.width:
        click.echo("\n".join(table_lines(frame)))


def _as_json(frame: pl.DataFrame) -> str:
    floats = pl.selectors.float()  # JSON has no NaN or infinity
    rows = frame.with_columns(pl.when(floats.is_finite()).then(floats)).iter_rows(named=True)
    return "[" + ",\n ".join(json.dumps(row, default=_plain) for row in rows) + "]"


def _as_csv(frame: pl.DataFrame) -> str:
    """Lists, and whatever else CSV has no form for, are JSON within their cells."""
    for column in frame.get_columns():
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
            cells = [
                None if value is None else json.dumps(value, default=_plain) for value in column.to_list()
            ]
            frame = frame.with_columns(pl.Series(column.name, cells, pl.String))
    return spreadsheet_safe(frame).write_csv()


def _plain(value: Any) -> Any:
    return float(value) if isinstance(value, Decimal) else str(value)


def table_lines(frame: pl.DataFrame) -> list[str]:
    columns = []
    for column in frame:
        cells = [printable(column.name), *map(_cell, column.to_list())]
        widths = [_width(cell) for cell in cells]
        widest, right = max(widths), column.dtype.is_numeric()
        padded = [
            " " * (widest - width) + cell if right else cell + " " * (widest - width)
            for cell, width in zip(cells, widths, strict=True)
        ]
        columns.append([padded[0], "-" * widest, *padded[1:]])
    return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{value:.4f}" if value == 0 or _PLAIN_FROM <= abs(value) < _PLAIN_BELOW else f"{value:.1e}"
    if isinstance(value, list):
        return f"[{', '.join(map(_cell, value))}]"
    return str(value).lower() if isinstance(value, bool) else printable(str(value))


def _width(text: str) -> int:
    """In a terminal's cells, where an accent takes none and a Chinese character two."""
    if text.isascii():
        return len(text)
    letters = (letter for letter in text if not unicodedata.combining(letter))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in letters)
