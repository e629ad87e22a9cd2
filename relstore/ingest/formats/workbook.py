"""Sheets of an xlsx workbook, read as a grid of text like a CSV file."""

import re
from zipfile import ZipFile

import fastexcel
import polars as pl

from relstore._util.messages import a_few
from relstore.errors import InputError, TooLargeError
from relstore.ingest.formats.cell_text import clean_text, name_key
from relstore.ingest.formats.grid import Header, check_extent, find_header, table_in
from relstore.ingest.formats.sheet_survey import UNREADABLE, Survey, sheet_paths, surveyed
from relstore.ingest.formats.source import Source, quoted

_PROSE_SHEET = re.compile(r"notes?|read ?me|about|info|legend|codebook|metadata|instructions", re.IGNORECASE)
# A sheet is held as a full rectangle, so one stray cell far from the table could take any memory.
ALWAYS_READ_CELLS = 5_000_000
MOST_BLANKS_PER_CELL = 1000
_COPIES_OF_A_CELL = 5  # in the reader, as text and as a number, against one for a CSV file


def read_workbook(data: bytes, archive: ZipFile, label: str, sheet: str | None, header: Header) -> Source:
    """Read the named sheet, or else the only one that holds a table."""
    try:
        paths, hidden = sheet_paths(archive)
        if sheet is not None:
            names = [_named_sheet(list(paths), sheet, label)]
        else:
            names = [name for name in paths if name not in hidden] or list(paths)
        surveys = {name: surveyed(archive, paths[name]) for name in names}
        name = _only_table(surveys, label)
        label = f"{label} (sheet {quoted(name)})" if len(paths) > 1 else label
        _check_size(surveys[name], label)
        if archive.testzip():  # the reader below would not stop at the size that an entry declares
            raise ValueError("a part fails its checksum")
        columns = _cells(fastexcel.read_excel(data), name, surveys[name])
    except (fastexcel.FastExcelError, *UNREADABLE) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"{label} is no readable workbook ({reason}). Save it again as xlsx or CSV."
        ) from None
    top = find_header(pl.DataFrame(list(columns.values())), label, header)
    _spread_merged_cells(columns, surveys[name], top if header.rows == 0 else top + 1)
    return table_in(pl.DataFrame(list(columns.values())), top, label, header)


def _named_sheet(names: list[str], sheet: str, label: str) -> str:
    for name in names:
        if name_key(name) == name_key(sheet):
            return name
    raise InputError(f"{label} has no sheet {quoted(sheet)}. Its sheets are {a_few(names, 30)}.")


def _only_table(surveys: dict[str, Survey], label: str) -> str:
    tables = [name for name, survey in surveys.items() if len(survey.rows) > 1 and len(survey.columns) > 1]
    tables = [name for name in tables if not _PROSE_SHEET.fullmatch(name)] or tables
    if len(tables) > 1:
        raise InputError(
            f"{label} has tables on several sheets: {a_few(tables, 30)}. Choose one with --sheet."
        )
    return (tables or list(surveys))[0]


def _check_size(survey: Survey, label: str) -> None:
    height, width = max(survey.rows, default=0) + 1, max(survey.columns, default=0) + 1
    if height * width > max(ALWAYS_READ_CELLS, MOST_BLANKS_PER_CELL * survey.filled):
        raise TooLargeError(
            f"{label} has only {survey.filled:,} filled cells, but they reach row {height:,} and column "
            f"{width:,}. Delete the stray cells far from the table (Ctrl+End goes there), or save it as CSV."
        )
    check_extent(height * _COPIES_OF_A_CELL, width, label)


def _cells(book: fastexcel.ExcelReader, name: str, survey: Survey) -> dict[int, pl.Series]:
    """The columns as text, by their place in the sheet."""
    texts = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float")
    columns = {}
    for info, text, number in zip(
        texts.selected_columns, texts.to_polars(), numbers.to_polars(), strict=True
    ):
        if info.absolute_index not in survey.columns:
            columns[info.absolute_index] = text
            continue
        # The text of a number is cut to nine decimals, so the full number replaces it where they differ.
        cut = (text.cast(pl.Float64, strict=False) != number) & number.is_finite()
        exact = number.cast(pl.String).zip_with(cut.fill_null(False), text)
        if failed := survey.failed_formulas.get(info.absolute_index):
            exact = exact.scatter(list(failed), list(failed.values()))
        # To Excel, a time of day lies on the day before its first, and a date is a midnight.
        exact = exact.str.replace(r"^1899-12-31 (\d\d:)", "${1}")
        exact = exact.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}")
        columns[info.absolute_index] = clean_text(exact.alias(text.name).to_frame()).to_series()
    return columns


def _spread_merged_cells(columns: dict[int, pl.Series], survey: Survey, first_row: int) -> None:
    """Give every cell of a merged range the content that the range shows."""
    changes: dict[int, dict[int, str]] = {}
    for rows, across in survey.merged:
        corner = columns.get(across[0])
        if corner is None or not first_row <= rows[0] < len(corner) or corner[rows[0]] is None:
            continue
        if len(rows) == 1 and survey.rows[rows[0]] == 1:  # a footnote or heading, alone on its line
            continue
        spread = dict.fromkeys(range(rows.start, min(rows.stop, len(corner))), corner[rows[0]])
        for place in columns.keys() & across:
            changes.setdefault(place, {}).update(spread)
    for place, cells in changes.items():
        columns[place] = columns[place].scatter(list(cells), list(cells.values()))
