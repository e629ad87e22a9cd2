"""Fit a store to the scripts in sql/, which are the only description of the format.

Formats only grow. So an older store is migrated by adding the tables and columns that it lacks, and
building its views and macros again. It is read through temporary views that show it as if that were done.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from importlib.resources import files

import duckdb

from relstore.storage.connection import IN_STORE, Connection, insert_row, quote, scalar, scalars

FORMAT = 2
PRIVATE_PREFIX = "_relstore"
# Goes before a view's name where the user had a table of that name before relstore had the view.
_ASIDE = "relstore_"

_SCRIPTS = {
    file.name.removesuffix(".sql"): file.read_text(encoding="utf-8")
    for file in files("relstore.sql").iterdir()
    if file.name.endswith(".sql")
}
DIGEST = hashlib.sha256(repr(sorted(_SCRIPTS.items())).encode()).hexdigest()
VIEWS = tuple(re.findall(r"^create view ([a-z]\w*)", _SCRIPTS["views"], re.MULTILINE))

Columns = dict[str, dict[str, str]]  # the type of each column of each table


def install(connection: Connection) -> None:
    """Make a store of a database that is none yet."""
    connection.execute(_SCRIPTS["schema"])
    _build_views(connection, "create")
    _stamp(connection)


def migrate(connection: Connection) -> None:
    """Bring a store up to date, within the caller's transaction."""
    connection.execute(_with_verb(_SCRIPTS["schema"], "create table", "create table if not exists"))
    present = _columns(connection)
    for table, columns in _wanted_columns().items():
        for column, kind in columns.items():
            if column not in present[table]:
                connection.execute(f"alter table {table} add column {quote(column)} {kind}")
    _build_views(connection, "create or replace")
    _stamp(connection)


def overlay(connection: Connection) -> None:
    """Show a store as if it were migrated, to this connection alone. Temporary names hide stored ones."""
    present = _columns(connection)
    database = quote(scalar(connection, "select current_database()"))
    for table, columns in _wanted_columns().items():
        stored = present.get(table, {})
        nulls = [
            f"null::{kind} as {quote(column)}" for column, kind in columns.items() if column not in stored
        ]
        if not stored:
            connection.execute(f"create temp view {table} as select {', '.join(nulls)} where false")
        elif nulls:
            rows = f"select *, {', '.join(nulls)} from {database}.main.{table}"
            connection.execute(f"create temp view {table} as {rows}")
    _build_views(connection, "create temp")


def overlay_stale(connection: Connection, run_ids: Sequence[int]) -> None:
    """Show these runs as stale, to this connection alone."""
    stale = f"stale or run_id in ({', '.join(map(str, run_ids))})"
    connection.execute(
        f"create temp table _relstore_marked as select * replace ({stale} as stale) from _relstore_runs;"
        "create or replace temp view _relstore_runs as from _relstore_marked"
    )
    _build_views(connection, "create or replace temp")


def fit_views(connection: Connection) -> None:
    """Give `similarities` just the branches that the store's runs need."""
    connection.execute(_with_verb(_profile_pairs(connection), "create", "create or replace"))


def names_in(connection: Connection) -> dict[str, str]:
    """The stored tables and views of the schema `main`, by their names in lower case."""
    tables = scalars(connection, f"select table_name from duckdb_tables() where {IN_STORE}")
    views = scalars(connection, f"select view_name from duckdb_views() where {IN_STORE} and not internal")
    return {name.lower(): name for name in tables + views}


def result_views(connection: Connection) -> list[str]:
    """relstore's public views. What tells one from a user's of the same name is that it reads private tables."""
    rows = connection.execute(
        "select view_name from duckdb_views() where database_name in (current_database(), 'temp') "
        f"and schema_name = 'main' and not internal and contains(sql, '{PRIVATE_PREFIX}')"
    ).fetchall()
    return sorted({name for (name,) in rows if name.removeprefix(_ASIDE) in VIEWS})


def _build_views(connection: Connection, verb: str) -> None:
    views = _SCRIPTS["views"]
    for taken in set(VIEWS) & set(names_in(connection)) - set(result_views(connection)):
        views = re.sub(rf"\b(view|column) {taken}\b", rf"\1 {_ASIDE}{taken}", views)
    # `similarities` needs its branch to exist, and the real branch needs the views beside `similarities`.
    connection.execute(_with_verb(_SCRIPTS["macros"] + _SCRIPTS["profile_pairs_off"] + views, "create", verb))
    again = "create or replace temp" if "temp" in verb else "create or replace"
    connection.execute(_with_verb(_profile_pairs(connection), "create", again))


def _profile_pairs(connection: Connection) -> str:
    needed = scalar(connection, "select count(*) from _relstore_modes where form <> 'vectors'")
    return _SCRIPTS["profile_pairs_on" if needed else "profile_pairs_off"]


def _with_verb(script: str, written: str, verb: str) -> str:
    return re.sub(rf"^{written}\b", verb, script, flags=re.MULTILINE)


def _stamp(connection: Connection) -> None:
    connection.execute("delete from _relstore_format")
    insert_row(connection, "_relstore_format", version=FORMAT, digest=DIGEST)


def _wanted_columns() -> Columns:
    with duckdb.connect() as blank:
        return _columns(blank.execute(_SCRIPTS["schema"]))


def _columns(connection: Connection) -> Columns:
    rows = connection.execute(
        "select table_name, column_name, data_type from duckdb_columns() "
        f"where {IN_STORE} order by column_index"
    ).fetchall()
    found: Columns = {}
    for table, column, kind in rows:
        found.setdefault(table, {})[column] = kind
    return found
