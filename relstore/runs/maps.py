"""The two-dimensional map: classical scaling of the dissimilarity (1 − similarity) / 2."""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import BATCH_CELLS, Array, centered, chunks, oriented, reciprocal, sample_rows
from relstore._util.threads import in_threads, single_threaded_blas
from relstore.similarity.solver.eigen import leading_eigenvectors
from relstore.similarity.spaces.space import Space

_MOST_LANDMARKS = 1024  # so the map of a mode up to this size is exact
_FEWEST_LANDMARKS = 192  # about ten for each of twenty groups
_PAIRS_AFFORDED = 4 * BATCH_CELLS  # of an entity and a landmark
_TOLERANCE = 1e-8  # the map is kept in float32
# An axis shorter than this share of the first one, or than this length, is rounding error.
_FLAT_SHARE, _FLAT_LENGTH = 1e-5, 1e-7


@single_threaded_blas()
def map_of(space: Space) -> Array:
    """Entities by (x, y). A large mode is placed from its dissimilarities to a sample of landmarks."""
    points, members = np.full((len(space), 2), np.nan, np.float32), space.members
    if len(members) < 2:
        points[members] = 0
        return points
    count = int(np.clip(_PAIRS_AFFORDED // len(members), _FEWEST_LANDMARKS, _MOST_LANDMARKS))
    landmarks = members[sample_rows(len(members), count)]
    squares = _squared(space.submatrix(landmarks, landmarks)).astype(np.float64)
    np.fill_diagonal(squares, 0)
    products = centered(centered(squares).T) / -2
    values, axes = leading_eigenvectors(lambda x: products @ x, len(landmarks), 2, tolerance=_TOLERANCE)
    lengths = np.sqrt(np.maximum(values, 0))
    # An entity's place is a linear function of its squared dissimilarities to the landmarks.
    placing = axes * reciprocal(lengths, max(_FLAT_SHARE * lengths[0], _FLAT_LENGTH)) / -2
    middle, placing = (squares.mean(axis=0) @ placing).astype(np.float32), placing.astype(np.float32)

    def place(batch: slice) -> None:
        points[members[batch]] = _squared(space.submatrix(members[batch], landmarks)) @ placing - middle

    if len(landmarks) < len(members):
        list(in_threads(place, chunks(len(members), BATCH_CELLS // 2 // len(landmarks))))
    points[landmarks] = axes * lengths
    points[members] = np.column_stack([oriented(axis) for axis in points[members].T])
    return points


def _squared(similarities: Array) -> Array:
    similarities -= 1
    similarities *= similarities
    similarities /= 4
    return similarities
