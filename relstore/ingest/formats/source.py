"""A raw table that remembers where each of its rows came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from relstore._util.messages import counted
from relstore.errors import InputError


@dataclass(frozen=True)
class FileRows:
    """One file of a source: its rows begin at position `start`, which users know as `first_row`."""

    label: str
    start: int
    first_row: int


@dataclass(frozen=True)
class Source:
    """Columns as they were read, with what messages need in order to name a file and a row."""

    frame: pl.DataFrame
    files: tuple[FileRows, ...]
    notes: tuple[str, ...] = ()
    from_file: bool = True
    # Semicolons between cells are the sign of a locale that writes 1,5 for one and a half.
    semicolons: bool = False
    # Columns whose header cell was empty, and names that the header holds more than once.
    unnamed: frozenset[str] = frozenset()
    repeated: frozenset[str] = frozenset()
    # The position at which each remaining row was read; None while no row has been dropped.
    positions: pl.Series | None = None
    time_column: str | None = None
    # For a text file or sheet: how many rows were taken for the header, and whether the user said so.
    header_rows: int | None = None
    header_is_given: bool = False
    # Where a row has more cells than the first one, which only a file of lists may have.
    long_row: str | None = None
    # Ids for the rows of a wide frame that has no column of them, in the order in which they were read.
    row_ids: pl.Series | None = None
    # Whether the columns are the row, the column and the value of each cell of a matrix.
    is_matrix: bool = False
    # The layout options that the data itself states, as a graph says whether it is directed.
    implied: Mapping[str, Any] = field(default_factory=dict)
    # The words of the command that read the files, from which to suggest a better one.
    command: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in self.frame.columns:
            if name.startswith("^") and name.endswith("$"):
                raise InputError(f"{self.label}: rename the column {quoted(name)}; it reads as a pattern.")

    @property
    def label(self) -> str:
        """The name of the whole source in messages."""
        first = self.files[0].label
        return first if len(self.files) == 1 else f"{first} and {counted(len(self.files) - 1, 'more file')}"

    @property
    def usual_decimal(self) -> str:
        return "," if self.semicolons else "."

    def locate(self, index: int, column: str | None = None) -> str:
        """Name the file, row and column of a cell of `frame`."""
        position = index if self.positions is None else self.positions[index]
        if self.is_matrix:
            return "{}, row {}, column {}".format(self.label, *self.frame.row(index))
        file = next(file for file in reversed(self.files) if file.start <= position)
        place = f"{file.label}, row {position - file.start + file.first_row}"
        return place if column is None else f"{place}, column {quoted(column)}"

    def row_positions(self) -> pl.Series:
        """The position at which each row of `frame` was read."""
        if self.positions is None:
            return pl.int_range(self.frame.height, dtype=pl.UInt32, eager=True)
        return self.positions

    def keep(self, mask: pl.Series) -> "Source":
        """The rows where `mask` is true, still under their own row numbers."""
        if mask.all():
            return self
        return replace(self, frame=self.frame.filter(mask), positions=self.row_positions().filter(mask))

    def noting(self, note: str) -> "Source":
        """The same source with one more note."""
        return replace(self, notes=(*self.notes, note))


def quoted(value: object) -> str:
    """Users' text for a message: quoted, short, and with control characters spelled out."""
    if isinstance(value, dict):
        return "(" + ", ".join(quoted(part) for part in value.values()) + ")"
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")
