"""Put checked tables into the store, and take them out again."""

from __future__ import annotations

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import polars as pl

from relstore._util.arrow import for_duckdb
from relstore._util.messages import a_few, counted
from relstore.errors import InputError, OptionError, StoreError
from relstore.ingest.tidy import Table, appended
from relstore.ingest.tidy.appending import spelled_as_stored
from relstore.ingest.tidy.links import smaller_id_first
from relstore.storage.catalog import OWN_MARK, Entry, mark_stale, own_tables
from relstore.storage.connection import (
    Connection,
    columns_of,
    height_of,
    insert,
    insert_row,
    offered,
    quote,
    scalar,
)
from relstore.storage.schema import PRIVATE_PREFIX, VIEWS, names_in
from relstore.storage.table_reading import read_own, typed_ids

FILE_DIGEST = "file:"
_NO_RECORD = FILE_DIGEST + "unknown"  # stands for whatever was appended in store format 1


@dataclass(frozen=True)
class Storing:
    """What to do where the name is taken, and what to remember of where the rows came from."""

    append: bool = False
    replace: bool = False
    force: bool = False
    keep_id_types: bool = False
    files: Mapping[str, str] = field(default_factory=dict)  # a digest of each, starting with FILE_DIGEST


def check_new_name(name: str) -> None:
    if not name.strip() or "\0" in name:
        raise OptionError("A table needs a name. Give one with --name.")
    if name.lower() in VIEWS or name.lower().startswith(PRIVATE_PREFIX):
        raise OptionError(
            f"The name {name!r} is kept for relstore's results. Give the table another with --name."
        )


def put_table(connection: Connection, name: str, table: Table, how: Storing) -> list[str]:
    """Store a table under a name. Returns notes on what changed."""
    entry = own_tables(connection).get(name.lower())
    typed = _distinct_ids(table) if how.keep_id_types else {}
    table = _storable(table, is_new=entry is None)
    if entry is None:
        check_new_name(name)
        if name.lower() in names_in(connection):
            raise StoreError(
                f"relstore did not make the table {name!r}, and will not change it. Use another --name."
            )
        _create(connection, name, table, typed, list(how.files.values()))
        return [*table.notes, f"Stored {counted(table.frame.height, 'row')} as {name!r}."]
    if how.append:
        return _append(connection, entry, table, typed, how)
    if _holds(connection, entry, table, exactly=True) and not (how.replace and table.counts is not None):
        return [*table.notes, f"{entry.name!r} already holds these rows, so nothing changed."]
    if not how.replace:
        raise StoreError(
            f"The store already has a table {entry.name!r} with other content. "
            "Pass --replace or --append, or choose another --name."
        )
    notes = drop_table(connection, entry.name)
    _create(connection, entry.name, table, typed, list(how.files.values()))
    return [*table.notes, f"Replaced {entry.name!r}.", *notes]


