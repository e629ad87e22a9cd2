"""Latent semantic analysis: cosines after a truncated singular value decomposition."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, reciprocal, row_lengths
from relstore._util.memory import require_memory
from relstore._util.progress import Progress
from relstore._util.threads import in_threads, single_threaded_blas
from relstore.network.network import Network, with_ties
from relstore.network.outline import Outline
from relstore.options.solve import Options
from relstore.similarity.measures.measure import Fit, Measure, Terms
from relstore.similarity.solver.eigen import leading_eigenvectors
from relstore.similarity.solver.shards import ShardsFactory, even_shards
from relstore.similarity.spaces.vectors import Vectors

_DEFAULT_DIMENSIONS = 100


class Lsa(Measure):
    def check(self, sizes: Sequence[int], options: Options) -> None:
        dimensions = options.dimensions or _DEFAULT_DIMENSIONS
        require_memory(
            24.0 * min(dimensions, sum(sizes) - max(sizes)) * sum(sizes),
            f"LSA in {dimensions:,} dimensions",
            "Pass fewer --dimensions.",
        )

    def fit(self, network: Outline, options: Options, shards: ShardsFactory, progress: Progress) -> Fit:
        network, dimensions = with_ties(network), options.dimensions or _DEFAULT_DIMENSIONS
        progress("Decomposing", None)
        # One decomposition serves both sides of a single relation.
        decomposed = network.modes[:1] if len(network.relations) == 1 else network.modes
        bases = {mode: _right_vectors(network.rows_of(mode), dimensions) for mode in decomposed}
        vectors = {
            mode: _embed(network.rows_of(mode), _basis(network, bases, mode)) for mode in network.modes
        }
        return Fit(vectors=vectors, bases=bases)

    def space(self, network: Outline, fit: Fit, mode: str) -> Vectors:
        return Vectors(fit.vectors[mode])

    def place(self, network: Outline, fit: Fit, mode: str, rows: list[sparse.csr_array]) -> Vectors:
        return Vectors(_embed(network.side_by_side(mode, rows), _basis(network, fit.bases, mode)))

    def terms(self, network: Network, fit: Fit, mode: str, entity: int) -> Terms:
        row, basis = network.rows_of(mode)[[entity]], _basis(network, fit.bases, mode)
        return Terms(
            row.indices, basis[row.indices] * (row.data * reciprocal(row_lengths(row @ basis)))[:, None]
        )


def _basis(network: Outline, bases: dict[str, Array], mode: str) -> Array:
    if mode in bases:
        return bases[mode]
    return _other_side(with_ties(network).rows_of(network.modes[0]), bases[network.modes[0]])


def _other_side(matrix: sparse.sparray, vectors: Array) -> Array:
    """The left singular vectors that go with these right ones."""
    scaled = matrix @ vectors
    scaled *= reciprocal(row_lengths(scaled.T))
    return scaled


def _embed(matrix: sparse.csr_array, basis: Array) -> Array:
    vectors = matrix @ basis
    # A row that lies outside the kept dimensions leaves only the solver's error, which has no direction.
    vectors *= reciprocal(row_lengths(vectors), 1e-6 * np.sqrt(matrix.power(2).sum(axis=1)))[:, None]
    return vectors.astype(np.float32)


def _right_vectors(matrix: sparse.csr_array, dimensions: int) -> Array:
    if matrix.shape[0] < matrix.shape[1]:
        return _other_side(matrix.T, _right_vectors(matrix.T.tocsr(), dimensions))
    pieces = [matrix[rows] for rows in even_shards(np.diff(matrix.indptr))]

    def gram(vectors: Array) -> Array:
        return np.sum(list(in_threads(lambda piece: piece.T @ (piece @ vectors), pieces)), axis=0)

    with single_threaded_blas():
        values, vectors = leading_eigenvectors(
            gram, matrix.shape[1], min(dimensions, matrix.shape[1]), tolerance=1e-8
        )
    return np.ascontiguousarray(vectors[:, values >= 1e-12 * values[0]])
