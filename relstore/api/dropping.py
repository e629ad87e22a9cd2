"""Remove a run, a series or an ingested table."""

from __future__ import annotations

from pathlib import Path

from relstore._util.messages import counted, did_you_mean, in_words
from relstore.errors import OptionError, StoreError
from relstore.storage import catalog, migration, schema, table_writing
from relstore.storage.connection import Connection


def drop(path: Path, name: str, kind: str | None) -> list[str]:
    with schema.reading(path) as connection:
        _kind_of(connection, name, kind)  # so that a mistake never takes the write lock
    with schema.writing(path) as connection:
        kind = _kind_of(connection, name, kind)
        if kind == "table":
            table = catalog.own_tables(connection)[name.lower()].name
            return [f"Dropped the table {table!r}.", *table_writing.drop_table(connection, table)]
        runs = [name] if kind == "run" else catalog.series_runs(connection)[name]
        catalog.delete_runs(connection, runs)
        migration.fit_views(connection)
        its_runs = f", with {counted(len(runs), 'run')}" if kind == "series" else ""
        return [f"Dropped the {kind} {name!r}{its_runs}."]


def _kind_of(connection: Connection, name: str, asked: str | None) -> str:
    runs, series = catalog.run_names(connection), catalog.series_runs(connection)
    tables = catalog.own_tables(connection)
    exists = {"run": name in runs, "series": name in series, "table": name.lower() in tables}
    kinds = [kind for kind in exists if exists[kind] and asked in (None, kind)]
    if len(kinds) > 1:
        raise OptionError(
            f"{name!r} is {'both ' * (len(kinds) == 2)}{in_words([f'a {kind}' for kind in kinds])}. "
            f"Add {' or '.join(f'--kind {kind}' for kind in kinds)}."
        )
    if kinds:
        return kinds[0]
    if name.lower() in schema.names_in(connection) and asked in (None, "table"):
        raise StoreError(f"relstore did not ingest {name!r}, and will not drop it.")
    names = {"series": [*series], "run": runs, "table": [entry.name for entry in tables.values()]}
    known = [each for kind in names if asked in (None, kind) for each in names[kind]]
    raise StoreError(f"The store has no {asked or 'table or run'} {name!r}.{did_you_mean(name, known)}")
