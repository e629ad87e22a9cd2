"""A relation with what its values mean, and their sums over each cluster."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, membership, reciprocal, scale_columns
from relstore.network.relation import Relation, SummedTies
from relstore.trust.questions import questions_of

# In a table that is more than half full, having a tie says less than its value does.
_FULL = 0.5
# A few negative values are refunds or corrections. From this share on they are votes against.
_SIGNED = 0.05
# Sums are taken for the largest clusters only, which bounds both the work and the number of traits.
MOST_CLUSTERS = 200


class ValueKind(Enum):
    TIES = auto()  # what counts is who has what: memberships, purchases, words, links
    ANSWERS = auto()  # what counts is the value: votes, surveys, anything with signs
    AMOUNTS = auto()  # nearly everyone has everything, and what counts is how much


@dataclass(frozen=True, eq=False)
class TieTable:
    relation: SummedTies
    shown_modes: tuple[str, str]  # whose ids name the rows and the columns
    absent_is_unknown: bool = False
    is_links: bool = False  # row i and column i are the same node
    directed: bool = True

    @property
    def modes(self) -> tuple[str, str]:
        return self.relation.row_mode, self.relation.column_mode

    def size(self, mode: str) -> int:
        return self.relation.shape[self.modes.index(mode)]

    def trait_mode(self, mode: str) -> str:
        return self.shown_modes[1 - self.modes.index(mode)]

    @property
    def matrix(self) -> sparse.csr_array | None:
        """The single ties, unless they are on Dask workers."""
        return self.relation.matrix if isinstance(self.relation, Relation) else None

    @cached_property
    def extremes(self) -> tuple[float, float]:
        return self.relation.extremes

    @property
    def zero_is_silence(self) -> bool:
        """Between a yes and a no, a stored 0 may be an absence, so it cannot speak against chance."""
        return self.absent_is_unknown and self.extremes[0] < 0 < self.extremes[1]

    @cached_property
    def kind(self) -> ValueKind:
        lowest, highest = self.extremes
        if lowest == highest:
            return ValueKind.TIES
        if self.absent_is_unknown:
            return ValueKind.ANSWERS
        height, width = self.relation.shape
        ties = self.ties(self.modes[0]).sum()
        if lowest < 0 < highest:
            positive = self._counts(self.modes[1], above=np.zeros(width)).sum()
            if _SIGNED <= positive / ties <= 1 - _SIGNED:
                return ValueKind.ANSWERS
        return ValueKind.AMOUNTS if ties > _FULL * height * width else ValueKind.TIES

    @cached_property
    def questions(self) -> Array | None:
        """In a table of choices, the question that each setting answers."""
        possible = self.kind is ValueKind.TIES and not self.is_links
        return questions_of(self.relation) if possible and isinstance(self.relation, Relation) else None

    def ties(self, mode: str) -> Array:
        """Each entity's number of ties."""
        in_memory = self.relation if isinstance(self.relation, Relation) else None
        return in_memory.ties(mode).astype(np.float64) if in_memory else self._counts(mode)

    def _counts(self, mode: str, above: Array | None = None) -> Array:
        other = self.relation.other(mode)
        everyone = sparse.csr_array(np.ones((1, self.size(other))))
        return self.relation.group_counts(other, everyone, above).toarray()[0]


class Tally:
    """Sums over the members of each cluster. Matrices have a row for each of the largest clusters, a last
    one for all smaller ones together, and a column for each entity of the other mode."""

    def __init__(self, tie_table: TieTable, mode: str, labels: Array) -> None:
        self.tie_table, self.mode = tie_table, mode
        self.labels = np.minimum(labels[: tie_table.size(mode)], MOST_CLUSTERS)
        groups = min(int(labels.max(initial=0)), MOST_CLUSTERS) + 1
        self.members = membership(self.labels, groups).T.tocsr()
        self.sizes = np.diff(self.members.indptr)
        self.counts = tie_table.relation.group_counts(mode, self.members)  # members with a tie, or an answer
        self.all_counts = column_totals(self.counts)

    def sums(self, columns: Array) -> Array:
        """Of the values in a few columns."""
        matrix = self.tie_table.matrix
        if matrix is None or self.tie_table.kind is not ValueKind.TIES:
            return self._sums[:, columns].toarray()
        # Most of a large table of ties lies in other columns.
        rows = matrix if self.mode == self.tie_table.modes[0] else matrix.T
        return (rows[:, columns].T @ self.members.T).toarray().T

    @cached_property
    def _sums(self) -> sparse.csr_array:
        return self.tie_table.relation.group_sums(self.mode, self.members)

    @cached_property
    def _thresholds(self) -> Array:
        means = column_totals(self._sums) * reciprocal(self.all_counts)
        return means + 1e-9 * np.abs(means)  # so that rounding cannot lift equal values above their mean

    def _above(self, thresholds: Array | float) -> sparse.csr_array:
        above = np.full(self.counts.shape[1], thresholds)
        return self.tie_table.relation.group_counts(self.mode, self.members, above)

    @cached_property
    def highs(self) -> sparse.csr_array:
        """Members whose value is above that column's mean: the yeas of a vote, however it is coded."""
        return self._above(self._thresholds)

    def spoken(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """`counts` and `highs`, without the zeros that may be silence."""
        if not self.tie_table.zero_is_silence:
            return self.counts, self.highs
        zeros = self._above(np.nextafter(0, -1)) - self._above(0.0)
        high_zeros = scale_columns(zeros, self._thresholds < 0)
        return self.counts - zeros, self.highs - high_zeros

    @cached_property
    def all_highs(self) -> Array:
        return column_totals(self.highs)


def column_totals(matrix: sparse.csr_array) -> Array:
    return matrix.T @ np.ones(matrix.shape[0], matrix.dtype)
