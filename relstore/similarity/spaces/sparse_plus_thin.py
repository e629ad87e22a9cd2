"""A similarity with two terms: the ties that two entities share, and the likeness of all their ties."""

from __future__ import annotations

from dataclasses import replace

from scipy import sparse

from relstore._util.arrays import Array
from relstore.similarity.spaces.rows import Rows
from relstore.similarity.spaces.space import Factors, Profiles, Space
from relstore.similarity.spaces.vectors import Vectors


class SparsePlusThin(Space):
    """The sum of a product of sparse rows and a product of thin vectors.

    Each term carries its own weight in the lengths of its rows: for w · cosine + (1 − w) · round 2, they
    are √w and √(1 − w) long, or shorter for an entity with little evidence.
    """

    def __init__(self, direct: Rows, thin: Vectors) -> None:
        self.direct, self.thin = direct, thin
        self.defined = direct.defined | thin.defined
        self.parts, self.extents = thin.parts, thin.extents

    @property
    def embedding(self) -> Array:
        return self.thin.vectors

    @property
    def cells_per_entity(self) -> int:
        return self.direct.cells_per_entity + self.thin.cells_per_entity

    def submatrix(self, rows: Array, columns: Array | None = None) -> Array:
        values = self.thin.submatrix(rows, columns)
        values += self.direct.submatrix(rows, columns)
        return values

    def _pairs(self, left: Array, right: Array) -> Array:
        return self.thin.pairs(left, right) + self.direct.pairs(left, right)

    def mix(self, weights: Array | sparse.csr_array) -> Array:
        return self.thin.mix(weights) + self.direct.mix(weights)

    def mixed_pairs(self, weights: sparse.csr_array, groups: Array, entities: Array) -> Array:
        thin = self.thin.mixed_pairs(weights, groups, entities)
        return thin + self.direct.mixed_pairs(weights, groups, entities)

    def mixed_squares(self, weights: sparse.csr_array) -> Array:
        return self.thin.mixed_squares(weights) + self.direct.mixed_squares(weights)

    def linear(self) -> Space:
        """Without the cap, which touches only the pairs across parts."""
        return self if self.parts is None else SparsePlusThin(self.direct, Vectors(self.thin.vectors))

    def broad(self) -> Vectors:
        return self.thin.broad()

    def subset(self, rows: Array) -> SparsePlusThin:
        return SparsePlusThin(self.direct.subset(rows), self.thin.subset(rows))

    def factors(self) -> Factors:
        return Factors(self.thin.factors().thin, (self.direct.rows, self.direct.rows))

    def fingerprints(self) -> Array:
        return self.thin.fingerprints() + self.direct.fingerprints()

    def profiles(self) -> Profiles:
        return replace(self.direct.profiles(), vectors=self.thin.vectors, parts=self.parts)

    def extended(self, new: Space) -> SparsePlusThin:
        assert isinstance(new, SparsePlusThin)
        return SparsePlusThin(self.direct.extended(new.direct), self.thin.extended(new.thin))

    def padded(self, size: int) -> SparsePlusThin:
        return SparsePlusThin(self.direct.padded(size), self.thin.padded(size))
