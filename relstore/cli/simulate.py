"""The `simulate` command. Options left out take the defaults of `relstore.simulate`."""

from __future__ import annotations

import shlex
from collections.abc import Callable
from typing import Any

import click

from relstore.cli.shared import quiet_option
from relstore.cli.terminal import note


@click.group(options_metavar="", subcommand_metavar="KIND FILE [OPTIONS]")
def simulate() -> None:
    """Write simulated data, with its true labels, to a .parquet or .csv file.

    The labels, and any links, go to files beside FILE.

    \b
    Example:
      relstore simulate parties poll.parquet --noise 0.35
      relstore ingest poll.parquet
      relstore ingest poll_parties.csv --attributes
      relstore solve
      relstore evaluate poll_parties.party
    """


def _kind(function: Callable[..., None]) -> click.Command:
    for decorate in (
        quiet_option,
        click.option("--replace", is_flag=True, help="Overwrite files that exist."),
        click.option("--seed", type=int, metavar="N", help="The same seed gives the same data. Default: 0."),
        click.argument("file", type=click.Path(dir_okay=False)),
    ):
        function = decorate(function)
    return simulate.command()(function)


def _count(flag: str, help: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(flag, type=int, metavar="N", help=help)


def _share(flag: str, help: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(flag, type=float, metavar="P", help=help)


@_kind
@_count("--members", "Members of each party. Default: 20.")
@_count("--issues", "Issues put to the vote. Default: 100.")
@_share("--noise", "Chance that a vote is reversed. Default: 0.2.")
@_share("--missing", "Chance that a vote is missed. Default: 0.")
@_share("--loyalty", "Each member follows the party with a chance between this and 1. Default: 1.")
def parties(**options: Any) -> None:
    """Two parties that vote against each other (Kovács).

    \b
    Example:
      relstore simulate parties poll.csv --noise 0.3 --missing 0.7
    """
    _run("parties", **options)


@_kind
@_count("--nodes", "Nodes on the ring. Default: 100.")
@_share("--chance", "Chance of starting a link, before it falls with distance. Default: 0.2.")
def ring(**options: Any) -> None:
    """Links that are likelier between near places on a ring (Kovács).

    \b
    Example:
      relstore simulate ring friends.csv --chance 0.33
    """
    _run("ring", **options)


@_kind
@_count("--classes", "Classes of documents. Default: 10.")
@_count("--members", "Documents in each class. Default: 100.")
@_count("--words", "Words of each class. Default: 100.")
@_share("--content-noise", "p_A: the largest share of a document's words that is flipped. Default: 0.6.")
@_share("--link-noise", "p_G: the largest share of its links that is flipped. Default: 0.1.")
def documents(**options: Any) -> None:
    """Documents with noisy words and noisy links (Witsenburg).

    \b
    Example:
      relstore simulate documents pages.parquet --content-noise 0.8 --link-noise 0
    """
    _run("documents", **options)


def _run(kind: str, *, file: str, replace: bool, **options: Any) -> None:
    from relstore import simulate as models
    from relstore.ingest.formats import table_name

    simulation = getattr(models, kind)(
        **{name: value for name, value in options.items() if value is not None}
    )
    paths = models.write(simulation, file, replace=replace)
    for part, path in paths.items():
        rows = getattr(simulation, part).height
        note(f"Wrote {rows:,} {'true labels' if part == 'truth' else part} to {str(path)!r}.")
    tables = {part: table_name(path) for part, path in paths.items()}
    steps = [["ingest", str(path), *["--attributes"] * (part == "truth")] for part, path in paths.items()]
    steps.append(["solve", tables["ties"], *(["--links", tables["links"]] if "links" in tables else [])])
    steps.append(["evaluate", f"{tables['truth']}.{simulation.labels.columns[1]}"])
    note("Next:")
    for step in steps:
        note(f"  relstore {shlex.join(step)}")
