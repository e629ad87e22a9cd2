"""k-medoids: swaps on a sample, as in PAM, then alternating steps on everyone."""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import BATCH_CELLS, Array, chunks, sample_rows
from relstore._util.memory import require_memory
from relstore.clusters.method import Groups, Method, Placement, Task
from relstore.clusters.quality import best_members, within_sums
from relstore.similarity.spaces.space import Space

_SAMPLE = 1500
_MOST_STEPS = 10


class KMedoids(Method):
    def group(self, task: Task) -> Groups:
        space = task.space
        sample = space.members[sample_rows(len(space.members), max(_SAMPLE, 2 * task.count), task.seed)]
        require_memory(
            16.0 * len(sample) ** 2, f"k-medoids with {task.count:,} clusters", "Ask for fewer --clusters."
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
    for part in chunks(len(medoids), 16 * BATCH_CELLS // len(space)):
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
    best = -2 * ones
    while len(medoids) < count and best.min() < 1 - 1e-6:
        medoids.append(int((np.maximum(similarities - best, 0) @ ones).argmax()))
        best = np.maximum(best, similarities[medoids[-1]])
    for _ in range(min(10 * count, 100) if len(medoids) > 1 else 0):
        rows = similarities[medoids]
        second, best = np.sort(rows, axis=0)[-2:]
        # Adding a candidate helps everyone whom it suits better; removing a medoid hurts only its members.
        added = np.maximum(similarities, best)
        owners = (rows.argmax(axis=0)[:, None] == np.arange(len(medoids))).astype(np.float32)
        gains = ((added - best) @ ones)[:, None] + (np.maximum(similarities, second) - added) @ owners
        candidate, replaced = np.unravel_index(gains.argmax(), gains.shape)
        if gains[candidate, replaced] < 1e-5:
            break
        medoids[replaced] = int(candidate)
    return np.array(medoids)
