"""Leave out entities with few ties."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from relstore._util.arrays import Array, with_values
from relstore.errors import TooFewEntitiesError
from relstore.network.network import Network


def well_tied(network: Network, least: int) -> tuple[Network, dict[str, Array]]:
    """The largest part in which every entity has `least` ties, and the rows that it keeps of each mode."""
    patterns = [with_values(r.matrix, (r.matrix.data != 0).astype(np.int32)) for r in network.relations]
    kept = {mode: np.ones(size, np.bool_) for mode, size in network.sizes.items()}
    matrix = network.relations[0].matrix
    # Unless a network is one directed table, every link stands in it both ways round.
    undirected = network.one_mode and (len(patterns) > 1 or not (matrix != matrix.T).nnz)
    while True:
        ties = {mode: np.zeros(size, np.int64) for mode, size in network.sizes.items()}
        for relation, pattern in zip(network.relations, patterns, strict=True):
            ties[relation.row_mode] += pattern @ kept[relation.column_mode]
            ties[relation.column_mode] += pattern.T @ kept[relation.row_mode]
        if network.one_mode:
            outgoing, incoming = ties.values()
            ties = dict.fromkeys(ties, outgoing if undirected else outgoing + incoming)
        left = {mode: kept[mode] & (ties[mode] >= least) for mode in kept}
        if not all(rows.any() for rows in left.values()):
            raise TooFewEntitiesError(f"--min-ties {least} leaves nothing to compare. Pass a smaller number.")
        if all(np.array_equal(left[mode], kept[mode]) for mode in kept):
            break
        kept = left
    rows = {mode: np.flatnonzero(mask) for mode, mask in kept.items()}
    relations = [
        replace(r, matrix=r.matrix[rows[r.row_mode]][:, rows[r.column_mode]]) for r in network.relations
    ]
    return replace(network, relations=tuple(relations)), rows
