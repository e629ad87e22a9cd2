"""Average linkage and Ward's method, with their merge trees in SciPy's format."""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import Array, unit_rows
from relstore._util.memory import require_memory
from relstore._util.progress import warn_if_long
from relstore.clusters.merging import merge_means
from relstore.clusters.method import ALL_PAIRS_UP_TO, Groups, Method, Shape, Task, spread
from relstore.errors import OptionError, TooLargeError
from relstore.similarity.spaces.space import Space

_WITH_VECTORS_UP_TO = 200_000  # memory is linear, but time is not: this takes minutes
_BYTES_PER_PAIR = 16.0
# For narrow vectors, cluster means are quicker than a matrix of distances from this size on.
_NARROW, _MEANS_FROM = 128, 1024
_SECONDS_PER_PRODUCT = 1.5e-10  # for each pair and dimension, over all the merges


class Linkage(Method):
    name: str

    def check(self, shape: Shape) -> None:
        most = _WITH_VECTORS_UP_TO if shape.has_vectors else ALL_PAIRS_UP_TO
        if shape.size > most:
            raise TooLargeError(
                f"--method {self.name} compares all pairs, and serves up to {most:,} entities with this measure, "
                f"not {shape.size:,}. Use --method kmeans or kmedoids."
            )

    def group(self, task: Task) -> Groups:
        tree = self._from_means(task.space) if _suits_means(task.space) else self._from_distances(task.space)
        return Groups(spread(task.space, cut(tree, task.count)), tree)

    def _from_means(self, space: Space) -> Array:
        factors = space.linear().factors().thin
        assert factors is not None
        left, right = (factor[space.members].astype(np.float64) for factor in factors)
        seconds = _SECONDS_PER_PRODUCT * len(left) * left.size
        warn_if_long(f"--method {self.name}", seconds, "The default method is quick.")
        if space.vectors is not None:
            return merge_means(unit_rows(left), None, ward=self.name == "ward")
        return merge_means(left, right, ward=False)

    def _from_distances(self, space: Space) -> Array:
        from scipy.cluster.hierarchy import linkage
        from scipy.spatial.distance import squareform

        size = len(space.members)
        require_memory(_BYTES_PER_PAIR * size**2, f"--method {self.name}", "Use --method kmeans or kmedoids.")
        values = space.as_matrix().values[np.ix_(space.members, space.members)]
        gaps = np.maximum(1 - squareform(values, checks=False).astype(np.float64), 0)
        return linkage(np.sqrt(2 * gaps) if self.name == "ward" else gaps, self.name)


class Average(Linkage):
    """Heights are mean dissimilarities, 1 − similarity."""

    name = "average"


class Ward(Linkage):
    name = "ward"

    def check(self, shape: Shape) -> None:
        if shape.hybrid:
            raise OptionError(
                "Ward's method needs distances, and contextual and combined similarity give none. "
                "Use --method average."
            )
        super().check(shape)


def _suits_means(space: Space) -> bool:
    """Cluster means need linear memory, but know nothing of the cap across parts, and are slow when wide."""
    factors = space.linear().factors()
    if factors.sparse or not factors.thin:
        return False
    if space.parts is None and space.cells_per_entity <= _NARROW:
        return len(space.members) > _MEANS_FROM
    return len(space.members) > ALL_PAIRS_UP_TO


def cut(tree: Array, count: int) -> Array:
    """The leaves' labels after all but the last `count - 1` merges.

    >>> cut(np.array([[0, 2, 0.1, 2], [1, 3, 0.9, 3]]), 2).tolist()
    [1, 0, 1]
    """
    size = len(tree) + 1
    merges = size - count
    parent = np.arange(size + merges)
    parent[tree[:merges, :2].astype(np.int64)] = size + np.arange(merges)[:, None]
    while not np.array_equal(parent[parent], parent):
        parent = parent[parent]
    return np.unique(parent[:size], return_inverse=True)[1]
