"""A table that is ready to be stored or solved."""

from dataclasses import dataclass, field, replace
from typing import Literal

import polars as pl

from relstore.ingest.formats.cell_text import id_text
from relstore.ingest.tidy.layout import Layout

TableKind = Literal["relation", "links", "attributes"]


@dataclass(frozen=True)
class Table:
    """Checked rows under standard column names.

    | kind       | columns of `frame`     |
    | relation   | object, setting, value |
    | links      | source, target, weight |
    | attributes | id, then the others    |

    A relation or link table may have a fourth column, `time`. A pair then occurs once at each time, until
    `merge_over_time` takes that column away.

    Ids keep their dtype, and a key of several columns is one Struct. Values are finite Float64, and no
    pair or id occurs twice. `layout` names the columns that were used, so it reads new rows the same way.
    """

    kind: TableKind
    frame: pl.DataFrame
    modes: tuple[str, ...]
    directed: bool = False
    notes: tuple[str, ...] = ()  # what was read, then whatever was assumed, merged or skipped
    layout: Layout = field(default_factory=Layout)
    # The last rows of `frame` that are zeros only so that an entity with no values is listed.
    placeholders: int = 0
    # For a stored table whose ids came as something other than text: each id column's distinct ids.
    typed_ids: dict[int, pl.Series] = field(default_factory=dict)
    # The ids, any time, and the `count` of rows behind each value that is a mean of several.
    counts: pl.DataFrame | None = None

    @property
    def has_time(self) -> bool:
        return self.kind != "attributes" and "time" in self.frame.columns

    def ties_and_placeholders(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        ties = self.frame.height - self.placeholders
        return self.frame.head(ties), self.frame.slice(ties)

    def keep(self, mask: pl.Series) -> "Table":
        """The rows where `mask` is true, such as those of one period."""
        placeholders = int(mask.tail(self.placeholders).sum())
        return replace(self, frame=self.frame.filter(mask), placeholders=placeholders)

    def id_columns(self) -> list[pl.Series]:
        return self.frame.get_columns()[: 1 if self.kind == "attributes" else 2]

    def with_text_ids(self) -> "Table":
        counts = None if self.counts is None else self.counts.with_columns(map(id_text, self.counts[:, :2]))
        return replace(self, frame=self.frame.with_columns(map(id_text, self.id_columns())), counts=counts)
