"""The number of groups: the one whose k-means clusters have the best silhouette on a sample."""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import sample_rows
from relstore.clusters.lloyd import lloyd, seeded, spread_seeds
from relstore.clusters.quality import distances, silhouettes
from relstore.similarity.spaces.space import Space

# Beyond 12, or once sharp groups are found, a range is tried only if the best number so far is at the top
# of the one before.
_RANGES = (range(2, 7), range(7, 13), range(13, 21), range(21, 31))
_USUALLY_TRIED = 12
_SHARP = 0.9


def choose_count(space: Space, seed: int) -> int:
    # Large tables can afford a larger sample, and are more likely to have many groups.
    size = int(np.clip(len(space.members) // 20, 500, 1500))
    sample = space.members[sample_rows(len(space.members), size, seed)]
    if len(sample) < 2:
        return len(sample)
    local, gaps = space.sampled(sample), distances(space.submatrix(sample, sample))
    starts = 6 if len(sample) <= 150 else 2
    best, best_silhouette = 1, -np.inf
    seeds = np.empty((starts, 0), np.int64)
    for tried in _RANGES:
        counts = [count for count in tried if count < max(len(sample), 3)]
        settled = tried[0] > _USUALLY_TRIED or best_silhouette > _SHARP
        if not counts or (settled and best < tried[0] - 2):
            break
        if counts[-1] > seeds.shape[1]:
            seeds = spread_seeds(local, max(counts[-1], _USUALLY_TRIED), starts, seed)
        first = [np.where(np.arange(counts[-1]) < count, seeds[:, : counts[-1]], -1) for count in counts]
        scores, totals = lloyd(local.scorer(), seeded(np.concatenate(first), len(sample)), local.defined, 12)
        for number in range(len(counts)):
            labels = scores[number * starts + totals[number * starts :][:starts].argmax()].argmax(axis=0)
            found = np.count_nonzero(np.bincount(labels))
            silhouette = silhouettes(gaps, labels).mean() if found > 1 else -np.inf
            if silhouette > best_silhouette + 1e-6:
                best, best_silhouette = int(found), silhouette
    return best
