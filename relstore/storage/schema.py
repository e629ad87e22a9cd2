"""The store's format: creating it, and refusing a file that has another."""

from __future__ import annotations

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

import duckdb

from relstore._util.messages import a_few
from relstore.errors import StoreError
from relstore.storage.connection import Connection, reason, scalar, transaction

FORMAT = 1
VIEWS = (
    "runs", "similarities", "neighbors", "clusters", "entities", "embeddings",
    "cluster_summary", "blocks", "merges", "profiles",
)  # fmt: skip
PRIVATE_PREFIX = "_relstore"
# The file lock keeps other processes out, but threads would share it.
_one_writer = threading.Lock()


@contextmanager
def reading(path: Path) -> Iterator[Connection]:
    """The file may be any DuckDB database; `is_store` tells whether relstore has written to it."""
    with transaction(path, write=False) as connection:
        is_store(connection, path)
        yield connection


@contextmanager
def writing(path: Path, wait: float | None = None) -> Iterator[Connection]:
    """Creates the store if need be, or adds relstore's tables and views to a user's own database."""
    with _one_writer:
        if not path.exists():
            _create_file(path)
        with transaction(path, write=True, wait=wait) as connection:
            if not is_store(connection, path):
                require_free_names(connection, path)
                _install(connection)
            yield connection


def is_store(connection: Connection, path: Path | None = None) -> bool:
    if "_relstore_format" not in names_in(connection):
        return False
    version = scalar(connection, "select max(version) from _relstore_format")
    if version != FORMAT:
        raise StoreError(
            f"{str(path)!r} has store format {version}, and this relstore reads format {FORMAT}. "
            "It was left untouched. Upgrade relstore."
        )
    return True


def names_in(connection: Connection) -> dict[str, str]:
    """The tables and views of the schema `main`, by their names in lower case."""
    rows = connection.execute(
        """
        select table_name from duckdb_tables() where database_name = current_database() and schema_name = 'main'
        union all
        select view_name from duckdb_views() where database_name = current_database() and schema_name = 'main'
            and not internal
        """
    ).fetchall()
    return {name.lower(): name for (name,) in rows}


def require_free_names(connection: Connection, path: Path) -> None:
    if taken := sorted(set(VIEWS) & set(names_in(connection))):
        raise StoreError(
            f"relstore keeps its results in views named {a_few(taken)}, and {str(path)!r} already has something "
            "of its own by that name. Rename yours, or export the ties and ingest them into another store."
        )


def _install(connection: Connection) -> None:
    for script in ("schema", "macros", "profile_pairs_off", "views", "comments"):
        _run_script(connection, script)


def fit_views(connection: Connection) -> None:
    """Give `similarities` just the branches that the store's runs need."""
    needed = scalar(connection, "select count(*) from _relstore_modes where form <> 'vectors'")
    _run_script(connection, "profile_pairs_on" if needed else "profile_pairs_off")


def _run_script(connection: Connection, name: str) -> None:
    connection.execute((files("relstore.sql") / f"{name}.sql").read_text(encoding="utf-8"))


def _create_file(path: Path) -> None:
    """The file appears whole or not at all, in a storage version that DuckDB 1.x can read."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".relstore-") as folder:
            draft = Path(folder) / "new.duckdb"
            with duckdb.connect(draft, config={"storage_compatibility_version": "v1.0.0"}) as connection:
                connection.execute("begin")
                _install(connection)
                connection.execute("commit; checkpoint")
            if not path.exists():
                # A log left by a deleted store must not be replayed into this one.
                Path(f"{path}.wal").unlink(missing_ok=True)
                _publish(draft, path)
    except (OSError, duckdb.Error) as error:
        why = error.strerror if isinstance(error, OSError) else reason(error)
        raise StoreError(
            f"Could not create {str(path)!r}: {why}. Check the folder and its free space."
        ) from error


def _publish(draft: Path, path: Path) -> None:
    try:
        os.link(draft, path)  # unlike a rename, never replaces a store that another process just made
    except FileExistsError:
        pass
    except OSError:
        draft.rename(path)  # a file system without hard links
