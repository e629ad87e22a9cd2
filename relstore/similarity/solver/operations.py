"""What the solver asks of one shard of rows. Every function is pure, so it can run anywhere."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from relstore._util.arrays import (
    Array,
    chunks,
    column_sums,
    dense,
    membership,
    reciprocal,
    row_lengths,
    unit_rows,
)
from relstore.network.relation import Margin

# From this share of filled cells, BLAS on a dense shard beats the sparse product.
_DENSE_FROM = 0.08
# A sparse product jumps about in its dense side. One that outgrows the processor's cache takes up to twice as
# long as the same in strips of columns, provided that a strip fits.
_CACHE_BYTES, _STRIP = 16_000_000, 32
# Rounding error, as a share of a row's absolute sum in each precision, and of its spread.
_NOISE_32, _NOISE_64, _NOISE_OF_SPREAD = 1e-6, 1e-14, 1e-9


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
        noise = np.maximum(
            _NOISE_OF_SPREAD * spread, (_NOISE_32 if dtype == np.float32 else _NOISE_64) * sums
        )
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


def _product(matrix: sparse.sparray | Array, columns: Array) -> Array:
    """matrix @ columns. Unlike `@`, `dot` lets go of the GIL however small the result is."""
    if not isinstance(matrix, np.ndarray):
        visited = matrix.shape[1 if matrix.format == "csr" else 0] * columns.itemsize  # bytes of a column
        if 2 * _STRIP * visited <= _CACHE_BYTES < columns.shape[1] * visited:
            product = np.empty((matrix.shape[0], columns.shape[1]), np.result_type(matrix.dtype, columns))
            for strip in chunks(columns.shape[1], _STRIP):
                product[:, strip] = matrix.dot(columns[:, strip])
            return product
    return matrix.dot(columns)


def _half_round(shard: Shard, bases: Sequence[Array]) -> tuple[Array, list[Array]]:
    terms = [_product(part.matrix, basis) for part, basis in zip(shard, bases, strict=True)]
    return sum_of_terms(terms, [part.scales for part in shard])


def embed(shard: Shard, bases: Sequence[Array]) -> list[Array]:
    """The shard's vectors and their firmness, from the centred factors of the modes that it is tied to."""
    vectors, lengths = _half_round(shard, bases)
    return [vectors, firmness(lengths, [part.scales for part in shard])]


def embed_some(shard: Shard, bases_and_stride: tuple[Sequence[Array], int]) -> list[Array]:
    bases, stride = bases_and_stride
    return embed([part.every(stride) for part in shard], bases)


def relay(shard: Shard, bases: Sequence[Array]) -> list[Array]:
    """The shard's share of the next half round: Mᵀ A for each relation, then the column sums of A, as one row."""
    vectors, _ = _half_round(shard, bases)
    return [*(_product(part.matrix.T, vectors) for part in shard), column_sums(vectors)[None]]


def relay_by_part(shard: Shard, argument: tuple[Sequence[Array], Sequence[Array], int]) -> list[Array]:
    """`relay`, with a row of sums for each part.

    `argument` has the bases, the part of each relation's columns (or -1 for none), and the number of parts.
    """
    bases, column_parts, count = argument
    vectors, _ = _half_round(shard, bases)
    parts = [_row_parts(part.matrix, own) for part, own in zip(shard, column_parts, strict=True)]
    sums = membership(np.max(parts, axis=0), count, vectors.dtype).T @ vectors
    return [*(_product(part.matrix.T, vectors) for part in shard), sums.astype(np.float64)]


def _row_parts(matrix: sparse.csr_array | Array, column_parts: Array) -> Array:
    """A row is in the part of any column that it is tied to. One without ties gets -1."""
    if isinstance(matrix, np.ndarray):
        return np.where(matrix.any(axis=1), column_parts[(matrix != 0).argmax(axis=1)], -1)
    parts, filled = np.full(matrix.shape[0], -1), np.diff(matrix.indptr) > 0
    parts[filled] = column_parts[matrix.indices[matrix.indptr[:-1][filled]]]
    return parts


def correlate(shard: Shard, directions: Sequence[Array | None]) -> list[Array]:
    """Zᵀ Z V for each relation with centred directions V, where Z has the rows centred and of length 1.

    The caller centres the sum.
    """
    products = []
    for part, wanted in zip(shard, directions, strict=True):
        if wanted is not None:
            scores = _product(part.matrix, wanted)
            scores *= reciprocal(part.scales.spread)[:, None] ** 2
            products.append(_product(part.matrix.T, scores))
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
