"""Spreadsheets, read as a grid of text like a CSV file."""

import io
import re
import zipfile
from xml.etree import ElementTree

import fastexcel
import polars as pl

from relstore._util.messages import a_few
from relstore.errors import InputError
from relstore.ingest.formats.cell_text import clean_text, name_key
from relstore.ingest.formats.grid import find_header, table_in
from relstore.ingest.formats.source import Source, shown

_PROSE_SHEET = re.compile(r"notes?|read ?me|about|info|legend|codebook|metadata|instructions", re.IGNORECASE)
_ERROR_CELL = re.compile(
    rb'<c r="([A-Z]+)(\d+)"[^>]* t="e"[^>]*>(?:<f[^>]*>(?:[^<]*</f>)?)?<v>(?!#N/A)([^<]+)</v>'
)


def read_workbook(data: bytes, sheet: str | None, label: str) -> Source:
    """Read the named sheet, or else the only one that holds a table."""
    try:
        book = fastexcel.read_excel(data)
        name = _only_table(book, label) if sheet is None else _named_sheet(book, sheet, label)
        grid = _cells(book, name, _error_cells(data, name))
    except (fastexcel.FastExcelError, zipfile.BadZipFile) as error:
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
    raise InputError(f"{label} has no sheet {shown(sheet)}. Its sheets are {a_few(book.sheet_names)}.")


def _only_table(book: fastexcel.ExcelReader, label: str) -> str:
    if len(book.sheet_names) == 1:
        return book.sheet_names[0]
    sheets = (book.load_sheet(name, header_row=None, dtypes="string") for name in book.sheet_names)
    tables = [s.name for s in sheets if s.visible == "visible" and s.width > 1 and s.height > 1]
    tables = [name for name in tables if not _PROSE_SHEET.fullmatch(name)] or tables
    if len(tables) > 1:
        raise InputError(f"{label} has tables on several sheets: {a_few(tables)}. Choose one with --sheet.")
    return (tables or book.sheet_names)[0]


def _cells(book: fastexcel.ExcelReader, name: str, errors: dict[int, dict[int, str]]) -> pl.DataFrame:
    texts = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float")
    columns = []
    for info, text, number in zip(
        texts.selected_columns, texts.to_polars(), numbers.to_polars(), strict=True
    ):
        # The text of a number is cut to nine decimals, so the full number replaces it where they differ.
        cut = (text.cast(pl.Float64, strict=False) != number) & number.is_finite()
        exact = number.cast(pl.String).zip_with(cut.fill_null(False), text)
        if faults := errors.get(info.absolute_index):
            exact = exact.scatter(list(faults), list(faults.values()))
        columns.append(exact.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}"))
    return clean_text(pl.DataFrame(columns))


def _error_cells(data: bytes, name: str) -> dict[int, dict[int, str]]:
    """Cells such as #DIV/0!, by column and row. fastexcel reads them as blank, which would hide them.

    #N/A says that there is no value, so it may stay blank.
    """
    if not data.startswith(b"PK"):
        return {}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return {}
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        link = next(v for s in sheets if s.get("name") == name for k, v in s.items() if k.endswith("}id"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(entry.attrib["Target"] for entry in links if entry.get("Id") == link)
        xml = archive.read("xl/" + target.removeprefix("/").removeprefix("xl/"))
    errors: dict[int, dict[int, str]] = {}
    for letters, row, error in _ERROR_CELL.findall(xml) if b't="e"' in xml else ():
        column = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
        errors.setdefault(column - 1, {})[int(row) - 1] = error.decode()
    return errors
