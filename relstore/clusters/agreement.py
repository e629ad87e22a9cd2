"""How well clusters agree with known labels."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array


def agreement(truth: Array, clusters: Array) -> dict[str, float]:
    """F-measure (Larsen and Aone), accuracy under the best one-to-one matching, NMI and adjusted Rand index.

    `truth` and `clusters` give each entity a label of any kind.

    >>> agreement(np.array(["a", "a", "b", "b"]), np.array([1, 1, 1, 2]))["accuracy"]
    0.75
    """
    rows, columns = (np.unique(labels, return_inverse=True)[1] for labels in (truth, clusters))
    table = sparse.coo_array((np.ones(len(rows)), (rows, columns))).tocsr().tocoo()
    total, classes, groups = len(rows), np.bincount(rows) * 1.0, np.bincount(columns) * 1.0
    best_f = np.zeros(len(classes))
    np.maximum.at(best_f, table.row, 2 * table.data / (classes[table.row] + groups[table.col]))
    entropies = _entropy(classes) + _entropy(groups)
    together, by_class, by_group = (_pairs(counts) for counts in (table.data, classes, groups))
    chance = by_class * by_group / max(total * (total - 1) / 2, 1)
    room = (by_class + by_group) / 2 - chance
    return {
        "f_measure": float(classes @ best_f / total),
        "accuracy": _matched(table) / total,
        "nmi": max(2 * (entropies - _entropy(table.data)) / entropies, 0.0) if entropies else 1.0,
        "adjusted_rand": (together - chance) / room if room else 1.0,
    }


def _entropy(counts: Array) -> float:
    shares = counts / counts.sum()
    return float(-(shares * np.log(shares)).sum())


def _pairs(counts: Array) -> float:
    return float((counts * (counts - 1)).sum() / 2)


def _matched(table: sparse.coo_array) -> float:
    from scipy.optimize import linear_sum_assignment

    counts = table.toarray()
    return float(counts[linear_sum_assignment(counts, maximize=True)].sum())
