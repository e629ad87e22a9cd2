"""Read the tables of a solve: ingested ones, or any table or view in the user's own database."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

import duckdb
import polars as pl

from relstore._util.memory import require_memory
from relstore._util.messages import a_few
from relstore.errors import InputError, OptionError, StoreError
from relstore.ingest.formats import from_frame
from relstore.ingest.tidy import Table, filter_rows, tidy, tidy_hybrid_links
from relstore.ingest.tidy.layout_keywords import layout_of
from relstore.storage.catalog import Entry, own_tables, table_named, user_tables
from relstore.storage.connection import Connection, fetch, quote, reason, scalar, without_intervals

_BYTES_PER_ROW = 100.0
_SLOW_TO_READ = 4_000_000  # rows
_SUBQUERY = re.compile(r"\(\s*(select|from|with)\b", re.IGNORECASE)


def read_own(connection: Connection, entry: Entry) -> Table:
    frame = fetch(connection, f"from {quote(entry.name)}")
    last = frame.tail(entry.placeholders)
    # SQL may have changed the table since, and then its last rows are values.
    placeholders = last.height if last.height and (last.to_series(2) == 0).all() else 0
    return Table(entry.kind, frame, entry.modes, entry.directed, (), entry.layout, placeholders)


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
            "where database_name = current_database() and schema_name = 'main' group by all order by all"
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
    if scalar(connection, f"select count(*) from {quote(entry.name)}") < _SLOW_TO_READ:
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
    if entry:
        ties = scalar(connection, f"select count(*) from {quote(name)}")
        require_memory(
            _BYTES_PER_ROW * ties,
            f"Solving the {ties:,} rows of {name!r}",
            "Solve it on Dask, with --scheduler.",
        )
    frame = _rows(connection, name, where)
    if entry is None:
        check = tidy_hybrid_links if as_links else tidy
        return name, check(from_frame(frame, f"the table {name!r}"), layout_of(layout))
    # An ingested table has no repeats, so a rule for them is meant for another table of the solve.
    if given := [option for option in layout if option not in ("links", "duplicates")]:
        raise OptionError(
            f"--{given[0]} describes columns, and {name!r} was ingested already. Pass it to ingest."
        )
    if frame.null_count().sum_horizontal().item() and entry.kind != "attributes":
        raise InputError(
            f"{name!r} holds NULL, which it did not when it was ingested. Delete or fill in those rows."
        )
    return name, Table(
        entry.kind,
        frame,
        entry.modes,
        entry.directed,
        (),
        entry.layout,
        typed_ids=typed_ids(connection, name),
    )


def _rows(connection: Connection, name: str, where: str | None) -> pl.DataFrame:
    rows = without_intervals(connection.sql(f"from {quote(name)}"))
    if where and _SUBQUERY.search(where):
        # Only the store can see its other tables.
        try:
            frame = pl.DataFrame(rows.filter(duckdb.SQLExpression(where)))
        except (duckdb.Error, pl.exceptions.PolarsError) as error:
            raise OptionError(f"--where {where!r} failed on {name!r}: {reason(error)}") from None
    else:
        frame = pl.DataFrame(rows)
        frame = filter_rows(frame, where) if where else frame
    if not frame.height:
        raise InputError(
            f"No row of {name!r} meets --where {where!r}." if where else f"{name!r} has no rows."
        )
    return frame
