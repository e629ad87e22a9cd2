"""Neighbours in the limit, where whole camps tie: equal to three decimals, then by Pearson correlation."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from relstore.arrays import BLOCK_CELLS, Array, chunks
from relstore.neighbors.scan import Found, allowed_block, best_columns, in_batches, scan
from relstore.progress import Progress, silent
from relstore.spaces.base import Space
from relstore.spaces.vectors import Vectors
from relstore.threads import in_threads

ALL_CANDIDATES_UP_TO = 4096
SPARE = 4  # candidates beyond the wanted number, for entities outside crowds
_CROWD = 128
_GRID = 0.03  # vectors this close along every axis mostly agree to three decimals
_HIGHEST_STEP = 1000


@dataclass(frozen=True)
class TieBreak:
    pearson: Space
    # A number for each entity that is the same for entities which are likely to correlate.
    affinity: Callable[[], Array]


def rarest_tie(rows: sparse.csr_array, popularity: Array) -> Array:
    """For each row, a number that names its least popular column that some other row has too."""
    width = len(popularity)
    rank = np.empty(width, np.int32)
    rank[np.argsort(np.where(popularity > 1, popularity, np.inf), kind="stable")] = np.arange(width)
    filled = np.flatnonzero(np.diff(rows.indptr))
    rarest = np.zeros(rows.shape[0], np.int32)
    rarest[filled] = np.minimum.reduceat(rank[rows.indices], rows.indptr[filled])
    return rarest


def _steps(similarities: Array) -> Array:
    return np.rint(similarities * np.float32(_HIGHEST_STEP))


def _keys(steps: Array, correlations: Array) -> Array:
    # Rounded, so that equal correlations stay equal whichever way they were summed.
    return steps + np.round(correlations, 6).astype(np.float64) / 4


def among_all(
    space: Space, tie_break: TieBreak, queries: Array, top: int, eligible: Array | None = None
) -> Found:
    """The rule in full: everyone who ties for a place is a candidate."""
    candidates = scan(space, queries, top + SPARE, eligible=eligible)
    steps = _steps(candidates.similarities)
    crowded = (steps[:, top - 1] == steps[:, -1]) & (candidates.entities[:, -1] >= 0)
    found = Found.empty(len(queries), top)
    found.put(~crowded, reordered(tie_break, queries[~crowded], candidates.rows(~crowded), top))

    def find(batch: Array) -> Found:
        return _best_of_block(
            allowed_block(space, batch, eligible=eligible), tie_break.pearson.block(batch), top
        )

    found.put(crowded, in_batches(find, queries[crowded], top, BLOCK_CELLS // 4 // len(space), silent))
    return found


def _best_of_block(similarities: Array, correlations: Array, top: int) -> Found:
    keys = _keys(_steps(similarities), correlations)
    keys -= np.linspace(0, 1e-7, keys.shape[1])  # less than one step of a key: the first id wins a full tie
    columns = best_columns(keys, top)
    chosen = [np.take_along_axis(values, columns, 1) for values in (similarities, keys)]
    return Found.best(columns, chosen[0], top, chosen[1])


def reordered(tie_break: TieBreak, queries: Array, candidates: Found, top: int) -> Found:
    """The best of candidates that are sorted by similarity. Only those that tie need a correlation."""
    found = Found.empty(len(queries), top)

    def order(part: slice) -> None:
        entities, similarities = candidates.entities[part], candidates.similarities[part]
        steps = _steps(similarities)
        same = np.pad(steps[:, 1:] == steps[:, :-1], ((0, 0), (1, 1)))
        tied = (same[:, 1:] | same[:, :-1]) & (steps >= steps[:, top - 1 : top]) & (entities >= 0)
        correlations = np.zeros(steps.shape, np.float32)
        correlations[tied] = tie_break.pearson.pairs(
            np.repeat(queries[part], tied.sum(axis=1)), entities[tied]
        )
        found.put(part, Found.best(entities, similarities, top, _keys(steps, correlations)))

    list(in_threads(order, chunks(len(queries), min(16_384, max(len(queries) // 2 + 1, 512)))))
    return found


def settle_crowds(space: Vectors, tie_break: TieBreak, found: Found, progress: Progress) -> Array:
    """Fill in `found` for entities in crowds of near-equal vectors, and return all the others.

    Whoever has enough candidates at 1.000 can have none better, so a few members of the crowd will do.
    They are chosen among those likely to correlate.
    """
    top, members = found.entities.shape[1], space.members
    size = max(_CROWD, 4 * top)
    mixer = np.random.default_rng(0).integers(1, 2**62, space.vectors.shape[1])
    cells = np.rint(space.vectors[members] / _GRID).astype(np.int64) @ mixer
    _, cells, counts = np.unique(cells, return_inverse=True, return_counts=True)
    crowded = counts[cells] > 2 * top
    members, cells = members[crowded], cells[crowded]
    if len(members):
        members = members[np.argsort(cells << 32 | tie_break.affinity()[members], kind="stable")]

    def settle(part: slice) -> Array:
        crowd = np.sort(
            members[max(part.stop - size, 0) : part.stop] if part.stop - part.start < size else members[part]
        )
        best = _best_of_block(allowed_block(space, crowd, crowd), tie_break.pearson.block(crowd, crowd), top)
        settled = (_steps(best.similarities[:, -1]) >= _HIGHEST_STEP) & np.isin(crowd, members[part])
        found.put(crowd[settled], best.rows(settled).renumbered(crowd))
        return crowd[settled]

    waiting = space.defined.copy()
    parts = list(chunks(len(members), size))
    for part, settled in zip(parts, in_threads(settle, parts), strict=True):
        waiting[settled] = False
        progress("Finding neighbours", part.stop / len(space))
    return np.flatnonzero(waiting)
