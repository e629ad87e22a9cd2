"""Blocks: the cells between a cluster of rows and a cluster of columns."""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import Array, membership
from relstore.clusters.grouping import Clustering
from relstore.network.relation import SummedTies


def block_means(relation: SummedTies, rows: Clustering, columns: Clustering) -> Array:
    """The mean value in each block, absent cells included. NaN for a block without cells."""
    # Objects that have links but no ties come after those of the relation.
    row_groups, column_groups = (
        membership(clustering.labels[:size], clustering.count, np.float64).T.tocsr()
        for clustering, size in zip((rows, columns), relation.shape, strict=True)
    )
    sums = (relation.group_sums(relation.row_mode, row_groups) @ column_groups.T).toarray()
    cells = np.outer(row_groups.sum(axis=1), column_groups.sum(axis=1))
    return np.divide(sums, cells, out=np.full(cells.shape, np.nan), where=cells > 0)
