"""Lloyd's iteration on any space, for many starts at once.

A cluster is a row of weights over the entities, so its mean is never formed, and one code
serves vectors, sparse rows and hybrids. Arrays are starts × clusters × entities.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from relstore._util.arrays import Array, reciprocal, row_dots
from relstore.similarity.spaces.hybrid import Hybrid
from relstore.similarity.spaces.space import Space

# From rows of weights that sum to 1, to how well each entity fits each of those clusters.
Scorer = Callable[[Array], Array]


def nearest_mean(space: Space) -> Scorer:
    def score(weights: Array) -> Array:
        scores = space.mix(weights)
        scores -= row_dots(scores, weights)[:, None] / 2
        return scores

    return score


def nama(space: Hybrid, known: int | None = None) -> Scorer:
    """k-means-NAMA: c·s(x, μ) + (1 − c)/2 · [s(x, ν) + s(m, μ)], with s the cosine of the content.

    μ is the members' mean content, m an object's mean over its neighbours, and ν the members' mean m.
    Content is measured from the mean of the first `known` objects, by default all. From the origin, every
    noisy m is nearest to the largest cluster, which then swallows the others.
    """
    content, walk, share = space.content, space.walk, space.content_weight
    has = content.defined.astype(np.float32)
    middle = has * (np.arange(len(has)) < (known or len(has))).astype(np.float32)
    middle /= max(middle.sum(), 1)
    to_middle = content.mix(middle[None])[0]

    def per_length(squares: Array, to_mean: Array, mass: Array) -> Array:
        squares = squares - 2 * mass * to_mean + mass**2 * (to_middle @ middle)
        return reciprocal(np.sqrt(np.maximum(squares, 0)), 1e-3).astype(np.float32)

    per_own = per_length(has, to_middle, has)
    per_mean = per_length(content.mixed_squares(walk), walk @ to_middle, walk @ has)

    def cosines(weights: Array) -> Array:
        weights = weights - (weights @ has)[:, None] * middle
        scores = content.mix(weights)
        scores -= (scores @ middle)[:, None] * has
        scores *= reciprocal(np.sqrt(np.maximum(row_dots(scores, weights), 0)), 1e-6)[:, None]
        return scores

    def score(weights: Array) -> Array:
        to_content = cosines(weights)
        context = cosines(weights @ walk) * per_own + (walk @ to_content.T).T * per_mean
        return share * to_content * per_own + (1 - share) / 2 * context

    return score


def scorer(space: Space, known: int | None = None) -> Scorer:
    return nama(space, known) if isinstance(space, Hybrid) else nearest_mean(space)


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
        moved = np.array([np.count_nonzero(change) for change in best != members])
        done = (moved <= size // 1000) | (step == most_steps - 1)
        final[active[done]] = scores[done]
        members, active = best[~done], active[~done]
        if not len(active):
            break
    return final, final.max(axis=1) @ defined.astype(np.float64)


def spread_seeds(space: Space, count: int, starts: int, seed: int) -> Array:
    """Greedy k-means++: `count` far-apart entities for each start, or -1 once all the rest are copies."""
    random, size = np.random.default_rng(seed), len(space)
    everyone, each = np.arange(size), np.arange(starts)
    own = space.pairs(everyone, everyone)
    tries = 2 + int(np.log(count))
    seeds = np.full((starts, count), -1)
    gaps = np.full((starts, size), 4, np.float32)
    for number in range(count):
        running = np.cumsum(gaps, axis=1)
        draws = random.random((starts, tries if number else 1), np.float32) * running[:, -1:]
        picks = np.minimum(
            [np.searchsorted(running[start], draws[start], "right") for start in each], size - 1
        )
        distances = own[picks.ravel(), None] + own - 2 * space.submatrix(picks.ravel())
        distances[distances < 1e-6] = 0
        after = np.minimum(distances.reshape(starts, -1, size), gaps[:, None])
        best = (after @ np.ones(size, np.float32)).argmin(axis=1)
        seeds[:, number] = np.where(running[:, -1] > 0, picks[each, best], -1)
        gaps = after[each, best]
    return seeds


def seeded(seeds: Array, size: int) -> Array:
    """Each seed as the only member of its cluster."""
    return seeds[:, :, None] == np.arange(size)
