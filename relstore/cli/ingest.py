"""The `ingest` command."""

from typing import Any

import click

import relstore
from relstore.cli.shared import quiet_option, store_option
from relstore.cli.terminal import note


@click.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--name", metavar="TABLE", help="Name of the table. Default: the first file's stem.")
@click.option("--append", is_flag=True, help="Add the rows to a table of that name.")
@click.option("--replace", is_flag=True, help="Replace a table of that name.")
@click.option("--object", metavar="COLS", help="Column of object ids, or several joined by commas.")
@click.option("--setting", metavar="COLS", help="Column of setting ids; with --wide, the columns to read.")
@click.option("--value", metavar="COL", help="Column of values. Without one, every value is 1.")
@click.option("--modes", metavar="A,B", help="What the objects and settings are, such as senator,bill.")
@click.option("--wide", is_flag=True, help="One row per object and one column per setting.")
@click.option(
    "--recode", metavar="CODES=VALUE", multiple=True, help="Map codes to a number or NA. Repeatable."
)
@click.option("--duplicates", type=click.Choice(["sum", "mean", "max", "last"]), help="Merge repeated pairs.")
@click.option("--links", is_flag=True, help="The rows are links between objects.")
@click.option("--source", metavar="COL", help="Column of the ids that links start from.")
@click.option("--target", metavar="COL", help="Column of the ids that links go to.")
@click.option("--weight", metavar="COL", help="Column of link weights. Without one, every weight is 1.")
@click.option("--directed", is_flag=True, help="A link from a to b is not a link from b to a.")
@click.option("--attributes", is_flag=True, help="The rows are facts about entities, such as labels.")
@click.option("--id", metavar="COL", help="Column of the ids that the attributes describe.")
@click.option("--mode", metavar="MODE", help="The mode of the links' or attributes' ids. Default: object.")
@click.option("--where", metavar="SQL", help="Keep the rows that meet this condition on the file's columns.")
@click.option("--decimal", type=click.Choice([".", ","]), help="Decimal mark, where 1,234 is ambiguous.")
@click.option("--encoding", metavar="NAME", help="Encoding of text files. Default: UTF-8.")
@click.option("--sheet", metavar="NAME", help="Sheet to read, where a workbook has several tables.")
@store_option
@quiet_option
def ingest(files: tuple[str, ...], db: str, **options: Any) -> None:
    """Read files into a table of the store.

    FILE is CSV, TSV, Parquet, Arrow, JSON Lines or xlsx, gzipped or not; - is standard input. Columns called
    object, setting and value, or source and target, need no options.

    \b
    Examples:
      relstore ingest memberships.csv
      relstore ingest sales.csv --object customer --setting product --value units
      relstore ingest attendance.xlsx --wide
      relstore ingest parties.csv --attributes --id senator
    """
    with relstore.open(db) as store:
        for line in store.ingest(list(files), **options):
            note(line)
