"""A stored run's report, with names and colours from the store's attribute tables."""

from __future__ import annotations

from pathlib import Path

import polars as pl

from relstore._util.progress import Progress
from relstore.charts.entities import Entities
from relstore.report.page import check_name, write_page
from relstore.results.result import Result
from relstore.storage import catalog, queries, schema
from relstore.storage.connection import Connection, fetch, quote
from relstore.storage.loading import load


def report_run(store: Path, file: Path, run: str | None, progress: Progress) -> str:
    check_name(file)
    progress("Loading the run", None)
    with schema.reading(store) as connection:
        result = load(connection, store, catalog.run_named(connection, run))
        modes = [_described(store, connection, result, mode) for mode in result.modes]
    progress("Drawing", None)
    write_page(modes, file, store)
    return f"Wrote the report of run {result.name!r} to {str(file)!r}. Open it in a browser."


def _described(store: Path, connection: Connection, result: Result, mode: str) -> Entities:
    tables = queries.attribute_tables(connection, result.name, mode)
    if not tables:
        return Entities(result, mode)
    facts = pl.DataFrame(schema={"id": pl.String})
    for table in tables:
        more = fetch(connection, f"from {quote(table)}")
        facts = facts.join(more, "id", "full", coalesce=True, suffix=f" ({table})")

    def names(ids: list[str]) -> dict[str, str]:
        with schema.reading(store) as connection:
            return queries.names_of(connection, result.name, mode, ids)

    return Entities(result, mode, facts, names)
