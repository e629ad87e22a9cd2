"""Compare many queries with many candidates by matrix products, and keep each query's best."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from relstore._util.arrays import Array, chunks
from relstore._util.progress import Progress, warn_if_long
from relstore._util.threads import in_threads
from relstore.neighbors.found import LISTS_AT_ONCE, STEPS, Shortlists, in_steps
from relstore.neighbors.tiles import Tiles
from relstore.similarity.spaces.space import STRIPE_CELLS, Space

STEP = "Finding neighbours"
_TILE_CELLS = 1 << 20  # similarities made at once: 4 MB, which stay in the cache while they are sifted
_CANDIDATES_AT_ONCE = 2048
_SHARED_FROM_PAIRS = 8 * _TILE_CELLS
_PEAKS_PER_PLACE = 6  # maxima of groups of similarities, which show cheaply how good the best must be
_HITS_PER_PLACE = 3  # beyond this many, a higher floor is cheaper than sorting them all
_ROUNDING = 0.75  # of a step: a similarity this far below a floor may still round to it


@dataclass(frozen=True)
class Meeting:
    """Some lists, by number, and the candidates for all of them. Those of one part are in order."""

    lists: Array
    candidates: Array


def compare(tiles: Tiles, shortlists: Shortlists, meetings: Iterable[Meeting], progress: Progress) -> None:
    """Offer each list its candidates, on all cores."""
    pieces = [piece for meeting in meetings for piece in _pieces(meeting)]
    pairs = np.cumsum([0, *(len(piece.lists) * len(piece.candidates) for piece in pieces)])
    warn_if_long(STEP, pairs[-1] * tiles.nanoseconds_per_pair / 1e9)
    for done, _ in enumerate(in_threads(partial(_compare, tiles, shortlists), pieces), start=1):
        progress(STEP, pairs[done] / pairs[-1])


def compare_row_by_row(space: Space, shortlists: Shortlists, candidates: Array) -> None:
    """Offer each of a few lists all the `candidates`, without making the space's factors."""
    for part in chunks(len(shortlists.owners), min(STRIPE_CELLS // len(space), LISTS_AT_ONCE)):
        lists, queries = np.arange(part.start, part.stop), shortlists.owners[part]
        tile = space.submatrix(queries)[:, candidates]
        if space.parts is not None:
            tile[space.parts[queries, None] != space.parts[candidates]] = -np.inf
        rows, columns = np.nonzero(_contenders(tile, shortlists.floors(lists), shortlists.places))
        shortlists.offer(lists, rows, candidates[columns], tile[rows, columns])


def _pieces(meeting: Meeting) -> list[Meeting]:
    """Even shares of the lists. A meeting with everyone may be the only one, so it has work for a second core."""
    if len(meeting.lists) == 0 or len(meeting.candidates) == 0:
        return []
    shares = -(-len(meeting.lists) // LISTS_AT_ONCE)
    if len(meeting.lists) * len(meeting.candidates) > _SHARED_FROM_PAIRS:
        shares += shares % 2
    return [
        Meeting(lists, meeting.candidates) for lists in np.array_split(meeting.lists, shares) if len(lists)
    ]


def _compare(tiles: Tiles, shortlists: Shortlists, meeting: Meeting) -> None:
    lists, everyone = meeting.lists, meeting.candidates
    batches = -(-len(everyone) // max(_CANDIDATES_AT_ONCE, _TILE_CELLS // len(lists)))
    for candidates in np.array_split(everyone, batches):
        rows, columns, similarities = _sifted(tiles, shortlists, lists, candidates)
        shortlists.offer(lists, rows, candidates[columns], similarities)
        # Nothing beats 1, and the later candidates lose a draw. This keeps whole camps from being quadratic.
        perfect = np.bincount(rows[in_steps(similarities) == STEPS], minlength=len(lists))
        lists = lists[perfect < shortlists.places]
        if len(lists) == 0:
            break


def _sifted(tiles: Tiles, shortlists: Shortlists, lists: Array, candidates: Array) -> list[Array]:
    """The rows, columns and values of the similarities that may earn a place."""
    queries, floors = shortlists.owners[lists], shortlists.floors(lists)
    similarities_of, parts = tiles.against(candidates), tiles.space.parts
    if parts is not None and np.ptp(np.concatenate([parts[queries], parts[candidates]])) == 0:
        parts = None
    finds = []
    for part in chunks(len(lists), _TILE_CELLS // len(candidates)):
        tile = similarities_of(queries[part])
        if parts is not None:
            tile[parts[queries[part], None] != parts[candidates]] = -np.inf
        # Once the lists are good, most rows of a tile have nothing to offer.
        rows = np.arange(len(tile))
        hopeful = np.flatnonzero(tile[rows, tile.argmax(axis=1)] >= _least(floors[part], tile))
        if 2 * len(hopeful) < len(tile):
            rows, tile = hopeful, tile.take(hopeful, axis=0)
        hits = np.flatnonzero(_contenders(tile, floors[part][rows], shortlists.places))
        hit_rows, columns = np.divmod(hits, len(candidates))
        finds.append((part.start + rows[hit_rows], columns, tile.take(hits)))
    return [np.concatenate(pieces) for pieces in zip(*finds, strict=True)]


def _least(floors: Array, tile: Array) -> Array:
    return ((floors - _ROUNDING) / STEPS).astype(tile.dtype)


def _contenders(tile: Array, floors: Array, places: int) -> Array:
    """A mask with each row's `places` best that reach its floor, and few others."""

    def reaching(floors: Array) -> Array:
        return tile >= _least(floors, tile)[:, None]

    most = _HITS_PER_PLACE * places * len(tile)
    if tile.size <= most:
        return reaching(floors)
    if floors.max() >= -STEPS:
        mask = reaching(floors)
        if np.count_nonzero(mask) <= most:
            return mask
    floors = np.maximum(floors, in_steps(_reached_by(tile, places)))
    mask = reaching(floors)
    if np.count_nonzero(mask) <= most:
        return mask
    # Many are equal for the last place, and the first few of them will do.
    steps, rows = in_steps(tile), np.arange(len(tile))
    mask, equal = steps > floors[:, None], steps == floors[:, None]
    for _ in range(places):
        first = equal.argmax(axis=1)
        mask[rows, first] |= equal[rows, first]
        equal[rows, first] = False
    return mask


def _reached_by(tile: Array, count: int) -> Array:
    """For each row, a high value that at least `count` of its cells reach."""
    while (half := tile.shape[1] // 2) >= _PEAKS_PER_PLACE * count:
        tile = np.maximum(tile[:, :half], tile[:, half : 2 * half])
    return np.partition(tile, -count, axis=1)[:, -count]
