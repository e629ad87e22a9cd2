"""The leading singular vectors of a sparse table, for LSA and correspondence analysis.

An iterative solver crawls where singular values are nearly equal. That happens among many small parts,
so each connected part is decomposed alone, and on long thin tables such as a ring, which are inverted.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from relstore._util.arrays import BATCH_CELLS, Array, chunks, reciprocal, row_lengths
from relstore._util.threads import in_threads, single_threaded_blas
from relstore.network.components import table_parts
from relstore.network.thinness import THIN_BAND, is_a_thin_band
from relstore.similarity.solver.eigen import leading_eigenvectors
from relstore.similarity.solver.shards import even_shards

NOISE = 1e-12  # a squared singular value this far below the largest is rounding error
_TOLERANCE = 1e-8  # of the iterative solver: results are kept in float32
_SMALL_PART = 10_000  # cells, up to which a part is decomposed whole, together with all others of its shape


@dataclass(frozen=True)
class PartAxes:
    """The right singular vectors of some parts of one shape, largest first."""

    columns: Array  # parts × width: where each part's columns are in the table
    squares: Array  # parts × axes: the squared singular values
    vectors: Array  # parts × width × axes


def axes_by_part(matrix: sparse.csr_array, count: int) -> Iterator[PartAxes]:
    """Up to `count` axes for each connected part of a table."""
    row_parts, column_parts = table_parts(matrix)
    parts = max(row_parts.max(), column_parts.max()) + 1
    sizes = np.column_stack([np.bincount(own, minlength=parts) for own in (row_parts, column_parts)])
    shapes, shape_of, alike = np.unique(sizes, axis=0, return_inverse=True, return_counts=True)
    # In this order, the parts of one shape follow each other along the diagonal.
    rows, columns = (np.lexsort((own, shape_of.ravel()[own])) for own in (row_parts, column_parts))
    ordered = matrix if parts == 1 else matrix[rows][:, columns]
    top = left = 0
    for (height, width), number in zip(shapes.tolist(), alike.tolist(), strict=True):
        is_small = height * width <= _SMALL_PART
        for batch in chunks(number, BATCH_CELLS // max(height * width, 1) if is_small else 1):
            size = batch.stop - batch.start
            bottom, right = top + size * height, left + size * width
            if height and width:
                table = ordered[top:bottom, left:right]
                found = _of_small_parts(table, height, width) if is_small else _of_large_part(table, count)
                yield PartAxes(columns[left:right].reshape(size, width), *(a[..., :count] for a in found))
            top, left = bottom, right


def other_side(matrix: sparse.sparray, vectors: Array) -> Array:
    """The left singular vectors that go with these right ones."""
    scaled = matrix @ vectors
    scaled *= reciprocal(row_lengths(scaled.T))
    return scaled


def _of_small_parts(diagonal: sparse.csr_array, height: int, width: int) -> tuple[Array, Array]:
    cells = diagonal.tocoo()
    tables = np.zeros((diagonal.shape[0] // height, height, width))
    tables[cells.row // height, cells.row % height, cells.col % width] = cells.data
    _, values, vectors = np.linalg.svd(tables, full_matrices=False)
    return values**2, vectors.transpose(0, 2, 1)


def _of_large_part(matrix: sparse.csr_array, count: int) -> tuple[Array, Array]:
    is_wide = matrix.shape[0] < matrix.shape[1]
    tall = matrix.T.tocsr() if is_wide else matrix
    count = min(count, tall.shape[1])
    with single_threaded_blas():
        squares, vectors = (_by_inverting if _is_thin(tall, count) else _by_iterating)(tall, count)
    return squares[None], (other_side(tall, vectors) if is_wide else vectors)[None]


def _by_iterating(matrix: sparse.csr_array, count: int) -> tuple[Array, Array]:
    shards = [matrix[rows] for rows in even_shards(np.diff(matrix.indptr))]

    def gram(vectors: Array) -> Array:
        return np.sum(list(in_threads(lambda shard: shard.T @ (shard @ vectors), shards)), axis=0)

    return leading_eigenvectors(gram, matrix.shape[1], count, tolerance=_TOLERANCE)


def _is_thin(matrix: sparse.csr_array, count: int) -> bool:
    return matrix.shape[1] > max(THIN_BAND, 4 * count) and is_a_thin_band(matrix)


def _by_inverting(matrix: sparse.csr_array, count: int) -> tuple[Array, Array]:
    """Seen from just above the largest, nearly equal values lie far apart: 1 / (ceiling − value)."""
    from scipy.sparse.linalg import splu

    gram = (matrix.T @ matrix).tocsc()
    ceiling = _ceiling(abs(gram))
    # It is positive definite, so it needs no pivoting, which would fill the factors.
    factors = splu(
        sparse.csc_array(ceiling * sparse.eye_array(gram.shape[0]) - gram),
        "MMD_AT_PLUS_A",
        diag_pivot_thresh=0,
    )
    inverses, vectors = leading_eigenvectors(factors.solve, gram.shape[0], count, tolerance=_TOLERANCE)
    return ceiling - 1 / inverses, vectors


def _ceiling(sizes: sparse.csc_array, steps: int = 50) -> float:
    """A little more than the largest eigenvalue, by Collatz's bound: no more than any positive vector's growth."""
    vector = np.ones(sizes.shape[0])
    for _ in range(steps):
        vector = sizes @ vector
        vector = np.maximum(vector / vector.max(), NOISE)
    return float((sizes @ vector / vector).max()) * (1 + _TOLERANCE)
