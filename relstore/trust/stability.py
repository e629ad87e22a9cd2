"""How much clusters and positions move from one resampled table to the next."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, reciprocal
from relstore.trust.resampling import KEPT
from relstore.trust.significance import Significance

_COVERAGE = 0.95


@dataclass(frozen=True)
class Assessment:
    """One mode's. Arrays are NaN where there is nothing to say."""

    significance: Significance
    cluster_stability: Array
    stability: Array
    position_low: Array
    position_high: Array


class Stability:
    """Running totals over the draws, so that memory does not grow with their number."""

    def __init__(self, labels: Array, positions: Array) -> None:
        """`positions` is NaN for an entity that has none."""
        self._labels, self._positions = labels, positions
        self._draws = 0
        self._stayed = np.zeros(len(labels))
        self._overlaps = np.zeros(labels.max(initial=-1) + 1)
        self._squared_shifts = np.zeros(len(labels))

    def add(self, labels: Array, positions: Array) -> None:
        """An entity that the draw could not place has not stayed, and counts as being in the middle."""
        self._draws += 1
        both = np.flatnonzero((self._labels >= 0) & (labels >= 0))
        if len(both):
            overlaps, counterparts = _matched(self._labels[both], labels[both], len(self._overlaps))
            self._overlaps += overlaps
            self._stayed[both] += counterparts[self._labels[both]] == labels[both]
        self._squared_shifts += _squared_shifts(self._positions, np.nan_to_num(positions))

    def assessment(self, significance: Significance) -> Assessment:
        from scipy.special import stdtrit

        draws = self._draws
        # Shifts are measured from the run's own position, so that a bias of the draws counts as error too.
        # The factor is the delete-d jackknife's: a draw shares most of its ties with the run.
        errors = np.sqrt(KEPT / (1 - KEPT) * self._squared_shifts / draws)
        half_width = stdtrit(draws, (1 + _COVERAGE) / 2) * errors
        return Assessment(
            significance,
            cluster_stability=self._overlaps / draws,
            stability=np.where(self._labels >= 0, self._stayed / draws, np.nan),
            position_low=self._positions - half_width,
            position_high=self._positions + half_width,
        )


def _squared_shifts(positions: Array, drawn: Array) -> Array:
    """Each entity's own shift, and its part in a stretch of the whole axis. They are kept apart because the
    most extreme entity may set the unit, and its shift and the stretch would then cancel."""
    known = np.nan_to_num(positions)
    stretch = known @ drawn / (known @ known or 1)  # negative where the draw's axis is the mirror image
    return (drawn - stretch * positions) ** 2 + ((abs(stretch) - 1) * positions) ** 2


def _matched(labels: Array, drawn: Array, count: int) -> tuple[Array, Array]:
    """Each cluster's Jaccard overlap with the drawn cluster most like it (Hennig 2007), and its counterpart
    in the one-to-one matching that keeps the most members, or -1."""
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    width = int(drawn.max()) + 1
    shared = sparse.coo_array((np.ones(len(labels)), (labels, drawn)), shape=(count, width))
    shared.sum_duplicates()
    either = np.bincount(labels)[shared.row] + np.bincount(drawn)[shared.col] - shared.data
    overlaps = np.zeros(count)
    np.maximum.at(overlaps, shared.row, shared.data * reciprocal(either))
    # Each cluster may also go unmatched, to a column of its own that is worth next to nothing.
    choices = sparse.hstack([shared, sparse.eye_array(count) / (2 * count)], "csr")
    counterparts = min_weight_full_bipartite_matching(choices, maximize=True)[1]
    return overlaps, np.where(counterparts < width, counterparts, -1)
