"""Which attribute column holds a mode's readable names."""

from __future__ import annotations

from dataclasses import dataclass

from relstore._util.messages import plural, words_of
from relstore.storage import catalog
from relstore.storage.connection import Connection, columns_of, quote, scalar

_USUAL = ("name", "title", "description", "full_name", "fullname")
_KINDS_OF_NAME = {"full", "display", "short", "long", "last", "family", "first", "screen", "user", "common"}
# Names tell entities apart. A column that mostly repeats, such as a job title, does not.
_LEAST_DISTINCT = 0.5


@dataclass(frozen=True)
class Column:
    table: str
    name: str


def name_columns(connection: Connection, tables: list[str]) -> list[Column]:
    """The columns that may hold names, the likeliest first. Good enough for the user's own screen."""
    found = []
    for table in tables:
        columns = columns_of(connection, table)
        usual = [column for wanted in _USUAL for column in columns if column.lower() == wanted]
        others = [column for column in columns if column.lower().endswith("name") and column not in usual]
        found += [Column(table, column) for column in usual + others]
    return found


def sure_name_columns(connection: Connection, tables: list[str], mode: str) -> list[Column]:
    """For files that others will read: not a `description`, which may be a case note, nor a `diagnosis_name`."""
    own = catalog.own_tables(connection)

    def is_sure(column: Column) -> bool:
        if column.name.lower() == "name":
            return True
        # What the entities are called: product_name goes with the mode or table products, or with product_id.
        subjects = words_of(f"{mode} {column.table} {own[column.table.lower()].layout.id or ''}")
        *owners, last = words_of(column.name)
        is_own = all(word in _KINDS_OF_NAME or {word, plural(word)} & {*subjects} for word in owners)
        share = f"count(distinct {quote(column.name)}) / count({quote(column.name)})"
        distinct = scalar(connection, f"select {share} from {quote(column.table)}") or 0
        return last != "description" and is_own and distinct > _LEAST_DISTINCT

    return list(filter(is_sure, name_columns(connection, tables)))
