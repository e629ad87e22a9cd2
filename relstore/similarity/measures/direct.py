"""The measures that see only the ties that two entities share."""

from __future__ import annotations

from abc import abstractmethod

import numpy as np
from scipy import sparse

from relstore.network.network import Network, with_ties
from relstore.network.outline import Outline
from relstore.network.relation import Margin
from relstore.similarity.measures.measure import Fit, Measure, Terms
from relstore.similarity.spaces.rows import Rows
from relstore.similarity.spaces.sets import Sets
from relstore.similarity.spaces.space import Space


class Direct(Measure):
    has_vectors = False

    @abstractmethod
    def of_rows(self, matrix: sparse.csr_array, margin: Margin) -> Rows | Sets: ...

    def space(self, outline: Outline, fit: Fit, mode: str) -> Space:
        ties = with_ties(outline)
        return self.of_rows(ties.rows_of(mode), ties.margin(mode))

    def place(self, outline: Outline, fit: Fit, mode: str, rows: list[sparse.csr_array]) -> Space:
        matrix = outline.side_by_side(mode, rows)
        return self.of_rows(matrix, Margin.of(matrix))

    def terms(self, network: Network, fit: Fit, mode: str, entity: int) -> Terms:
        row = network.rows_of(mode)[[entity]]
        profile = self.of_rows(row, Margin.of(row)).profiles()
        if profile.weights is None or profile.shifts is None:
            return Terms(row.indices, direct=np.ones(row.nnz))
        mean = float(profile.shifts[0]) / row.shape[1] ** 0.5
        return Terms(row.indices, direct=profile.weights - mean, absent=-mean)


class Pearson(Direct):
    needs_variation = True

    def of_rows(self, matrix: sparse.csr_array, margin: Margin) -> Rows:
        return Rows.pearson(matrix, margin)


class Cosine(Direct):
    def of_rows(self, matrix: sparse.csr_array, margin: Margin) -> Rows:
        return Rows.cosine(matrix, margin)


class Jaccard(Direct):
    def of_rows(self, matrix: sparse.csr_array, margin: Margin) -> Sets:
        return Sets(matrix)

    def divisor(self, a_ties: int, b_ties: int, shared: int) -> float:
        return a_ties + b_ties - shared
