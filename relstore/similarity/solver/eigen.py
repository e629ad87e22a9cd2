"""The leading eigenvectors of a symmetric operator."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from relstore._util.arrays import Array, chunks

_DENSE_UP_TO = 160
_SPAN, _STEPS = 32, 16


def leading_eigenvectors(
    apply: Callable[[Array], Array], size: int, count: int, dtype: Any = np.float64, tolerance: float = 1e-6
) -> tuple[Array, Array]:
    """The `count` largest eigenvalues, falling, and their vectors as columns."""
    if size <= max(_DENSE_UP_TO, 4 * count):
        identity = np.eye(size, dtype=dtype)
        matrix = np.hstack([apply(identity[:, part]) for part in chunks(size, 64)])
        values, vectors = np.linalg.eigh(matrix.astype(np.float64))
    elif count <= 2 and (found := _if_dominant(apply, size, count, dtype, tolerance)):
        values, vectors = found
    else:
        from scipy.sparse.linalg import LinearOperator, eigsh

        guess = np.random.default_rng(0).standard_normal(size).astype(dtype)
        if not apply(guess).any():
            return np.zeros(count), np.eye(size, count, dtype=dtype)
        operator = LinearOperator((size, size), apply, dtype=dtype)
        values, vectors = eigsh(operator, count, which="LA", v0=guess, tol=tolerance, rng=0)
    return values[::-1][:count], vectors[:, ::-1][:, :count].astype(dtype)


def _if_dominant(
    apply: Callable[[Array], Array], size: int, count: int, dtype: Any, tolerance: float
) -> tuple[Array, Array] | None:
    """A few steps of subspace iteration settle an operator of low rank sooner than ARPACK can be imported."""
    image = apply(np.random.default_rng(0).standard_normal((size, _SPAN)).astype(dtype))
    for _ in range(_STEPS):
        span = np.linalg.qr(image)[0]
        image = apply(span)
        values, turn = np.linalg.eigh((span.T @ image).astype(np.float64))
        vectors = span @ turn
        if np.abs(image @ turn - vectors * values)[:, -count:].max() <= tolerance * values[-1]:
            return values, vectors
    return None
