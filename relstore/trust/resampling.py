"""Tables with a part of the ties left out.

Drawing with replacement would do for positions, but not for clusters: a repeated setting is a pattern of its
own, and groups that were found almost perfectly then seem to fall apart.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse

from relstore._util.arrays import with_values, without_zeros
from relstore.network.network import Network
from relstore.network.relation import Relation

# On planted groups, clusters overlap those of this much of the table about as well as they do the true ones.
KEPT = 0.75


def resampled_ties(ties: Network, mode: str, random: np.random.Generator) -> Network:
    """The same entities of `mode`, with a sample of every other mode: all senators, on some of the votes."""
    picks = {
        other: np.sort(random.choice(size, max(int(KEPT * size), 1), replace=False))
        for other, size in ties.sizes.items()
        if other != mode
    }

    def resampled(relation: Relation) -> Relation:
        matrix = relation.matrix
        if relation.row_mode in picks:
            matrix = matrix[picks[relation.row_mode]]
        if relation.column_mode in picks:
            matrix = matrix[:, picks[relation.column_mode]]
        return replace(relation, matrix=matrix.sorted_indices())

    return replace(ties, relations=tuple(map(resampled, ties.relations)))


def resampled_links(links: sparse.csr_array, directed: bool, random: np.random.Generator) -> sparse.csr_array:
    """The same nodes, with a sample of the links."""
    listed = links if directed else sparse.triu(links, format="csr")
    drawn = without_zeros(with_values(listed, listed.data * (random.random(listed.nnz) < KEPT)))
    return drawn if directed else drawn + drawn.T
