"""Clusters for entities that came after the clustering."""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import Array, membership, reciprocal
from relstore.clusters.grouping import Clustering
from relstore.similarity.spaces.space import Space


def assign(space: Space, clustering: Clustering, medoids: Array) -> Array:
    """Labels for the entities of `space` beyond the clustered ones: by medoid for k-medoids, else by mean."""
    old = len(clustering.labels)
    if not clustering.count:
        return np.full(len(space) - old, -1)
    if clustering.method == "kmedoids":
        scores = space.submatrix(medoids)
    else:
        labels = np.pad(clustering.labels, (0, len(space) - old), constant_values=-1)
        weights = membership(labels, clustering.count).T.toarray()
        scores = space.linear().scorer(old)(weights * reciprocal(weights.sum(axis=1))[:, None])
    return np.where(space.defined[old:], scores[:, old:].argmax(axis=0), -1)
