"""Kills, full disks and locks leave the store whole."""

import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import duckdb
import polars as pl
import pytest
from literal import long, planted
from test_migration import plain_rows, unpack_format_1

import relstore
from relstore.storage import connection, schema

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and signals")

COMPARED = {
    "runs": ["run", "parameters"],
    "entities": ["run", "id", "x"],
    "clusters": ["run", "id", "cluster"],
}

# Runs a command again and again in forked children, each of which gets the signal one step later: before
# each statement that it sends to DuckDB, and then a moment into the commit and the closing checkpoint.
_INTERRUPTER = """
import os, shutil, signal, sys, threading
import duckdb, scipy.sparse.csgraph, scipy.sparse.linalg
import relstore.api.ingesting, relstore.api.stored_tables, relstore.cli.ingest, relstore.cli.solve
from relstore.cli import main

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits SIG_IGN
number, attempts, command = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]

class Counting:
    def __init__(self, real):
        self.real = real
    def __getattr__(self, name):
        if name in ("execute", "close"):
            global left
            left -= 1
            if left == 0 and delay is None:
                os.kill(os.getpid(), number)
            elif left == 0:
                threading.Timer(delay, os.kill, [os.getpid(), number]).start()
        return getattr(self.real, name)
    def __enter__(self):
        return self.real
    def __exit__(self, *error):
        self.real.close()

def attempt(steps, after):
    global left, delay
    name = f"try-{steps}-{after}.duckdb"
    shutil.copy("relstore.duckdb", name)
    if not (child := os.fork()):
        left, delay, connect = steps, after, duckdb.connect
        duckdb.connect = lambda *a, **k: Counting(connect(*a, **k))
        try:
            main([*command, "--db", name, "--quiet"])
        except SystemExit as stop:
            open("steps", "w").write(str(steps - left))
            os._exit(stop.code)
        except KeyboardInterrupt:
            os._exit(130)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

assert attempt(10**6, None) == 0
total = int(open("steps").read())
points = [(steps, None) for steps in range(total, 0, -(total // attempts))]
points += [(steps, after) for steps in (total - 1, total) for after in (0.001, 0.005) if number == 9]
print(*(attempt(*point) for point in points))
"""


def contents(path):
    store = relstore.open(path)
    with schema.reading(store.path):  # so that the reads share one connection
        tables = [
            store.query(f"from {name} order by all").rows() for name in ("ties", "neighbors", "clusters")
        ]
        return (
            tables,
            store.query("select run, rounds, stale from runs").rows(),
            store.result().matrix().tolist(),
        )


def distinct_attempts():
    """The stores that the attempts left. Many are the same to the byte, and one of those can stand for the rest."""

    def stored(path):
        return tuple(file.read_bytes() for file in sorted(Path().glob(f"{path}*")))

    return list({stored(path): path for path in Path().glob("try-*.duckdb")}.values())


@pytest.fixture
def solved(store):
    store.ingest(long(planted(2, 30, 20)[0]), name="ties")
    store.solve()
    long(planted(3, 60, 40)[0]).write_parquet("ties.parquet")
    return contents(store.path)


