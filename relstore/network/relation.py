"""One relation as a sparse matrix, with the sums that every measure needs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, with_values


@dataclass(frozen=True)
class Margin:
    """Facts about each row of a matrix."""

    width: int
    ties: Array
    sums: Array
    absolute_sums: Array
    squares: Array
    spread: Array  # length of the centred row: exactly 0 where all its values are equal

    @property
    def varies(self) -> Array:
        return self.spread > 0

    @classmethod
    def of(cls, matrix: sparse.csr_array | sparse.csc_array) -> Margin:
        (height, width), values = matrix.shape, matrix.data
        by_row = matrix.format == "csr"
        ties = np.diff(matrix.indptr) if by_row else np.bincount(matrix.indices, minlength=height)

        def summed(cells: Array) -> Array:
            return with_values(matrix, cells) @ np.ones(width)

        # Memberships and votes have values of one size, so counting them is enough.
        first = values[0] if len(values) else 0.0
        equal = np.count_nonzero(values == first)
        sums = ties * first if equal == len(values) else summed(values)
        if equal == len(values) or equal + np.count_nonzero(values == -first) == len(values):
            absolute_sums, squares = ties * abs(first), ties * first**2
        else:
            absolute_sums, squares = summed(np.abs(values)), summed(values * values)
        variance = squares - sums * sums / width
        # Nearly full rows can lose their variance to cancellation, so they are centred first.
        if len(flat := np.flatnonzero(variance < 1e-6 * squares)):
            rows = matrix[flat].toarray()
            variance[flat] = rows.var(axis=1) * width * (np.ptp(rows, axis=1) > 0)
        return cls(width, ties, sums, absolute_sums, squares, np.sqrt(variance))


@dataclass(frozen=True, eq=False)
class Relation:
    """Ties between two modes. `matrix` is float64, sorted, and holds no zeros."""

    name: str
    row_mode: str
    column_mode: str
    matrix: sparse.csr_array
    weight: float = 1.0

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    @cached_property
    def _by_column(self) -> sparse.csr_array:
        values = self.matrix.data
        if len(values) and values.min() == values.max():
            # All values are equal, so only the pattern has to move.
            pattern = with_values(self.matrix, np.ones(len(values), np.bool_)).T.tocsr()
            return with_values(pattern, values)
        return self.matrix.T.tocsr()

    @cached_property
    def _margins(self) -> dict[str, Margin]:
        return {}

    def other(self, mode: str) -> str:
        return self.column_mode if mode == self.row_mode else self.row_mode

    def rows_of(self, mode: str) -> sparse.csr_array:
        """The matrix with one row for each entity of `mode`."""
        return self.matrix if mode == self.row_mode else self._by_column

    def group_sums(self, mode: str, weights: sparse.csr_array) -> Array:
        """weights @ rows_of(mode), for a few rows of weights."""
        if weights.shape[0] <= 16:
            return (self.rows_of(mode).T @ weights.T.toarray(order="C")).T
        return (weights @ self.rows_of(mode)).toarray()

    def margin(self, mode: str) -> Margin:
        if mode not in self._margins:
            self._margins[mode] = Margin.of(self.matrix if mode == self.row_mode else self.matrix.T)
        return self._margins[mode]
