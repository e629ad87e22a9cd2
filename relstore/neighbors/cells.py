"""An index for thin vectors: entities in cells of like ones, of which a query visits only the most promising."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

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

# With much less training, some tight groups share one large cell, which costs their members more than it saves.
_SAMPLE_PER_CELL, _TRAINING_ROUNDS = 48, 7
_SCORES_AT_ONCE = 1 << 18  # 1 MB, which stays in a core's cache


@dataclass(frozen=True)
class Choices:
    """For each of some queries, a row of cells, the most promising first, and what each promises."""

    lists: Array
    cells: Array
    promises: Array


class Cells:
    """About √n cells, by k-means on the `right` vectors of `members`. Queries are places among those.

    That number balances the two costs: ranking the cells for a query, and comparing it with their members.
    """

    def __init__(self, left: Array, right: Array, members: Array, seed: int) -> None:
        self._left, self._members = left, members
        centres = _trained(right, members, int(len(members) ** 0.5), seed)
        used, self.homes = _compacted(_nearest(right, members, centres))
        self.sizes = np.bincount(self.homes)
        self._residents = [members[places] for places in _grouped(self.homes, len(used))]
        lengths = row_lengths(right)[members]
        self.query_lengths = lengths if left is right else row_lengths(left)[members]
        self._longest = np.zeros(len(used), right.dtype)
        np.maximum.at(self._longest, self.homes, lengths)
        # A cell promises what one of its longer members would give, if that pointed the way of its centre.
        self._promised_lengths = (self._longest + row_lengths(centres[used])) / 2
        self._prospects = np.ascontiguousarray(unit_rows(centres[used]).T * self._promised_lengths)

    def __len__(self) -> int:
        return len(self.sizes)

    def best(self, lists: Array, count: int) -> Choices:
        """The `count` most promising cells for each of `lists`."""
        shape = len(lists), min(count, len(self))
        best = Choices(lists, np.empty(shape, np.uint16), np.empty(shape, np.float32))

        def choose(part: slice) -> None:
            scores = self._promises(lists[part])
            rows = np.arange(len(scores))
            for turn in range(shape[1]):  # for a small share of the cells, this is faster than a partition
                cells = scores.argmax(axis=1)
                best.cells[part, turn], best.promises[part, turn] = cells, scores[rows, cells]
                scores[rows, cells] = -np.inf

        list(in_threads(choose, chunks(len(lists), _SCORES_AT_ONCE // len(self))))
        return best

    def ranked(self, lists: Array) -> Choices:
        """All the cells, for a few lists."""
        scores = self._promises(lists)
        order = np.argsort(-scores, axis=1, kind="stable")
        return Choices(lists, order, np.take_along_axis(scores, order, axis=1))

    def gaps(self, choices: Choices, floors: Array) -> Array:
        """By what angle each chosen cell's centre misses the directions in which its query could beat its floor.

        A query that has good neighbours already is thus far from most cells.
        """

        def angles(products: Array, lengths: Array) -> Array:
            return np.arccos(np.clip(products * reciprocal(lengths), -1, 1))

        def gaps(part: slice) -> Array:
            lists, cells = choices.lists[part], choices.cells[part]
            own = self.query_lengths[lists, None]
            to_centres = angles(choices.promises[part], own * self._promised_lengths.take(cells))
            return to_centres - angles(floors[lists, None], own * self._longest.take(cells))

        parts = chunks(len(choices.lists), _SCORES_AT_ONCE // choices.cells.shape[1])
        return np.concatenate(list(in_threads(gaps, parts)))

    def ceilings(self, lists: Array) -> Array:
        """The most that any member could give each of `lists`."""
        return self.query_lengths[lists] * self._longest.max()

    def meetings(self, choices: Choices, visited: Array) -> Iterator[Meeting]:
        """Each cell with the queries that chose it, where the mask `visited` agrees."""
        lists = np.repeat(choices.lists.astype(np.int32), visited.sum(axis=1))
        for residents, places in zip(
            self._residents, _grouped(choices.cells[visited], len(self)), strict=True
        ):
            yield Meeting(lists[places], residents)

    def _promises(self, lists: Array) -> Array:
        return self._left.take(self._members[lists], axis=0) @ self._prospects


def _trained(vectors: Array, members: Array, count: int, seed: int) -> Array:
    """Up to `count` centres. Each has its cell's mean direction, and is as long as its members are on average."""
    sample = vectors[members[sample_rows(len(members), _SAMPLE_PER_CELL * count, seed)]]
    centres, lengths = sample[sample_rows(len(sample), count, seed)], row_lengths(sample)
    for _ in range(_TRAINING_ROUNDS):
        used, cells = _compacted(_nearest(sample, np.arange(len(sample)), centres))
        mean_lengths = (np.bincount(cells, lengths) / np.bincount(cells)).astype(sample.dtype)
        centres = unit_rows(membership(cells, len(used)).T @ sample) * mean_lengths[:, None]
    return centres


def _nearest(vectors: Array, rows: Array, centres: Array) -> Array:
    """The nearest centre to each of `rows`. A last column of ones brings in the centres' lengths."""
    weights = np.vstack([centres.T, -row_dots(centres, centres) / 2])

    def nearest(part: slice) -> Array:
        extended = np.ones((part.stop - part.start, len(weights)), weights.dtype)
        extended[:, :-1] = vectors.take(rows[part], axis=0)
        return (extended @ weights).argmax(axis=1).astype(np.int32)

    return np.concatenate(list(in_threads(nearest, chunks(len(rows), _SCORES_AT_ONCE // len(centres)))))


def _compacted(cells: Array) -> tuple[Array, Array]:
    """The cells that are in use, and `cells` numbered among those."""
    in_use = np.bincount(cells) > 0
    return np.flatnonzero(in_use), (np.cumsum(in_use, dtype=np.int32) - 1)[cells]


def _grouped(cells: Array, count: int) -> list[Array]:
    """For each cell, the places in `cells` that name it, in order. NumPy sorts 16-bit numbers in linear time."""
    order = np.argsort(cells.astype(np.uint16, copy=False), kind="stable")
    return np.split(order, np.cumsum(np.bincount(cells, minlength=count))[:-1])
