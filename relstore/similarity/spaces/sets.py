"""Jaccard similarity, which sees only which ties an entity has."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, reciprocal, scale_rows, with_values
from relstore._util.threads import in_threads
from relstore.similarity.spaces.rows import Rows, with_empty_rows
from relstore.similarity.spaces.space import MATRIX_UP_TO, Factors, Profiles, Space

_MIN_HASHES = 32  # each is noisy, but a cluster's mean averages them over all its members


class Sets(Space):
    """Jaccard: the ties that two entities share, over those that either has."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        self.sizes = np.diff(matrix.indptr).astype(np.float32)
        self.defined = self.sizes > 0
        self.rows = with_values(matrix, np.ones(matrix.nnz, np.float32))
        self._shared = Rows(self.rows, np.zeros(len(self)), self.defined)

    def submatrix(self, rows: Array, columns: Array | None = None) -> Array:
        sizes = self.sizes[rows, None] + self.sizes[slice(None) if columns is None else columns]
        return _over_union(self._shared.submatrix(rows, columns), sizes)

    def _pairs(self, left: Array, right: Array) -> Array:
        return _over_union(self._shared.pairs(left, right), self.sizes[left] + self.sizes[right])

    @property
    def cells_per_entity(self) -> int:
        return self._shared.cells_per_entity

    def linear(self) -> Space:
        return self.as_matrix() if len(self) <= MATRIX_UP_TO else self._min_hashes

    @cached_property
    def _min_hashes(self) -> Rows:
        """Two sets have the same first member under a random order with probability Jaccard."""
        width = self.rows.shape[1]

        def first_members(seed: int) -> Array:
            order = np.random.default_rng(seed).permutation(width).astype(np.int32)
            first = np.minimum.reduceat(order[self.rows.indices], self.rows.indptr[self.members])
            return (np.cumsum(np.bincount(first) > 0) - 1)[first]

        found = np.column_stack(list(in_threads(first_members, range(_MIN_HASHES))))
        ends = np.cumsum(found.max(axis=0) + 1)
        columns = (found + np.concatenate([[0], ends[:-1]])).astype(np.int32).ravel()
        starts = np.concatenate([[0], np.cumsum(self.defined * _MIN_HASHES)]).astype(np.int32)
        values = np.full(len(columns), _MIN_HASHES**-0.5, np.float32)
        rows = sparse.csr_array((values, columns, starts), shape=(len(self), int(ends[-1])))
        return Rows(rows, np.zeros(len(self)), self.defined)

    def factors(self) -> Factors:
        rows = scale_rows(self.rows, reciprocal(np.sqrt(self.sizes)))
        return Factors(sparse=(rows, rows), rough=self.defined)

    def profiles(self) -> Profiles:
        return Profiles(keys=self.rows)

    def fingerprints(self) -> Array:
        return self._shared.fingerprints()

    def subset(self, rows: Array) -> Sets:
        return Sets(self.rows[rows])

    def padded(self, size: int) -> Sets:
        return Sets(with_empty_rows(self.rows, size))

    def extended(self, new: Space) -> Sets:
        assert isinstance(new, Sets)
        return Sets(sparse.vstack([self.rows, new.rows], format="csr"))


def _over_union(shared: Array, summed_sizes: Array) -> Array:
    summed_sizes -= shared
    shared /= np.maximum(summed_sizes, 1, out=summed_sizes)
    return shared
