"""The smooth hybrid: content summed over the links for several hops, to a depth that hidden links choose.

With X the centred content and S = D^-½ A D^-½ the links with self-loops, the result is the unit rows of

    (I + S + … + S^hops) X F  +  share · X

F stresses the directions of the content on which linked objects agree. The second term keeps what the
links know nothing about.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy import sparse

from relstore._util.arrays import (
    Array,
    column_sums,
    principal_axes,
    reciprocal,
    row_dots,
    row_lengths,
    scale_rows,
    unit_rows,
    with_values,
)

MOST_HOPS = 30
_MOST_DIMENSIONS = 256
# The cap stops one direction, such as language, from drowning the rest. The floor lets given hops act
# even where linked objects agree on nothing.
_CORRELATION_RANGE = (0.001, 0.8)

_FOLDS = 10
_ENOUGH_HIDDEN = 5000
_MOST_HIDDEN = 50_000
_TRIAL_DIMENSIONS = 32
_LEAST_ODDS_RATIO = 1.25
_LEAST_STANDARD_ERRORS = 3
_ENOUGH_OF_GAIN = 0.95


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
    """
    vectors = vectors.astype(np.float32, copy=False)
    width = vectors.shape[1]
    unchanged = Smoothed(vectors, 0, np.zeros(width, np.float32), np.eye(width, dtype=np.float32))
    if hops == 0 or not links.count_nonzero():
        return unchanged
    content = _Content.of(vectors)
    if content is None:
        return unchanged
    links = sparse.csr_array(links / links.max(), dtype=np.float32)
    links = links + links.T
    if hops is None:
        hops = _chosen_hops(content, links, seed)
    return _smoothed(content, links, hops) if hops else unchanged


def project(vectors: Array, center: Array, projection: Array) -> Array:
    """Where objects with this content and no links belong. A zero row stays zero."""
    return unit_rows((vectors - center) @ projection) * vectors.any(axis=1, keepdims=True)


@dataclass(frozen=True)
class _Content:
    """Centred content on its leading principal axes, each row scaled by how distinctive it is."""

    rows: Array
    present: Array
    center: Array
    axes: Array
    whitening: Array

    @classmethod
    def of(cls, vectors: Array) -> _Content | None:
        """None if the objects do not differ."""
        present = row_lengths(vectors) > 0
        count = max(int(present.sum()), 1)
        center = (column_sums(vectors) / count).astype(np.float32)
        rows = vectors - center
        rows[~present] = 0
        axes, energy = principal_axes(rows)
        variance = energy * len(rows) / count
        if variance.sum() < 1e-9:
            return None
        # Directions too faint to be measured on this many objects must not be blown up.
        ridge = 2 * variance.sum() / min(count, 10_000)
        whitening = ((variance[:_MOST_DIMENSIONS] + ridge) ** -0.5).astype(np.float32)
        axes = axes[:, :_MOST_DIMENSIONS]
        rows = rows @ axes
        # Distinctive content says more about its neighbours than middling content does.
        distance = row_lengths(rows * whitening)
        rows *= np.sqrt(distance / distance[present].mean())[:, None]
        return cls(rows, present, center, axes, whitening)


def _normalized(links: sparse.csr_array) -> sparse.csr_array:
    scale = reciprocal(np.sqrt(links.sum(axis=1)))
    return scale_rows(with_values(links, links.data * scale[links.indices]), scale)


def _step(links: sparse.csr_array) -> sparse.csr_array:
    """One hop. A linked object is also its own neighbour, with the mean weight of its links."""
    loops = links.sum(axis=1) * reciprocal(np.diff(links.indptr).astype(np.float32))
    return _normalized(links + sparse.diags_array(loops, format="csr"))


def _shared_directions(content: _Content, links: sparse.csr_array) -> tuple[Array, Array, Array]:
    """Directions of the whitened content as columns, their correlations across links, and their weights.

    These are the maximum autocorrelation factors of the content, the most correlated last.
    """
    covariance = content.rows.T @ (_normalized(links) @ content.rows) / content.present.sum()
    correlations, directions = np.linalg.eigh(covariance * np.outer(content.whitening, content.whitening))
    correlations = np.clip(correlations.astype(np.float64), *_CORRELATION_RANGE)
    # Near-copies that link to each other agree in every direction, which says nothing about groups.
    excess = np.maximum(correlations - np.median(correlations), correlations / 4)
    return directions, correlations, np.sqrt(excess / (1 - correlations) ** 3)


