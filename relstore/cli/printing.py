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
from relstore.exports.file_formats import spreadsheet_safe


def print_rows(frame: pl.DataFrame, style: str) -> None:
    require_memory(
        150.0 * frame.height * frame.width, f"Printing {frame.height:,} rows", "Add a LIMIT, or use export."
    )
    if style == "json":
        floats = pl.selectors.float()  # JSON has no NaN or infinity
        rows = frame.with_columns(pl.when(floats.is_finite()).then(floats)).iter_rows(named=True)
        click.echo("[" + ",\n ".join(json.dumps(row, default=_plain) for row in rows) + "]")
    elif style == "csv":
        awkward = [c for c in frame if c.dtype.is_nested() or c.dtype in (pl.Binary, pl.Duration)]
        texts = [
            pl.Series(
                c.name, [None if v is None else json.dumps(v, default=_plain) for v in c.to_list()], pl.String
            )
            for c in awkward
        ]
        text = spreadsheet_safe(frame.with_columns(texts)).write_csv()
        # color=True stops click from stripping escape codes out of piped ids.
        click.echo(
            "\n".join(map(printable, text.split("\n"))) if sys.stdout.isatty() else text, nl=False, color=True
        )
    elif frame.width:
        click.echo("\n".join(table_lines(frame)))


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
        return f"{value:.4f}" if value == 0 or 1e-4 <= abs(value) < 1e12 else f"{value:.1e}"
    if isinstance(value, list):
        return f"[{', '.join(map(_cell, value))}]"
    return str(value).lower() if isinstance(value, bool) else printable(str(value))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text
    )
