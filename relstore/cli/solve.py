"""The commands that compute: `solve` and `cluster`."""

from __future__ import annotations

import logging
import shlex
from typing import TYPE_CHECKING, Any

import click

import relstore
from relstore.cli.declared import with_options
from relstore.cli.shared import completing, open_for_run, quiet_option, run_option, store_option
from relstore.cli.terminal import ProgressLine, note
from relstore.options.layout import LAYOUT_OPTIONS
from relstore.options.solve import RUN_OPTIONS, SERIES_OPTIONS

if TYPE_CHECKING:
    from relstore import Result, Series


@click.command()
@click.argument(
    "tables", metavar="[TABLE]...", nargs=-1, shell_complete=completing("relation", "links", "other")
)
@click.option(
    "--name", metavar="RUN", default="default", help="Name of the run, which replaces one of that name."
)
@click.option(
    "--links", metavar="TABLE", shell_complete=completing("links", "other"), help="Links between the objects."
)
@with_options(RUN_OPTIONS)
@with_options(SERIES_OPTIONS)
@click.option(
    "--follow",
    metavar="RUN",
    shell_complete=completing("run", "series"),
    help="Keep that run's cluster numbers and orientation.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Solve on Dask. TABLE may then be a Parquet folder.")
@with_options(LAYOUT_OPTIONS)
@store_option
@quiet_option
def solve(tables: tuple[str, ...], db: str | None, **options: Any) -> None:
    """Find similarities, neighbours and clusters, and store them as a run.

    TABLE is an ingested table, or a table or view of your own in the same DuckDB file. With none, the store's
    only relation is solved. Several relations are solved together. The options from --object on say what the
    columns of a table of your own mean, as in `ingest`; --duplicates also merges an ingested table over time.

    \b
    Examples:
      relstore solve
      relstore solve words --rounds 2 --weighting tfidf --name fine
      relstore solve words --links cites --hybrid smooth --rounds 2 --clusters 7
      relstore solve votes --per year
      relstore solve --follow default
      relstore solve /data/purchases/ --scheduler tcp://127.0.0.1:8786
    """
    from relstore.results.summary import Alert

    logging.getLogger("distributed.client").disabled = True  # it logs a lost scheduler with a traceback
    result = relstore.open(db).solve(*tables, progress=ProgressLine(), **options)
    for line in result.summary():
        note(line, always=isinstance(line, Alert))
    note(f"Try: {_query_to_try(result, db)}")


def _query_to_try(result: Result | Series, db: str | None) -> str:
    if isinstance(result, relstore.Series):
        rows, chosen = "trajectories where moved and", {"series": result.name}
    else:
        mode = result.modes[0]
        members = result.run.spaces[mode].members
        id = result.ids_of(mode).text[int(members[0]) if len(members) else 0]
        rows, chosen = "neighbors where", {"run": result.name, "mode": mode, "id": id}
    where = " and ".join(
        "{} = '{}'".format(column, text.replace("'", "''")) for column, text in chosen.items()
    )
    sql = f"select * from {rows} {where}"
    quoted = shlex.quote(sql) if set(sql) & set('"$`\\!') else f'"{sql}"'
    return f"relstore query {quoted}" + (f" --db {shlex.quote(db)}" if db else "")


@click.command()
@run_option
@click.option("--mode", metavar="MODE", help="Regroup only this mode. Default: all.")
@with_options(RUN_OPTIONS, "clusters", "method", "seed")
@store_option
@quiet_option
def cluster(run: str | None, db: str | None, **options: Any) -> None:
    """Group a run anew, without solving it again.

    \b
    Example:
      relstore cluster --clusters 3 --method ward
    """
    from relstore.results.summary import findings

    ProgressLine()("Clustering", None)
    result = open_for_run(db, run).cluster(run, **options)
    for mode in result.modes:
        for line in findings(result, mode):
            note(line)
    if result.run.ties is None:
        note("The run keeps no ties, so the view blocks has no means for the new clusters.")
