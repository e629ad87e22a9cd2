"""A stored run stays, says how it was made, and knows when its tables have changed."""

import os

import duckdb
import polars as pl
import pytest
from literal import B, long
from test_migration import unpack_format_1

import relstore
from relstore.storage import connection, staleness


def by_sql(store, statement):
    with duckdb.connect(store.path) as plain:
        return plain.execute(statement).fetchall()


def runs(store):
    return dict(store.query("select run, tables[1] from runs").rows())


@pytest.fixture
def two(store, women):
    store.ingest(women, name="a")
    store.ingest(long(B), name="b")
    store.solve("a", measure="cosine")
    return store


def test_solving_another_table_keeps_the_default_run_under_another_name(two, cli):
    before = two.query("select * exclude (run) from neighbors")
    assert "now called 'default-a'" in cli("solve", "b", "--measure", "cosine").stderr
    assert runs(two) == {"default-a": "a", "default": "b"}
    assert two.query("select * exclude (run) from neighbors where run = 'default-a'").equals(before)
    two.save(two.result("default-a"), "default-b")  # a name of the user's own is never taken
    for table in "aba":
        two.solve(table, measure="cosine")
    assert runs(two) == {"default": "a", "default-a": "a", "default-b": "a", "default-b-2": "b"}
    assert "replaced the run 'default-b'" in cli("solve", "b", "--name", "default-b").stderr
    assert "default" not in cli("solve", "a", "--measure", "cosine", "--quiet").stderr


def test_a_default_series_is_kept_too(store, women):
    for name in "ab":
        store.ingest(women.join(pl.DataFrame({"year": [1, 2]}), how="cross"), name=name, time="year")
        store.solve(name, per="time", measure="cosine")
    assert runs(store) == {"default-a/1": "a", "default-a/2": "a", "default/1": "b", "default/2": "b"}
    assert store.series("default-a").periods == ["1", "2"]


@pytest.mark.parametrize(
    "change",
    [
        "delete from a where object = 'Nora'",
        "update a set value = 2 where object = 'Nora'",
        "alter table a rename to kept",
        "alter table a rename to kept; create table a as from b",
    ],
)
def test_a_change_by_sql_makes_a_run_stale(two, cli, change):
    two.solve("b", name="other", measure="cosine")
    by_sql(two, change)
    untouched = two.path.read_bytes()
    assert two.query("select run from runs where stale").rows() == [("default",)]
    assert two.result().stale and "stale" in cli("similar", "Evelyn").stderr
    assert two.path.read_bytes() == untouched
    two.ingest(long(B), name="c")
    assert by_sql(two, "select run from runs where stale") == [("default",)]


@pytest.mark.parametrize("solved", ["t", "Outer View"])
def test_a_table_of_the_users_own_is_watched_through_their_open_connection(store, solved):
    with duckdb.connect(store.path) as own:
        own.execute("create table t as select i % 5 as object, i % 7 as setting from range(20) t(i)")
        own.execute('create view v as from t where object < 10; create view "Outer View" as from v')
        store.solve(solved, measure="cosine")
        own.execute(
            "create table unrelated as select 1; create or replace table t as from t order by all desc"
        )
        assert not store.result().stale
        own.execute("insert into t values (9, 9)")
        assert store.result().stale


def test_a_run_from_format_1_is_watched_too(store):
    unpack_format_1(store.path)
    by_sql(store, "alter table numbered rename to other")
    assert store.result("numbered").stale
    store.drop("people")
    by_sql(store, "delete from cites where source = 'Nora'")
    stale = store.query("select run from runs where stale")["run"]
    assert set(stale) == {"network", "numbered", "combined", "context", "smooth"}


def test_tables_are_not_read_again_until_someone_else_has_written(two, monkeypatch):
    monkeypatch.delattr(staleness, "unnoticed_runs")
    assert not two.result().stale
    os.utime(two.path)
    with pytest.raises(AttributeError):
        two.result()


def test_stored_options_repeat_each_modes_clusters(two, women):
    two.cluster(clusters=4, seed=7)
    regrouped = two.cluster(clusters=3, seed=9, method="kmedoids", mode="setting")
    assert two.result().options.seed == 7
    groupings = two.query("select groupings from runs").item().to_list()
    assert [(each["mode"], each["seed"]) for each in groupings] == [("object", 7), ("setting", 9)]
    for each in groupings:
        mode = each.pop("mode")
        assert relstore.solve(women, measure="cosine", **each).clusters(mode).equals(regrouped.clusters(mode))


@pytest.mark.parametrize("command", ["similar Evelyn", "similar Evelyn --top 15", "explain Evelyn Laura"])
def test_a_question_opens_the_store_once(two, cli, monkeypatch, command):
    opened, open_store = [], connection._open
    monkeypatch.setattr(connection, "_open", lambda *given: opened.append(given) or open_store(*given))
    cli(*command.split())
    assert len(opened) == 1


@pytest.mark.parametrize("name", ["default", "mine"])
def test_a_run_and_a_series_never_hide_each_other(store, cli, women, name):
    store.ingest(women.join(pl.DataFrame({"year": [1, 2]}), how="cross"), name="a", time="year")
    solve = ("solve", "--name", name, "--measure", "cosine")
    cli(*solve)
    assert f"run '{name}', on 'a', is now called '{name}-a'" in cli(*solve, "--per", "time").stderr
    assert store.result(name).period == "2" and store.result(f"{name}-a").period is None
    assert store.info().filter(kind="series")["name"].to_list() == [name]
    assert f"series '{name}', on 'a', is now called '{name}-a-2'" in cli(*solve).stderr
    assert store.result(name).period is None and store.series(f"{name}-a-2").periods == ["1", "2"]


def test_the_only_series_is_said_to_be_stale(store, cli, women):
    store.ingest(women.join(pl.DataFrame({"year": [1, 2]}), how="cross"), name="a", time="year")
    cli("export", "a", "before any run.csv")
    store.solve(per="time", name="s", measure="cosine")
    store.drop("a")
    assert "is stale" in cli("similar", "Nora").stderr
