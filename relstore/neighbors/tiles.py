"""Dense tiles of similarities, for many queries against the same few candidates."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, row_lengths, with_values
from relstore.similarity.spaces.space import Space

# From the row numbers of some queries to their similarities, as a new array.
Tile = Callable[[Array], Array]

# From this share of the candidates, a sparse column is quicker to multiply in full, by BLAS, than cell by cell.
_COMMON_FROM = 0.06
# Vectors with up to this many numbers in all are quick in float64, whose rounding orders no neighbours.
_PRECISE_UP_TO = 200_000
_WITHOUT_FACTORS_COSTS = 6  # times as much again
_UNIT_WITHIN = 1e-6  # float32's rounding of a length


class Tiles:
    """Products of a space's factors, wherever those are exact. They leave out the cap across parts."""

    def __init__(self, space: Space) -> None:
        self.space, self.factors = space, space.factors()
        self._thin, self._sparse = self.factors.thin, self.factors.sparse
        if space.vectors is not None and space.vectors.size <= _PRECISE_UP_TO:
            self._thin = (_precise(space.vectors),) * 2
        if self._sparse:
            left, right = (with_values(m, m.data.astype(np.float32, copy=False)) for m in self._sparse)
            self._sparse = left, right

    @property
    def nanoseconds_per_pair(self) -> float:
        """A rough cost on one core, with the sifting. It is a formula, so that a run's choices repeat."""
        cost = 0.4 + (self._thin[0].shape[1] / 120 if self._thin else 0)
        if self._sparse:
            cost += 0.8 + self._sparse[0].nnz / len(self.space) / 30
        rough = self.factors.rough
        return cost if rough is None else cost * (1 + _WITHOUT_FACTORS_COSTS * rough.mean())

    def against(self, candidates: Array) -> Tile:
        rough, submatrix = self.factors.rough, self.space.submatrix
        if not (self._thin or self._sparse) or (rough is not None and rough[candidates].all()):
            return lambda queries: submatrix(queries, candidates)
        product = self._product(candidates)
        if rough is None:
            return product
        odd_columns = np.flatnonzero(rough[candidates])

        def tile(queries: Array) -> Array:
            values, odd_rows = product(queries), np.flatnonzero(rough[queries])
            if len(odd_rows):
                values[odd_rows] = submatrix(queries[odd_rows], candidates)
            if len(odd_columns):
                values[:, odd_columns] = submatrix(queries, candidates[odd_columns])
            return values

        return tile

    def _product(self, candidates: Array) -> Tile:
        nothing = np.empty((len(self.space), 0), np.float32)
        thin_left, thin_right = self._thin or (nothing, nothing)
        full = thin_right.take(candidates, axis=0)
        if not self._sparse:
            return lambda queries: thin_left.take(queries, axis=0) @ full.T
        left, by_column = self._sparse[0], self._sparse[1][candidates].T.tocsr()
        lengths = np.diff(by_column.indptr)
        common = np.flatnonzero(lengths > _COMMON_FROM * len(candidates) + 1)
        full = np.vstack([full.T, by_column[common].toarray()])
        lengths[common] = 0
        slots = np.full(len(lengths), -1, np.int32)
        slots[common] = thin_left.shape[1] + np.arange(len(common))

        def product(queries: Array) -> Array:
            rows = left[queries]
            values = _cell_by_cell(rows, by_column, lengths)
            if len(full):
                own = _spread_out(rows, slots, len(full))
                own[:, : thin_left.shape[1]] = thin_left.take(queries, axis=0)
                values += own @ full
            return values

        return product


def _cell_by_cell(rows: sparse.csr_array, by_column: sparse.csr_array, lengths: Array) -> Array:
    """rows @ by_column as a dense array, without the columns whose `lengths` are given as 0.

    Each cell is multiplied with its whole column, and `toarray` adds up the terms that fall together.
    That takes a third of the time of SciPy's sparse product.
    """
    met = lengths.take(rows.indices)
    used = np.flatnonzero(met)
    terms = by_column[rows.indices[used]]
    terms.data *= np.repeat(rows.data[used], met[used])
    starts = terms.indptr[np.searchsorted(used, rows.indptr)]
    shape = rows.shape[0], by_column.shape[1]
    return sparse.csr_array((terms.data, terms.indices, starts), shape=shape).toarray()


def _spread_out(rows: sparse.csr_array, slots: Array, width: int) -> Array:
    """`rows` as a dense array, with each column in its slot. Those whose slot is -1 are left out."""
    places = slots.take(rows.indices)
    kept = np.flatnonzero(places >= 0)
    owners = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
    spread = np.zeros((rows.shape[0], width), np.float32)
    spread[owners[kept], places[kept]] = rows.data[kept]
    return spread


def _precise(vectors: Array) -> Array:
    vectors = vectors.astype(np.float64)
    lengths = row_lengths(vectors)
    vectors /= np.where(np.abs(lengths - 1) < _UNIT_WITHIN, lengths, 1)[:, None]
    return vectors
