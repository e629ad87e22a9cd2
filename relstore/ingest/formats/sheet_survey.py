"""What the xlsx reader does not tell: how far a sheet reaches, its merged cells and its failed formulas."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

from relstore.ingest.formats.containers import DAMAGE

WORKBOOK_PART = "xl/workbook.xml"
UNREADABLE = (*DAMAGE, ElementTree.ParseError, expat.ExpatError, LookupError)
_DIGITS = "0123456789"


@dataclass
class Survey:
    """Rows and columns count from 0."""

    rows: Counter[int] = field(default_factory=Counter)  # the number of filled cells in each
    columns: set[int] = field(default_factory=set)
    merged: list[tuple[range, range]] = field(default_factory=list)  # rows, columns
    # Cells such as #DIV/0!, by column and row, which would pass for blanks. #N/A is one.
    failed_formulas: dict[int, dict[int, str]] = field(default_factory=dict)

    @property
    def filled(self) -> int:
        return self.rows.total()


def sheet_paths(archive: ZipFile) -> tuple[dict[str, str], set[str]]:
    """Each sheet's place in the archive, by name; and the names of the hidden ones."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.attrib["Target"].removeprefix("/").removeprefix("xl/") for link in links}
    paths, hidden = {}, set()
    for sheet in ElementTree.fromstring(archive.read(WORKBOOK_PART)).iterfind(".//{*}sheet"):
        (link,) = (value for key, value in sheet.items() if key.endswith("}id"))
        paths[sheet.attrib["name"]] = "xl/" + targets[link]
        if sheet.get("state", "visible") != "visible":
            hidden.add(sheet.attrib["name"])
    return paths, hidden


def surveyed(archive: ZipFile, path: str) -> Survey:
    """One pass over a sheet's XML that keeps none of its cells."""
    survey, parser = Survey(), expat.ParserCreate()
    row = column = -1  # a row or cell that does not say where it is follows the one before
    failed = False

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, failed
        tag = tag.rpartition(":")[2]
        if tag == "c":
            row, column = _place(attributes["r"]) if "r" in attributes else (row, column + 1)
            failed = attributes.get("t") == "e"
        elif tag in ("v", "is"):
            survey.rows[row] += 1
            survey.columns.add(column)
            if failed:
                parser.CharacterDataHandler = failure
        elif tag == "row":
            row, column = int(attributes["r"]) - 1 if "r" in attributes else row + 1, -1
        elif tag == "mergeCell":
            corners = attributes["ref"].split(":")
            (top, left), (bottom, right) = _place(corners[0]), _place(corners[-1])
            survey.merged.append((range(top, bottom + 1), range(left, right + 1)))

    def failure(text: str) -> None:
        parser.CharacterDataHandler = None
        if text.startswith("#") and text != "#N/A":
            survey.failed_formulas.setdefault(column, {})[row] = text

    parser.StartElementHandler = start
    with archive.open(path) as xml:
        parser.ParseFile(xml)
    return survey


def _place(cell: str) -> tuple[int, int]:
    """
    >>> _place("AB3")
    (2, 27)
    """
    letters = cell.rstrip(_DIGITS)
    return int(cell[len(letters) :]) - 1, _column(letters)


@cache
def _column(letters: str) -> int:
    return (
        sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(letters.upper()[::-1]))
        - 1
    )
