"""Take every query through as many cells as a sample shows to be needed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from relstore._util.arrays import Array
from relstore._util.progress import Progress
from relstore.neighbors.cells import Cells, Choices
from relstore.neighbors.found import STEPS, Shortlists
from relstore.neighbors.recall import Sample
from relstore.neighbors.scan import compare
from relstore.neighbors.tiles import Tiles

_PAIRS_PER_VISIT = 400  # what it costs to bring a query to a cell, and its finds back
_SPARE_VISITS = 1.5  # times the fewest that would do: some queries then go further, and most stop sooner
# Cells that are chosen before the first visit, which may show that few are needed: for each query, or in all.
_CHOSEN_AT_FIRST, _CHOICES_AT_FIRST = 12, 1 << 22


@dataclass(frozen=True)
class Reach:
    """A query visits its best cell, and those among its `visits` best whose gap is at most `slack`."""

    visits: int
    slack: float

    def covers(self, turns: Array, gaps: Array) -> Array:
        return (turns < self.visits) & ((gaps <= self.slack) | (turns == 0))


class Tour:
    def __init__(self, cells: Cells, tiles: Tiles, shortlists: Shortlists, sample: Sample) -> None:
        self._cells, self._tiles, self._shortlists, self._sample = cells, tiles, shortlists, sample
        self._ranked = cells.ranked(sample.lists)
        self._travels = cells.query_lengths[sample.lists] > 0  # no cell promises anything to a zero vector
        self._costs = cells.sizes[self._ranked.cells] + _PAIRS_PER_VISIT
        # At which visit, counted from 0, each of the sample's true neighbours would be met.
        homes = cells.homes[np.searchsorted(shortlists.owners, sample.truth.entities)]
        self._turns = np.take_along_axis(np.argsort(self._ranked.cells, axis=1), homes, axis=1)

    def pairs_needed(self, missed: Array) -> float:
        """For each query, at most, to find enough of the sample's `missed` neighbours."""
        may_miss = self._sample.may_miss - int(missed[~self._travels].sum())
        if may_miss < 0:
            return np.inf
        visits = self._fewest_visits(missed & self._travels[:, None], may_miss)
        return self._costs[self._travels, :visits].sum() / len(missed)

    def run(self, check: Sample, progress: Progress) -> None:
        """Go on until the sample has its aim, and the second sample, `check`, has the promised recall."""
        cells, shortlists, sample = self._cells, self._shortlists, self._sample
        may_miss = max(
            sample.may_miss - int(sample.missed(sample.found_in(shortlists))[~self._travels].sum()), 0
        )
        lists = np.flatnonzero(cells.query_lengths > 0)
        self._floors = shortlists.floors() / STEPS
        if self._missed().sum() <= may_miss and check.is_met_by(shortlists):
            # The postings were enough, except for those to whom the vectors alone could bring more.
            lists = lists[self._floors[lists] < cells.ceilings(lists)]
        if len(lists) == 0:
            return
        visits = self._fewest_visits(self._missed(), may_miss)
        affordable = max(_CHOSEN_AT_FIRST, _CHOICES_AT_FIRST // len(lists))
        choices = cells.best(lists, min(int(_SPARE_VISITS * visits) + 1, affordable))
        # The best cell goes first. It sets floors that few finds in the others get past.
        first = np.broadcast_to(np.arange(choices.cells.shape[1]) == 0, choices.cells.shape)
        compare(self._tiles, shortlists, cells.meetings(choices, first), progress)
        self._floors = shortlists.floors() / STEPS
        done = Reach(1, -np.inf)
        while (missed := self._missed()).any():
            if missed.sum() <= may_miss:
                if check.is_met_by(shortlists):
                    break
                may_miss = missed.sum() // 2
            further = self._cheapest_reach(missed, may_miss, done)
            if further == done:
                break
            if further.visits > choices.cells.shape[1]:
                choices = cells.best(lists, further.visits)
            self._extend(choices, done, further, progress)
            done = further
        # Those who met only very small cells may still lack neighbours.
        if len(unfilled := np.intersect1d(shortlists.unfilled(), lists, assume_unique=True)):
            further = Reach(done.visits + shortlists.places, np.inf)
            self._extend(cells.best(unfilled, further.visits), done, further, progress)

    def _missed(self) -> Array:
        return self._sample.missed(self._sample.found_in(self._shortlists)) & self._travels[:, None]

    def _fewest_visits(self, missed: Array, may_miss: int) -> int:
        return 1 + int(np.sort(self._turns[missed])[-may_miss - 1]) if missed.sum() > may_miss else 1

    def _cheapest_reach(self, missed: Array, may_miss: int, done: Reach) -> Reach:
        """One that goes at least as far as `done`, and meets all but `may_miss` of the `missed` neighbours."""
        gaps = self._cells.gaps(self._ranked, self._floors)
        turns, missed_gaps = self._turns[missed], np.take_along_axis(gaps, self._turns, axis=1)[missed]

        def reach(visits: int) -> Reach:
            slack = np.sort(np.where(turns < visits, missed_gaps, np.inf))[-may_miss - 1]
            return Reach(min(visits, len(self._cells)), max(float(slack), done.slack))

        def cost(reach: Reach) -> float:
            return self._costs[reach.covers(np.arange(len(self._cells)), gaps)].sum()

        fewest = max(self._fewest_visits(missed, may_miss), done.visits)
        return min(reach(fewest), reach(int(_SPARE_VISITS * fewest) + 1), key=cost)

    def _extend(self, choices: Choices, done: Reach, further: Reach, progress: Progress) -> None:
        turns, gaps = np.arange(choices.cells.shape[1]), self._cells.gaps(choices, self._floors)
        visited = further.covers(turns, gaps) & ~done.covers(turns, gaps)
        visited[self._floors[choices.lists] >= 1] = False  # nothing beats 1
        compare(self._tiles, self._shortlists, self._cells.meetings(choices, visited), progress)
