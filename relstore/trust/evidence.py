"""A relation as evidence about groups: what its values mean, and their sums over each cluster."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, membership, reciprocal, with_values
from relstore.network.relation import Relation, SummedTies

# In a table that is more than half full, having a tie says less than its value does.
_FULL = 0.5
# A few negative values are refunds or corrections. From this share on they are votes against.
_SIGNED = 0.05
# Sums are taken for the largest clusters only, which bounds both the work and the number of traits.
MOST_CLUSTERS = 200


class Kind(Enum):
    TIES = auto()  # what counts is who has what: memberships, purchases, words, links
    ANSWERS = auto()  # what counts is the value: votes, surveys, anything with signs
    AMOUNTS = auto()  # nearly everyone has everything, and what counts is how much


@dataclass(frozen=True, eq=False)
class Evidence:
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

    @cached_property
    def kind(self) -> Kind:
        lowest, highest = self.extremes
        if lowest == highest:
            return Kind.TIES
        if self.absent_is_unknown:
            return Kind.ANSWERS
        height, width = self.relation.shape
        everyone = sparse.csr_array(np.ones((1, height), np.float32))
        ties = self.relation.group_counts(self.modes[0], everyone).sum(dtype=np.float64)
        if lowest < 0 < highest:
            positive = self.relation.group_counts(self.modes[0], everyone, np.zeros(width))
            if _SIGNED <= positive.sum(dtype=np.float64) / ties <= 1 - _SIGNED:
                return Kind.ANSWERS
        return Kind.AMOUNTS if ties > _FULL * height * width else Kind.TIES


class Tally:
    """Sums over the members of each cluster. Matrices have a row for each of the largest clusters, a last
    one for all smaller ones together, and a column for each entity of the other mode."""

    def __init__(self, evidence: Evidence, mode: str, labels: Array) -> None:
        self.evidence, self.mode = evidence, mode
        self.labels = np.minimum(labels[: evidence.size(mode)], MOST_CLUSTERS)
        groups = min(int(labels.max(initial=0)), MOST_CLUSTERS) + 1
        self._members = membership(self.labels, groups).T.tocsr()
        self.sizes = np.diff(self._members.indptr)

    @cached_property
    def counts(self) -> sparse.csr_array:
        """Members with a tie, or an answer."""
        return self.evidence.relation.group_counts(self.mode, self._members)

    @cached_property
    def all_counts(self) -> Array:
        return column_totals(self.counts)

    @cached_property
    def sums(self) -> sparse.csr_array:
        lowest, highest = self.evidence.extremes
        if lowest == highest:
            return with_values(self.counts, self.counts.data * np.float64(lowest))
        return self.evidence.relation.group_sums(self.mode, self._members)

    @cached_property
    def all_sums(self) -> Array:
        return column_totals(self.sums)

    @cached_property
    def highs(self) -> sparse.csr_array:
        """Members whose value is above that column's mean: the yeas of a vote, however it is coded."""
        means = self.all_sums * reciprocal(self.all_counts)
        above = means + 1e-9 * np.abs(means)  # so that rounding cannot lift equal values above their mean
        return self.evidence.relation.group_counts(self.mode, self._members, above)

    @cached_property
    def all_highs(self) -> Array:
        return column_totals(self.highs)


def column_totals(matrix: sparse.csr_array) -> Array:
    return matrix.T @ np.ones(matrix.shape[0], matrix.dtype)
