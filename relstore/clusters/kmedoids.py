"""k-medoids: swaps on a sample, as in PAM, then alternating steps on everyone."""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import Array, chunks, sample_rows
from relstore._util.memory import require_memory
from relstore.clusters.method import Groups, Method, Placement, Task
from relstore.clusters.quality import CELLS_AT_ONCE, ROUNDING, best_members, within_sums
from relstore.similarity.spaces.space import Space

_SAMPLE = 1500  # a swap looks at all pairs
_BYTES_PER_PAIR = 16.0
_SWAPS_PER_MEDOID, _MOST_SWAPS = 10, 100
_LEAST_GAIN = 1e-5  # below this, a swap would follow rounding
_MOST_STEPS = 10


class KMedoids(Method):
    def group(self, task: Task) -> Groups:
        space = task.space
        sample = space.members[sample_rows(len(space.members), max(_SAMPLE, 2 * task.count), task.seed)]
        require_memory(
            _BYTES_PER_PAIR * len(sample) ** 2,
            f"k-medoids with {task.count:,} clusters",
            "Ask for fewer --clusters.",
        )
        medoids = sample[_swapped(space.submatrix(sample, sample), task.count)]
        labels = nearest_medoid(space, medoids)
        if len(sample) < len(space.members):
            linear = space.linear()
            for _ in range(_MOST_STEPS):
                better = best_members(within_sums(linear, labels, len(medoids)), labels, len(medoids))
                if np.array_equal(better, medoids):
                    break
                medoids, labels = better, nearest_medoid(space, better)
        return Groups(labels)

    def place(self, placement: Placement) -> Array:
        return nearest_medoid(placement.space, placement.medoids)[len(placement.labels) :]


def nearest_medoid(space: Space, medoids: Array) -> Array:
    labels, best = np.zeros(len(space), np.int32), np.full(len(space), -np.inf, np.float32)
    for part in chunks(len(medoids), CELLS_AT_ONCE // len(space)):
        for number, similarities in enumerate(space.submatrix(medoids[part]), part.start):
            np.copyto(labels, number, where=similarities > best)
            np.maximum(best, similarities, out=best)
    labels[medoids] = np.arange(len(medoids))  # under a hybrid, a medoid may prefer another
    return np.where(space.defined, labels, -1)


def _swapped(similarities: Array, count: int) -> Array:
    """Medoids, added greedily, then swapped for as long as that raises the total similarity."""
    np.fill_diagonal(similarities, 1)
    ones = np.ones(len(similarities), np.float32)
    medoids: list[int] = []
    best = -2 * ones  # each entity's similarity to its nearest medoid; so far, below any
    while len(medoids) < count and best.min() < 1 - ROUNDING:
        medoids.append(int((np.maximum(similarities - best, 0) @ ones).argmax()))
        best = np.maximum(best, similarities[medoids[-1]])
    for _ in range(min(_SWAPS_PER_MEDOID * count, _MOST_SWAPS) if len(medoids) > 1 else 0):
        rows = similarities[medoids]
        second, best = np.sort(rows, axis=0)[-2:]
        # Adding a candidate helps everyone whom it suits better; removing a medoid hurts only its members.
        added = np.maximum(similarities, best)
        owners = (rows.argmax(axis=0)[:, None] == np.arange(len(medoids))).astype(np.float32)
        from_adding = (added - best) @ ones
        from_removing = (np.maximum(similarities, second) - added) @ owners
        gains = from_adding[:, None] + from_removing
        candidate, replaced = np.unravel_index(gains.argmax(), gains.shape)
        if gains[candidate, replaced] < _LEAST_GAIN:
            break
        medoids[replaced] = int(candidate)
    return np.array(medoids)
