"""Turn the values that were given into the values that are compared."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, by_pieces, reciprocal, scale_rows, with_values
from relstore.options.solve import Options

_BY_ROW = ("tfidf", "logtfidf")  # the weightings that end by scaling each row to length 1
_LOGARITHMIC = ("log", "logtfidf")
# Relative to a column's mean: a smaller deviation, and a smaller standard deviation, are rounding error.
_LEAST_DEVIATION, _LEAST_SPREAD = 1e-12, 1e-7


@dataclass(frozen=True)
class ColumnFacts:
    """All that a weighting needs to know of a table. The facts of runs of rows add up."""

    rows: int
    largest: float  # the largest size of a value
    counts: Array
    sums: Array  # in units of `largest`, so that squares of 1e-200 and 1e200 stay in range
    squares: Array

    @classmethod
    def of(cls, matrix: sparse.csr_array, options: Options) -> ColumnFacts:
        (rows, width), values = matrix.shape, matrix.data
        largest = float(max(values.max(initial=0), -values.min(initial=0)))
        sums = squares = np.zeros(width)
        if options.absent == "unknown" or options.weighting == "standard":
            values = values / (largest or 1)
            sums, squares = (np.bincount(matrix.indices, each, width) for each in (values, values * values))
        return cls(rows, largest, np.bincount(matrix.indices, minlength=width), sums, squares)

    @classmethod
    def merged(cls, parts: Sequence[ColumnFacts]) -> ColumnFacts:
        largest = max(part.largest for part in parts)
        parts = [part.in_units_of(largest) for part in parts]
        counts, sums, squares = (
            np.sum([getattr(part, fact) for part in parts], axis=0) for fact in ("counts", "sums", "squares")
        )
        return cls(sum(part.rows for part in parts), largest, counts, sums, squares)

    def in_units_of(self, largest: float) -> ColumnFacts:
        ratio = self.largest / (largest or 1)
        return replace(self, largest=largest, sums=self.sums * ratio, squares=self.squares * ratio**2)


@dataclass(frozen=True)
class Weighting:
    """A weighting fitted to one table, so that new rows can be weighted the same way."""

    name: str
    column_factors: Array
    column_means: Array | None = None  # taken from the values first, under --absent unknown

    @classmethod
    def fit(cls, options: Options, facts: ColumnFacts) -> Weighting:
        name, largest = options.weighting, facts.largest or 1.0
        means = facts.sums / np.maximum(facts.counts, 1) if options.absent == "unknown" else None
        # Dividing by the largest value keeps the squares in range, and changes no measure.
        unit = {"binary": 1.0, "log": 1.0, "logtfidf": np.log1p(largest)}.get(name, largest)
        factors = np.full(len(facts.counts), 1 / unit)
        if name in _BY_ROW:
            factors *= 1 + np.log((1 + facts.rows) / (1 + facts.counts))
        elif name == "standard":
            middle = 0 if means is None else means
            variances = facts.squares / np.maximum(facts.counts, 1) - middle**2
            factors *= reciprocal(np.sqrt(np.maximum(variances, 0)), _LEAST_SPREAD * np.abs(middle))
        return cls(name, factors, None if means is None else means * largest)

    def apply(self, matrix: sparse.csr_array) -> sparse.csr_array:
        """The same cells with weighted values. Each row is weighted on its own."""
        cells = self._cell_by_cell(matrix)
        return scale_rows(cells, _inverse_lengths(cells)) if self.name in _BY_ROW else cells

    def _cell_by_cell(self, matrix: sparse.csr_array) -> sparse.csr_array:
        changes_values = self.column_means is not None or self.name in ("binary", *_LOGARITHMIC)
        if not changes_values and np.all(self.column_factors == 1):
            return matrix

        def weighted(batch: slice) -> Array:
            values, columns = matrix.data[batch], matrix.indices[batch]
            if self.column_means is not None:
                means = self.column_means[columns]
                values = values - means
                values[np.abs(values) <= _LEAST_DEVIATION * np.abs(means)] = 0
            if self.name == "binary":
                values = np.sign(values)
            elif self.name in _LOGARITHMIC:
                values = np.copysign(np.log1p(np.abs(values)), values)
            return values * self.column_factors[columns]

        return with_values(matrix, by_pieces(weighted, matrix.nnz, np.float64))


def weighted_columns(new: sparse.csr_array, table: sparse.csr_array, options: Options) -> sparse.csr_array:
    """`new` columns for the rows of `table`, each weighted as one of the table's own would be."""
    facts = ColumnFacts.of(table, options)
    cells = Weighting.fit(options, ColumnFacts.of(new, options).in_units_of(facts.largest))._cell_by_cell(new)
    if options.weighting not in _BY_ROW:
        return cells
    return scale_rows(cells, _inverse_lengths(Weighting.fit(options, facts)._cell_by_cell(table)))


def _inverse_lengths(matrix: sparse.csr_array) -> Array:
    return reciprocal(np.sqrt(with_values(matrix, matrix.data**2) @ np.ones(matrix.shape[1])))
