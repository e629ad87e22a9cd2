"""A sample of points, drawn toward the places where it is dense, and its divisions into groups.

In many dimensions, most of a point is noise, and real groups have hardly any gap between them. Averaging
each point with its neighbours cancels the noise and leaves the groups.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy import sparse

from relstore._util.arrays import (
    Array,
    best_columns,
    centered,
    membership,
    reciprocal,
    row_dots,
    row_lengths,
    unit_rows,
)
from relstore.clusters.discriminant import evened
from relstore.clusters.labels import best_groups
from relstore.clusters.linkage import cut
from relstore.clusters.merging import merge_means
from relstore.clusters.quality import ROUNDING, silhouette_of

# A point has 1.3 √n neighbours, so that those of a small table stay inside a group.
_NEIGHBORS_PER_ROOT = 1.3
_FEWEST_NEIGHBORS, _MOST_NEIGHBORS = 3, 30
_CLIFF = 0.4  # a drop from one neighbour to the next, as a share of the highest weight
_FEWEST_BEFORE_CLIFF = 6  # fewer are often just near copies inside a larger group
_HOPS = 6  # with fewer, clumps of noise pass for groups; with more, groups that touch run together
_OWN_SHARE = 0.03  # of its first place, so that points that differ stay apart if many groups are asked for
_FREE_CUT = 0.8  # a blurred cut in two then has to lead the finer ones by a tenth
_LEAST_KEPT = 0.5  # what has most of its neighbours outside is no group


class Landscape:
    """The averaged points, and Ward's tree over them. Labels are for the points in the order given."""

    def __init__(self, points: Array) -> None:
        points = centered(points)
        points *= reciprocal(row_lengths(points).max(keepdims=True), ROUNDING**0.5)
        points = _without_local_noise(points)
        self._walk = _neighbor_weights(points)
        self._points = _averaged(points, self._walk) + _OWN_SHARE * points

    @cached_property
    def _tree(self) -> Array:
        return merge_means(self._points.astype(np.float64), None, ward=True)

    @cached_property
    def _distances(self) -> Array:
        squares = _squared_distances(self._points)
        return np.sqrt(squares, out=squares)

    def divided(self, count: int) -> Array:
        """Labels for `count` groups, or for as many as there are distinct points."""
        distinct = 1 + int(np.count_nonzero(self._tree[:, 2] ** 2 > ROUNDING))
        return cut(self._tree, min(count, distinct))

    def adapted(self, labels: Array) -> Array:
        """`labels`, with each point moved to the nearest mean, so that they can be compared with our own."""
        sizes = np.bincount(labels[labels >= 0])
        means = (membership(labels, len(sizes)).T @ self._points) / sizes[:, None]
        return best_groups(2 * self._points @ means.T - row_dots(means, means))

    def score(self, labels: Array) -> float:
        return _Tally(labels, self._distances, self._walk).score()

    def scores(self, most: int) -> dict[int, float]:
        """The score of `divided(count)`, for every count from 2 to `most`."""
        tally = _Tally(self.divided(most), self._distances, self._walk)
        merges = self._tree[:, :2].astype(np.int64).tolist()
        member = list(range(len(self._points)))  # one point of each node of the tree
        for first, _ in merges:
            member.append(member[first])
        scores = {}
        for count in range(tally.count, 1, -1):
            scores[count] = tally.score()
            first, second = merges[1 - count]
            tally.join(member[first], member[second])
        return dict(sorted(scores.items()))


def _squared_distances(points: Array) -> Array:
    squares, ones = row_dots(points, points)[:, None], np.ones((len(points), 1), points.dtype)
    distances = np.hstack([-2 * points, squares, ones]) @ np.hstack([points, ones, squares]).T
    distances[distances < ROUNDING] = 0
    np.fill_diagonal(distances, 0)
    return distances


