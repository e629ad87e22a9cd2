"""Turn the values that were given into the values that are compared."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, reciprocal, scale_rows, with_values


@dataclass(frozen=True)
class Weighting:
    """A weighting fitted to one table, so that new rows can be weighted the same way."""

    name: str
    column_factors: Array

    @classmethod
    def fit(cls, name: str, matrix: sparse.csr_array) -> Weighting:
        shape = matrix.shape
        return cls.of(name, matrix.data, shape, lambda: np.bincount(matrix.indices, minlength=shape[1]))

    @classmethod
    def of(cls, name: str, values: Array, shape: tuple[int, int], counts: Callable[[], Array]) -> Weighting:
        """`values` include the table's extremes, and `counts` gives each column's number of ties."""
        rows, columns = shape
        largest = max(values.max(initial=0), -values.min(initial=0)) or 1.0
        # Dividing by the largest value keeps squares of 1e-30 and 1e30 in range, and changes no measure.
        factors = np.full(columns, 1 / largest if name in ("none", "tfidf") else 1.0)
        if name == "tfidf":
            factors *= 1 + np.log((1 + rows) / (1 + counts()))
        return cls(name, factors)

    def apply(self, matrix: sparse.csr_array) -> sparse.csr_array:
        values = matrix.data
        if self.name in ("binary", "log"):
            sizes = np.log1p(np.abs(values)) if self.name == "log" else 1
            return with_values(matrix, np.sign(values) * sizes)
        if self.name == "none":
            factor = self.column_factors[0]
            return matrix if factor == 1 else with_values(matrix, values * factor)
        values = values * self.column_factors[matrix.indices]
        lengths = np.sqrt(with_values(matrix, values * values) @ np.ones(matrix.shape[1]))
        return scale_rows(with_values(matrix, values), reciprocal(lengths))
