"""Open files of any supported format, and join several into one source."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from relstore._util.memory import require_memory
from relstore._util.messages import a_few
from relstore.errors import InputError, OptionError
from relstore.ingest.formats.cell_text import clean_name, clean_text, id_text, name_key
from relstore.ingest.formats.delimited import as_utf8, read_delimited
from relstore.ingest.formats.grid import without_blank_rows
from relstore.ingest.formats.source import FileRows, Source

_BYTES_PER_TEXT_BYTE, _BYTES_PER_CELL = 4.0, 30.0  # of memory, at the peak of an ingest
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# Formats are known by their first bytes, since standard input has no file name.
_TYPED_FORMATS: dict[bytes, tuple[str, Callable[[io.BytesIO], pl.DataFrame]]] = {
    b"PAR1\x15": ("Parquet", pl.read_parquet),
    b"ARROW1\0": ("Arrow", pl.read_ipc),
    b"\xff\xff\xff\xff": ("Arrow", pl.read_ipc_stream),
}


def read_files(
    paths: Sequence[str | os.PathLike[str]], *, encoding: str | None = None, sheet: str | None = None
) -> Source:
    """Read files with the same columns as one table. The path `-` is standard input."""
    names = [os.fspath(path) for path in paths]
    if not names:
        raise InputError("No file was given. Name at least one, or - for standard input.")
    if len({os.path.realpath(name) for name in names}) < len(names):
        raise InputError(f"The same file is named twice among {a_few(names)}. Name each file once.")
    sources = [_read_file(name, encoding, sheet) for name in names]
    return sources[0] if len(sources) == 1 else _stacked(sources)


def from_frame(frame: pl.DataFrame | pl.LazyFrame, label: str = "the frame") -> Source:
    """Take a frame as it is. Messages count its rows from 0, as Polars does."""
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, pl.DataFrame):
        raise InputError(
            f"Expected a Polars DataFrame or LazyFrame, not {type(frame).__name__}. "
            "Convert it with polars.DataFrame(...)."
        )
    return Source(frame, (FileRows(label, 0, 0),), from_file=False)


def table_name(path: str | os.PathLike[str]) -> str:
    """The file's stem: `votes` for votes.csv and for votes.csv.gz."""
    if os.fspath(path) == "-":
        raise OptionError("Standard input has no file name to call the table by. Give one with --name.")
    file = Path(path)
    return clean_name(Path(file.stem).stem if file.suffix.lower() == ".gz" else file.stem)


def _read_file(path: str, encoding: str | None, sheet: str | None) -> Source:
    label = "standard input" if path == "-" else path if path.isprintable() else ascii(path)
    data = _contents(path, label)
    if data.startswith(_WORKBOOK_STARTS):
        from relstore.ingest.formats.workbook import read_workbook

        return read_workbook(data, sheet, label)
    if sheet is not None:
        raise OptionError(f"{label} is not a workbook, so it has no sheets. Leave out --sheet.")
    for start, (kind, reader) in _TYPED_FORMATS.items():
        if data.startswith(start):
            return _read_typed(data, kind, reader, label)
    _require_room(_BYTES_PER_TEXT_BYTE * len(data), label)
    data = as_utf8(data, encoding, label)
    opening = b"".join(data[:200].split())
    if opening.startswith(b'{"'):
        return _read_typed(data, "JSON Lines", lambda f: pl.read_ndjson(f, infer_schema_length=None), label)
    if opening.startswith(b'[{"'):
        return _read_typed(data, "JSON", lambda f: pl.read_json(f, infer_schema_length=None), label)
    return read_delimited(data, label)


def _require_room(needed: float, label: str) -> None:
    way_out = (
        "Keep only the rows and columns that you need, or solve a folder of Parquet files with --scheduler."
    )
    require_memory(needed, f"Reading {label}", way_out)


def _contents(path: str, label: str) -> bytes:
    try:
        if path != "-":
            is_text = Path(path).suffix.lower() in (".csv", ".tsv", ".txt")
            _require_room(
                Path(path).expanduser().stat().st_size * (_BYTES_PER_TEXT_BYTE if is_text else 2), label
            )
        data = sys.stdin.buffer.read() if path == "-" else Path(path).expanduser().read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {label}: {error.strerror}. Check the path.") from None
    try:
        return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{label} is a damaged gzip file ({error}). Fetch or export it again.") from None


def _read_typed(data: bytes, kind: str, reader: Callable[[io.BytesIO], pl.DataFrame], label: str) -> Source:
    try:
        if kind == "Parquet":
            rows = pl.scan_parquet(io.BytesIO(data))
            _require_room(
                _BYTES_PER_CELL * rows.select(pl.len()).collect().item() * len(rows.collect_schema()), label
            )
        frame = reader(io.BytesIO(data))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{label} is not valid {kind} ({reason!r}). Fetch or export it again.") from None
    names = [clean_name(name) for name in frame.columns]
    if len(set(names)) == len(names):
        frame.columns = names
    return without_blank_rows(Source(clean_text(frame), (FileRows(label, 0, 1),)))


def _stacked(sources: list[Source]) -> Source:
    first = sources[0]
    frames = [_aligned(source, first) for source in sources]
    for name in first.frame.columns:
        dtypes = {frame.schema[name] for frame in frames}
        if len(dtypes) > 1 and not all(dtype.is_integer() for dtype in dtypes):
            frames = [frame.with_columns(id_text(frame.get_column(name))) for frame in frames]
    parts, positions, start = [], [], 0
    for source in sources:
        parts.append(replace(source.parts[0], start=start))
        positions.append(source.row_positions() + start)
        start = positions[-1][-1] + 1 if len(positions[-1]) else start
    return Source(
        pl.concat(frames, how="vertical_relaxed"),
        tuple(parts),
        tuple(note for source in sources for note in source.notes),
        semicolons=all(source.semicolons for source in sources),
        unnamed=first.unnamed,
        repeated=first.repeated,
        positions=pl.concat(positions),
    )


def _aligned(source: Source, first: Source) -> pl.DataFrame:
    """The columns of a further file, in the order and spelling of the first file's."""
    wanted = first.frame.columns
    if sorted(source.frame.columns) == sorted(wanted):
        return pl.DataFrame([source.frame.get_column(name) for name in wanted])
    columns = {name_key(column.name): column for column in source.frame}
    if len(columns) != source.frame.width or sorted(columns) != sorted(map(name_key, wanted)):
        raise InputError(
            f"{source.label} has the columns {a_few(source.frame.columns)}, but {first.label} has "
            f"{a_few(wanted)}. Files read together need the same columns; or add each with --append."
        )
    return pl.DataFrame({name: columns[name_key(name)] for name in wanted})
