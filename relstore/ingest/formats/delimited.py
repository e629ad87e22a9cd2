"""CSV and its kin. Every cell is read as text, so that ids keep their spelling.

Polars is the only parser. It takes strict CSV, so other separators and hand-typed quotes are brought into
that form first.
"""

import codecs
import io
import re
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import groupby, islice

import polars as pl

from relstore._util.messages import counted
from relstore.errors import InputError, OptionError
from relstore.ingest.formats.cell_text import clean_text
from relstore.ingest.formats.formulas import unescaped
from relstore.ingest.formats.grid import HEAD_ROWS, Header, check_extent, find_header, table_in
from relstore.ingest.formats.source import Source

_SEPARATORS = (b"\t", b";", b",", b"|", b"::")  # of two that fit equally, the first wins
_SPELLED = {"tab": "\t", "\\t": "\t", "space": " "}
_SPACES = b" "  # stands for any run of spaces and tabs
_UNIT = b"\x1f"  # takes the place of a separator that is not one byte
_QUOTED = re.compile(rb'"[^"]*"')
_QUOTED_IN_LINE = re.compile(rb'("[^"\n]*")')
_NUMBERS_APART = re.compile(rb"\s*[+-]?\d[\d.eE+-]*(\s+[+-]?\d[\d.eE+-]*)+\s*")
_COMMENTS_ON_TOP = re.compile(rb"(?:(?:[#%].*)?\n)*")


def as_utf8(data: bytes, encoding: str | None, label: str) -> bytes:
    """The bytes of a text file as UTF-8 without a byte-order mark."""
    if encoding is None and data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    try:
        if encoding is not None:
            data = data.decode(encoding).encode()
        # Checked in blocks, since the whole text as a string could be four times the file.
        blocks = iter(partial(io.BytesIO(data).read, 1 << 20), b"")
        if b"\0" not in data[:2] and (data.isascii() or all(codecs.iterdecode(blocks, "utf-8"))):
            return data.removeprefix(codecs.BOM_UTF8)
    except LookupError:
        raise OptionError(f"--encoding {encoding!r} is unknown. Try cp1252, latin-1 or utf-16.") from None
    except UnicodeError:
        pass
    raise InputError(
        f"{label} is not {encoding or 'UTF-8'} text. Name the file's encoding with --encoding "
        "(cp1252 for Excel's CSV on Windows), or save it as UTF-8."
    )


def read_delimited(data: bytes, label: str, given_separator: str | None, header: Header) -> Source:
    """Read UTF-8 text with one row to a line."""
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not data or data.isspace():
        raise InputError(f"{label} is empty. Check the export that made it.")
    notes: list[str] = []
    if given_separator:
        separator = _SPELLED.get(given_separator, given_separator).encode()
    else:
        separator = _likeliest_separator(data)
    if separator == _SPACES:
        data = _without_comments(data, label, notes)
    if separator == _SPACES or len(separator) > 1:
        data, separator = _with_unit_separator(data, separator), _UNIT
    if b'"' in data and not _is_strict(data, separator):
        data = _with_strict_quotes(data, separator, label, notes)
    widths = [line.count(separator) + 1 for line in _QUOTED.sub(b"", _head(data)).split(b"\n")]
    grid = _cells(data, separator, max(widths), label)
    if b"'" in data and not (plain := pl.DataFrame([unescaped(column) for column in grid])).equals(grid):
        grid = plain
        notes.append(f"{label}: took off the apostrophes that keep a spreadsheet from running =, +, - and @.")
    # Plain ASCII with no space or quote in it has nothing to clean, which saves a pass over every cell.
    if not data.isascii() or any(mark in data for mark in {b" ", b"\t", b'"'} - {separator}):
        grid = clean_text(grid)
    top = find_header(grid, label, header)
    names = grid.row(top)
    if _has_row_names(grid, top, widths[top]) and (separator in (b"\t", _UNIT) or data.startswith(b'"')):
        names, widths[top] = (None, *names[:-1]), grid.width
    source = table_in(grid, top, label, header, names)
    return replace(
        source,
        notes=(*notes, *source.notes),
        semicolons=separator == b";",
        long_row=_first_long_row(grid, top, widths[top], label),
    )


def _head(data: bytes) -> bytes:
    return b"".join(islice(io.BytesIO(data), 10 * HEAD_ROWS))  # a row may take several lines


def _likeliest_separator(data: bytes) -> bytes:
    """The one that the longest unbroken run of lines holds, and then the one whose count varies least."""
    lines = [line for line in _QUOTED.sub(b"cell", _head(data)).splitlines() if line.strip()]

    def fit(counts: list[int]) -> tuple[int, int]:
        runs = [len(list(run)) for holds, run in groupby(counts, bool) if holds]
        return max(runs, default=0), max(Counter(filter(None, counts)).values(), default=0)

    fits = {separator: fit([line.count(separator) for line in lines]) for separator in _SEPARATORS}
    # Names hold spaces too, so only numbers are taken to be separated by them.
    fits[_SPACES] = fit([len(line.split()) if _NUMBERS_APART.fullmatch(line) else 0 for line in lines])
    best = max(fits, key=fits.__getitem__)
    return best if any(fits[best]) else b","


def _without_comments(data: bytes, label: str, notes: list[str]) -> bytes:
    """The comment lines above an edge list become blank ones, so that rows keep their numbers."""
    top = _COMMENTS_ON_TOP.findall(_head(data))[0]
    if comments := sum(map(bool, top.splitlines())):
        notes.append(f"{label}: skipped {counted(comments, 'comment line')}.")
    return b"\n" * top.count(b"\n") + data[len(top) :]


