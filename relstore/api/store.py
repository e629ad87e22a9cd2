"""The store, as Python sees it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

import polars as pl

from relstore._util.messages import did_you_mean
from relstore._util.progress import Progress, silent
from relstore.errors import OptionError, StoreError
from relstore.options.layout import IngestKeywords
from relstore.options.solve import SolveKeywords
from relstore.storage import catalog, migration, queries, schema, table_writing

# Whatever needs SciPy is imported where it is used, so that `ingest` and `query` start quickly.
if TYPE_CHECKING:
    from relstore.results.result import Result

PathLike = str | os.PathLike[str]


def open(path: PathLike | None = None) -> Store:  # noqa: A001
    """The store at `path`, else at $RELSTORE_DB, else relstore.duckdb. The first write creates it."""
    return Store(path or os.environ.get("RELSTORE_DB") or "relstore.duckdb")


class Store:
    """One DuckDB file. Each call opens it, works in one transaction and closes it, so no lock outlasts a call."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).expanduser().resolve()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """There is nothing to release between calls."""

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"

    def ingest(self, data: Any, **options: Unpack[IngestKeywords]) -> list[str]:
        """Store a frame or files as a table. Returns a few lines on what was read and skipped.

        Args:
            data: A path, a list of paths, or anything that `relstore.solve` takes as a frame.
            options: Those of `relstore ingest`. A frame needs `name`.
        """
        from relstore.api.ingesting import ingest

        return ingest(self.path, data, options)

    def solve(
        self,
        *tables: PathLike | Sequence[str],
        name: str = "default",
        links: str | None = None,
        progress: Progress = silent,
        **keywords: Unpack[SolveKeywords],
    ) -> Result:
        """Solve tables of the store (by default its only one), and keep the result as the run `name`."""
        from relstore.api.stored_runs import solve_tables

        names = [t for given in tables for t in ([given] if isinstance(given, str | os.PathLike) else given)]
        return solve_tables(self.path, names, links, name, keywords, progress)

    def result(self, run: str | None = None) -> Result:
        """A stored run: by default the one called `default`, or else the only one."""
        from relstore.storage.loading import load

        with schema.reading(self.path) as connection:
            return load(connection, self.path, catalog.run_named(connection, run))

    def save(self, result: Result, name: str | None = None) -> None:
        """Keep a result as a run, in place of any run of that name."""
        from relstore.api.stored_runs import keep

        keep(self.path, replace(result, name=result.name if name is None else name), silent)

    def cluster(
        self,
        run: str | None = None,
        *,
        clusters: int | None = None,
        method: str | None = None,
        mode: str | None = None,
        seed: int | None = None,
    ) -> Result:
        """Group a stored run anew, without solving it again."""
        from relstore.api.stored_runs import regroup

        return regroup(
            self.path, run, lambda old: old.cluster(clusters=clusters, method=method, mode=mode, seed=seed)
        )

    def assess(
        self,
        run: str | None = None,
        *,
        draws: int | None = None,
        mode: str | None = None,
        seed: int | None = None,
        progress: Progress = silent,
    ) -> Result:
        """Assess one mode of a stored run, and keep the figures with it. See `Result.assess`."""
        from relstore.api.stored_runs import regroup

        return regroup(
            self.path, run, lambda old: old.assess(draws=draws, mode=mode, seed=seed, progress=progress)
        )

    def evaluate(
        self,
        labels: Any = None,
        runs: Sequence[str] = (),
        mode: str | None = None,
        *,
        progress: Progress = silent,
    ) -> pl.DataFrame:
        """Runs side by side, by default all of them, with the scores of `Result.evaluate`.

        `labels` is `TABLE.COLUMN`, or a frame of ids and labels. Without any, each run predicts hidden ties.
        """
        from relstore.api.evaluating import evaluate

        return evaluate(self.path, labels, [runs] if isinstance(runs, str) else runs, mode, progress)

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> pl.DataFrame:
        """The rows of a query. It cannot change the store."""
        with schema.reading(self.path) as connection:
            return queries.run_query(connection, sql, parameters)

    def export(
        self,
        view: str,
        file: PathLike,
        *,
        run: str | None = None,
        mode: str | None = None,
        square: bool = False,
    ) -> str:
        """Write a view or table as Parquet, CSV or GraphML, by the file's extension. Says what it wrote."""
        from relstore.exports.views import export

        return export(self.path, view, Path(file), run, mode, square)

    def report(
        self,
        file: PathLike,
        *,
        run: str | None = None,
        attributes: str | Sequence[str] | None = None,
        names: str | Sequence[str] | None = None,
        progress: Progress = silent,
    ) -> str:
        """Write a run as one HTML page that works offline. Returns a note on what the page holds.

        Args:
            file: The page, ending in .html. One that exists is replaced.
            run: Default: the run called default, or the only one.
            attributes: The attribute columns to put on the page. Default: none but the names.
            names: The column of names, or one for each mode. Default: one such as `name` or `title`.
        """
        from relstore.report.stored import report_run

        return report_run(self.path, Path(file).expanduser(), run, attributes, names, progress)

    def info(self) -> pl.DataFrame:
        """The tables and runs: name, kind, rows, details."""
        with schema.reading(self.path) as connection:
            return queries.contents(connection)

    def drop(self, name: str, kind: str | None = None) -> list[str]:
        """Remove a run or an ingested table. `kind` is "run" or "table", for a name that is both."""
        with schema.reading(self.path) as connection:
            _droppable(connection, name, kind)  # so that a mistake never takes the write lock
        with schema.writing(self.path) as connection:
            table = _droppable(connection, name, kind)
            if table:
                return [f"Dropped the table {table!r}.", *table_writing.drop_table(connection, table)]
            catalog.delete_run(connection, name)
            migration.fit_views(connection)
            return [f"Dropped the run {name!r}."]


def _droppable(connection: schema.Connection, name: str, kind: str | None) -> str | None:
    """The table to drop, or None for the run."""
    runs, tables = catalog.run_names(connection), catalog.own_tables(connection)
    is_run, entry = name in runs and kind != "table", tables.get(name.lower()) if kind != "run" else None
    if is_run and entry:
        raise OptionError(f"{name!r} is both a run and a table. Add --kind run or --kind table.")
    if not is_run and not entry:
        if name.lower() in schema.names_in(connection) and kind != "run":
            raise StoreError(f"relstore did not ingest {name!r}, and will not drop it.")
        known = [*runs, *(entry.name for entry in tables.values())]
        raise StoreError(f"The store has no {kind or 'table or run'} {name!r}.{did_you_mean(name, known)}")
    return entry.name if entry else None
