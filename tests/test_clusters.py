import itertools

import literal
import numpy as np
import polars as pl
import pytest
from literal import long, planted
from numpy.testing import assert_allclose
from scipy.cluster.hierarchy import cophenet, fcluster, linkage
from scipy.spatial.distance import pdist, squareform
from sklearn import metrics

import relstore
from relstore.clusters.agreement import agreement
from relstore.clusters.merging import merge_means
from relstore.options.registry import MEASURES, METHODS


def rand_index(result, labels, mode=None):
    return metrics.adjusted_rand_score(labels, result.clusters(mode)["cluster"])


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_planted_groups_in_both_modes(method, measure):
    matrix, labels = planted(4, 80, 60, inside=0.8, outside=0.03)
    result = relstore.solve(long(matrix), measure=measure, method=method, clusters=4)
    assert rand_index(result, labels) > 0.95 and rand_index(result, labels[:60], "setting") > 0.95
    assert result.cluster_summary()["size"].is_sorted(descending=True)


@pytest.mark.parametrize("method", ["kmeans", "kmedoids", "average", "concor"])
@pytest.mark.parametrize("measure", ["generalized", "cosine", "jaccard"])
def test_hybrids_find_planted_groups(method, measure):
    matrix, labels = planted(2, 80, 60, inside=0.6, outside=0.1)
    adjacency = np.triu(planted(2, 80, 80, inside=0.2, outside=0.005, seed=1)[0], 1)
    result = relstore.solve(long(matrix), links=literal.link_frame(adjacency), measure=measure, method=method)
    assert rand_index(result, labels) > 0.9


@pytest.mark.parametrize("directed", [False, True])
def test_a_one_mode_blockmodel_finds_blocks_that_are_not_communities(directed):
    labels = np.arange(60) % 3
    chances = np.array([[0.05, 0.8, 0.05], [0.8, 0.05, 0.05], [0.05, 0.05, 0.8]])[np.ix_(labels, labels)]
    adjacency = np.random.default_rng(0).random((60, 60)) < chances
    frame = literal.link_frame(adjacency if directed else np.triu(adjacency, 1))
    assert rand_index(relstore.solve(frame, directed=directed, method="blockmodel", clusters=3), labels) == 1


@pytest.mark.parametrize("groups", [2, 3, 6, 10, 16])
def test_the_number_of_groups_comes_from_the_data(groups):
    matrix, labels = planted(groups, 25 * groups, 20 * groups, inside=0.6, outside=0.02)
    result = relstore.solve(long(matrix), rounds=2)
    assert rand_index(result, labels) == 1 and "No clear groups" not in repr(result)


@pytest.mark.parametrize("shape", [(30, 20), (60, 200), (400, 300)])
def test_noise_is_said_to_have_no_clear_groups(shape):
    assert "No clear groups of objects" in repr(relstore.solve(long(planted(1, *shape, inside=0.3)[0])))


@pytest.mark.parametrize("options", [{"rounds": 2}, {"measure": "cosine"}])
def test_faint_groups_are_told_from_noise(options):
    noise, faint = (
        relstore.solve(long(planted(k, 200, 300, 0.3, 0.2)[0]), clusters=2, **options) for k in (1, 2)
    )
    assert "No clear groups of objects" in repr(noise) and "No clear groups" not in repr(faint)


@pytest.mark.parametrize("method", ["average", "ward"])
@pytest.mark.parametrize("size", [60, 1200])
def test_trees_agree_with_scipy(method, size):
    result = relstore.solve(long(planted(3, size, 40, 0.5, 0.2)[0]), rounds=2, method=method, clusters=5)
    vectors = result.embeddings()["vector"].to_numpy().astype(float)
    reference = linkage(pdist(vectors, "euclidean" if method == "ward" else "cosine"), method)
    merges = result.merges()
    assert_allclose(merges["height"], reference[:, 2], atol=1e-4)
    assert rand_index(result, fcluster(reference, 5, "maxclust")) == 1
    assert sorted([*merges["a_id"].drop_nulls(), *merges["b_id"].drop_nulls()]) == list(range(size))


@pytest.mark.parametrize("method", ["average", "ward"])
def test_merging_means_gives_scipys_tree_despite_copies(method):
    random = np.random.default_rng(0)
    vectors = random.standard_normal((150, 4))[random.integers(150, size=400)]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    reference = linkage(pdist(vectors, "euclidean" if method == "ward" else "cosine"), method)
    assert_allclose(
        cophenet(merge_means(vectors, None, ward=method == "ward")), cophenet(reference), atol=1e-7
    )


