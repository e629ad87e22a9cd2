"""Solves on a local cluster of two worker processes, against the same solves in this process."""

import os
import re
import signal

import duckdb
import literal
import numpy as np
import polars as pl
import pytest
from local_dask import little_monitoring, local_cluster  # noqa: F401 (the fixture applies once imported)
from polars.testing import assert_frame_equal
from scipy import linalg

import relstore
from relstore._util.arrays import chunks

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    # The workers start in the current folder, which must outlast them.
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("workers"))
        cluster = local_cluster(2)
    with cluster:
        yield cluster


@pytest.fixture(scope="module")
def client(cluster):
    with distributed.Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def in_shards(monkeypatch):
    """Treats small tables as large ones: cut finely, sampled, and too large to redraw."""

    def cut(count, rows_per_piece):
        monkeypatch.setattr("relstore.distributed.solve.SAMPLED_CELLS", 3 * rows_per_piece)
        monkeypatch.setattr("relstore.trust.noise._BUDGET", 0)
        monkeypatch.setattr("relstore.distributed.shuffle._MOST_WAYS", 3)
        monkeypatch.setattr("relstore.distributed.sources.ROWS_PER_PIECE", rows_per_piece)
        monkeypatch.setattr(
            "relstore.distributed.row_shards.even_shards",
            lambda ties: list(chunks(len(ties), -(-len(ties) // count))),
        )

    return cut


def simulated(objects=120, settings=45, inside=0.5, outside=0.08):
    matrix, _ = literal.planted(3, objects, settings, inside, outside)
    matrix *= np.random.default_rng(1).uniform(1, 5, matrix.shape)
    return matrix, literal.long(matrix).filter(pl.col("value") != 0).sample(fraction=1, shuffle=True, seed=0)


def as_folder(frame, folder, files=3):
    folder.mkdir()
    for number, rows in enumerate(chunks(frame.height, -(-frame.height // files))):
        frame[rows].write_parquet(folder / f"part-{number}.parquet")
    return folder


def assert_same(ours, theirs):
    assert ours.modes == theirs.modes
    for mode in ours.modes:
        assert ours.ids(mode).equals(theirs.ids(mode))
        np.testing.assert_allclose(ours.matrix(mode), theirs.matrix(mode), atol=1e-3)
        for view in ("clusters", "entities", "neighbors"):
            assert_frame_equal(getattr(ours, view)(mode), getattr(theirs, view)(mode), abs_tol=1e-3)
    assert_frame_equal(ours.blocks().drop("relation"), theirs.blocks().drop("relation"))
    assert ours.options == theirs.options
    assert_frame_equal(ours.cluster_traits(), theirs.cluster_traits(), abs_tol=1e-6)
    mine, other = (
        [line for line in each.summary() if not re.search("Dask|To repeat", line)] for each in (ours, theirs)
    )
    assert mine == other


def test_a_folder_gives_the_papers_limit(client, in_shards, tmp_path):
    in_shards(5, 500)
    matrix, ties = simulated()
    named = ties.rename({"object": "who", "setting": "what", "value": "stars"}).with_columns(note=0)
    folder = as_folder(named, tmp_path / "ties")
    (folder / "_SUCCESS").touch()
    result = relstore.solve(
        folder, scheduler=client, object="who", setting="what", value="stars", measure="generalized"
    )
    for mode, expected in zip(result.modes, literal.generalized(matrix), strict=True):
        np.testing.assert_allclose(result.matrix(mode), expected, atol=1e-3)
    assert_same(result, relstore.solve(ties, measure="generalized"))
    assert client.status == "running"


@pytest.mark.parametrize(
    "options",
    [
        {"rounds": 2, "weighting": "tfidf", "clusters": 4, "top": 3},
        {"rounds": 3, "dimensions": 6, "weighting": "log", "seed": 5},
    ],
)
def test_early_rounds_match(client, in_shards, options):
    in_shards(3, 700)
    _, ties = simulated()
    assert_same(relstore.solve(ties.lazy(), client=client, **options), relstore.solve(ties, **options))


def votes():
    """With abstentions, which are zeros, and gaps."""
    random = np.random.default_rng(1)
    matrix = (2 * literal.planted(2, 60, 150, 0.9, 0.1)[0] - 1) * (random.random((60, 150)) > 0.1)
    return literal.long(matrix).sample(fraction=0.7, seed=0)


def two_parts():
    """With some zeros, which are no ties."""
    ties = literal.long(linalg.block_diag(simulated(120, 102)[0], simulated(105, 102)[0]))
    return ties.filter((pl.col("value") > 0) | (pl.col("setting") % 30 == 0))


@pytest.mark.parametrize("table, absent", [(votes, "unknown"), (two_parts, "zero")])
def test_the_default_is_chosen_and_solved_as_on_one_machine(client, in_shards, store, table, absent):
    in_shards(2, 5000)
    ties = table()
    local = relstore.solve(ties)
    store.save(relstore.solve(ties, scheduler=client))
    assert local.options.absent == absent
    assert_same(store.result(), local)
    placed = [
        each.place(ties.filter(pl.col("object") < 5))["vector"].to_numpy() for each in (store.result(), local)
    ]
    np.testing.assert_allclose(*(vectors @ vectors.T for vectors in placed), atol=1e-4)


def test_an_ingested_table_without_an_entitys_answers_gives_it_none(client, store):
    store.ingest(votes().with_columns(pl.when(pl.col("object") != 3).then("value")), name="votes")
    ours, theirs = store.solve(scheduler=client).entities(), store.solve().entities()
    assert ours["ties"][3] == 0
    assert_frame_equal(ours, theirs, abs_tol=1e-3)


def test_subfolders_hold_columns_and_any_frame_is_taken(client, women, tmp_path):
    women = women.filter(pl.col("setting").is_in(["E5", "E8", "E9"]))
    for (event,), guests in women.group_by("setting"):
        guests.drop("setting").write_parquet(tmp_path / "ties" / f"setting={event}" / "0.parquet", mkdir=True)
    expected = relstore.solve(women).matrix()
    for ties in (tmp_path / "ties", duckdb.sql("from 'ties/*/*.parquet'")):
        np.testing.assert_allclose(relstore.solve(ties, scheduler=client).matrix(), expected, atol=1e-5)


def test_a_sample_chooses_for_a_large_table_and_overlap_is_named(client, in_shards):
    in_shards(2, 500)
    hits = np.random.default_rng(0).random((300, 200)) < 1 / np.arange(1, 201)
    ties = literal.long(hits).filter(value=1)
    ours, local = relstore.solve(ties, scheduler=client), relstore.solve(ties)
    assert ours.options == local.options.replace(overlap=None)
    assert "Dask cannot serve --overlap" in repr(ours)
    assert_frame_equal(ours.clusters(), local.clusters())


def test_parts_and_undefined_entities_match_with_more_settings_than_objects(client, in_shards):
    in_shards(2, 260)
    matrix = np.zeros((14, 40))
    matrix[:9, :30], _ = literal.planted(2, 9, 30, 0.7, 0.2)
    matrix[9:13, 30:39], _ = literal.planted(2, 4, 9, 0.8, 0.3)
    ties = literal.long(matrix * np.random.default_rng(0).uniform(1, 2, matrix.shape))
    ties = ties.with_columns(value=pl.when(pl.col("object") != 13).then("value"))  # a piece with no values
    result = relstore.solve(ties, scheduler=client, measure="generalized")
    assert result.entities()["component"].n_unique() == 3
    assert "Skipped 40 rows with no value." in result.summary()
    assert_same(result, relstore.solve(ties, measure="generalized"))


def test_equal_neighbours_are_ordered_as_on_one_machine(client, in_shards, monkeypatch):
    in_shards(2, 40_000)
    monkeypatch.setattr("relstore.similarity.solver.sweep._FLOAT32_FROM_TIES", 0)
    _, ties = simulated(4500, 60, 0.5, 0.05)
    ours, theirs = (relstore.solve(ties, measure="generalized", scheduler=where) for where in (client, None))
    before = ours.similar(7)
    assert_frame_equal(before.drop("ties"), ours.neighbors().filter(id=7))
    for mode in ours.modes:
        assert_frame_equal(ours.clusters(mode), theirs.clusters(mode))
        mine, other = ours.neighbors(mode), theirs.neighbors(mode)
        np.testing.assert_allclose(mine["similarity"], other["similarity"], atol=1e-4)
        assert (mine["neighbor"] == other["neighbor"]).mean() > 0.99


def test_a_stored_table_lands_in_the_same_views(cluster, in_shards, store, cli):
    in_shards(3, 700)
    _, ties = simulated()
    store.ingest(ties, name="ties", modes="user,film")
    store.solve(name="local")
    assert "Solved on Dask" in cli("solve", "--scheduler", cluster.scheduler_address).output
    for view in ("similarities", "neighbors", "clusters", "entities", "cluster_summary", "blocks"):
        ours, theirs = (
            store.query(f"select * exclude (run) from {view} where run = ? order by all", [run])
            for run in ("default", "local")
        )
        assert ours.height
        assert_frame_equal(ours, theirs, abs_tol=1e-3)
    assert store.result().ids().dtype == ties["object"].dtype


def test_a_run_answers_without_its_ties_or_says_why_not(cluster, store, cli, tmp_path):
    _, ties = simulated()
    folder = as_folder(ties, tmp_path / "ties")
    local = relstore.solve(ties, weighting="tfidf", measure="generalized")
    returned = store.solve(
        folder, scheduler=cluster.scheduler_address, weighting="tfidf", measure="generalized"
    )
    new = ties.filter(pl.col("object") < 20).with_columns(pl.col("object") + 1000 * (pl.col("object") % 2))
    for result in (returned, store.result()):  # the solve's own client is closed by now
        assert_same(result, local)
        assert_frame_equal(result.similar(7), local.similar(7), abs_tol=1e-3)
        np.testing.assert_allclose(
            result.similar(7, 60)["similarity"], local.similar(7, 60)["similarity"], atol=2e-3
        )
        placed = [each.place(new).drop("neighbors", "similarities") for each in (result, local)]
        assert_frame_equal(*placed, abs_tol=1e-3)
        regrouped = result.cluster(clusters=2, method="ward")
        assert_frame_equal(regrouped.clusters(), local.cluster(clusters=2, method="ward").clusters())
        assert regrouped.blocks()["mean_value"].is_null().all()
        with pytest.raises(relstore.OptionError, match="keeps none"):
            result.explain(1, 2)
        with pytest.raises(relstore.OptionError, match="keeps none"):
            result.assess()
        with pytest.raises(relstore.OptionError, match="keeps none"):
            result.cluster(method="blockmodel")
    assert "no means for the new clusters" in cli("cluster", "--clusters", 2).output
    assert store.query("select max(cluster) from clusters").item() == 2


@pytest.mark.parametrize("step, nth", [("Arranging the ties", 1), ("Solving", 3)])
def test_a_killed_worker_changes_nothing(cluster, client, in_shards, store, step, nth):
    in_shards(3, 900)
    _, ties = simulated()
    store.ingest(ties, name="ties")
    client.wait_for_workers(2, timeout=30)
    steps, killed = [], []

    def progress(name, done):
        steps.append(name)
        if name == step and steps.count(step) == nth:
            held = client.has_what()
            victim = max(cluster.workers.values(), key=lambda nanny: len(held.get(nanny.worker_address, ())))
            killed.append(len(held[victim.worker_address]))
            os.kill(victim.pid, signal.SIGKILL)
            store.ingest(ties.head(3), name="other")  # which no lock of the solve's prevents

    store.solve("ties", scheduler=client, progress=progress, rounds=5)
    assert killed and killed[0] > 0
    assert_same(store.result(), relstore.solve(ties, rounds=5))
    assert set(store.info()["name"]) == {"ties", "other", "default"}


def test_workers_of_another_version_are_refused(client, women, monkeypatch):
    monkeypatch.setattr("relstore.distributed.workers.__version__", "0.0.0")
    with pytest.raises(relstore.RelstoreError, match=r"does not have relstore 0\.0\.0"):
        relstore.solve(women, scheduler=client)


def test_a_folder_needs_a_scheduler(cli, women, tmp_path):
    assert "only with --scheduler" in cli("solve", as_folder(women, tmp_path / "ties"), code=2).output


def test_repeats_across_files_are_named_or_merged(client, in_shards, tmp_path):
    in_shards(2, 120)
    _, ties = simulated(40, 20)
    repeated = pl.concat([ties, ties.head(30).with_columns(value=9.0)])
    folder = as_folder(repeated, tmp_path / "ties", files=2)
    with pytest.raises(
        relstore.InputError, match=r"at .*part-0.parquet, row \d+ and with 9 at .*part-1.parquet"
    ):
        relstore.solve(folder, scheduler=client)
    options = {"duplicates": "last", "rounds": 1}
    ours, theirs = relstore.solve(folder, scheduler=client, **options), relstore.solve(repeated, **options)
    np.testing.assert_allclose(ours.matrix(), theirs.matrix(), atol=1e-6)


def test_text_ids_and_keys_of_several_columns(client, women, tmp_path):
    ties = women.with_columns(year=1936)
    padded = ties.with_columns(pl.col("setting") + pl.Series(["", " "] * 44 + [""]))
    options = {"object": "object,year", "rounds": 1}
    ours = relstore.solve(as_folder(padded, tmp_path / "ties"), scheduler=client, **options)
    assert_same(ours, relstore.solve(ties, **options))


GOOD = {"object": ["a", "b"], "setting": ["x", "y"], "value": [0.0, 0.0]}


@pytest.mark.parametrize(
    "second, message",
    [
        ({**GOOD, "value": [1.0, np.inf]}, r"b.parquet, row 2, column 'value': 'inf' is not a finite number"),
        ({**GOOD, "object": ["c", None]}, r"b.parquet, row 2, column 'object': the id is empty"),
        ({"object": ["c"], "setting": ["x"]}, "need the same columns"),
        ({**GOOD, "object": ["c", "d"]}, "is 0 or absent"),
        (b"PAR1 cut short", "b.parquet is not valid Parquet"),
    ],
)
def test_bad_files_are_named(client, tmp_path, second, message):
    pl.DataFrame(GOOD).write_parquet(tmp_path / "a.parquet")
    if isinstance(second, bytes):
        (tmp_path / "b.parquet").write_bytes(second)
    else:
        pl.DataFrame(second).write_parquet(tmp_path / "b.parquet")
    with pytest.raises(relstore.InputError, match=message):
        relstore.solve(tmp_path, scheduler=client)


def test_missing_and_empty_input(client, women, tmp_path):
    for data, message in [
        (tmp_path / "gone", "no folder"),
        (tmp_path, "no Parquet"),
        (women.clear(), "no rows"),
    ]:
        with pytest.raises(relstore.InputError, match=message):
            relstore.solve(data, scheduler=client)


@pytest.mark.parametrize(("role", "across"), [("object", "setting"), ("setting", "object")])
def test_totals_in_a_folder_are_refused_and_a_namesake_is_not(client, women, tmp_path, role, across):
    totals = (
        women.group_by(across).agg(pl.col("value").sum(), **{role: pl.lit("Total")}).select(women.columns)
    )
    (tmp_path / "ties").mkdir()
    pl.concat([women, totals]).write_parquet("ties/all.parquet")
    with pytest.raises(relstore.InputError, match=f"the {role} 'Total' holds the totals"):
        relstore.solve(tmp_path / "ties", scheduler=client)
    pl.concat([women, totals.with_columns(pl.col("value").clip(0, 1))]).write_parquet("ties/all.parquet")
    assert "Total" in relstore.solve(tmp_path / "ties", scheduler=client).ids(role)
