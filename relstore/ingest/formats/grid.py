"""Find the table in a grid of text cells: its header, and the titles and blank rows around it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from relstore._util.messages import counted
from relstore.errors import InputError, TooLargeError
from relstore.ingest.formats.cell_text import name_key
from relstore.ingest.formats.containers import require_room_to_read
from relstore.ingest.formats.source import FileRows, Source, quoted

Row = Sequence[str | None]

HEAD_ROWS = 100  # in which to look for the header
MOST_COLUMNS = 250_000  # a wider table is far quicker to read as one row for each tie
BYTES_PER_CELL = 30.0  # of memory, at the peak of an ingest
_MOST_TITLES = 20  # rows
_KNOWN_HEADERS = ({"object", "setting"}, {"source", "target"})
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?([eE][+-]\d+)?")
_FOOTNOTE = re.compile(r"```|[#*] |(sources?|notes?|exported|generated)\b[^:]*:", re.IGNORECASE)
_COMMENT = re.compile(r"[#%]+( |$)")
# The last of the three header rows of a Qualtrics export.
_SURVEY_IDS = '{"ImportId":'
# What pandas and R call a column that had no name when they read it.
_PLACEHOLDER = re.compile(r"Unnamed: \d+|\.\.\.\d+")


@dataclass(frozen=True)
class Header:
    """What the user said about the top of the table."""

    rows: int | None = None  # None leaves it to the cells
    lists: bool = False  # rows of any length, so that a short one is no title


def check_extent(height: int, width: int, label: str) -> None:
    """Refuse a table that is too large, before it is read."""
    if width > MOST_COLUMNS:
        raise TooLargeError(
            f"{label} has {width:,} columns, and the limit is {MOST_COLUMNS:,}. Write it with one row for each tie."
        )
    require_room_to_read(BYTES_PER_CELL * height * width, label)


def is_number(cell: str | None) -> bool:
    """Whether a cell is a plain number, which a column name seldom is."""
    return cell is not None and _NUMBER.fullmatch(cell) is not None


def find_header(grid: pl.DataFrame, label: str, header: Header) -> int:
    """The index of the first row of the table proper, below any titles."""
    rows = grid.head(HEAD_ROWS).rows()
    filled = [index for index, row in enumerate(rows) if any(row)]
    if not filled:
        raise InputError(f"{label} is empty. Check the export that made it.")
    if header.rows == 0 or header.lists:
        return next((index for index in filled if not _COMMENT.match(rows[index][0] or "")), filled[0])
    for index in filled[:_MOST_TITLES]:
        names = {name_key(cell) for cell in rows[index] if cell}
        if any(known <= names for known in _KNOWN_HEADERS):
            # Below rows that are just as full, and not set apart from them, these words are ids.
            shorter = all(sum(map(bool, row)) < len(names) for row in rows[:index])
            if shorter or index in filled[:2] or index - 1 not in filled:
                return index
    return next((index for index in filled if not _is_title(rows[index:])), filled[0])


def _is_title(rows: Sequence[Row]) -> bool:
    """Whether the first of `rows` stands above the header."""
    cells = [cell for cell in rows[0] if cell]
    if len(cells) > 1 and all(map(is_number, cells)) and rows[0][0]:
        return False
    if len(cells) == 1 or (len(cells) == 2 and cells[0].endswith(":") and not cells[1].endswith(":")):
        return True
    row, *below = zip(*(column for column in zip(*rows, strict=True) if any(column)), strict=True)
    # The corner of a wide sheet is often empty.
    if all(row[1:]) or not below:
        return False
    if not any(below[0]) or cells[0].startswith("#"):
        return len(cells) == 2 and any(all(later[1:]) for later in below)
    # A row of group names leaves gaps, and the row below it names every column.
    names = below[0][1:]
    if not all(names) or len(set(names)) < len(names):
        return False
    return 2 * len(cells) <= len(row) or (bool(row[-1]) and not any(map(is_number, names)))


def table_in(grid: pl.DataFrame, top: int, label: str, header: Header, names: Row | None = None) -> Source:
    """The table that starts at row `top` of a cleaned grid, under that row's names or the given ones."""
    notes = []
    titles = [row for row in grid.head(top).rows() if any(row)]
    if titles:
        first = next(cell for cell in titles[0] if cell)
        notes.append(f"{label}: skipped {counted(len(titles), 'row')} above the table ({quoted(first)}).")
    names = grid.row(top) if names is None else names
    count = _header_rows(grid.slice(top, 3).rows(), header.lists) if header.rows is None else header.rows
    if count == 0 and header.rows is None:
        notes.append(f"{label} seems to have no header, so its first row was read as data.")
    elif count > 1:
        notes.append(
            f"{label}: skipped {counted(count - 1, 'more header row')} below the names of the columns."
        )
    body, file = grid.slice(top + count), FileRows(label, 0, top + count + 1)
    if count:
        source = _named(
            [(name, cells) for name, cells in zip(names, body, strict=True) if name or cells.count()],
            file,
            tuple(notes),
        )
    else:
        numbered = [cells.alias(str(place)) for place, cells in enumerate(body, 1) if cells.count()]
        source = Source(pl.DataFrame(numbered), (file,), tuple(notes))
    source = replace(without_blank_rows(source), header_rows=count, header_is_given=header.rows is not None)
    return source if header.lists else _without_repeated_headers(_without_footnotes(source))