def _neighbor_weights(points: Array) -> sparse.csr_array:
    """Rows that sum to 1. A neighbour counts by how much nearer it is than the last one."""
    size = len(points)
    wanted = int(np.clip(_NEIGHBORS_PER_ROOT * size**0.5, _FEWEST_NEIGHBORS, _MOST_NEIGHBORS))
    distances = _squared_distances(points)
    # A point counts for itself no more than its nearest neighbour does.
    np.fill_diagonal(distances, np.inf)
    np.fill_diagonal(distances, distances.min(axis=1) - ROUNDING)
    nearness = np.negative(distances, out=distances)
    neighbors = best_columns(nearness, wanted + 1)
    weights = np.take_along_axis(nearness, neighbors, 1)
    weights -= weights.min(axis=1, keepdims=True)
    weights = _up_to_a_cliff(weights) + ROUNDING**2
    weights /= weights.sum(axis=1, keepdims=True)
    starts = np.arange(size + 1) * neighbors.shape[1]
    return sparse.csr_array((weights.ravel(), neighbors.ravel(), starts), shape=(size, size))


def _up_to_a_cliff(weights: Array) -> Array:
    """Where a row's weights fall off a cliff, those beyond it become 0.

    A sharp group with fewer members than there are neighbours then keeps to itself.
    """
    falling = -np.sort(-weights, axis=1)
    drops = -np.diff(falling[:, _FEWEST_BEFORE_CLIFF - 1 :], axis=1)
    if not drops.size:
        return weights
    foot = falling[np.arange(len(falling)), drops.argmax(axis=1) + _FEWEST_BEFORE_CLIFF]
    is_cliff = drops.max(axis=1) > _CLIFF * falling[:, 0]
    return np.maximum(weights - (foot * is_cliff)[:, None], 0)


def _without_local_noise(points: Array) -> Array:
    """Points of the same lengths, with the directions in which even neighbours differ scaled down."""
    noise = points - _neighbor_weights(points) @ points
    spreads, axes = np.linalg.eigh(evened(noise.T @ noise / len(points), len(points)))
    return unit_rows(points @ (axes / np.sqrt(spreads)).astype(np.float32)) * row_lengths(points)[:, None]


def _averaged(points: Array, walk: sparse.csr_array) -> Array:
    """Directions and lengths are averaged apart: together, all loose groups would shrink into the middle."""
    both = np.column_stack([points, row_lengths(points)])
    for _ in range(_HOPS):
        both = walk @ both
    return unit_rows(both[:, :-1]) * both[:, -1:]


class _Tally:
    """Groups of points, with the sums from which their score follows. Joining two groups only adds rows."""

    def __init__(self, labels: Array, distances: Array, walk: sparse.csr_array) -> None:
        self._labels = labels.copy()
        self._sizes = np.bincount(labels)
        self.count = len(self._sizes)
        groups = membership(labels, self.count).T.tocsr()
        self._totals = groups @ distances  # groups by points
        self._flows = (groups @ walk @ groups.T).toarray()
        self._to_self = walk.diagonal().sum()
        self._inside = np.empty(len(labels), np.float32)  # mean distance to the rest of one's own group
        self._outside = np.empty_like(self._totals)  # mean distance to each group; infinite for one's own
        for group in range(self.count):
            self._refresh(group)

    def score(self) -> float:
        """The mean silhouette, less what small clumps get for nothing.

        Averaging makes tight clumps out of noise too, but their members' neighbours lie in other clumps. And
        as in an adjusted R², each group uses up one point. Any long cloud can be cut in two or three, so such a
        cut counts for less unless it is sharp.
        """
        size = len(self._labels)
        kept = (self._flows.trace() - self._to_self) / (size - self._to_self)
        if kept < _LEAST_KEPT:
            return 0.0
        accompanied = self._sizes[self._labels] > 1
        silhouettes = silhouette_of(self._inside, self._outside.min(axis=0)) * accompanied
        silhouette = silhouettes.mean()
        unearned = _FREE_CUT * (1 - silhouette) / self.count**2
        return float(silhouette * (1 - unearned) * kept**0.5 * (1 - self.count / size))

    def join(self, point: int, other_point: int) -> None:
        kept, gone = self._labels[point], self._labels[other_point]
        self._labels[self._labels == gone] = kept
        for sums in (self._sizes, self._totals, self._flows, self._flows.T):
            sums[kept] += sums[gone]
            sums[gone] = 0
        self._outside[gone] = np.inf
        self._refresh(kept)
        self.count -= 1

    def _refresh(self, group: int) -> None:
        members, size = self._labels == group, int(self._sizes[group])
        self._inside[members] = self._totals[group, members] / max(size - 1, 1)
        self._outside[group] = np.where(members, np.inf, self._totals[group] / size)
