"""Tables and runs in the store, and the user's own things beside them."""

import json
import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest
from conftest import FIXTURES
from literal import B, long
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import relstore
from relstore.storage.schema import VIEWS

CITES = pl.DataFrame({"source": ["Evelyn", "Laura", "Nora"], "target": ["Laura", "Theresa", "Stranger"]})


def sql(statement, path="relstore.duckdb"):
    with duckdb.connect(path) as connection:
        return connection.execute(statement).fetchall()


def test_the_same_content_changes_nothing_and_other_content_is_refused(store, women):
    store.ingest(women, name="women")
    store.solve()
    for options in ({}, {"replace": True}, {"append": True}):
        assert "nothing changed" in store.ingest(women.reverse(), name="Women", **options)[-1]
    with pytest.raises(relstore.StoreError, match="--replace or --append"):
        store.ingest(women.head(50), name="women")
    assert store.query("select (select count(*) from women), stale from runs").row(0) == (89, False)


@pytest.mark.parametrize("change", ["append", "replace", "drop"])
def test_stale_runs_still_give_their_answers(store, women, change):
    store.ingest(women.head(70), name="women")
    before = store.solve()
    pairs = store.query("from similarities order by all")
    if change == "drop":
        store.drop("women")
    else:
        store.ingest(women.tail(19), name="women", **{change: True})
        assert store.query("select count(*) from women").item() == (89 if change == "append" else 19)
    after = store.result()
    assert after.stale and store.query("select stale from runs").item()
    assert_frame_equal(store.query("from similarities order by all"), pairs)
    assert_frame_equal(after.explain("Evelyn", "Laura"), before.explain("Evelyn", "Laura"))


def test_no_lock_is_held_while_solving_and_a_change_meanwhile_makes_the_run_stale(store, women):
    store.ingest(women, name="women")
    women.head(60).write_csv("women.csv")
    writers = []

    def write_from_another_process(step, done):
        if step == "Solving" and not writers:
            writers.append(
                subprocess.run([sys.executable, "-m", "relstore", "ingest", "women.csv", "--replace"])
            )

    assert store.solve(progress=write_from_another_process).stale
    assert writers[0].returncode == 0


def test_solving_a_name_again_replaces_that_run_alone(store, women):
    store.ingest(women, name="women")
    store.solve(name="other", measure="cosine")
    store.solve()
    store.solve(rounds=2, top=3)
    assert store.query("select run, rounds from runs order by run").rows() == [
        ("default", 2),
        ("other", None),
    ]
    counts = "select count(*) from {} where mode = 'object' group by run order by run"
    assert store.query(counts.format("neighbors")).to_series().to_list() == [54, 180]
    assert store.query(counts.format("similarities")).to_series().to_list() == [324, 324]
    store.drop("other")
    assert store.query("select count(*) from _relstore_profiles").item() == 0


def test_regrouping_keeps_the_similarities(store, women, cli):
    store.ingest(women, name="women")
    before = store.solve(measure="generalized")
    cli("cluster", "--clusters", 3, "--method", "ward", "--mode", "object")
    after = store.result()
    assert_frame_equal(after.neighbors(), before.neighbors())
    assert_frame_equal(after.clusters("setting"), before.clusters("setting"))
    assert (after.options.method, after.options.clusters) == ("ward", 3)
    assert set(after.clusters().filter(cluster=3)["id"]) == {"Dorothy", "Pearl"}
    assert store.query("select (select count(*) from merges), (select count(*) from blocks)").row(0) == (
        17,
        6,
    )


def test_a_plain_solve_picks_the_only_relation_and_mentions_links(store, women):
    store.ingest(CITES, name="cites")
    assert store.solve().modes == ("object",)
    store.ingest(women, name="women")
    assert "--links cites" in repr(store.solve())
    store.ingest(long(B), name="b")
    with pytest.raises(relstore.OptionError, match="'b', 'women'"):
        store.solve()


def test_where_filters_rows_and_can_look_at_other_tables(store, women):
    store.ingest(women, name="women")
    store.ingest(pl.DataFrame({"id": ["Flora", "Olivia"], "year": 1936}), name="left_town", attributes=True)
    expected = relstore.solve(women.filter(~pl.col("object").is_in(["Flora", "Olivia"]))).similarities()
    for where in ("object not in ('Flora', 'Olivia')", "object not in (select id from left_town)"):
        assert_frame_equal(store.solve(where=where).similarities(), expected)


