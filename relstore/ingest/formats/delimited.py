"""CSV and its kin. Every cell is read as text, so that ids keep their spelling."""

import codecs
import csv
import glob
import io
import re
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

import polars as pl

from relstore._util.messages import counted
from relstore.errors import InputError, OptionError
from relstore.ingest.formats.cell_text import clean_text
from relstore.ingest.formats.grid import HEAD_ROWS, find_header, table_in
from relstore.ingest.formats.source import Source

_SAMPLE_BYTES = 1 << 18
_LONE_CR = re.compile(rb"\r(?!\n)")


def as_utf8(data: bytes, encoding: str | None, label: str) -> bytes:
    """The bytes of a text file as UTF-8 without a byte-order mark."""
    try:
        if encoding is not None:
            data = data.decode(encoding).encode()
    except LookupError:
        raise OptionError(f"--encoding {encoding!r} is unknown. Try cp1252, latin-1 or utf-16.") from None
    except UnicodeError:
        raise _wrong_encoding(label, encoding) from None
    if b"\0" in data[:2]:
        raise _wrong_encoding(label, encoding)
    try:
        # Checked in blocks, since the whole text as a string could be four times the file.
        for _ in codecs.iterdecode(iter(partial(io.BytesIO(data).read, 1 << 20), b""), "utf-8"):
            pass
    except UnicodeError:
        raise _wrong_encoding(label, encoding) from None
    return data.removeprefix(codecs.BOM_UTF8)


def _wrong_encoding(label: str, encoding: str | None) -> InputError:
    return InputError(
        f"{label} is not {encoding or 'UTF-8'} text. Name the file's encoding with --encoding "
        "(cp1252 for Excel's CSV on Windows, utf-16 for its Unicode text), or save it as UTF-8."
    )


def read_delimited(data: bytes, label: str) -> Source:
    """Read UTF-8 text with one row to a line."""
    if b"\r" in data:
        data = _LONE_CR.sub(b"\n", data)
    sample = data[:_SAMPLE_BYTES]
    if len(data) > len(sample):
        sample = data[: data.find(b"\n", _SAMPLE_BYTES) + 1 or None]
    if not sample.strip():
        raise InputError(f"{label} is empty. Check the export that made it.")
    separator = _separator(sample, label)
    head = list(islice(_rows(data, separator, label), HEAD_ROWS))
    grid = _grid(data, sample, separator, max(len(row) for row in head), label)
    # Plain ASCII with no space or quote in it has nothing to clean, which saves a pass over every cell.
    if not data.isascii() or any(mark in data for mark in {b" ", b"\t", b'"'} - {separator.encode()}):
        grid = clean_text(grid)
    header = find_header(grid, label)
    names = grid.row(header)
    width = len(head[header])
    if _has_row_names(grid, header, width) and (separator == "\t" or sample.startswith(b'"')):
        names = (None, *names[:-1])
    else:
        _refuse_long_rows(grid, header, width, label)
    return replace(table_in(grid, header, label, names), semicolons=separator == ";")


def _separator(sample: bytes, label: str) -> str:
    import duckdb

    lines = [line for line in sample.splitlines()[:HEAD_ROWS] if re.search(rb'[,;|\t"]', line)]
    try:
        with tempfile.TemporaryDirectory() as folder, duckdb.connect() as connection:
            path = Path(folder, "sample.csv")
            path.write_bytes(b"\n".join([*lines, b""]))
            sniff = "select Delimiter from sniff_csv(?, all_varchar = true, null_padding = true)"
            return connection.execute(sniff, [glob.escape(str(path))]).fetchall()[0][0]
    except (duckdb.Error, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"Cannot find the separator of {label} ({reason}). Is it a CSV file?") from None


def _rows(data: bytes, separator: str, label: str) -> Iterator[list[str]]:
    padding = re.compile(rf'(?<!")" +(?=[{separator}\r\n]|$)')
    lines = (padding.sub('"', line) for line in io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""))
    number = 0
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True):
            number += 1
            yield row
    except csv.Error as error:
        raise InputError(
            f"{label}, row {number + 1}: a quoted cell does not end where it should ({error}). "
            'Close the quote; inside a quoted cell, write " as "".'
        ) from None


def _grid(data: bytes, sample: bytes, separator: str, width: int, label: str) -> pl.DataFrame:
    if f'{separator} "'.encode() not in sample:
        try:
            return pl.read_csv(
                data,
                has_header=False,
                separator=separator,
                schema={str(place): pl.String for place in range(width)},
                missing_columns="insert",
            )
        except pl.exceptions.PolarsError:
            pass
    # Polars takes strict CSV only and names no rows. Hand-typed quotes and ragged rows need `csv`.
    rows = _rows(data, separator, label)
    batches = []
    while batch := list(islice(rows, 50_000)):
        cells = pl.Series(batch, dtype=pl.List(pl.String))
        places = range(max(1, *map(len, batch)))
        batches.append(pl.DataFrame({str(n): cells.list.get(n, null_on_oob=True) for n in places}))
    return clean_text(pl.concat(batches, how="diagonal"))


def _has_row_names(grid: pl.DataFrame, header: int, width: int) -> bool:
    """R's write.table starts each row with its name, and gives that column no header cell."""
    if grid.width != width + 1:
        return False
    body = grid.slice(header + 1)
    first = body.to_series(0).drop_nulls()
    return body.to_series(width).count() == len(first) == first.n_unique()


def _refuse_long_rows(grid: pl.DataFrame, header: int, width: int, label: str) -> None:
    for column in grid.slice(header + 1).get_columns()[width:]:
        if column.count():
            row = header + 2 + column.is_not_null().arg_true()[0]
            raise InputError(
                f"{label}, row {row}: more cells than the header's {counted(width, 'column')}. "
                "Put quotes around a cell that holds the separator, or name the column in the header."
            )
