"""A stored run's report. Of the store's attribute tables it reads the names, and the columns that were asked for."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from relstore._util.messages import a_few, did_you_mean
from relstore._util.progress import Progress
from relstore.charts.entities import Entities
from relstore.charts.timeline import Timeline
from relstore.errors import OptionError
from relstore.report.page import check_name, column_list, write_page
from relstore.results.result import Result
from relstore.storage import catalog, queries, schema
from relstore.storage.connection import Connection, columns_of, fetch, quote
from relstore.storage.loading import load
from relstore.storage.names import Column, sure_name_columns

Asked = str | Sequence[str] | None


def report_run(
    store: Path, file: Path, run: str | None, attributes: Asked, names: Asked, progress: Progress
) -> str:
    check_name(file)
    progress("Loading the run", None)
    with schema.reading(store) as connection:
        result = load(connection, store, catalog.run_named(connection, run))
        modes = _described(connection, result, attributes, names)
        # One who names a single period may not mean to share the others.
        is_series = result.series is not None and run != result.name
        timelines = {each.mode: _timeline(connection, each) for each in modes} if is_series else None
    progress("Drawing", None)
    return write_page(modes, file, store, timelines)


def _timeline(connection: Connection, latest: Entities) -> Timeline:
    """From the view, which is far quicker than loading every period."""
    series = latest.result.series
    periods = fetch(
        connection, "select period from _relstore_runs where series = ? order by run_id", [series]
    )
    steps = fetch(connection, "from trajectories where series = ? and mode = ?", [series, latest.mode])
    return Timeline.of_frame(periods["period"].to_list(), steps, latest)


def _described(connection: Connection, result: Result, attributes: Asked, names: Asked) -> list[Entities]:
    tables = {mode: queries.attribute_tables(connection, result.name, mode) for mode in result.modes}
    known = [
        Column(table, name)
        for table in dict.fromkeys(table for of_mode in tables.values() for table in of_mode)
        for name in columns_of(connection, table)
        if name != "id"
    ]
    ids_only = column_list(names, []) == ["id"]
    shown, naming = _matching(attributes, known), [] if ids_only else _matching(names, known)
    modes = []
    for mode, own in tables.items():
        facts = pl.DataFrame(schema={"id": pl.String})
        for column in shown:
            if column.table in own:
                more = _read(connection, column)
                facts = facts.join(more, "id", "full", coalesce=True, suffix=f" ({column.table})")
        candidates = [column for column in naming if column.table in own]
        if not candidates and not ids_only:
            candidates = sure_name_columns(connection, own, mode)
        ids = result.ids_of(mode).text.implode()
        frames = (_read(connection, column) for column in candidates)
        named = next((frame for frame in frames if frame.drop_nulls()["id"].is_in(ids).any()), None)
        modes.append(Entities(result, mode, facts, named))
    return modes


def _read(connection: Connection, column: Column) -> pl.DataFrame:
    return fetch(connection, f"select id, {quote(column.name)} from {quote(column.table)}")


def _matching(asked: Asked, known: list[Column]) -> list[Column]:
    """Each name is COLUMN or TABLE.COLUMN, in any case. One that several tables have must say which."""
    found = []
    for name in column_list(asked, [column.name for column in known]):
        matches = [
            column
            for column in known
            if name.lower() in (column.name.lower(), f"{column.table}.{column.name}".lower())
        ]
        if not matches:
            others = [column.name for column in known]
            hint = f" There are {a_few(others, 20)}." if others else " Add a table with ingest --attributes."
            raise OptionError(f"This run has no attribute {name!r}.{did_you_mean(name, others) or hint}")
        if len(matches) > 1:
            choices = a_few([f"{column.table}.{column.name}" for column in matches])
            raise OptionError(f"Several tables have a column {name!r}. Choose from {choices}.")
        found += matches
    return list(dict.fromkeys(found))
