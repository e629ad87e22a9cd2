"""Whatever leaves relstore is whole and exact, and a failure names its true cause."""

import csv
import io
import json
import os
import shutil
import signal
import stat
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from conftest import FIXTURES
from literal import B, long

import relstore
from relstore.cli import main
from relstore.storage import connection, saving, schema

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs signals, limits and file modes")


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    store = relstore.open(tmp_path_factory.mktemp("template") / "women.duckdb")
    store.ingest(FIXTURES / "southern_women.csv", name="women")
    store.solve(measure="cosine")
    return store.path


@pytest.fixture
def solved(store, template):
    shutil.copy(template, store.path)
    return store


@contextmanager
def file_size_limit(size):
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@posix
@pytest.mark.parametrize(
    "command",
    [
        "ingest 30.parquet --name women --replace",
        "ingest 30.parquet --name women --append",
        "ingest 30000.parquet --name women --append",
        "solve --measure jaccard",
        "cluster --clusters 5",
        "drop default",
    ],
)
def test_on_a_full_disk_the_exit_code_says_whether_the_store_changed(solved, command):
    for rows in (30, 30_000):
        pl.select(object=pl.int_range(rows).hash().cast(str), setting=pl.lit("E1")).write_parquet(
            f"{rows}.parquet"
        )
    before = solved.info()
    with file_size_limit(solved.path.stat().st_size):
        outcome = CliRunner().invoke(main, command.split(), catch_exceptions=False)
    assert (outcome.exit_code == 0) == (not solved.info().equals(before)), outcome.stderr
    assert ("unchanged" in outcome.stderr) == (outcome.exit_code == 1)
    if Path(f"{solved.path}.wal").exists() and outcome.exit_code == 0:
        assert ".wal" in outcome.stderr


@pytest.mark.parametrize("error", [MemoryError, KeyboardInterrupt])
def test_a_failure_after_the_commit_says_that_the_change_stands(solved, cli, monkeypatch, error):
    def fail(*arguments):
        raise error

    code = 1 if error is MemoryError else 130
    monkeypatch.setattr(relstore.Result, "summary", fail)
    assert "stands" in cli("solve", "--measure", "jaccard", code=code).stderr
    monkeypatch.setattr(saving, "fit_views", fail)
    said = cli("solve", "--measure", "pearson", code=code).stderr
    assert "stands" not in said and "--dimensions" not in said
    assert solved.query("select measure from runs").item() == "jaccard"


def test_a_folder_and_half_a_store_are_named_as_such(solved, cli):
    assert "is a folder" in cli("info", "--db", ".", code=1).stderr
    os.truncate(solved.path, 20_000)
    assert "cut short" in cli("info", code=1).stderr


def test_only_the_disk_is_blamed_on_the_disk(solved):
    with pytest.raises(relstore.StoreError) as caught, schema.writing(solved.path) as held:
        held.execute("select error('something else')").fetchall()
    assert "something else" in str(caught.value) and "free space" not in str(caught.value)
    with pytest.raises(relstore.StoreError, match="folder exists"):
        solved.export("clusters", "nowhere/c.csv")
    with schema.writing(solved.path) as held:
        connection.insert_row(held, "_relstore_counts", clusters=np.int32(2), chosen=np.True_)


@posix
@pytest.mark.parametrize("suffix", [".parquet", ".csv"])
@pytest.mark.parametrize("square", [False, True])
def test_an_export_to_a_full_disk_blames_the_file_and_keeps_the_old_one(solved, suffix, square):
    file = Path(f"pairs{suffix}")
    file.write_text("old")
    with file_size_limit(100), pytest.raises(relstore.StoreError, match="write 'pairs.*free space"):
        solved.export("similarities", file, square=square)
    assert file.read_text() == "old" and len(list(Path().iterdir())) == 2


@posix
@pytest.mark.parametrize(
    "command", ["export clusters out.csv", "report out.html", "simulate ring out.parquet --replace"]
)
def test_a_replaced_file_keeps_its_mode_and_its_link(solved, cli, command):
    link = Path(next(word for word in command.split() if word.startswith("out.")))
    target = Path("private")
    target.write_text("old")
    target.chmod(0o600)
    link.symlink_to(target)
    cli(*command.split())
    assert (
        link.is_symlink() and target.read_bytes() != b"old" and stat.S_IMODE(target.stat().st_mode) == 0o600
    )


