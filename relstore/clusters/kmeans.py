"""k-means: many starts on a sample, then the best of them on everyone."""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import Array, sample_rows
from relstore._util.memory import require_memory
from relstore.clusters.count import clearly_better, count_sample
from relstore.clusters.labels import without_gaps
from relstore.clusters.lloyd import SETTLED_ONE_IN, best_fits, lloyd, seeded, spread_seeds
from relstore.clusters.method import Groups, Method, Task
from relstore.clusters.quality import distances, silhouettes
from relstore.similarity.spaces.space import Space

_LEAST_SAMPLE, _MOST_SAMPLE = 1500, 8000
_SAMPLE_PER_CLUSTER, _LEAST_PER_CLUSTER = 600, 4
_BYTES_PER_FIT = 24.0  # for one cluster and one entity: its weight, its fits and the masks
_FITS_PER_STEP = 1_600_000  # starts × clusters × entities: the work that the starts may take together
# Starts are nearly free on a tiny sample, and matter more where there are many ways to place the clusters.
_TINY_SAMPLE, _FEW_CLUSTERS = 300, 4
_STARTS_IF_TINY, _STARTS_IF_FEW, _STARTS = 32, 8, 20
# On a large table, the sample's means are close already, and each step is dear.
_STEPS_ON_SAMPLE, _STEPS, _STEPS_IF_LARGE, _LARGE = 60, 40, 15, 100_000


class KMeans(Method):
    side_by_side_up_to = 10_000

    def group(self, task: Task) -> Groups:
        fresh = kmeans(task.space, task.count, task.seed)
        if task.earlier is None:
            return Groups(fresh)
        earlier = without_gaps(np.where(task.space.defined, task.earlier, -1))
        count = int(earlier.max()) + 1
        if count < 2 or task.asked not in (None, count):
            return Groups(fresh)
        kept = _on_everyone(task.space.linear(), earlier)
        sample = count_sample(task.space, task.seed)
        gaps = distances(task.space.submatrix(sample, sample))
        new_score, old_score = (float(silhouettes(gaps, labels[sample]).mean()) for labels in (fresh, kept))
        if clearly_better(new_score, old_score):
            return Groups(fresh)
        return Groups(kept, scores={**task.scores, count: old_score})


def kmeans(space: Space, count: int, seed: int) -> Array:
    """Labels for `count` clusters, or fewer where entities are copies of each other. -1 where undefined."""
    linear = space.linear()
    if not space.uses_links:
        sample = _sample(linear, count, min(_SAMPLE_PER_CLUSTER * count, _MOST_SAMPLE), seed)
        local = linear.subset(sample)
        seeds = spread_seeds(local, count, _starts(count, len(sample)), seed)
        return _on_everyone(linear, _labelled(linear, sample, _best_start(local, seeds, _STEPS_ON_SAMPLE)))
    # A hybrid's prototypes reach beyond a sample, through the links, so only its seeds come from one.
    sample = _sample(linear, count, 0, seed)
    seeds = spread_seeds(linear.sampled(sample), count, _starts(count, len(space)), seed)
    seeds = np.where(seeds < 0, -1, sample[seeds])
    if len(seeds) > 1:
        return np.where(space.defined, _best_start(linear, seeds, _steps(space)), -1)
    firsts = seeds[seeds >= 0]
    return _on_everyone(linear, _labelled(linear, firsts, np.arange(len(firsts))))


def _best_start(space: Space, seeds: Array, steps: int) -> Array:
    """The labels from the best row of `seeds`, among those that kept the most clusters."""
    starts, count = seeds.shape
    require_memory(
        _BYTES_PER_FIT * starts * count * len(space),
        f"k-means with {count:,} clusters",
        "Ask for fewer --clusters.",
    )
    fits, totals = lloyd(space.scorer(), seeded(seeds, len(space)), space.defined, steps)
    kept = np.isfinite(fits[:, :, 0]).sum(axis=1)
    return fits[np.where(kept == kept.max(), totals, -np.inf).argmax()].argmax(axis=0)


def _on_everyone(space: Space, labels: Array) -> Array:
    """Lloyd's steps from one start, in memory that does not grow with the number of clusters."""
    score = space.scorer()
    for _ in range(_steps(space)):
        before, labels = labels, np.where(space.defined, best_fits(score, without_gaps(labels)), -1)
        if np.count_nonzero(labels != before) <= len(space) // SETTLED_ONE_IN:
            break
    return labels


def _labelled(space: Space, some: Array, labels: Array) -> Array:
    everyone = np.full(len(space), -1)
    everyone[some] = labels
    return everyone


def _steps(space: Space) -> int:
    return _STEPS if len(space) < _LARGE else _STEPS_IF_LARGE


def _sample(space: Space, count: int, wanted: int, seed: int) -> Array:
    size = max(wanted, _LEAST_SAMPLE, _LEAST_PER_CLUSTER * count)
    return space.members[sample_rows(len(space.members), size, seed)]


def _starts(count: int, size: int) -> int:
    most = _STARTS_IF_TINY if size <= _TINY_SAMPLE else _STARTS_IF_FEW if count <= _FEW_CLUSTERS else _STARTS
    return int(np.clip(_FITS_PER_STEP // (count * size), 1, most))
