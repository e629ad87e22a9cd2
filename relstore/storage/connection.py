"""Short connections. Each is one transaction, and the lock goes when it ends."""

from __future__ import annotations

import logging
import os
import re
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import polars as pl

from relstore._util.arrow import ArrowStream
from relstore._util.duckdb_rows import quote
from relstore._util.messages import disk_advice
from relstore._util.signals import uninterrupted
from relstore._util.threads import cores
from relstore.errors import StoreError, StoreLockedError, TooLargeError
from relstore.storage import commits

Connection = duckdb.DuckDBPyConnection
Rows = duckdb.DuckDBPyRelation
Outcome = TypeVar("Outcome")

LOCK_WAIT = 3.0  # seconds: longer than another command holds a store of ordinary size
# Picks the store's own rows from duckdb_tables() and its kin, which also list attached and temporary ones.
IN_STORE = "database_name = current_database() and schema_name = 'main'"
_RETRY_AFTER = 0.1  # seconds
_ROW_GROUP = 122_880  # the rows that DuckDB writes at a time
_WORKING_MEMORY = 128e6  # bytes that it needs besides
_PORTION = 16 * _ROW_GROUP  # rows to a statement: work for every thread, and little to copy
_HOLDER = re.compile(r"Conflicting lock is held in (.*?\(PID \d+\))|already open in\s+(.*?\(PID \d+\))")


def default_path() -> Path:
    return Path(os.environ.get("RELSTORE_DB") or "relstore.duckdb").expanduser().resolve()


def fetch(connection: Connection, sql: str, parameters: Sequence[Any] = ()) -> pl.DataFrame:
    return pl.DataFrame(connection.sql(sql, params=list(parameters) or None))


def scalar(connection: Connection, sql: str, parameters: Sequence[Any] = ()) -> Any:
    rows = connection.execute(sql, parameters).fetchall()
    return rows[0][0] if rows else None


