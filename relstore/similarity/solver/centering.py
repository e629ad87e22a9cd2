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
        self.is_off = outline.centering == "none"
        # Whether there are several parts, and no common mean through which they act on each other.
        self.keeps_parts_apart = outline.centering != "whole" and any(
            map(np.any, outline.components.values())
        )
        self.by_part = self.keeps_parts_apart and not self.is_off

    def __call__(self, mode: str, vectors: Array) -> Array:
        if self.by_part:
            numbers = self.numbers(mode)
            sums = membership(numbers, self.count, vectors.dtype).T @ vectors
            return vectors - self.means(mode, sums).astype(vectors.dtype)[numbers]
        return vectors if self.is_off else centered(vectors)

    @property
    def count(self) -> int:
        """How many parts are centred."""
        return int(self.centered_parts.sum())

    def numbers(self, mode: str) -> Array:
        """Each entity's part, counted among those that are centred, or -1."""
        numbers = np.where(self.centered_parts, np.cumsum(self.centered_parts) - 1, -1)
        return numbers.astype(np.int32)[self._outline.components[mode]]

    def means(self, mode: str, sums: Array) -> Array:
        """From each centred part's sum of vectors to its mean. A last row of zeros serves the number -1."""
        sizes = np.bincount(self._outline.components[mode], minlength=len(self.centered_parts))
        return np.pad(sums * reciprocal(sizes[self.centered_parts])[:, None], ((0, 1), (0, 0)))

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
