"""Copies, such as all who bought one product and nothing else. No index can tell them apart, so each
would be compared with all the others. A few of them can stand for the rest."""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import Array
from relstore.similarity.spaces.space import Space


def stand_ins(space: Space, count: int) -> Array:
    """For each entity, one that has the same `count` neighbours: itself, unless enough copies come before it."""
    prints = space.fingerprints()[space.members]
    order = np.argsort(prints, kind="stable")
    prints, members, places = prints[order], space.members[order], np.arange(len(order))
    firsts = np.maximum.accumulate(places * (prints != np.roll(prints, 1)))
    chosen = np.arange(len(space))
    chosen[members] = members[np.minimum(places, firsts + count)]
    return chosen
