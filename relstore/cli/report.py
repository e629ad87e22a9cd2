"""The `report` command."""

from __future__ import annotations

import click

import relstore
from relstore.cli.shared import quiet_option, run_option, store_option
from relstore.cli.terminal import ProgressLine, note


@click.command()
@click.argument("file", metavar="FILE.html", type=click.Path(dir_okay=False))
@run_option
@click.option(
    "--attributes",
    metavar="COLS",
    multiple=True,
    help="Attribute columns to put on the page, to colour by and to compare with the groups.",
)
@click.option(
    "--names",
    metavar="COLS",
    multiple=True,
    help="The column of names, or id for none. Default: one such as name or title.",
)
@store_option
@quiet_option
def report(
    file: str, run: str | None, attributes: tuple[str, ...], names: tuple[str, ...], db: str | None
) -> None:
    """Draw a run as one web page that works offline.

    The page holds ids and names. It holds no other attribute unless --attributes asks for it.

    \b
    Examples:
      relstore report senate.html
      relstore report senate.html --run fine --attributes party,state
    """
    note(relstore.open(db).report(file, run=run, attributes=attributes, names=names, progress=ProgressLine()))
