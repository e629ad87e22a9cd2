"""The commands about a run's groups: `describe` and `assess`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from relstore._util.messages import counted, plural, printable, shortened
from relstore.cli.shared import (
    format_option,
    mode_option,
    open_for_run,
    quiet_option,
    run_option,
    store_option,
)
from relstore.cli.terminal import ProgressLine, clear_progress, note
from relstore.errors import OptionError

if TYPE_CHECKING:
    import polars as pl

    from relstore import Result, Store

_SHOWN = 5  # traits and typical members of each cluster, unless one cluster is asked for
_SHOWN_ALONE = 10
_LONGEST_NAME = 70


@click.command()
@click.argument("cluster", type=click.IntRange(min=1), required=False)
@run_option
@mode_option
@format_option
@store_option
@quiet_option
def describe(cluster: int | None, run: str | None, mode: str | None, style: str, db: str | None) -> None:
    """Say what sets each cluster apart, and who is typical of it.

    With --format csv or json, it prints the rows of cluster_traits, with names.

    \b
    Example:
      relstore describe 2
    """
    import polars as pl

    from relstore.cli.printing import print_rows
    from relstore.trust.tie_table import MOST_CLUSTERS

    store = open_for_run(db, run)
    result = store.result(run)
    mode = result.mode_name(mode)
    clusters = result.cluster_summary(mode)
    numbers = clusters["cluster"]
    if cluster and cluster not in numbers:
        raise OptionError(
            f"There is no cluster {cluster}: mode {mode!r} of run {result.name!r} has "
            f"{counted(len(numbers), 'cluster')}. Leave out the number to see all."
        )
    described = numbers.head(MOST_CLUSTERS).to_list()
    if (cluster or numbers.max() or 0) not in (0, *described):
        note(f"Only the first {MOST_CLUSTERS} clusters have traits and typical members.")
    if len(numbers) > 1 and not result.run.description(mode).traits:
        result.run.require_ties()
    wanted = pl.col("cluster").is_in([cluster] if cluster else described)
    traits = _named(store, result, result.cluster_traits(mode).filter(wanted), "trait_mode", "trait")
    if style != "table":
        print_rows(traits, style)
        return
    shown = _SHOWN_ALONE if cluster else _SHOWN
    typical = result.typical_members(mode, shown).filter(wanted).with_columns(mode=pl.lit(mode))
    typical = _named(store, result, typical, "mode", "id")
    for facts in clusters.filter(wanted).iter_rows(named=True):
        own = pl.col("cluster") == facts["cluster"]
        lines = _profile(
            facts, mode, sum(clusters["size"]), typical.filter(own), traits.filter(own).head(shown)
        )
        click.echo("\n".join(map(printable, lines)) + "\n")
    for line in result.verdict(mode):
        click.echo(printable(line))


def _named(store: Store, result: Result, rows: pl.DataFrame, modes: str, ids: str) -> pl.DataFrame:
    """`rows` with a column `name` after the ids, null where no attribute table has one."""
    import polars as pl

    from relstore.ingest.tidy import id_text
    from relstore.storage import queries, schema

    rows = rows.with_columns(id_text(rows[ids]))
    with schema.reading(store.path) as connection:
        known = {
            part[modes][0]: queries.names_of(connection, result.name, part[modes][0], part[ids].to_list())
            for part in rows.partition_by(modes)
        }
    names = pl.Series("name", [known[mode].get(id) for mode, id in rows.select(modes, ids).rows()], pl.String)
    return rows.insert_column(rows.get_column_index(ids) + 1, names)


def _profile(
    facts: dict[str, Any], mode: str, total: float, typical: pl.DataFrame, traits: pl.DataFrame
) -> Iterator[str]:
    import polars as pl

    from relstore.cli.printing import table_lines

    stability = "" if facts["stability"] is None else f", stability {facts['stability']:.2f}"
    yield f"Cluster {facts['cluster']}: {counted(facts['size'], mode)} ({facts['size'] / total:.0%}){stability}"
    if typical.height:
        yield "  Typical: " + "; ".join(
            shortened(name or id, _LONGEST_NAME) for id, name in typical.select("id", "name").rows()
        )
    if not traits.height:
        if typical.height and facts["size"] < total:
            yield f"  Nothing is more common here than among the other {plural(mode)}."
        return
    rows = traits.rows(named=True)
    modes = traits["trait_mode"].unique()
    columns = {
        "mode": [row["trait_mode"] for row in rows] if len(modes) > 1 else [],
        "trait": [row["trait"] for row in rows],
        "name": [shortened(row["name"] or "", _LONGEST_NAME) for row in rows]
        if traits["name"].count()
        else [],
        "share here": [_percent(row["share_in"]) for row in rows],
        "elsewhere": [_percent(row["share_out"]) for row in rows],
    }
    if not traits["mean_in"].is_close(traits["share_in"]).all() or "mean" in traits["basis"]:
        columns["mean here"] = [f"{row['mean_in']:,.2f}" for row in rows]
        columns["mean elsewhere"] = [f"{row['mean_out']:,.2f}" for row in rows]
    frame = pl.DataFrame({name: cells for name, cells in columns.items() if cells})
    yield from (f"  {line}" for line in table_lines(frame))


def _percent(share: float) -> str:
    return f"{share:4.1%}" if 0 < share < 0.01 else f"{share:4.0%}"


@click.command()
@run_option
@mode_option
@click.option(
    "--draws", metavar="N", type=int, help="How many tables to draw. Default: 200, or fewer if large."
)
@click.option("--seed", metavar="N", type=int, help="Seed for the draws. Default: the run's.")
@store_option
@quiet_option
def assess(run: str | None, mode: str | None, draws: int | None, seed: int | None, db: str | None) -> None:
    """Test a run's groups against chance, and see how stable they are.

    It fills the view significance, the columns stability, position_low and position_high of entities, and
    stability of cluster_summary.

    \b
    Example:
      relstore assess
      relstore query "select id, stability from entities where stability < 0.8"
    """
    result = open_for_run(db, run).assess(run, mode=mode, draws=draws, seed=seed, progress=ProgressLine())
    clear_progress()
    for line in result.verdict(mode):
        click.echo(printable(line))
