"""Random tables that keep what is uninteresting about a real one, and the statistic that compares them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, reciprocal, scale_rows
from relstore.trust.expectation import Expectation
from relstore.trust.tie_table import TieTable, ValueKind
from relstore.trust.trades import Cells, shuffled_links, shuffled_table

# Enough for three digits. The test does not need more: it only has to treat every table alike.
_LANCZOS_STEPS = 24
_ROUNDING = 1e-9  # a share this small of a float64 sum is only its error


class NullModel(ABC):
    """A table, and a way to shuffle it."""

    name: str  # what it keeps
    observed: Any

    @abstractmethod
    def shuffled(self, table: Any, random: np.random.Generator) -> Any:
        """A random table, as likely to be reached from `table` as `table` is from it."""

    @abstractmethod
    def leading_eigenvalue(self, table: Any) -> float:
        """The variation along the table's strongest axis."""


def null_model(tie_table: TieTable) -> NullModel:
    assert tie_table.matrix is not None
    cells = tie_table.matrix.tocoo()
    if tie_table.zero_is_silence:
        cells = _only(cells, cells.data != 0)
    if tie_table.kind is ValueKind.ANSWERS:
        return _Answers(cells, tie_table)
    if tie_table.questions is not None:
        return _Choices(cells, tie_table, tie_table.questions)
    return _Margins(_above_expectation(cells) if tie_table.kind is ValueKind.AMOUNTS else cells, tie_table)


def damped(ties: Array) -> Array:
    """Each entity's ties plus the mean. Without the mean, a few entities with one tie each would make the
    strongest axis of any sparse table (Qin and Rohe 2013)."""
    return ties + ties.sum() / max(np.count_nonzero(ties), 1)


class _Margins(NullModel):
    """Every entity keeps its number of ties. The axes are those of correspondence analysis, damped."""

    def __init__(self, cells: sparse.coo_array, tie_table: TieTable) -> None:
        self.name = "degrees" if tie_table.is_links else "margins"
        self._tie_table, self._shape = tie_table, cells.shape
        rows, columns = (ends.astype(np.int64) for ends in cells.coords)
        listed = slice(None) if tie_table.directed else rows < columns
        self.observed = rows[listed], columns[listed]
        margins = [
            np.bincount(ends, minlength=n) for ends, n in zip((rows, columns), cells.shape, strict=True)
        ]
        self._scales = [np.sqrt(reciprocal(damped(ties))) for ties in margins]
        expected = Expectation(*margins)
        # The scaled table that the margins predict is `left @ core @ right.T`.
        self._left, self._right = map(scale_rows, (expected.rows, expected.columns), self._scales)
        self._core = expected.core

    def shuffled(self, table: Cells, random: np.random.Generator) -> Cells:
        if self._tie_table.is_links:
            return shuffled_links(table, self._shape[0], self._tie_table.directed, random)
        return shuffled_table(table, self._shape, random)

    def leading_eigenvalue(self, table: Cells) -> float:
        rows, columns = table if self._tie_table.directed else _both_ways(*table)
        values = self._scales[0][rows] * self._scales[1][columns]
        matrix = sparse.coo_array((values, (rows, columns)), shape=self._shape)
        left, core, right = self._left, self._core, self._right
        transposed, from_left, from_right = matrix.T, left.T, right.T

        def gram(vector: Array) -> Array:
            image = matrix @ vector - left @ (core @ (from_right @ vector))
            return transposed @ image - right @ ((from_left @ image) @ core)

        return _leading_eigenvalue(gram, self._shape[1])


class _Choices(_Margins):
    """Each question's answers are dealt anew among those who answered it, which keeps both margins too."""

    def __init__(self, cells: sparse.coo_array, tie_table: TieTable, questions: Array) -> None:
        super().__init__(cells.tocsc().tocoo(), tie_table)
        self.name, self._decks = "answers", questions[self.observed[1]]

    def shuffled(self, table: Cells, random: np.random.Generator) -> Cells:
        return table[0], _dealt(table[1], self._decks, random)


class _Answers(NullModel):
    """Each setting's answers are dealt anew among those who answered it. The axes are principal components.

    In a network, the values are dealt anew among all the links.
    """

    name = "answers"

    def __init__(self, cells: sparse.coo_array, tie_table: TieTable) -> None:
        self._directed, self._shape = tie_table.directed, cells.shape
        listed = np.argsort(cells.col, kind="stable")
        listed = listed if tie_table.directed else listed[cells.row[listed] < cells.col[listed]]
        self._cells = cells.row[listed], cells.col[listed]
        self._decks = (
            np.zeros(len(listed), np.int64) if tie_table.is_links else self._cells[1].astype(np.int64)
        )
        self.observed = _standardized(cells.data[listed], self._decks)

    def shuffled(self, table: Array, random: np.random.Generator) -> Array:
        return _dealt(table, self._decks, random)

    def leading_eigenvalue(self, table: Array) -> float:
        cells, values = (
            (self._cells, table) if self._directed else (_both_ways(*self._cells), np.tile(table, 2))
        )
        matrix = sparse.coo_array((values, cells), shape=self._shape).tocsc()
        transposed = matrix.T
        total = _leading_eigenvalue(lambda vector: transposed @ (matrix @ vector), self._shape[1])
        return total / self._shape[0]


def _dealt(values: Array, decks: Array, random: np.random.Generator) -> Array:
    """`values` shuffled within each deck. The decks are in rising order."""
    return values[np.argsort(decks + random.random(len(values)))]


def _above_expectation(cells: sparse.coo_array) -> sparse.coo_array:
    """The cells that hold more than the totals of their row and column predict."""
    amounts = np.abs(cells.data) / np.abs(cells.data).max()
    by_row, by_column = (np.bincount(ends, amounts)[ends] for ends in cells.coords)
    return _only(cells, amounts * amounts.sum() > by_row * by_column)


def _only(cells: sparse.coo_array, kept: Array) -> sparse.coo_array:
    return sparse.coo_array((cells.data[kept], (cells.row[kept], cells.col[kept])), shape=cells.shape)


def _standardized(values: Array, decks: Array) -> Array:
    """Mean 0 and variance 1 within each deck, or all 0 where its values are equal."""

    def deck_means(numbers: Array) -> Array:
        return (np.bincount(decks, numbers) * reciprocal(np.bincount(decks)))[decks]

    values = values / np.abs(values).max()
    deviations = values - deck_means(values)
    return deviations * reciprocal(np.sqrt(deck_means(deviations**2)), _ROUNDING * deck_means(np.abs(values)))


def _both_ways(sources: Array, targets: Array) -> Cells:
    return np.concatenate([sources, targets]), np.concatenate([targets, sources])


def _leading_eigenvalue(gram: Callable[[Array], Array], size: int) -> float:
    """The largest eigenvalue of the matrix that `gram` multiplies by, by Lanczos' method."""
    vector = np.random.default_rng(0).standard_normal(size)
    vector /= np.linalg.norm(vector)
    previous, length = vector, 0.0
    diagonal, lengths = [], []
    for _ in range(min(_LANCZOS_STEPS, size)):
        image = gram(vector) - length * previous
        diagonal.append(image @ vector)
        image -= diagonal[-1] * vector
        length = float(np.sqrt(image @ image))
        lengths.append(length)
        if length <= _ROUNDING * max(diagonal) + 1e-20:
            break
        previous, vector = vector, image / length
    return round(float(np.linalg.eigvalsh(np.diag(diagonal) + np.diag(lengths[:-1], -1))[-1]), 12)
