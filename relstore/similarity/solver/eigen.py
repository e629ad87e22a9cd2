"""The leading directions of a symmetric operator, which is given as a function of columns."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from relstore._util.arrays import Array, chunks
from relstore._util.threads import single_threaded_blas

Operator = Callable[[Array], Array]

_DENSE_UP_TO = 160  # rows, up to which a whole decomposition takes a few milliseconds
# ARPACK may never part a few leading values from hundreds that are nearly equal, as on the map of many small parts.
_DENSE_IF_CLOSE_UP_TO = 2048
_COLUMNS_AT_ONCE = 64
# A direction's squared length, beside the longest one's: what is rounding error, and what float32 holds well.
_ROUNDING, _FLOAT32_HOLDS = 1e-13, 1e-4
# Subspace iteration that is tried before ARPACK: its width, and how often it takes two steps.
_TRIAL_WIDTH, _TRIALS = 24, 6


def orthonormal(columns: Array, dtype: Any) -> Array:
    """An orthonormal basis of `columns`, longest direction first. Far faster than QR on tall arrays."""
    energy, axes = np.linalg.eigh((columns.T @ columns).astype(np.float64))
    if columns.dtype != np.float64 and not energy[0] > _FLOAT32_HOLDS * energy[-1]:
        return orthonormal(columns.astype(np.float64), dtype)
    real = np.flatnonzero(energy > _ROUNDING * energy[-1])[::-1]
    if len(real) == 0:
        return np.zeros((len(columns), 1), dtype)
    return (columns @ (axes[:, real] / np.sqrt(energy[real])).astype(columns.dtype)).astype(dtype, copy=False)


def leading_span(apply: Operator, guess: Array, steps: int) -> Array:
    """Subspace iteration: orthonormal columns that each step turns further toward the leading directions.

    There are fewer than in `guess` where the operator's rank is lower.

    >>> span = leading_span(lambda x: np.diag([1.0, 100, 1]) @ x, np.ones((3, 1)), steps=4)
    >>> np.abs(span).round(3).ravel().tolist()
    [0.0, 1.0, 0.0]
    """
    for _ in range(steps):
        guess = orthonormal(apply(guess), guess.dtype)
    return guess


def leading_eigenvectors(
    apply: Operator, size: int, count: int, dtype: Any = np.float64, tolerance: float = 1e-6
) -> tuple[Array, Array]:
    """The `count` largest eigenvalues of an operator on `size` rows, falling, and their vectors as columns."""
    with single_threaded_blas(size <= _DENSE_UP_TO or count <= 2):
        found = None
        if size > max(_DENSE_UP_TO, 4 * count):
            found = _if_dominant(apply, size, count, dtype, tolerance) if count <= 2 else None
            if not found and (count > 2 or size > _DENSE_IF_CLOSE_UP_TO):
                found = _by_arpack(apply, size, count, dtype, tolerance)
        values, vectors = found or _in_full(apply, size, dtype)
    return values[::-1][:count], vectors[:, ::-1][:, :count].astype(dtype)


def _in_full(apply: Operator, size: int, dtype: Any) -> tuple[Array, Array]:
    identity = np.eye(size, dtype=dtype)
    matrix = np.hstack([apply(identity[:, part]) for part in chunks(size, _COLUMNS_AT_ONCE)])
    return np.linalg.eigh(matrix.astype(np.float64))


def _if_dominant(
    apply: Operator, size: int, count: int, dtype: Any, tolerance: float
) -> tuple[Array, Array] | None:
    """A few steps of subspace iteration settle an operator of low rank sooner than ARPACK can be imported."""
    span = np.random.default_rng(0).standard_normal((size, _TRIAL_WIDTH)).astype(dtype)
    for _ in range(_TRIALS):
        span = leading_span(apply, span, steps=2)
        span = np.pad(span, ((0, 0), (0, max(count - span.shape[1], 0))))
        image = apply(span)
        values, turn = np.linalg.eigh((span.T @ image).astype(np.float64))
        vectors = span @ turn
        errors = image @ turn - vectors * values
        if np.abs(errors[:, -count:]).max() <= tolerance * values[-1]:
            return values, vectors
    return None


def _by_arpack(apply: Operator, size: int, count: int, dtype: Any, tolerance: float) -> tuple[Array, Array]:
    from scipy.sparse.linalg import LinearOperator, eigsh

    guess = np.random.default_rng(0).standard_normal(size).astype(dtype)
    if not apply(guess).any():
        return np.zeros(count), np.eye(size, count, dtype=dtype)[:, ::-1]
    operator = LinearOperator((size, size), apply, dtype=dtype)
    return eigsh(operator, count, which="LA", v0=guess, tol=tolerance, rng=0)
