"""Choose how to search: exactly where that is affordable, else through an index whose recall is measured."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from relstore._util.arrays import Array, sample_rows
from relstore._util.memory import require_memory
from relstore._util.progress import Progress, silent
from relstore._util.threads import single_threaded_blas
from relstore.neighbors import copies, indexes
from relstore.neighbors.scan import STEPS, Found, allowed_scores, in_batches, rescored, scan
from relstore.similarity.spaces.space import Space

RECALL = 0.95
_AIM = 0.97  # on the sample that tunes the index, so that a fresh sample still shows RECALL
_SAMPLE = 512
_TREE_UP_TO_RANK = 12
_EXACT_TREE_UP_TO = 200_000
# Pairs × (numbers per entity + overhead) that an exact scan gets through in a second or two.
_SCAN_WORK = 2e11
_ALWAYS_SCANNED = 10_000
_SMALL_PART = 256
_MANY_COPIES = 500
_BATCH = 4096


@dataclass(frozen=True)
class Neighbors:
    found: Found
    recall: float  # 1 where the search is exact


@single_threaded_blas()
def find_neighbors(space: Space, top: int, seed: int, progress: Progress = silent) -> Neighbors:
    """The `top` neighbours of everyone."""
    top = min(top, max(len(space.members) - 1, 0))
    require_memory(
        64.0 * len(space) * top, f"Keeping {top:,} neighbours of each entity", "Pass a smaller --top."
    )
    found = Found.empty(len(space), top)
    if top == 0:
        return Neighbors(found, 1.0)
    queries, best, recall = _search(space, space.members, top, seed, progress)
    found.put(queries, best)
    return Neighbors(found, recall)


def neighbors_of(space: Space, queries: Array, top: int, eligible: Array | None = None) -> Found:
    """The exact neighbours of a few entities."""
    top = min(top, len(space))
    return scan(space, queries, top, eligible=eligible) if top else Found.empty(len(queries), 0)


def _search(
    space: Space, queries: Array, count: int, seed: int, progress: Progress
) -> tuple[Array, Found, float]:
    """The queries in an order that keeps near ones together, their neighbours, and the recall."""
    if len(queries) == 0:
        return queries, Found.empty(0, count), 1.0
    if space.vectors is not None and (space.parts is not None or not space.defined.all()):
        return _part_by_part(space, queries, count, seed, progress)
    stand_ins = copies.stand_ins(space, count) if len(space) > _ALWAYS_SCANNED else np.arange(len(space))
    is_kept = stand_ins == np.arange(len(space))
    if np.count_nonzero(~is_kept) < _MANY_COPIES:
        return _search_once_each(space, queries, count, seed, progress)
    kept, asked = np.flatnonzero(is_kept), (np.cumsum(is_kept) - 1)[stand_ins[queries]]
    searched, found, recall = _search_once_each(space.subset(kept), asked, count, seed, progress)
    place = np.empty(len(kept), np.int32)
    place[searched] = np.arange(len(searched))
    order = np.argsort(place[asked])
    return queries[order], found.renumbered(kept).rows(place[asked[order]]), recall


def _search_once_each(
    space: Space, queries: Array, count: int, seed: int, progress: Progress
) -> tuple[Array, Found, float]:
    """A query that is repeated is answered once, and counts every time in the recall."""
    is_asked = np.bincount(queries, minlength=len(space)) > 0
    distinct = np.flatnonzero(is_asked)
    index = _index(space, len(distinct), count, seed, progress)
    search = None if index is None else _good_enough(index, space, distinct, count, seed)
    if index is None or search is None:
        return distinct, scan(space, distinct, count, progress), 1.0
    order = distinct if index.order is None else index.order[is_asked[index.order]]
    found = in_batches(search, order, count, min(_BATCH, len(order) // 2 + 1), progress)
    checked = queries[sample_rows(len(queries), _SAMPLE, seed + 1)]
    return order, found, 1.0 if index.exact else _recall(search(checked), scan(space, checked, count))


def _index(space: Space, queries: int, count: int, seed: int, progress: Progress) -> indexes.Index | None:
    """None where a scan is affordable."""
    pairs, width = queries * len(space), space.cells_per_entity
    if space.vectors is not None and width <= _TREE_UP_TO_RANK and len(space) > _ALWAYS_SCANNED:
        return indexes.kd_tree(space.vectors, count, queries <= _EXACT_TREE_UP_TO or width <= 3)
    per_pair = width + 30 if space.vectors is not None else 10 * width + 500
    affordable = pairs * per_pair <= _SCAN_WORK or len(space) <= _ALWAYS_SCANNED or count > len(space) // 100
    factors = None if affordable else space.factors().sparse or space.factors().thin
    if factors is None:
        return None
    progress("Indexing", None)
    left, right = factors
    rescore = partial(rescored, space, count=count)
    if isinstance(left, np.ndarray):
        return indexes.inverted_cells(left, right, count, seed, rescore)
    return indexes.Index(indexes.inverted_lists(left, right, count, rescore))


def _good_enough(
    index: indexes.Index, space: Space, queries: Array, count: int, seed: int
) -> indexes.Search | None:
    """The quickest search that does well on a sample. None if the data defeats the index."""
    if index.exact:
        return next(iter(index.searches))
    tuning = queries[sample_rows(len(queries), _SAMPLE, seed)]
    truth = scan(space, tuning, count)
    recalls = (
        (search, _recall(in_batches(search, tuning, count, _SAMPLE // 2, silent), truth))
        for search in index.searches
    )
    return next((search for search, recall in recalls if recall >= _AIM), None)


def _recall(found: Found, truth: Found) -> float:
    """The share of the first ten neighbours that are as similar as the true tenth."""
    real = truth.entities[:, :10] >= 0
    last = np.where(real, truth.similarities[:, :10], np.inf).min(axis=1, keepdims=True)
    # Where fewer than ten share anything with a query, an index rightly has no more to offer.
    real &= truth.similarities[:, :10] > 0
    hits = (found.similarities[:, :10] >= last - 2.5 / STEPS) & real
    return float(hits.sum() / real.sum()) if real.any() else 1.0


def _part_by_part(
    space: Space, queries: Array, count: int, seed: int, progress: Progress
) -> tuple[Array, Found, float]:
    """Search each connected part on its own. Small parts share a block."""
    parts = np.zeros(len(space), np.int32) if space.parts is None else space.parts
    members = space.members[np.argsort(parts[space.members], kind="stable")]
    ends = np.cumsum(np.bincount(parts[members]))
    wanted = np.isin(members, queries, kind="table")
    found, order = Found.empty(len(queries), count), np.empty_like(queries)
    missed, first, done = 0.0, 0, 0
    while first < len(members):
        last = max(
            ends[np.searchsorted(ends, first, "right")], ends[ends <= first + _SMALL_PART].max(initial=0)
        )
        group, asked = members[first:last], np.flatnonzero(wanted[first:last])
        if len(group) <= _SMALL_PART:
            scores = allowed_scores(space, group[asked], group)
            best = Found.best(np.broadcast_to(group, scores.shape), scores, count)
        else:
            asked, local, recall = _search(space.subset(group), asked, count, seed, progress)
            best, missed = local.renumbered(group), missed + (1 - recall) * len(asked)
        rows = slice(done, done + len(asked))
        order[rows] = group[asked]
        found.put(rows, best)
        first, done = last, rows.stop
    return order, found, 1 - missed / len(queries)
