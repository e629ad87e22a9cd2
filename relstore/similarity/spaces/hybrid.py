"""Witsenburg's contextual and combined similarity, over any content.

With K the content similarity, P the row-normalised links and Q = cI + (1 − c)P, the combined similarity
is (K Qᵀ + Q K) / 2. The contextual one is the case c = 0.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from relstore._util.arrays import (
    Array,
    chunks,
    dense,
    membership,
    reciprocal,
    row_dots,
    row_hashes,
    row_lengths,
    scale_rows,
)
from relstore.similarity.spaces.nama import nama
from relstore.similarity.spaces.space import STRIPE_CELLS, Factors, Profiles, Scorer, Space

_SMALL_PART = 256  # entities, all of whose pairs are few


class Hybrid(Space):
    uses_links = True

    def __init__(self, content: Space, links: sparse.csr_array, content_weight: float) -> None:
        self.content, self.links, self.content_weight = content, links, content_weight
        degrees = links.sum(axis=1)
        # An object with no links is its own only neighbour.
        walk = scale_rows(links, reciprocal(degrees)) + sparse.diags_array((degrees == 0) * 1.0)
        self.walk = sparse.csr_array(walk, dtype=np.float32)
        blend = content_weight * sparse.eye_array(len(degrees)) + (1 - content_weight) * walk
        self.blend = sparse.csr_array(blend, dtype=np.float32)
        self.blend.eliminate_zeros()
        self.defined = content.defined | (self.blend @ content.defined > 0)

    @cached_property
    def _blended(self) -> Array:
        return self.blend @ self.content.vectors

    @cached_property
    def _plain(self) -> Array:
        """The objects whose pairs are plain dot products: they and their links are in the main part."""
        if self.content.vectors is None:
            return np.zeros(len(self), np.bool_)
        if self.content.parts is None:
            return np.ones(len(self), np.bool_)
        return ~self._outside_main_part & (self.blend @ self._outside_main_part == 0)

    @property
    def _outside_main_part(self) -> Array:
        return (self.content.parts != 0) & self.content.defined

    def submatrix(self, rows: Array, columns: Array | None = None) -> Array:
        others = np.arange(len(self)) if columns is None else columns
        if self.content.vectors is None:
            if columns is None:
                return (
                    (self.blend @ self.content.submatrix(rows).T).T + self.content.mix(self.blend[rows])
                ) / 2
            return self._submatrix_by_links(rows, columns)
        own, blended = self.content.vectors, self._blended
        wanted = slice(None) if columns is None else columns
        values = (own[rows] / 2) @ blended[wanted].T
        values += (blended[rows] / 2) @ own[wanted].T
        if self.content.parts is not None:
            odd_rows, odd_columns = ~self._plain[rows], ~self._plain[others]
            values[odd_rows] = self._submatrix_by_links(rows[odd_rows], others)
            values[:, odd_columns] = self._submatrix_by_links(rows, others[odd_columns])
        return values

    def _submatrix_by_links(self, rows: Array, columns: Array) -> Array:
        def toward(rows: Array, columns: Array) -> Array:
            weights = self.blend[rows].tocsc()
            used = np.flatnonzero(np.diff(weights.indptr))
            total = np.zeros((len(rows), len(columns)), np.float32)
            for batch in chunks(len(used), STRIPE_CELLS // len(columns)):
                total += weights[:, used[batch]] @ self.content.submatrix(used[batch], columns)
            return total

        if len(rows) == 0 or len(columns) == 0:
            return np.zeros((len(rows), len(columns)), np.float32)
        one_way = toward(rows, columns)
        return (one_way + (one_way if rows is columns else toward(columns, rows)).T) / 2

    def _pairs(self, left: Array, right: Array) -> Array:
        values = np.empty(len(left), np.float32)
        if self.content.vectors is not None:
            own, blended = self.content.vectors, self._blended
            values = (row_dots(own[left], blended[right]) + row_dots(blended[left], own[right])) / 2
        odd = ~(self._plain[left] & self._plain[right])
        if odd.any():
            values[odd] = (self._toward(left[odd], right[odd]) + self._toward(right[odd], left[odd])) / 2
        return values

    def _toward(self, left: Array, right: Array) -> Array:
        """The weighted mean content similarity of each `left[i]` with the blend of `right[i]`."""
        distinct, groups = np.unique(right, return_inverse=True)
        return self.content.mixed_pairs(self.blend[distinct], groups, left)

    @property
    def cells_per_entity(self) -> int:
        links = 1 if self.content.vectors is not None else self.blend.nnz // len(self) + 1
        return 2 * links * self.content.cells_per_entity

    def mix(self, weights: Array | sparse.csr_array) -> Array:
        return (
            dense(self.blend @ self.content.mix(weights).T).T + self.content.mix(weights @ self.blend)
        ) / 2

    def scorer(self, known: int | None = None) -> Scorer:
        return nama(self.content, self.walk, self.content_weight, known)

    def link_terms(self, a: int, b: int) -> tuple[Array, Array, Array]:
        """Each of the two against the objects that the other links to."""
        from_a, from_b = self.walk[[a]], self.walk[[b]]
        left = np.concatenate([np.full(from_b.nnz, a), from_a.indices])
        right = np.concatenate([from_b.indices, np.full(from_a.nnz, b)])
        weights = np.concatenate([from_b.data, from_a.data]) * (1 - self.content_weight) / 2
        return left, right, weights * self.content.pairs(left, right)

    def profiles(self) -> Profiles:
        return replace(self.content.profiles(), blend=self.blend)

    def linear(self) -> Hybrid:
        content = self.content.linear()
        return self if content is self.content else Hybrid(content, self.links, self.content_weight)

    def fingerprints(self) -> Array:
        distinct, kinds = np.unique(self.content.fingerprints(), return_inverse=True)
        own = membership(kinds, len(distinct))
        return row_hashes(sparse.hstack([own, self.blend @ own], format="csr"))

    def factors(self) -> Factors:
        """[X, QX] / 2 against [QX, X], for each term X of the content.

        The cap leaves the members of a small part alike only to each other, whatever their vectors say.
        So each such part has a sparse column in place of its vectors.
        """
        content, parts = self.content.factors(), self.content.parts
        vectors = content.thin[0].astype(np.float32, copy=False) if content.thin else None
        columns = [content.sparse[0].astype(np.float32, copy=False)] if content.sparse else []
        rough = content.rough if parts is None else self._outside_main_part
        if parts is not None and vectors is not None:
            in_small_part = self._outside_main_part & (np.bincount(parts)[parts] <= _SMALL_PART)
            if in_small_part.any():
                own_part = membership(np.where(in_small_part, parts, -1), parts.max() + 1)
                columns.append(scale_rows(own_part, row_lengths(vectors)))
                vectors = vectors * ~in_small_part[:, None]
        return Factors(
            None if vectors is None else self._both_ways(vectors, np.hstack),
            self._both_ways(_side_by_side(columns), _side_by_side) if columns else None,
            None if rough is None else rough | (self.blend @ rough > 0),
        )

    def _both_ways(self, own: Any, join: Callable[[list[Any]], Any]) -> tuple[Any, Any]:
        blended = self.blend @ own
        left = join([own, blended])
        left /= 2
        return left, join([blended, own])


def _side_by_side(matrices: list[sparse.csr_array]) -> sparse.csr_array:
    return sparse.hstack(matrices, "csr")
