"""Each way of searching, against sorting whole rows of similarities."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import relstore
from relstore.neighbors import indexed, recall, search
from relstore.neighbors.copies import stand_ins
from relstore.similarity.spaces.rows import Rows
from relstore.similarity.spaces.sparse_plus_thin import SparsePlusThin
from relstore.similarity.spaces.vectors import Vectors


def true_best(space, queries, top):
    similarities = space.submatrix(queries)
    similarities[np.arange(len(queries)), queries] = similarities[:, ~space.defined] = -np.inf
    if space.parts is not None:
        similarities[space.parts[queries, None] != space.parts] = -np.inf
    return -np.sort(-similarities, axis=1)[:, :top]


def clustered_vectors(size, width):
    random = np.random.default_rng(0)
    vectors = random.standard_normal((30, width))[random.integers(30, size=size)] + random.normal(
        0, 0.5, (size, width)
    )
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def sparse_table(objects, settings, groups=4):
    random = np.random.default_rng(0)
    owners = np.repeat(np.arange(objects), 8)
    chosen = (random.random(len(owners)) ** 3 * (settings // groups)).astype(int) * groups + owners % groups
    chosen = np.where(random.random(len(owners)) < 0.1, random.integers(settings, size=len(owners)), chosen)
    return pl.DataFrame({"object": owners, "setting": chosen}).unique()


@pytest.fixture
def indexes(monkeypatch):
    """Small tables are searched as large ones are."""
    monkeypatch.setattr(search, "_EXACT_UP_TO", 0)
    monkeypatch.setattr(indexed, "_EXACTNESS_IS_WORTH", 1e-6)


def assert_sound(space, found):
    """True similarities, in order, of distinct others."""
    rows, places = np.nonzero(found.entities >= 0)
    others = found.entities[rows, places]
    assert_allclose(found.similarities[rows, places], space.pairs(rows, others), atol=2e-6)
    assert (found.similarities[:, 1:] <= found.similarities[:, :-1]).all()
    assert (rows != others).all() and len(np.unique(rows * len(space) + others)) == len(rows)


def assert_recalled(space, neighbors):
    queries = space.members[::3]
    last = true_best(space, queries, 10)[:, -1:]
    share = np.mean(neighbors.found.similarities[queries] >= last - 3e-6)
    assert share >= 0.95 and neighbors.recall == pytest.approx(share, abs=0.02)
    assert_sound(space, neighbors.found)


@pytest.mark.parametrize(
    ("size", "width", "top"), [(500, 20, 10), (5000, 50, 10), (3000, 3, 1), (900, 9, 300)]
)
@pytest.mark.parametrize("parts", [False, True])
def test_the_exact_search_finds_the_nearest(size, width, top, parts):
    vectors = clustered_vectors(size, width)
    vectors[100:130] = vectors[100]
    components = None
    if parts:
        vectors[7] = 0
        components = np.where(np.arange(size) < 300, np.arange(size) // 6 + 1, 0)
    space = Vectors(vectors, components)
    neighbors = search.find_neighbors(space, top, 0)
    queries = space.members[:400]
    assert neighbors.recall == 1
    assert_allclose(neighbors.found.similarities[queries], true_best(space, queries, top), atol=2e-6)
    assert_sound(space, neighbors.found)
    few = search.neighbors_of(space, queries[::50], top)
    assert_allclose(few.similarities, neighbors.found.similarities[queries[::50]], atol=2e-6)


@pytest.mark.parametrize(("width", "overlap"), [(2, 0), (200, 0), (20, 0.3), (20, 0.95)])
def test_short_vectors_with_or_without_overlap_reach_the_recall(width, overlap, indexes):
    random = np.random.default_rng(0)
    lengths = random.uniform(0.3, 1, (3000, 1)).astype(np.float32)
    space = Vectors(clustered_vectors(3000, width) * lengths * (1 - overlap) ** 0.5)
    if overlap:
        rows = sparse.random_array((3000, 900), density=0.008, rng=random).toarray()
        rows[::2, 0] = 0.3  # a column that is common enough to be multiplied in full
        rows *= overlap**0.5 * lengths / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)
        space = SparsePlusThin(Rows(sparse.csr_array(rows), np.zeros(3000), rows.any(axis=1)), space)
    assert_recalled(space, search.find_neighbors(space, 10, 0))


@pytest.mark.parametrize(
    "options",
    [
        {"measure": "lsa", "dimensions": 50},
        {"measure": "cosine"},
        {"measure": "pearson"},
        {"measure": "jaccard"},
        {"hybrid": "combined", "measure": "generalized"},
        {"hybrid": "combined", "measure": "cosine"},
    ],
)
def test_indexes_reach_their_recall_and_report_it(options, indexes):
    links = pl.DataFrame({"source": np.arange(2000), "target": (np.arange(2000) + 8) % 2000})
    result = relstore.solve(
        sparse_table(2000, 800), links=links if "hybrid" in options else None, clusters=4, **options
    )
    assert_recalled(result.run.spaces["object"], result.run.neighbors("object"))


@pytest.mark.parametrize("size", [120, 5000])
def test_equal_similarities_go_by_id_whatever_the_rounding(size):
    camps = np.arange(size) % 2
    noise = np.random.default_rng(0).normal(0, 1e-7, (size, 3))
    found = search.find_neighbors(Vectors((np.eye(3)[camps] + noise).astype(np.float32)), 4, 0).found
    assert found.entities[[0, 3, -1]].tolist() == [[2, 4, 6, 8], [1, 5, 7, 9], [1, 3, 5, 7]]
    assert (found.similarities == 1).all()


@pytest.mark.parametrize("options", [{"measure": "generalized"}, {"measure": "lsa", "dimensions": 30}])
def test_similar_gives_one_list_however_it_is_asked(options, store, indexes, monkeypatch):
    monkeypatch.setattr("relstore.similarity.solver.sweep._FLOAT32_FROM_TIES", 0)
    ties = sparse_table(3000, 600, groups=2)
    result = relstore.solve(ties, clusters=2, **options)
    before = [result.similar(id) for id in (0, 1, 2999)]
    everyone = result.neighbors()
    assert everyone.select((pl.col("similarity").diff().over("id") <= 0).all()).item()
    store.ingest(ties, name="ties")
    store.solve(clusters=2, **options)
    stored = store.result()
    for id, first in zip((0, 1, 2999), before, strict=True):
        assert first.equals(result.similar(id)) and first.drop("ties").equals(everyone.filter(id=id))
        assert stored.similar(id)["neighbor"].cast(pl.Int64).to_list() == first["neighbor"].to_list()


@pytest.mark.parametrize(
    "options",
    [
        {"rounds": 2},
        {"measure": "lsa"},
        {"measure": "pearson"},
        {"measure": "jaccard"},
        {"hybrid": "combined"},
        {"hybrid": "context", "measure": "cosine"},
    ],
)
def test_a_few_copies_stand_for_the_rest(options, monkeypatch):
    random = np.random.default_rng(0)
    owners = np.repeat(np.arange(2000), random.geometric(0.7, 2000))
    ties = pl.DataFrame({"object": owners, "setting": random.zipf(1.5, len(owners)) % 40}).unique()
    ties = pl.concat(
        [ties, pl.DataFrame({"object": np.arange(2000, 2060), "setting": np.arange(60) % 2 + 40})]
    )
    ties = ties.sort("object", "setting").with_columns(value=random.uniform(1, 9, ties.height))
    links = pl.DataFrame({"source": np.arange(100, 900), "target": np.arange(800) % 7})
    result = relstore.solve(ties, links=links if "hybrid" in options else None, clusters=2, **options)
    space = result.run.spaces["object"]
    assert len(stand_ins(space.fingerprints()[space.members], 10)[0]) < 0.8 * len(space)
    monkeypatch.setattr(search, "_EXACT_UP_TO", 0)
    monkeypatch.setattr(recall, "_AIM", 1)
    monkeypatch.setattr(recall, "_SAMPLE", len(space))
    found, queries = search.find_neighbors(space, 10, 0).found, space.members
    best = true_best(space, queries, 10)
    assert np.mean(np.abs(found.similarities[queries] - best)[best > 0] < 5e-6) > 0.99
    assert_sound(space, found)


def test_a_hybrid_of_many_small_parts_is_searched_part_by_part(indexes, monkeypatch):
    random, compared = np.random.default_rng(0), []
    owners = np.arange(3000).repeat(2)
    ties = pl.DataFrame(
        {"object": owners, "setting": owners // 4 * 3 + random.integers(3, size=6000)}
    ).unique()
    links = pl.DataFrame(random.integers(3000, size=(6000, 2)), ["source", "target"]).unique()
    space = relstore.solve(ties, links=links, hybrid="combined", clusters=2).run.spaces["object"]
    monkeypatch.setattr(indexed, "compare", lambda *arguments: compared.append(arguments))
    neighbors = search.find_neighbors(space, 10, 0)
    few = search.neighbors_of(space, np.arange(5), 20)
    assert_allclose(few.similarities, true_best(space, np.arange(5), 20), atol=2e-6)
    assert not compared and neighbors.recall >= 0.95
    assert_sound(space, neighbors.found)


def test_data_that_defeats_the_index_is_searched_exactly(indexes, monkeypatch):
    monkeypatch.setattr("relstore.neighbors.tour.Tour.run", lambda *arguments: None)
    space = Vectors(clustered_vectors(1000, 20))
    neighbors = search.find_neighbors(space, 10, 0)
    assert neighbors.recall == 1
    assert_allclose(neighbors.found.similarities, true_best(space, space.members, 10), atol=2e-6)
