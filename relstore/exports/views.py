"""Views as files for other programs."""

from __future__ import annotations

import shutil
from pathlib import Path

import duckdb
import polars as pl

from relstore._util.memory import size_text
from relstore._util.replacing import format_of, replacing
from relstore.errors import OptionError, TooLargeError
from relstore.exports.flat_files import SEPARATORS, write_frame, write_rows
from relstore.exports.graphml import write_neighbors
from relstore.storage import catalog, queries, schema
from relstore.storage.connection import Connection, interruptibly, quote, scalar

_BYTES_PER_PAIR = {".parquet": 8, ".csv": 40, ".tsv": 40}  # on disk, as rows: text repeats the ids in each
# Bytes a pair for a matrix: in memory as float64, float32 and text, and on disk as text.
_SQUARE_MEMORY, _SQUARE_DISK = 20, 10
_FILLED_BY = {"significance": "assess", "trajectories": "solve --per", "merges": "--method ward or average"}


def export(store: Path, view: str, file: Path, run: str | None, mode: str | None, square: bool) -> str:
    """See `Store.export`."""
    suffix = format_of(file, ".parquet", *SEPARATORS, ".graphml")
    if suffix == ".graphml" and view.lower() != "neighbors":
        raise OptionError(
            f"GraphML holds the neighbour graph. Export neighbors, or write {view!r} as .csv or .parquet."
        )
    if square and view.lower() != "similarities":
        raise OptionError(
            "--square writes the similarities as a matrix. Export similarities, or leave it out."
        )
    with replacing(file, store) as draft:
        if square:
            wrote = _square(store, draft, run, mode)
        else:
            with schema.reading(store) as connection:
                if suffix == ".graphml":
                    wrote = write_neighbors(connection, *_run_and_mode(connection, run, mode), draft)
                else:
                    wrote = _rows(connection, view, draft, run, mode)
    return f"Wrote {wrote} to {str(file)!r}."


def _rows(connection: Connection, view: str, draft: Path, run: str | None, mode: str | None) -> str:
    results = schema.result_views(connection)
    is_result = view.lower() in results
    name = view.lower() if is_result else catalog.table_named(connection, view, also=results)
    filters = _filters(connection, name, run, mode) if is_result else {}
    for option, value in (("run", run), ("mode", mode)):
        if value is not None and not (is_result and option in connection.table(name).columns):
            raise OptionError(f"{name!r} has no {option} to choose. Leave out --{option}.")

    def chosen(view: str) -> duckdb.DuckDBPyRelation:
        # A relation streams its rows, where a query with parameters would gather them all first.
        rows = connection.sql(f"from {quote(view)}")
        for column, value in filters.items():
            rows = rows.filter(duckdb.ColumnExpression(column) == duckdb.ConstantExpression(value))
        return rows

    if name == "similarities":
        _require_disk(draft, len(chosen("entities")), _BYTES_PER_PAIR[draft.suffix])
    interruptibly(connection, lambda: write_rows(chosen(name), draft))
    wrote = repr(name) + "".join(f", {option} {value!r}" for option, value in filters.items())
    is_unfilled = is_result and name in _FILLED_BY and not len(chosen(name).limit(1))
    return f"{wrote} (no rows: it is filled by {_FILLED_BY[name]})" if is_unfilled else wrote


def _filters(connection: Connection, view: str, run: str | None, mode: str | None) -> dict[str, str]:
    """The value that each column of a result view must have."""
    if view == "runs" and run is None:
        return {}
    filters = {"run": catalog.run_named(connection, run)}
    if "mode" in connection.table(view).columns and (mode is not None or view == "similarities"):
        filters["mode"] = queries.mode_named(connection, filters["run"], mode)
    is_series = view == "trajectories" and catalog.series_runs(connection)
    if is_series and run not in catalog.run_names(connection):  # then all its periods are meant
        filters["series"] = catalog.series_named(connection, run)
        del filters["run"]
    return filters


def _run_and_mode(connection: Connection, run: str | None, mode: str | None) -> tuple[str, str]:
    run = catalog.run_named(connection, run)
    return run, queries.mode_named(connection, run, mode)


def _require_disk(draft: Path, size: int, bytes_per_pair: int) -> None:
    needed, free = float(size) ** 2 * bytes_per_pair, shutil.disk_usage(draft.parent).free
    if needed > free:
        raise TooLargeError(
            f"All pairs of {size:,} entities take about {size_text(needed)}, and the disk has {size_text(free)} free. "
            "Export neighbors or embeddings instead."
        )


def _square(store: Path, draft: Path, run: str | None, mode: str | None) -> str:
    from relstore.results.all_pairs import require_room
    from relstore.storage.loading import load

    with schema.reading(store) as connection:
        run, mode = _run_and_mode(connection, run, mode)
        size = scalar(connection, "select count(*) from entities where run = ? and mode = ?", [run, mode])
        require_room(size, _SQUARE_MEMORY, "square matrix")
        _require_disk(draft, size, _SQUARE_DISK)
        result = load(connection, store, run)
    ids = result.ids_of(mode).text
    # The matrix is symmetric, so its rows can serve as columns without a copy. No id is empty, so
    # the corner, which R and UCINET expect to be, cannot clash with one.
    columns = {
        id: pl.Series(row.astype("float32"), nan_to_null=True)
        for id, row in zip(ids, result.matrix(mode), strict=True)
    }
    write_frame(pl.DataFrame({"": ids, **columns}), draft)
    return f"a {size:,} × {size:,} matrix"
