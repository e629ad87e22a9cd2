"""The store, as Python sees it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack, overload

import polars as pl

from relstore._util.progress import Progress, silent
from relstore.api.dropping import drop
from relstore.options.layout import IngestKeywords
from relstore.options.solve import SolveKeywords
from relstore.storage import catalog, queries, schema
from relstore.storage.connection import default_path

# Whatever needs SciPy is imported where it is used, so that `ingest` and `query` start quickly.
if TYPE_CHECKING:
    from relstore.results.result import Result
    from relstore.series.series import Series

PathLike = str | os.PathLike[str]


def open(path: PathLike | None = None) -> Store:  # noqa: A001
    """The store at `path`, else at $RELSTORE_DB, else relstore.duckdb. The first write creates it.

    >>> open("shop.duckdb").path.name
    'shop.duckdb'
    """
    return Store(path or default_path())


class Store:
    """One DuckDB file. Each call opens it, works in one transaction and closes it, so no lock outlasts a call.

    Wherever a method takes `run`, the default is the run called `default`, or else the only one.
    The methods' examples go on from this one, and from each other.

    >>> store = Store("clubs.duckdb")
    >>> members = pl.DataFrame({"object": list("aabbccdd"), "setting": list("wxwxyzyz"), "year": 2020})
    """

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

        >>> store.ingest(members, name="members", time="year")[-1]
        "Stored 8 rows as 'members'."
        """
        from relstore.api.ingesting import ingest

        return ingest(self.path, data, options)

    @overload
    def solve(
        self,
        *tables: PathLike | Sequence[str],
        name: str = ...,
        links: str | None = ...,
        per: None = ...,
        follow: str | Result | Series | None = ...,
        progress: Progress = ...,
        **keywords: Unpack[SolveKeywords],
    ) -> Result: ...

    @overload
    def solve(
        self,
        *tables: PathLike | Sequence[str],
        name: str = ...,
        links: str | None = ...,
        per: str,
        window: int | None = ...,
        progress: Progress = ...,
        **keywords: Unpack[SolveKeywords],
    ) -> Series: ...

    def solve(
        self,
        *tables: PathLike | Sequence[str],
        name: str = "default",
        links: str | None = None,
        progress: Progress = silent,
        **keywords: Any,
    ) -> Result | Series:
        """Solve tables of the store, and keep the result.

        Args:
            tables: Default: the store's only relation.
            name: Of the run, or with `per` of the series. It replaces one of that name, but the
                `default` of other tables is kept as `default-TABLE`.
            links: A link table over the objects, for a hybrid.
            keywords: Those of `relstore.solve`. `follow` may be the name of a stored run, even of this one.
            progress: As in `relstore.solve`.

        >>> store.solve(clusters=2).name
        'default'
        """
        from relstore.api.stored_tables import solve_tables

        names = [t for given in tables for t in ([given] if isinstance(given, str | os.PathLike) else given)]
        return solve_tables(self.path, names, links, name, keywords, progress)

    def series(self, name: str | None = None) -> Series:
        """A stored series: by default the one called `default`, or else the only one.

        >>> _ = store.solve(per="year", name="yearly")
        >>> store.series("yearly").periods
        ['2020']
        """
        from relstore.api.stored_series import load_series

        return load_series(self.path, name)

    def place(
        self,
        ties: Any,
        *,
        run: str | None = None,
        mode: str | None = None,
        table: str | None = None,
        **options: Any,
    ) -> pl.DataFrame:
        """New entities against a stored run, which does not change. See `Result.place`.

        Args:
            ties: A file or a frame.
            table: For a run on several tables, the one whose rows these are.
            options: Those of `relstore ingest` that say how to read the rows. Default: as the run's table was read.
            mode: The kind of entity to place. Default: the objects.

        >>> store.place(pl.DataFrame({"object": "new", "setting": ["y", "z"]}))["cluster"].item()
        2
        """
        return self.result(run).place(ties if table is None else {table: ties}, mode=mode, **options)

    def result(self, run: str | None = None) -> Result:
        """A stored run, loaded whole. The name of a series stands for its last period.

        >>> store.result().similarity("a", "b")
        1.0
        """
        from relstore.storage.loading import load

        with schema.reading(self.path) as connection:
            return load(connection, self.path, catalog.run_named(connection, run))

    def save(self, result: Result | Series, name: str | None = None) -> None:
        """Keep a result as a run, or a series as its runs, in place of any of that name.

        Args:
            result: From this store, another one, or `relstore.solve`.
            name: Default: the name that it has.

        >>> store.save(store.result(), "copy")
        """
        from relstore.api.keeping import keep

        keep(self.path, result if name is None else result.renamed(name), silent)

    def cluster(
        self,
        run: str | None = None,
        *,
        clusters: int | None = None,
        method: str | None = None,
        mode: str | None = None,
        seed: int | None = None,
    ) -> Result:
        """Group a stored run anew, without solving it again. A period keeps its series' numbers.

        Args:
            clusters: The number of groups. Default: from the data.
            method: As in `relstore.solve`.
            mode: Group only this mode. Default: all.
            seed: Default: the run's.

        >>> store.cluster("copy", clusters=1).cluster_summary()["size"].item()
        4
        """
        from relstore.api.keeping import change_clusters
        from relstore.api.stored_series import numbered_in_series

        def change(old: Result) -> Result:
            new = old.cluster(clusters=clusters, method=method, mode=mode, seed=seed)
            return numbered_in_series(self.path, old, new) if old.series else new

        return change_clusters(self.path, run, change)

    def assess(
        self,
        run: str | None = None,
        *,
        draws: int | None = None,
        mode: str | None = None,
        seed: int | None = None,
        progress: Progress = silent,
    ) -> Result:
        """Assess one mode of a stored run, and keep the figures with it. See `Result.assess`.

        >>> store.assess(draws=19).significance()["draws"].item()
        19
        """
        from relstore.api.keeping import change_clusters

        return change_clusters(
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

        >>> towns = pl.DataFrame({"id": list("abcd"), "town": list("LLYY")})
        >>> store.evaluate(towns, ["default", "copy"])["accuracy"].to_list()
        [1.0, 0.5]
        """
        from relstore.api.evaluating import evaluate

        return evaluate(self.path, labels, [runs] if isinstance(runs, str) else runs, mode, progress)

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> pl.DataFrame:
        """The rows of a query. It cannot change the store.

        Args:
            sql: In DuckDB's dialect, over the tables and the views of results.
            parameters: A value for each `?`.

        >>> store.query("select neighbor from neighbors where run = ? and id = ?", ["default", "a"]).item()
        'b'
        """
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
        """Write a view or table for another program. Returns a note on what it wrote.

        Args:
            view: A view of results, such as `clusters`, or any table of the store.
            file: Ends in .parquet, .csv or .tsv, or for `neighbors` in .graphml. One that exists is replaced.
            mode: Default: all, but only the first for `similarities` and GraphML.
            square: Write `similarities` as a matrix.

        >>> store.export("clusters", "clusters.csv", mode="object")
        "Wrote 'clusters', run 'default', mode 'object' to 'clusters.csv'."
        """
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

        >>> store.report("clubs.html")
        "Wrote the report of run 'default' to 'clubs.html'. ..."
        """
        from relstore.report.stored import report_run

        return report_run(self.path, Path(file).expanduser(), run, attributes, names, progress)

    def info(self) -> pl.DataFrame:
        """The tables and runs: name, kind, rows, details.

        >>> store.info().select("name", "kind", "rows").row(0)
        ('members', 'relation', 8)
        """
        with schema.reading(self.path) as connection:
            return queries.contents(connection)

    def drop(self, name: str, kind: str | None = None) -> list[str]:
        """Remove a run, a series or an ingested table. Returns notes on what changed.

        Args:
            name: Runs on a table that is dropped stay, marked stale.
            kind: "run", "series" or "table", where several share the name.

        >>> store.drop("copy")
        ["Dropped the run 'copy'."]
        """
        return drop(self.path, name, kind)
