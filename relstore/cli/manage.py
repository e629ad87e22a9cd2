"""The commands that look after a store: `export`, `info` and `drop`; and `completion`."""

from __future__ import annotations

import click

import relstore
from relstore.cli.shared import (
    completing,
    format_option,
    open_for_run,
    quiet_option,
    run_option,
    store_option,
)
from relstore.cli.terminal import note


@click.command()
@click.argument("view")
@click.argument("file", type=click.Path(dir_okay=False))
@run_option
@click.option(
    "--mode", metavar="MODE", help="Only this mode. Default: all, but the objects for pairs and graphs."
)
@click.option("--square", is_flag=True, help="Write similarities as a matrix, for R and UCINET.")
@store_option
@quiet_option
def export(view: str, file: str, run: str | None, mode: str | None, square: bool, db: str | None) -> None:
    """Write a view or table to a .parquet, .csv, .tsv or .graphml file.

    In CSV, text that a spreadsheet would run as a formula gets an apostrophe before it. Parquet is exact.

    \b
    Examples:
      relstore export clusters clusters.csv
      relstore export similarities matrix.csv --square
      relstore export neighbors graph.graphml
    """
    store = open_for_run(db, run, period=False)  # the export says itself which periods it holds
    note(store.export(view, file, run=run, mode=mode, square=square))


@click.command()
@format_option
@store_option
@quiet_option
def info(style: str, db: str | None) -> None:
    """List the store's tables and runs.

    \b
    Example:
      relstore info --db senate.duckdb
    """
    from relstore.cli.printing import print_rows

    print_rows(relstore.open(db).info(), style)


@click.command()
@click.argument("name", shell_complete=completing("run", "relation", "links", "attributes"))
@click.option(
    "--kind", type=click.Choice(["run", "series", "table"]), help="Which one, if several share the name."
)
@store_option
@quiet_option
def drop(name: str, kind: str | None, db: str | None) -> None:
    """Remove a run, a series or an ingested table. Runs on a dropped table stay, marked stale.

    \b
    Example:
      relstore drop default
    """
    for line in relstore.open(db).drop(name, kind):
        note(line)


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, options, tables and runs.

    \b
    Example, for ~/.bashrc:
      eval "$(relstore completion bash)"
    """
    from click.shell_completion import shell_complete

    shell_complete(context.find_root().command, {}, "relstore", "_RELSTORE_COMPLETE", f"{shell}_source")
