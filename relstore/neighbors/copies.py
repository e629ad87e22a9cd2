"""Copies, such as all who bought one product and nothing else. No index can tell them apart, so each
would be compared with all the others. A few of them can stand for the rest."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array
from relstore.similarity.spaces.hybrid import Hybrid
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


def only(space: Space, rows: Array) -> Space:
    return _Selection(space, rows) if isinstance(space, Hybrid) else space.subset(rows)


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

    def factors(self) -> tuple[Array, Array] | tuple[sparse.csr_array, sparse.csr_array] | None:
        found = self._whole.factors()
        return None if found is None else (found[0][self._rows], found[1][self._rows])
