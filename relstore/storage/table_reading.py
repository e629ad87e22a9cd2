"""Read the tables of a solve: ingested ones, or any table or view in the user's own database."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from relstore._util.duckdb_rows import as_frame
from relstore._util.memory import require_memory
from relstore._util.messages import a_few
from relstore.errors import InputError, OptionError, StoreError
from relstore.ingest.formats import from_frame
from relstore.ingest.tidy import Layout, Table, tidy
from relstore.ingest.tidy.columns import LINK_ROLES, RELATION_ROLES
from relstore.ingest.tidy.where import rows_where
from relstore.options.declaration import flag
from relstore.storage.catalog import Entry, own_tables, table_named, user_tables
from relstore.storage.connection import IN_STORE, Connection, columns_of, fetch, height_of, quote, scalar

_BYTES_PER_ROW = 100.0  # of memory, at the peak of numbering the ids
_SLOW_TO_READ = 4_000_000  # rows


def read_own(connection: Connection, entry: Entry, where: str | None = None) -> Table:
    """An ingested table, or those of its rows that meet a condition."""
    columns = own_columns(connection, entry)
    frame = _rows(connection, entry.name, where, columns)
    if entry.kind != "attributes" and any(column.has_nulls() for column in frame):
        raise InputError(
            f"{entry.name!r} holds NULL, which it did not when it was ingested. Delete or fill in those rows."
        )
    last = placeholder_rows(connection, entry)
    placeholders = last.height
    if placeholders and where:
        ties, zeros = (frame.join(last, on=last.columns, how=how) for how in ("anti", "semi"))
        frame, placeholders = pl.concat([ties, zeros]), zeros.height
    return Table(entry.kind, frame, entry.modes, entry.directed, (), entry.layout, placeholders)


def placeholder_rows(connection: Connection, entry: Entry) -> pl.DataFrame:
    """The zeros at the end of an ingested table that only list entities without values."""
    if not entry.placeholders:
        return pl.DataFrame()
    skipped = max(0, height_of(connection, entry.name) - entry.placeholders)
    last = fetch(
        connection, f"select {own_columns(connection, entry)} from {quote(entry.name)} offset {skipped}"
    )
    # SQL may have changed the table since, and then its last rows are values.
    return last if (last.to_series(2) == 0).all() else last.clear()


def own_columns(connection: Connection, entry: Entry) -> str:
    """A select list of the columns that ingest made. SQL may have added others, or changed their types."""
    wanted = {"relation": RELATION_ROLES, "links": LINK_ROLES, "attributes": ("id",)}[entry.kind]
    wanted += ("time",) if entry.layout.time else ()
    present = columns_of(connection, entry.name)
    if missing := [name for name in wanted if name not in present]:
        raise StoreError(
            f"{entry.name!r} has lost the column {a_few(missing)} since it was ingested. Put it back, or ingest "
            "the table again with --replace."
        )
    if entry.kind == "attributes":
        return "id::varchar as id, * exclude (id)"
    types = ("::varchar", "::varchar", "::double", "")
    return ", ".join(
        f"{quote(name)}{cast} as {quote(name)}" for name, cast in zip(wanted, types, strict=False)
    )


def typed_ids(connection: Connection, name: str) -> dict[int, pl.Series]:
    rows = connection.execute("select side, ids from _relstore_table_ids where name = ?", [name]).fetchall()
    return {side: pl.read_parquet(data).to_series() for side, data in rows}


def default_table(connection: Connection) -> str:
    """The only relation, or else the only link table, or else the only table of the user's that looks like one."""
    own = own_tables(connection).values()
    for kind in ("relation", "links"):
        if names := [entry.name for entry in own if entry.kind == kind]:
            break
    else:
        shapes = ({"object", "setting"}, {"source", "target"})
        columns = connection.execute(
            "select table_name, list(lower(column_name)) from duckdb_columns() "
            f"where {IN_STORE} group by all order by all"
        ).fetchall()
        theirs = user_tables(connection)
        names = [
            name for name, has in columns if name.lower() in theirs and any(s <= set(has) for s in shapes)
        ]
    if not names:
        raise StoreError(
            "The store has no relation or link table. Ingest one, or name a table of your own to solve."
        )
    if len(names) > 1:
        raise OptionError(
            f"There are several tables to solve: {a_few(names, 20)}. Name one: relstore solve TABLE"
        )
    return names[0]


def unused_link_tables(connection: Connection, used: Sequence[str]) -> list[str]:
    return [e.name for e in own_tables(connection).values() if e.kind == "links" and e.name not in used]


def large_relation_shape(connection: Connection, name: str) -> tuple[int, int] | None:
    """The objects and settings of an ingested relation, if counting them is much quicker than reading it."""
    entry = own_tables(connection).get(name.lower())
    if not entry or entry.kind != "relation":
        return None
    if height_of(connection, entry.name) < _SLOW_TO_READ:
        return None
    objects, settings = (
        scalar(connection, f"select count(distinct {side}) from {quote(entry.name)}")
        for side in ("object", "setting")
    )
    return objects, settings


def read_table(
    connection: Connection, name: str, where: str | None, layout: Mapping[str, Any], as_links: bool = False
) -> tuple[str, Table]:
    """`layout` names the columns of a table that relstore did not ingest."""
    name = table_named(connection, name)
    entry = own_tables(connection).get(name.lower())
    if entry is None:
        source = from_frame(_rows(connection, name, where), f"the table {name!r}")
        return name, tidy(source, Layout(**layout), rule_is_shared=as_links)
    if given := [option for option in layout if option not in ("links", "duplicates")]:
        raise OptionError(
            f"{flag(given[0])} describes columns, and {name!r} was ingested already. Pass it to ingest."
        )
    ties = height_of(connection, name)
    require_memory(
        _BYTES_PER_ROW * ties, f"Solving the {ties:,} rows of {name!r}", "Solve it on Dask, with --scheduler."
    )
    table = replace(read_own(connection, entry, where), typed_ids=typed_ids(connection, name))
    if not table.frame.height:
        raise InputError(f"{name!r} has no rows.")
    # Without times a table has no repeats, so a rule for them is meant for another table of the solve.
    if table.has_time and "duplicates" in layout:
        table = replace(table, layout=table.layout.replace(duplicates=layout["duplicates"]))
    return name, table


def _rows(connection: Connection, name: str, where: str | None, columns: str = "*") -> pl.DataFrame:
    rows = connection.sql(f"from {quote(name)}")
    frame = rows_where(rows, where, columns) if where else as_frame(rows.select(columns))
    if where and not frame.height:
        raise InputError(f"No row of {name!r} meets --where {where!r}.")
    return frame
