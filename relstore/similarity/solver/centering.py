"""The mean that each half round takes from a mode's vectors."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from relstore._util.arrays import Array, centered, membership, reciprocal
from relstore.network.outline import Outline

# A part with fewer entities is one group, unless it is most of the table. Centring it would only set
# its members against each other.
_FEWEST_TO_CENTER = 30
_ROUNDING = 1e-9


class Centering:
    """Takes one mean from everyone, as the paper does, or each part's own, or none, as the outline asks."""

    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self.by_part = outline.centering == "parts" and any(
            parts.any() for parts in outline.components.values()
        )
        self.is_off = outline.centering == "none"

    def __call__(self, mode: str, vectors: Array) -> Array:
        if self.by_part:
            return vectors - self.part_means(mode, vectors)[self._outline.components[mode]]
        return vectors if self.is_off else centered(vectors)

    def part_means(self, mode: str, vectors: Array) -> Array:
        """A row for each part: the mean of its entities' vectors, or zeros if the part is not centred."""
        parts, count = self._outline.components[mode], len(self.centered_parts)
        shares = self.centered_parts * reciprocal(np.bincount(parts, minlength=count))
        sums = membership(parts, count, vectors.dtype).T @ vectors
        return (sums * shares[:, None]).astype(vectors.dtype)

    @cached_property
    def centered_parts(self) -> Array:
        """For each part, whether it is large and has variation, so that there may be camps within it."""
        parts = self._outline.components
        count = 1 + max(int(labels.max()) for labels in parts.values())
        sizes = {mode: np.bincount(labels, minlength=count) for mode, labels in parts.items()}
        varies = np.zeros(count, np.bool_)
        for relation in self._outline.relations:
            rows, margin = relation.row_mode, relation.margin(relation.row_mode)
            cells = sizes[rows] * sizes[relation.column_mode].astype(np.float64)
            sums, squares = (np.bincount(parts[rows], each, count) for each in (margin.sums, margin.squares))
            varies |= sums**2 < (1 - _ROUNDING) * squares * cells
        entities = np.sum(list(sizes.values()), axis=0)
        return varies & ((entities >= _FEWEST_TO_CENTER) | (2 * entities >= entities.sum()))