def scalars(connection: Connection, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
    """The values of a query's only column."""
    return [value for (value,) in connection.execute(sql, parameters).fetchall()]


def columns_of(connection: Connection, table: str) -> list[str]:
    return connection.sql(f"from {quote(table)}").columns


def height_of(connection: Connection, table: str) -> int:
    return scalar(connection, f"select count(*) from {quote(table)}")


def interruptibly(connection: Connection, work: Callable[[], Outcome]) -> Outcome:
    """Do work of any length so that Ctrl-C stops it. Left to itself, DuckDB first finishes what it has begun."""
    with ThreadPoolExecutor(1) as pool:
        try:
            return pool.submit(work).result()
        except KeyboardInterrupt:
            connection.interrupt()
            raise


@contextmanager
def offered(connection: Connection, frame: pl.DataFrame) -> Iterator[str]:
    """A name under which SQL can read `frame`."""
    stream = ArrowStream(frame)
    connection.register("_relstore_frame", stream)
    yield "_relstore_frame"
    connection.unregister("_relstore_frame")
    stream.release()  # DuckDB holds on to the stream until the transaction ends


def insert(connection: Connection, table: str, frame: pl.DataFrame, **keys: int) -> None:
    """Append by column name, with the same `keys` in every row."""
    constants = "".join(f"{value:d} as {name}, " for name, value in keys.items())
    # Each of a frame's chunks would end in a short row group, and the commit would write them all again.
    for portion in frame.iter_slices(_PORTION):
        with offered(connection, portion.rechunk()) as rows:
            connection.execute(f"insert into {table} by name select {constants}* from {rows}")


@contextmanager
def little_memory(connection: Connection, frame: pl.DataFrame) -> Iterator[None]:
    """While `frame` is written, let DuckDB keep only what it is working on, and not all that it has written."""
    if not scalar(connection, "select getvariable('relstore_has_own_settings')"):
        yield  # the settings belong to the program's own connection
        return
    row_group = frame.estimated_size() * min(1, _ROW_GROUP / frame.height)
    # Each thread holds a row group as it came, and as it goes to the file.
    connection.execute(f"set memory_limit = '{int(_WORKING_MEMORY + 2 * cores() * row_group)}B'")
    yield
    connection.execute("reset memory_limit")


def insert_row(connection: Connection, table: str, /, **values: Any) -> None:
    """Columns that are left out are NULL."""
    columns, places = ", ".join(map(quote, values)), ", ".join("?" * len(values))
    connection.execute(f"insert into {table} ({columns}) values ({places})", [*map(plain, values.values())])


def plain(value: Any) -> Any:
    """NumPy's numbers and booleans as Python's, which are all that DuckDB takes."""
    return value.item() if hasattr(value, "dtype") else value


@contextmanager
def transaction(path: Path, *, write: bool, wait: float | None = None) -> Iterator[Connection]:
    """Commits if the block ends without an error. `wait` is the most seconds to wait for the lock."""
    if path.is_dir():
        raise StoreError(f"{str(path)!r} is a folder, and a store is one file. Name that with --db.")
    if not path.is_file():
        raise StoreError(
            f"There is no store at {str(path)!r}. Ingest a file first, or name another with --db."
        )
    connection = _connect(path, write, LOCK_WAIT if wait is None else wait)
    try:
        # In a Jupyter without ipywidgets the bar is off, and cannot even be set to that.
        if scalar(connection, "select current_setting('enable_progress_bar')"):
            connection.execute("set enable_progress_bar = false")
        connection.execute("begin" if write else "begin transaction read only")
        yield connection
        if write:
            _commit(connection, path)
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except (duckdb.Error, pl.exceptions.ComputeError) as error:
        why = reason(error)
        failed = f"Could not {'write to' if write else 'read'} {str(path)!r}: {why.rstrip('.')}."
        kept = " Earlier tables and runs are unchanged." if write else ""
        kind = TooLargeError if isinstance(error, duckdb.OutOfMemoryException) else StoreError
        raise kind(failed + kept + disk_advice(why)) from error
    finally:
        with suppress(duckdb.Error):
            connection.close()  # rolls back whatever was not committed


def _commit(connection: Connection, path: Path) -> None:
    """Once this returns the change is stored, and if it raises an error of DuckDB's it is not."""
    with uninterrupted():
        try:
            connection.execute("commit")
        except duckdb.Error as error:
            # The change is safe in the log. Only moving it from there into the file failed.
            if "COMMIT succeeded" not in str(error):
                raise
            logging.getLogger("relstore").warning(
                f"The change is stored, but only in {f'{path}.wal'!r}: keep that file with the store. "
                f"The store itself could not take it ({str(error).rpartition(': ')[2]}).{disk_advice(str(error))}"
            )
        commits.record()


def refuse_own_connection(path: Path) -> None:
    """Fail before the work, not after it, if this program's own connection would stop the write."""
    with suppress(duckdb.Error):  # another process may well let go in time
        _open(path, write=True).close()


def reason(error: Exception) -> str:
    return str(error).removeprefix("got external error: ").strip()


def _connect(path: Path, write: bool, wait: float) -> Connection:
    began, told = time.monotonic(), False
    while True:
        try:
            return _open(path, write)
        except duckdb.ConnectionException:
            holder = f"another thread of this process (PID {os.getpid()})"
        except duckdb.Error as error:
            if "Could not set lock" not in str(error) and "already open in" not in str(error):
                raise _unusable(path, error) from error
            found = _HOLDER.search(str(error))
            holder = (found.group(1) or found.group(2)) if found else "another process"
        waited = time.monotonic() - began
        if waited >= wait:
            raise StoreLockedError(
                f"{str(path)!r} is locked by {holder}. Close that connection, then try again."
            )
        if waited >= LOCK_WAIT and not told:
            logging.getLogger("relstore").warning(
                f"The work is done. Waiting for {holder} to close the store."
            )
            told = True
        time.sleep(_RETRY_AFTER)


def _shared(path: Path, write: bool) -> Connection:
    """The program has the file open itself, so its database is shared, with its settings."""
    for read_only in (False,) if write else (False, True):
        with suppress(duckdb.ConnectionException, duckdb.ResourceInUseException):
            return duckdb.connect(str(path), read_only=read_only)
    raise StoreLockedError(
        f"This program has {str(path)!r} open itself: read-only, attached, or with settings of its own. "
        "Close that connection, or open it with a plain duckdb.connect(path)."
    )


def _open(path: Path, write: bool) -> Connection:
    try:
        # The prefix stops DuckDB from opening a CSV file, or fetching an extension for SQLite.
        connection = duckdb.connect(f"duckdb:{path}", read_only=not write)
    except duckdb.ResourceInUseException:
        return _shared(path, write)
    connection.execute("set autoinstall_known_extensions = false")
    connection.execute(f"set threads = {cores()}; set write_buffer_row_group_count = 1")
    connection.execute("set variable relstore_has_own_settings = true")
    # DuckDB names its folder for spilling after the prefixed path, which is none.
    if scalar(connection, "select starts_with(current_setting('temp_directory'), 'duckdb:')"):
        parent = path.parent if os.access(path.parent, os.W_OK) else Path(tempfile.gettempdir())
        connection.execute("set temp_directory = ?", [str(parent / f".relstore-{uuid.uuid4().hex}")])
    # On ids, FSST is as small as a dictionary, and two to three times as fast to write and to read.
    connection.execute("set disabled_compression_methods = 'dictionary,alprd'")
    # A commit then writes its rows once, into the file, and not first into the log.
    connection.execute("set checkpoint_threshold = '1KB'")
    return connection


def _unusable(path: Path, error: duckdb.Error) -> StoreError:
    if "not a valid DuckDB database" in str(error):
        return StoreError(
            f"{str(path)!r} is not a relstore store, and was left untouched. Name another file with --db."
        )
    advice = disk_advice(str(error))
    if re.search("Could not read enough bytes|Corrupt database", str(error)):
        advice = " The file is cut short or damaged, as by a copy that did not finish. Copy it again."
    return StoreError(f"Could not open {str(path)!r}: {reason(error).rstrip('.')}.{advice}")
