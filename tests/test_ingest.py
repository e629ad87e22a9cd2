"""The ingest command, run as users run it, and checked in the store by plain DuckDB."""

import subprocess
import sys

import duckdb
import pytest

from relstore.errors import OptionError


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def ingest(*arguments, stdin=""):
    line = [sys.executable, "-c", "from relstore.cli import main; main()", "ingest", "--db", "s.duckdb"]
    return subprocess.run([*line, *arguments], input=stdin, capture_output=True, encoding="utf-8")


def stored(table):
    name = table.replace('"', '""')
    with duckdb.connect("s.duckdb", read_only=True) as connection:
        return connection.sql(f'select * from "{name}" order by all').fetchall()


def test_roll_calls_with_keys_codes_and_a_condition(tmp_path):
    (tmp_path / "S1.csv").write_text("term,roll,member,cast\n1,1,007,1\n1,2,007,6\n1,1,8,9\n1,1,99910,1\n")
    options = (
        "--object member --setting term,roll --value cast --recode 1,2,3=1 --recode 4,5,6=-1 --recode 9=0"
    )
    result = ingest("S1.csv", *options.split(), "--where", "member <> 99910")
    assert (result.returncode, result.stdout) == (0, "")
    assert "2 objects, 2 settings" in result.stderr
    assert stored("S1") == [("007", "1|1", 1), ("007", "1|2", -1), ("8", "1|1", 0)]


def test_links_from_standard_input():
    assert ingest("-", "--name", "knows", stdin="source,target\na,b\nb,a\na,b\na,a\n").returncode == 0
    assert stored("knows") == [("a", "b", 1)]


def test_a_refused_append_stores_nothing(cli):
    command, header = ("ingest", "-", "--name", "t", "--db", "s.duckdb"), "object,setting,value\n"
    cli(*command, input=header + "a,x,2\n")
    for rows, cause in [("b,x,1\na,x,3\n", "--duplicates"), ("b,x,1\nc,x,abc\n", "row 3, column 'value'")]:
        assert cause in cli(*command, "--append", input=header + rows, code=1).stderr
        assert stored("t") == [("a", "x", 2)]
    cli(*command, "--append", "--duplicates", "sum", input=header + "a,x,3\n")
    assert stored("t") == [("a", "x", 5)]


def test_names_and_ids_stay_text(tmp_path):
    name = 'it\'s "a"; <script>'
    (tmp_path / "g1.csv").write_text("name,x\nwrong,1\n")
    (tmp_path / "g[1].csv").write_text("name,'; drop table t\n<script>\x1b[31m,1\nidle\x1b[31m,\n")
    result = ingest("g[1].csv", "--wide", "--name", name)
    assert "\x1b" not in result.stderr
    assert stored(name) == [
        ("<script>\x1b[31m", "'; drop table t", 1),
        ("idle\x1b[31m", "'; drop table t", 0),
    ]


def test_a_reserved_name_leaves_no_store_behind(store, women):
    with pytest.raises(OptionError, match="--name"):
        store.ingest(women, name="runs")
    assert not store.path.exists()
