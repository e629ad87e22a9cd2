"""Search a large part through whichever indexes reach the recall at the least cost."""

from __future__ import annotations

from collections.abc import Callable
from operator import itemgetter

import numpy as np

from relstore._util.arrays import Array
from relstore._util.progress import Progress, silent, warn_if_long
from relstore.neighbors.cells import Cells
from relstore.neighbors.found import Shortlists
from relstore.neighbors.postings import Level, Postings
from relstore.neighbors.recall import Sample, two_samples
from relstore.neighbors.scan import STEP, Meeting, compare
from relstore.neighbors.tiles import Tiles
from relstore.neighbors.tour import Tour

_EXACTNESS_IS_WORTH = 1.5  # times the cost


def search_indexed(
    tiles: Tiles, shortlists: Shortlists, asked: Array, seed: int, progress: Progress
) -> float:
    """Fill `shortlists`, whose owners are in order and are also the candidates. Returns the recall.

    Data that defeats the indexes is searched exactly, however long that takes. `asked` names a list
    for each entity that will read one, and the recall is an average over those.
    """
    members, (thin, scattered) = shortlists.owners, (tiles.factors.thin, tiles.factors.sparse)
    tuning, check = two_samples(tiles, shortlists, asked, seed)
    tour = Tour(Cells(*thin, members, seed), tiles, shortlists, tuning) if thin else None

    def cost_of_rest(missed: Array) -> float:
        """Nanoseconds for each query, to find enough of the `missed` neighbours without the postings."""
        if not tour and missed.sum() <= tuning.may_miss:
            return 0
        pairs = tour.pairs_needed(missed) if tour else np.inf
        return min(pairs, len(members) / _EXACTNESS_IS_WORTH) * tiles.nanoseconds_per_pair

    if scattered:
        postings = Postings(tiles.space, tiles.factors, members)
        level = _cheapest_level(postings, shortlists, tuning, cost_of_rest)
        for deeper in (level, level.deeper()) if level else ():
            warn_if_long(STEP, postings.nanoseconds(deeper, members[tuning.lists]) * len(members) / 1e9)
            postings.search(deeper, shortlists, progress)
            shortlists.may_repeat = True
            if tour or check.is_met_by(shortlists):
                break
    if tour:
        tour.run(check, progress)
    if (tour or shortlists.may_repeat) and check.is_met_by(shortlists):
        return check.recall(check.found_in(shortlists))
    shortlists.may_repeat |= tour is not None
    compare(tiles, shortlists, [Meeting(np.arange(len(members)), members)], progress)
    return 1.0


def _cheapest_level(
    postings: Postings, shortlists: Shortlists, sample: Sample, cost_of_rest: Callable[[Array], float]
) -> Level | None:
    """How deep to search the postings, if at all. Each level is tried on the sample."""
    best, least = None, cost_of_rest(sample.wanted)
    queries = shortlists.owners[sample.lists]
    costs = {level: postings.nanoseconds(level, queries) for level in postings.levels(shortlists.places)}
    for level, cost in sorted(costs.items(), key=itemgetter(1)):
        if cost >= least:
            break
        trial = shortlists.blank(sample.lists)
        postings.search(level, trial, silent)
        cost += cost_of_rest(sample.missed(trial.all_found()))
        if cost < least:
            best, least = level, cost
    return best
