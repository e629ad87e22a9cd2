"""Spreadsheets, read as a grid of text like a CSV file."""

import re

import fastexcel
import polars as pl

from relstore.errors import InputError
from relstore.files.grid import find_header, table_in
from relstore.files.source import Source, listed, shown
from relstore.files.text import clean_text, name_key

_PROSE_SHEET = re.compile(r"notes?|read ?me|about|info|legend|codebook|metadata|instructions", re.IGNORECASE)


def read_workbook(data: bytes, sheet: str | None, label: str) -> Source:
    """Read the named sheet, or else the only one that holds a table."""
    try:
        book = fastexcel.read_excel(data)
        name = _only_table(book, label) if sheet is None else _named_sheet(book, sheet, label)
        grid = _cells(book, name)
    except fastexcel.FastExcelError as error:
        reason = str(error).splitlines()[0]
        raise InputError(
            f"{label} is no readable workbook ({reason}). Save it again as xlsx or CSV."
        ) from None
    if len(book.sheet_names) > 1:
        label = f"{label} (sheet {shown(name)})"
    return table_in(grid, find_header(grid, label), label)


def _named_sheet(book: fastexcel.ExcelReader, sheet: str, label: str) -> str:
    for name in book.sheet_names:
        if name_key(name) == name_key(sheet):
            return name
    raise InputError(f"{label} has no sheet {shown(sheet)}. Its sheets are {listed(book.sheet_names)}.")


def _only_table(book: fastexcel.ExcelReader, label: str) -> str:
    if len(book.sheet_names) == 1:
        return book.sheet_names[0]
    sheets = (book.load_sheet(name, header_row=None, dtypes="string") for name in book.sheet_names)
    tables = [s.name for s in sheets if s.visible == "visible" and s.width > 1 and s.height > 1]
    tables = [name for name in tables if not _PROSE_SHEET.fullmatch(name)] or tables
    if len(tables) > 1:
        raise InputError(f"{label} has tables on several sheets: {listed(tables)}. Choose one with --sheet.")
    return (tables or book.sheet_names)[0]


def _cells(book: fastexcel.ExcelReader, name: str) -> pl.DataFrame:
    texts = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
    numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    columns = []
    for text, number in zip(texts, numbers, strict=True):
        # The text of a number is cut to nine decimals, so the full number replaces it where they differ.
        cut = (text.cast(pl.Float64, strict=False) != number).fill_null(False) & number.is_finite()
        exact = number.cast(pl.String).zip_with(cut.fill_null(False), text)
        columns.append(exact.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}"))
    return clean_text(pl.DataFrame(columns))
