"""Every interface gives the same similarity as the literal equations, for every measure and hybrid."""

import json

import literal
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import relstore
from relstore.storage import schema

pytestmark = pytest.mark.usefixtures("ready_store")

MEASURES = [
    {"measure": "generalized"},
    {"measure": "generalized", "rounds": 1},
    {"measure": "generalized", "rounds": 2},
    {"measure": "pearson"},
    {"measure": "cosine"},
    {"measure": "jaccard"},
    {"measure": "lsa", "dimensions": 5},
]
HYBRIDS = [{}, {"hybrid": "context"}, {"hybrid": "combined", "content_weight": 0.3, "directed": True}]
SMOOTH = {"hybrid": "smooth", "hops": 2}
CASES = [m | h for m in MEASURES for h in HYBRIDS] + [MEASURES[i] | SMOOTH for i in (0, 2, 6)]
# These have their equations in test_auto.py. As they stand, the example's values are read as answers.
AUTO, DETAILED = {"measure": "auto"}, {"measure": "auto", "absent": "zero", "overlap": 0.7, "evidence": 6}
CASES += [AUTO, AUTO | SMOOTH, DETAILED, DETAILED | HYBRIDS[2], DETAILED | SMOOTH]
every_case = pytest.mark.parametrize("options", CASES, ids=lambda case: "-".join(map(str, case.values())))


def example(options):
    """Signed values, an object with no ties, a disconnected part, and links that reach an unknown id."""
    random = np.random.default_rng(3)
    matrix = np.zeros((15, 11))
    matrix[:12, :9] = (random.random((12, 9)) < 0.5) * random.choice([-1, 1, 2, 3], (12, 9))
    matrix[13:, 9:] = [[1, 2], [3, 1]]
    if options["measure"] == "auto":
        matrix[12] = np.nan
    adjacency = (random.random((16, 16)) < 0.15) * random.integers(1, 4, (16, 16))
    np.fill_diagonal(adjacency, 0)
    adjacency[15, 0] = adjacency[0, 15] = 1
    adjacency[[4, 12]] = adjacency[:, [4, 12]] = 0
    if not options.get("directed"):
        adjacency = np.triu(adjacency) + np.triu(adjacency).T
    return matrix, adjacency if "hybrid" in options else None


def solved(options):
    matrix, adjacency = example(options)
    links = None if adjacency is None else literal.link_frame(adjacency)
    return relstore.solve(literal.long(matrix), links=links, **options)


@every_case
def test_every_interface_agrees_with_the_equations(options, store, cli):
    matrix, adjacency = example(options)
    result = solved(options)
    ours, ids = result.matrix(), result.ids()
    assert np.isnan(ours[12]).all() and np.isnan(ours).sum() == 2 * len(ids) - 1
    if options.get("hybrid") != "smooth" and options["measure"] != "auto":
        expected = literal.content(
            matrix, options["measure"], options.get("rounds"), options.get("dimensions")
        )
        if adjacency is not None:
            expected = literal.hybrid(np.pad(expected, (0, 1)), adjacency, options.get("content_weight", 0))
        expected[12] = expected[:, 12] = np.nan
        assert_allclose(ours, expected, atol=1e-3 if result.options.is_limit else 1e-5)

    literal.long(matrix).write_parquet("ties.parquet")
    cli("ingest", "ties.parquet")
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items() if name != "directed"]
    if adjacency is not None:
        literal.link_frame(adjacency).write_parquet("cites.parquet")
        cli("ingest", "cites.parquet", *["--directed"] * options.get("directed", 0))
        flags.append("--links=cites")
    cli("solve", *flags)

    pairs = result.similarities()
    sql = "select a, b, similarity from similarities where mode = 'object'"
    joined = """select a.id as a, b.id as b, pair_similarity(a.profile, b.profile) as similarity
                from profiles a join profiles b using (run, mode) where mode = 'object'"""
    scored = pl.col("a").rel.similarity("b", result)
    with schema.reading(store.path):  # so that the reads share one connection
        answers = [
            pairs,
            store.query(sql),
            store.query(joined),
            pl.DataFrame(json.loads(cli("query", sql, "--format=json").stdout), infer_schema_length=None),
            store.result().similarities(),
            pairs.select("a", "b", scored),
            pairs.lazy().select("a", "b", scored).collect(engine="streaming"),
        ]
    for answer in answers:
        assert_allclose(literal.square(answer, ids), ours, atol=2e-6)
    for row in json.loads(cli("similar", "0", "--format=json").stdout):
        assert row["similarity"] == pytest.approx(ours[0, int(row["neighbor"])], abs=2e-6)


@every_case
def test_neighbours_are_the_most_similar(options):
    result = solved(options)
    similarities, component = result.matrix(), result.entities()["component"].to_numpy()
    for (id,), rows in result.neighbors().group_by("id"):
        allowed = (np.arange(len(similarities)) != id) & ~np.isnan(similarities[id])
        if result.options.measure == "generalized":
            allowed &= component == component[id]
        assert_allclose(rows["similarity"], np.sort(similarities[id, allowed])[::-1][:10], atol=1.1e-3)
        assert_allclose(rows["similarity"], similarities[id, rows["neighbor"]], atol=2e-6)


@every_case
def test_a_saved_result_comes_back_whole_and_places_its_own_objects(options, store):
    plain = solved(options)
    result = plain.cluster(method="average", clusters=3)
    store.save(result, "kept")
    with schema.reading(store.path):
        assert_is_whole(store, result)
    store.save(plain)
    assert_placing_gives_back(store.result(), options)


def assert_is_whole(store, result):
    loaded = store.result("kept")
    for mode in result.modes:
        for name in ("neighbors", "clusters", "entities", "cluster_summary", "merges"):
            frame = getattr(result, name)(mode)
            assert_frame_equal(getattr(loaded, name)(mode), frame, abs_tol=1e-5)
            view = store.query(f"from {name} where mode = ?", [mode]).select(frame.columns)
            assert_frame_equal(view, frame.cast(view.schema), check_row_order=False, abs_tol=1e-5)
    assert_frame_equal(store.query("from blocks").drop("run"), result.blocks())
    assert_frame_equal(loaded.explain(0, 1), result.explain(0, 1), abs_tol=1e-5)
    assert repr(loaded) == repr(result.renamed(loaded.name))


def assert_placing_gives_back(result, options):
    placed = result.place(literal.long(example(options)[0]))
    assert placed["cluster"].equals(result.clusters()["cluster"].head(15))
    if "vector" in placed.columns:
        assert_allclose(
            placed["vector"].to_numpy(), result.embeddings()["vector"].head(15).to_numpy(), atol=1e-5
        )
    own = result.neighbors().filter(id=0)
    assert_allclose(placed["similarities"][0], own["similarity"], atol=1e-5)
    assert ("vector" in placed.columns) == (
        result.options.measure in ("generalized", "lsa") and options.get("hybrid", "smooth") == "smooth"
    )
