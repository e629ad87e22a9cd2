"""The terminal, and files for other programs."""

import csv
import io
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest
from conftest import FIXTURES
from literal import long, planted
from numpy.testing import assert_allclose

from relstore.cli import main

AWKWARD = ["=1+1", "-5", "@x", 'O\'Neil "Jr"; drop', "<script>&", "\x1b[31mred", "a,b\nc", "東京"]


@pytest.fixture
def solved(cli, ready_store):
    cli("ingest", FIXTURES / "southern_women.csv")
    return cli("solve")


@pytest.fixture
def awkward(store):
    store.ingest(long(planted(2, 8, 10, 0.9, 0.2)[0], AWKWARD), name='it\'s; "odd"')
    return store.solve(name="o'clock")


def test_the_summary_says_what_was_solved_and_its_query_runs(solved, cli):
    assert solved.stdout == ""
    for fact in (
        "18 objects, 14 settings, 89 ties",
        "logtfidf weighting, round 2",
        "18 objects fall into 2 groups of 9 each.",
        "--rounds 2",
    ):
        assert fact in solved.stderr
    assert "Brenda" in cli(*shlex.split(solved.stderr.partition("Try: relstore")[2])).stdout
    assert cli("solve", "--quiet").output == ""


def test_every_command_has_an_example_and_is_in_the_manual(cli):
    manual = (FIXTURES.parent / "docs" / "commands.md").read_text()
    for name in main.list_commands(None):
        assert f"relstore {name}" in cli(name, "--help").stdout.partition("Example")[2]
        assert f"`{name}" in manual


def test_help_imports_nothing_heavy():
    code = "import sys; sys.argv[0] = 'relstore'; from relstore.cli import main; "
    code += "main(['--help'], standalone_mode=False); "
    code += "assert not {'numpy', 'scipy', 'polars', 'duckdb'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


@pytest.mark.parametrize(
    ("command", "code", "hint"),
    [
        ("similar Evelin", 1, "'Evelyn'"),
        ("similar E8", 1, "mode 'setting'"),
        ("solve southern_woman", 1, "'southern_women'"),
        ("similar Nora --run defualt", 1, "'default'"),
        ("export cluster out.csv", 1, "'clusters'"),
        ("slove", 2, "'solve'"),
        ("solve --hops 2", 2, "--hybrid smooth"),
        ("query selec", 1, "query failed"),
        ("export runs nowhere/out.csv", 1, "Could not write"),
    ],
)
def test_mistakes_get_a_hint_and_an_exit_code(solved, cli, command, code, hint):
    outcome = cli(*command.split(), code=code)
    assert hint in outcome.stderr and outcome.stdout == ""


def test_names_and_labels_come_from_attribute_tables(solved, cli, store):
    ids = store.result().clusters()
    ids.with_columns(name="Ms " + pl.col("id")).rename({"cluster": "clique"}).write_csv("people.csv")
    cli("ingest", "people.csv", "--attributes")
    cli("solve", "--name", "rival", "--measure", "cosine", "--clusters", 5)
    for top in (3, 15):
        rows = json.loads(cli("similar", "Evelyn", "--top", top, "--format", "json").stdout)
        assert [row["name"] for row in rows] == [f"Ms {row['neighbor']}" for row in rows] and len(rows) == top
    ours, rival = json.loads(cli("evaluate", "people.clique", "--format", "json").stdout)
    assert [ours[score] for score in ("f_measure", "accuracy", "nmi", "adjusted_rand")] == pytest.approx(
        [1] * 4
    )
    assert rival["run"] == "rival" and rival["nmi"] < 0.9 and 0.5 < ours["same_label_neighbors"] <= 0.8


def test_a_stale_run_is_flagged_when_it_is_used(solved, cli):
    cli("drop", "southern_women")
    for command in ("similar Nora", "explain Nora Flora", "cluster", "export clusters out.csv"):
        assert "is stale" in cli(*command.split()).stderr


@pytest.mark.parametrize("style", ["table", "csv", "json"])
def test_a_query_prints_any_type(solved, cli, style):
    values = (
        "interval 1 day, [interval 2 day], now(), 1.5, {'a': 1}, 'x'::blob, uuid(), sum(7), null, map {1: 2}"
    )
    assert "1 day" in cli("query", f"select {values}, 1 a, 2 a", "--format", style).stdout


