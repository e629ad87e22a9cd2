"""The `report` command."""

from __future__ import annotations

import click

import relstore
from relstore.cli.shared import quiet_option, run_option, store_option
from relstore.cli.terminal import ProgressLine, note


@click.command()
@click.argument("file", metavar="FILE.html", type=click.Path(dir_okay=False))
@run_option
@store_option
@quiet_option
def report(file: str, run: str | None, db: str | None) -> None:
    """Draw a run as one web page that works offline.

    Attribute tables in the store give it names and colours.

    \b
    Examples:
      relstore report senate.html
      relstore report fine.html --run fine
    """
    note(relstore.open(db).report(file, run=run, progress=ProgressLine()))
