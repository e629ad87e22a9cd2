"""Questions that the store answers in SQL, without loading a run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import duckdb
import polars as pl

from relstore._util.duckdb_rows import as_frame, columns_of_type
from relstore._util.memory import ALWAYS_FITS, available_memory
from relstore._util.messages import a_few, counted, did_you_mean, disk_advice
from relstore.errors import InputError, OptionError, StoreError, TooLargeError
from relstore.storage import catalog
from relstore.storage.connection import (
    Connection,
    columns_of,
    fetch,
    height_of,
    interruptibly,
    quote,
    reason,
    scalars,
)
from relstore.storage.names import name_columns, sure_name_columns

_ONLY_READS = " Queries only read the store; change it with ingest, solve and drop."
# What a row costs while DuckDB and Polars both hold it: ids of ordinary length, and vectors of 100 dimensions.
_BYTES_PER_CELL = 100
_BYTES_PER_LIST = 1000


def run_query(connection: Connection, sql: str, parameters: Sequence[Any]) -> pl.DataFrame:
    try:
        if any(part.type == duckdb.StatementType.TRANSACTION for part in connection.extract_statements(sql)):
            raise InputError(f"A query cannot begin or end a transaction.{_ONLY_READS}")
        return interruptibly(connection, lambda: _answer(connection, sql, parameters))
    except duckdb.InterruptException:
        raise
    except (duckdb.Error, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        hint = disk_advice(str(error))
        if "read-only mode" in str(error):
            hint = _ONLY_READS
        elif "Could not convert string" in str(error):
            hint = "\nIds are text, so put them in quotes: id = '7'."
        raise InputError(f"The query failed. {reason(error)}{hint}") from None


def _answer(connection: Connection, sql: str, parameters: Sequence[Any]) -> pl.DataFrame:
    rows = connection.sql(sql, params=list(parameters) or None)
    if rows is None:
        return pl.DataFrame()
    if len(set(rows.columns)) < len(rows.columns):
        rows = rows.select("*")  # numbers the repeated names
    # A query can ask for all pairs of millions, so it is stopped at as many rows as would fit.
    row_bytes = _BYTES_PER_CELL * len(rows.columns) + _BYTES_PER_LIST * len(columns_of_type(rows, r"\]"))
    most = int(max(available_memory(), ALWAYS_FITS) / row_bytes)
    # The work is done before Polars takes over, since nothing can interrupt Polars while it waits for rows.
    answer = rows.limit(most + 1).materialize()
    if len(answer) > most:
        raise TooLargeError(
            f"This query has more than {most:,} rows, which is all that the available memory holds. "
            "Add a filter or a LIMIT, or use export."
        )
    return as_frame(answer)


def contents(connection: Connection) -> pl.DataFrame:
    """A row for each table, series and run."""
    own = catalog.own_tables(connection)
    rows: list[tuple[str, str, int | None, str]] = []
    for key, name in catalog.user_tables(connection).items():
        if entry := own.get(key):
            size = height_of(connection, name)
            rows.append(
                (name, entry.kind, size, ", ".join(entry.modes) + (", directed" if entry.directed else ""))
            )
        else:
            rows.append((name, "other", None, "not made by relstore"))
    for name, runs in catalog.series_runs(connection).items():
        rows.append((name, "series", None, f"{counted(len(runs), 'period')}, up to {runs[-1]}"))
    if catalog.run_names(connection):
        for run in fetch(connection, "from _relstore_runs order by run_id").rows(named=True):
            rows.append((run["run"], "run", None, _run_in_words(connection, run)))
    schema = {"name": pl.String, "kind": pl.String, "rows": pl.Int64, "details": pl.String}
    return pl.DataFrame(rows, schema=schema, orient="row")


def _run_in_words(connection: Connection, run: dict[str, Any]) -> str:
    modes = connection.execute(
        "select mode, count(*), count(distinct cluster) from _relstore_modes join _relstore_clusters using (mode_id) "
        f"where run_id = {run['run_id']} group by mode, mode_id order by mode_id"
    ).fetchall()
    facts: list[Any] = [
        run["measure"],
        run["rounds"] and counted(run["rounds"], "round"),
        run["hybrid"],
        *(f"{counted(size, mode)} in {counted(clusters, 'cluster')}" for mode, size, clusters in modes),
        not run["converged"] and "not converged",
        run["stale"] and "stale",
    ]
    return f"on {', '.join(run['tables'])}: {', '.join(filter(None, facts))}"


def notes_on_run(connection: Connection, asked: str | None, *, period: bool) -> list[str]:
    """What to know before reading a run: which period a series stands for, and whether it is stale."""
    try:
        run = catalog.run_named(connection, asked)
    except StoreError:  # the command says so itself, if it needs a run
        return []
    [(series, stale)] = connection.execute(
        "select series, stale from _relstore_runs where run = ?", [run]
    ).fetchall()
    notes = (
        [f"The run is {run!r}, the last period of its series."] if period and series and run != asked else []
    )
    if stale:
        notes.append(
            f"Run {run!r} is stale: a table has changed since it was solved. Solve it again to catch up."
        )
    return notes


def modes_of(connection: Connection, run: str) -> list[str]:
    return scalars(connection, "select mode from _relstore_modes where run = ? order by mode_id", [run])


def mode_named(connection: Connection, run: str, mode: str | None) -> str:
    known = modes_of(connection, run)
    if mode is not None and mode not in known:
        raise OptionError(f"Run {run!r} has no mode {mode!r}. Its modes are {a_few(known)}.")
    return mode or known[0]


def kept_neighbors(connection: Connection, run: str, mode: str, id: str, top: int) -> pl.DataFrame | None:
    """The stored neighbours of one entity, or None if the run must be loaded to say more."""
    rows = fetch(
        connection,
        "select id, rank, neighbor, similarity from neighbors where run = ? and mode = ? and id = ? and rank <= ?",
        [run, mode, id, top],
    )
    return rows if rows.height == top else None


def label_column(connection: Connection, spec: str) -> tuple[pl.DataFrame, str]:
    """The ids and labels that `TABLE.COLUMN` names, and the mode of those ids."""
    tables = catalog.user_tables(connection)
    splits = [(spec[:at], spec[at + 1 :]) for at, letter in enumerate(spec) if letter == "."]
    if not splits:
        raise OptionError(f"Labels are named as TABLE.COLUMN, such as senators.party, not {spec!r}.")
    table, column = next((split for split in splits if split[0].lower() in tables), splits[0])
    table = catalog.table_named(connection, table)
    columns = {name.lower(): name for name in columns_of(connection, table)}
    if column.lower() not in columns:
        hint = did_you_mean(column, columns.values()) or f" Its columns are {a_few([*columns.values()], 20)}."
        raise OptionError(f"{table!r} has no column {column!r}.{hint}")
    id_column = next(
        (columns[name] for name in ("id", "object") if name in columns), next(iter(columns.values()))
    )
    entry = catalog.own_tables(connection).get(table.lower())
    labels = fetch(
        connection, f"select {quote(id_column)} as id, {quote(column)} as label from {quote(table)}"
    )
    return labels, entry.modes[0] if entry else "object"


def attribute_tables(connection: Connection, run: str, mode: str) -> list[str]:
    """The attribute tables that describe a mode. `object` stands for a run's first mode, whatever its name."""
    modes = modes_of(connection, run)
    wanted = {mode} | (
        {"object"} if "object" not in modes and (mode == modes[0] or modes == ["source", "target"]) else set()
    )
    return [
        e.name
        for e in catalog.own_tables(connection).values()
        if e.kind == "attributes" and e.modes[0] in wanted
    ]


def names_of(
    connection: Connection, run: str, mode: str, ids: Sequence[str], *, shared: bool = False
) -> dict[str, str]:
    """Readable names for some ids. For a file that is `shared`, only from a column that surely holds names."""
    tables = attribute_tables(connection, run, mode)
    for column in sure_name_columns(connection, tables, mode) if shared else name_columns(connection, tables):
        wanted = "id in (select unnest(?::varchar[]))"
        sql = f"select id, {quote(column.name)}::varchar from {quote(column.table)} where {wanted}"
        if names := {id: name for id, name in connection.execute(sql, [list(ids)]).fetchall() if name}:
            return names
    return {}
