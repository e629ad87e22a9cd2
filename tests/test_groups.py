"""The groups of the plain command, Leiden, and what every clustering records."""

import numpy as np
import polars as pl
import pytest
from literal import link_frame, long, planted
from numpy.testing import assert_allclose
from scipy.linalg import block_diag
from sklearn import metrics
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import relstore
from relstore._util.arrays import unit_rows
from relstore.clusters import discriminant, merging
from relstore.clusters.landscape import Landscape
from relstore.clusters.quality import quality_of
from relstore.similarity.spaces.vectors import Vectors


def ties(matrix):
    return long(matrix).filter(pl.col("value") != 0)


def rand_index(result, labels):
    clusters = result.clusters()
    return metrics.adjusted_rand_score(labels[clusters["id"]], clusters["cluster"])


def count(result, mode=None):
    return result.cluster_summary(mode).height


def blobs(groups, size, width, noise, seed=0):
    random, labels = np.random.default_rng(seed), np.arange(size) % groups
    points = random.standard_normal((groups, width))[labels] + noise * random.standard_normal((size, width))
    return unit_rows(points).astype(np.float32), labels


@pytest.mark.parametrize(("groups", "members"), [(2, 6), (2, 400), (5, 8), (13, 30), (37, 12), (110, 10)])
def test_the_plain_command_counts_planted_groups(groups, members):
    matrix, labels = planted(groups, groups * members, groups * 12, inside=0.8, outside=0.1 / groups)
    result = relstore.solve(ties(matrix))
    assert (
        result.options.method == "density" and count(result) == groups and rand_index(result, labels) > 0.98
    )
    counts = result.cluster_counts()
    assert counts.filter("chosen").rows() == counts.top_k(1, by="score").rows()


def test_small_groups_are_found_beside_a_large_one():
    labels = np.repeat(np.arange(4), [500, 100, 30, 15])
    chances = np.where(labels[:, None] == np.arange(120) % 4, 0.5, 0.03)
    assert (
        rand_index(relstore.solve(ties(np.random.default_rng(0).random(chances.shape) < chances)), labels)
        > 0.98
    )


def test_noise_is_not_cut_into_many_groups():
    assert count(relstore.solve(ties(planted(1, 2000, 500, inside=0.02)[0]))) <= 5


def test_a_middle_can_be_a_group():
    labels = np.repeat([0, 1, 2], [20, 60, 20])
    random = np.random.default_rng(0)
    votes = np.where(random.random((100, 300)) < np.array([0.05, 0.5, 0.95])[labels, None], 1, -1)
    assert rand_index(relstore.solve(long(votes), clusters=3), labels) == 1


