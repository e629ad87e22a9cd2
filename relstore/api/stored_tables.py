"""Solve tables of a store: read and close, compute with no lock, then write."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from relstore._util.progress import Progress
from relstore.api.keeping import check_run_name, keep
from relstore.api.request import Request
from relstore.api.solving import solve_checked
from relstore.api.stored_series import run_to_follow
from relstore.distributed.coverage import refuse
from relstore.errors import OptionError, StoreError
from relstore.ingest.tidy import Table
from relstore.options.solve import Options
from relstore.results.result import Result
from relstore.runs.pipeline import check_sizes
from relstore.series.series import Series
from relstore.series.succession import Linked
from relstore.storage import catalog, schema, staleness, table_reading
from relstore.storage.connection import Connection, refuse_own_connection
from relstore.storage.staleness import Fingerprints


def solve_tables(
    path: Path,
    given: Sequence[str | os.PathLike[str]],
    links: str | None,
    run: str,
    keywords: Mapping[str, Any],
    progress: Progress,
) -> Result | Series:
    check_run_name(run)
    request = Request.of(keywords, has_links=links is not None)
    progress("Reading", None)
    names = [os.fspath(name) for name in given]
    if request.scheduler is not None:
        result, fingerprints = _solve_on_dask(path, given, request, progress)
        return keep(path, replace(result, name=run, origin=(path, fingerprints)), progress)
    if any(_is_folder(path, name) for name in given if os.path.isdir(name)):
        raise OptionError("A folder is solved only with --scheduler. Add that, or ingest its files first.")
    tables, linked, hints, fingerprints = _read(path, names, links, request)
    if isinstance(request.follow, str):
        request = replace(request, follow=run_to_follow(path, request.follow, run))
        if request.follow is None:
            hints.append(f"There was no run {run!r} to follow, so this one starts the numbering.")
    return keep(
        path, solve_checked(tables, linked, request, run, progress, hints, (path, fingerprints)), progress
    )


def _solve_on_dask(
    path: Path, given: Sequence[str | os.PathLike[str]], request: Request, progress: Progress
) -> tuple[Result, Fingerprints]:
    from relstore.distributed import sources
    from relstore.distributed.solve import solve_data, solve_origin
    from relstore.distributed.workers import connected

    if len(given) > 1:
        refuse("several relations")
    if given and _is_folder(path, given[0]):
        if path.exists():
            with schema.reading(path) as connection:
                _check_can_keep(connection, path)
        elif not os.access(path.parent, os.W_OK):
            raise StoreError(f"Cannot create {str(path)!r}: its folder is missing or read-only. Check --db.")
        name = Path(given[0]).name
        columns = request.layout_for(name, [name])
        return solve_data(name, given[0], columns, request.options, request.scheduler, progress), {}
    with ExitStack() as stack:
        workers = stack.enter_context(connected(request.scheduler))
        with schema.reading(path) as connection:
            _check_can_keep(connection, path)
            name = (
                catalog.table_named(connection, str(given[0]))
                if given
                else table_reading.default_table(connection)
            )
            origin = stack.enter_context(sources.of_table(connection, name, request.layout_for(name, [name])))
            fingerprints = staleness.fingerprints(connection, [name])
        refuse_own_connection(path)
        return solve_origin(workers, origin, request.options, progress), fingerprints


def _is_folder(path: Path, name: str | os.PathLike[str]) -> bool:
    """A table of that name comes first. A name with a slash may be a folder that only the workers see."""
    if not isinstance(name, str):
        return True
    if path.exists():
        with schema.reading(path) as connection:
            if name.lower() in catalog.user_tables(connection):
                return False
    return os.path.isdir(name) or "/" in name


def _check_can_keep(connection: Connection, path: Path) -> None:
    if not schema.is_store(connection):
        schema.require_free_names(connection, path)


def _read(
    path: Path, names: Sequence[str], links: str | None, request: Request
) -> tuple[dict[str, Table], Linked, list[str], Fingerprints]:
    """The tables and links, notes for the user, and the tables' fingerprints."""
    with schema.reading(path) as connection:
        _check_can_keep(connection, path)
        names = names or [table_reading.default_table(connection)]
        _refuse_early(connection, names, request.options)
        where = request.options.where
        tables = dict(
            table_reading.read_table(connection, name, where, request.layout_for(name, names))
            for name in names
        )
        linked = (
            None
            if links is None
            else table_reading.read_table(connection, links, None, request.link_layout, as_links=True)
        )
        used = [*tables, *(linked[:1] if linked else ())]
        fingerprints = staleness.fingerprints(connection, used)
        is_relation = next(iter(tables.values())).kind == "relation"
        unused = table_reading.unused_link_tables(connection, used) if is_relation and not linked else []
    refuse_own_connection(path)
    hints = [f"The link table {name!r} was not used. To use it, add --links {name}." for name in unused]
    return tables, linked, hints, fingerprints


def _refuse_early(connection: Connection, names: Sequence[str], options: Options) -> None:
    """Spare the wait for a large table before options that it may be too large for are refused."""
    demanding = options.method != "kmeans" or options.rounds or options.measure == "lsa"
    whole = len(names) == 1 and not (options.where or options.min_ties)
    if demanding and whole and (shape := table_reading.large_relation_shape(connection, names[0])):
        check_sizes(shape, options)
