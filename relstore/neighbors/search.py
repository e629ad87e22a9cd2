"""Everyone's neighbours: exactly where that is quick, else through indexes whose recall is measured."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from relstore._util.arrays import Array
from relstore._util.memory import require_memory
from relstore._util.progress import Progress, silent
from relstore._util.threads import single_threaded_blas
from relstore.neighbors.copies import stand_ins
from relstore.neighbors.found import Found, Shortlists
from relstore.neighbors.indexed import search_indexed
from relstore.neighbors.scan import Meeting, compare, compare_row_by_row
from relstore.neighbors.tiles import Tiles
from relstore.similarity.spaces.space import Space

_EXACT_UP_TO = 10_000  # entities in a part; all their pairs take a fraction of a second
_FEWEST_SOUGHT = 10  # a sample of shorter lists would say too little about the recall
# Entities: enough to pay for a call, and few enough that the pairs across parts cost little.
_SMALL_PARTS_AT_ONCE = 256
_BYTES_PER_NEIGHBOR = 64  # with the frame that is made of them


@dataclass(frozen=True)
class Neighbors:
    found: Found
    recall: float  # 1 where the search is exact


@single_threaded_blas()
def find_neighbors(space: Space, top: int, seed: int, progress: Progress = silent) -> Neighbors:
    """The `top` neighbours of everyone. `seed` picks the samples that build and tune an index.

    >>> from relstore.similarity.spaces.vectors import Vectors
    >>> space = Vectors(np.array([[1, 0], [0.8, 0.6], [0, 1]], np.float32))
    >>> find_neighbors(space, top=1, seed=0).found.entities.tolist()
    [[1], [0], [1]]
    """
    top = min(top, max(len(space.members) - 1, 0))
    require_memory(
        _BYTES_PER_NEIGHBOR * len(space) * top,
        f"Keeping {top:,} neighbours of each entity",
        "Pass a smaller --top.",
    )
    found, missed = Found.empty(len(space), top), 0.0
    if top == 0:
        return Neighbors(found, 1.0)
    tiles, groups = Tiles(space), list(_whole_parts(space))
    most = max(_EXACT_UP_TO, _SMALL_PARTS_AT_ONCE)  # an index serves one part only
    small, large = [g for g in groups if len(g) <= most], [g for g in groups if len(g) > most]
    if small:
        found.put(np.concatenate(small), _all_pairs(tiles, small, top, progress))
    prints = space.fingerprints() if large else np.empty(0)
    for members in large:
        progress("Indexing", None)
        count = max(top, _FEWEST_SOUGHT)
        kept, asked = stand_ins(prints[members], count)
        shortlists = Shortlists(members[kept], count)
        missed += (1 - search_indexed(tiles, shortlists, asked, seed, progress)) * len(members)
        found.put(members, shortlists.found(asked, members).rows(slice(None), top))
    return Neighbors(found, 1 - missed / len(space.members))


@single_threaded_blas()
def neighbors_of(space: Space, queries: Array, top: int, eligible: Array | None = None) -> Found:
    """The exact `top` neighbours of a few `queries`, among those that the mask `eligible` allows."""
    shortlists = Shortlists(queries, min(top, len(space)))
    candidates = space.members if eligible is None else np.flatnonzero(eligible)
    if space.uses_links:  # its factors take in all of every entity's links, which a few queries do not repay
        compare_row_by_row(space, shortlists, candidates)
    else:
        compare(Tiles(space), shortlists, [Meeting(np.arange(len(queries)), candidates)], silent)
    return shortlists.all_found()


def _whole_parts(space: Space) -> Iterator[Array]:
    """The defined entities in groups that no neighbour crosses: a large part, or several small ones."""
    if space.parts is None:
        yield space.members
        return
    members = space.members[np.argsort(space.parts[space.members], kind="stable")]
    ends = np.cumsum(np.bincount(space.parts[members]))
    first = 0
    while first < len(members):
        next_part, too_far = np.searchsorted(ends, [first, first + _SMALL_PARTS_AT_ONCE], "right")
        last = ends[max(next_part, too_far - 1)]
        yield members[first:last]
        first = last


def _all_pairs(tiles: Tiles, groups: list[Array], top: int, progress: Progress) -> Found:
    shortlists = Shortlists(np.concatenate(groups), top)
    lists = np.split(
        np.arange(len(shortlists.owners)), np.cumsum([len(group) for group in groups[:-1]], dtype=int)
    )
    compare(tiles, shortlists, map(Meeting, lists, groups), progress)
    return shortlists.all_found()
