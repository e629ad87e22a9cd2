"""An index for sparse rows: for each column, the entities that have it, strongest first."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array
from relstore._util.progress import Progress
from relstore._util.threads import in_threads
from relstore.neighbors.found import LISTS_AT_ONCE, Shortlists
from relstore.neighbors.scan import STEP
from relstore.similarity.spaces.space import Space

_FIRST_DEPTH = 256
# A cell below this share of its row's strongest, such as one that a hybrid takes from a link, is weak...
_WEAK = 0.2
_SHALLOWER = 16  # ...and meets this many times fewer entities
_MOST_PER_PLACE = 32  # candidates; more would be equal to the others anyway
_TERMS_AT_ONCE = 1 << 20
_NANOSECONDS_PER_TERM, _NANOSECONDS_PER_CELL = 12, 10  # rough costs on one core: of a product; of a check


@dataclass(frozen=True)
class Level:
    depth: int  # how many of each column's entities a query meets, so that popular columns are not quadratic
    checked: int  # how many of those that it shares most with get their true similarity


class Postings:
    def __init__(self, space: Space, left: sparse.csr_array, right: sparse.csr_array, members: Array) -> None:
        self._space, self._left, self._right, self._members = space, left, right, members
        self._lengths = np.bincount(right.indices, minlength=right.shape[1])

    def levels(self, places: int) -> Iterator[Level]:
        """Ever more thorough ones, for lists with this many places."""
        depth, checked = _FIRST_DEPTH, 2 * places
        while depth < _SHALLOWER * self._lengths.max() or checked < _MOST_PER_PLACE * places:
            yield Level(depth, checked)
            yield Level(depth, 2 * checked)
            depth, checked = 3 * depth, 3 * checked // 2

    def nanoseconds(self, level: Level, sample: Array) -> float:
        """The cost for a query like those in `sample`."""
        terms = self._met(level)[_weak_cells_apart(self._left[sample]).indices].sum() / len(sample)
        checked_cells = min(level.checked, terms) * self._space.cells_per_entity
        return _NANOSECONDS_PER_TERM * terms + _NANOSECONDS_PER_CELL * checked_cells

    def search(self, level: Level, shortlists: Shortlists, progress: Progress) -> None:
        """Offer each list its candidates."""
        met, owners = self._met(level), shortlists.owners
        queries, strongest = _weak_cells_apart(self._left[owners]), self._strongest(met)
        terms = np.diff(np.concatenate([[0], np.cumsum(met[queries.indices])])[queries.indptr])

        def search(lists: Array) -> None:
            rows, columns = _best_cells(queries[lists] @ strongest, level.checked)
            entities = self._members[columns]
            shortlists.offer(lists, rows, entities, self._space.pairs(owners[lists[rows]], entities))

        batches = list(_alike_batches(terms))
        for done, _ in enumerate(in_threads(search, batches), start=1):
            progress(STEP, done / len(batches))

    def _met(self, level: Level) -> Array:
        """How many entities each strong cell meets, by column, and then each weak one."""
        return np.minimum(self._lengths, [[level.depth], [level.depth // _SHALLOWER]]).ravel()

    @cached_property
    def _by_strength(self) -> sparse.csr_array:
        """Columns by members, with each column's strongest cells first."""
        columns = self._right[self._members].T.tocsr()
        owners = np.repeat(np.arange(columns.shape[0], dtype=np.int64), np.diff(columns.indptr))
        strengths = np.abs(columns.data).astype(np.float32).view(np.int32)  # which sort as the floats do
        order = np.argsort((owners << 32) - strengths, kind="stable")
        cells = columns.data[order].astype(np.float32), columns.indices[order], columns.indptr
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


def _best_cells(product: sparse.csr_array, count: int) -> tuple[Array, Array]:
    """The rows and columns of each row's `count` highest cells. The first column wins a draw."""
    lengths = np.diff(product.indptr)
    filled = np.arange(max(lengths.max(), count + 1)) < lengths[:, None]
    # Positive floats sort as their bits do, and sorting whole numbers is far faster than an argsort.
    heights = (product.data + np.float32(2)).view(np.int32).astype(np.int64)
    keys = np.zeros(filled.shape, np.int64)
    keys[filled] = product.indices - (heights << 32)
    keys.partition(count, axis=1)
    rows, places = np.nonzero(keys[:, :count])
    return rows, keys[rows, places] & 0xFFFFFFFF
