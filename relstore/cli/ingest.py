"""The `ingest` command."""

from typing import Any

import click

import relstore
from relstore.cli.declared import with_options
from relstore.cli.shared import quiet_option, store_option
from relstore.cli.terminal import note
from relstore.options.layout import INGEST_OPTIONS


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@with_options(INGEST_OPTIONS)
@store_option
@quiet_option
def ingest(files: tuple[str, ...], db: str, **options: Any) -> None:
    """Read files into a table of the store.

    FILE is CSV or other delimited text, xlsx, JSON, Parquet or a folder of it, Arrow, Matrix Market, Pajek, GML,
    GraphML, Stata or SPSS, packed or not; - is standard input. Columns called object, setting and value, or source
    and target, need no options.

    \b
    Examples:
      relstore ingest memberships.csv
      relstore ingest sales.csv --object customer --setting product --value units
      relstore ingest votes.csv --time date
      relstore ingest attendance.xlsx --wide
      relstore ingest adjacency.csv --links --wide
      relstore ingest baskets.csv --lists
      relstore ingest parties.csv --attributes --id senator
    """
    for line in relstore.open(db).ingest(list(files), **options):
        note(line)
