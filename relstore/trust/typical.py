"""The members that are most like their cluster."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from relstore._util.arrays import Array
from relstore.clusters.quality import within_sums
from relstore.similarity.spaces.space import Space
from relstore.trust.tie_table import MOST_CLUSTERS


def likeness(spaces: Sequence[Space], labels: Array) -> Array:
    """Each entity's mean similarity to the other members of its cluster, averaged over `spaces`. NaN outside
    the largest clusters."""
    labels = np.where(labels < MOST_CLUSTERS, labels, -1)
    members = np.flatnonzero(labels >= 0)
    sizes = np.bincount(labels[members])
    scores = np.full(len(labels), np.nan)
    if len(members):
        sums = np.mean([within_sums(space, labels, len(sizes))[members] for space in spaces], axis=0)
        scores[members] = sums / np.maximum(sizes[labels[members]] - 1, 1)
    return scores


def typical_members(likeness: Array, labels: Array, top: int) -> Array:
    """The `top` members of each cluster, cluster by cluster and best first. Of equals the first wins."""
    members = np.flatnonzero(~np.isnan(likeness))
    members = members[np.lexsort((-likeness[members].round(6), labels[members]))]
    places = np.arange(len(members)) - np.searchsorted(labels[members], labels[members])
    return members[places < top]
