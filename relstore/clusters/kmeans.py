"""k-means: many starts on a sample, then the best of them on everyone."""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import Array, sample_rows
from relstore._util.memory import require_memory
from relstore.clusters.count import clearly_better, count_sample
from relstore.clusters.labels import without_gaps
from relstore.clusters.lloyd import BYTES_PER_FIT, lloyd, seeded, spread_seeds
from relstore.clusters.method import Groups, Method, Task
from relstore.clusters.quality import distances, silhouettes
from relstore.similarity.spaces.space import Space

_LEAST_SAMPLE, _MOST_SAMPLE = 1500, 8000
_SAMPLE_PER_CLUSTER, _LEAST_PER_CLUSTER = 600, 4
_FITS_PER_STEP = 1_600_000  # starts × clusters × entities: the work that the starts may take together
# Starts are nearly free on a tiny sample, and matter more where there are many ways to place the clusters.
_TINY_SAMPLE, _FEW_CLUSTERS = 300, 4
_STARTS_IF_TINY, _STARTS_IF_FEW, _STARTS = 32, 8, 20
# On a large table, the sample's means are close already, and each step is dear.
_STEPS_ON_SAMPLE, _STEPS, _STEPS_IF_LARGE, _LARGE = 60, 40, 15, 100_000


class KMeans(Method):
    side_by_side = True

    def group(self, task: Task) -> Groups:
        fresh = kmeans(task.space, task.count, task.seed)
        if task.earlier is None:
            return Groups(fresh)
        earlier = without_gaps(np.where(task.space.defined, task.earlier, -1))
        count = int(earlier.max()) + 1
        if count < 2 or task.asked not in (None, count):
            return Groups(fresh)
        kept = _on_everyone(task.space.linear(), (earlier == np.arange(count)[:, None])[None])
        sample = count_sample(task.space, task.seed)
        gaps = distances(task.space.submatrix(sample, sample))
        new_score, old_score = (float(silhouettes(gaps, labels[sample]).mean()) for labels in (fresh, kept))
        if clearly_better(new_score, old_score):
            return Groups(fresh)
        return Groups(kept, scores={**task.scores, count: old_score})


def kmeans(space: Space, count: int, seed: int) -> Array:
    """Labels for `count` clusters, or fewer where entities are copies of each other. -1 where undefined."""
    require_memory(
        BYTES_PER_FIT * count * len(space), f"k-means with {count:,} clusters", "Ask for fewer --clusters."
    )
    linear = space.linear()
    starts = _seeds_on_everyone if space.uses_links else _best_on_sample
    return _on_everyone(linear, starts(linear, count, seed))


def _seeds_on_everyone(space: Space, count: int, seed: int) -> Array:
    """A hybrid's prototypes reach beyond a sample, through the links, so only its seeds come from one."""
    sample = _sample(space, count, 0, seed)
    seeds = spread_seeds(space.sampled(sample), count, _starts(count, len(space)), seed)
    return seeded(np.where(seeds < 0, -1, sample[seeds]), len(space))


def _best_on_sample(space: Space, count: int, seed: int) -> Array:
    sample = _sample(space, count, min(_SAMPLE_PER_CLUSTER * count, _MOST_SAMPLE), seed)
    local = space.subset(sample)
    seeds = spread_seeds(local, count, _starts(count, len(sample)), seed)
    fits, totals = lloyd(local.scorer(), seeded(seeds, len(sample)), local.defined, _STEPS_ON_SAMPLE)
    members = np.zeros((1, count, len(space)), np.bool_)
    members[0, _best_labels(fits, totals), sample] = True
    return members


def _on_everyone(space: Space, members: Array) -> Array:
    steps = _STEPS if len(space) < _LARGE else _STEPS_IF_LARGE
    return np.where(space.defined, _best_labels(*lloyd(space.scorer(), members, space.defined, steps)), -1)


def _sample(space: Space, count: int, wanted: int, seed: int) -> Array:
    size = max(wanted, _LEAST_SAMPLE, _LEAST_PER_CLUSTER * count)
    return space.members[sample_rows(len(space.members), size, seed)]


def _starts(count: int, size: int) -> int:
    most = _STARTS_IF_TINY if size <= _TINY_SAMPLE else _STARTS_IF_FEW if count <= _FEW_CLUSTERS else _STARTS
    return int(np.clip(_FITS_PER_STEP // (count * size), 1, most))


def _best_labels(fits: Array, totals: Array) -> Array:
    """The labels from the best start among those that kept the most clusters."""
    kept = np.isfinite(fits[:, :, 0]).sum(axis=1)
    return fits[np.where(kept == kept.max(), totals, -np.inf).argmax()].argmax(axis=0)
