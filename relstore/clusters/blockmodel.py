"""Structural blockmodeling: the groups under which the table is closest, in squares, to its block means."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, membership, reciprocal
from relstore._util.memory import require_memory
from relstore.clusters.kmeans import kmeans
from relstore.clusters.labels import best_groups
from relstore.clusters.lloyd import spread_seeds
from relstore.clusters.method import Groups, Method, Shape, Task
from relstore.errors import OptionError
from relstore.network.network import with_ties
from relstore.similarity.spaces.vectors import Vectors

_MOST_STEPS = 30
_SETTLED = 1e-3  # the share of rows plus that of columns that may still move
_MOST_STARTS = 60
# The starts share a budget, counted in ties. An entity, and a start itself, cost as much as so many ties.
_WORK, _ENTITY_COST, _START_COST = 3_000_000, 20, 10_000
_GUIDED_ONE_IN = 3  # starts that begin from the run's own similarity; the others begin at random
_SHAKEN = (
    0.2  # in a network, the share of nodes that a later start moves at random, since nothing else varies
)
_BYTES_PER_GAIN = 32.0  # for one group and one entity
_DECIMALS = 9  # fits that agree this far are equal, and the first is taken


class Blockmodel(Method):
    joint = True

    def check(self, shape: Shape) -> None:
        if shape.relations > 1 or shape.hybrid:
            raise OptionError(
                "--method blockmodel fits the ties of one table, so it cannot serve "
                f"{'a hybrid similarity' if shape.hybrid else 'several relations'}. Use --method kmeans."
            )

    def group(self, task: Task) -> Groups:
        matrix = with_ties(task.network).rows_of(task.mode)
        height, width = matrix.shape
        one_mode = task.other is None  # rows and columns then share their groups
        counts = (task.count, (task.other or task).count)
        require_memory(
            _BYTES_PER_GAIN * max(counts) * (height + width), "This blockmodel", "Ask for fewer --clusters."
        )
        random = np.random.default_rng(task.seed)
        # Undefined entities are still part of the table.
        guided = np.maximum(kmeans(task.space, task.count, task.seed)[:height], 0)
        cost = matrix.nnz + _ENTITY_COST * (height + width) + _START_COST
        starts = int(np.clip(_WORK // cost, 1, _MOST_STARTS))
        fits = []
        for start in range(starts):
            is_guided = start < max(starts // _GUIDED_ONE_IN, 1)
            rows = guided if is_guided else random.integers(counts[0], size=height)
            if one_mode and start:
                rows = np.where(
                    random.random(height) < _SHAKEN, random.integers(counts[0], size=height), rows
                )
            fits.append(
                _one_mode(matrix, rows, counts[0]) if one_mode else _two_modes(matrix, rows, counts, random)
            )
        rows, columns = max(
            fits, key=lambda fit: round(_explained(matrix, fit[0], fit[1], counts), _DECIMALS)
        )
        labels = np.pad(rows, (0, len(task.space) - height), constant_values=-1)
        return Groups(np.where(task.space.defined, labels, -1), other_labels=None if one_mode else columns)


def _profiles(matrix: sparse.sparray, columns: Array, count: int) -> tuple[Array, Array]:
    """Each row's sum in each group of columns, and those groups' sizes."""
    return matrix @ np.eye(count)[columns], np.bincount(columns, minlength=count)


def _gains(sums: Array, widths: Array, rows: Array, count: int) -> Array:
    """How much of each row's squared error each row group's block means would take away."""
    heights = np.bincount(rows, minlength=count)
    means = (membership(rows, count).T @ sums) * reciprocal(np.outer(heights, widths))
    return 2 * sums @ means.T - means**2 @ widths


def _two_modes(
    matrix: sparse.csr_array, rows: Array, counts: tuple[int, int], random: np.random.Generator
) -> tuple[Array, Array]:
    """Groups of rows and of columns, fitted in turn. The columns start from seeds that lie far apart."""
    sums, heights = _profiles(matrix.T, rows, counts[0])
    points = (sums * reciprocal(np.sqrt(heights))).astype(np.float32)
    points /= np.abs(points).max() * counts[0] ** 0.5 or 1  # at most 1 long, as in any space
    seeds = points[spread_seeds(Vectors(points), counts[1], 1, int(random.integers(2**31)))[0]]
    columns = best_groups(2 * points @ seeds.T - (seeds**2).sum(axis=1))
    for _ in range(_MOST_STEPS):
        before = rows, columns
        rows = best_groups(_gains(*_profiles(matrix, columns, counts[1]), rows, counts[0]))
        columns = best_groups(_gains(*_profiles(matrix.T, rows, counts[0]), columns, counts[1]))
        if np.mean(rows != before[0]) + np.mean(columns != before[1]) < _SETTLED:
            break
    return rows, columns


def _one_mode(matrix: sparse.csr_array, labels: Array, count: int) -> tuple[Array, Array]:
    """A move changes a node's row and column at once, so a step can overshoot: the best one seen is kept."""
    best, most = labels, -np.inf
    for _ in range(_MOST_STEPS):
        explained = _explained(matrix, labels, labels, (count, count))
        if explained <= most:
            break
        best, most = labels, explained
        outgoing, incoming = (
            _gains(*_profiles(side, labels, count), labels, count) for side in (matrix, matrix.T)
        )
        labels = best_groups(outgoing + incoming)
    return best, best


def _explained(matrix: sparse.csr_array, rows: Array, columns: Array, counts: tuple[int, int]) -> float:
    """How much of the table's sum of squares the block means account for."""
    sums, widths = _profiles(matrix, columns, counts[1])
    blocks = membership(rows, counts[0]).T @ sums
    return float((blocks**2 * reciprocal(np.outer(np.bincount(rows, minlength=counts[0]), widths))).sum())
