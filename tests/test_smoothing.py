"""The smooth hybrid, on simulated groups and against a dense version."""

import numpy as np
import pytest
from scipy import linalg, sparse
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score
from sklearn.preprocessing import normalize

from relstore.similarity.measures.smoothing import project, smooth

GROUPS = 4


def planted(*, inside, signal=1.5, degree=6, count=800, width=20, seed=0):
    """Noisy content and links, of which the share `inside` stay within a group (1 / GROUPS is chance)."""
    random = np.random.default_rng(seed)
    groups = np.arange(count) % GROUPS
    content = normalize(signal * np.eye(GROUPS, width)[groups] + random.normal(size=(count, width)))
    size = count * degree // 2
    sources = random.integers(count, size=size)
    shifts = np.where(random.random(size) < inside, 0, random.integers(1, GROUPS, size))
    targets = (sources + shifts + GROUPS * random.integers(1, count // GROUPS, size)) % count
    links = sparse.csr_array((np.ones(size), (sources, targets)), shape=(count, count))
    return content.astype(np.float32), links + links.T, groups


def recovery(vectors, groups):
    return normalized_mutual_info_score(groups, KMeans(GROUPS, n_init=3, random_state=0).fit_predict(vectors))


def without_links(links, objects):
    kept = sparse.diags_array(np.isin(np.arange(links.shape[0]), objects, invert=True).astype(float))
    return sparse.csr_array(kept @ links @ kept)


def dense_smooth(content, links, hops):
    def normalized(matrix):
        degrees = np.where(matrix.any(axis=1), matrix.sum(axis=1), 1)
        return matrix / np.sqrt(np.outer(degrees, degrees))

    present = content.any(axis=1)
    count, identity = present.sum(), np.eye(content.shape[1])
    rows = (content - content[present].mean(axis=0)) * present[:, None]
    covariance = rows.T @ rows / count
    whiten = linalg.inv(linalg.sqrtm(covariance + 2 * np.trace(covariance) / count * identity))
    distance = linalg.norm(rows @ whiten, axis=1)
    rows = rows * np.sqrt(distance / distance[present].mean())[:, None]
    rho, directions = linalg.eigh(whiten @ rows.T @ normalized(links) @ rows @ whiten / count)
    rho = rho.clip(0.001, 0.8)
    weights = np.maximum(rho - np.median(rho), rho / 4) ** 0.5 / (1 - rho) ** 1.5
    step = normalized(links + np.diag([row[row > 0].mean() if row.any() else 0 for row in links]))
    walks = sum(np.linalg.matrix_power(step, hop) for hop in range(hops + 1))
    total = walks @ rows @ whiten @ directions @ np.diag(weights) @ directions.T
    return normalize(total / linalg.norm(total) + (1 - rho.max()) * rows / linalg.norm(rows))


@pytest.mark.parametrize("hops", [1, 2, 7])
def test_given_hops_match_a_dense_version(hops):
    content, links, _ = planted(inside=0.8, count=120, width=8)
    content[[3, 4]] = 0
    weights = np.random.default_rng(1).uniform(0.2, 5, links.shape)
    links = without_links(links * (weights + weights.T), [4, 5])
    result = smooth(content, links, hops=hops, seed=0)
    expected = dense_smooth(content.astype(float), links.toarray(), hops)
    assert result.hops == hops
    assert result.vectors.dtype == np.float32
    np.testing.assert_allclose(result.vectors @ result.vectors.T, expected @ expected.T, atol=1e-4)


@pytest.mark.parametrize(("degree", "inside", "width"), [(3, 0.95, 20), (6, 0.85, 4), (20, 0.65, 20)])
def test_links_within_groups_reveal_them(degree, inside, width):
    content, links, groups = planted(inside=inside, degree=degree, width=width)
    result = smooth(content, links, hops=None, seed=0)
    assert result.hops > 1
    assert recovery(result.vectors, groups) > recovery(content, groups) + 0.25


@pytest.mark.parametrize("degree", [2, 6, 20])
@pytest.mark.parametrize("inside", [0, 1 / GROUPS])
def test_misleading_and_random_links_leave_the_content_alone(inside, degree):
    content, links, _ = planted(inside=inside, signal=3, degree=degree)
    content[::7] = 0
    result = smooth(content, links, hops=None, seed=0)
    assert result.hops == 0
    np.testing.assert_array_equal(result.vectors, content)
    np.testing.assert_allclose(project(content, result.center, result.projection), content, atol=1e-6)


def test_clustered_links_that_ignore_the_content_give_no_hops():
    content, links, _ = planted(inside=0.95, signal=3)
    assert smooth(np.random.default_rng(0).permutation(content), links, hops=None, seed=0).hops == 0


def test_faint_content_goes_deeper_than_clear_content():
    faint, clear = (smooth(*planted(inside=0.9, signal=s)[:2], hops=None, seed=0).hops for s in (1, 4))
    assert faint > clear > 0


@pytest.mark.parametrize("width", [1, 20, 300])
def test_projection_places_unlinked_objects_as_the_run_does(width):
    content, links, _ = planted(inside=0.9, width=width)
    result = smooth(content, without_links(links, np.arange(10)), hops=4, seed=0)
    np.testing.assert_allclose(np.linalg.norm(result.vectors, axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(
        project(content[:10], result.center, result.projection), result.vectors[:10], atol=1e-5
    )


def test_objects_without_content_join_their_neighbors_or_stay_zero():
    content, links, groups = planted(inside=0.95, signal=3, degree=10)
    content[:41] = 0
    result = smooth(content, without_links(links, [40]), hops=None, seed=0)
    means = np.array([result.vectors[41:][groups[41:] == group].mean(axis=0) for group in range(GROUPS)])
    np.testing.assert_array_equal((result.vectors[:40] @ means.T).argmax(axis=1), groups[:40])
    assert not result.vectors[40].any()


def test_direction_and_scale_of_links_do_not_matter():
    content, links, _ = planted(inside=0.85)
    both = smooth(content, links, hops=None, seed=3)
    one_way = smooth(content, sparse.triu(links, format="csr") * 2.0**200, hops=None, seed=3)
    assert one_way.hops == both.hops > 0
    np.testing.assert_allclose(one_way.vectors, both.vectors, atol=1e-5)


def test_the_same_seed_gives_the_same_result():
    content, links, _ = planted(inside=0.85)
    first, second = (smooth(content, links, hops=None, seed=3) for _ in range(2))
    np.testing.assert_array_equal(first.vectors, second.vectors)


def test_nothing_to_learn_from_gives_no_hops():
    content, links, _ = planted(inside=0.9, count=40)
    one_link = sparse.csr_array(([1.0], ([0], [4])), shape=links.shape)
    same = np.tile(content[0], (40, 1))
    for vectors, matrix in [(content, links * 0), (content, one_link), (same, links), (content * 0, links)]:
        result = smooth(vectors, matrix, hops=None, seed=0)
        assert result.hops == 0
        np.testing.assert_array_equal(result.vectors, vectors)