def _header_rows(rows: Sequence[Row], lists: bool) -> int:
    """How many of these first rows look like a header."""
    cells = [cell for cell in rows[0] if cell]
    if lists:
        return int(are_numbered(cells[1:]) or name_key(cells[0]) in ("id", "object", "source"))
    if len(cells) > 1 and all(rows[0][: len(cells)]) and all(map(is_number, cells)):
        return 0
    return next((count for count, row in enumerate(rows, 1) if (row[0] or "").startswith(_SURVEY_IDS)), 1)


def are_numbered(names: Sequence[str]) -> bool:
    """Whether these are names such as Friend1, Friend2 and Friend3."""
    if len(names) < 2 or not (stem := names[0].rstrip("0123456789")):
        return False
    numbered = [f"{stem}{number}" for number in range(1, len(names) + 2)]
    return list(names) in (numbered[:-1], numbered[1:])


def _named(columns: list[tuple[str | None, pl.Series]], file: FileRows, notes: tuple[str, ...]) -> Source:
    seen: Counter[str] = Counter()
    named, unnamed, repeated = [], set(), set()
    for place, (given, cells) in enumerate(columns, 1):
        name = given if given and not _PLACEHOLDER.fullmatch(given) else f"column{place}"
        if name != given:
            unnamed.add(name)
        while seen[name]:
            repeated.add(name)
            seen[name] += 1
            name = f"{name} ({seen[name]})"
        seen[name] += 1
        named.append(cells.alias(name))
    return Source(
        pl.DataFrame(named), (file,), notes, unnamed=frozenset(unnamed), repeated=frozenset(repeated)
    )


def without_blank_rows(source: Source) -> Source:
    """Drop the rows that have no cell at all."""
    if not source.frame.width or not all(column.has_nulls() for column in source.frame):
        return source
    return source.keep(source.frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series())


def _without_footnotes(source: Source) -> Source:
    while source.frame.height and source.frame.width > 1:
        last = source.frame.height - 1
        first, *rest = source.frame.row(last)
        if any(rest) or not _FOOTNOTE.match(first):
            break
        source = source.noting(f"{source.locate(last)}: skipped the footnote {quoted(first)}.")
        source = replace(source, frame=source.frame.head(last))
    return source


def _without_repeated_headers(source: Source) -> Source:
    """Files joined end to end, as by `cat`, bring their headers along."""
    columns = [column for column in source.frame if column.name not in source.unnamed]
    if len(columns) < 2 or not source.header_rows or is_number(columns[-1].name):
        return source
    repeats = columns[-1].eq_missing(columns[-1].name)
    if not repeats.any():
        return source
    for column in columns[:-1]:
        repeats &= column.str.strip_prefix("\ufeff").eq_missing(column.name)
    if not repeats.any():
        return source
    return source.keep(~repeats).noting(
        f"{source.label}: skipped {counted(int(repeats.sum()), 'repeat')} of the header."
    )
