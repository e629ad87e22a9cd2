"""The `place` command."""

from __future__ import annotations

from typing import Any

import click

import relstore
from relstore.cli.declared import with_options
from relstore.cli.shared import format_option, quiet_option, run_option, store_option
from relstore.cli.terminal import note
from relstore.options.layout import FILE_OPTIONS, LAYOUT_OPTIONS

_LAYOUT = {name: option for name, option in LAYOUT_OPTIONS.items() if name not in ("mode", "modes")}


@click.command()
@click.argument("file")
@run_option
@click.option("--mode", metavar="MODE", help="The kind of entity to place. Default: the objects.")
@click.option("--table", metavar="TABLE", help="For a run on several tables: the one whose rows these are.")
@with_options(_LAYOUT | FILE_OPTIONS)
@format_option
@store_option
@quiet_option
def place(file: str, db: str | None, style: str, **options: Any) -> None:
    """Give new entities a cluster and neighbours in a run, without solving again.

    FILE has their ties, in the columns of the table that was solved. The store does not change.

    \b
    Examples:
      relstore place new_customers.csv
      relstore place new_products.csv --mode product --format csv
    """
    from relstore.cli.printing import print_rows

    placed = relstore.open(db).place(file, **options)
    if unplaced := placed["cluster"].null_count():
        note(
            f"No cluster for {unplaced:,} of {placed.height:,}: the run knows too little of what they are tied to."
        )
    if style == "table":  # long lists would hide the answer
        placed = placed.drop("vector", "similarities", strict=False)
    print_rows(placed, style)
