"""Connected components, and the order in which groups are numbered."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array

_MOST_FLOOD_STEPS = 8  # real tables are a few steps across; a longer one is left to the general search


def table_parts(matrix: sparse.csr_array) -> tuple[Array, Array]:
    """The connected part of each row and of each column of a table, numbered from 0, largest first.

    >>> [parts.tolist() for parts in table_parts(sparse.csr_array([[1, 0], [0, 1], [0, 1]]))]
    [[1, 0, 0], [1, 0]]
    """
    height, width = matrix.shape
    labels = largest_first(components_of(as_graph(matrix, 0, height, height + width)))
    return labels[:height], labels[height:]


def largest_part_by_row(rows: sparse.csr_array, column_parts: Array) -> Array:
    """For each new row, the largest of the parts that it has ties into."""
    ties, largest = rows.tocoo(), np.full(rows.shape[0], column_parts.max())
    np.minimum.at(largest, ties.row, column_parts[ties.col])
    return largest


def as_graph(matrix: sparse.csr_array, first_row: int, first_column: int, nodes: int) -> sparse.csr_array:
    """The pattern of `matrix` within a square graph, where its rows and its columns start at these nodes."""
    starts = np.pad(matrix.indptr, (first_row, nodes - first_row - matrix.shape[0]), mode="edge")
    ones = np.ones(matrix.nnz, np.float32)
    return sparse.csr_array((ones, matrix.indices + int(first_column), starts), shape=(nodes, nodes))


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
    """Renumber groups from 0 by falling size, then by first member. Negative labels stay.

    >>> largest_first(np.array([0, 5, 5, -1, 2])).tolist()
    [1, 0, 0, -1, 2]
    """
    members = np.flatnonzero(labels >= 0)
    sizes = np.bincount(labels[members])
    first = np.full(len(sizes), len(labels))
    first[labels[members[::-1]]] = members[::-1]
    numbers = np.full(len(sizes) + 1, -1, np.int32)
    numbers[np.lexsort((first, -sizes))] = np.arange(len(sizes))
    return numbers[labels]