def test_average_linkage_on_a_large_hybrid_agrees_with_scipy():
    adjacency = np.triu(planted(3, 1100, 1100, 0.01, 0.001, seed=1)[0], 1)
    frame = long(planted(3, 1100, 40, 0.5, 0.2)[0])
    result = relstore.solve(frame, links=literal.link_frame(adjacency), rounds=2, method="average", top=0)
    reference = linkage(1 - squareform(result.matrix(), checks=False), "average")
    assert_allclose(result.merges()["height"], reference[:, 2], atol=1e-4)


def test_kmedoids_finds_the_best_medoids():
    result = relstore.solve(
        long(planted(3, 24, 20, 0.6, 0.2)[0]), measure="jaccard", method="kmedoids", clusters=3
    )
    similarities = result.matrix()
    best = max(similarities[list(rows)].max(axis=0).sum() for rows in itertools.combinations(range(24), 3))
    assert similarities[result.cluster_summary()["medoid"]].max(axis=0).sum() == pytest.approx(best, rel=0.01)


@pytest.mark.parametrize("options", [{"measure": "pearson"}, {"rounds": 2}])
def test_concor_splits_as_iterated_correlations_do(options):
    result = relstore.solve(long(planted(3, 40, 30, 0.6, 0.25)[0]), method="concor", clusters=2, **options)
    correlations = result.matrix()
    for _ in range(100):
        correlations = np.corrcoef(correlations)
    assert rand_index(result, correlations[0] > 0) == 1


def test_nama_sends_each_object_to_its_best_prototype():
    matrix = planted(3, 60, 45, 0.5, 0.2)[0]
    adjacency = np.triu(planted(3, 60, 60, 0.3, 0.03, seed=1)[0], 1)
    result = relstore.solve(long(matrix), links=literal.link_frame(adjacency), measure="cosine", clusters=3)
    labels, adjacency = result.clusters()["cluster"].to_numpy() - 1, adjacency + adjacency.T
    own = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    own -= own.mean(axis=0)
    around = adjacency @ own / adjacency.sum(axis=1, keepdims=True)
    mu, nu = (np.array([rows[labels == group].mean(axis=0) for group in range(3)]) for rows in (own, around))
    cosine = metrics.pairwise.cosine_similarity
    scores = cosine(own, mu) / 2 + (cosine(own, nu) + cosine(around, mu)) / 4
    assert np.array_equal(scores.argmax(axis=1), labels)


def test_summaries_and_blocks_match_their_definitions():
    matrix = planted(3, 45, 30, 0.7, 0.2)[0] * 3
    result = relstore.solve(long(matrix), rounds=2, weighting="tfidf", clusters=3)
    similarities = result.matrix()
    rows, columns = (result.clusters(mode)["cluster"].to_numpy() for mode in result.modes)
    silhouettes = metrics.silhouette_samples(np.sqrt(2 - 2 * similarities), rows, metric="precomputed")
    for cluster, size, medoid, cohesion, silhouette, _ in result.cluster_summary().rows():
        inside = similarities[np.ix_(rows == cluster, rows == cluster)]
        assert (size, medoid) == (len(inside), np.flatnonzero(rows == cluster)[inside.sum(axis=1).argmax()])
        assert_allclose(
            [cohesion, silhouette],
            [squareform(inside, checks=False).mean(), silhouettes[rows == cluster].mean()],
            atol=1e-4,
        )
    for row, column, mean, *_ in result.blocks().rows():
        assert mean == pytest.approx(matrix[np.ix_(rows == row, columns == column)].mean())


def test_scores_agree_with_scikit_learn():
    truth, found = np.random.default_rng(0).integers(4, size=(2, 200))
    found[:120] = truth[:120]
    scores = agreement(truth, found)
    assert scores["nmi"] == pytest.approx(metrics.normalized_mutual_info_score(truth, found))
    assert scores["adjusted_rand"] == pytest.approx(metrics.adjusted_rand_score(truth, found))
    assert scores["accuracy"] == pytest.approx(np.mean(truth == found))
    assert agreement(np.array([0, 0, 0, 1]), np.array([0, 0, 1, 1]))["f_measure"] == pytest.approx(
        0.75 * 0.8 + 0.25 * 2 / 3
    )


def test_a_method_that_cannot_serve_names_one_that_can():
    many = pl.DataFrame({"object": np.arange(12_000), "setting": np.arange(12_000) % 7})
    for method in ("average", "concor"):
        with pytest.raises(relstore.TooLargeError, match="kmeans"):
            relstore.solve(many, measure="cosine", method=method)
    for method, other in (("ward", "average"), ("blockmodel", "kmeans")):
        with pytest.raises(relstore.OptionError, match=other):
            relstore.solve(
                long(literal.B),
                links=pl.DataFrame({"source": [0], "target": [1]}),
                hybrid="combined",
                method=method,
            )
    with pytest.raises(relstore.OptionError, match="only 4"):
        relstore.solve(long(literal.B), clusters=5)
