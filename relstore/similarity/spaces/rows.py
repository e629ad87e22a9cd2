"""Similarities that compare sparse rows of ties directly."""

from __future__ import annotations

import threading
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from relstore._util.arrays import (
    BATCH_CELLS,
    Array,
    chunks,
    dense,
    reciprocal,
    row_dots,
    row_hashes,
    scale_rows,
    with_values,
)
from relstore._util.threads import in_threads
from relstore.network.relation import Margin
from relstore.similarity.spaces.space import MATRIX_UP_TO, Space

_DENSE_FROM = 0.05  # share of filled cells from which BLAS beats the sparse product
_GATHERING_COST = 32  # of one pair of dense rows, in pairs of a whole product
_MIN_HASHES = 32
_SCRATCH_CELLS = BATCH_CELLS
_SCRATCH = threading.local()


class Rows(Space):
    """similarity(a, b) = rows[a] · rows[b] − shifts[a] · shifts[b].

    The shifts stand for Pearson's centring, which would otherwise fill every cell.
    """

    def __init__(self, rows: sparse.csr_array, shifts: Array, defined: Array) -> None:
        self.rows, self.shifts, self.defined = rows, shifts, defined

    @classmethod
    def cosine(cls, matrix: sparse.csr_array, margin: Margin) -> Rows:
        return cls(
            scale_rows(matrix, reciprocal(np.sqrt(margin.squares))),
            np.zeros(matrix.shape[0]),
            margin.ties > 0,
        )

    @classmethod
    def pearson(cls, matrix: sparse.csr_array, margin: Margin) -> Rows:
        scales = reciprocal(margin.spread)
        return cls(scale_rows(matrix, scales), margin.sums * scales / margin.width**0.5, margin.varies)

    @cached_property
    def _dense(self) -> Array | None:
        """The centred rows, where the table is so full that they take little more room."""
        height, width = self.rows.shape
        if self.rows.nnz < _DENSE_FROM * height * width:
            return None
        values = self._compact.toarray()
        values -= (self.shifts / width**0.5).astype(values.dtype)[:, None]
        return values.astype(np.float32, copy=False)

    @cached_property
    def _compact(self) -> sparse.csr_array:
        """The rows in float32, unless large shifts would cancel most of their digits."""
        exact = np.abs(self.shifts).max() > 2
        return self.rows if exact else with_values(self.rows, self.rows.data.astype(np.float32, copy=False))

    @cached_property
    def _by_column(self) -> sparse.csr_array:
        return self.rows.T.tocsr()

    def submatrix(self, rows: Array, columns: Array | None = None) -> Array:
        others = slice(None) if columns is None else columns
        if self._dense is not None:
            return self._dense[rows] @ self._dense[others].T
        left = self.rows[rows]
        right = self._by_column if columns is None else (left if columns is rows else self.rows[columns]).T
        values = (left @ right).toarray()
        if self._shifted:
            values -= np.outer(self.shifts[rows], self.shifts[others])
        return values.astype(np.float32)

    @cached_property
    def _shifted(self) -> bool:
        return bool(self.shifts.any())

    def pairs(self, left: Array, right: Array) -> Array:
        if self._dense is not None and len(self) ** 2 <= _GATHERING_COST * len(left):
            return (self._dense @ self._dense.T)[left, right]
        return super().pairs(left, right)

    def _pairs(self, left: Array, right: Array) -> Array:
        if self._dense is not None:
            return row_dots(self._dense[left], self._dense[right])
        products = _row_products(self._compact, left, self._compact, right)
        return (products - self.shifts[left] * self.shifts[right]).astype(np.float32)

    @property
    def cells_per_entity(self) -> int:
        return self.rows.shape[1] if self._dense is not None else 2 * self.rows.nnz // len(self) + 1

    def mix(self, weights: Array | sparse.csr_array) -> Array:
        if self._dense is not None:
            return (weights @ self._dense) @ self._dense.T
        mixed = np.empty(weights.shape, np.float32)

        def fill(part: slice) -> None:
            means = np.ascontiguousarray(dense(self.rows.T @ weights[part].T))
            mixed[part] = (self.rows @ means).T
            if self._shifted:
                mixed[part] -= np.outer(weights[part] @ self.shifts, self.shifts)

        list(in_threads(fill, chunks(weights.shape[0], min(max(weights.shape[0] // 2, 4), 32))))
        return mixed

    def mixed_pairs(self, weights: sparse.csr_array, groups: Array, entities: Array) -> Array:
        """Each group's mean is formed once, so a hub costs no more for being in many pairs."""
        if self._dense is not None:
            return row_dots((weights @ self._dense)[groups], self._dense[entities])
        order, values = np.argsort(groups), np.empty(len(groups))
        values[order] = _row_products(weights @ self._compact, groups[order], self._compact, entities[order])
        return values - (weights @ self.shifts)[groups] * self.shifts[entities]

    def mixed_squares(self, weights: sparse.csr_array) -> Array:
        def squares(part: slice) -> Array:
            return (weights[part] @ self.rows).power(2).sum(axis=1)

        size = BATCH_CELLS // (self.cells_per_entity * (weights.nnz // weights.shape[0] + 1))
        total = np.concatenate(list(in_threads(squares, chunks(weights.shape[0], max(size, 64)))))
        return total - (weights @ self.shifts) ** 2

    def linear(self) -> Space:
        return self

    def factors(self) -> tuple[Array, Array] | tuple[sparse.csr_array, sparse.csr_array]:
        return (self.rows, self.rows) if self._dense is None else (self._dense, self._dense)

    def fingerprints(self) -> Array:
        return row_hashes(self.rows)

    def subset(self, rows: Array) -> Rows:
        return Rows(self.rows[rows], self.shifts[rows], self.defined[rows])

    def blank(self, count: int) -> Rows:
        return Rows(sparse.csr_array((count, self.rows.shape[1])), np.zeros(count), np.zeros(count, np.bool_))

    def extended(self, new: Space) -> Rows:
        assert isinstance(new, Rows)
        return Rows(
            sparse.vstack([self.rows, new.rows], format="csr"),
            np.concatenate([self.shifts, new.shifts]),
            np.concatenate([self.defined, new.defined]),
        )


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

    def factors(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        rows = scale_rows(self.rows, reciprocal(np.sqrt(self.sizes)))
        return rows, rows

    def fingerprints(self) -> Array:
        return self._shared.fingerprints()

    def subset(self, rows: Array) -> Sets:
        return Sets(self.rows[rows])

    def blank(self, count: int) -> Sets:
        return Sets(sparse.csr_array((count, self.rows.shape[1])))

    def extended(self, new: Space) -> Sets:
        assert isinstance(new, Sets)
        return Sets(sparse.vstack([self.rows, new.rows], format="csr"))


def _row_products(lefts: sparse.csr_array, left: Array, rights: sparse.csr_array, right: Array) -> Array:
    """lefts[left[i]] · rights[right[i]]. A few left rows at a time are laid out in full, so that each cell on
    the right is one look-up. That is several times faster than SciPy's merge of two sparse rows."""
    width = lefts.shape[1]
    fresh = np.concatenate([[True], left[1:] != left[:-1]])
    firsts = np.flatnonzero(fresh)
    slots = min(max(_SCRATCH_CELLS // width, 1), len(firsts))
    offsets = ((np.cumsum(fresh) - 1) % slots * width).astype(np.intp)
    own, other = lefts[left[firsts]], rights[right]
    own_cells = np.repeat(offsets[firsts], np.diff(own.indptr)) + own.indices
    other_cells = np.repeat(offsets, np.diff(other.indptr)) + other.indices
    own_bounds, other_bounds = [*own.indptr[:-1:slots], own.nnz], [*other.indptr[firsts[::slots]], other.nnz]
    scratch = _scratch(slots * width, lefts.dtype)
    for mine, theirs in zip(pairwise(own_bounds), pairwise(other_bounds), strict=True):
        scratch[own_cells[slice(*mine)]] = own.data[slice(*mine)]
        other.data[slice(*theirs)] *= scratch.take(other_cells[slice(*theirs)])
        scratch[own_cells[slice(*mine)]] = 0
    _SCRATCH.zeros = scratch
    sums, filled = np.zeros(len(right)), np.flatnonzero(np.diff(other.indptr))
    if len(filled):
        sums[filled] = np.add.reduceat(other.data, other.indptr[filled])
    return sums


def _scratch(size: int, dtype: np.dtype) -> Array:
    """This thread's array of zeros, to be handed back once it is clean again."""
    zeros = _SCRATCH.__dict__.pop("zeros", None)
    return (
        zeros if zeros is not None and len(zeros) >= size and zeros.dtype == dtype else np.zeros(size, dtype)
    )


def _over_union(shared: Array, summed_sizes: Array) -> Array:
    summed_sizes -= shared
    shared /= np.maximum(summed_sizes, 1, out=summed_sizes)
    return shared
