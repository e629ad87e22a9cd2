"""Drop the axes of a state that have died out."""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import Array, principal_axes, unit_rows
from relstore.similarity.solver.distance import TOLERANCE

WIDEST_THIN = 256  # beyond this, finding a state's axes costs as much as dozens of rounds
_DEAD = 1e-7  # mean square along an axis that no longer counts
_GONE = TOLERANCE / 4  # what the finished vectors may lose of any one entity's squared length


def living_axes(state: Array) -> Array:
    """The principal axes that still carry something, on average or for any one entity."""
    axes, energy = principal_axes(state)
    alive = energy > _DEAD
    alive[0] = True
    if not alive.all() and len(state) * _DEAD > TOLERANCE:
        alive[~alive] = np.abs(axes[:, ~alive].T @ state.T).max(axis=1) ** 2 > TOLERANCE
    return axes[:, alive]


def trimmed(state: Array) -> Array:
    """The state without the axes that are within the tolerance of gone."""
    if WIDEST_THIN < state.shape[1] > len(state) // 2:
        return unit_rows(_by_cholesky(state))
    turned = state @ principal_axes(state)[0]
    kept = np.abs(turned).max(axis=0) ** 2 > _GONE
    kept[0] = True
    return unit_rows(np.ascontiguousarray(turned[:, kept]))


def _by_cholesky(state: Array) -> Array:
    """The same similarities, from as few entities' directions as will do: ten times faster than principal axes."""
    from scipy.linalg.lapack import dpstrf

    factor, order, rank, _ = dpstrf((state @ state.T).T, _GONE, lower=True, overwrite_a=True)
    return np.tril(factor[:, : max(rank, 1)])[np.argsort(order)]
