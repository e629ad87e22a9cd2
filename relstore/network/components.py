"""Connected components, and the order in which groups are numbered."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array

_MOST_FLOOD_STEPS = 8


def components_of(pattern: sparse.csr_array) -> Array:
    """A label for each node of a square matrix, whose positive entries join nodes in both directions.

    Most tables are one large part and a few crumbs. Flooding finds the large part with a few products,
    several times faster than the general search, which then has only the crumbs to do.
    """
    hub = np.diff(pattern.indptr).argmax()
    reached = np.zeros(pattern.shape[0], np.bool_)
    reached[hub] = reached[pattern.indices[pattern.indptr[hub] : pattern.indptr[hub + 1]]] = True
    for _ in range(_MOST_FLOOD_STEPS):
        before = np.count_nonzero(reached)
        reached |= pattern @ reached.astype(np.float32) > 0
        reached |= pattern.T @ reached.astype(np.float32) > 0
        if np.count_nonzero(reached) in (before, len(reached)):
            break
    else:
        reached[:] = False
    labels, rest = np.zeros(len(reached), np.int32), np.flatnonzero(~reached)
    if not len(rest):
        return labels
    crumbs = pattern[rest][:, rest]
    if crumbs.nnz:
        from scipy.sparse.csgraph import connected_components

        labels[rest] = 1 + connected_components(crumbs, directed=False)[1]
    else:
        labels[rest] = 1 + np.arange(len(rest))
    return labels


def largest_first(labels: Array) -> Array:
    """Renumber groups from 0 by falling size, then by first member. Negative labels stay."""
    members = np.flatnonzero(labels >= 0)
    sizes = np.bincount(labels[members])
    first = np.full(len(sizes), len(labels))
    first[labels[members[::-1]]] = members[::-1]
    numbers = np.full(len(sizes) + 1, -1, np.int32)
    numbers[np.lexsort((first, -sizes))] = np.arange(len(sizes))
    return numbers[labels]
