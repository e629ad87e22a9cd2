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
from relstore._util.messages import a_few, counted
from relstore.distributed.request import refuse
from relstore.distributed.workers import Workers
from relstore.errors import InputError, OptionError
from relstore.ingest.formats import Source
from relstore.ingest.formats.cell_text import clean_text, name_key
from relstore.ingest.formats.grid import without_blank_rows
from relstore.ingest.formats.read import visible_files
from relstore.ingest.formats.source import FileRows
from relstore.ingest.tidy import Layout
from relstore.ingest.tidy.columns import RELATION_ROLES, has_link_names, noting_columns, pair_columns
from relstore.storage import catalog, table_reading
from relstore.storage.connection import Connection, quote

ROWS_PER_PIECE = 1_000_000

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


def of_folder(workers: Workers, folder: Path, layout: Layout) -> Origin:
    folder = folder.expanduser().absolute()
    files, schema, skipped = workers.result(workers.submit(_survey, folder))
    layout, columns, notes = _settled(schema, str(folder), layout)
    reads = [
        partial(_parquet_rows, file, rows, columns)
        for file, height in files.items()
        for rows in chunks(height, ROWS_PER_PIECE)
    ]
    if skipped:
        notes += (f"Skipped {counted(len(skipped), 'file')} in other formats: {a_few(skipped)}.",)
    return Origin(str(folder), layout, reads, notes)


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
    rows = pl.scan_arrow_c_stream(portable(connection.sql(f"from {quote(name)}")))
    settled = Layout(modes=entry.modes) if entry else Layout(**layout)
    with of_frame(name, f"the table {name!r}", rows, settled) as origin:
        if entry:
            origin = replace(
                origin, ingested=entry.layout, typed_ids=table_reading.typed_ids(connection, name)
            )
        yield origin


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


def _survey(folder: Path) -> tuple[dict[Path, int], pl.Schema, list[str]]:
    """The Parquet files with their heights, their columns, and the names of any other files."""
    if not folder.is_dir():
        raise InputError(
            f"The Dask workers see no folder {str(folder)!r}. It must be at that path for them all."
        )
    files, schemas, skipped = {}, [], []
    with _reading(folder):
        visible = list(visible_files(folder))
    for file in visible:
        with _reading(file), file.open("rb") as opened:
            if opened.read(4) != b"PAR1" and file.suffix != ".parquet":
                skipped.append(str(file.relative_to(folder)))
                continue
            schemas.append(_scan(file).collect_schema())
            files[file] = _scan(file).select(pl.len()).collect().item()
        if sorted(map(name_key, schemas[-1])) != sorted(map(name_key, schemas[0])):
            raise InputError(
                f"{file} has the columns {a_few(list(schemas[-1]), 12)}, but {next(iter(files))} has "
                f"{a_few(list(schemas[0]), 12)}. The files of a folder need the same columns."
            )
    if not files:
        raise InputError(f"{str(folder)!r} holds no Parquet files. Check the path.")
    return files, schemas[0], skipped


def _scan(file: Path) -> pl.LazyFrame:
    return pl.scan_parquet(file, glob=False, hive_partitioning=False, low_memory=True)


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"Cannot read {file} as Parquet ({reason!r}). Check it, or export it again."
        ) from None


def _parquet_rows(file: Path, rows: slice, columns: list[str]) -> Source:
    with _reading(file):
        scan = _scan(file)
        names = scan.collect_schema().names()
        spelled = {name_key(name): name for name in names}
        own = [name if name in names else spelled[name_key(name)] for name in columns]
        frame = scan.select(own).slice(rows.start, rows.stop - rows.start).collect()
    frame.columns = columns
    source = without_blank_rows(Source(clean_text(frame), (FileRows(str(file), 0, rows.start + 1),)))
    # A piece cannot tell whether an entity holds the totals of the table, so none is taken for that.
    return replace(source, from_file=False)


def _sent_rows(data: bytes, part: FileRows) -> Source:
    return Source(pl.read_ipc(data), (part,), from_file=False)
