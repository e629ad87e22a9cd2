"""Formats whose columns have types, each read by its library."""

import io
import json
from itertools import islice
from typing import Any

import polars as pl

from relstore.ingest.formats.cell_text import column_of
from relstore.ingest.formats.grid import check_extent

_JSON_BATCH = 100_000  # lines, which as Python objects take ten times their size


def read_parquet(data: bytes, label: str) -> pl.DataFrame:
    return _collected(pl.scan_parquet(data), label)


def read_arrow(data: bytes, label: str) -> pl.DataFrame:
    return _collected(pl.scan_ipc(data), label)


def read_arrow_stream(data: bytes, label: str) -> pl.DataFrame:
    return pl.read_ipc_stream(data)


def read_stata(data: bytes, label: str) -> pl.DataFrame:
    from pyreadstat import read_dta

    return _statistical(read_dta, data, label)


def read_spss(data: bytes, label: str) -> pl.DataFrame:
    from pyreadstat import read_sav

    return _statistical(read_sav, data, label)


def read_json(data: bytes, label: str) -> pl.DataFrame:
    return _records(data)


def read_json_lines(data: bytes, label: str) -> pl.DataFrame:
    lines, batches = filter(bytes.strip, io.BytesIO(data)), []
    while batch := list(islice(lines, _JSON_BATCH)):
        batches.append(_records(b"[" + b",".join(batch) + b"]"))
    return pl.concat(batches, how="diagonal_relaxed")


def _collected(rows: pl.LazyFrame, label: str) -> pl.DataFrame:
    """These formats compress, so a small file may hold any number of rows."""
    check_extent(rows.select(pl.len()).collect().item(), len(rows.collect_schema()), label)
    return rows.collect()


def _statistical(reader: Any, data: bytes, label: str) -> pl.DataFrame:
    _, declared = reader(io.BytesIO(data), metadataonly=True, output_format="polars")
    check_extent(declared.number_rows or 0, declared.number_columns, label)
    return reader(io.BytesIO(data), output_format="polars")[0]


def _records(array: bytes) -> pl.DataFrame:
    """Numbers stay text, as in a CSV file. As floats, the ids 1.10 and 1.1 would be one, and so would long ones."""
    records = json.loads(array, parse_int=str, parse_float=str, parse_constant=str)
    names = dict.fromkeys(name for record in records for name in record)
    return pl.DataFrame([column_of(name, [record.get(name) for record in records]) for name in names])
