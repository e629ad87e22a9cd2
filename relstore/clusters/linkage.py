"""Average linkage and Ward's method, with their merge trees in SciPy's format."""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import Array, unit_rows
from relstore._util.memory import require_memory
from relstore.clusters.merging import merge_means
from relstore.clusters.method import Groups, Method, Shape, Task, spread
from relstore.errors import OptionError, TooLargeError
from relstore.similarity.spaces.space import MATRIX_UP_TO, Space

_WITHOUT_VECTORS_UP_TO = 10_000
_WITH_VECTORS_UP_TO = 200_000
_NARROW = 128


class Linkage(Method):
    name: str

    def check(self, shape: Shape) -> None:
        most = _WITH_VECTORS_UP_TO if shape.has_vectors else _WITHOUT_VECTORS_UP_TO
        if shape.size > most:
            raise TooLargeError(
                f"--method {self.name} compares all pairs, and serves up to {most:,} entities with this measure, "
                f"not {shape.size:,}. Use --method kmeans or kmedoids."
            )

    def group(self, task: Task) -> Groups:
        tree = self._from_means(task.space) if _suits_means(task.space) else self._from_distances(task.space)
        return Groups(spread(task.space, cut(tree, task.count)), tree)

    def _from_means(self, space: Space) -> Array:
        factors = space.factors().thin
        assert factors is not None
        left, right = (factor[space.members].astype(np.float64) for factor in factors)
        if space.vectors is not None:
            return merge_means(unit_rows(left), None, ward=self.name == "ward")
        return merge_means(left, right, ward=False)

    def _from_distances(self, space: Space) -> Array:
        from scipy.cluster.hierarchy import linkage
        from scipy.spatial.distance import squareform

        size = len(space.members)
        require_memory(16.0 * size**2, f"--method {self.name}", "Use --method kmeans or kmedoids.")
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
    factors = space.factors()
    if factors.sparse or not factors.thin:
        return False
    if space.parts is None and space.cells_per_entity <= _NARROW:
        return len(space.members) > MATRIX_UP_TO // 4
    return len(space.members) > _WITHOUT_VECTORS_UP_TO


def cut(tree: Array, count: int) -> Array:
    """The leaves' labels after all but the last `count - 1` merges."""
    size = len(tree) + 1
    merges = size - count
    parent = np.arange(size + merges)
    parent[tree[:merges, :2].astype(np.int64)] = size + np.arange(merges)[:, None]
    while not np.array_equal(parent[parent], parent):
        parent = parent[parent]
    return np.unique(parent[:size], return_inverse=True)[1]
