"""The exact best columns of blocks of similarities."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from relstore._util.arrays import BATCH_CELLS, Array, chunks
from relstore._util.progress import Progress, silent
from relstore._util.threads import in_threads
from relstore.similarity.spaces.space import Space

# Lists give similarities to six decimals, which hides float32's rounding. Equal ones go by id.
STEPS = 1_000_000
_TILE = (256, 2048)  # queries by candidates: 2 MB of similarities, which stay in a core's cache
_GROUP = 32


@dataclass(frozen=True)
class Found:
    """For each query its best entities, best first. A row that runs short ends in -1 and -inf."""

    entities: Array
    similarities: Array

    @classmethod
    def empty(cls, queries: int, count: int) -> Found:
        return cls(np.full((queries, count), -1, np.int32), np.full((queries, count), -np.inf, np.float32))

    @classmethod
    def best(cls, entities: Array, similarities: Array, count: int) -> Found:
        """The `count` best candidates in each row. Equal ones go in order of their ids."""
        similarities = (np.rint(similarities * STEPS) / STEPS).astype(np.float32, copy=False)
        order = np.lexsort((entities, -similarities), axis=1)[:, :count]
        entities, similarities = (np.take_along_axis(a, order, 1) for a in (entities, similarities))
        return cls(np.where(similarities > -np.inf, entities, -1).astype(np.int32), similarities)

    def rows(self, rows: Array | slice, count: int | None = None) -> Found:
        return Found(self.entities[rows, :count], self.similarities[rows, :count])

    def put(self, rows: Array | slice, found: Found) -> None:
        width = found.entities.shape[1]
        self.entities[rows, :width], self.similarities[rows, :width] = found.entities, found.similarities

    def renumbered(self, numbers: Array) -> Found:
        return Found(np.append(numbers, -1).astype(np.int32)[self.entities], self.similarities)


def best_columns(scores: Array, count: int) -> Array:
    """The columns of each row's `count` highest scores, in no order."""
    height, width = scores.shape
    if width <= count:
        return np.broadcast_to(np.arange(width), scores.shape)
    depth = int((width / count) ** 0.5)
    if depth < 4:
        return np.argpartition(scores, -count, axis=1)[:, -count:]
    # The best scores lie in the groups with the best maxima, and maxima are far cheaper than a partition.
    groups = width // depth
    peaks = scores[:, : groups * depth].reshape(height, depth, groups).max(axis=1)
    columns = (best_columns(peaks, count)[:, :, None] + groups * np.arange(depth)).reshape(height, -1)
    rest = np.broadcast_to(np.arange(groups * depth, width), (height, width - groups * depth))
    columns = np.hstack([columns, rest])
    chosen = np.argpartition(np.take_along_axis(scores, columns, 1), -count, axis=1)[:, -count:]
    return np.take_along_axis(columns, chosen, 1)


def best_of(candidates: Array, scores: Array, count: int) -> Found:
    """`candidates` names the columns of `scores`, for all rows or for each."""
    candidates = np.broadcast_to(candidates, scores.shape)
    if scores.shape[1] <= count:
        return Found.best(candidates, scores, count)
    keys = np.rint(np.maximum(scores, -2) * -STEPS).astype(np.int64) << 32 | candidates.astype(np.uint32)
    chosen = np.argpartition(keys, count, axis=1)[:, :count]
    return Found.best(np.take_along_axis(candidates, chosen, 1), np.take_along_axis(scores, chosen, 1), count)


def allowed_scores(
    space: Space, queries: Array, columns: Array | None = None, eligible: Array | None = None
) -> Array:
    """Similarities, with -inf for the query itself, the undefined, and entities of other parts."""
    scores = space.submatrix(queries, columns)
    others = slice(None) if columns is None else columns
    if columns is None:
        scores[np.arange(len(queries)), queries] = -np.inf
    elif columns is queries:
        np.fill_diagonal(scores, -np.inf)
    else:
        scores[queries[:, None] == columns] = -np.inf
    scores[:, ~(space.defined if eligible is None else eligible)[others]] = -np.inf
    if space.parts is not None:
        scores[space.parts[queries, None] != space.parts[others]] = -np.inf
    return scores


