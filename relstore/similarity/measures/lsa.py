"""Latent semantic analysis: cosines after a truncated singular value decomposition."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, reciprocal, row_lengths
from relstore._util.memory import require_memory
from relstore._util.progress import Progress
from relstore.network.network import Network, with_ties
from relstore.network.outline import Outline
from relstore.similarity.measures.measure import Fit, Measure, Terms
from relstore.similarity.measures.singular import NOISE, axes_by_part, other_side
from relstore.similarity.solver.shards import ShardsFactory
from relstore.similarity.spaces.vectors import Vectors

_BYTES_PER_CELL = 24.0  # of the vectors: the solver holds three of them in float64
# A row that lies outside the kept dimensions leaves only the solver's error, which has no direction.
_LEAST_SHARE_OF_ROW = 1e-6


class Lsa(Measure):
    """An entity's vector is its row times a basis, scaled to length 1."""

    default_dimensions = 100  # the usual advice for text

    def check(self, sizes: Sequence[int]) -> None:
        dimensions = self.options.dimensions or self.default_dimensions
        require_memory(
            _BYTES_PER_CELL * min(dimensions, sum(sizes) - max(sizes)) * sum(sizes),
            f"{self.options.measure.upper()} in {dimensions:,} dimensions",
            "Pass fewer --dimensions.",
        )

    def fit(self, outline: Outline, shards: ShardsFactory, progress: Progress) -> Fit:
        ties, dimensions = with_ties(outline), self.options.dimensions or self.default_dimensions
        progress("Decomposing", None)
        # One decomposition serves both sides of a single relation.
        decomposed = ties.modes[:1] if len(ties.relations) == 1 else ties.modes
        bases = {mode: self.decompose(ties.rows_of(mode), dimensions) for mode in decomposed}
        vectors = {mode: embed(ties.rows_of(mode), self.basis(ties, bases, mode)) for mode in ties.modes}
        return Fit(vectors=vectors, bases=bases)

    def decompose(self, matrix: sparse.csr_array, dimensions: int) -> Array:
        """The basis for the rows of `matrix`: the leading axes, in whichever parts they lie."""
        found = list(axes_by_part(matrix, dimensions))
        squares = np.concatenate([axes.squares.ravel() for axes in found])
        kept = np.argsort(-squares, kind="stable")[:dimensions]
        kept = kept[squares[kept] >= NOISE * squares.max()]
        starts = np.cumsum([0, *(axes.squares.size for axes in found)])
        basis = np.zeros((matrix.shape[1], len(kept)))
        for dimension, place in enumerate(kept):
            batch = int(np.searchsorted(starts, place, side="right")) - 1
            axes = found[batch]
            part, axis = np.unravel_index(place - starts[batch], axes.squares.shape)
            basis[axes.columns[part], dimension] = axes.vectors[part, :, axis]
        return basis

    def basis_for_columns(self, matrix: sparse.csr_array, basis_for_rows: Array) -> Array:
        return other_side(matrix, basis_for_rows)

    def basis(self, outline: Outline, bases: dict[str, Array], mode: str) -> Array:
        if mode in bases:
            return bases[mode]
        first = outline.modes[0]
        return self.basis_for_columns(with_ties(outline).rows_of(first), bases[first])

    def space(self, outline: Outline, fit: Fit, mode: str) -> Vectors:
        return Vectors(fit.vectors[mode])

    def place(self, outline: Outline, fit: Fit, mode: str, rows: list[sparse.csr_array]) -> Vectors:
        return Vectors(embed(outline.side_by_side(mode, rows), self.basis(outline, fit.bases, mode)))

    def terms(self, network: Network, fit: Fit, mode: str, entity: int) -> Terms:
        row, basis = network.rows_of(mode)[[entity]], self.basis(network, fit.bases, mode)
        shares = row.data * reciprocal(row_lengths(row @ basis))
        return Terms(row.indices, basis[row.indices] * shares[:, None])


def embed(matrix: sparse.csr_array, basis: Array) -> Array:
    vectors, floor = matrix @ basis, _LEAST_SHARE_OF_ROW * np.sqrt(matrix.power(2).sum(axis=1))
    vectors *= reciprocal(row_lengths(vectors), floor)[:, None]
    return vectors.astype(np.float32)
