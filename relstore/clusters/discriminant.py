"""Straight borders between groups of points: Fisher's linear discriminant.

It is the nearest mean, with distance measured against the spread inside the groups. Directions in which
members of one group differ anyway count for little, however large they are.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from relstore._util.arrays import BATCH_CELLS, Array, chunks, membership, row_dots
from relstore._util.threads import in_threads
from relstore.clusters.labels import best_groups
from relstore.clusters.points import Points
from relstore.clusters.quality import ROUNDING

# A spread is only an estimate, so it is evened out by adding a multiple of its mean in every direction:
# a little always, and much where there are not many more points than dimensions.
_LEAST_EVENING = 0.1
_POINTS_PER_DIMENSION = 20
_MOST_STEPS = 40


def evened(spread: Array, points: int) -> Array:
    """The covariance matrix `spread`, estimated from so many `points`, drawn toward a sphere."""
    width = len(spread)
    share = _LEAST_EVENING + _POINTS_PER_DIMENSION * width / points
    return spread + np.eye(width) * (share * max(np.trace(spread), 0) / width + ROUNDING)


@dataclass(frozen=True)
class Discriminant:
    """A point belongs to the group for which `point @ weights + offsets` is highest."""

    weights: Array
    offsets: Array

    @classmethod
    def fit(cls, points: Array, labels: Array, squares: Array | None = None) -> Discriminant:
        """`labels` have no gaps. `squares` is pointsᵀ @ points, where the caller has it already."""
        sizes = np.bincount(labels)
        means = (membership(labels, len(sizes)).T @ points) / sizes[:, None]
        squares = points.T @ points if squares is None else squares
        within = (squares - (means.T * sizes) @ means) / len(points)
        weights = np.linalg.solve(evened(within, len(points)), means.T)
        return cls(weights.astype(np.float32), (row_dots(means, weights.T) / -2).astype(np.float32))

    def fits(self, points: Array) -> Array:
        fits = points @ self.weights
        fits += self.offsets
        return fits

    def labels(self, points: Points, rows: Array) -> Array:
        batches = chunks(len(rows), BATCH_CELLS // sum(self.weights.shape))
        found = in_threads(lambda batch: self.fits(points(rows[batch])).argmax(axis=1), batches)
        return np.concatenate([np.empty(0, np.int64), *found])


def settled(points: Array, start: Discriminant) -> Array:
    """Labels from assigning and fitting in turn, as in k-means, until nobody moves. No group is lost."""
    squares = points.T @ points
    labels = best_groups(start.fits(points))
    for _ in range(_MOST_STEPS):
        before, labels = labels, best_groups(Discriminant.fit(points, labels, squares).fits(points))
        if np.array_equal(before, labels):
            break
    return labels
