"""The commands that print answers: `similar`, `explain`, `evaluate` and `query`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

import relstore
from relstore._util.messages import counted, plural
from relstore.cli.shared import (
    completing,
    format_option,
    mode_option,
    quiet_option,
    reading_run,
    run_option,
    store_option,
)
from relstore.cli.terminal import ProgressLine, clear_progress, note

if TYPE_CHECKING:
    import polars as pl

    from relstore.storage.connection import Connection


def _print(rows: pl.DataFrame, style: str) -> None:
    from relstore.cli.printing import print_rows

    print_rows(rows, style)


def _called(connection: Connection, run: str, mode: str, id: str) -> str:
    """An entity in a sentence: by its name and id, or by its id alone."""
    from relstore.storage import queries

    name = queries.names_of(connection, run, mode, [id]).get(id)
    return f"{name!r} (id {id!r})" if name else repr(id)


def _with_names(
    connection: Connection, run: str, mode: str, rows: pl.DataFrame, columns: dict[str, str]
) -> pl.DataFrame:
    """`rows`, with a column of names after each of the id `columns`, if an attribute table has any."""
    from relstore.ingest.tidy import id_text
    from relstore.storage import queries

    for column, heading in columns.items():
        ids = id_text(rows[column])
        rows = rows.with_columns(ids)
        if names := queries.names_of(connection, run, mode, ids.drop_nulls().to_list()):
            rows.insert_column(
                rows.get_column_index(column) + 1, ids.replace_strict(names, default=None).alias(heading)
            )
    return rows


@click.command()
@click.argument("id")
@run_option
@mode_option
@click.option(
    "--top", metavar="K", type=click.IntRange(min=1), default=10, help="How many to show. Default: 10."
)
@format_option
@store_option
@quiet_option
def similar(id: str, run: str | None, mode: str | None, top: int, style: str, db: str | None) -> None:
    """Show the entities most like one, and how many ties each has.

    ID may also be a name from an attribute table, or some of its words.

    \b
    Example:
      relstore similar Evelyn --top 5
    """
    import polars as pl

    from relstore.storage import catalog, finding, queries

    with reading_run(db, run) as (store, connection):
        run, asked = catalog.run_named(connection, run), mode
        mode = queries.mode_named(connection, run, asked)
        if not finding.tie_counts(connection, run, mode, [id]):
            mode, id = finding.entity_named(connection, run, id, asked) or (mode, id)
        rows = queries.kept_neighbors(connection, run, mode, id, top)
        ties = finding.tie_counts(connection, run, mode, [id, *([] if rows is None else rows["neighbor"])])
        if rows is None:
            result = store.result(run)
            rows = result.similar(id, top, mode)
            if not rows.height:
                reason = result.entities(mode)["reason"][result.row_of(id, mode)]
                note(f"{id!r} has no neighbours ({reason or 'no chain of ties joins it to another'}).")
        else:
            rows = rows.with_columns(ties=pl.col("neighbor").replace_strict(ties))
        if rows.height and id in ties:
            note(
                f"The {plural(mode)} most like {_called(connection, run, mode, id)}, with {counted(ties[id], 'tie')}:"
            )
        rows = _with_names(connection, run, mode, rows.drop("id"), {"neighbor": "name"})
    _print(rows, style)


@click.command()
@click.argument("a")
@click.argument("b")
@run_option
@mode_option
@click.option("--top", metavar="K", type=int, default=5, help="Parts of each kind to show. Default: 5.")
@format_option
@store_option
@quiet_option
def explain(a: str, b: str, run: str | None, mode: str | None, top: int, style: str, db: str | None) -> None:
    """Show why two entities are alike, in parts that add up to their similarity.

    A part is a setting that both have (shared), or one of A's with one of B's (similar). A row without
    settings sums the other parts of its kind. A and B are ids or names.

    \b
    Example:
      relstore explain Evelyn Laura
    """
    with reading_run(db, run) as (store, connection):
        result = store.result(run)
        mode, first = result.entity(a, mode)
        a, b = result.ids_of(mode).text.gather([first, result.row_of(b, mode)])
        rows = result.explain(a, b, mode, top)
        totals = dict(rows.select("kind", "kind_total").head(-1).rows())  # without the remainder
        by_kind = ", ".join(f"{total:.4f} {kind}" for kind, total in totals.items()) or "they share nothing"
        pair = " and ".join(_called(connection, result.name, mode, id) for id in (a, b))
        note(f"The similarity of {pair} is {result.similarity(a, b, mode):.4f}: {by_kind}.")
        if len(result.modes) <= 2 and not result.options.hybrid:
            other = next((other for other in result.modes if other != mode), mode)
            rows = _with_names(
                connection, result.name, other, rows, {"a_setting": "a_name", "b_setting": "b_name"}
            )
    _print(rows, style)


@click.command()
@click.argument("labels", metavar="[TABLE.COLUMN]", required=False)
@click.option(
    "--run",
    "runs",
    metavar="RUN",
    multiple=True,
    shell_complete=completing("run"),
    help="Repeatable. Default: all.",
)
@click.option("--mode", metavar="MODE", help="Default: the mode that the labels describe, or all.")
@format_option
@store_option
@quiet_option
def evaluate(labels: str | None, runs: tuple[str, ...], mode: str | None, style: str, db: str | None) -> None:
    """Score runs side by side against known labels, or by how well they predict hidden ties.

    Without labels, each run's table is solved again without a fifth of its ties. Higher recall and lower
    value_error are better, and each has a baseline beside it.

    \b
    Example:
      relstore evaluate
      relstore ingest senators.csv --attributes --id senator
      relstore evaluate senators.party
    """
    scores = relstore.open(db).evaluate(labels, runs, mode, progress=ProgressLine())
    clear_progress()
    _print(scores, style)


@click.command()
@click.argument("sql")
@format_option
@store_option
@quiet_option
def query(sql: str, style: str, db: str | None) -> None:
    """Run a DuckDB query over the tables and results. It cannot change the store.

    Results are views, such as runs, neighbors, clusters and entities. This lists them all:
    select view_name, comment from duckdb_views() where comment is not null

    \b
    Example:
      relstore query "select cluster, count(*) from clusters where mode = 'object' group by all"
    """
    _print(relstore.open(db).query(sql), style)
