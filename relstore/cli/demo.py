"""The `demo` command."""

from __future__ import annotations

from importlib.resources import as_file, files

import click

import relstore
from relstore.cli.shared import quiet_option
from relstore.cli.terminal import note


@click.command()
@click.option("--db", metavar="PATH", default="relstore-demo.duckdb", help="Default: relstore-demo.duckdb.")
@quiet_option
def demo(db: str) -> None:
    """Find the groups among the Southern Women (Davis, Gardner and Gardner 1941).

    The demo has a store of its own, so it never touches your runs.

    \b
    Example:
      relstore demo
    """
    from relstore.cli.printing import print_rows

    store = relstore.open(db)
    with as_file(files("relstore.fixtures") / "southern_women.csv") as table:
        store.ingest(table)
    note("18 women and the 14 events that they attended (Davis, Gardner and Gardner 1941).")
    result = store.solve("southern_women", name="demo")
    for line in result.summary():
        note(line)
    groups = """
        select cluster, count(*) as size, string_agg(id, ', ' order by id) as women
        from clusters where run = 'demo' and mode = 'object' group by cluster order by cluster
    """
    print_rows(store.query(groups), "table")
    note(f"Try: relstore similar Evelyn --run demo --db {db}")
