"""Which tables a store holds, and which of them are relstore's own."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass

from relstore._util.messages import a_few, did_you_mean
from relstore.errors import StoreError
from relstore.ingest.tidy import Layout
from relstore.ingest.tidy.table import TableKind
from relstore.storage.connection import IN_STORE, Connection, scalars
from relstore.storage.schema import PRIVATE_PREFIX, is_store, names_in, result_views

# A table that a user drops and makes again under the same name loses this, and is then theirs.
OWN_MARK = "Ingested by relstore"


@dataclass(frozen=True)
class Entry:
    name: str
    kind: TableKind
    modes: tuple[str, ...]
    directed: bool
    layout: Layout
    placeholders: int


def own_tables(connection: Connection) -> dict[str, Entry]:
    """By name in lower case, because DuckDB ignores case."""
    if not is_store(connection):
        return {}
    rows = connection.execute(
        f"""
        select t.name, t.kind, t.modes, t.directed, t.layout, t.placeholders
        from _relstore_tables t
        join duckdb_tables() d on d.table_name = t.name
        where {IN_STORE} and d.comment = ?
        order by t.name
        """,
        [OWN_MARK],
    ).fetchall()
    return {
        name.lower(): Entry(name, kind, tuple(modes), directed, Layout(**json.loads(layout)), placeholders)
        for name, kind, modes, directed, layout, placeholders in rows
    }


def user_tables(connection: Connection) -> dict[str, str]:
    """Every table and view but relstore's results, ingested or not."""
    results = result_views(connection)
    found = names_in(connection).items()
    return {
        key: name for key, name in sorted(found) if key not in results and not key.startswith(PRIVATE_PREFIX)
    }


def table_named(connection: Connection, name: str, also: Sequence[str] = ()) -> str:
    """`also` are further names to suggest."""
    known = user_tables(connection)
    if name.lower() not in known:
        hint = did_you_mean(name, [*known.values(), *also]) or (
            f" There are {a_few([*known.values()], 10)}." if known else ""
        )
        raise StoreError(f"The store has no table {name!r}.{hint}")
    return known[name.lower()]


def run_names(connection: Connection) -> list[str]:
    return (
        scalars(connection, "select run from _relstore_runs order by run_id") if is_store(connection) else []
    )


def series_runs(connection: Connection) -> dict[str, list[str]]:
    """The runs of each series, oldest period first."""
    if not is_store(connection):
        return {}
    sql = "select series, list(run order by run_id) from _relstore_runs where series is not null group by series"
    return dict(connection.execute(sql).fetchall())


def series_named(connection: Connection, name: str | None) -> str:
    """With no name: `default`, or else the only series."""
    known = list(series_runs(connection))
    if name is None:
        name = known[0] if len(known) == 1 else "default"
    if name not in known:
        others = f"It has {a_few(known)}." if known else "Make one with: relstore solve --per year"
        raise StoreError(f"The store has no series {name!r}. {others}")
    return name


def run_named(connection: Connection, name: str | None) -> str:
    """With no name: `default`, or else the only run. The name of a series stands for its last period."""
    runs, series = run_names(connection), series_runs(connection)
    if not runs:
        raise StoreError("The store has no runs yet. Make one with: relstore solve")
    periods = {run for own in series.values() for run in own}
    known = {name: own[-1] for name, own in series.items()} | {run: run for run in runs if run not in periods}
    if name is None and "default" not in known:
        if len(known) > 1:
            raise StoreError(f"The store has several runs: {a_few([*known], 10)}. Choose one with --run.")
        return next(iter(known.values()))
    known |= {run: run for run in runs}
    name = "default" if name is None else name
    if name not in known:
        raise StoreError(
            f"The store has no run {name!r}.{did_you_mean(name, known) or f' It has {a_few([*known], 10)}.'}"
        )
    return known[name]


def mark_stale(connection: Connection, table: str) -> list[str]:
    """Mark the runs built on a table, and return their names."""
    built_on = "where list_contains(tables, ?) and not stale"
    names = scalars(connection, f"select run from _relstore_runs {built_on} order by run_id", [table])
    connection.execute(f"update _relstore_runs set stale = true {built_on}", [table])
    return names


def delete_runs(connection: Connection, names: Sequence[str]) -> None:
    """Remove their rows from every private table that has a `run_id` or a `mode_id`."""
    rows = connection.execute(
        "select run_id, mode_id from _relstore_modes where run in (select unnest(?::varchar[]))",
        [list(names)],
    ).fetchall()
    if not rows:
        return
    numbers = dict(zip(("run_id", "mode_id"), zip(*rows, strict=True), strict=True))
    keyed = connection.execute(
        f"""
        select table_name, column_name from duckdb_columns() semi join duckdb_tables() using (table_oid)
        where {IN_STORE} and starts_with(table_name, ?) and column_name in ('run_id', 'mode_id')
        """,
        [PRIVATE_PREFIX],
    ).fetchall()
    for table, key in keyed:
        connection.execute(f"delete from {table} where {key} in ({', '.join(map(str, numbers[key]))})")


def mode_ids(connection: Connection, run_id: int) -> dict[str, int]:
    return dict(
        connection.execute(
            f"select mode, mode_id from _relstore_modes where run_id = {run_id} order by 2"
        ).fetchall()
    )