@pytest.mark.parametrize("clusters", [None, 40])
def test_forty_separate_teams_are_forty_groups(clusters):
    teams = [planted(1, 9, 8, inside=0.7, seed=seed)[0] for seed in range(40)]
    assert rand_index(relstore.solve(ties(block_diag(*teams)), clusters=clusters), np.arange(360) // 9) == 1


@pytest.mark.parametrize("clusters", [None, 4])
@pytest.mark.parametrize("nay", [0, -1])
def test_two_chambers_of_two_parties_are_four_groups(nay, clusters):
    chambers = [np.where(planted(2, size, 60, 0.9, 0.15, size)[0], 1, nay) for size in (80, 20)]
    labels = np.arange(100) % 2 + 2 * (np.arange(100) >= 80)
    assert rand_index(relstore.solve(ties(block_diag(*chambers)), clusters=clusters), labels) == 1


def test_crumbs_share_one_cluster_and_take_none_of_those_asked_for():
    matrix, labels = planted(3, 150, 60)
    table = ties(block_diag(matrix, *[np.ones((2, 2))] * 300))
    result = relstore.solve(table)
    assert rand_index(result, np.append(labels, [3] * 600)) == 1
    assert (
        result.cluster_counts().filter("chosen").row(0)[:2]
        == result.cluster_counts().top_k(1, by="score").row(0)[:2]
    )
    told = result.cluster(clusters=3).clusters()["cluster"][:150]
    assert metrics.adjusted_rand_score(labels, told) == 1


@pytest.mark.parametrize("clusters", [1, 2, 7, 30])
@pytest.mark.parametrize("method", ["density", "leiden"])
def test_the_number_asked_for_is_given(method, clusters):
    result = relstore.solve(ties(planted(4, 120, 80)[0]), method=method, clusters=clusters)
    assert (
        count(result) == clusters and result.cluster_counts().filter("chosen")["clusters"].item() == clusters
    )


@pytest.mark.parametrize("options", [{}, {"method": "leiden"}, {"measure": "jaccard", "method": "density"}])
def test_newcomers_join_their_own_group_in_their_own_part(options):
    matrix = block_diag(planted(3, 90, 60)[0], planted(2, 60, 40, seed=1)[0])
    result = relstore.solve(ties(matrix), **options)
    placed = result.place(ties(matrix).with_columns(pl.col("object") + 1000))
    assert count(result) == 5 and placed["cluster"].equals(result.clusters()["cluster"])


def test_copies_are_placed_as_their_originals_where_groups_overlap():
    table = ties(planted(3, 600, 90, 0.2, 0.1)[0])
    result = relstore.solve(table, clusters=3)
    placed = result.place(table.with_columns(pl.col("object") + 1000))
    assert placed["cluster"].equals(result.clusters()["cluster"])


def test_density_serves_a_hybrid():
    matrix, labels = planted(3, 90, 60, inside=0.5, outside=0.1)
    links = link_frame(np.triu(planted(3, 90, 90, inside=0.2, outside=0.005, seed=1)[0], 1))
    assert (
        rand_index(relstore.solve(ties(matrix), links=links, hybrid="combined", method="density"), labels)
        > 0.95
    )


@pytest.mark.parametrize("top", [0, 10])
def test_leiden_counts_its_own_groups_and_scores_them_by_modularity(top):
    matrix, labels = planted(4, 120, 80, outside=0.02)
    result = relstore.solve(ties(matrix), method="leiden", top=top)
    assert rand_index(result, labels) == 1
    assert result.cluster_counts().rows() == [
        (4, pytest.approx(1 - 1 / 4), True)
    ]  # four equal, separate pieces


@pytest.mark.parametrize("method", ["density", "kmeans"])
def test_earlier_groups_are_kept_unless_new_ones_are_clearly_better(method):
    matrix, labels = planted(4, 200, 120, outside=0.01)
    run = relstore.solve(ties(matrix)).run
    merged = run.regrouped(("object",), method, None, 0, {"object": labels // 2}).clusterings["object"]
    assert metrics.adjusted_rand_score(labels, merged.labels) == 1
    run = relstore.solve(ties(planted(1, 200, 120, inside=0.3)[0])).run
    first = run.regrouped(("object",), method, 5, 1).clusterings["object"].labels
    second = run.regrouped(("object",), method, None, 2, {"object": first}).clusterings["object"].labels
    assert metrics.adjusted_rand_score(first, second) > 0.9


def test_a_store_keeps_the_counts_and_silhouettes_and_groups_anew_alike(store):
    store.ingest(ties(planted(3, 90, 60)[0]), name="ties")
    solved = store.solve()
    counts = store.query("select clusters, score, chosen from cluster_counts where mode = 'object'")
    assert counts.height > 10 and counts.equals(solved.cluster_counts())
    assert counts.equals(store.result().cluster_counts())
    stored = store.query("select silhouette from entities where mode = 'object' order by id::int")
    assert_allclose(stored["silhouette"], solved.entities()["silhouette"], atol=1e-6)
    assert store.cluster().clusters().equals(solved.clusters())
    assert store.cluster(clusters=2).options.method == "density"
    assert store.query("select clusters, chosen from cluster_counts where mode = 'object'").rows() == [
        (2, True)
    ]


@pytest.mark.parametrize(("size", "tolerance"), [(300, 1e-4), (2500, 0.02)])
def test_silhouettes_agree_with_scikit_learn(size, tolerance):
    points, labels = blobs(4, size, 16, noise=1.0)
    quality = quality_of(Vectors(points), labels)
    assert_allclose(quality.entity_silhouettes, metrics.silhouette_samples(points, labels), atol=tolerance)
    assert_allclose(
        quality.silhouettes, [quality.entity_silhouettes[labels == k].mean() for k in range(4)], 1e-5
    )


def test_scores_along_the_tree_equal_those_of_each_cut_alone():
    landscape = Landscape(blobs(6, 200, 10, noise=0.7)[0])
    scores = landscape.scores(20)
    assert_allclose(
        list(scores.values()), [landscape.score(landscape.divided(k)) for k in range(2, 21)], atol=1e-5
    )


def test_the_discriminant_agrees_with_scikit_learn_when_nothing_is_evened_out(monkeypatch):
    monkeypatch.setattr(discriminant, "evened", lambda spread, points: spread)
    points, labels = blobs(3, 600, 5, noise=1.5)
    points *= [1, 5, 0.2, 1, 1]
    ours = discriminant.Discriminant.fit(points, labels).fits(points).argmax(axis=1)
    assert (ours == LinearDiscriminantAnalysis().fit(points, labels).predict(points)).all()


def test_an_interrupted_tree_waits_only_for_short_jobs(monkeypatch):
    def interrupted(function, jobs):
        assert max(job.stop - job.start for job in jobs) * 200_000 < 1e8
        raise KeyboardInterrupt

    monkeypatch.setattr(merging, "in_threads", interrupted)
    with pytest.raises(KeyboardInterrupt):
        merging.merge_means(blobs(2, 200_000, 3, noise=1.0)[0], None, ward=True)
