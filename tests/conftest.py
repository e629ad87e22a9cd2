import compileall
from pathlib import Path

import numpy as np  # noqa: F401 (loads BLAS before it is limited)
import polars as pl
import pytest
from click.testing import CliRunner
from threadpoolctl import threadpool_limits

import relstore
from relstore.cli import main
from relstore.ingest.formats import read_files
from relstore.ingest.tidy import Layout, tidy

FIXTURES = Path(__file__).parent.parent / "fixtures"


def pytest_configure():
    """Where Python is told to write no bytecode, each process that a test starts would compile the package anew."""
    compileall.compile_dir(Path(relstore.__file__).parent, quiet=2)


@pytest.fixture(autouse=True, scope="session")
def one_blas_thread():
    """On small dense matrices, BLAS threads only wait for each other."""
    with threadpool_limits(1, user_api="blas"):
        yield


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """Every test runs in an empty folder, with the default store there."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("RELSTORE_DB", raising=False)


@pytest.fixture
def store(own_folder):
    return relstore.open()


@pytest.fixture(scope="session")
def empty_store_bytes(tmp_path_factory):
    made = relstore.open(tmp_path_factory.mktemp("empty") / "store.duckdb")
    made.ingest(pl.DataFrame({"object": [1], "setting": [1]}), name="t")
    made.drop("t")
    return made.path.read_bytes()


@pytest.fixture
def ready_store(store, empty_store_bytes):
    """The default store already exists, since making one takes longer than most small ingests."""
    store.path.write_bytes(empty_store_bytes)


@pytest.fixture
def women():
    return pl.read_csv(FIXTURES / "southern_women.csv")


@pytest.fixture
def read(tmp_path):
    def table(text, **options):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return tidy(read_files([tmp_path / "t.csv"]), Layout(**options))

    return table


@pytest.fixture
def cli():
    """Runs a command, and checks its exit code."""

    def run(*arguments, code=0, **options):
        outcome = CliRunner().invoke(
            main, [str(each) for each in arguments], catch_exceptions=False, **options
        )
        assert outcome.exit_code == code, outcome.output
        return outcome

    return run
