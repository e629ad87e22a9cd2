"""Copies, such as all who bought one product and nothing else. No index can tell them apart, so each
would be compared with all the others. A few of them can stand for the rest."""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import Array


def stand_ins(fingerprints: Array, count: int) -> tuple[Array, Array]:
    """The entities to search, and for everyone the place among those of one with the same `count` neighbours.

    That is itself, unless `count` + 1 copies come before it.
    """
    order = np.argsort(fingerprints, kind="stable")
    prints, places = fingerprints[order], np.arange(len(order))
    first_copy = np.maximum.accumulate(places * (prints != np.roll(prints, 1)))
    chosen = np.empty_like(order)
    chosen[order] = order[np.minimum(places, first_copy + count)]
    is_kept = chosen == places
    return np.flatnonzero(is_kept), (np.cumsum(is_kept) - 1)[chosen]