def test_explain_adds_up(solved, cli, store):
    rows = json.loads(cli("explain", "Evelyn", "Nora", "--format", "json").stdout)
    assert sum(row["contribution"] for row in rows if row["kind"] != "remainder") == pytest.approx(
        store.result().similarity("Evelyn", "Nora"), abs=1e-5
    )
    assert {row["kind"] for row in rows} == {"shared", "similar", "remainder"}


def test_text_stays_text_in_the_terminal(awkward, cli):
    table = cli("query", "select id, cluster from clusters where mode = 'object'", color=True).stdout
    assert "\x1b" not in table and "\\x1b[31mred" in table and len(table.splitlines()) == 10
    assert len({len(line) + 2 * ("東京" in line) for line in table.splitlines()}) == 1
    assert len(json.loads(cli("similar", AWKWARD[3], "--format", "json").stdout)) == 7
    assert "\x1b" not in cli("similar", "\x1b[31mre", code=1, color=True).output


def test_csv_is_safe_for_spreadsheets_and_parquet_is_exact(awkward, cli):
    safe = {f"'{id}" if id in ("=1+1", "@x") else id for id in AWKWARD}
    for file in ("out.csv", "out[1].parquet"):
        cli("export", "embeddings", file, "--mode", "object")
    assert set(pl.read_parquet("out[1].parquet", glob=False)["id"]) == set(AWKWARD)
    exported = pl.read_csv("out.csv")
    assert set(exported["id"]) == safe and len(json.loads(exported["vector"][0])) == awkward.rank
    printed = cli("query", "select id from entities where mode = 'object'", "--format", "csv").stdout
    assert {row["id"] for row in csv.DictReader(io.StringIO(printed))} == safe


def test_a_square_matrix(awkward, cli, monkeypatch):
    cli("export", "similarities", "square.csv", "--square")
    header, *rows = csv.reader(io.StringIO(Path("square.csv").read_text()))
    assert header == ["", *(row[0] for row in rows)] and "'=1+1" in header
    assert_allclose([[float(cell) for cell in row[1:]] for row in rows], awkward.matrix(), atol=1e-6)
    monkeypatch.setattr("relstore._util.memory.fits", lambda needed: False)
    assert "8 × 8" in cli("export", "similarities", "square.csv", "--square", code=1).stderr
    assert len(list(csv.reader(io.StringIO(Path("square.csv").read_text())))) == 9


def test_graphml(awkward, cli):
    cli("export", "neighbors", "graph.graphml")
    root = ElementTree.parse("graph.graphml")
    nodes, edges = (root.findall(f".//{{*}}{tag}") for tag in ("node", "edge"))
    ids = {node.get("id") for node in nodes}
    assert ids == {id.replace("\x1b", "␛") for id in AWKWARD}
    weights = [float(edge.find("{*}data[@key='weight']").text) for edge in edges]
    alike = awkward.neighbors().filter(pl.col("similarity") > 0)
    assert min(weights) > 0 and len(edges) == alike.height < 56
    assert {edge.get("target") for edge in edges} == ids


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_every_view_exports(solved, cli, store, suffix):
    from relstore.storage.schema import VIEWS

    for view in (*VIEWS, "southern_women"):
        cli("export", view, f"out{suffix}")
        rows = (pl.read_csv if suffix == ".csv" else pl.read_parquet)(f"out{suffix}").height
        assert rows == (324 if view == "similarities" else store.query(f"select count(*) from {view}").item())


def test_completion_knows_commands_and_runs(solved, cli):
    assert "_RELSTORE_COMPLETE" in cli("completion", "bash").stdout
    for words, expected in (("relstore so", "solve"), ("relstore similar x --run d", "default")):
        asking = {
            "_RELSTORE_COMPLETE": "bash_complete",
            "COMP_WORDS": words,
            "COMP_CWORD": str(words.count(" ")),
        }
        assert cli(env=asking, prog_name="relstore").stdout.strip() == f"plain,{expected}"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_progress_shows_only_on_a_terminal(solved):
    import pty

    ours, theirs = pty.openpty()
    subprocess.run([sys.executable, "-m", "relstore", "solve"], stderr=theirs, check=True)
    assert "Solving…" in os.read(ours, 100_000).decode() and "Solving" not in solved.stderr
    os.close(ours), os.close(theirs)


def test_json_has_no_infinity(cli):
    cli("ingest", FIXTURES / "southern_women.csv")
    printed = cli("query", "select 1 / 0 as a, 0 / 0 as b, 0.5::float as c", "--format", "json").stdout
    assert json.loads(printed) == [{"a": None, "b": None, "c": 0.5}]
