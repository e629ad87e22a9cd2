"""k-means-NAMA, Witsenburg's rule for assigning objects under a hybrid similarity.

An object's score for a cluster is c·s(x, μ) + (1 − c)/2 · [s(x, ν) + s(m, μ)], where s is the cosine of the
content, x the object's content, m its mean over its links, μ the members' mean x, and ν their mean m.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, reciprocal, row_dots
from relstore.similarity.spaces.space import Scorer, Space

# Shorter than this, a vector is rounding error in float32, and has no direction.
_SHORTEST_OBJECT = 1e-3
_SHORTEST_MEAN = 1e-6


def nama(content: Space, walk: sparse.csr_array, content_weight: float, known: int | None) -> Scorer:
    """`walk` has each object's links, with weights that sum to 1.

    Content is measured from the mean of the first `known` objects, by default all. From the origin, every
    noisy m is nearest to the largest cluster, which then swallows the others.
    """
    has_content = content.defined.astype(np.float32)
    middle = has_content.copy()
    middle[known or len(middle) :] = 0
    middle /= max(middle.sum(), 1)
    to_middle = content.mix(middle[None])[0]

    def per_length(squares: Array, products_with_middle: Array, mass: Array) -> Array:
        """1 over each vector's distance from the middle."""
        squares = squares - 2 * mass * products_with_middle + mass**2 * (to_middle @ middle)
        return reciprocal(np.sqrt(np.maximum(squares, 0)), _SHORTEST_OBJECT).astype(np.float32)

    everyone = np.arange(len(content))
    per_own = per_length(content.pairs(everyone, everyone), to_middle, has_content)
    per_mean = per_length(content.mixed_squares(walk), walk @ to_middle, walk @ has_content)

    def along_means(weights: Array) -> Array:
        """Everyone's centred content, projected on the direction of each group's centred mean."""
        weights = weights - (weights @ has_content)[:, None] * middle
        scores = content.mix(weights)
        scores -= (scores @ middle)[:, None] * has_content
        scores *= reciprocal(np.sqrt(np.maximum(row_dots(scores, weights), 0)), _SHORTEST_MEAN)[:, None]
        return scores

    def score(weights: Array) -> Array:
        to_content = along_means(weights)
        context = along_means(weights @ walk) * per_own + (walk @ to_content.T).T * per_mean
        return content_weight * to_content * per_own + (1 - content_weight) / 2 * context

    return score
