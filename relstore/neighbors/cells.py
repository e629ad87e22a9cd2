"""An index for thin vectors: entities in cells of like ones, of which a query visits only the most promising."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from relstore._util.arrays import (
    Array,
    chunks,
    membership,
    reciprocal,
    row_dots,
    row_lengths,
    sample_rows,
    unit_rows,
)
from relstore._util.threads import in_threads
from relstore.neighbors.scan import Meeting

_SAMPLE_PER_CELL = 32
_TRAINING_ROUNDS = 5
_SCORES_AT_ONCE = 1 << 18  # 1 MB, which stays in a core's cache


class Cells:
    """About √n cells, by k-means on the `right` vectors of `members`.

    That number balances the two costs: ranking the cells for a query, and comparing it with their members.
    """

    def __init__(self, left: Array, right: Array, members: Array, seed: int) -> None:
        self._left, self._members = left, members
        count = int(len(members) ** 0.5)
        sample = members[sample_rows(len(members), _SAMPLE_PER_CELL * count, seed)]
        centres = right[sample[sample_rows(len(sample), count, seed)]]
        vectors = right[sample]
        for _ in range(_TRAINING_ROUNDS):
            centres = _centres(vectors, _nearest(right, sample, centres))
        used, self.homes = _compacted(_nearest(right, members, centres))
        self.sizes = np.bincount(self.homes)
        self._residents = [members[places] for places in _grouped(self.homes, len(used))]
        # A cell promises as much as its longest member would give, if that pointed the way of its centre.
        longest = np.zeros(len(used), right.dtype)
        np.maximum.at(longest, self.homes, row_lengths(right)[members])
        self._prospects = np.ascontiguousarray(unit_rows(centres[used]).T * longest)

    def __len__(self) -> int:
        return len(self.sizes)

    def best(self, lists: Array, count: int) -> Array:
        """For each of `lists`, its `count` most promising cells, in order."""

        def best(part: slice) -> Array:
            scores = self._promise(lists[part])
            rows, chosen = np.arange(len(scores)), np.empty((len(scores), count), np.uint16)
            for turn in range(count):  # for a small share of the cells, this is faster than a partition
                chosen[:, turn] = scores.argmax(axis=1)
                scores[rows, chosen[:, turn]] = -np.inf
            return chosen

        return _in_batches(best, len(lists), len(self))

    def ranking(self, lists: Array) -> Array:
        """`best`, for a few lists and all the cells."""
        return np.argsort(-self._promise(lists), axis=1, kind="stable")

    def meetings(self, lists: Array, visited: Array) -> Iterator[Meeting]:
        """Each cell with those of `lists` whose row in `visited` names it."""
        for residents, places in zip(self._residents, _grouped(visited.ravel(), len(self)), strict=True):
            yield Meeting(lists[places // visited.shape[1]], residents)

    def _promise(self, lists: Array) -> Array:
        return self._left.take(self._members[lists], axis=0) @ self._prospects


def _nearest(vectors: Array, rows: Array, centres: Array) -> Array:
    """The nearest centre to each of `rows`. A last column of ones brings in the centres' lengths."""
    weights = np.vstack([centres.T, -row_dots(centres, centres) / 2])

    def nearest(part: slice) -> Array:
        extended = np.ones((part.stop - part.start, len(weights)), weights.dtype)
        extended[:, :-1] = vectors.take(rows[part], axis=0)
        return (extended @ weights).argmax(axis=1).astype(np.int32)

    return _in_batches(nearest, len(rows), len(centres))


def _centres(vectors: Array, cells: Array) -> Array:
    """Each cell's mean direction, as long as its members are on average."""
    used, cells = _compacted(cells)
    sums = membership(cells, len(used)).T @ vectors
    lengths = np.bincount(cells, row_lengths(vectors)) / np.bincount(cells)
    return (sums * (lengths * reciprocal(row_lengths(sums)))[:, None]).astype(vectors.dtype)


def _compacted(cells: Array) -> tuple[Array, Array]:
    """The cells that are in use, and `cells` numbered among those."""
    in_use = np.bincount(cells) > 0
    return np.flatnonzero(in_use), (np.cumsum(in_use, dtype=np.int32) - 1)[cells]


def _grouped(cells: Array, count: int) -> list[Array]:
    """For each cell, the places in `cells` that name it, in order. NumPy sorts 16-bit numbers in linear time."""
    order = np.argsort(cells.astype(np.uint16, copy=False), kind="stable").astype(np.int32)
    return np.split(order, np.cumsum(np.bincount(cells, minlength=count))[:-1])


def _in_batches(work: Callable[[slice], Array], rows: int, cells: int) -> Array:
    return np.concatenate(list(in_threads(work, chunks(rows, _SCORES_AT_ONCE // cells))))
