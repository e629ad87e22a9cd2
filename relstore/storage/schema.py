"""Open a store as today's format, whichever it was written in, or create one."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import duckdb

from relstore._util.messages import a_few, disk_advice
from relstore._util.replacing import draft_folder
from relstore.errors import StoreError
from relstore.storage import migration, staleness
from relstore.storage.connection import IN_STORE, Connection, fetch, reason, scalar, transaction
from relstore.storage.migration import FORMAT, PRIVATE_PREFIX, VIEWS, names_in, result_views

__all__ = ["PRIVATE_PREFIX", "VIEWS", "is_store", "names_in", "reading", "result_views", "writing"]

# Clients from DuckDB 1.2 on read this. Blocks a quarter of the usual size save a small store megabytes.
_NEW_FILE: dict[str, Any] = {"storage_compatibility_version": "v1.0.0", "default_block_size": 65536}
# The file lock keeps other processes out, but threads would share it.
_one_writer = threading.Lock()
_open_reader: ContextVar[tuple[Path, Connection] | None] = ContextVar("reader", default=None)


@contextmanager
def reading(path: Path) -> Iterator[Connection]:
    """The file may be any DuckDB database; `is_store` tells whether relstore has written to it.

    Within the block, further reads of the same file share its connection.
    """
    if (outer := _open_reader.get()) and outer[0] == path:
        yield outer[1]
        return
    with transaction(path, write=False) as connection:
        if stamp := _stamp(connection, path):
            if stamp.get("digest") != migration.DIGEST:
                migration.overlay(connection)
            is_sealed = staleness.is_sealed(path, stamp.get("seal"))
            if not is_sealed and (run_ids := staleness.unnoticed_runs(connection)):
                migration.overlay_stale(connection, run_ids)
        token = _open_reader.set((path, connection))
        try:
            yield connection
        finally:
            _open_reader.reset(token)


@contextmanager
def writing(path: Path, wait: float | None = None) -> Iterator[Connection]:
    """Creates the store if need be, or adds relstore's tables and views to a user's own database."""
    with _one_writer:
        if not path.exists():
            _create_file(path)
        with transaction(path, write=True, wait=wait) as connection:
            stamp = _stamp(connection, path)
            is_sealed = staleness.is_sealed(path, stamp.get("seal"))
            if not stamp:
                require_free_names(connection, path)
                migration.install(connection)
            elif stamp.get("digest") != migration.DIGEST:
                migration.migrate(connection)
            if not is_sealed:
                staleness.mark_runs(connection)
            yield connection
            seal = staleness.new_seal()
            connection.execute(f"update _relstore_format set seal = {seal}")
        staleness.seal(path, seal)


def is_store(connection: Connection) -> bool:
    sql = f"select 1 from duckdb_tables() where {IN_STORE} and table_name = '_relstore_format'"
    return bool(scalar(connection, sql))


def _stamp(connection: Connection, path: Path) -> dict[str, Any]:
    """The row of `_relstore_format`, or nothing if the file is no store."""
    if not is_store(connection):
        return {}
    stamp = fetch(connection, "from _relstore_format").row(0, named=True)
    if stamp["version"] > FORMAT:
        raise StoreError(
            f"{str(path)!r} has store format {stamp['version']}, and this relstore reads formats up to {FORMAT}. "
            "It was left untouched. Upgrade relstore."
        )
    return stamp


def require_free_names(connection: Connection, path: Path) -> None:
    if taken := sorted(set(VIEWS) & set(names_in(connection))):
        raise StoreError(
            f"relstore keeps its results in views named {a_few(taken)}, and {str(path)!r} already has something "
            "of its own by that name. Rename yours, or export the ties and ingest them into another store."
        )


def _create_file(path: Path) -> None:
    """The file appears whole or not at all."""
    try:
        with draft_folder(path.parent) as folder:
            draft = folder / "new.duckdb"
            with duckdb.connect(draft, config=_NEW_FILE) as connection:
                connection.execute("begin")
                migration.install(connection)
                connection.execute("commit; checkpoint")
            if not path.exists():
                # A log left by a deleted store must not be replayed into this one.
                Path(f"{path}.wal").unlink(missing_ok=True)
                _publish(draft, path)
    except (OSError, duckdb.Error) as error:
        why = str(error.strerror) if isinstance(error, OSError) else reason(error)
        raise StoreError(f"Could not create {str(path)!r}: {why}.{disk_advice(why)}") from error


def _publish(draft: Path, path: Path) -> None:
    try:
        os.link(draft, path)  # unlike a rename, never replaces a store that another process just made
    except FileExistsError:
        pass
    except OSError:
        draft.rename(path)  # a file system without hard links
