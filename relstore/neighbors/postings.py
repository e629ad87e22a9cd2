"""An index for sparse rows: for each column, the entities that have it, strongest first."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, row_dots
from relstore._util.progress import Progress
from relstore._util.threads import in_threads
from relstore.neighbors.found import LISTS_AT_ONCE, Shortlists
from relstore.neighbors.scan import STEP
from relstore.similarity.spaces.space import Factors, Space

_FIRST_DEPTH = 96
# A cell below this share of its row's strongest, such as one that a hybrid takes from a link, is weak...
_WEAK = 0.2
_SHALLOWER = 16  # ...and meets this many times fewer entities
_MOST_PER_PLACE = 32  # candidates; more would be equal to the others anyway
_TERMS_AT_ONCE = 1 << 20
# Rough costs on one core: of a term of the sparse product, and of one number in checking a candidate.
_NANOSECONDS_PER_TERM, _NANOSECONDS_PER_SPARSE_CELL, _NANOSECONDS_PER_THIN_CELL = 12, 10, 1
_OFFSET = np.float32(2)  # makes any similarity positive


@dataclass(frozen=True)
class Level:
    # How many of each column's entities a query meets, so that popular columns are not quadratic. None for all.
    depth: int | None
    checked: int  # how many of those that it shares most with get their true similarity

    def deeper(self) -> Level:
        return Level(self.depth and 3 * self.depth, 3 * self.checked)


class Postings:
    def __init__(self, space: Space, factors: Factors, members: Array) -> None:
        assert factors.sparse
        self._space, self._factors, self._members = space, factors, members
        self._left, self._right = factors.sparse
        self._lengths = np.bincount(self._right.indices, minlength=self._right.shape[1])

    def levels(self, places: int) -> Iterator[Level]:
        """Those worth trying for lists with this many places."""
        depth, checked = _FIRST_DEPTH, 2 * places
        while depth < _SHALLOWER * self._lengths.max() or checked < _MOST_PER_PLACE * places:
            yield from (Level(depth, checked), Level(depth, 2 * checked), Level(None, checked))
            depth, checked = 3 * depth, 3 * checked // 2

    def nanoseconds(self, level: Level, sample: Array) -> float:
        """The cost for a query like those in `sample`."""
        terms = self._lengths[self._left[sample].indices].sum() / len(sample)
        if level.depth:
            terms = self._met(level.depth)[_weak_cells_apart(self._left[sample]).indices].sum() / len(sample)
        thin_cells = self._factors.thin[0].shape[1] if self._factors.thin else 0
        per_check = _NANOSECONDS_PER_THIN_CELL * thin_cells
        if not self._is_exact(level):
            per_check += _NANOSECONDS_PER_SPARSE_CELL * max(self._space.cells_per_entity - thin_cells, 0)
        return _NANOSECONDS_PER_TERM * terms + per_check * min(level.checked, terms)

    def search(self, level: Level, shortlists: Shortlists, progress: Progress) -> None:
        """Offer each list its candidates."""
        owners = shortlists.owners
        if level.depth:
            queries, postings = _weak_cells_apart(self._left[owners]), self._strongest(self._met(level.depth))
        else:
            queries, postings = self._left[owners].astype(np.float32, copy=False), self._by_column
        met = np.diff(postings.indptr)[queries.indices]
        terms = np.diff(np.concatenate([[0], np.cumsum(met)])[queries.indptr])

        def search(lists: Array) -> None:
            rows, columns, products = _best_cells(queries[lists] @ postings, level.checked)
            askers, entities = owners[lists[rows]], self._members[columns]
            if not self._is_exact(level):
                products = self._space.pairs(askers, entities)
            elif thin := self._factors.thin:
                products += row_dots(thin[0].take(askers, axis=0), thin[1].take(entities, axis=0))
            shortlists.offer(lists, rows, entities, products)

        batches = list(_alike_batches(terms))
        for done, _ in enumerate(in_threads(search, batches), start=1):
            progress(STEP, done / len(batches))

    def _is_exact(self, level: Level) -> bool:
        """Whether the product is the whole sparse term of the similarity."""
        return level.depth is None and self._factors.rough is None

    def _met(self, depth: int) -> Array:
        """How many entities each strong cell meets, by column, and then each weak one."""
        return np.minimum(self._lengths, [[depth], [depth // _SHALLOWER]]).ravel()

    @cached_property
    def _by_column(self) -> sparse.csr_array:
        return self._right[self._members].astype(np.float32, copy=False).T.tocsr()

    @cached_property
    def _by_strength(self) -> sparse.csr_array:
        """With each column's strongest cells first."""
        columns = self._by_column
        owners = np.repeat(np.arange(columns.shape[0], dtype=np.int64), np.diff(columns.indptr))
        strengths = np.abs(columns.data).view(np.int32)  # which sort as the floats do
        order = np.argsort((owners << 32) - strengths, kind="stable")
        cells = columns.data[order], columns.indices[order], columns.indptr
        return sparse.csr_array(cells, shape=columns.shape)

    def _strongest(self, met: Array) -> sparse.csr_array:
        """The first `met` cells of each column: once for strong cells, and again for weak ones."""
        columns = self._by_strength
        lengths = np.minimum(met, np.tile(np.diff(columns.indptr), 2))
        starts = np.concatenate([[0], np.cumsum(lengths)]).astype(columns.indptr.dtype)
        kept = np.arange(starts[-1]) + np.repeat(np.tile(columns.indptr[:-1], 2) - starts[:-1], lengths)
        shape = len(met), columns.shape[1]
        return sparse.csr_array((columns.data[kept], columns.indices[kept], starts), shape=shape)


def _weak_cells_apart(rows: sparse.csr_array) -> sparse.csr_array:
    """`rows` twice as wide, with each row's weak cells moved to the second half."""
    (height, width), sizes, cells = rows.shape, np.abs(rows.data), np.diff(rows.indptr)
    strongest = np.maximum.reduceat(sizes, rows.indptr[:-1][cells > 0])
    weak = sizes < _WEAK * np.repeat(strongest, cells[cells > 0])
    columns = np.where(weak, rows.indices + width, rows.indices)
    return sparse.csr_array((rows.data.astype(np.float32), columns, rows.indptr), shape=(height, 2 * width))


def _alike_batches(terms: Array) -> Iterator[Array]:
    """Batches of queries with about as many terms each, so that padding them to the longest wastes little."""
    order = np.argsort(-terms, kind="stable")
    bounds = [0]
    while bounds[-1] < np.count_nonzero(terms):
        fitting = _TERMS_AT_ONCE // terms[order[bounds[-1]]]
        bounds.append(bounds[-1] + int(np.clip(fitting, 1, LISTS_AT_ONCE)))
    return (order[first:last] for first, last in pairwise(bounds))


def _best_cells(product: sparse.csr_array, count: int) -> tuple[Array, Array, Array]:
    """The rows, columns and values of each row's `count` highest cells. The first column wins a draw."""
    lengths = np.diff(product.indptr)
    filled = np.arange(max(lengths.max(), count + 1)) < lengths[:, None]
    # Positive floats sort as their bits do, and sorting whole numbers is far faster than an argsort.
    heights = (product.data + _OFFSET).view(np.int32).astype(np.int64)
    keys = np.zeros(filled.shape, np.int64)
    keys[filled] = product.indices - (heights << 32)
    keys.partition(count, axis=1)
    rows, places = np.nonzero(keys[:, :count])
    best = keys[rows, places]
    return rows, best & 0xFFFFFFFF, (-(best >> 32)).astype(np.int32).view(np.float32) - _OFFSET