@posix
def test_a_named_pipe_is_fed_and_the_home_folder_is_found(solved, monkeypatch):
    monkeypatch.setenv("HOME", os.getcwd())
    os.mkfifo("pipe.csv")
    with open(os.open("pipe.csv", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        solved.export("women", "~/pipe.csv")
        assert len(pipe.readlines()) == 90 and Path("pipe.csv").is_fifo()


@posix
def test_sigterm_leaves_no_draft(store):
    with duckdb.connect(store.path) as own:
        own.execute("create view endless as from range(1e15::bigint) where hash(range) % 1000000 = 0")
    with subprocess.Popen([sys.executable, "-m", "relstore", "export", "endless", "out.csv"]) as export:
        while export.poll() is None and not list(Path().glob(".relstore-*/draft.csv")):
            time.sleep(0.02)
        export.terminate()
        with suppress(subprocess.TimeoutExpired):
            export.wait(20)
        export.kill()
    assert export.returncode == -signal.SIGTERM and list(Path.cwd().iterdir()) == [store.path]


@posix
def test_ctrl_c_stops_a_long_query(solved):
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        solved.query("select max(hash(range)) from range(10000000000)")


def test_rows_are_printed_in_utf8_whatever_the_system_uses(solved):
    command = [
        sys.executable,
        "-m",
        "relstore",
        "query",
        "select 'Łukasz' as a, 'Zoë' as b",
        "--format",
        "csv",
    ]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert done.stdout == "a,b\nŁukasz,Zoë\n".encode()


def test_exported_and_printed_csv_escape_alike(store, cli):
    texts = ["@ann", "'@ann", "''=1", "'tis", "-5", "-5x", "+1e3", "\u00a0=1", "\tx", "-٣", "a=b"]
    store.ingest(pl.DataFrame({"id": range(len(texts)), "=text": texts}), name="t", attributes=True)
    cli("export", "t", "t.csv")
    printed = cli("query", "from t", "--format", "csv").stdout
    exported = list(csv.reader(io.StringIO(Path("t.csv").read_text(encoding="utf-8"))))
    assert exported == list(csv.reader(io.StringIO(printed)))
    assert exported[0] == ["id", "'=text"]
    assert {"'@ann", "''@ann", "'tis", "-5", "'-5x"} <= {text for _, text in exported}


def test_every_type_can_be_queried_printed_and_exported(store, cli):
    with duckdb.connect(store.path) as own:
        own.execute("create view types as select * exclude (large_enum, empty_struct) from test_all_types()")
    for style in ("table", "csv"):
        assert "infinity" in cli("query", "from types", "--format", style).stdout
    largest = json.loads(cli("query", "from types", "--format", "json").stdout)[1]
    assert (largest["hugeint"], int(largest["uhugeint"])) == (2**127 - 1, 2**128 - 1)
    assert store.query("select 'infinity'::date, date '2020-01-02'").rows()[0][0] == "infinity"
    assert store.query("select sum(range), date '2020-01-02' from range(3)").dtypes == [pl.Int64, pl.Date]
    for file, read in (
        ("types.csv", lambda f: pl.read_csv(f, infer_schema=False)),
        ("types.parquet", pl.read_parquet),
    ):
        cli("export", "types", file)
        assert read(file)["uhugeint"][1] == str(2**128 - 1)


@pytest.mark.parametrize("kind", ["hugeint", "uhugeint", "bignum"])
def test_the_largest_integers_serve_as_ids(store, kind):
    first = 2**127 - 100 if kind == "hugeint" else 2**128 - 100
    with duckdb.connect(store.path) as own:
        rows = ", ".join(f"('{first + int(o)}'::{kind}, '{s}', {v})" for o, s, v in long(B).rows())
        own.execute(f"create table t as from (values {rows}) t(object, setting, value)")
    store.solve("t", measure="cosine")
    ids = store.query("select id from entities where mode = 'object'")["id"]
    assert sorted(map(int, ids)) == [first + row for row in range(len(B))]


def test_a_query_can_spill_to_disk(solved):
    sort = "select max(n) from (select row_number() over (order by md5(range::varchar)) as n from range(1000000))"
    assert solved.query(f"set memory_limit = '30MB'; set threads = 1; {sort}").item() == 1_000_000
    assert list(Path.cwd().iterdir()) == [solved.path]


def test_a_query_cannot_write_through_the_programs_own_connection(solved):
    with duckdb.connect(solved.path), pytest.raises(relstore.InputError, match="only read"):
        solved.query("commit; drop table women")
