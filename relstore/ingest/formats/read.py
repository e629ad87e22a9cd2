"""Open files of any supported format, and join several into one source."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack
from zipfile import ZipFile

import polars as pl

from relstore._util.messages import a_few
from relstore.errors import InputError, OptionError
from relstore.ingest.formats import containers, networks, typed
from relstore.ingest.formats.cell_text import clean_name, id_text, name_key
from relstore.ingest.formats.delimited import as_utf8, read_delimited
from relstore.ingest.formats.folders import parquet_files
from relstore.ingest.formats.grid import Header, check_extent
from relstore.ingest.formats.sheet_survey import WORKBOOK_PART
from relstore.ingest.formats.source import FileRows, Source
from relstore.options.layout import FILE_OPTIONS, FileKeywords, layout_flags


@dataclass(frozen=True)
class Format:
    """A format is known by how it starts, since standard input and downloads have no telling name."""

    name: str
    start: bytes  # a regular expression
    read: Callable[[bytes, str], pl.DataFrame | Source] | None = None
    extra: str | None = None  # the one that installs its library
    way_out: str = "Save the table as CSV."  # for a format that is not read


_BINARY_FORMATS = (
    Format("Parquet", rb"PAR1\x15", typed.read_parquet),
    Format("Arrow", rb"ARROW1\0", typed.read_arrow),
    Format("Arrow", rb"\xff{4}", typed.read_arrow_stream),
    Format("Stata", rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01\0", typed.read_stata, "stats"),
    Format("SPSS", rb"\$FL[23]@", typed.read_spss, "stats"),
    Format("GraphML", rb"(?s)(\xef\xbb\xbf)?\s*(<[?!].*)?<graphml", networks.read_graphml, "graphs"),
    Format(
        "an old Excel (xls) or password-protected", rb"\xd0\xcf\x11\xe0", way_out="Save it as plain xlsx."
    ),
    Format("an R data", rb"RD[XA][23]\n|X\n\0\0\0[\x02\x03]", way_out="Write it with R's write.csv."),
    Format("a SAS", rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*"),
    Format(
        "a MATLAB", rb"MATLAB \d", way_out="Load it with scipy.io.loadmat, and pass the matrix in Python."
    ),
    Format("a NumPy", rb"\x93NUMPY", way_out="Load it with numpy.load, and pass the matrix in Python."),
    Format("an HDF5", rb"\x89HDF"),
    Format("a Python pickle", rb"\x80[\x02-\x05]"),
    Format("an SQLite", rb"SQLite format 3"),
    Format(
        "a DuckDB",
        rb"(?s).{8}DUCK[\0-\x7f]\0\0",
        way_out="Solve its table in place: relstore solve TABLE --db FILE",
    ),
    Format("a PDF", rb"%PDF-"),
    Format(
        "a tar, 7z, RAR or Zstandard",
        rb"(?s).{257}ustar[\0 ]|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd",
        way_out="Unpack it.",
    ),
    Format("a twice packed", rb"\x1f\x8b|PK\x03\x04", way_out="Unpack it."),
)
_EDGE_LIST = "Export it as GraphML, as Pajek, or as a CSV file with the columns source and target."
_TEXT_FORMATS = (
    Format(
        "a JSON graph",
        rb'(?s)\s*\{\s*"(directed"\s*:\s*\w+\s*,\s*"multigraph"|nodes"\s*:\s*\[)',
        way_out=_EDGE_LIST,
    ),
    Format("JSON Lines", rb'\s*\{\s*"', typed.read_json_lines),
    Format("JSON", rb'\s*\[\s*\{\s*"', typed.read_json),
    Format("Matrix Market", rb"%%MatrixMarket", networks.read_matrix_market),
    Format("Pajek", rb"(?i)(%.*\n|\s)*\*(network|vertices)\s", networks.read_pajek, "graphs"),
    Format("GML", rb"((Creator|Version|#).*\n|\s)*graph\s*\[", networks.read_gml, "graphs"),
    Format("a UCINET DL", rb"(?i)\s*dl[\s,]+(n|nr|nc|nm|format)\s*[=\d ]", way_out=_EDGE_LIST),
    Format("a GEXF", rb"(?s)\s*(<[?!].*)?<gexf", way_out=_EDGE_LIST),
    Format("a Graphviz DOT", rb"\s*(strict\s+)?(di)?graph\b[^\n,;]*\{", way_out=_EDGE_LIST),
    Format("a Weka ARFF", rb"(?i)(%.*\n|\s)*@relation\s"),
    Format("an HTML or XML", rb"(?i)\s*<(\?xml|!doctype|html|table)\b"),
)
_TELLING_BYTES = 4096
_PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zip")


def read_files(
    paths: Sequence[str | os.PathLike[str]], *, lists: bool = False, **options: Unpack[FileKeywords]
) -> Source:
    """Read files with the same columns as one table.

    Args:
        paths: Files, folders of Parquet files, or `-` for standard input.
        lists: Whether the rows are lists of any length, which seldom have a header.
        options: As in `relstore ingest`.
    """
    names = [os.fspath(path) for path in paths]
    if not names:
        raise InputError("No file was given. Name at least one, or - for standard input.")
    if len({os.path.realpath(name) for name in names}) < len(names):
        raise InputError(f"The same file is named twice among {a_few(names)}. Name each file once.")
    for name, value in options.items():
        if value is not None:
            FILE_OPTIONS[name].kind.checked(name, value)
    header = Header(0 if options.get("no_header") else options.get("header_rows"), lists)
    sources = [source for name in names for source in _read_path(name, options, header)]
    source = sources[0] if len(sources) == 1 else _stacked(sources, lists)
    return replace(source, command=("relstore", "ingest", *names, *layout_flags(options)))


def table_name(path: str | os.PathLike[str]) -> str:
    """The file's stem: `votes` for votes.csv and for votes.csv.gz."""
    if os.fspath(path) == "-":
        raise OptionError("Standard input has no file name to call the table by. Give one with --name.")
    file = Path(os.path.abspath(path))
    return clean_name(Path(file.stem).stem if file.suffix.lower() in _PACKED_SUFFIXES else file.stem)


