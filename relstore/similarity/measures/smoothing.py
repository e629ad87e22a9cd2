"""The smooth hybrid: content summed over the links for several hops, to a depth that hidden links choose.

With X the centred content and S = D^-½ A D^-½ the links with self-loops, the result is the unit rows of

    (I + S + … + S^hops) X F  +  share · X

F stresses the directions of the content on which linked objects agree. The second term keeps what the
links know nothing about.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, row_lengths, unit_rows
from relstore.similarity.measures.diffusion import Content, one_hop, running_sums, shared_directions
from relstore.similarity.measures.hops import chosen_hops


@dataclass(frozen=True)
class Smoothed:
    """Unit rows, zero where no content reaches, and the map that places an object without links."""

    vectors: Array
    hops: int
    center: Array
    projection: Array


def smooth(vectors: Array, links: sparse.csr_array, *, hops: int | None, seed: int) -> Smoothed:
    """Smooth unit content `vectors` over `links`. A zero row is an object without content.

    Links have positive weights and count in both directions. `hops=None` chooses the depth from the data.
    With no hops the content comes back unchanged.

    >>> content = np.array([[1, 0], [0, 1], [0, 0]])
    >>> third_to_first = sparse.csr_array(([1.0], ([2], [0])), shape=(3, 3))
    >>> smoothed = smooth(content, third_to_first, hops=1, seed=0).vectors
    >>> bool(smoothed[2] @ smoothed[0] > 0.99)
    True
    """
    vectors = vectors.astype(np.float32, copy=False)
    width = vectors.shape[1]
    unchanged = Smoothed(vectors, 0, np.zeros(width, np.float32), np.eye(width, dtype=np.float32))
    if hops == 0 or not links.count_nonzero():
        return unchanged
    content = Content.of(vectors)
    if content is None:
        return unchanged
    links = sparse.csr_array(links / links.max(), dtype=np.float32)
    links = links + links.T
    if hops is None:
        hops = chosen_hops(content, links, seed)
    return _smoothed(content, links, hops) if hops else unchanged


def project(vectors: Array, center: Array, projection: Array) -> Array:
    """Where objects with this content and no links belong. A zero row stays zero."""
    return unit_rows((vectors - center) @ projection) * vectors.any(axis=1, keepdims=True)


def _smoothed(content: Content, links: sparse.csr_array, hops: int) -> Smoothed:
    directions, correlations, weights = shared_directions(content, links)
    stress = (content.whitening[:, None] * (directions * weights) @ directions.T).astype(np.float32)
    total = next(islice(running_sums(content.rows @ stress, one_hop(links)), hops, None))
    # The less linked objects agree, the more an object's own content counts.
    share = float((1 - correlations[-1]) * _length(total) / _length(content.rows))
    total += share * content.rows
    projection = content.axes @ (stress + share * np.eye(len(stress), dtype=np.float32))
    return Smoothed(unit_rows(total), hops, content.center, projection)


def _length(rows: Array) -> float:
    return float(np.linalg.norm(row_lengths(rows).astype(np.float64)))
