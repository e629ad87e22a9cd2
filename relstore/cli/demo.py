"""The `demo` command."""

from __future__ import annotations

import os
import shlex
from importlib.resources import as_file, files
from itertools import count
from pathlib import Path

import click

import relstore
from relstore.cli.shared import quiet_option
from relstore.cli.terminal import ProgressLine, note


@click.command()
@click.option("--db", metavar="PATH", default="relstore-demo.duckdb", help="Default: relstore-demo.duckdb.")
@quiet_option
def demo(db: str) -> None:
    """Find the groups among the Southern Women (Davis, Gardner and Gardner 1941).

    The demo has a store of its own, so it never touches your runs. It writes a report beside that store.

    \b
    Example:
      relstore demo
    """
    from relstore.cli.printing import print_rows
    from relstore.report.page import is_report_of

    store = relstore.open(db)
    with as_file(files("relstore.fixtures") / "southern_women.csv") as table:
        store.ingest(table, name="women_at_events", modes="woman,event")
    note("18 women and the 14 events that they attended (Davis, Gardner and Gardner 1941).")
    result = store.solve("women_at_events", name="demo")
    for line in result.summary():
        note(line)
    groups = """
        select cluster, count(*) as size, string_agg(id, ', ' order by id) as women
        from clusters where run = 'demo' and mode = 'woman' group by cluster order by cluster
    """
    print_rows(store.query(groups), "table")
    note(f"Try: relstore similar Evelyn --run demo --db {shlex.quote(db)}")
    # An earlier report of the demo is replaced. Any other file keeps its name.
    names = (f"{Path(db).stem}{f'-{number}' * (number > 1)}.html" for number in count(1))
    pages = (Path(db).expanduser().with_name(name) for name in names)
    page = next(page for page in pages if not os.path.lexists(page) or is_report_of(page, result))
    note(store.report(page, run="demo", progress=ProgressLine()))
