"""Lloyd's iteration on any space, for many starts at once.

A cluster is a row of weights over the entities, so its mean is never formed, and one code
serves vectors, sparse rows and hybrids. Arrays are starts × clusters × entities.
"""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import Array, chunks, membership, reciprocal, scale_rows
from relstore.clusters.quality import CELLS_AT_ONCE, ROUNDING
from relstore.similarity.spaces.space import Scorer, Space

SETTLED_ONE_IN = 2000  # once no more entities than this move, further steps change nothing that matters
_FARTHEST = 4  # the squared distance between opposite unit vectors


def lloyd(score: Scorer, members: Array, defined: Array, most_steps: int) -> tuple[Array, Array]:
    """Each start's final scores and their total, from a boolean array of first members.

    A cluster without members stays empty, so starts may have different numbers of clusters.
    """
    starts, _, size = members.shape
    final, active = np.empty(members.shape, np.float32), np.arange(starts)
    everyone = bool(defined.all())
    for step in range(most_steps):
        weights = members.astype(np.float32)
        sizes = weights @ np.ones(size, np.float32)
        weights *= reciprocal(sizes)[:, :, None]
        if sizes.all():
            scores = score(weights.reshape(-1, size)).reshape(members.shape)
        else:
            scores = np.full(members.shape, -np.inf, np.float32)
            scores[sizes > 0] = score(weights[sizes > 0])
        best = scores == scores.max(axis=1, keepdims=True)
        if not everyone:
            best &= defined
        # An entity that moves changes two cells.
        changed = np.array([np.count_nonzero(change) for change in best != members])
        done = (changed <= 2 * size // SETTLED_ONE_IN) | (step == most_steps - 1)
        final[active[done]] = scores[done]
        members, active = best[~done], active[~done]
        if not len(active):
            break
    return final, final.max(axis=1) @ defined.astype(np.float64)


def best_fits(score: Scorer, labels: Array) -> Array:
    """For every entity, the group of `labels` that it fits best. A few groups are scored at a time."""
    groups = membership(labels, labels.max() + 1).T.tocsr()
    groups = scale_rows(groups, reciprocal(groups.sum(axis=1)))
    best, best_fit = np.zeros(len(labels), np.int32), np.full(len(labels), -np.inf, np.float32)
    for batch in chunks(groups.shape[0], CELLS_AT_ONCE // len(labels)):
        for group, fit in enumerate(score(groups[batch].toarray()), batch.start):
            np.copyto(best, group, where=fit > best_fit)
            np.maximum(best_fit, fit, out=best_fit)
    return best


def spread_seeds(space: Space, count: int, starts: int, seed: int) -> Array:
    """Greedy k-means++: `count` far-apart entities for each start, or -1 once all the rest are copies."""
    random, size = np.random.default_rng(seed), len(space)
    everyone, each_start = np.arange(size), np.arange(starts)
    squared_lengths = space.pairs(everyone, everyone)
    tries = 2 + int(np.log(count))  # Arthur and Vassilvitskii's number of candidates for each seed
    seeds = np.full((starts, count), -1)
    gaps = np.full((starts, size), _FARTHEST, np.float32)  # squared distances to the nearest seed so far
    for number in range(count):
        # Draw candidates in proportion to their gaps, and keep the one that leaves the smallest gaps.
        running = np.cumsum(gaps, axis=1)
        draws = random.random((starts, tries if number else 1), np.float32) * running[:, -1:]
        drawn = [np.searchsorted(running[start], draws[start], "right") for start in each_start]
        candidates = np.minimum(drawn, size - 1)
        flat = candidates.ravel()
        distances = squared_lengths[flat, None] + squared_lengths - 2 * space.submatrix(flat)
        distances[distances < ROUNDING] = 0
        gaps_after = np.minimum(distances.reshape(starts, -1, size), gaps[:, None])
        best = (gaps_after @ np.ones(size, np.float32)).argmin(axis=1)
        seeds[:, number] = np.where(running[:, -1] > 0, candidates[each_start, best], -1)
        gaps = gaps_after[each_start, best]
    return seeds


def seeded(seeds: Array, size: int) -> Array:
    """Each seed as the only member of its cluster."""
    return seeds[:, :, None] == np.arange(size)
