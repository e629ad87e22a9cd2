"""CONCOR (Breiger, Boorman and Arabie 1975): correlate the similarities until they are ±1, split, repeat."""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import (
    Array,
    centered,
    oriented,
    principal_axes,
    reciprocal,
    row_lengths,
    unit_rows,
)
from relstore.clusters.method import ALL_PAIRS_UP_TO, Groups, Method, Shape, Task, spread
from relstore.errors import TooLargeError
from relstore.similarity.solver.eigen import leading_span
from relstore.similarity.spaces.space import Space

_MOST_STEPS = 100
_EXACT_WIDTH = 512  # up to here, a whole decomposition in every step is affordable
_NO_VARIATION = 1e-12  # a mean square that is only rounding
_FADED = 1e-10  # an axis with this share of the leading one's mean square can never come back


class Concor(Method):
    def check(self, shape: Shape) -> None:
        if shape.size > ALL_PAIRS_UP_TO and (shape.hybrid or not shape.has_vectors):
            raise TooLargeError(
                f"--method concor correlates all pairs, and serves up to {ALL_PAIRS_UP_TO:,} entities "
                f"with this measure, not {shape.size:,}. Use --method kmeans or kmedoids."
            )

    def group(self, task: Task) -> Groups:
        members = task.space.members
        labels = np.zeros(len(members), np.int32)
        whole: set[int] = set()  # blocks that cannot be split
        # Level by level, as CONCOR does; within a level, the largest block first.
        depths = [0]
        while len(depths) < task.count and len(whole) < len(depths):
            sizes = np.bincount(labels)
            block = min(set(range(len(depths))) - whole, key=lambda b: (depths[b], -sizes[b], b))
            inside = np.flatnonzero(labels == block)
            side = _split(task.space, members[inside])
            if side.all() or not side.any():
                whole.add(block)
                continue
            labels[inside[side]] = len(depths)
            depths[block] += 1
            depths.append(depths[block])
        return Groups(spread(task.space, labels))


def _split(space: Space, block: Array) -> Array:
    """Each step keeps the correlations as rows @ rowsᵀ, whose rank falls fast."""
    if space.vectors is not None and (space.parts is None or len(block) > _EXACT_WIDTH):
        rows = space.vectors[block].astype(np.float64)
    else:
        similarities = space.submatrix(block, block)
        rows = _scaled(centered(similarities).T)
    for _ in range(_MOST_STEPS):
        axes, energy = _axes(centered(rows))
        if energy[0] < _NO_VARIATION:
            break
        kept = energy > _FADED * energy[0]
        rows = unit_rows(rows @ (axes[:, kept] * np.sqrt(energy[kept])).astype(rows.dtype)).astype(np.float64)
        if kept.sum() == 1:
            break
    return oriented(rows @ _axes(rows)[0][:, 0]) < 0


def _scaled(rows: Array) -> Array:
    return rows * reciprocal(row_lengths(rows), _NO_VARIATION**0.5)[:, None]


def _axes(rows: Array) -> tuple[Array, Array]:
    """Principal axes. Of very wide rows only the leading ones: each step squares the spectrum."""
    if rows.shape[1] <= _EXACT_WIDTH:
        return principal_axes(rows)
    span = np.random.default_rng(0).standard_normal((rows.shape[1], _EXACT_WIDTH // 2)).astype(rows.dtype)
    span = leading_span(lambda columns: rows.T @ (rows @ columns), span, steps=2)
    axes, energy = principal_axes(rows @ span)
    return span @ axes, energy
