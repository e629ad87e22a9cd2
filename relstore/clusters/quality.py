"""How good clusters are, without knowing the truth."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from relstore._util.arrays import BATCH_CELLS, Array, chunks, membership, reciprocal, sample_rows
from relstore.similarity.spaces.space import MATRIX_UP_TO, Space

_SAMPLE = 1500


@dataclass(frozen=True)
class Quality:
    """One value for each cluster. NaN where it is undefined."""

    sizes: Array
    medoids: Array
    cohesions: Array
    silhouettes: Array

    @property
    def silhouette(self) -> float | None:
        return float(np.average(self.silhouettes, weights=self.sizes)) if len(self.sizes) > 1 else None


def distances(similarities: Array) -> Array:
    """√(2 − 2s), the distance between unit vectors."""
    gaps = 2 - 2 * similarities
    gaps[gaps < 1e-6] = 0
    np.fill_diagonal(gaps, 0)
    return np.sqrt(gaps, out=gaps)


def silhouettes(gaps: Array, labels: Array) -> Array:
    everyone, sizes = np.arange(len(labels)), np.bincount(labels)
    totals = (labels == np.arange(len(sizes))[:, None]).astype(gaps.dtype) @ gaps
    inside = totals[labels, everyone] / np.maximum(sizes[labels] - 1, 1)
    means = totals / np.maximum(sizes, 1)[:, None]
    means[sizes == 0] = means[labels, everyone] = np.inf
    outside = means.min(axis=0)
    return (outside - inside) * reciprocal(np.maximum(inside, outside)) * (sizes[labels] > 1)


def within_sums(space: Space, labels: Array, count: int) -> Array:
    """Each entity's summed similarity to the other members of its cluster."""
    space = space if len(space) <= MATRIX_UP_TO else space.linear()
    sums = np.full(len(labels), -np.inf)
    clusters = membership(labels, count).T.tocsr()
    for part in chunks(count, 16 * BATCH_CELLS // len(labels)):
        inside = clusters[part].indices
        sums[inside] = space.mix(clusters[part])[labels[inside] - part.start, inside]
    members = np.flatnonzero(labels >= 0)
    sums[members] -= space.pairs(members, members)
    return sums


def best_members(scores: Array, labels: Array, count: int) -> Array:
    """Each cluster's member with the highest score; the first, if several are equal."""
    members = np.flatnonzero(labels >= 0)
    highest = np.full(count, -np.inf)
    np.maximum.at(highest, labels[members], scores[members])
    winners = members[scores[members] == highest[labels[members]]][::-1]
    best = np.full(count, -1)
    best[labels[winners]] = winners
    return best


def assess(space: Space, labels: Array) -> Quality:
    members = np.flatnonzero(labels >= 0)
    sizes = np.bincount(labels[members])
    count = len(sizes)
    sums = within_sums(space, labels, count)
    with np.errstate(invalid="ignore", divide="ignore"):
        cohesions = np.bincount(labels[members], sums[members], count) / (sizes * (sizes - 1.0))
    cohesions = np.where(sizes > 1, np.clip(cohesions, -1, 1), np.nan)
    return Quality(
        sizes, best_members(sums, labels, count), cohesions, _cluster_silhouettes(space, labels, sizes)
    )


def _cluster_silhouettes(space: Space, labels: Array, sizes: Array) -> Array:
    if not 2 <= len(sizes) <= _SAMPLE:
        return np.full(len(sizes), np.nan)
    # Every cluster gets its share of the sample, and never so few that it looks like a single point.
    shares = np.maximum(sizes * _SAMPLE // sizes.sum(), max(min(20, _SAMPLE // len(sizes)), 2))
    by_cluster = np.split(
        np.argsort(labels, kind="stable")[len(labels) - sizes.sum() :], np.cumsum(sizes)[:-1]
    )
    sample = np.concatenate(
        [g[sample_rows(len(g), share)] for g, share in zip(by_cluster, shares, strict=True)]
    )
    each = silhouettes(distances(space.submatrix(sample, sample)), labels[sample])
    return np.bincount(labels[sample], each) / np.bincount(labels[sample])
