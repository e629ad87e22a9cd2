"""Folders, frames and stored tables as pieces that a worker can read, and read again if it is lost."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from relstore._util.arrays import chunks
from relstore._util.duckdb_rows import portable
from relstore.distributed.coverage import refuse
from relstore.distributed.workers import Workers
from relstore.errors import InputError, OptionError
from relstore.ingest.formats import Source
from relstore.ingest.formats.folders import ParquetFile, parquet_files
from relstore.ingest.formats.read import aligned
from relstore.ingest.formats.source import FileRows
from relstore.ingest.tidy import Layout
from relstore.ingest.tidy.columns import RELATION_ROLES, has_link_names, noting_columns, pair_columns
from relstore.storage import catalog, table_reading
from relstore.storage.connection import Connection, height_of, quote

ROWS_PER_PIECE = 1_000_000  # which take about 100 MB while their ids are numbered

Read = Callable[[], Source]


@dataclass(frozen=True)
class Origin:
    """A relation that has not been read yet."""

    name: str  # of the table, or the folder's path
    layout: Layout  # with the columns settled, so that every piece is read alike
    reads: Iterable[Read]
    notes: tuple[str, ...] = ()
    # For a table that relstore ingested: how it was read then, and its ids in their first dtype.
    ingested: Layout | None = None
    typed_ids: dict[int, pl.Series] = field(default_factory=dict)
    from_files: bool = False


def of_folder(workers: Workers, folder: Path, layout: Layout) -> Origin:
    name = str(folder)  # as it was given: the whole path would go wherever the store or its exports go
    folder = folder.expanduser().absolute()
    files, schema, skipped = workers.result(workers.submit(_survey, folder))
    layout, columns, notes = _settled(schema, str(folder), layout)
    reads = [
        partial(_parquet_rows, file, rows, columns)
        for file in files
        for rows in chunks(file.height, ROWS_PER_PIECE)
    ]
    return Origin(name, layout, reads, (*notes, *skipped), from_files=True)


@contextmanager
def of_frame(name: str, label: str, frame: pl.LazyFrame, layout: Layout) -> Iterator[Origin]:
    """The rows wait in temporary files, so that neither memory nor a store's lock is held while they are sent."""
    layout, columns, notes = _settled(frame.collect_schema(), label, layout)
    with tempfile.TemporaryDirectory(prefix="relstore-") as folder:
        files, first_row = {}, 0
        for batch in frame.select(columns).collect_batches(chunk_size=ROWS_PER_PIECE):
            if batch.height:
                files[first_row] = Path(folder) / f"{first_row}.arrow"
                batch.write_ipc(files[first_row], compression="zstd")
                first_row += batch.height
        reads = (
            partial(_sent_rows, file.read_bytes(), FileRows(label, 0, row)) for row, file in files.items()
        )
        yield Origin(name, layout, reads, notes)


@contextmanager
def of_table(connection: Connection, name: str, layout: Mapping[str, Any]) -> Iterator[Origin]:
    """The connection is needed only on entry."""
    entry = catalog.own_tables(connection).get(name.lower())
    if entry and entry.kind != "relation":
        refuse(f"{name!r}, which holds {entry.kind}")
    if entry and entry.layout.time:
        refuse(f"{name!r}, which has times")
    if entry and layout:
        raise OptionError(f"{name!r} was ingested already. Pass --{next(iter(layout))} to ingest.")
    rows = _ingested_rows(connection, entry) if entry else _rows_of(connection, f"from {quote(name)}")
    settled = Layout(modes=entry.modes) if entry else Layout(**layout)
    with of_frame(name, f"the table {name!r}", rows, settled) as origin:
        if entry:
            origin = replace(
                origin, ingested=entry.layout, typed_ids=table_reading.typed_ids(connection, name)
            )
        yield origin


def _rows_of(connection: Connection, query: str) -> pl.LazyFrame:
    return pl.scan_arrow_c_stream(portable(connection.sql(query)))


def _ingested_rows(connection: Connection, entry: catalog.Entry) -> pl.LazyFrame:
    """With null for the zeros that only list entities, which must not be taken for answers."""
    real = height_of(connection, entry.name) - table_reading.placeholder_rows(connection, entry).height
    rows = _rows_of(
        connection, f"select {table_reading.own_columns(connection, entry)} from {quote(entry.name)}"
    )
    return rows.with_row_index().with_columns(pl.when(pl.col("index") < real).then("value")).drop("index")


def _settled(schema: pl.Schema, label: str, layout: Layout) -> tuple[Layout, list[str], tuple[str, ...]]:
    """The layout with every column named, those columns, and notes on the choice."""
    header = Source(pl.DataFrame(schema=schema), (FileRows(label, 0, 0),), from_file=False)
    if layout.kind is None and has_link_names(header):
        refuse(f"link tables, such as {label}")
    layout, chosen = pair_columns(header, layout, RELATION_ROLES)
    columns = list(dict.fromkeys(name for names in chosen for name in names))
    for name in columns:
        if schema[name] == pl.Object:
            raise InputError(f"{label} has Python objects in {name!r}. Convert them to text or numbers.")
    return layout, columns, noting_columns(header, RELATION_ROLES, chosen).notes


def _survey(folder: Path) -> tuple[list[ParquetFile], pl.Schema, tuple[str, ...]]:
    """The Parquet files, the columns that they all have, and notes."""
    if not folder.is_dir():
        raise InputError(
            f"The Dask workers see no folder {str(folder)!r}. It must be at that path for them all."
        )
    files, notes = parquet_files(folder)
    first = files[0].header()
    for file in files[1:]:
        aligned(file.header(), first)  # which refuses other columns
    return files, first.frame.schema, notes


def _parquet_rows(file: ParquetFile, rows: slice, columns: list[str]) -> Source:
    # A piece cannot tell whether an entity holds the totals of the table, so none is taken for that.
    return replace(file.read(rows, columns), from_file=False)


def _sent_rows(data: bytes, part: FileRows) -> Source:
    return Source(pl.read_ipc(data), (part,), from_file=False)
