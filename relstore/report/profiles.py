"""What each cluster is like: its typical members, and the ties that set it apart."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from relstore._util.arrays import Array, membership
from relstore.charts.entities import CLUSTERS, Entities
from relstore.clusters.quality import within_sums
from relstore.network.relation import Relation

_LISTED = 5


@dataclass(frozen=True)
class Contrast:
    """The columns in which a cluster's mean value is furthest above that of everyone else."""

    columns: Array
    inside: Array
    outside: Array


def typical_members(entities: Entities) -> list[Array]:
    """For each cluster, the members most like the rest of it. Among equals, those with the most ties."""
    count = min(entities.cluster_count, CLUSTERS)
    if not count:
        return []
    space = entities.run.spaces[entities.mode]
    labels = np.where(entities.labels < count, entities.labels, -1)
    sums = within_sums(space, labels, count)
    found = []
    for cluster in range(count):
        inside = np.flatnonzero(labels == cluster)
        means, ties = sums[inside] / max(len(inside) - 1, 1), entities.ties[inside]
        found.append(inside[_highest(np.round(means * 1e4) + ties / (ties.max() + 1))])
    return found


def contrasts(entities: Entities, relation: Relation) -> list[Contrast]:
    """For each cluster, from the values as given, with absent cells as 0."""
    count, margin = min(entities.cluster_count, CLUSTERS), relation.margin(relation.other(entities.mode))
    labels = entities.labels[: margin.width]
    clusters = membership(np.where(labels < count, labels, -1), count, np.float64).T.tocsr()
    found = []
    for cluster, size in enumerate(np.diff(clusters.indptr)):
        sums = relation.group_sums(entities.mode, clusters[[cluster]]).toarray()[0]
        inside, outside = sums / max(size, 1), (margin.sums - sums) / max(margin.width - size, 1)
        best = _highest(inside - outside)
        best = best[(inside[best] > outside[best]) & ~np.isclose(inside[best], outside[best], atol=0)]
        best = best if 0 < size < margin.width else best[:0]
        found.append(Contrast(best, inside[best], outside[best]))
    return found


def _highest(scores: Array) -> Array:
    """The places of the highest few, in order. Of equal scores the first wins."""
    few = min(_LISTED, len(scores))
    near = np.flatnonzero(scores >= np.partition(scores, -few)[-few])
    return near[np.argsort(-scores[near], kind="stable")[:few]]
