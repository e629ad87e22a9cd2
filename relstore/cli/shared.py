"""Options that several commands take."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

import relstore
from relstore.cli.terminal import be_quiet, note

if TYPE_CHECKING:
    from relstore.storage.connection import Connection


def completing(*kinds: str) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    """Shell completion from the names in the store."""

    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
        try:
            rows = relstore.open(context.params.get("db")).info().select("name", "kind").rows()
        except relstore.RelstoreError:
            return []
        return [name for name, kind in rows if kind in kinds and name.startswith(typed)]

    return complete


@contextmanager
def reading_run(
    db: str | None, run: str | None, *, period: bool = True
) -> Iterator[tuple[relstore.Store, Connection]]:
    """The store, held open for reading, after any notes on the run. Without `period`, none names the period."""
    from relstore.storage import queries, schema

    store = relstore.open(db)
    with schema.reading(store.path) as connection:
        for line in queries.notes_on_run(connection, run, period=period):
            note(line)
        yield store, connection


def open_for_run(db: str | None, run: str | None, *, period: bool = True) -> relstore.Store:
    """The store, closed again after those notes."""
    with reading_run(db, run, period=period) as (store, _):
        return store


store_option = click.option(
    "--db", metavar="PATH", help="The store. Default: $RELSTORE_DB, else relstore.duckdb."
)
run_option = click.option(
    "--run",
    metavar="RUN",
    shell_complete=completing("run", "series"),
    help="Default: the run called default, or the only one.",
)
mode_option = click.option("--mode", metavar="MODE", help="The kind of entity. Default: the objects.")
format_option = click.option(
    "--format",
    "style",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    help="How to print the rows.",
)
quiet_option = click.option(
    "--quiet",
    "-q",
    is_flag=True,
    expose_value=False,
    callback=lambda context, parameter, quiet: be_quiet(context) if quiet else None,
    help="Show no progress or notes.",
)
