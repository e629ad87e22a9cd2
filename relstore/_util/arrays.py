"""Small array helpers that all the numerical code shares."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from relstore._util.threads import in_threads

Array = NDArray[Any]

# Cells in one batch of work: large enough for BLAS, small enough to stay near the cache.
BATCH_CELLS = 1 << 20
_ROWS_PER_BATCH = 8192  # few enough that a float32 sum over them keeps its digits
_HASH_STEPS = 1_000_003  # odd, so that whole values keep all the bits of a hash


def row_dots(left: Array, right: Array) -> Array:
    if left.shape[1] <= 4:  # einsum pays for each row as much as for a dozen columns
        return (left * right) @ np.ones(left.shape[1], left.dtype)
    return np.einsum("ij,ij->i", left, right)


def row_lengths(rows: Array) -> Array:
    return np.sqrt(row_dots(rows, rows))


def reciprocal(values: Array, floor: Array | float = 0.0) -> Array:
    """1 / values, and 0 wherever a value is at or below `floor`."""
    kind = values.dtype if values.dtype.kind == "f" else np.float64
    return np.divide(1, values, out=np.zeros(values.shape, kind), where=values > floor)


def unit_rows(rows: Array) -> Array:
    """Rows scaled to length 1. A zero row stays zero."""
    if rows.size <= BATCH_CELLS:
        return rows * reciprocal(row_lengths(rows))[:, None]
    scaled = np.empty(rows.shape, np.result_type(rows, 1.0))

    def scale(batch: slice) -> None:
        np.multiply(rows[batch], reciprocal(row_lengths(rows[batch]))[:, None], out=scaled[batch])

    list(in_threads(scale, chunks(len(rows), BATCH_CELLS // 4 // rows.shape[1])))
    return scaled


def by_pieces(function: Callable[[slice], Array], count: int, dtype: Any) -> Array:
    """`count` numbers, of which `function` makes a slice at a time: on all cores, and within their caches.

    >>> by_pieces(lambda batch: np.arange(5)[batch] ** 2, 5, int).tolist()
    [0, 1, 4, 9, 16]
    """
    numbers = np.empty(count, dtype)

    def fill(batch: slice) -> None:
        numbers[batch] = function(batch)

    list(in_threads(fill, chunks(count, BATCH_CELLS // 8)))
    return numbers


def column_sums(rows: Array) -> Array:
    """Column sums in float64. BLAS on chunks is far faster than `sum(axis=0)` and nearly as exact."""
    total = np.zeros(rows.shape[1])
    for batch in chunks(len(rows), _ROWS_PER_BATCH):
        total += np.ones(batch.stop - batch.start, rows.dtype) @ rows[batch]
    return total


def centered(rows: Array) -> Array:
    return rows - (column_sums(rows) / len(rows)).astype(rows.dtype)


def principal_axes(rows: Array) -> tuple[Array, Array]:
    """The uncentred axes of `rows` as columns, largest first, and the mean square along each."""
    energy, axes = np.linalg.eigh((rows.T @ rows).astype(np.float64))
    return axes[:, ::-1].astype(rows.dtype), np.maximum(energy[::-1], 0) / max(len(rows), 1)


def best_columns(scores: Array, count: int) -> Array:
    """The columns of each row's `count` highest scores, in no order."""
    height, width = scores.shape
    if width <= count:
        return np.broadcast_to(np.arange(width), scores.shape)
    depth = int((width / count) ** 0.5)
    if depth < 4:
        return np.argpartition(scores, -count, axis=1)[:, -count:]
    # The best scores lie in the groups with the best maxima, and maxima are far cheaper than a partition.
    groups = width // depth
    peaks = scores[:, : groups * depth].reshape(height, depth, groups).max(axis=1)
    columns = (best_columns(peaks, count)[:, :, None] + groups * np.arange(depth)).reshape(height, -1)
    rest = np.broadcast_to(np.arange(groups * depth, width), (height, width - groups * depth))
    columns = np.hstack([columns, rest])
    chosen = np.argpartition(np.take_along_axis(scores, columns, 1), -count, axis=1)[:, -count:]
    return np.take_along_axis(columns, chosen, 1)


def chunks(count: int, size: int) -> Iterator[slice]:
    size = max(size, 1)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def sample_rows(count: int, most: int, seed: int = 0) -> Array:
    """At most `most` of `count` row numbers, in order."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(seed).choice(count, most, replace=False))


def scale_rows(matrix: sparse.csr_array, factors: Array) -> sparse.csr_array:
    return with_values(matrix, matrix.data * np.repeat(factors, np.diff(matrix.indptr)))


def scale_columns(matrix: sparse.csr_array, factors: Array) -> sparse.csr_array:
    return with_values(matrix, matrix.data * factors[matrix.indices])


def with_values(matrix: sparse.csr_array, values: Array) -> sparse.csr_array:
    """The same pattern with other values. The index arrays are shared, not copied."""
    return type(matrix)((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def without_zeros(matrix: sparse.csr_array) -> sparse.csr_array:
    """A copy that stores no zeros."""
    thinned = matrix.copy()
    thinned.eliminate_zeros()
    return thinned


def membership(labels: Array, groups: int, dtype: Any = np.float32) -> sparse.csr_array:
    """Entities by groups, with 1 for a member. A negative label belongs to no group."""
    member = labels >= 0
    starts = np.concatenate([[0], np.cumsum(member)]).astype(np.int32)
    columns = labels[member].astype(np.int32)
    return sparse.csr_array((np.ones(len(columns), dtype), columns, starts), shape=(len(labels), groups))


def dense(matrix: Array | sparse.sparray) -> Array:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def row_hashes(rows: Array | sparse.csr_array) -> Array:
    """A number for each row, the same for rows that are equal but for rounding. Cells are at most 1."""
    mixer = np.random.default_rng(0).integers(2**64, size=rows.shape[1], dtype=np.uint64)

    def steps(values: Array) -> Array:
        return np.rint(values * _HASH_STEPS).astype(np.int64).view(np.uint64)

    def hashes(batch: slice) -> Array:
        some = rows[batch]
        return (steps(some) if isinstance(some, np.ndarray) else with_values(some, steps(some.data))) @ mixer

    return np.concatenate(list(in_threads(hashes, chunks(rows.shape[0], _ROWS_PER_BATCH))))


def oriented(axis: Array) -> Array:
    """`axis` or its mirror image, so that the first entity that is well off the middle is positive."""
    size = np.abs(axis)
    return -axis if len(axis) and axis[np.argmax(size >= size.max() / 2)] < 0 else axis