@pytest.mark.parametrize(
    ("number", "attempts"), [(signal.SIGKILL, 8), (signal.SIGINT, 3)], ids=["kill", "ctrl-c"]
)
@pytest.mark.parametrize("command", ["ingest ties.parquet --replace", "solve --rounds 2"])
def test_a_signal_at_any_point_leaves_the_old_or_the_new_store(solved, command, number, attempts):
    ran = subprocess.run(
        [sys.executable, "-c", _INTERRUPTER, str(int(number)), str(attempts), *command.split()],
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0 and "Traceback" not in ran.stderr, ran.stderr
    assert ran.stdout.split().count("-9" if number == signal.SIGKILL else "130") >= 2
    finished = contents("try-1000000-None.duckdb")
    found = [contents(path) for path in distinct_attempts()]
    assert finished != solved and solved in found
    assert all(each in (solved, finished) for each in found)
    for path in Path().glob("try-*.duckdb.wal"):
        assert relstore.open(path.with_suffix("")).solve(name="after").converged


def test_a_kill_during_migration_leaves_the_old_or_the_new_store(store):
    unpack_format_1(store.path)
    long([[1, 2]]).write_parquet("new.parquet")
    before = plain_rows(store.path, COMPARED)
    ran = subprocess.run(
        [sys.executable, "-c", _INTERRUPTER, "9", "10", "ingest", "new.parquet"],
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    states = set()
    for path in distinct_attempts():
        assert plain_rows(path, COMPARED) == before
        with duckdb.connect(path, read_only=True) as plain:
            names = {name for (name,) in plain.execute("show tables").fetchall()}
            (version,) = plain.execute("select version from _relstore_format").fetchone()
        states.add((version, "significance" in names, "_relstore_traits" in names, "new" in names))
    assert states == {(1, False, False, False), (2, True, True, True)}


@pytest.mark.parametrize("command", ["ingest big.parquet --name ties --replace", "solve --rounds 2 big"])
def test_a_full_disk_is_an_error_that_loses_nothing(store, solved, command):
    import resource

    big = long(planted(3, 1500, 300)[0] * planted(1, 1500, 300, seed=1)[0].cumsum(axis=0) ** 0.5)
    big.write_parquet("big.parquet")
    store.ingest(big, name="big")
    shutil.copy(store.path, "before.duckdb")
    ran = subprocess.run(
        [sys.executable, "-m", "relstore", *command.split()],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)),
    )
    assert ran.returncode == 1 and "free space" in ran.stderr and "Traceback" not in ran.stderr
    assert contents(store.path) == solved


def hold_lock():
    code = "import duckdb, sys; held = duckdb.connect('relstore.duckdb'); print(flush=True); sys.stdin.read()"
    holder = subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    holder.stdout.readline()
    return holder


def test_a_locked_store_names_the_holder(solved, cli, monkeypatch):
    monkeypatch.setattr(connection, "LOCK_WAIT", 0.2)
    with hold_lock() as holder:
        assert f"PID {holder.pid}" in cli("info", code=3).stderr
    assert "default" in cli("info").stdout


def test_a_finished_solve_outwaits_a_lock(store, solved, monkeypatch):
    monkeypatch.setattr(connection, "LOCK_WAIT", 0)
    holders = []

    def lock_before_saving(step, done):
        if step == "Saving":
            holders.append(hold_lock())
            threading.Timer(0.5, holders[0].communicate).start()

    store.solve(rounds=3, progress=lock_before_saving)
    assert holders and store.result().rounds == 3


def test_work_that_cannot_fit_is_refused_with_its_size(store, solved, monkeypatch):
    monkeypatch.setattr("relstore._util.memory.available_memory", lambda: 50e6)
    frame = long(planted(2, 3000, 20)[0])
    with pytest.raises(relstore.TooLargeError, match=r"3,000 × 3,000.*72\.0 MB.*neighbours"):
        relstore.solve(frame).matrix()
    with pytest.raises(relstore.TooLargeError, match="LIMIT"):
        store.query("from range(1000000000000)")
    pl.select(object=pl.int_range(1_000_000), setting=0, value=1).write_parquet("large.parquet")
    with pytest.raises(relstore.TooLargeError, match="Reading large.parquet.*--scheduler"):
        store.ingest("large.parquet")
    with pytest.raises(relstore.TooLargeError, match="MB.*--dimensions"):
        relstore.solve(long(planted(2, 3000, 1500, 0.01, 0)[0]).filter(value=1), rounds=2)


@pytest.mark.parametrize(
    "options", [{"method": "average", "measure": "cosine"}, {"rounds": 2}, {"measure": "lsa"}]
)
def test_a_large_table_is_refused_before_it_is_read(store, monkeypatch, options):
    store.ingest(pl.select(object=pl.int_range(30_000), setting=pl.int_range(30_000) % 500), name="t")
    monkeypatch.setattr("relstore._util.memory.available_memory", lambda: 50e6)
    monkeypatch.setattr("relstore.storage.table_reading._SLOW_TO_READ", 1000)
    monkeypatch.delattr("relstore.storage.table_reading.read_table")
    with pytest.raises(relstore.TooLargeError, match="not 30,000|--dimensions"):
        store.solve(**options)
