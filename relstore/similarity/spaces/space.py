"""All that neighbours, clusters, maps and the store may ask of a similarity."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from relstore._util.arrays import BATCH_CELLS, Array, chunks, dense, row_dots
from relstore._util.threads import in_threads

# Up to this size a similarity without a linear form may be held as a matrix (64 MB) while it is clustered.
MATRIX_UP_TO = 4096
# Rows of similarities to everyone are made a few batches at a time, so that each product is worth its call.
STRIPE_CELLS = 4 * BATCH_CELLS

# From rows of weights that sum to 1, to how well each entity fits each of those groups.
Scorer = Callable[[Array], Array]


@dataclass(frozen=True)
class Factors:
    """Pairs (L, R) whose products L Rᵀ add up to the similarity, apart from the cap across parts.

    For a pair with a `rough` entity, they only rank it much as the similarity does.
    """

    thin: tuple[Array, Array] | None = None
    sparse: tuple[sparse.csr_array, sparse.csr_array] | None = None
    rough: Array | None = None  # a mask

    def of_rows(self, rows: Array) -> Factors:
        thin = self.thin and (self.thin[0][rows], self.thin[1][rows])
        scattered = self.sparse and (self.sparse[0][rows], self.sparse[1][rows])
        return Factors(thin, scattered, None if self.rough is None else self.rough[rows])


@dataclass(frozen=True)
class Profiles:
    """The numbers from which `pair_similarity` in sql/macros.sql works out the similarity of any pair."""

    vectors: Array | None = None
    parts: Array | None = None
    keys: sparse.csr_array | None = None  # each entity's settings, as the columns of its row
    weights: Array | None = None  # one for each key; None for sets
    shifts: Array | None = None
    blend: sparse.csr_array | None = None  # a hybrid's weights over the entities


class Space(ABC):
    """A symmetric similarity. Pairs with an undefined entity count as 0; results turn them into nulls.

    A kind must give `submatrix`, `_pairs`, `cells_per_entity` and `linear`. The rest follows from those,
    and a kind overrides it where it knows a quicker way.
    """

    defined: Array
    # Entities of different parts are never neighbours. None where all are in one part.
    parts: Array | None = None
    # Rows whose dot products are the whole similarity, apart from the cap across parts. They may be shorter than 1.
    vectors: Array | None = None
    # For answers: how far each entity is from the middle, which its similarities do not show.
    extents: Array | None = None
    # The share of a similarity that comes from the two entities' own ties. The rest comes through their links.
    content_weight = 1.0
    # Whether a pair's similarity depends on other entities too, so that a sample cannot stand for the whole.
    uses_links = False

    def __len__(self) -> int:
        return len(self.defined)

    @cached_property
    def members(self) -> Array:
        """The defined entities."""
        return np.flatnonzero(self.defined)

    @property
    def embedding(self) -> Array | None:
        """The vectors that results show: the whole similarity, or its thin term."""
        return self.vectors

    @property
    @abstractmethod
    def cells_per_entity(self) -> int:
        """About how many numbers describe one entity."""

    # Similarities of entities

    @abstractmethod
    def submatrix(self, rows: Array, columns: Array | None = None) -> Array:
        """The similarities of `rows` with `columns`, or with everyone, as a new array."""

    @abstractmethod
    def _pairs(self, left: Array, right: Array) -> Array: ...

    def pairs(self, left: Array, right: Array) -> Array:
        """The similarity of each `left[i]` with `right[i]`."""
        size = max(BATCH_CELLS // max(self.cells_per_entity, 1), 1)
        found = in_threads(lambda batch: self._pairs(left[batch], right[batch]), chunks(len(left), size))
        return np.concatenate([np.empty(0, np.float32), *found])

    def link_terms(self, a: int, b: int) -> tuple[Array, Array, Array]:
        """What links add to the similarity of `a` and `b`: pairs of entities, and the amount from each."""
        return np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32)

    # Similarities of groups, each given as a row of weights over the entities

    def mix(self, weights: Array | sparse.csr_array) -> Array:
        """weights @ similarities: for each row of weights, everyone's weighted similarity to that group."""
        weights = sparse.csc_array(weights)
        used = np.flatnonzero(np.diff(weights.indptr))
        total = np.zeros(weights.shape, np.float32)
        for batch in chunks(len(used), STRIPE_CELLS // len(self)):
            total += weights[:, used[batch]] @ self.submatrix(used[batch])
        return total

    def mixed_pairs(self, weights: sparse.csr_array, groups: Array, entities: Array) -> Array:
        """The cells (`groups[i]`, `entities[i]`) of `mix(weights)`."""
        cells = weights[groups].tocoo()
        return np.bincount(cells.row, cells.data * self.pairs(entities[cells.row], cells.col), len(groups))

    def mixed_squares(self, weights: sparse.csr_array) -> Array:
        """The diagonal of weights @ similarities @ weightsᵀ: each weighted group's squared length."""
        parts = (weights[batch] for batch in chunks(weights.shape[0], BATCH_CELLS // len(self)))
        return np.concatenate([batch.multiply(self.mix(batch)).sum(axis=1) for batch in parts])

    def scorer(self, known: int | None = None) -> Scorer:
        """The rule by which k-means assigns: here, the nearest mean.

        Entities after the first `known` are being placed, and must not change the rule.
        """

        def score(weights: Array) -> Array:
            scores = self.mix(weights)
            scores -= row_dots(scores, weights)[:, None] / 2
            return scores

        return score

    # Other forms of the same similarity

    @abstractmethod
    def linear(self) -> Space:
        """This similarity, or a close stand-in on large tables, in a form whose `mix` takes linear time."""

    def broad(self) -> Space:
        """What groups and maps are made from: this similarity without direct overlap or a discount for few ties."""
        return self

    def subset(self, rows: Array) -> Space:
        """Just these entities."""
        return _Selection(self, rows)

    def sampled(self, rows: Array) -> Space:
        """A few entities, in the form that is quickest for repeated work on them."""
        return Matrix(self.submatrix(rows, rows), self.defined[rows])

    def as_matrix(self) -> Matrix:
        everyone = np.arange(len(self))
        values = np.empty((len(self), len(self)), np.float32)
        for batch in chunks(len(self), STRIPE_CELLS // len(self)):
            values[batch] = self.submatrix(everyone[batch])
        return Matrix(values, self.defined)

    def factors(self) -> Factors:
        """For an index. Both are None where there is no such form."""
        return Factors()

    def fingerprints(self) -> Array:
        """A number for each entity, shared only by copies: entities that are equally similar to everyone."""
        return np.arange(len(self), dtype=np.uint64)

    def profiles(self) -> Profiles:
        """For the store. Only the kinds that measures make have them."""
        raise NotImplementedError

    def extended(self, new: Space) -> Space:
        """These entities followed by those of `new`, which the same measure made."""
        raise NotImplementedError

    def padded(self, size: int) -> Space:
        """These entities followed by undefined ones, up to `size`."""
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

    def subset(self, rows: Array) -> Space:
        return self.sampled(rows)


class _Selection(Space):
    """Some entities of a space whose similarities depend on the others too."""

    def __init__(self, whole: Space, rows: Array) -> None:
        self._whole, self._rows = whole, rows
        self.defined = whole.defined[rows]
        self.parts = None if whole.parts is None else whole.parts[rows]

    def submatrix(self, rows: Array, columns: Array | None = None) -> Array:
        return self._whole.submatrix(self._rows[rows], self._rows if columns is None else self._rows[columns])

    def _pairs(self, left: Array, right: Array) -> Array:
        return self._whole.pairs(self._rows[left], self._rows[right])

    @property
    def cells_per_entity(self) -> int:
        return self._whole.cells_per_entity

    def linear(self) -> Space:
        return _Selection(self._whole.linear(), self._rows)

    def factors(self) -> Factors:
        return self._whole.factors().of_rows(self._rows)


def separate_parts(components: Array, defined: Array) -> Array | None:
    """`components`, or None where all defined entities are in one."""
    present = components[defined]
    return components if len(present) and present.min() != present.max() else None
