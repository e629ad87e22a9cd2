"""Leiden's communities (Traag, Waltman and van Eck 2019) in the graph of nearest neighbours."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, membership
from relstore.clusters.count import MOST_GROUPS
from relstore.clusters.lloyd import best_fits
from relstore.clusters.method import Groups, Method, Placement, Task, spread
from relstore.neighbors.search import neighbors_of
from relstore.network.components import largest_first
from relstore.similarity.spaces.space import Space

_NEIGHBORS = 10  # the default of --top, so that the run's own lists serve
_PASSES = 2  # as in the authors' library
_MOST_TRIES = 12  # resolutions, to reach the number of groups that was asked for
_STRIDE = 4.0  # between resolutions, until one is too low and another too high


class Leiden(Method):
    def group(self, task: Task) -> Groups:
        graph = _graph(task.neighbors(_NEIGHBORS), task.space)
        found = (
            _with_count(graph, task.asked, task.seed) if task.asked else [_communities(graph, 1.0, task.seed)]
        )
        scores = {int(labels.max()) + 1: _modularity(graph, labels) for labels in found}
        most = task.asked or MOST_GROUPS
        labels = min(found, key=lambda labels: (labels.max() + 1 < most, abs(labels.max() + 1 - most)))
        labels = spread(task.space, labels)
        # The graph may have more pieces than there may be groups. The smallest then join the nearest mean.
        if (surplus := labels >= most).any():
            labels[surplus] = -1
            labels[surplus] = best_fits(task.space.linear().scorer(), labels)[surplus]
            scores[most] = _modularity(graph, labels[task.space.members])
        return Groups(labels, scores=dict(sorted(scores.items())))

    def place(self, placement: Placement) -> Array:
        """The commonest community among a newcomer's neighbours."""
        space, labels = placement.space, placement.labels
        clustered = np.pad(labels >= 0, (0, len(space) - len(labels)))
        neighbors = neighbors_of(space, np.arange(len(labels), len(space)), _NEIGHBORS, clustered).entities
        votes = _arrows(neighbors, len(labels)) @ membership(labels, labels.max() + 1)
        return votes.argmax(axis=1)


def _arrows(neighbors: Array, size: int) -> sparse.csr_array:
    rows, places = np.nonzero(neighbors >= 0)
    return sparse.csr_array(
        (np.ones(len(rows)), (rows, neighbors[rows, places])), shape=(len(neighbors), size)
    )


def _graph(neighbors: Array, space: Space) -> sparse.csr_array:
    """An edge weighs 2 where each lists the other, and 1 where only one does."""
    arrows = _arrows(neighbors, len(neighbors))
    # In a small table, the lists reach as far as opposites.
    arrows.data[space.pairs(*arrows.tocoo().coords) <= 0] = 0
    arrows.eliminate_zeros()
    arrows = arrows[space.members][:, space.members]
    return sparse.csr_array(arrows + arrows.T)


def _communities(graph: sparse.csr_array, resolution: float, seed: int) -> Array:
    from graspologic_native import leiden_csr

    labels = np.arange(graph.shape[0])
    if graph.nnz:
        starts, ends = graph.indptr.astype(np.int64), graph.indices.astype(np.int32)
        _, found = leiden_csr(
            starts, ends, graph.data, len(labels), resolution=resolution, iterations=_PASSES, seed=seed
        )
        labels[list(found)] = list(found.values())
    return largest_first(labels)


def _with_count(graph: sparse.csr_array, count: int, seed: int) -> list[Array]:
    """The communities at each resolution of a search for one that gives `count` of them."""
    found, resolution, too_low, too_high = [], 1.0, 0.0, np.inf
    for _ in range(_MOST_TRIES):
        found.append(_communities(graph, resolution, seed))
        if found[-1].max() + 1 == count:
            break
        if found[-1].max() + 1 < count:
            too_low = resolution
            resolution = min(resolution * _STRIDE, (too_low * too_high) ** 0.5)
        else:
            too_high = resolution
            resolution = max(resolution / _STRIDE, (too_low * too_high) ** 0.5)
    return found


def _modularity(graph: sparse.csr_array, labels: Array) -> float:
    """The share of the edges' weight inside communities, less the share that chance would put there."""
    groups = membership(labels, labels.max() + 1, np.float64)
    shares = groups.T @ graph @ groups / max(graph.sum(), 1)
    return float(shares.trace() - (shares.sum(axis=1) ** 2).sum())
