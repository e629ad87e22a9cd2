"""A name stands for one run or one series. What had it, and is not simply solved again, is kept under another."""

from __future__ import annotations

import json
from collections.abc import Sequence
from itertools import chain, count
from pathlib import PurePath

from relstore._util.messages import a_few
from relstore.storage.catalog import delete_runs
from relstore.storage.connection import Connection, scalars

DEFAULT = "default"


def make_way(connection: Connection, name: str, relations: Sequence[str], *, series: bool) -> list[str]:
    """Prepare for a run or series `name` on these relations. Returns notes for the user."""
    kind, other_kind = ("series", "run") if series else ("run", "series")
    if old := _relations_of(connection, other_kind, name):
        return [_set_aside(connection, other_kind, name, old)]
    old = _relations_of(connection, kind, name)
    if old is None or set(old) == set(relations):
        return []
    if name != DEFAULT:
        return [f"This replaced the {kind} {name!r}, which was on {a_few(old)}."]
    return [_set_aside(connection, kind, name, old)]


def _set_aside(connection: Connection, kind: str, name: str, relations: list[str]) -> str:
    first = f"{name}-{'+'.join(PurePath(table).name for table in relations)}"  # a Dask run is on a folder
    names = chain([first], (f"{first}-{number}" for number in count(2)))
    aside = next(each for each in names if _may_take(connection, kind, each, relations))
    _rename(connection, kind, name, aside)
    return f"The earlier {kind} {name!r}, on {a_few(relations)}, is now called {aside!r}."


def _may_take(connection: Connection, kind: str, name: str, relations: list[str]) -> bool:
    """A name is free, or else is that of an earlier solve of the same tables that was itself set aside."""
    set_aside = scalars(connection, "select set_aside from _relstore_runs where ? in (run, series)", [name])
    return not set_aside or (
        all(set_aside) and set(_relations_of(connection, kind, name) or ()) == set(relations)
    )


def _relations_of(connection: Connection, kind: str, name: str) -> list[str] | None:
    rows = connection.execute(f"select structure from _relstore_runs where {kind} = ?", [name]).fetchall()
    return [relation[0] for relation in json.loads(rows[0][0])["relations"]] if rows else None


def _rename(connection: Connection, kind: str, old: str, name: str) -> None:
    delete_runs(connection, scalars(connection, f"select run from _relstore_runs where {kind} = ?", [name]))
    changes = "series = $1, run = $1 || '/' || period" if kind == "series" else "run = $1"
    connection.execute(
        f"update _relstore_runs set {changes}, set_aside = true where {kind} = $2", [name, old]
    )
    connection.execute(
        "update _relstore_modes m set run = r.run from _relstore_runs r where r.run_id = m.run_id and r.run <> m.run"
    )
