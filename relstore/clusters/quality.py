"""How good clusters are, without knowing the truth."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from relstore._util.arrays import BATCH_CELLS, Array, chunks, membership, reciprocal, sample_rows
from relstore.clusters.labels import members_of
from relstore.similarity.spaces.space import MATRIX_UP_TO, Space

ROUNDING = 1e-6  # what float32 may add to a similarity or a squared distance
_SAMPLE = 1500  # entities whose silhouettes are worked out from all their pairs
_LEAST_SHARE = 20  # of that sample, for one cluster
CELLS_AT_ONCE = (
    32 * BATCH_CELLS
)  # clusters by entities: 128 MB, so that a large mode is read only a few times


@dataclass(frozen=True)
class Quality:
    """One value for each cluster. NaN where it is undefined."""

    sizes: Array
    medoids: Array
    cohesions: Array
    silhouettes: Array
    entity_silhouettes: Array  # this one has a value for each entity

    @property
    def silhouette(self) -> float | None:
        return float(np.average(self.silhouettes, weights=self.sizes)) if len(self.sizes) > 1 else None


def distances(similarities: Array) -> Array:
    """From a square matrix of similarities s to √(2 − 2s), the distance between unit vectors."""
    gaps = _distance(similarities)
    np.fill_diagonal(gaps, 0)
    return gaps


def _distance(similarities: Array) -> Array:
    squares = 2 - 2 * similarities
    squares[squares < ROUNDING] = 0
    return np.sqrt(squares, out=squares)


def silhouettes(gaps: Array, labels: Array) -> Array:
    """Each entity's silhouette (Rousseeuw 1987), from the distances of all pairs. It is 0 for one that is alone."""
    everyone, sizes = np.arange(len(labels)), np.bincount(labels)
    if np.count_nonzero(sizes) < 2:  # there is no other cluster to be nearer to
        return np.zeros(len(labels))
    totals = (labels == np.arange(len(sizes))[:, None]).astype(gaps.dtype) @ gaps
    inside = totals[labels, everyone] / np.maximum(sizes[labels] - 1, 1)
    means = totals / np.maximum(sizes, 1)[:, None]
    means[sizes == 0] = means[labels, everyone] = np.inf
    outside = means.min(axis=0)
    return silhouette_of(inside, outside) * (sizes[labels] > 1)


def silhouette_of(inside: Array, outside: Array) -> Array:
    """From the mean distances to the rest of one's own cluster and to the nearest other one: -1 to 1."""
    return (outside - inside) * reciprocal(np.maximum(inside, outside))


def within_sums(space: Space, labels: Array, count: int) -> Array:
    """Each entity's summed similarity to the other members of its cluster."""
    return _own_and_next(space, labels, count)[0]


def _own_and_next(space: Space, labels: Array, count: int) -> tuple[Array, Array]:
    """`within_sums`, and each entity's highest mean similarity to another cluster."""
    space = space if len(space) <= MATRIX_UP_TO else space.linear()
    sums, next_best = np.full(len(labels), -np.inf), np.full(len(labels), -np.inf, np.float32)
    clusters = membership(labels, count).T.tocsr()
    members = np.split(clusters.indices, clusters.indptr[1:-1])
    for batch in chunks(count, CELLS_AT_ONCE // len(labels)):
        for inside, totals in zip(members[batch], space.mix(clusters[batch]), strict=True):
            sums[inside] = totals[inside]
            totals /= max(len(inside), 1)
            totals[inside] = -np.inf
            np.maximum(next_best, totals, out=next_best)
    clustered = np.flatnonzero(labels >= 0)
    sums[clustered] -= space.pairs(clustered, clustered)
    return sums, next_best


def best_members(scores: Array, labels: Array, count: int) -> Array:
    """Each cluster's member with the highest score; the first, if several are equal."""
    members = np.flatnonzero(labels >= 0)
    highest = np.full(count, -np.inf)
    np.maximum.at(highest, labels[members], scores[members])
    winners = members[scores[members] == highest[labels[members]]][::-1]
    best = np.full(count, -1)
    best[labels[winners]] = winners
    return best


def quality_of(space: Space, labels: Array) -> Quality:
    """The quality of clusters that are labelled from 0 without gaps, in linear time."""
    members = np.flatnonzero(labels >= 0)
    own = labels[members]
    sizes = np.bincount(own)
    sums, next_best = _own_and_next(space, labels, len(sizes))
    to_own = sums[members] * reciprocal(sizes - 1)[own]
    cohesions = np.where(sizes > 1, np.clip(np.bincount(own, to_own) / sizes, -1, 1), np.nan)
    each = np.full(len(labels), np.nan, np.float32)
    if 2 <= len(sizes) <= _SAMPLE:
        sample = _sample_of_each(labels, sizes)
        exact = silhouettes(distances(space.submatrix(sample, sample)), labels[sample])
        if len(sample) == len(members):
            each[sample] = exact
        else:
            rough = silhouette_of(_distance(to_own), _distance(next_best[members])) * (sizes[own] > 1)
            each[members] = _calibrated(rough, own, _means(exact, labels[sample]))
    return Quality(sizes, best_members(sums, labels, len(sizes)), cohesions, _means(each[members], own), each)


def _sample_of_each(labels: Array, sizes: Array) -> Array:
    """Every cluster gets its share of the sample, and never so few that it looks like a single point."""
    least = np.clip(_SAMPLE // len(sizes), 2, _LEAST_SHARE)
    shares = np.maximum(sizes * _SAMPLE // sizes.sum(), least)
    clusters = zip(members_of(labels), shares, strict=True)
    return np.concatenate([members[sample_rows(len(members), share)] for members, share in clusters])


def _calibrated(rough: Array, labels: Array, means: Array) -> Array:
    """`rough` silhouettes, scaled toward or away from 1 until each cluster has its mean from `means`.

    Mean similarities give the root of a mean squared distance, which is a little more than the mean distance.
    """
    shortfalls = 1 - rough
    factors = (1 - means) * reciprocal(_means(shortfalls, labels))
    return np.maximum(1 - shortfalls * factors[labels], -1)


def _means(values: Array, labels: Array) -> Array:
    return np.bincount(labels, values) / np.bincount(labels)
