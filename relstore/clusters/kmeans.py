"""k-means: many starts on a sample, then the best of them on everyone."""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import Array, sample_rows
from relstore._util.memory import require_memory
from relstore.clusters.lloyd import lloyd, seeded, spread_seeds
from relstore.clusters.method import Groups, Method, Task
from relstore.similarity.spaces.space import Space

_LEAST_SAMPLE, _MOST_SAMPLE = 1500, 8000
_BATCH_CELLS = 1_600_000


class KMeans(Method):
    def group(self, task: Task) -> Groups:
        return Groups(kmeans(task.space, task.count, task.seed))


def kmeans(space: Space, count: int, seed: int) -> Array:
    require_memory(24.0 * count * len(space), f"k-means with {count:,} clusters", "Ask for fewer --clusters.")
    linear, hybrid = space.linear(), space.uses_links
    sample = space.members[
        sample_rows(
            len(space.members),
            max(_LEAST_SAMPLE, 0 if hybrid else min(600 * count, _MOST_SAMPLE), 4 * count),
            seed,
        )
    ]
    local = linear.sampled(sample) if hybrid else linear.subset(sample)
    # A hybrid's prototypes reach beyond a sample, through the links, so its starts run on everyone.
    size = len(space) if hybrid else len(sample)
    starts = int(np.clip(_BATCH_CELLS // (count * size), 1, 32 if size <= 300 else 20 if count > 4 else 8))
    seeds = spread_seeds(local, count, starts, seed)
    if hybrid:
        members = seeded(np.where(seeds < 0, -1, sample[seeds]), size)
    else:
        scores, totals = lloyd(local.scorer(), seeded(seeds, size), local.defined, 60)
        members = np.zeros((1, count, len(space)), np.bool_)
        members[0, scores[_best(scores, totals)].argmax(axis=0), sample] = True
    scores, totals = lloyd(linear.scorer(), members, space.defined, 40 if len(space) < 100_000 else 15)
    return np.where(space.defined, scores[_best(scores, totals)].argmax(axis=0), -1)


def _best(scores: Array, totals: Array) -> int:
    """The best start among those that kept the most clusters."""
    kept = np.isfinite(scores[:, :, 0]).sum(axis=1)
    return int(np.where(kept == kept.max(), totals, -np.inf).argmax())
