"""Content and links together: which space each `--hybrid` makes."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, scale_rows, unit_rows
from relstore.network.network import Links
from relstore.options.solve import Options
from relstore.similarity.measures.smoothing import Smoothed, project, smooth
from relstore.similarity.spaces.hybrid import Hybrid
from relstore.similarity.spaces.space import Space, separate_parts
from relstore.similarity.spaces.vectors import Vectors

_SAMPLED_PAIRS = 20_000  # enough for a mean to two decimals
_CONTENT_WEIGHT = 0.5  # Witsenburg's own choice


def smooth_content(content: Space, links: Links, options: Options) -> Smoothed:
    vectors = content.broad().vectors
    assert vectors is not None
    return smooth(vectors, links.matrix, hops=options.hops, seed=options.seed)


def linked_space(
    content: Space,
    links: sparse.csr_array,
    components: Array | None,
    options: Options,
    smoothed: Smoothed | None,
) -> Space:
    """`components` are those of ties and links together, where the measure caps similarities across them."""
    if smoothed:
        return Vectors(smoothed.vectors, components) if smoothed.hops else content
    weight = _CONTENT_WEIGHT if options.content_weight is None else options.content_weight
    space = Hybrid(content, links, 0.0 if options.hybrid == "context" else weight)
    space.parts = None if components is None else separate_parts(components, space.defined)
    return space


def links_with_new(links: sparse.csr_array, known: Array) -> sparse.csr_array:
    """The links, followed by those of objects to be placed: of its own row in `known`, or none for -1."""
    own = scale_rows(links[np.maximum(known, 0)], known >= 0)
    own.eliminate_zeros()
    extended = sparse.vstack([links, own], format="csr")
    extended.resize(extended.shape[0], extended.shape[0])
    return extended


def smoothed_with_new(
    space: Space, smoothed: Smoothed, content: Space, parts: Array, same_as: Array
) -> Space:
    """`space`, followed by objects to be placed by their `content`, or where `same_as` names their own row."""
    if not smoothed.hops:
        return space.extended(content)
    assert content.embedding is not None
    vectors = project(unit_rows(content.embedding), smoothed.center, smoothed.projection).astype(np.float32)
    vectors[same_as >= 0] = smoothed.vectors[same_as[same_as >= 0]]
    return space.extended(Vectors(vectors, parts))


def link_agreement(content: Space, links: Links) -> tuple[float, float] | None:
    """The mean content similarity of linked pairs and of random pairs, on samples."""
    pairs = links.matrix.tocoo()
    usable = np.flatnonzero(content.defined[pairs.row] & content.defined[pairs.col])
    if not len(usable):
        return None
    random = np.random.default_rng(0)
    chosen = usable if len(usable) <= _SAMPLED_PAIRS else random.choice(usable, _SAMPLED_PAIRS)
    left, right = random.choice(content.members, (2, _SAMPLED_PAIRS))
    linked = content.pairs(pairs.row[chosen], pairs.col[chosen])
    return float(linked.mean()), float(content.pairs(left, right)[left != right].mean())
