"""Tables that might have been observed in place of the real one."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse

from relstore._util.arrays import with_values
from relstore.network.network import Network
from relstore.network.relation import Relation


def resampled_ties(ties: Network, mode: str, random: np.random.Generator) -> Network:
    """The same entities of `mode`, with those of every other mode drawn with replacement: the same
    senators on another sample of votes."""
    picks = {
        other: np.sort(random.integers(size, size=size))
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
    """Each link as many times as a sample with replacement would hold it: none, once, twice and so on."""
    listed = links if directed else sparse.triu(links, format="csr")
    drawn = with_values(listed, listed.data * random.poisson(size=listed.nnz)).copy()
    drawn.eliminate_zeros()
    return drawn if directed else drawn + drawn.T
