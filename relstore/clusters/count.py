"""The number of groups, for methods that need to be told: the best silhouette of k-means on a sample."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from relstore._util.arrays import Array, sample_rows
from relstore._util.threads import single_threaded_blas
from relstore.clusters.lloyd import lloyd, seeded, spread_seeds
from relstore.clusters.quality import ROUNDING, distances, silhouettes
from relstore.similarity.spaces.space import Space

MOST_GROUPS = 200  # that a method makes of its own accord: nobody reads more

# Beyond 12, or once sharp groups are found, a range is tried only if the best number so far is one of the
# last two before it.
_RANGES = (range(2, 7), range(7, 13), range(13, 21), range(21, 31))
_USUALLY_TRIED = 12
_SHARP = 0.9
# Large tables can afford a larger sample, and are more likely to have many groups.
_SAMPLED_ONE_IN, _LEAST_SAMPLE, _MOST_SAMPLE = 20, 500, 1500
_TINY_SAMPLE = 150  # up to here, more starts cost next to nothing
_STEPS = 12  # enough to rank the numbers, if not to finish the clusters
_CLEAR_GAIN = 0.2  # between two samples of one table, the gap to a perfect score varies by less


def best_count(scores: Mapping[int, float]) -> int:
    """The number of groups with the best score: of equals the first, and 1 if none could be tried."""
    best = max(scores.values(), default=0)
    return next((count for count, score in scores.items() if score >= best - ROUNDING), 1)


def clearly_better(score: float, other: float) -> bool:
    """Whether `score` closes enough of the gap from `other` to a perfect 1 to be worth changing groups for."""
    return score - other > _CLEAR_GAIN * (1 - other) + ROUNDING


@single_threaded_blas()
def silhouettes_by_count(space: Space, seed: int) -> dict[int, float]:
    """The mean silhouette of k-means on a sample, for each number of groups that is worth trying."""
    sample = count_sample(space, seed)
    if len(sample) < 2:
        return {}
    local, gaps = space.sampled(sample), distances(space.submatrix(sample, sample))
    starts = 6 if len(sample) <= _TINY_SAMPLE else 2
    scores: dict[int, float] = {}
    seeds = np.empty((starts, 0), np.int64)
    for tried in _RANGES:
        counts = [count for count in tried if count < max(len(sample), 3)]
        enough = tried[0] > _USUALLY_TRIED or max(scores.values(), default=0) > _SHARP
        if not counts or (enough and best_count(scores) < tried[0] - 2):
            break
        if counts[-1] > seeds.shape[1]:
            seeds = spread_seeds(local, max(counts[-1], _USUALLY_TRIED), starts, seed)
        for labels in _kmeans_for_each(local, counts, seeds):
            found = int(np.count_nonzero(np.bincount(labels)))  # copies can leave a cluster empty
            if found > 1:
                scores[found] = max(float(silhouettes(gaps, labels).mean()), scores.get(found, -1))
    return scores


def count_sample(space: Space, seed: int) -> Array:
    size = int(np.clip(len(space.members) // _SAMPLED_ONE_IN, _LEAST_SAMPLE, _MOST_SAMPLE))
    return space.members[sample_rows(len(space.members), size, seed)]


def _kmeans_for_each(space: Space, counts: list[int], seeds: Array) -> list[Array]:
    """For each count, the labels from the best row of `seeds`. All of them run at once."""
    starts, most = len(seeds), counts[-1]
    firsts = [np.where(np.arange(most) < count, seeds[:, :most], -1) for count in counts]
    fits, totals = lloyd(space.scorer(), seeded(np.concatenate(firsts), len(space)), space.defined, _STEPS)
    winners = totals.reshape(len(counts), starts).argmax(axis=1) + starts * np.arange(len(counts))
    return list(fits[winners].argmax(axis=1))
