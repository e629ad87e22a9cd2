"""What neighbours, clusters and maps may ask of any similarity."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy import sparse

from relstore._util.arrays import BATCH_CELLS, Array, chunks, dense
from relstore._util.threads import in_threads

# Up to this size a similarity without a linear form may be held as a matrix (64 MB) while it is clustered.
MATRIX_UP_TO = 4096


class Space(ABC):
    """A symmetric similarity. Pairs with an undefined entity count as 0; results turn them into nulls."""

    defined: Array
    # Entities of different parts are never neighbours. None where all are in one part.
    parts: Array | None = None

    def __len__(self) -> int:
        return len(self.defined)

    @cached_property
    def members(self) -> Array:
        """The defined entities."""
        return np.flatnonzero(self.defined)

    @abstractmethod
    def submatrix(self, rows: Array, columns: Array | None = None) -> Array:
        """The similarities of `rows` with `columns`, or with everyone, as a new array."""

    @abstractmethod
    def _pairs(self, left: Array, right: Array) -> Array: ...

    def pairs(self, left: Array, right: Array) -> Array:
        """The similarity of each `left[i]` with `right[i]`."""
        size = max(BATCH_CELLS // max(self.cells_per_entity, 1), 1)
        found = in_threads(lambda part: self._pairs(left[part], right[part]), chunks(len(left), size))
        return np.concatenate([np.empty(0, np.float32), *found])

    @property
    @abstractmethod
    def cells_per_entity(self) -> int:
        """About how many numbers describe one entity."""

    def mix(self, weights: Array | sparse.csr_array) -> Array:
        """weights @ similarities: for each row of weights, everyone's weighted similarity to that group."""
        weights = sparse.csc_array(weights)
        used = np.flatnonzero(np.diff(weights.indptr))
        total = np.zeros(weights.shape, np.float32)
        for part in chunks(len(used), 4 * BATCH_CELLS // len(self)):
            total += weights[:, used[part]] @ self.submatrix(used[part])
        return total

    def mixed_pairs(self, weights: sparse.csr_array, groups: Array, entities: Array) -> Array:
        """The cells (`groups[i]`, `entities[i]`) of `mix(weights)`."""
        cells = weights[groups].tocoo()
        return np.bincount(cells.row, cells.data * self.pairs(entities[cells.row], cells.col), len(groups))

    @abstractmethod
    def linear(self) -> Space:
        """This similarity, or a close stand-in on large tables, in a form whose `mix` takes linear time."""

    def mixed_squares(self, weights: sparse.csr_array) -> Array:
        """The diagonal of weights @ similarities @ weightsᵀ: each weighted group's squared length."""
        parts = (weights[part] for part in chunks(weights.shape[0], BATCH_CELLS // len(self)))
        return np.concatenate([part.multiply(self.mix(part)).sum(axis=1) for part in parts])

    def factors(self) -> tuple[Array, Array] | tuple[sparse.csr_array, sparse.csr_array] | None:
        """(L, R) such that L Rᵀ is the similarity apart from any cap (dense), or ranks pairs much as it does
        (sparse). None where there is no such form."""
        return None

    def fingerprints(self) -> Array:
        """A number for each entity, shared only by copies: entities that are equally similar to everyone."""
        return np.arange(len(self), dtype=np.uint64)

    def subset(self, rows: Array) -> Space:
        return Matrix(self.submatrix(rows, rows), self.defined[rows])

    def as_matrix(self) -> Matrix:
        everyone = np.arange(len(self))
        values = np.empty((len(self), len(self)), np.float32)
        for part in chunks(len(self), 4 * BATCH_CELLS // len(self)):
            values[part] = self.submatrix(everyone[part])
        return Matrix(values, self.defined)

    def extended(self, new: Space) -> Space:
        """These entities followed by those of `new`, which is of the same kind."""
        raise NotImplementedError

    def blank(self, count: int) -> Space:
        """`count` undefined entities of the same kind."""
        raise NotImplementedError


class Matrix(Space):
    """Similarities held in full. Only for samples and small tables."""

    def __init__(self, values: Array, defined: Array) -> None:
        self.values, self.defined = values, defined

    def submatrix(self, rows: Array, columns: Array | None = None) -> Array:
        return self.values[rows] if columns is None else self.values[np.ix_(rows, columns)]

    def _pairs(self, left: Array, right: Array) -> Array:
        return self.values[left, right]

    @property
    def cells_per_entity(self) -> int:
        return 1

    def mix(self, weights: Array | sparse.csr_array) -> Array:
        return dense(weights @ self.values)

    def linear(self) -> Space:
        return self


def separate_parts(components: Array, defined: Array) -> Array | None:
    """`components`, or None where all defined entities are in one."""
    present = components[defined]
    return components if len(present) and present.min() != present.max() else None
