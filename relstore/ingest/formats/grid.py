"""Find the table in a grid of text cells: its header, and the titles and blank rows around it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from relstore._util.messages import counted
from relstore.errors import InputError
from relstore.ingest.formats.cell_text import name_key
from relstore.ingest.formats.source import FileRows, Source, shown

Row = Sequence[str | None]

HEAD_ROWS = 100
_KNOWN_HEADERS = ({"object", "setting"}, {"source", "target"})
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")
_FOOTNOTE = re.compile(r"```|[#*] |(sources?|notes?|exported|generated)\b[^:]*:", re.IGNORECASE)
# What pandas and R call a column that had no name when they read it.
_PLACEHOLDER = re.compile(r"Unnamed: \d+|\.\.\.\d+")


def is_number(cell: str | None) -> bool:
    """Whether a cell is a plain number, which a column name seldom is."""
    return cell is not None and _NUMBER.fullmatch(cell) is not None


def find_header(grid: pl.DataFrame, label: str) -> int:
    """The index of the first row of the table proper, below any titles."""
    rows = grid.head(HEAD_ROWS).rows()
    filled = [index for index, row in enumerate(rows) if any(row)]
    if not filled:
        raise InputError(f"{label} is empty. Check the export that made it.")
    for index in filled[:20]:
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


def table_in(grid: pl.DataFrame, header: int, label: str, names: Row | None = None) -> Source:
    """The rows below row `header` of a cleaned grid, under that row's names or the given ones."""
    notes = []
    titles = [row for row in grid.head(header).rows() if any(row)]
    if titles:
        first = next(cell for cell in titles[0] if cell)
        notes.append(f"{label}: skipped {counted(len(titles), 'row')} above the header ({shown(first)}).")
    names = grid.row(header) if names is None else names
    start = header + 1
    if _is_bare_list(names):
        names, start = [None] * len(names), header
        notes.append(f"{label} has no header: its first row is all numbers, and was read as data.")
    body = grid.slice(start)
    kept = [(name, cells) for name, cells in zip(names, body, strict=True) if name or cells.count()]
    source = _named(kept, FileRows(label, 0, start + 1), tuple(notes))
    return _without_repeated_headers(_without_footnotes(without_blank_rows(source)))


def _is_bare_list(names: Row) -> bool:
    cells = [name for name in names if name]
    return len(cells) in (2, 3) and all(names[: len(cells)]) and all(is_number(name) for name in cells)


def _named(columns: list[tuple[str | None, pl.Series]], part: FileRows, notes: tuple[str, ...]) -> Source:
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
        pl.DataFrame(named), (part,), notes, unnamed=frozenset(unnamed), repeated=frozenset(repeated)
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
        source = source.noting(f"{source.locate(last)}: skipped the footnote {shown(first)}.")
        source = replace(source, frame=source.frame.head(last))
    return source


def _without_repeated_headers(source: Source) -> Source:
    """Files joined end to end, as by `cat`, bring their headers along."""
    columns = [column for column in source.frame if column.name not in source.unnamed]
    if len(columns) < 2 or is_number(columns[-1].name):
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
