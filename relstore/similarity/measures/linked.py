"""Content and links together: which space each `--hybrid` makes."""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import Array
from relstore.network.network import Links
from relstore.options.solve import Options
from relstore.similarity.measures.smoothing import Smoothed, smooth
from relstore.similarity.spaces.hybrid import Hybrid
from relstore.similarity.spaces.space import Space, separate_parts
from relstore.similarity.spaces.vectors import Vectors


def without_content(content: Space, size: int) -> Space:
    """`content`, followed by undefined entities up to `size`."""
    return content if size == len(content) else content.extended(content.blank(size - len(content)))


def smooth_content(content: Space, links: Links, options: Options) -> Smoothed:
    assert isinstance(content, Vectors)
    return smooth(content.vectors, links.matrix, hops=options.hops, seed=options.seed)


def linked_space(
    content: Space, links: Links, components: Array, options: Options, smoothed: Smoothed | None
) -> Space:
    """`components` are those of ties and links together. They part entities only if the content's do."""
    capped = isinstance(content, Vectors) and content.components is not None
    if smoothed:
        if smoothed.hops == 0:
            return content
        return Vectors(smoothed.vectors, components if capped else None)
    weight = (
        0.0
        if options.hybrid == "context"
        else 0.5
        if options.content_weight is None
        else options.content_weight
    )
    space = Hybrid(content, links.matrix, float(weight))
    space.parts = separate_parts(components, space.defined) if capped else None
    return space


def link_agreement(content: Space, links: Links) -> tuple[float, float] | None:
    """The mean content similarity of linked pairs and of random pairs, on samples."""
    pairs = links.matrix.tocoo()
    usable = np.flatnonzero(content.defined[pairs.row] & content.defined[pairs.col])
    if not len(usable):
        return None
    random = np.random.default_rng(0)
    chosen = usable if len(usable) <= 20_000 else random.choice(usable, 20_000)
    left, right = random.choice(content.members, (2, 20_000))
    linked = content.pairs(pairs.row[chosen], pairs.col[chosen])
    return float(linked.mean()), float(content.pairs(left, right)[left != right].mean())
