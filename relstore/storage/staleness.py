"""Notice that a run's tables have changed, whichever program changed them.

A run records a fingerprint of each table's rows. Taking those again costs a pass over the tables, so relstore
seals the file after each write of its own, and looks only when the seal is broken.
"""

from __future__ import annotations

import json
import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from relstore.storage.connection import IN_STORE, Connection, quote, scalar, scalars

Fingerprints = dict[str, list[int]]  # by table: its number of rows, their hash, and the hash of a constant


def fingerprints(connection: Connection, tables: Iterable[str]) -> Fingerprints:
    """A view can take any time to read. So its definition stands for it, with all that the definition names."""
    stored, views = _stored_tables(connection), _view_definitions(connection)
    found: Fingerprints = {}
    waiting = list(tables)
    while waiting:
        if (name := waiting.pop().lower()) in found:
            continue
        if name in stored:
            content = "count(*), coalesce(sum(hash(*columns(*))), 0), hash('relstore', 0.5::double, 1)"
            found[name] = scalar(connection, f"select [{content}] from {quote(name)}")
        elif name in views:
            found[name] = scalar(connection, "select [0, hash(?::varchar), hash(version())]", [views[name]])
            waiting += [other for other in (*stored, *views) if _mentions(views[name], other)]
    return found


def have_changed(before: Fingerprints, now: Fingerprints) -> bool:
    for name, (count, content, constant) in before.items():
        if name not in now or now[name][0] != count:
            return True
        # Another release of DuckDB may hash otherwise, and then only the counts can be compared.
        if now[name][2] == constant and now[name][1] != content:
            return True
    return False


def unnoticed_runs(connection: Connection) -> list[int]:
    """The numbers of the runs that are stale, but not marked so."""
    rows = connection.execute("select run_id, fingerprints from _relstore_runs where not stale").fetchall()
    recorded = {run_id: json.loads(text) for run_id, text in rows if text}
    now = fingerprints(connection, {name for tables in recorded.values() for name in tables})
    changed = [run_id for run_id, before in recorded.items() if have_changed(before, now)]
    # A run from format 1 has no fingerprints, but an ingested table that has gone is plain to see.
    gone = scalars(
        connection,
        "select run_id from _relstore_runs r join _relstore_tables t on list_contains(r.tables, t.name) "
        "where fingerprints is null and not stale and not list_contains(?::varchar[], lower(t.name))",
        [list(_stored_tables(connection))],
    )
    return changed + gone


def mark_runs(connection: Connection) -> None:
    """Store what `unnoticed_runs` finds, and watch the tables of any runs from format 1 from now on."""
    connection.execute(
        "update _relstore_runs set stale = true where list_contains(?::integer[], run_id)",
        [unnoticed_runs(connection)],
    )
    unwatched = "select distinct tables from _relstore_runs where fingerprints is null and not stale"
    for tables in scalars(connection, unwatched):
        connection.execute(
            "update _relstore_runs set fingerprints = ? where fingerprints is null and tables = ?",
            [json.dumps(fingerprints(connection, tables)), tables],
        )


def new_seal() -> int:
    """The time now, in nanoseconds, but no finer than Windows keeps it."""
    return time.time_ns() // 1000 * 1000


def seal(path: Path, stamp: int) -> None:
    """Give the file the modification time that it records. Any later write, by anyone, gives it another."""
    with suppress(OSError):  # only its owner may; without a seal, reading merely takes longer
        os.utime(path, ns=(stamp, stamp))


def is_sealed(path: Path, stamp: int | None) -> bool:
    return path.stat().st_mtime_ns == stamp and not Path(f"{path}.wal").exists()


def _stored_tables(connection: Connection) -> set[str]:
    return set(scalars(connection, f"select lower(table_name) from duckdb_tables() where {IN_STORE}"))


def _view_definitions(connection: Connection) -> dict[str, str]:
    sql = f"select lower(view_name), lower(sql) from duckdb_views() where {IN_STORE} and not internal"
    return dict(connection.execute(sql).fetchall())


def _mentions(sql: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(quote(name)[1:-1])}(?!\w)", sql))
