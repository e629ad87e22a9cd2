"""Similarities that compare sparse rows of ties directly."""

from __future__ import annotations

from functools import cached_property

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
from relstore.similarity.spaces.row_products import row_products
from relstore.similarity.spaces.space import Factors, Profiles, Space

_ALL_PAIRS_DENSE_FROM = 0.05  # share of filled cells from which BLAS beats the sparse product
_GATHERING_COST = 32  # of one pair of dense rows, in pairs of a whole product
_LARGEST_FLOAT32_SHIFT = 2  # beyond this, subtracting the shifts would cancel most of float32's digits
_GROUPS_AT_ONCE = (4, 32)  # in `mix`: enough to pay for a pass over the rows, few enough to stay in the cache
_FEWEST_GROUPS_SQUARED = 64  # in one sparse product, to pay for the call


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
        if self.rows.nnz < _ALL_PAIRS_DENSE_FROM * height * width:
            return None
        values = self._compact.toarray()
        values -= (self.shifts / width**0.5).astype(values.dtype)[:, None]
        return values.astype(np.float32, copy=False)

    @cached_property
    def _compact(self) -> sparse.csr_array:
        """The rows in float32, unless large shifts would cancel most of their digits."""
        exact = np.abs(self.shifts).max() > _LARGEST_FLOAT32_SHIFT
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
        products = row_products(self._compact, left, self._compact, right)
        return (products - self.shifts[left] * self.shifts[right]).astype(np.float32)

    @property
    def cells_per_entity(self) -> int:
        return self.rows.shape[1] if self._dense is not None else 2 * self.rows.nnz // len(self) + 1

    def mix(self, weights: Array | sparse.csr_array) -> Array:
        if self._dense is not None:
            return (weights @ self._dense) @ self._dense.T
        mixed = np.empty(weights.shape, np.float32)

        def fill(batch: slice) -> None:
            means = np.ascontiguousarray(dense(self.rows.T @ weights[batch].T))
            mixed[batch] = (self.rows @ means).T
            if self._shifted:
                mixed[batch] -= np.outer(weights[batch] @ self.shifts, self.shifts)

        at_once = int(np.clip(weights.shape[0] // 2, *_GROUPS_AT_ONCE))
        list(in_threads(fill, chunks(weights.shape[0], at_once)))
        return mixed

    def mixed_pairs(self, weights: sparse.csr_array, groups: Array, entities: Array) -> Array:
        """Each group's mean is formed once, so a hub costs no more for being in many pairs."""
        if self._dense is not None:
            return row_dots((weights @ self._dense)[groups], self._dense[entities])
        order, values = np.argsort(groups), np.empty(len(groups))
        values[order] = row_products(weights @ self._compact, groups[order], self._compact, entities[order])
        return values - (weights @ self.shifts)[groups] * self.shifts[entities]

    def mixed_squares(self, weights: sparse.csr_array) -> Array:
        def squares(batch: slice) -> Array:
            return (weights[batch] @ self.rows).power(2).sum(axis=1)

        cells_per_group = self.cells_per_entity * (weights.nnz // weights.shape[0] + 1)
        at_once = max(BATCH_CELLS // cells_per_group, _FEWEST_GROUPS_SQUARED)
        total = np.concatenate(list(in_threads(squares, chunks(weights.shape[0], at_once))))
        return total - (weights @ self.shifts) ** 2

    def linear(self) -> Space:
        return self

    def factors(self) -> Factors:
        if self._dense is None:
            return Factors(sparse=(self.rows, self.rows), rough=self.defined if self._shifted else None)
        return Factors(thin=(self._dense, self._dense))

    def profiles(self) -> Profiles:
        return Profiles(keys=self.rows, weights=self.rows.data, shifts=self.shifts)

    def fingerprints(self) -> Array:
        return row_hashes(self.rows)

    def subset(self, rows: Array) -> Rows:
        return Rows(self.rows[rows], self.shifts[rows], self.defined[rows])

    def padded(self, size: int) -> Rows:
        extra = (0, size - len(self))
        return Rows(with_empty_rows(self.rows, size), np.pad(self.shifts, extra), np.pad(self.defined, extra))

    def extended(self, new: Space) -> Rows:
        assert isinstance(new, Rows)
        return Rows(
            sparse.vstack([self.rows, new.rows], format="csr"),
            np.concatenate([self.shifts, new.shifts]),
            np.concatenate([self.defined, new.defined]),
        )


def with_empty_rows(matrix: sparse.csr_array, height: int) -> sparse.csr_array:
    """`matrix`, followed by empty rows up to `height`."""
    starts = np.pad(matrix.indptr, (0, height - matrix.shape[0]), mode="edge")
    return sparse.csr_array((matrix.data, matrix.indices, starts), shape=(height, matrix.shape[1]))
