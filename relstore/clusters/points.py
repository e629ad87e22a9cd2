"""Coordinates for the entities of any space, for methods that work on points."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from relstore._util.arrays import Array, sample_rows, unit_rows
from relstore.similarity.solver.eigen import leading_eigenvectors
from relstore.similarity.spaces.space import Space

# From row numbers to a new array of their coordinates. A large mode is never copied whole.
Points = Callable[[Array], Array]

_LANDMARKS = 1000
_DIMENSIONS = 64  # as wide as the vectors of the default measure
_NEGLIGIBLE = 1e-5  # as a share of the largest eigenvalue, this is float32's rounding


def points_of(space: Space, known: int) -> Points:
    """Points whose distances follow the similarity. Entities after the first `known` move no others."""
    vectors = _from_landmarks(space, known) if space.embedding is None else space.embedding

    def points(rows: Array) -> Array:
        directions = unit_rows(vectors[rows].astype(np.float32, copy=False))
        if space.extents is not None:
            directions *= space.extents[rows, None]
        return directions

    return points


def _from_landmarks(space: Space, known: int) -> Array:
    """Nyström's method: the leading axes of a sample, and everyone's similarity to each of those axes."""
    members = space.members[space.members < known]
    landmarks = members[sample_rows(len(members), _LANDMARKS)]
    similarities = space.submatrix(landmarks, landmarks)
    values, axes = leading_eigenvectors(
        lambda x: similarities @ x, len(landmarks), min(_DIMENSIONS, len(landmarks)), np.float32
    )
    kept = values > _NEGLIGIBLE * abs(values[0])
    weights = np.zeros((max(kept.sum(), 1), len(space)), np.float32)
    weights[: kept.sum(), landmarks] = (axes[:, kept] / np.sqrt(values[kept])).T
    return space.linear().mix(weights).T
