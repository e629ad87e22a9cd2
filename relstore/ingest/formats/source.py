"""A raw table that remembers where each of its rows came from."""

from dataclasses import dataclass, replace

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
    parts: tuple[FileRows, ...]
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

    def __post_init__(self) -> None:
        for name in self.frame.columns:
            if name.startswith("^") and name.endswith("$"):
                raise InputError(f"{self.label}: rename the column {shown(name)}; it reads as a pattern.")

    @property
    def label(self) -> str:
        """The name of the whole source in messages."""
        first = self.parts[0].label
        return first if len(self.parts) == 1 else f"{first} and {counted(len(self.parts) - 1, 'more file')}"

    @property
    def usual_decimal(self) -> str:
        return "," if self.semicolons else "."

    def locate(self, index: int, column: str | None = None) -> str:
        """Name the file, row and column of a cell of `frame`."""
        position = index if self.positions is None else self.positions[index]
        part = next(part for part in reversed(self.parts) if part.start <= position)
        place = f"{part.label}, row {position - part.start + part.first_row}"
        return place if column is None else f"{place}, column {shown(column)}"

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


def shown(value: object) -> str:
    """Users' text for a message: quoted, short, and with control characters spelled out."""
    if isinstance(value, dict):
        return "(" + ", ".join(shown(field) for field in value.values()) + ")"
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")
