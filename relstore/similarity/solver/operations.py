"""What the solver asks of one shard of rows. Every function is pure, so it can run anywhere."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, column_sums, dense, reciprocal, row_lengths, unit_rows
from relstore.network.relation import Margin

# From this share of filled cells, BLAS on a dense shard beats the sparse product.
_DENSE_FROM = 0.08


@dataclass(frozen=True)
class Scales:
    """What is needed to scale one relation's term for some entities."""

    floor: Array  # a term no longer than this is rounding error
    absolute_sums: Array
    spread: Array
    weight: float

    @classmethod
    def of(cls, margin: Margin, weight: float, dtype: Any, rows: slice = slice(None)) -> Scales:
        sums, spread = margin.absolute_sums[rows], margin.spread[rows]
        noise = 1e-6 * sums if dtype == np.float32 else np.maximum(1e-9 * spread, 1e-14 * sums)
        floor = np.where(spread > 0, noise, np.inf)
        return cls(floor.astype(dtype), sums.astype(dtype), spread.astype(dtype), weight)


@dataclass(frozen=True)
class RelationRows:
    """Some rows of one relation."""

    matrix: sparse.csr_array | Array
    scales: Scales

    @classmethod
    def of(
        cls, matrix: sparse.csr_array, margin: Margin, weight: float, dtype: Any, rows: slice = slice(None)
    ) -> RelationRows:
        first, last, _ = rows.indices(matrix.shape[0])
        cells = slice(matrix.indptr[first], matrix.indptr[last])
        starts = matrix.indptr[first : last + 1] - matrix.indptr[first]
        shape = (last - first, matrix.shape[1])
        shard = sparse.csr_array(
            (matrix.data[cells].astype(dtype), matrix.indices[cells], starts), shape=shape
        )
        filled = shard.nnz >= _DENSE_FROM * shape[0] * shape[1]
        return cls(shard.toarray() if filled else shard, Scales.of(margin, weight, dtype, rows))

    def every(self, stride: int) -> RelationRows:
        scales, rows = self.scales, slice(None, None, stride)
        return RelationRows(
            self.matrix[rows],
            Scales(scales.floor[rows], scales.absolute_sums[rows], scales.spread[rows], scales.weight),
        )


# The same rows of every relation that a mode is in.
Shard = Sequence[RelationRows]


def sum_of_terms(terms: Sequence[Array], scales: Sequence[Scales]) -> tuple[Array, list[Array]]:
    """unit_rows(Σ weight · unit_rows(term)), and each term's lengths. Overwrites the terms."""
    lengths = [row_lengths(term) for term in terms]
    for term, length, scale in zip(terms, lengths, scales, strict=True):
        term *= reciprocal(length, scale.floor)[:, None]
    if len(terms) == 1:
        return terms[0], lengths
    total = np.sum([scale.weight * term for term, scale in zip(terms, scales, strict=True)], axis=0)
    return unit_rows(total), lengths


def firmness(lengths: Sequence[Array], scales: Sequence[Scales]) -> Array:
    """Length before scaling, per unit of tie: how firmly an entity belongs where its vector points."""
    each = [length * reciprocal(scale.absolute_sums) for length, scale in zip(lengths, scales, strict=True)]
    return np.average(each, axis=0, weights=[scale.weight for scale in scales])


def _half_round(shard: Shard, bases: Sequence[Array]) -> tuple[Array, list[Array]]:
    # Unlike `@`, `dot` lets go of the GIL however small the result is.
    terms = [part.matrix.dot(basis) for part, basis in zip(shard, bases, strict=True)]
    return sum_of_terms(terms, [part.scales for part in shard])


def embed(shard: Shard, bases: Sequence[Array]) -> list[Array]:
    """The shard's vectors and their firmness, from the centred factors of the modes that it is tied to."""
    vectors, lengths = _half_round(shard, bases)
    return [vectors, firmness(lengths, [part.scales for part in shard])]


def embed_some(shard: Shard, bases_and_stride: tuple[Sequence[Array], int]) -> list[Array]:
    bases, stride = bases_and_stride
    return embed([part.every(stride) for part in shard], bases)


def relay(shard: Shard, bases: Sequence[Array]) -> list[Array]:
    """The shard's share of the next half round: Mᵀ A for each relation, then the column sums of A."""
    vectors, _ = _half_round(shard, bases)
    return [*(part.matrix.T.dot(vectors) for part in shard), column_sums(vectors)]


def correlate(shard: Shard, directions: Sequence[Array | None]) -> list[Array]:
    """Zᵀ Z V for each relation with centred directions V, where Z has the rows centred and of length 1.

    The caller centres the sum.
    """
    products = []
    for part, wanted in zip(shard, directions, strict=True):
        if wanted is not None:
            scores = part.matrix @ wanted
            scores *= reciprocal(part.scales.spread)[:, None] ** 2
            products.append(part.matrix.T @ scores)
    return products


def leanings(shard: Shard, relation: int) -> list[Array]:
    """The column sums of `standardized`. Each changes sign when its column does, and with no other."""
    part = shard[relation]
    return [part.matrix.T @ reciprocal(part.scales.spread)]


def standardized(shard: Shard, relation: int) -> list[Array]:
    """One relation's rows, each over its spread. Only for modes with few entities."""
    part = shard[relation]
    rows = dense(part.matrix).astype(np.float64)
    rows *= reciprocal(part.scales.spread)[:, None]
    return [rows]
