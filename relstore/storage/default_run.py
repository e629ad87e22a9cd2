"""Solving another table replaces the run called `default`. The run that had the name is kept under another."""

from __future__ import annotations

import json
from collections.abc import Sequence
from itertools import count

from relstore._util.messages import a_few
from relstore.storage.catalog import delete_runs
from relstore.storage.connection import Connection

DEFAULT = "default"


def make_way(connection: Connection, name: str, relations: Sequence[str], *, series: bool) -> list[str]:
    """Prepare for a run or series `name` on these relations. Returns notes for the user."""
    kind = "series" if series else "run"
    old = _relations_of(connection, kind, name)
    if old is None or set(old) == set(relations):
        return []
    if name != DEFAULT:
        return [f"This replaced the {kind} {name!r}, which was on {a_few(old)}."]
    # Its name says which tables it is on. So one that was set aside before is replaced, like any earlier solve.
    taken = connection.execute("select coalesce(series, run) from _relstore_runs where set_aside is not true")
    names = {each for (each,) in taken.fetchall()}
    first = f"{DEFAULT}-{'+'.join(old)}"
    aside = next(new for n in count(1) if (new := first if n == 1 else f"{first}-{n}") not in names)
    _rename(connection, kind, aside)
    return [f"The earlier {kind} {DEFAULT!r}, on {a_few(old)}, is now called {aside!r}."]


def _relations_of(connection: Connection, kind: str, name: str) -> list[str] | None:
    rows = connection.execute(f"select structure from _relstore_runs where {kind} = ?", [name]).fetchall()
    return [relation[0] for relation in json.loads(rows[0][0])["relations"]] if rows else None


def _rename(connection: Connection, kind: str, name: str) -> None:
    earlier = connection.execute(f"select run from _relstore_runs where {kind} = ?", [name]).fetchall()
    delete_runs(connection, [run for (run,) in earlier])
    changes = "series = $1, run = $1 || '/' || period" if kind == "series" else "run = $1"
    connection.execute(
        f"update _relstore_runs set {changes}, set_aside = true where {kind} = $2", [name, DEFAULT]
    )
    connection.execute(
        "update _relstore_modes m set run = r.run from _relstore_runs r where r.run_id = m.run_id and r.run <> m.run"
    )