def _append(
    connection: Connection, entry: Entry, added: Table, typed: dict[int, pl.Series], how: Storing
) -> list[str]:
    name, rule = entry.name, added.layout.duplicates
    stored = read_own(connection, entry)
    if extra := [c for c in columns_of(connection, name) if c not in stored.frame.columns]:
        raise StoreError(
            f"{name!r} has gained the column {a_few(extra)} since it was ingested, which appending would lose. "
            "Move that to a table of its own, or use another --name."
        )
    sql = "select digests, counts from _relstore_tables where name = ?"
    ((digests, counts),) = connection.execute(sql, [name]).fetchall()
    stored = replace(stored, counts=None if counts is None else pl.read_parquet(counts))
    added = spelled_as_stored(stored, added, how.force)
    # Until the first append, the table is what was ingested, so a first ingest need not pay for a digest.
    digests = [_NO_RECORD] if digests is None else digests
    if all(digest.startswith(FILE_DIGEST) for digest in digests):
        digests.append(_digest(connection, stored))
    content = _digest(connection, added)
    if rule not in ("sum", "mean"):  # the other rules count nothing twice
        if _holds(connection, entry, added, exactly=False):
            return [*added.notes, f"{name!r} already holds these rows, so nothing changed."]
    elif not how.force:
        again = [file for file, digest in how.files.items() if digest in digests]
        if content in digests or (again and len(again) == len(how.files)):
            note = f"These rows were added to {name!r} before, so nothing changed. To count them again, add --force."
            return [*added.notes, note]
        if again:
            raise InputError(
                f"The rows of {a_few(again)} were added to {name!r} before. Leave out that file, or add --force "
                "to count them again."
            )
        if _NO_RECORD in digests and _has_every_pair(stored, added):
            raise InputError(
                f"{name!r} has every one of these pairs, and release 0.1.0 kept no record of what it appended. "
                "If these rows were not added before, add --force."
            )
    before = typed_ids(connection, name)
    typed = {
        side: pl.concat([before[side], ids]).unique()
        for side, ids in typed.items()
        if side in before and before[side].dtype == ids.dtype
    }
    table = appended(stored, added, rule)
    notes = drop_table(connection, name)
    _create(connection, name, table, typed, list(dict.fromkeys([*digests, content, *how.files.values()])))
    return [*table.notes, f"Appended to {name!r}.", *notes]


def _has_every_pair(stored: Table, added: Table) -> bool:
    old, new = (table.frame[:, :2] for table in (stored, added))
    if stored.kind == "links":
        old, new = (smaller_id_first(pairs, stored.directed) for pairs in (old, new))
    return old.columns == new.columns and not new.join(old, on=old.columns, how="anti").height


def _digest(connection: Connection, table: Table) -> str:
    """The same for the same rows in any order, and in any version of DuckDB or Polars."""
    rows, _ = table.ties_and_placeholders()
    rows = smaller_id_first(rows, table.directed) if table.kind == "links" else rows
    with offered(connection, rows) as name:
        return (
            scalar(
                connection,
                f"select bit_xor(md5_number(concat_ws(chr(31), *columns(*))))::varchar from {name}",
            )
            or ""
        )


def _storable(table: Table, *, is_new: bool) -> Table:
    # DuckDB spells whole numbers as Polars does, and does so while it writes, without a copy of the table.
    if not (is_new and table.counts is None and all(ids.dtype.is_integer() for ids in table.id_columns())):
        table = table.with_text_ids()
    return replace(table, frame=pl.DataFrame([for_duckdb(column) for column in table.frame]))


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
    return _parquet(ids.alias("id").to_frame())


def _parquet(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()


def _create(
    connection: Connection, name: str, table: Table, typed: dict[int, pl.Series], digests: list[str]
) -> None:
    _forget(connection, name)
    with offered(connection, table.frame.clear()) as no_rows:
        as_text = ", ".join(f"{ids.name}::varchar as {ids.name}" for ids in table.id_columns())
        connection.execute(f"create table {quote(name)} as select * replace ({as_text}) from {no_rows}")
    connection.execute(f"comment on table {quote(name)} is '{OWN_MARK}'")
    insert(connection, quote(name), table.frame)
    insert_row(
        connection,
        "_relstore_tables",
        name=name,
        kind=table.kind,
        modes=list(table.modes),
        directed=table.directed,
        layout=json.dumps(table.layout.as_dict()),
        created_at=datetime.now(UTC).replace(tzinfo=None),
        placeholders=table.placeholders,
        digests=digests,
        counts=None if table.counts is None else _parquet(table.counts),
    )
    for side, ids in typed.items():
        connection.execute("insert into _relstore_table_ids values (?, ?, ?)", [name, side, as_parquet(ids)])


def _holds(connection: Connection, entry: Entry, table: Table, *, exactly: bool) -> bool:
    """Whether the stored table has all these rows, and, if `exactly`, no others."""
    stored = quote(entry.name)
    same_modes = entry.modes == table.modes or not (exactly or table.layout.modes or table.layout.mode)
    if (entry.kind, entry.directed) != (table.kind, table.directed) or not same_modes:
        return False
    if exactly and height_of(connection, entry.name) != table.frame.height:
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
