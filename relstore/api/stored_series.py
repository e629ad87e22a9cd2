"""A series, and a run to follow, from the store."""

from __future__ import annotations

from pathlib import Path

from relstore.results.result import Result
from relstore.series.history import regrouped_in_place
from relstore.series.series import Series
from relstore.storage import catalog, schema
from relstore.storage.loading import load


def load_series(path: Path, name: str | None) -> Series:
    with schema.reading(path) as connection:
        name = catalog.series_named(connection, name)
        return Series(name, [load(connection, path, run) for run in catalog.series_runs(connection)[name]])


def run_to_follow(path: Path, followed: str, solved: str) -> Result | None:
    """None on the first night of a job that follows its own run, so that one command serves every night."""
    if followed == solved and not path.exists():
        return None
    with schema.reading(path) as connection:
        stored = [*catalog.run_names(connection), *catalog.series_runs(connection)]
        if followed == solved and solved not in stored:
            return None
        return load(connection, path, catalog.run_named(connection, followed))


def numbered_in_series(path: Path, old: Result, new: Result) -> Result:
    """`new`, which is the period `old` grouped anew, under numbers that mean the same in the other periods."""
    with schema.reading(path) as connection:
        sql = "select mode, max(cluster) from trajectories where series = ? group by mode"
        highest = dict(connection.execute(sql, [old.series]).fetchall())
    return regrouped_in_place(old, new, highest)