@pytest.mark.parametrize("keep_open", [False, True])
def test_a_view_in_the_users_own_database(keep_open):
    own = duckdb.connect("shop.duckdb")
    own.execute(
        """create table sales as select i % 12 as customer, i % 7 as product, i % 5 + 1 as units from range(50) t(i);
           create view recent as from sales; create table notes as select 'keep me' as note"""
    ).fetchall()
    if not keep_open:
        own.close()
    store = relstore.open("shop.duckdb")
    result = store.solve("recent", object="customer", setting="product", value="units")
    assert result.ids().to_list() == list(range(12)) == store.result().ids().to_list()
    for attempt in (lambda: store.drop("notes"), lambda: store.ingest(long(B), name="Notes", replace=True)):
        with pytest.raises(relstore.StoreError, match="did not"):
            attempt()
    own.close()
    assert sql(
        "select note, (select count(*) from sales), (select count(*) from clusters) from notes", "shop.duckdb"
    ) == [("keep me", 50, 19)]


def test_the_programs_own_read_only_connection_stops_a_solve_at_once(store, women):
    store.ingest(women, name="women")
    with duckdb.connect(store.path, read_only=True):
        assert store.query("from women").height == 89
        with pytest.raises(relstore.StoreLockedError, match="open itself"):
            store.solve(progress=lambda step, done: step == "Reading" or pytest.fail("it began to solve"))


def test_threads_can_share_a_store(store, women):
    store.ingest(women, name="women")
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda rounds: store.solve(name=f"round {rounds}", rounds=rounds), (1, 2, 3)))
    assert store.query("select rounds from runs order by 1").to_series().to_list() == [1, 2, 3]


def test_links_do_not_bring_back_what_a_filter_left_out(store, women):
    store.ingest(women, name="women")
    store.ingest(CITES, name="cites")
    result = store.solve(links="cites", where="object <> 'Laura'")
    assert len(result.ids()) == 17 and "links of 2 ids" in repr(result)


def test_the_users_own_table_named_like_a_view_is_left_alone(store):
    sql("create table clusters as select 1 as mine; create table t as select 1 as object, 2 as setting")
    with pytest.raises(relstore.StoreError, match="'clusters'"):
        store.solve()
    assert sql("select table_name from duckdb_tables() order by 1") == [("clusters",), ("t",)]


def test_a_table_that_the_user_made_again_is_theirs(store):
    store.ingest(long(B), name="b")
    sql("drop table b; create table b as select 42 as mine")
    with pytest.raises(relstore.StoreError, match="did not"):
        store.drop("b")


def test_a_table_spoiled_by_sql_is_refused(store):
    store.ingest(long(B), name="b")
    sql("insert into b from b limit 1")
    with pytest.raises(relstore.InputError, match="repeated pair"):
        store.solve()


@pytest.mark.parametrize(
    "command",
    [
        "info",
        "solve",
        "cluster",
        "similar a",
        "explain a b",
        "evaluate a.b",
        "query select(1)",
        "drop a",
        "export runs r.csv",
    ],
)
def test_read_commands_never_create_a_store(cli, command):
    assert "no store" in cli(*command.split(), code=1).stderr
    assert not list(Path().iterdir())


@pytest.mark.parametrize("kind", ["csv", "empty", "sqlite", "newer"])
def test_other_files_are_refused_untouched(cli, kind):
    path = Path("other.csv" if kind == "csv" else "other.db")
    if kind == "sqlite":
        sqlite3.connect(path).execute("create table t (a)").connection.close()
    elif kind == "newer":
        relstore.open(path).ingest(long(B), name="b")
        sql("update _relstore_format set version = 99", path)
    else:
        path.write_text("a,b\n1,2\n" * (kind == "csv"))
    before = path.read_bytes()
    for command in (["ingest", FIXTURES / "southern_women.csv"], ["solve"], ["info"]):
        assert "untouched" in cli(*command, "--db", path, code=1).stderr
    assert path.read_bytes() == before and list(Path().iterdir()) == [path]


