"""A store written by release 0.1.0, with a run of every measure, hybrid and method, and one from Dask."""

import gzip
from pathlib import Path

import duckdb
import literal
import pytest
from numpy.testing import assert_allclose

from relstore.storage import migration
from relstore.storage.schema import VIEWS


def unpack_format_1(path):
    path.write_bytes(gzip.decompress((Path(__file__).parent / "stores" / "format1.duckdb.gz").read_bytes()))


@pytest.fixture
def old(store):
    unpack_format_1(store.path)
    return store


def selecting(view, columns):
    return "select " + ", ".join(f'"{column}"' for column in columns) + f" from {view} order by all"


def plain_rows(path, views):
    with duckdb.connect(path, read_only=True) as plain:
        return {view: plain.execute(selecting(view, columns)).fetchall() for view, columns in views.items()}


def plain_columns(path):
    with duckdb.connect(path, read_only=True) as plain:
        names = [name for (name,) in plain.execute("show tables").fetchall() if not name.startswith("_")]
        return {name: plain.sql(f"from {name}").columns for name in names}


def test_every_view_gives_the_same_rows_before_and_after_migration(old):
    untouched, columns = old.path.read_bytes(), plain_columns(old.path)
    profiles = columns.pop("profiles")  # opaque, and checked through `similarities`
    before = plain_rows(old.path, columns)
    assert len(before["runs"]) == 13 and all(before.values())
    for view in ("runs", "entities", "similarities"):
        assert old.query(selecting(view, columns[view])).rows() == before[view]
    assert old.query("select count(*) from " + " union all select count(*) from ".join(VIEWS)).height == len(
        VIEWS
    )
    assert old.path.read_bytes() == untouched and list(Path.cwd().iterdir()) == [old.path]

    old.drop("people")
    del columns["people"], before["people"]
    assert plain_rows(old.path, columns) == before
    after = plain_columns(old.path)
    assert set(VIEWS) <= set(after) and after["profiles"] == profiles
    assert all(after[view][: len(names)] == names for view, names in columns.items())


def test_a_migrated_store_is_built_like_a_new_one(old, women):
    new = type(old)("new.duckdb")
    for store in (old, new):
        store.ingest(women, name="again")
    layout = (
        "select table_name, column_name, data_type, comment from duckdb_columns() "
        "where starts_with(table_name, '_relstore') or list_contains(?, table_name) order by 1, column_index"
    )
    assert old.query(layout, [list(VIEWS)]).equals(new.query(layout, [list(VIEWS)]))


@pytest.mark.parametrize("migrated", [False, True])
def test_every_run_loads(old, women, migrated):
    if migrated:
        old.drop("people")
    pairs = old.query("select run, a, b, similarity from similarities where mode = 'object'")
    for (run,), rows in pairs.partition_by("run", as_dict=True, include_key=False).items():
        result = old.result(run)
        assert_allclose(literal.square(rows, result.ids().cast(str)), result.matrix(), atol=1e-5)
        if run in ("default", "jaccard", "lsa", "combined", "smooth"):
            assert result.explain("Evelyn", "Laura").height > 1
            assert result.place(women)["id"].n_unique() == 18
    assert old.result("numbered").ids().to_list() == [1, 2, 3, 4]
    assert old.result("network").stale and not old.result().stale
    assert old.cluster(clusters=3).cluster_summary().height == 3


def test_commands_that_read_leave_it_as_it_was(old, cli):
    untouched = old.path.read_bytes()
    assert "Laura Mandeville" in cli("similar", "Evelyn").stdout
    for command in (
        "info",
        "explain Evelyn Laura",
        "export entities e.csv",
        "export cluster_traits t.csv",
        "export neighbors n.graphml",
        "report r.html",
    ):
        cli(*command.split())
    assert old.path.read_bytes() == untouched


def test_a_table_that_had_the_name_of_a_new_view_keeps_it(old):
    with duckdb.connect(old.path) as plain:
        plain.execute(
            "create table Significance as select 1 as mine; create view trajectories as select 2 as mine"
        )
    for _ in ("before", "after"):
        assert old.query("select * from significance, trajectories").row(0) == (1, 2)
        assert "p_value" in old.query("from relstore_significance").columns
        assert {"Significance", "trajectories"} <= set(old.info()["name"])
        old.cluster(clusters=2)


def test_a_table_and_its_view_need_only_sql(store, women, monkeypatch):
    store.ingest(women, name="women")
    store.solve(measure="cosine")
    scripts = migration._SCRIPTS
    monkeypatch.setitem(
        scripts, "schema", scripts["schema"] + "create table _relstore_new (mode_id integer);"
    )
    monkeypatch.setitem(scripts, "views", scripts["views"] + "create view added as from _relstore_new;")
    monkeypatch.setattr(migration, "DIGEST", "another")
    assert store.query("from added").is_empty()
    store.cluster(clusters=2)
    with duckdb.connect(store.path) as plain:
        plain.execute("insert into _relstore_new select mode_id from _relstore_modes")
    assert store.query("from added").height == 2
    store.drop("default")
    assert store.query("from added").is_empty()
