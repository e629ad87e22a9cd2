"""Each way of searching, against sorting whole rows of similarities."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import relstore
from relstore.neighbors import search
from relstore.neighbors.scan import best_columns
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


@pytest.mark.parametrize("width", [5, 39, 160, 161, 5003])
def test_best_columns_are_the_highest(width):
    scores = np.random.default_rng(0).random((7, width))
    found = np.take_along_axis(scores, best_columns(scores, 10), 1)
    assert np.array_equal(np.sort(found), np.sort(scores)[:, -10:])


@pytest.mark.parametrize(
    ("size", "width"), [(500, 20), (5000, 20), (9000, 3)], ids=["blocks", "tiles", "tree"]
)
@pytest.mark.parametrize("parts", [False, True])
def test_exact_searches_find_the_nearest(size, width, parts):
    vectors = clustered_vectors(size, width)
    vectors[100:130] = vectors[100]
    components = None
    if parts:
        vectors[7] = 0
        components = np.where(np.arange(size) < 300, np.arange(size) // 6 + 1, 0)
    space = Vectors(vectors, components)
    neighbors = search.find_neighbors(space, 10, 0)
    queries = space.members[:400]
    assert neighbors.recall == 1
    assert_allclose(neighbors.found.similarities[queries], true_best(space, queries, 10), atol=5e-6)
    assert not (neighbors.found.entities == np.arange(size)[:, None]).any()


@pytest.mark.parametrize(
    "options",
    [
        {"rounds": 2, "dimensions": 50},
        {"measure": "cosine"},
        {"measure": "pearson"},
        {"measure": "jaccard"},
        {"hybrid": "combined"},
        {"hybrid": "combined", "measure": "cosine"},
    ],
)
def test_indexes_reach_their_recall_and_report_it(options, monkeypatch):
    monkeypatch.setattr(search, "_SCAN_WORK", 0)
    monkeypatch.setattr(search, "_ALWAYS_SCANNED", 0)
    links = pl.DataFrame({"source": np.arange(3000), "target": (np.arange(3000) + 8) % 3000})
    result = relstore.solve(
        sparse_table(3000, 1200), links=links if "hybrid" in options else None, clusters=4, **options
    )
    neighbors, queries = result.run.neighbors("object"), np.arange(0, 3000, 3)
    recall = np.mean(
        neighbors.found.similarities[queries]
        >= true_best(result.run.spaces["object"], queries, 10)[:, -1:] - 1e-5
    )
    assert recall >= 0.95 and neighbors.recall == pytest.approx(recall, abs=0.02)


@pytest.mark.parametrize("size", [120, 5000])
def test_equal_similarities_go_by_id_whatever_the_rounding(size):
    camps = np.arange(size) % 2
    noise = np.random.default_rng(0).normal(0, 1e-7, (size, 3))
    found = search.find_neighbors(Vectors((np.eye(3)[camps] + noise).astype(np.float32)), 4, 0).found
    assert found.entities[[0, 3, -1]].tolist() == [[2, 4, 6, 8], [1, 5, 7, 9], [1, 3, 5, 7]]
    assert (found.similarities == 1).all()


@pytest.mark.parametrize("options", [{"measure": "generalized"}, {"measure": "lsa", "dimensions": 30}])
def test_similar_gives_one_list_however_it_is_asked(options, store, monkeypatch):
    monkeypatch.setattr("relstore.similarity.solver.sweep._FLOAT32_FROM_TIES", 0)
    monkeypatch.setattr(search, "_SCAN_WORK", 0)
    monkeypatch.setattr(search, "_ALWAYS_SCANNED", 0)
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
    space, searched, index = result.run.spaces["object"], [], search._index
    monkeypatch.setattr(search, "_ALWAYS_SCANNED", 0)
    monkeypatch.setattr(search, "_MANY_COPIES", 1)
    monkeypatch.setattr(
        search, "_index", lambda space, *rest: searched.append(len(space)) or index(space, *rest)
    )
    found, queries = search.find_neighbors(space, 10, 0).found, space.members
    assert max(searched) < 0.8 * len(space)
    assert_allclose(found.similarities[queries], true_best(space, queries, 10), atol=5e-6)
    claimed = space.pairs(np.repeat(queries, 10), found.entities[queries].ravel())
    assert_allclose(claimed, found.similarities[queries].ravel(), atol=5e-6)
    assert all(len({query, *found.entities[query]}) == 11 for query in queries)
