"""Whether a table is so long and thin that a linear system on its ties can be solved directly."""

from __future__ import annotations

import numpy as np
from scipy import sparse

# A band is thin if all its ties are this near the diagonal. Its factors then take about as much room as an
# iterative solver's own vectors.
THIN_BAND = 300
_FEW_CYCLES = 1000  # factors fill only among the ends of these
_LONG = 10  # a table has this many times more rows and columns than its band is wide, or than it has cycles


def is_a_thin_band(matrix: sparse.csr_array) -> bool:
    """Whether rows and columns can be put in an order like that of a chain, a ring or a grid."""
    if max(np.diff(matrix.indptr).max(), np.bincount(matrix.indices).max()) > THIN_BAND:
        return False
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    graph = sparse.block_array([[None, matrix], [matrix.T, None]], format="csr")
    places = np.argsort(reverse_cuthill_mckee(graph, symmetric_mode=True))
    sources, targets = graph.tocoo().coords
    return bool(np.abs(places[sources] - places[targets]).max() <= min(THIN_BAND, len(places) // _LONG))


def has_sparse_factors(matrix: sparse.csr_array) -> bool:
    """Whether the table is nearly a tree, or a thin band."""
    cycles = matrix.nnz - sum(matrix.shape)
    return cycles <= min(_FEW_CYCLES, sum(matrix.shape) // _LONG) or is_a_thin_band(matrix)
