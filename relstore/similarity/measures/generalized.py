"""Kovács's generalized similarity: objects are alike if they are tied to alike settings."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, centered, oriented, reciprocal, row_lengths, sample_rows
from relstore._util.progress import Progress
from relstore.network.network import Network
from relstore.network.outline import Outline
from relstore.network.relation import Margin
from relstore.options.solve import Options
from relstore.similarity.measures.measure import Fit, Measure, Terms, largest_part_tied_to
from relstore.similarity.solver import operations
from relstore.similarity.solver.eigen import leading_eigenvectors
from relstore.similarity.solver.limit import MAX_ROUNDS, solve_limit
from relstore.similarity.solver.rounds import affordable_width, solve_rounds
from relstore.similarity.solver.shards import ShardsFactory
from relstore.similarity.spaces.vectors import Vectors


class Generalized(Measure):
    needs_variation = True
    caps_parts = True

    def check(self, sizes: Sequence[int], options: Options) -> None:
        if options.rounds is not None:
            affordable_width([min(sizes)], sum(sizes), options.rounds, options.dimensions, np.float32)

    def fit(self, network: Outline, options: Options, shards: ShardsFactory, progress: Progress) -> Fit:
        if options.rounds is None:
            most = options.max_rounds or MAX_ROUNDS
            solution = solve_limit(
                network, seed=options.seed, max_rounds=most, shards=shards, progress=progress
            )
        else:
            solution = solve_rounds(
                network,
                options.rounds,
                dimensions=options.dimensions,
                seed=options.seed,
                shards=shards,
                progress=progress,
            )
        vectors = {mode: solution.vectors[mode].astype(np.float32, copy=False) for mode in network.modes}
        axis = _leading_axis(vectors[network.modes[0]])
        return Fit(
            vectors=vectors,
            positions={mode: solution.firmness[mode] * (vectors[mode] @ axis) for mode in vectors},
            bases=solution.previous,
            rounds=solution.rounds,
            converged=solution.converged,
            exact=solution.exact,
            error=solution.error,
        )

    def space(self, network: Outline, fit: Fit, mode: str) -> Vectors:
        return Vectors(fit.vectors[mode], network.components[mode])

    def place(self, network: Outline, fit: Fit, mode: str, rows: list[sparse.csr_array]) -> Vectors:
        relations = network.touching(mode)
        shard = [
            operations.RelationRows.of(matrix, Margin.of(matrix), relation.weight, np.float64)
            for matrix, relation in zip(rows, relations, strict=True)
        ]
        vectors = operations.embed(shard, _bases(network, fit, mode))[0]
        components = largest_part_tied_to(network, network.components, mode, rows)
        return Vectors(vectors.astype(np.float32), components)

    def terms(self, network: Network, fit: Fit, mode: str, entity: int) -> Terms:
        columns, vectors, offset = [], [], 0
        for relation, basis in zip(network.touching(mode), _bases(network, fit, mode), strict=True):
            row = relation.rows_of(mode)[[entity]]
            scale = relation.weight * reciprocal(row_lengths(row @ basis)) * Margin.of(row).varies
            columns.append(row.indices + offset)
            vectors.append(basis[row.indices] * (row.data * scale)[:, None])
            offset += len(basis)
        stacked = np.concatenate(vectors)
        return Terms(np.concatenate(columns), stacked * reciprocal(row_lengths(stacked.sum(axis=0)[None])))


def _bases(network: Outline, fit: Fit, mode: str) -> list[Array]:
    """For each of the mode's relations, the centred vectors from which its own were made."""
    # The mode without a basis was updated first, then the others in order. Each saw the
    # new vectors of those before it, and the previous round's of those after it.
    order = sorted(network.modes, key=fit.bases.__contains__)
    others = [relation.other(mode) for relation in network.touching(mode)]
    seen = [
        fit.bases[other] if order.index(other) > order.index(mode) else fit.vectors[other] for other in others
    ]
    return [centered(vectors.astype(np.float64)) for vectors in seen]


def _leading_axis(vectors: Array) -> Array:
    """The direction along which the vectors are longest, turned so that the same data gives the same sign."""
    some = vectors[sample_rows(len(vectors), 50_000)]
    axis = leading_eigenvectors(lambda x: some.T @ (some @ x), some.shape[1], 1, some.dtype)[1][:, 0]
    along = some @ axis
    return axis if oriented(along) is along else -axis