def in_batches(
    find: Callable[[Array], Found], queries: Array, count: int, size: int, progress: Progress
) -> Found:
    found = Found.empty(len(queries), count)
    parts = list(chunks(len(queries), size))
    for part, batch in zip(parts, in_threads(lambda part: find(queries[part]), parts), strict=True):
        found.put(part, batch)
        progress("Finding neighbours", part.stop / len(queries))
    return found


def scan(
    space: Space, queries: Array, count: int, progress: Progress = silent, eligible: Array | None = None
) -> Found:
    """Compare each query with everyone."""

    def find(batch: Array) -> Found:
        return best_of(np.arange(len(space)), allowed_scores(space, batch, eligible=eligible), count)

    size = max(BATCH_CELLS // len(space), min(64, 32 * BATCH_CELLS // len(space)))
    unrestricted = space.parts is None and eligible is None and space.defined.all()
    if unrestricted and space.vectors is not None and len(space) > max(2 * _TILE[1], 4 * _GROUP * count):
        found = in_batches(_tiled(space.vectors, count + 1), queries, count + 1, _TILE[0], progress)
        tied = found.similarities[:, -1] == found.similarities[:, -2]  # for the last place
        found.put(tied, in_batches(find, queries[tied], count, size, silent))
        return found.rows(slice(None), count)
    return in_batches(find, queries, count, size, progress)


def _tiled(vectors: Array, count: int) -> Callable[[Array], Found]:
    """A scan that keeps only the best similarity in each group of candidates, then looks again at the
    few groups that can hold a neighbour. Whole rows of similarities never reach main memory."""
    size, width = vectors.shape
    tile = _TILE[1]
    group = int(np.clip(2 ** round(np.log2(size / (count * width)) / 2 + 0.5), 2, _GROUP))
    per_tile = tile // group
    tiles = -(-size // tile)

    def find(batch: Array) -> Found:
        queries = np.ascontiguousarray(vectors[batch].T)
        scores = np.empty((tile, len(batch)), np.float32)
        peaks = np.empty((tiles, per_tile, len(batch)), np.float32)
        for number, part in enumerate(chunks(size, tile)):
            np.matmul(vectors[part], queries, out=scores[: part.stop - part.start])
            scores[part.stop - part.start :] = -np.inf
            np.max(scores.reshape(group, per_tile, -1), axis=0, out=peaks[number])
        groups = best_columns(peaks.reshape(-1, len(batch)).T, count + 1)
        firsts = groups // per_tile * tile + groups % per_tile
        columns = (firsts[:, :, None] + per_tile * np.arange(group)).reshape(len(batch), -1)
        again = np.empty(columns.shape, np.float32)
        for part in chunks(len(batch), BATCH_CELLS // 4 // (columns.shape[1] * width)):
            again[part] = (vectors.take(columns[part], axis=0, mode="clip") @ queries.T[part, :, None])[
                :, :, 0
            ]
        again[(columns >= size) | (columns == batch[:, None])] = -np.inf
        return best_of(columns, again, count)

    return find


def rescored(space: Space, queries: Array, candidates: Array, count: int) -> Found:
    """The best of each query's candidates, by their true similarity. Candidates below 0 are none."""
    usable = (candidates >= 0) & (candidates != queries[:, None]) & space.defined[candidates]
    if space.parts is not None:
        usable &= space.parts[candidates] == space.parts[queries, None]
    scores = np.full(candidates.shape, -np.inf, np.float32)
    scores[usable] = space.pairs(np.repeat(queries, usable.sum(axis=1)), candidates[usable])
    return best_of(candidates, scores, count)
