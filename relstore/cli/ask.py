"""The commands that print answers: `similar`, `explain`, `evaluate` and `query`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

import relstore
from relstore.cli.shared import (
    completing,
    format_option,
    mode_option,
    open_for_run,
    quiet_option,
    run_option,
    store_option,
)
from relstore.cli.terminal import note

if TYPE_CHECKING:
    import polars as pl

    from relstore import Store


def _print(rows: pl.DataFrame, style: str) -> None:
    from relstore.cli.printing import print_rows

    print_rows(rows, style)


def _with_names(
    store: Store, run: str, mode: str, rows: pl.DataFrame, columns: dict[str, str]
) -> pl.DataFrame:
    """`rows`, with a column of names after each of the id `columns`, if an attribute table has any."""
    from relstore.ingest.tidy import id_text
    from relstore.storage import queries, schema

    with schema.reading(store.path) as connection:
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
    """Show the entities most like one.

    \b
    Example:
      relstore similar Evelyn --top 5
    """
    from relstore.storage import catalog, queries, schema

    store = open_for_run(db, run)
    with schema.reading(store.path) as connection:
        run = catalog.run_named(connection, run)
        mode = queries.mode_named(connection, run, mode)
        rows = queries.kept_neighbors(connection, run, mode, id, top)
    if rows is None:
        result = store.result(run)
        rows = result.similar(id, top, mode)
        if not rows.height:
            reason = result.entities(mode)["reason"][result.row_of(id, mode)]
            note(f"{id!r} has no neighbours ({reason or 'no chain of ties joins it to another'}).")
    _print(_with_names(store, run, mode, rows.drop("id"), {"neighbor": "name"}), style)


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

    A part is a setting that both have (shared), or one of A's with one of B's (similar).

    \b
    Example:
      relstore explain Evelyn Laura
    """
    store = open_for_run(db, run)
    result = store.result(run)
    rows, mode = result.explain(a, b, mode, top), result.mode_name(mode)
    note(f"The similarity of {a!r} and {b!r} is {result.similarity(a, b, mode):.4f}.")
    if len(result.modes) <= 2 and not result.options.hybrid:
        other = next((other for other in result.modes if other != mode), mode)
        rows = _with_names(store, result.name, other, rows, {"a_setting": "a_name", "b_setting": "b_name"})
    _print(rows, style)


@click.command()
@click.argument("labels", metavar="TABLE.COLUMN")
@click.option(
    "--run",
    "runs",
    metavar="RUN",
    multiple=True,
    shell_complete=completing("run"),
    help="Repeatable. Default: all.",
)
@click.option("--mode", metavar="MODE", help="Default: the mode that the attributes describe.")
@format_option
@store_option
@quiet_option
def evaluate(labels: str, runs: tuple[str, ...], mode: str | None, style: str, db: str | None) -> None:
    """Score runs side by side against known labels.

    \b
    Example:
      relstore ingest senators.csv --attributes --id senator
      relstore evaluate senators.party
    """
    _print(relstore.open(db).evaluate(labels, runs, mode), style)


@click.command()
@click.argument("sql")
@format_option
@store_option
@quiet_option
def query(sql: str, style: str, db: str | None) -> None:
    """Run a DuckDB query over the tables and results. It cannot change the store.

    The views are runs, similarities, neighbors, clusters, entities, embeddings, cluster_summary, blocks, merges
    and profiles.

    \b
    Example:
      relstore query "select cluster, count(*) from clusters where mode = 'object' group by all"
    """
    _print(relstore.open(db).query(sql), style)
