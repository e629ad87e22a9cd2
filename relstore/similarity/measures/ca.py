"""Correspondence analysis: LSA of how far each cell departs from what its row and column totals would give.

The basis holds the columns' standard coordinates. A row's principal coordinates are their mean, weighted by
its values. Each connected part is analysed alone, or the leading axes would only tell the parts apart.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, membership, reciprocal, scale_columns, scale_rows, with_values
from relstore._util.progress import Progress
from relstore.errors import InputError
from relstore.network.components import largest_part_by_row, table_parts
from relstore.network.network import with_ties
from relstore.network.outline import Outline
from relstore.similarity.measures.lsa import Lsa, embed
from relstore.similarity.measures.measure import Fit
from relstore.similarity.measures.singular import NOISE, axes_by_part
from relstore.similarity.solver.shards import ShardsFactory
from relstore.similarity.spaces.vectors import Vectors


class CorrespondenceAnalysis(Lsa):
    caps_parts = True
    # Its axes are nearly equally long, so the noise of later ones soon outweighs the first.
    default_dimensions = 20

    def fit(self, outline: Outline, shards: ShardsFactory, progress: Progress) -> Fit:
        ties = with_ties(outline)
        for relation in ties.relations:
            _refuse_negative(relation.matrix, repr(relation.name))
        fit = super().fit(ties, shards, progress)
        first_axes = {mode: basis[:, :1] for mode, basis in fit.bases.items()}
        positions = {
            mode: _position(ties.rows_of(mode), self.basis(ties, first_axes, mode)) for mode in ties.modes
        }
        return replace(fit, positions=positions)

    def decompose(self, matrix: sparse.csr_array, dimensions: int) -> Array:
        totals = matrix.sum(axis=0)
        scaled = scale_rows(matrix, reciprocal(np.sqrt(matrix.sum(axis=1))))
        scaled = scale_columns(scaled, reciprocal(np.sqrt(totals)))
        # The first axis of each part has singular value 1, and is only its mean profile.
        found = list(axes_by_part(scaled, dimensions + 1))
        width = max(int((axes.squares[:, 1:] > NOISE).sum(axis=1).max()) for axes in found)
        basis = np.zeros((matrix.shape[1], max(width, 1)))
        for axes in found:
            real = axes.squares[:, 1 : width + 1] > NOISE
            masses = totals[axes.columns] / totals[axes.columns].sum(axis=1, keepdims=True)
            standard = axes.vectors[..., 1 : width + 1] * real[:, None] / np.sqrt(masses)[..., None]
            basis[axes.columns, : real.shape[1]] = standard * _signs(standard)
            basis[axes.columns[~real.any(axis=1)], 0] = 1  # where all rows have one profile, they are alike
        return basis

    def basis_for_columns(self, matrix: sparse.csr_array, basis_for_rows: Array) -> Array:
        """The rows' standard coordinates: their principal ones, scaled to a mean square of 1 in each part."""
        principal = _principal(matrix, basis_for_rows)
        return principal * reciprocal(np.sqrt(_mean_in_part(matrix, principal**2)))

    def space(self, outline: Outline, fit: Fit, mode: str) -> Vectors:
        return Vectors(fit.vectors[mode], table_parts(with_ties(outline).rows_of(mode))[0])

    def place(self, outline: Outline, fit: Fit, mode: str, rows: list[sparse.csr_array]) -> Vectors:
        """The parts have axes of their own, so only the ties into one part count: the largest."""
        matrix = outline.side_by_side(mode, rows)
        _refuse_negative(matrix, "The table of new ties")
        parts = table_parts(with_ties(outline).rows_of(mode))[1]
        cells, own = matrix.tocoo(), largest_part_by_row(matrix, parts)
        inside = with_values(matrix, matrix.data * (parts[cells.col] == own[cells.row]))
        return Vectors(embed(inside, self.basis(outline, fit.bases, mode)), own)


def _refuse_negative(matrix: sparse.csr_array, what: str) -> None:
    if matrix.data.min(initial=0) < 0:
        raise InputError(
            f"{what} has negative values, and --measure ca needs counts or other amounts. Give each answer "
            "a setting of its own with ingest --levels, or keep one sign with --where 'value > 0'."
        )


def _principal(matrix: sparse.csr_array, basis: Array) -> Array:
    return (matrix @ basis) * reciprocal(matrix.sum(axis=1))[:, None]


def _position(matrix: sparse.csr_array, first_axis: Array) -> Array:
    """The first principal coordinate. Its mean is 0 already, except in a part whose rows are all alike."""
    principal = _principal(matrix, first_axis)
    return (principal - _mean_in_part(matrix, principal))[:, 0]


def _mean_in_part(matrix: sparse.csr_array, values: Array) -> Array:
    """For each row, the mean of `values` over the rows of its part, weighted by their totals."""
    parts, totals = table_parts(matrix)[0], matrix.sum(axis=1)
    members = membership(parts, parts.max() + 1, np.float64).T
    return ((members @ (values * totals[:, None])) * reciprocal(members @ totals)[:, None])[parts]


def _signs(axes: Array) -> Array:
    """For parts × columns × axes: the signs that make positive the first column that is well off the middle."""
    sizes = np.abs(axes)
    first = np.argmax(sizes >= sizes.max(axis=1, keepdims=True) / 2, axis=1, keepdims=True)
    return np.sign(np.take_along_axis(axes, first, axis=1))
