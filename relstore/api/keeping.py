"""Write finished work to the store. It was computed with no lock, so the store may have changed meanwhile."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar, cast

from relstore._util.progress import Progress
from relstore.errors import OptionError, StoreError
from relstore.results.result import Result
from relstore.series.series import Series
from relstore.storage import catalog, default_run, saving, schema, staleness
from relstore.storage.finding import find_in_store
from relstore.storage.loading import load

# Finished work is worth a far longer wait for the lock than work that has not begun.
_PATIENT_WAIT = 600.0

Solved = TypeVar("Solved", bound=Result | Series)


def check_run_name(name: str) -> None:
    if not isinstance(name, str) or not name.strip():
        raise OptionError("A run needs a name. Give one with --name.")


def keep(path: Path, solved: Solved, progress: Progress) -> Solved:
    """Write a run, or all the runs of a series, in one transaction."""
    check_run_name(solved.name)
    results = list(solved.values()) if isinstance(solved, Series) else [solved]
    for result in results:
        saving.complete(result.run, progress)
    progress("Saving", None)
    with schema.writing(path, _PATIENT_WAIT) as connection:
        origin = results[0].origin if results[0].origin and results[0].origin[0] == path else None
        changed = bool(
            origin and staleness.have_changed(origin[1], staleness.fingerprints(connection, origin[1]))
        )
        results = [
            replace(
                each, stale=each.stale or changed, origin=origin, find_by_name=partial(find_in_store, path)
            )
            for each in results
        ]
        is_series = isinstance(solved, Series)
        relations = [relation.name for relation in results[0].run.outline.relations]
        notes = default_run.make_way(connection, solved.name, relations, series=is_series)
        periods = catalog.series_runs(connection).get(solved.name, []) if is_series else []
        saving.save(connection, results, replaced=periods)
    for line in notes:
        logging.getLogger("relstore").warning(line)
    return cast(
        Solved, Series(solved.name, results, solved.notes) if isinstance(solved, Series) else results[0]
    )


def change_clusters(path: Path, run: str | None, change: Callable[[Result], Result]) -> Result:
    """Change a stored run's clusters or their assessment, unless someone else has meanwhile."""
    identity = """
        select run_id, epoch_us(created_at), bit_xor(hash(mode_id, entity, cluster, stability))
        from _relstore_runs r
        join _relstore_modes using (run_id)
        join _relstore_clusters using (mode_id)
        where r.run = ?
        group by all
    """
    with schema.reading(path) as connection:
        name = catalog.run_named(connection, run)
        before, result = connection.execute(identity, [name]).fetchall(), load(connection, path, name)
    result = change(result)
    for mode in result.modes:
        result.run.quality(mode)
        result.run.description(mode)
    with schema.writing(path, _PATIENT_WAIT) as connection:
        if connection.execute(identity, [name]).fetchall() != before:
            raise StoreError(
                f"The run {name!r} was replaced or dropped, or its clusters changed, in the meantime. Try again."
            )
        saving.save_clusters(connection, result, before[0][0])
    return result
