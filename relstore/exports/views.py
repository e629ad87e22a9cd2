"""Views as files for other programs."""

from __future__ import annotations

import shutil
from pathlib import Path

import duckdb
import polars as pl

from relstore._util.memory import size_text
from relstore._util.messages import counted
from relstore._util.replacing import replacing
from relstore.errors import OptionError, TooLargeError
from relstore.exports.file_formats import SEPARATORS, spreadsheet_safe, write_graphml, write_rows
from relstore.storage import catalog, queries, schema
from relstore.storage.connection import Connection, fetch, interruptibly, quote, scalar

_BYTES_PER_PAIR = {".parquet": 8, ".csv": 40, ".tsv": 40}


def export(store: Path, view: str, file: Path, run: str | None, mode: str | None, square: bool) -> str:
    suffix = file.suffix.lower()
    if suffix not in (".parquet", ".graphml", *SEPARATORS):
        raise OptionError(
            f"The format comes from the file's name. End {file.name!r} in .parquet, .csv, .tsv or .graphml."
        )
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
                wrote = (
                    _graph(connection, draft, run, mode)
                    if suffix == ".graphml"
                    else _rows(connection, view, draft, run, mode)
                )
    return f"Wrote {wrote} to {str(file)!r}."


def _rows(connection: Connection, view: str, draft: Path, run: str | None, mode: str | None) -> str:
    results = schema.result_views(connection)
    is_result = view.lower() in results
    name = view.lower() if is_result else catalog.table_named(connection, view, also=results)
    columns = connection.sql(f"from {quote(name)}").columns if is_result else []
    filters: dict[str, str] = {}
    if "run" in columns and (run is not None or name != "runs"):
        filters["run"] = catalog.run_named(connection, run)
    if "mode" in columns and (mode is not None or name == "similarities"):
        filters["mode"] = queries.mode_named(connection, filters["run"], mode)
    for option, value in (("run", run), ("mode", mode)):
        if value is not None and option not in filters:
            raise OptionError(f"{name!r} has no {option} to choose. Leave out --{option}.")
    if name == "trajectories" and run not in catalog.run_names(connection):  # then all its periods are meant
        filters["series"] = catalog.series_named(connection, run)
        del filters["run"]

    def chosen(view: str) -> duckdb.DuckDBPyRelation:
        # A relation streams its rows, where a query with parameters would gather them all first.
        rows = connection.sql(f"from {quote(view)}")
        for column, value in filters.items():
            rows = rows.filter(duckdb.ColumnExpression(column) == duckdb.ConstantExpression(value))
        return rows

    if name == "similarities":
        _require_disk(draft, len(chosen("entities")), _BYTES_PER_PAIR[draft.suffix])
    interruptibly(connection, lambda: write_rows(chosen(name), draft))
    return repr(name) + "".join(f", {option} {value!r}" for option, value in filters.items())


def _require_disk(draft: Path, size: int, bytes_per_pair: int) -> None:
    needed, free = float(size) ** 2 * bytes_per_pair, shutil.disk_usage(draft.parent).free
    if needed > free:
        raise TooLargeError(
            f"All pairs of {size:,} entities take about {size_text(needed)}, and the disk has {size_text(free)} free. "
            "Export neighbors or embeddings instead."
        )


def _square(store: Path, draft: Path, run: str | None, mode: str | None) -> str:
    from relstore.results.result import require_room
    from relstore.storage.loading import load

    with schema.reading(store) as connection:
        run = catalog.run_named(connection, run)
        mode = queries.mode_named(connection, run, mode)
        size = scalar(connection, "select count(*) from entities where run = ? and mode = ?", [run, mode])
        require_room(size, 20, "square matrix")
        _require_disk(draft, size, 10)
        result = load(connection, store, run)
    ids = result.ids_of(mode).text
    # The matrix is symmetric, so its rows can serve as columns without a copy. No id is empty, so
    # the corner, which R and UCINET expect to be, cannot clash with one.
    columns = {
        id: pl.Series(row.astype("float32"), nan_to_null=True)
        for id, row in zip(ids, result.matrix(mode), strict=True)
    }
    matrix = pl.DataFrame({"": ids, **columns})
    if draft.suffix == ".parquet":
        matrix.write_parquet(draft)
    else:
        spreadsheet_safe(matrix).write_csv(draft, separator=SEPARATORS[draft.suffix])
    return f"a {size:,} × {size:,} matrix"


def _graph(connection: Connection, draft: Path, run: str | None, mode: str | None) -> str:
    run = catalog.run_named(connection, run)
    mode = queries.mode_named(connection, run, mode)
    chosen = [run, mode]
    nodes = fetch(
        connection,
        'select id, cluster, ties, "position", x, y from entities join clusters using (run, mode, id) '
        "where run = ? and mode = ? order by id",
        chosen,
    )
    names = queries.names_of(connection, run, mode, nodes["id"].to_list(), shared=True)
    nodes = nodes.with_columns(label=pl.col("id").replace(names))
    edges = fetch(
        connection,
        "select id as source, neighbor as target, similarity as weight, rank from neighbors where run = ? and mode = ?",
        chosen,
    )
    # Methods for graphs take an edge as a sign of likeness, and refuse weights below 0.
    alike = edges.filter(pl.col("weight") > 0)
    write_graphml(nodes, alike, draft)
    wrote = f"{counted(nodes.height, 'node')} and {counted(alike.height, 'edge')}"
    left_out = counted(edges.height - alike.height, "neighbour")
    return wrote if alike.height == edges.height else f"{wrote} (without {left_out} of similarity 0 or less)"
