"""Similarity as the dot product of vectors, which are at most 1 long."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, row_dots, row_hashes, unit_rows
from relstore.similarity.spaces.space import MATRIX_UP_TO, Factors, Profiles, Space, separate_parts

# Beyond this, a matrix of all pairs is slower to cluster than the vectors without their cap.
_CAPPED_MATRIX_UP_TO = MATRIX_UP_TO // 4
_NEARLY_UNIT = 0.9999


class Vectors(Space):
    """With `components`, similarities across them are capped at 0. A zero row is undefined."""

    vectors: Array

    def __init__(self, vectors: Array, components: Array | None = None, extents: Array | None = None) -> None:
        self.vectors, self.components, self.extents = vectors, components, extents
        self.defined = row_dots(vectors, vectors) > 0
        self.parts = None if components is None else separate_parts(components, self.defined)

    def submatrix(self, rows: Array, columns: Array | None = None) -> Array:
        others = slice(None) if columns is None else columns
        values = self.vectors[rows] @ self.vectors[others].T
        if self.parts is not None:
            np.minimum(values, 0, out=values, where=self.parts[rows, None] != self.parts[others])
        return values

    def _pairs(self, left: Array, right: Array) -> Array:
        values = row_dots(self.vectors.take(left, axis=0), self.vectors.take(right, axis=0))
        if self.parts is not None:
            np.minimum(values, 0, out=values, where=self.parts[left] != self.parts[right])
        return values

    @property
    def cells_per_entity(self) -> int:
        return self.vectors.shape[1]

    def mix(self, weights: Array | sparse.csr_array) -> Array:
        return super().mix(weights) if self.parts is not None else (weights @ self.vectors) @ self.vectors.T

    def mixed_squares(self, weights: sparse.csr_array) -> Array:
        means = weights @ self.vectors
        return row_dots(means, means)

    def linear(self) -> Space:
        """Large tables go without the cap, which touches only the pairs across parts."""
        if self.parts is None:
            return self
        return self.as_matrix() if len(self) <= _CAPPED_MATRIX_UP_TO else Vectors(self.vectors)

    def broad(self) -> Vectors:
        short = row_dots(self.vectors, self.vectors)[self.defined] < _NEARLY_UNIT
        return Vectors(unit_rows(self.vectors), self.components, self.extents) if short.any() else self

    def sampled(self, rows: Array) -> Space:
        narrow = self.vectors.shape[1] < len(rows) // 2
        return self.subset(rows).linear() if narrow else super().sampled(rows)

    def factors(self) -> Factors:
        return Factors(thin=(self.vectors, self.vectors))

    def profiles(self) -> Profiles:
        return Profiles(vectors=self.vectors, parts=self.parts)

    def fingerprints(self) -> Array:
        return row_hashes(self.vectors) + np.uint64(0 if self.parts is None else self.parts)

    def subset(self, rows: Array) -> Vectors:
        parts, extents = (None if each is None else each[rows] for each in (self.parts, self.extents))
        return Vectors(self.vectors[rows], parts, extents)

    def padded(self, size: int) -> Vectors:
        extra = (0, size - len(self))
        components, extents = (
            None if each is None else np.pad(each, extra) for each in (self.components, self.extents)
        )
        return Vectors(np.pad(self.vectors, (extra, (0, 0))), components, extents)

    def extended(self, new: Space) -> Vectors:
        assert isinstance(new, Vectors)
        components, extents = (
            None if ours is None or theirs is None else np.concatenate([ours, theirs])
            for ours, theirs in ((self.components, new.components), (self.extents, new.extents))
        )
        return Vectors(np.concatenate([self.vectors, new.vectors]), components, extents)
