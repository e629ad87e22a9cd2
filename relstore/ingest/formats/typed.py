"""Formats whose columns have types, each read by its library."""

import glob
import io
import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from relstore._util.memory import available_memory
from relstore.errors import InputError, RelstoreError
from relstore.ingest.formats.cell_text import clean_name, clean_text, column_from
from relstore.ingest.formats.containers import require_room_to_read
from relstore.ingest.formats.grid import BYTES_PER_CELL, check_extent, without_blank_rows
from relstore.ingest.formats.source import Source

_JSON_BATCH = 100_000  # lines, which as Python objects take ten times their size


def read_parquet(data: bytes, label: str) -> pl.DataFrame:
    rows = pl.scan_parquet(data)
    if not all(dtype.is_numeric() for dtype in rows.collect_schema().dtypes()):
        require_room_to_read(_unpacked_size(data), label)
    return _collected(rows, label)


def read_arrow(data: bytes, label: str) -> pl.DataFrame:
    return _collected(pl.scan_ipc(data), label)


def read_arrow_stream(data: bytes, label: str) -> pl.DataFrame:
    """A stream does not say how long it is, so no more is read than would fit."""
    width = pl.read_ipc_stream(data, n_rows=0).width
    frame = pl.read_ipc_stream(data, n_rows=int(available_memory() / (BYTES_PER_CELL * max(width, 1))) + 1)
    check_extent(frame.height, width, f"the start of {label}")
    return frame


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


@contextmanager
def library_errors(kind: str, label: str, extra: str | None = None) -> Iterator[None]:
    """Whatever goes wrong as a library reads the file `label`, as a clear error. `extra` installs the library."""
    try:
        yield
    except ImportError:
        raise RelstoreError(
            f"{label} is a {kind} file. To read it: pip install 'relstore[{extra}]'"
        ) from None
    except (RelstoreError, MemoryError):
        raise
    except (Exception, pl.exceptions.PanicException) as error:  # each library fails in ways of its own
        reason = str(error).partition("\n")[0][:200]
        raise InputError(f"{label} is not valid {kind} ({reason!r}). Fetch or export it again.") from None


def cleaned(source: Source) -> Source:
    """What a library read, with its text and column names trimmed and without blank rows."""
    frame = clean_text(source.frame)
    names = [clean_name(name) for name in frame.columns]
    if len(set(names)) == len(names):
        frame.columns = names
    return without_blank_rows(replace(source, frame=frame))


def _collected(rows: pl.LazyFrame, label: str) -> pl.DataFrame:
    """These formats compress, so a small file may hold any number of rows."""
    check_extent(rows.select(pl.len()).collect().item(), len(rows.collect_schema()), label)
    return rows.collect()


def _unpacked_size(parquet: bytes) -> int:
    """Cells of text may have any size, which the footer states. Only DuckDB shows it, and only from a file."""
    import duckdb

    footer = parquet[-(int.from_bytes(parquet[-8:-4], "little") + 8) :]  # ends in its length, and PAR1
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as connection:
        path = Path(folder, "footer.parquet")
        path.write_bytes(b"PAR1" + footer)
        sql = "select coalesce(sum(total_uncompressed_size), 0) from parquet_metadata(?)"
        return connection.execute(sql, [glob.escape(str(path))]).fetchall()[0][0]


def _statistical(reader: Any, data: bytes, label: str) -> pl.DataFrame:
    _, declared = reader(io.BytesIO(data), metadataonly=True, output_format="polars")
    check_extent(declared.number_rows or 0, declared.number_columns, label)
    return reader(io.BytesIO(data), output_format="polars")[0]


def _records(array: bytes) -> pl.DataFrame:
    """Numbers stay text, as in a CSV file. As floats, the ids 1.10 and 1.1 would be one, and so would long ones."""
    records = json.loads(array, parse_int=str, parse_float=str, parse_constant=str)
    names = dict.fromkeys(name for record in records for name in record)
    return pl.DataFrame([column_from(name, [record.get(name) for record in records]) for name in names])
