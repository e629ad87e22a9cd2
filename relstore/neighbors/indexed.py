"""Search a large part through whichever indexes reach the recall at the least cost."""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import Array, sample_rows
from relstore._util.progress import Progress, silent, warn_if_long
from relstore.neighbors.cells import Cells
from relstore.neighbors.found import Shortlists
from relstore.neighbors.postings import Level, Postings
from relstore.neighbors.recall import Sample
from relstore.neighbors.scan import STEP, Meeting, compare
from relstore.neighbors.tiles import Tiles

RECALL = 0.95  # the least share of the true neighbours that an index must find
_AIM = 0.965  # on the sample that tunes the search, so that a fresh sample still shows RECALL
_FIRST_VISITS = 8  # the most that are planned before any is made, since equal neighbours may save the rest
_SAMPLE = 512
_PAIRS_PER_VISIT = 400  # what it costs to bring a query to a cell, and its finds back
_EXACTNESS_IS_WORTH = 1.5  # times the cost


class IndexedSearch:
    """Fills `shortlists`, whose owners are in order and are also the candidates.

    `asked` names a list for each entity that will read one. Recall is an average over those.
    """

    def __init__(self, tiles: Tiles, shortlists: Shortlists, asked: Array, seed: int) -> None:
        self._tiles, self._shortlists, self._members = tiles, shortlists, shortlists.owners
        self._tuning, self._checking = self._samples(asked, seed)
        self._may_miss = int((1 - _AIM) * self._tuning.wanted.sum())
        thin, scattered = tiles.factors.thin, tiles.factors.sparse
        self._postings = Postings(tiles.space, *scattered, self._members) if scattered else None
        self._cells = Cells(*thin, self._members, seed) if thin else None
        if self._cells:
            order = self._cells.ranking(self._tuning.lists)
            homes = self._cells.homes[np.searchsorted(self._members, self._tuning.truth.entities)]
            # At which visit each true neighbour would be met, and the pairs compared by then.
            self._turns = np.take_along_axis(np.argsort(order, axis=1), homes, axis=1)
            self._pairs_by_turn = np.cumsum(self._cells.sizes[order].mean(axis=0) + _PAIRS_PER_VISIT)

    def run(self, progress: Progress) -> float:
        """Returns the recall on a second sample, which plans nothing."""
        shortlists, everyone = self._shortlists, np.arange(len(self._members))
        level, nanoseconds = self._cheapest_plan()
        if self._postings and level:
            warn_if_long(STEP, nanoseconds * len(everyone) / 1e9)
            self._postings.search(level, shortlists, progress)
            shortlists.may_repeat = True
        if self._cells:
            self._visit_cells(self._cells, progress)
        elif not level:
            compare(self._tiles, shortlists, [Meeting(everyone, self._members)], progress)
            return 1.0
        return self._checking.recall(self._checking.found_in(shortlists))

    def _samples(self, asked: Array, seed: int) -> tuple[Sample, Sample]:
        lists = np.random.default_rng(seed).permutation(asked[sample_rows(len(asked), 2 * _SAMPLE, seed)])
        exact = self._blank(lists)
        compare(self._tiles, exact, [Meeting(np.arange(len(lists)), self._members)], silent)
        truth, first, second = exact.all_found(), slice(0, None, 2), slice(1, None, 2)
        return Sample(lists[first], truth.rows(first)), Sample(lists[second], truth.rows(second))

    def _blank(self, lists: Array) -> Shortlists:
        return Shortlists(self._members[lists], self._shortlists.places - 1)

    def _cheapest_plan(self) -> tuple[Level | None, float]:
        """How deep to search the postings, if at all, and the cost for each query. The cells do the rest."""
        sample = self._tuning
        best, least = None, self._cost_of_rest(sample.wanted)
        if self._postings is None:
            return best, least
        for level in self._postings.levels(self._shortlists.places):
            cost = self._postings.nanoseconds(level, self._members[sample.lists])
            if cost >= least:
                break
            trial = self._blank(sample.lists)
            self._postings.search(level, trial, silent)
            cost += self._cost_of_rest(sample.missed(trial.all_found()))
            if cost < least:
                best, least = level, cost
        return best, least

    def _cost_of_rest(self, missed: Array) -> float:
        """Nanoseconds for each query, to find enough of the `missed` neighbours without the postings."""
        if missed.sum() <= self._may_miss:
            return 0.0
        if self._cells:
            return self._pairs_by_turn[self._last_turn(missed)] * self._tiles.nanoseconds_per_pair
        return len(self._members) * self._tiles.nanoseconds_per_pair / _EXACTNESS_IS_WORTH

    def _last_turn(self, missed: Array) -> int:
        """The last visit that a query must make, counted from 0."""
        return int(np.sort(self._turns[missed])[-self._may_miss - 1])

    def _visit_cells(self, cells: Cells, progress: Progress) -> None:
        shortlists, visited = self._shortlists, 0

        def visit(lists: Array, chosen: Array) -> None:
            compare(self._tiles, shortlists, cells.meetings(lists, chosen), progress)

        while visited < len(cells) and (needed := self._visits_needed(visited)) > visited:
            lists = shortlists.below(1)
            if len(lists) == 0:
                return
            needed = min(needed, len(cells) if visited else _FIRST_VISITS, len(cells))
            chosen = cells.best(lists, needed)[:, visited:]
            if visited == 0:  # the best cell goes first, so that few finds in the others get past the floors
                visit(lists, chosen[:, :1])
                open_lists = shortlists.below(1)
                lists, chosen = open_lists, chosen[np.searchsorted(lists, open_lists), 1:]
            visit(lists, chosen)
            visited = needed
        # Those who met only very small cells may still lack neighbours.
        unfilled, last = shortlists.below(-1), min(visited + shortlists.places, len(cells))
        if len(unfilled):
            visit(unfilled, cells.best(unfilled, last)[:, visited:])

    def _visits_needed(self, visited: int) -> int:
        missed = self._tuning.missed(self._tuning.found_in(self._shortlists))
        if missed.sum() > self._may_miss:
            return max(self._last_turn(missed), visited) + 1
        if self._checking.recall(self._checking.found_in(self._shortlists)) < RECALL:
            return visited + visited // 4 + 1
        return visited