def test_queries_cannot_write(store, women):
    store.ingest(women, name="women")
    for statement in ("drop table women", "commit; drop table women"):
        with pytest.raises(relstore.RelstoreError):
            store.query(statement)
    assert store.query("select count(*) from women").item() == 89


def test_every_view_and_column_has_a_comment(store):
    store.ingest(long(B), name="b")
    views = store.query(
        "select view_name, comment from duckdb_views() where not internal and view_name not like '\\_%' escape '\\'"
    )
    assert set(views["view_name"]) == set(VIEWS) and not views["comment"].has_nulls()
    columns = store.query(
        "select comment from duckdb_columns() where list_contains(?, table_name)", [list(VIEWS)]
    )
    assert columns.height > 60 and not columns["comment"].has_nulls()


_PLAIN_CLIENT = """
import json, sys, duckdb
attached = duckdb.connect()
attached.execute("create table _relstore_entities as select 1 as decoy").fetchall()
attached.execute("attach 'relstore.duckdb' as other (read_only)").fetchall()
def read(connection, prefix):
    counts = {view: len(connection.execute(f"from {prefix}{view}").fetchall()) for view in sys.argv[1:]}
    pairs = connection.execute(f"select similarity from {prefix}similarities order by run, mode, a, b")
    return [counts, pairs.fetchall()]
answers = [read(attached, "other.")]
attached.close()
print(json.dumps([*answers, read(duckdb.connect("relstore.duckdb", read_only=True), "")]))
assert "relstore" not in sys.modules
"""


# .ci/run names an interpreter that has DuckDB 1.x.
@pytest.mark.parametrize("python", [sys.executable, *os.environ.get("RELSTORE_OLD_CLIENTS", "").split()])
def test_a_plain_client_reads_every_view(store, women, python):
    store.ingest(women, name="women")
    store.ingest(CITES, name="cites")
    store.solve(method="average")
    store.solve(name="jaccard", measure="jaccard")
    store.solve(name="pearson", measure="pearson", links="cites")
    store.solve(name="hybrid", links="cites")
    printed = subprocess.run([python, "-c", _PLAIN_CLIENT, *VIEWS], stdout=subprocess.PIPE, check=True).stdout
    expected = store.query("select similarity from similarities order by run, mode, a, b").to_numpy()
    for counts, similarities in json.loads(printed):
        assert counts == {view: store.query(f"select count(*) from {view}").item() for view in VIEWS}
        assert all(counts[view] for view in ("runs", "similarities", "profiles", "merges", "entities"))
        assert_allclose(np.array(similarities, float), expected, atol=1e-6)


@pytest.mark.parametrize("rule", [None, "mean", "max"])
def test_an_appended_value_takes_the_place_of_an_absent_one(store, rule):
    first = pl.DataFrame({"object": ["a", "b", "c"], "setting": "x", "value": [1, None, None]})
    store.ingest(first, name="t")
    for id in "bc":
        store.ingest(first.filter(object=id).with_columns(value=-4), name="t", append=True, duplicates=rule)
    assert store.query("select value from t order by object")["value"].to_list() == [1, -4, -4]


def test_a_result_that_is_saved_after_its_table_changed_is_stale(store, women):
    store.ingest(women, name="women")
    solved, loaded = store.solve(), store.result()
    store.save(loaded, "before")
    assert not store.result("before").stale
    store.ingest(women.head(30), name="women", replace=True)
    store.save(solved.cluster(clusters=3), "solved")
    store.save(loaded, "loaded")
    assert store.query("select stale from runs")["stale"].to_list() == [True] * 4
    elsewhere = relstore.open("elsewhere.duckdb")
    elsewhere.save(solved)
    assert not elsewhere.result().stale


def test_tables_of_the_users_with_other_names_and_types(store, women, cli):
    with duckdb.connect(store.path) as connection:
        source = str(FIXTURES / "southern_women.csv")
        connection.execute("create table t as select *, interval 1 day as wait from read_csv(?)", [source])
        connection.execute("create table friends as select 'Evelyn' as a, 'Nora' as b, 2 as n")
    cli("solve", "t", "--links", "friends", "--source", "a", "--target", "b", "--weight", "n")
    expected = relstore.solve(women, links=pl.DataFrame({"source": ["Evelyn"], "target": ["Nora"]}))
    assert_allclose(store.result().matrix(), expected.matrix(), atol=1e-6)
