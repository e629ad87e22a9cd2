"""Lists of neighbours, and the one rule that orders them.

Similarities are given to six decimals, which hides float32's rounding. Equal ones go in order of their ids.
"""

from __future__ import annotations

import threading
from dataclasses import dataclass

import numpy as np

from relstore._util.arrays import BATCH_CELLS, Array, chunks

STEPS = 1_000_000  # from a similarity of 0 to one of 1

# One whole number holds, from the top, a list's number, the steps below 1, and the entity. So a plain sort,
# which is several times faster than an argsort, puts many lists in order at once.
_ENTITY_BITS, _STEP_BITS = 31, 21
_KEY_BITS = _ENTITY_BITS + _STEP_BITS
_ENTITY_MASK = (1 << _ENTITY_BITS) - 1
_NOBODY = (1 << _KEY_BITS) - 1
LISTS_AT_ONCE = 1 << (63 - _KEY_BITS)


@dataclass(frozen=True)
class Found:
    """For each query its best entities, best first. A row that runs short ends in -1 and -inf."""

    entities: Array
    similarities: Array

    @classmethod
    def empty(cls, queries: int, count: int) -> Found:
        return cls(np.full((queries, count), -1, np.int32), np.full((queries, count), -np.inf, np.float32))

    def rows(self, rows: Array | slice, count: int | None = None) -> Found:
        return Found(self.entities[rows, :count], self.similarities[rows, :count])

    def put(self, rows: Array | slice, found: Found) -> None:
        width = found.entities.shape[1]
        self.entities[rows, :width], self.similarities[rows, :width] = found.entities, found.similarities


def in_steps(similarities: Array) -> Array:
    steps = similarities * STEPS
    return np.minimum(np.rint(steps, out=steps), STEPS, out=steps)


class Shortlists:
    """The best candidates so far for each of some entities. Threads may offer more, in any order.

    A list has one place more than `count`, so that no search need keep an entity out of its own list.
    """

    def __init__(self, owners: Array, count: int) -> None:
        self.owners, self.places = owners, count + 1
        self._keys = np.full((len(owners), self.places), _NOBODY, np.int64)
        self._lock = threading.Lock()
        self.may_repeat = False  # whether a candidate can be offered to the same list twice

    def floors(self, lists: Array | slice = slice(None)) -> Array:
        """The similarity in each list's last place, in steps. It is below -STEPS until the list is full."""
        return (STEPS - (self._keys[lists, -1] >> _ENTITY_BITS)).astype(np.float32)

    def unfilled(self) -> Array:
        return np.flatnonzero(self._keys[:, -1] == _NOBODY)

    def blank(self, lists: Array) -> Shortlists:
        """Empty lists for the owners of these."""
        return Shortlists(self.owners[lists], self.places - 1)

    def offer(self, lists: Array, rows: Array, entities: Array, similarities: Array) -> None:
        """Offer each `entities[i]` to the list `lists[rows[i]]`. There are at most LISTS_AT_ONCE lists."""
        below_one = STEPS - np.maximum(in_steps(similarities), -STEPS).astype(np.int64)
        keys = below_one << _ENTITY_BITS | entities
        if self.may_repeat:
            held = (self._keys.take(lists, axis=0) & _ENTITY_MASK).astype(np.int32)
            new = (held.take(rows, axis=0) != entities[:, None]).all(axis=1)
            rows, keys = rows[new], keys[new]
        keys |= rows << _KEY_BITS
        offered = np.bincount(rows)
        changed = np.flatnonzero(offered)
        lengths = offered[changed] + self.places
        best = (np.cumsum(lengths) - lengths)[:, None] + np.arange(self.places)
        with self._lock:
            held = self._keys.take(lists[changed], axis=0) | (changed << _KEY_BITS)[:, None]
            keys = np.concatenate([keys, held.ravel()])
            keys.sort()
            self._keys[lists[changed]] = keys.take(best) & _NOBODY

    def all_found(self) -> Found:
        return self.found(np.arange(len(self.owners)), self.owners)

    def found(self, lists: Array, readers: Array) -> Found:
        """Each of `lists`, without the entity in `readers` that it is for."""
        found = Found.empty(len(lists), self.places - 1)
        for part in chunks(len(lists), BATCH_CELLS // 8 // self.places):
            keys = self._keys.take(lists[part], axis=0)
            past_reader = np.logical_or.accumulate(keys & _ENTITY_MASK == readers[part, None], axis=1)
            keys = np.where(past_reader[:, :-1], keys[:, 1:], keys[:, :-1])
            filled = keys != _NOBODY
            np.copyto(found.entities[part], keys & _ENTITY_MASK, where=filled)
            np.copyto(found.similarities[part], 1 - (keys >> _ENTITY_BITS) / STEPS, where=filled)
        return found