def _running_sums(rows: Array, step: sparse.csr_array) -> Iterator[Array]:
    """The sum over hops 0 to h, for h = 0, 1, …, written over `rows`."""
    term = rows
    while True:
        yield rows
        term = step @ term
        rows += term


def _smoothed(content: _Content, links: sparse.csr_array, hops: int) -> Smoothed:
    directions, correlations, weights = _shared_directions(content, links)
    stress = (content.whitening[:, None] * (directions * weights) @ directions.T).astype(np.float32)
    total = next(islice(_running_sums(content.rows @ stress, _step(links)), hops, None))
    # The less linked objects agree, the more an object's own content counts.
    share = float((1 - correlations[-1]) * _length(total) / _length(content.rows))
    total += share * content.rows
    projection = content.axes @ (stress + share * np.eye(len(stress), dtype=np.float32))
    return Smoothed(unit_rows(total), hops, content.center, projection)


def _length(rows: Array) -> float:
    return float(np.linalg.norm(row_lengths(rows).astype(np.float64)))


def _chosen_hops(content: _Content, links: sparse.csr_array, seed: int) -> int:
    """The fewest hops that bring nearly all of the best gain on hidden links, or 0 if links do not help."""
    pairs = sparse.triu(links, k=1, format="coo")
    # An end without content would gain from any hop, whatever the links are worth.
    testable = np.flatnonzero(content.present[pairs.row] & content.present[pairs.col])
    if len(testable) < _FOLDS:
        return 0
    testable = np.random.default_rng(seed).permutation(testable)
    # Clustered links predict each other from any content at all, so first ask if they join alike objects.
    sample = testable[:_MOST_HIDDEN]
    if not _beyond_luck(_agreement(content.rows[pairs.row[sample]], content.rows[pairs.col[sample]])):
        return 0
    folds = np.array_split(testable, _FOLDS)
    folds = folds[: -(-_ENOUGH_HIDDEN // len(folds[0]))]
    scores = np.hstack([_hidden_link_scores(content, pairs, fold[:_MOST_HIDDEN]) for fold in folds])
    means = scores.mean(axis=1, dtype=np.float64)
    best = int(means.argmax())
    # Odds put a rise from 0.05 and a rise from 0.95 on one scale.
    slight = means[best] * (1 - means[0]) <= _LEAST_ODDS_RATIO * means[0] * (1 - means[best])
    if slight or not _beyond_luck(scores[best] - scores[0]):
        return 0
    gains = means - means[0]
    return int(np.argmax(gains >= _ENOUGH_OF_GAIN * gains[best]))


def _hidden_link_scores(content: _Content, pairs: sparse.coo_array, hidden: Array) -> Array:
    """Depths by hidden links: how well a link's ends agree after smoothing over the other links."""
    values = pairs.data.copy()
    values[hidden] = 0
    kept = sparse.csr_array((values, pairs.coords), shape=pairs.shape)
    kept = kept + kept.T
    directions, _, weights = _shared_directions(content, kept)
    leading = (content.whitening[:, None] * directions * weights)[:, -_TRIAL_DIMENSIONS:]
    sums = islice(_running_sums(content.rows @ leading.astype(np.float32), _step(kept)), MOST_HOPS + 1)
    sources, targets = pairs.row[hidden], pairs.col[hidden]
    return np.array([_agreement(total[sources], total[targets]) for total in sums])


def _agreement(sources: Array, targets: Array) -> Array:
    """A score for each pair. The mean is the pairs' cosine less that of ends paired at random."""
    sources, targets = unit_rows(sources), unit_rows(targets)
    middle = (sources + targets).mean(axis=0) / 2
    return row_dots(sources - middle, targets - middle)


def _beyond_luck(scores: Array) -> bool:
    return bool(scores.mean() > _LEAST_STANDARD_ERRORS * scores.std() / len(scores) ** 0.5)
