"""Neighbours in the limit, where whole camps tie: equal to three decimals, then by Pearson correlation."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from relstore._util.arrays import BATCH_CELLS, Array, chunks
from relstore._util.progress import Progress, silent
from relstore._util.threads import in_threads
from relstore.neighbors.scan import Found, allowed_scores, in_batches, scan
from relstore.similarity.spaces.space import Space
from relstore.similarity.spaces.vectors import Vectors

ALL_CANDIDATES_UP_TO = 4096
SPARE = 4  # candidates beyond the wanted number, for entities outside crowds
_CROWD = 128
_GRID = 0.03  # vectors this close along every axis mostly agree to three decimals
_HIGHEST_STEP = 1000
_CORRELATION_STEPS = 1_000_000
_BATCH_CELLS = BATCH_CELLS // 8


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
    """Whole numbers, so that equal correlations stay equal whichever way they were summed."""
    keys = np.maximum(steps, -2 * _HIGHEST_STEP).astype(np.int64)  # -inf has no whole number
    keys *= 4 * _CORRELATION_STEPS
    keys += np.rint(correlations * _CORRELATION_STEPS).astype(np.int32)
    return keys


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
            allowed_scores(space, batch, eligible=eligible), tie_break.pearson.submatrix(batch), top
        )

    found.put(crowded, in_batches(find, queries[crowded], top, BATCH_CELLS // 4 // len(space), silent))
    return found


def _best_of_block(similarities: Array, correlations: Array, top: int) -> Found:
    """With its column in the low bits of each key, the first id wins a full tie, and sorting the keys
    themselves is several times faster than an argsort."""
    bits = similarities.shape[1].bit_length()
    keys = _keys(_steps(similarities), correlations)
    keys *= -(1 << bits)
    keys += np.arange(keys.shape[1])
    if top < keys.shape[1]:
        keys.partition(top, axis=1)
    columns = np.sort(keys[:, :top], axis=1) & ((1 << bits) - 1)
    return Found.ranked(columns, np.take_along_axis(similarities, columns, 1))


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

    def settle(batch: slice) -> Array:
        ends = [batch.start + part.stop for part in chunks(batch.stop - batch.start, size)]
        crowds = [np.sort(members[max(end - size, 0) : end]) for end in ends]
        best = _best_of_block(
            np.concatenate([allowed_scores(space, crowd, crowd) for crowd in crowds]),
            np.concatenate([tie_break.pearson.submatrix(crowd, crowd) for crowd in crowds]),
            top,
        )
        everyone, width = np.concatenate(crowds), len(crowds[0])
        settled = _steps(best.similarities[:, -1]) >= _HIGHEST_STEP
        # The last crowd is filled up from the one before, whose members have had their turn.
        settled[-width:] &= np.isin(crowds[-1], members[batch][(len(ends) - 1) * size :])
        places = best.entities[settled] + np.flatnonzero(settled)[:, None] // width * width
        found.put(everyone[settled], Found(everyone[places], best.similarities[settled]))
        return everyone[settled]

    waiting = space.defined.copy()
    batches = list(chunks(len(members), size * max(_BATCH_CELLS // size**2, 1)))
    for batch, settled in zip(batches, in_threads(settle, batches), strict=True):
        waiting[settled] = False
        progress("Finding neighbours", batch.stop / len(space))
    return np.flatnonzero(waiting)
