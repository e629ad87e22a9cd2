"""Put checked tables into the store, and take them out again."""

from __future__ import annotations

import io
import json

import polars as pl

from relstore._util.messages import a_few, counted
from relstore.errors import OptionError, StoreError
from relstore.ingest.tidy import Table, appended
from relstore.storage.catalog import OWN_MARK, Entry, mark_stale, own_tables
from relstore.storage.connection import Connection, offered, quote, scalar
from relstore.storage.schema import PRIVATE_PREFIX, VIEWS, names_in
from relstore.storage.table_reading import read_own, typed_ids


def _check_new_name(name: str) -> None:
    if not name.strip() or "\0" in name:
        raise OptionError("A table needs a name. Give one with --name.")
    if name.lower() in VIEWS or name.lower().startswith(PRIVATE_PREFIX):
        raise OptionError(
            f"The name {name!r} is kept for relstore's results. Give the table another with --name."
        )


def put_table(
    connection: Connection, name: str, table: Table, *, append: bool, overwrite: bool, keep_id_types: bool
) -> list[str]:
    """Returns notes on what changed."""
    entry = own_tables(connection).get(name.lower())
    if entry is None:
        _check_new_name(name)
    if entry is None and name.lower() in names_in(connection):
        raise StoreError(
            f"relstore did not make the table {name!r}, and will not change it. Use another --name."
        )
    typed = _distinct_ids(table) if keep_id_types else {}
    table = table.with_text_ids()
    if entry is None:
        _create(connection, name, table, typed)
        return [*table.notes, f"Stored {counted(table.frame.height, 'row')} as {name!r}."]

    name = entry.name
    if not (append and table.layout.duplicates in ("sum", "mean")) and _holds(
        connection, entry, table, exactly=not append
    ):
        return [*table.notes, f"{name!r} already holds these rows, so nothing changed."]
    if append:
        before = typed_ids(connection, name)
        typed = {
            side: pl.concat([before[side], ids]).unique()
            for side, ids in typed.items()
            if side in before and before[side].dtype == ids.dtype
        }
        table = appended(read_own(connection, entry), table, table.layout.duplicates)
    elif not overwrite:
        raise StoreError(
            f"The store already has a table {name!r} with other content. "
            "Pass --replace or --append, or choose another --name."
        )
    notes = drop_table(connection, name)
    _create(connection, name, table, typed)
    return [*table.notes, f"{'Appended to' if append else 'Replaced'} {name!r}.", *notes]


def drop_table(connection: Connection, name: str) -> list[str]:
    connection.execute(f"drop table {quote(name)}")
    _forget(connection, name)
    stale = mark_stale(connection, name)
    return (
        [f"Now stale, though their answers stand: {counted(len(stale), 'run')} ({a_few(stale)})."]
        if stale
        else []
    )


def _forget(connection: Connection, name: str) -> None:
    for catalog in ("_relstore_tables", "_relstore_table_ids"):
        connection.execute(f"delete from {catalog} where lower(name) = lower(?)", [name])


def _distinct_ids(table: Table) -> dict[int, pl.Series]:
    return {side: ids.unique() for side, ids in enumerate(table.id_columns()) if ids.dtype != pl.String}


def as_parquet(ids: pl.Series) -> bytes:
    buffer = io.BytesIO()
    ids.alias("id").to_frame().write_parquet(buffer)
    return buffer.getvalue()


def _create(connection: Connection, name: str, table: Table, typed: dict[int, pl.Series]) -> None:
    _forget(connection, name)
    with offered(connection, table.frame) as rows:
        connection.execute(f"create table {quote(name)} as from {rows}")
    connection.execute(f"comment on table {quote(name)} is '{OWN_MARK}'")
    layout = json.dumps(table.layout.as_dict())
    connection.execute(
        "insert into _relstore_tables values (?, ?, ?, ?, ?, make_timestamp(epoch_us(now())), ?, null, null)",
        [name, table.kind, list(table.modes), table.directed, layout, table.placeholders],
    )
    for side, ids in typed.items():
        connection.execute("insert into _relstore_table_ids values (?, ?, ?)", [name, side, as_parquet(ids)])


def _holds(connection: Connection, entry: Entry, table: Table, *, exactly: bool) -> bool:
    """Whether the stored table has all these rows, and, if `exactly`, no others."""
    stored = quote(entry.name)
    same_modes = entry.modes == table.modes or not (exactly or table.layout.modes or table.layout.mode)
    if (entry.kind, entry.directed) != (table.kind, table.directed) or not same_modes:
        return False
    if exactly and scalar(connection, f"select count(*) from {stored}") != table.frame.height:
        return False
    with offered(connection, table.frame) as rows:
        old, new = connection.sql(f"from {stored}"), connection.sql(f"from {rows}")
        if (old.columns, old.types) != (new.columns, new.types):
            return False
        if entry.kind == "links" and not entry.directed:
            stored = (
                f"(from {stored} union all select target, source, * exclude (source, target) from {stored})"
            )
        return scalar(connection, f"select count(*) from (from {rows} except from {stored})") == 0