def _with_unit_separator(data: bytes, separator: bytes) -> bytes:
    def replaced(unquoted: bytes) -> bytes:
        if separator == _SPACES:
            unquoted = unquoted.replace(b"\t", b" ")
            while b"  " in unquoted:
                unquoted = unquoted.replace(b"  ", b" ")
            unquoted = unquoted.replace(b" \n", b"\n").replace(b"\n ", b"\n")
        return unquoted.replace(separator, _UNIT)

    # Where a longer separator does the work of quotes, a quote is mostly just text.
    pieces = (
        _QUOTED_IN_LINE.split(data.strip(b" \t"))
        if separator == _SPACES and b'"' in data
        else [data.lstrip(b" ")]
    )
    pieces[::2] = map(replaced, pieces[::2])
    return b"".join(pieces)


def _is_strict(data: bytes, separator: bytes) -> bool:
    """Whether quotes only ever enclose a whole cell, within one line."""
    ends = rf"\x{separator[0]:02x}\n"
    cell = rf'(?:"(?:[^"\n]|"")*"|[^"{ends}]*)'
    return pl.Series([data]).cast(pl.String).str.contains(rf"\A(?:{cell}[{ends}])*{cell}\z").item()


def _with_strict_quotes(data: bytes, separator: bytes, label: str, notes: list[str]) -> bytes:
    """Drop the spaces around quoted cells, and quote each cell whose own quotes are just text."""
    ends = re.escape(separator) + b"\n"
    form = rb'(?<![^%s])(?: *("(?:[^"%%s]++|"")*+") *(?![^%s])|[^"%s]*+"[^%s]*)' % (ends, ends, ends, ends)
    cell, cell_in_line = re.compile(form % b""), re.compile(form % b"\n")
    rows = _QUOTED.sub(b"", _head(data)).splitlines()
    usual = Counter(row.count(separator) for row in rows if row).most_common(1)[0][0] if any(rows) else 0
    is_seldom_quoted = separator in (b"\t", _UNIT)
    doubts: dict[str, int] = {}  # each with the place at which it first arose

    def requoted(found: re.Match[bytes]) -> bytes:
        return found[1] or b'"' + found[0].replace(b'"', b'""') + b'"'

    def whole_rows_in(found: re.Match[bytes]) -> int:
        """How many lines the cell touches, if each would be a whole row without its quotes."""
        start, end = data.rfind(b"\n", 0, found.start()) + 1, data.find(b"\n", found.end())
        lines = _QUOTED_IN_LINE.sub(b"", data[start : end if end >= 0 else None]).split(b"\n")
        return len(lines) if usual and all(line.count(separator) == usual for line in lines if line) else 0

    def strict(found: re.Match[bytes]) -> bytes:
        if b"\n" in found[0] and (rows := whole_rows_in(found)):
            # An address of two lines, or one beside a single other column, may look like rows by chance.
            if is_seldom_quoted or (rows > 2 and usual > 1):
                doubts.setdefault("a quote opens around whole rows, and was kept as text", found.start())
                return cell_in_line.sub(requoted, found[0])
            doubts.setdefault(
                "a quoted cell has several lines. If they are rows, remove its quotes", found.start()
            )
        elif not is_seldom_quoted and found[0].lstrip().rfind(b'"') == 0:
            raise InputError(
                f"{_row_at(data, found.start(), label)}: a quoted cell does not end where it should. "
                'Close the quote; inside a quoted cell, write " as "".'
            )
        return requoted(found)

    repaired = cell.sub(strict, data)
    notes.extend(f"{_row_at(data, place, label)}: {doubt}." for doubt, place in doubts.items())
    return repaired


def _row_at(data: bytes, place: int, label: str) -> str:
    line = data.count(b"\n", 0, place) + 1
    return f"{label}, row {line}"


def _cells(data: bytes, separator: bytes, width: int, label: str) -> pl.DataFrame:
    """`width` is that of the first rows. Only if a later one is longer are all of them measured."""
    height = data.count(b"\n") + 1

    def read(width: int) -> pl.DataFrame:
        check_extent(height, width, label)
        schema = dict.fromkeys(map(str, range(width)), pl.String)
        # Polars wants the first row to be as wide as the schema, which a title is not.
        is_narrow = _QUOTED.sub(b"", _head(data)).partition(b"\n")[0].count(separator) + 1 < width
        padded = separator * (width - 1) + b"\n" + data if is_narrow else data
        return pl.read_csv(padded, has_header=False, separator=separator.decode(), schema=schema).slice(
            int(is_narrow)
        )

    try:
        return read(width)
    except pl.exceptions.PolarsError:
        longest = max(line.count(separator) for line in io.BytesIO(_QUOTED.sub(b"", data)))
        return read(longest + 1)


def _has_row_names(grid: pl.DataFrame, top: int, width: int) -> bool:
    """R's write.table starts each row with its name, and gives that column no header cell."""
    if grid.width != width + 1:
        return False
    body = grid.slice(top + 1)
    first = body.to_series(0).drop_nulls()
    return body.to_series(width).count() == len(first) == first.n_unique()


def _first_long_row(grid: pl.DataFrame, top: int, width: int, label: str) -> str | None:
    for column in grid.slice(top + 1).get_columns()[width:]:
        if column.count():
            row = top + 2 + column.is_not_null().arg_true()[0]
            return f"{label}, row {row}: more cells than the {counted(width, 'column')} of row {top + 1}."
    return None
