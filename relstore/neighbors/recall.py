"""How much of the truth a search has found, on a sample of queries that are compared with everyone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from relstore._util.arrays import Array
from relstore.neighbors.found import STEPS, Found, Shortlists

_EQUAL_WITHIN = 2.5 / STEPS  # two ways of summing in float32 can differ by this much


@dataclass(frozen=True)
class Sample:
    lists: Array  # their numbers in the whole search
    truth: Found

    @property
    def wanted(self) -> Array:
        """Which true neighbours count. An index rightly offers none that has nothing in common with a query."""
        return self.truth.similarities > 0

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

    def recall(self, found: Found) -> float:
        return float(1 - self.missed(found).sum() / max(self.wanted.sum(), 1))
