"""Kovács's generalized similarity: objects are alike if they are tied to alike settings."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, reciprocal, row_lengths, unit_rows
from relstore._util.progress import Progress
from relstore.network.network import Network, with_ties
from relstore.network.outline import Outline
from relstore.network.relation import Margin
from relstore.similarity.measures.detail import Detail, check_modes
from relstore.similarity.measures.measure import Fit, Measure, Terms, largest_part_tied_to
from relstore.similarity.measures.positions import positions_of
from relstore.similarity.solver import operations
from relstore.similarity.solver.centering import Centering
from relstore.similarity.solver.limit import MAX_ROUNDS, solve_limit
from relstore.similarity.solver.rounds import affordable_width, solve_rounds
from relstore.similarity.solver.shards import ShardsFactory
from relstore.similarity.spaces.space import Space
from relstore.similarity.spaces.sparse_plus_thin import SparsePlusThin
from relstore.similarity.spaces.vectors import Vectors


class Generalized(Measure):
    needs_variation = True
    caps_parts = True

    def check(self, sizes: Sequence[int]) -> None:
        if self.options.rounds is not None:
            affordable_width(
                [min(sizes)], sum(sizes), self.options.rounds, self.options.dimensions, np.float32
            )

    def fit(self, outline: Outline, shards: ShardsFactory, progress: Progress) -> Fit:
        check_modes(self.options, outline.modes)
        if self.options.rounds is None:
            most = self.options.max_rounds or MAX_ROUNDS
            solution = solve_limit(
                outline, seed=self.options.seed, max_rounds=most, shards=shards, progress=progress
            )
        else:
            solution = solve_rounds(
                outline,
                self.options.rounds,
                dimensions=self.options.dimensions,
                seed=self.options.seed,
                shards=shards,
                progress=progress,
            )
        vectors = {mode: solution.vectors[mode].astype(np.float32, copy=False) for mode in outline.modes}
        positions = positions_of(outline, vectors, solution.firmness, self.options)
        for mode, own in vectors.items():
            own *= Detail.of(self.options, mode).lengths(outline.ties(mode))[:, None]
        return Fit(
            vectors=vectors,
            positions=positions,
            bases=solution.previous,
            rounds=solution.rounds,
            converged=solution.converged,
            exact=solution.exact,
            error=solution.error,
        )

    def space(self, outline: Outline, fit: Fit, mode: str) -> Space:
        margins = [relation.margin(mode) for relation in outline.touching(mode)]
        thin = Vectors(fit.vectors[mode], outline.components[mode], self._extents(margins))
        detail = Detail.of(self.options, mode)
        if not detail.overlap:
            return thin
        return SparsePlusThin(detail.direct(with_ties(outline).rows_of(mode), thin.vectors), thin)

    def _extents(self, margins: Sequence[Margin]) -> Array | None:
        """The root mean square of each entity's answers, as deviations from the settings' means."""
        if self.options.absent == "zero":
            return None
        ties = np.sum([margin.ties for margin in margins], axis=0)
        return np.sqrt(sum(margin.squares for margin in margins) * reciprocal(ties)).astype(np.float32)

    def place(self, outline: Outline, fit: Fit, mode: str, rows: list[sparse.csr_array]) -> Space:
        margins = [Margin.of(matrix, outline.centering != "none") for matrix in rows]
        shard = [
            operations.RelationRows.of(matrix, margin, relation.weight, np.float64)
            for matrix, margin, relation in zip(rows, margins, outline.touching(mode), strict=True)
        ]
        detail = Detail.of(self.options, mode)
        vectors = operations.embed(shard, _bases(outline, fit, mode))[0].astype(np.float32)
        vectors *= detail.lengths(np.sum([margin.ties for margin in margins], axis=0))[:, None]
        components = largest_part_tied_to(outline, outline.components, mode, rows)
        thin = Vectors(vectors, components, self._extents(margins))
        if not detail.overlap:
            return thin
        return SparsePlusThin(detail.direct(outline.side_by_side(mode, rows), vectors), thin)

    def terms(self, network: Network, fit: Fit, mode: str, entity: int) -> Terms:
        columns, vectors, offset = [], [], 0
        for relation, basis in zip(network.touching(mode), _bases(network, fit, mode), strict=True):
            row = relation.rows_of(mode)[[entity]]
            varies = relation.margin(mode).varies[entity]
            scale = relation.weight * varies * reciprocal(row_lengths(row @ basis))
            columns.append(row.indices + offset)
            vectors.append(basis[row.indices] * (row.data * scale)[:, None])
            offset += len(basis)
        stacked, own = np.concatenate(vectors), fit.vectors[mode][[entity]]
        stacked *= row_lengths(own) * reciprocal(row_lengths(stacked.sum(axis=0)[None]))
        detail = Detail.of(self.options, mode)
        direct = detail.direct(network.rows_of(mode)[[entity]], own).rows.data if detail.overlap else None
        return Terms(np.concatenate(columns), stacked, direct)


def _bases(outline: Outline, fit: Fit, mode: str) -> list[Array]:
    """For each of the mode's relations, the centred vectors from which its own were made."""
    # The mode without a basis was updated first, then the others in order. Each saw the
    # new vectors of those before it, and the previous round's of those after it.
    order = sorted(outline.modes, key=fit.bases.__contains__)
    centering, bases = Centering(outline), []
    for other in (relation.other(mode) for relation in outline.touching(mode)):
        later = order.index(other) > order.index(mode)
        seen = fit.bases[other] if later else unit_rows(fit.vectors[other])
        bases.append(centering(other, seen.astype(np.float64)))
    return bases
