"""How much of the truth a search has found, on a sample of queries that are compared with everyone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from relstore._util.arrays import Array, sample_rows
from relstore._util.progress import silent
from relstore.neighbors.found import STEPS, Found, Shortlists
from relstore.neighbors.scan import Meeting, compare
from relstore.neighbors.tiles import Tiles

RECALL = 0.95  # the least share of the true neighbours that an index must find
_AIM = 0.968  # on the sample that tunes the search, so that a fresh sample still shows RECALL
_SAMPLE = 512  # queries, whose recall then has a standard error of about 0.005
_EQUAL_WITHIN = 2.5 / STEPS  # two ways of summing in float32 can differ by this much


@dataclass(frozen=True)
class Sample:
    lists: Array  # their numbers in the whole search
    truth: Found

    @property
    def wanted(self) -> Array:
        """Which true neighbours count. An index rightly offers none that has nothing in common with a query."""
        return self.truth.similarities > 0

    @property
    def may_miss(self) -> int:
        return int((1 - _AIM) * self.wanted.sum())

    def found_in(self, shortlists: Shortlists) -> Found:
        return shortlists.found(self.lists, shortlists.owners[self.lists])

    def missed(self, found: Found) -> Array:
        """Which true neighbours are lacking. Another that is as similar as the true last one does as well."""
        wanted = self.wanted
        last = np.where(wanted, self.truth.similarities, np.inf).min(axis=1, keepdims=True)
        lacking = wanted.sum(axis=1) - (found.similarities >= last - _EQUAL_WITHIN).sum(axis=1)
        apart = np.arange(len(wanted))[:, None] << 32
        absent = wanted & ~np.isin(apart + self.truth.entities, apart + found.entities)
        return absent & (np.cumsum(absent, axis=1) <= lacking[:, None])

    def is_met_by(self, shortlists: Shortlists) -> bool:
        return self.recall(self.found_in(shortlists)) >= RECALL

    def recall(self, found: Found) -> float:
        return float(1 - self.missed(found).sum() / max(self.wanted.sum(), 1))


def two_samples(tiles: Tiles, shortlists: Shortlists, asked: Array, seed: int) -> tuple[Sample, Sample]:
    """Among the lists `asked` for: one to tune a search, and one to check it."""
    lists = np.random.default_rng(seed).permutation(asked[sample_rows(len(asked), 2 * _SAMPLE, seed)])
    exact = shortlists.blank(lists)
    compare(tiles, exact, [Meeting(np.arange(len(lists)), shortlists.owners)], silent)
    truth, even, odd = exact.all_found(), slice(0, None, 2), slice(1, None, 2)
    return Sample(lists[even], truth.rows(even)), Sample(lists[odd], truth.rows(odd))
