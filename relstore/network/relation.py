"""One relation as a sparse matrix, with the sums that every measure needs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, with_values

# Below this share of a row's squares, its variance is the difference of two nearly equal numbers.
_CANCELLED = 1e-6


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
    def of(cls, matrix: sparse.csr_array | sparse.csc_array, centered: bool = True) -> Margin:
        """Where rows are not to be `centered`, their `spread` is their whole length."""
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
        variance = squares - sums * sums / width if centered else squares
        # Nearly full rows can lose their variance to cancellation, so they are centred first.
        if len(flat := np.flatnonzero(variance < _CANCELLED * squares)):
            rows = matrix[flat].toarray()
            variance[flat] = rows.var(axis=1) * width * (np.ptp(rows, axis=1) > 0)
        return cls(width, ties, sums, absolute_sums, squares, np.sqrt(variance))

    @classmethod
    def stacked(cls, margins: Sequence[Margin]) -> Margin:
        """The margin of several matrices, one under the other."""
        facts = {fact: np.concatenate([getattr(each, fact) for each in margins]) for fact in MARGIN_FACTS}
        return cls(margins[0].width, **facts)


MARGIN_FACTS = [fact.name for fact in fields(Margin) if fact.name != "width"]


@dataclass(frozen=True, eq=False)
class Sides(ABC):
    """What a relation is called, and which two modes it joins."""

    name: str
    row_mode: str
    column_mode: str

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]: ...

    def touches(self, mode: str) -> bool:
        return mode in (self.row_mode, self.column_mode)

    def other(self, mode: str) -> str:
        return self.column_mode if mode == self.row_mode else self.row_mode


class RelationOutline(Sides):
    """What is known of a relation without looking at single ties."""

    weight: float

    @abstractmethod
    def margin(self, mode: str) -> Margin: ...

    def ties(self, mode: str) -> Array:
        """How many ties each entity has."""
        return self.margin(mode).ties


class SummedTies(Sides):
    """Ties that can be added up over groups, in memory or on Dask workers.

    `weights` has a row for each of a few groups, and a column for each entity of `mode`. An answer has the
    same rows, and a column for each entity of the other mode.
    """

    @property
    @abstractmethod
    def extremes(self) -> tuple[float, float]:
        """The lowest and the highest value of any tie."""

    @abstractmethod
    def group_sums(self, mode: str, weights: sparse.csr_array) -> sparse.csr_array:
        """The weighted sums of the values."""

    @abstractmethod
    def group_counts(
        self, mode: str, weights: sparse.csr_array, above: Array | None = None
    ) -> sparse.csr_array:
        """The weighted numbers of ties, or of those whose value exceeds `above` for their other end."""


@dataclass(frozen=True, eq=False)
class Relation(RelationOutline, SummedTies):
    """Ties between two modes, in memory. `matrix` is float64, sorted, and holds only zeros that may be answers."""

    matrix: sparse.csr_array
    weight: float = 1.0
    centered: bool = True  # whether the solver takes each row's mean from it

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    @property
    def extremes(self) -> tuple[float, float]:
        return float(self.matrix.data.min(initial=np.inf)), float(self.matrix.data.max(initial=-np.inf))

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

    @cached_property
    def _column_ties(self) -> Array:
        return np.bincount(self.matrix.indices, minlength=self.shape[1])

    def ties(self, mode: str) -> Array:
        return np.diff(self.matrix.indptr) if mode == self.row_mode else self._column_ties

    def rows_of(self, mode: str) -> sparse.csr_array:
        """The matrix with one row for each entity of `mode`."""
        return self.matrix if mode == self.row_mode else self._by_column

    def group_sums(self, mode: str, weights: sparse.csr_array) -> sparse.csr_array:
        return weights @ self.rows_of(mode)

    def group_counts(
        self, mode: str, weights: sparse.csr_array, above: Array | None = None
    ) -> sparse.csr_array:
        rows = self.rows_of(mode)
        counted = np.ones(rows.nnz, np.bool_) if above is None else rows.data > above[rows.indices]
        return weights @ with_values(rows, counted)

    def margin(self, mode: str) -> Margin:
        if mode not in self._margins:
            self._margins[mode] = Margin.of(
                self.matrix if mode == self.row_mode else self.matrix.T, self.centered
            )
        return self._margins[mode]
