"""The steps of smoothing: whitened content, the directions on which linked objects agree, and sums over hops."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from relstore._util.arrays import (
    Array,
    column_sums,
    principal_axes,
    reciprocal,
    row_lengths,
    scale_columns,
    scale_rows,
)

_MOST_DIMENSIONS = 256  # the work grows with their square
_NO_VARIANCE = 1e-9
# Variances are raised by this many times their total over the number of objects, which is counted only so far.
_RIDGE, _ENOUGH_OBJECTS = 2, 10_000
# The cap stops one direction, such as language, from drowning the rest. The floor lets given hops act
# even where linked objects agree on nothing.
_CORRELATION_RANGE = (0.001, 0.8)
_LEAST_EXCESS = 0.25  # of a direction's correlation counts, however ordinary it is


@dataclass(frozen=True)
class Content:
    """Centred content on its leading principal axes, each row scaled by how distinctive it is."""

    rows: Array
    present: Array
    center: Array
    axes: Array
    whitening: Array

    @classmethod
    def of(cls, vectors: Array) -> Content | None:
        """None if the objects do not differ."""
        present = row_lengths(vectors) > 0
        count = max(int(present.sum()), 1)
        center = (column_sums(vectors) / count).astype(np.float32)
        rows = vectors - center
        rows[~present] = 0
        axes, energy = principal_axes(rows)
        variance = energy * len(rows) / count
        if variance.sum() < _NO_VARIANCE:
            return None
        # Directions too faint to be measured on this many objects must not be blown up.
        ridge = _RIDGE * variance.sum() / min(count, _ENOUGH_OBJECTS)
        whitening = ((variance[:_MOST_DIMENSIONS] + ridge) ** -0.5).astype(np.float32)
        axes = axes[:, :_MOST_DIMENSIONS]
        rows = rows @ axes
        # Distinctive content says more about its neighbours than middling content does.
        distance = row_lengths(rows * whitening)
        rows *= np.sqrt(distance / distance[present].mean())[:, None]
        return cls(rows, present, center, axes, whitening)


def _normalized(links: sparse.csr_array) -> sparse.csr_array:
    scale = reciprocal(np.sqrt(links.sum(axis=1)))
    return scale_rows(scale_columns(links, scale), scale)


def one_hop(links: sparse.csr_array) -> sparse.csr_array:
    """One hop. A linked object is also its own neighbour, with the mean weight of its links."""
    loops = links.sum(axis=1) * reciprocal(np.diff(links.indptr).astype(np.float32))
    return _normalized(links + sparse.diags_array(loops, format="csr"))


def shared_directions(content: Content, links: sparse.csr_array) -> tuple[Array, Array, Array]:
    """Directions of the whitened content as columns, their correlations across links, and their weights.

    These are the maximum autocorrelation factors of the content, the most correlated last.
    """
    covariance = content.rows.T @ (_normalized(links) @ content.rows) / content.present.sum()
    correlations, directions = np.linalg.eigh(covariance * np.outer(content.whitening, content.whitening))
    correlations = np.clip(correlations.astype(np.float64), *_CORRELATION_RANGE)
    # Near-copies that link to each other agree in every direction, which says nothing about groups.
    excess = np.maximum(correlations - np.median(correlations), _LEAST_EXCESS * correlations)
    return directions, correlations, np.sqrt(excess / (1 - correlations) ** 3)


def running_sums(rows: Array, step: sparse.csr_array) -> Iterator[Array]:
    """The sum over hops 0 to h, for h = 0, 1, …, written over `rows`."""
    term = rows
    while True:
        yield rows
        term = step @ term
        rows += term
