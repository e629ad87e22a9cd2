"""Clusters for entities that came after the clustering."""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import Array
from relstore.clusters.grouping import Clustering
from relstore.clusters.method import Placement, method_named
from relstore.similarity.spaces.space import Space


def assign(space: Space, clustering: Clustering, medoids: Array) -> Array:
    """Labels for the entities of `space` beyond the clustered ones, by the rule of its method."""
    old = len(clustering.labels)
    if not clustering.count:
        return np.full(len(space) - old, -1)
    placement = Placement(space, clustering.labels, medoids, clustering.asked)
    return np.where(space.defined[old:], method_named(clustering.method).place(placement), -1)