def _read_path(name: str, options: FileKeywords, header: Header) -> list[Source]:
    label = "standard input" if name == "-" else name if name.isprintable() else ascii(name)
    path = Path(name).expanduser()
    try:
        if name != "-" and path.is_dir():
            return _read_folder(path)
        data = sys.stdin.buffer.read() if name == "-" else _contents(path, label)
    except OSError as error:
        raise InputError(f"Cannot read {label}: {error.strerror}. Check the path.") from None
    return [_read_bytes(data, label, options, header)]


def _contents(path: Path, label: str) -> bytes:
    is_text = path.suffix.lower() in (".csv", ".tsv", ".txt")
    containers.require_room_to_read(
        path.stat().st_size * (containers.BYTES_PER_TEXT_BYTE if is_text else 2), label
    )
    return path.read_bytes()


def _read_folder(folder: Path) -> list[Source]:
    files, notes = parquet_files(folder)
    check_extent(sum(file.height for file in files), files[0].header().frame.width, str(folder))
    first, *others = (file.read(slice(0, file.height)) for file in files)
    return [replace(first, notes=(*first.notes, *notes)), *others]


def _read_bytes(data: bytes, label: str, options: FileKeywords, header: Header) -> Source:
    data = containers.decompressed(data, label)
    archive = _workbook(data, label)
    if data.startswith(containers.ZIP_START) and not archive:
        data = containers.only_file(data, label)
        archive = _workbook(data, label)
    if archive:
        from relstore.ingest.formats.workbook import read_workbook

        return read_workbook(data, archive, label, options.get("sheet"), header)
    if options.get("sheet") is not None:
        raise OptionError(f"{label} is not a workbook, so it has no sheets. Leave out --sheet.")
    if found := _format_of(data, _BINARY_FORMATS):
        return _read_as(found, data, label)
    containers.require_room_to_read((containers.BYTES_PER_TEXT_BYTE - 1) * len(data), label)
    data = as_utf8(data, options.get("encoding"), label)
    if not options.get("separator") and (found := _format_of(data, _TEXT_FORMATS)):
        return _read_as(found, data, label)
    return read_delimited(data, label, options.get("separator"), header)


def _workbook(data: bytes, label: str) -> ZipFile | None:
    """`data` as an archive, if it is an xlsx file."""
    if not data.startswith(containers.ZIP_START):
        return None
    archive = containers.opened_zip(data, label)
    names = archive.namelist()
    if "xl/workbook.bin" in names or "META-INF/manifest.xml" in names:
        raise InputError(
            f"{label} is an xlsb or OpenDocument file, which relstore does not read. Save it as xlsx."
        )
    return archive if WORKBOOK_PART in names else None


def _format_of(data: bytes, formats: Sequence[Format]) -> Format | None:
    return next((known for known in formats if re.match(known.start, data[:_TELLING_BYTES])), None)


def _read_as(known: Format, data: bytes, label: str) -> Source:
    if known.read is None:
        raise InputError(f"{label} is {known.name} file, which relstore does not read. {known.way_out}")
    with typed.library_errors(known.name, label, known.extra):
        rows = known.read(data, label)
    return typed.cleaned(rows if isinstance(rows, Source) else Source(rows, (FileRows(label, 0, 1),)))


def _stacked(sources: list[Source], lists: bool) -> Source:
    first = sources[0]
    frames = [source.frame if lists else aligned(source, first) for source in sources]
    for name in first.frame.columns:
        dtypes = {frame.schema.get(name, pl.Null) for frame in frames} - {pl.Null}
        if len(dtypes) > 1 and not all(dtype.is_integer() for dtype in dtypes):
            frames = [
                frame.with_columns(id_text(column) for column in frame if column.name == name)
                for frame in frames
            ]
    files, positions, start = [], [], 0
    for source in sources:
        files.append(replace(source.files[0], start=start))
        positions.append(source.row_positions() + start)
        start = positions[-1][-1] + 1 if len(positions[-1]) else start
    return replace(
        first,
        frame=pl.concat(frames, how="diagonal_relaxed"),
        files=tuple(files),
        notes=tuple(note for source in sources for note in source.notes),
        semicolons=all(source.semicolons for source in sources),
        positions=pl.concat(positions),
        long_row=next((source.long_row for source in sources if source.long_row), None),
    )


def aligned(source: Source, first: Source) -> pl.DataFrame:
    """The columns of a further file, in the order and spelling of the first file's."""
    wanted = first.frame.columns
    if source.implied != first.implied:
        raise InputError(
            f"{source.label} and {first.label} hold different kinds of network. Ingest them apart."
        )
    if sorted(source.frame.columns) == sorted(wanted):
        return pl.DataFrame([source.frame.get_column(name) for name in wanted])
    columns = {name_key(column.name): column for column in source.frame}
    if len(columns) != source.frame.width or sorted(columns) != sorted(map(name_key, wanted)):
        raise InputError(
            source.long_row
            or first.long_row
            or f"{source.label} has the columns {a_few(source.frame.columns, 12)}, but {first.label} has "
            f"{a_few(wanted, 12)}. Files read together need the same columns; or add each with --append."
        )
    return pl.DataFrame({name: columns[name_key(name)] for name in wanted})
