"""The chance of each tie, from the two margins alone."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, membership, reciprocal

_CLASSES_PER_DOUBLING = 8  # entities whose numbers of ties are within 9% saturate alike
_FITTING_ROUNDS = 40


class Expectation:
    """The table `rows @ core @ columns.T`, which has the given margins and no groups.

    The product of the margins would expect more than one tie where two hubs meet, and that misfit would pass
    for a pattern. So a tie has the chance 1 − exp(−ab), with a rate a for its row and b for its column.
    """

    def __init__(self, by_row: Array, by_column: Array) -> None:
        (self.rows, heights, row_ties), (self.columns, widths, column_ties) = map(
            _classes, (by_row, by_column)
        )
        row_rates, column_rates = (ties / np.sqrt(max(by_row.sum(), 1)) for ties in (row_ties, column_ties))

        def chances() -> Array:
            return -np.expm1(-np.outer(row_rates, column_rates))

        for _ in range(_FITTING_ROUNDS):
            row_rates *= row_ties * reciprocal(chances() @ widths)
            column_rates *= column_ties * reciprocal(heights @ chances())
        self.core = chances()


def _classes(ties: Array) -> tuple[sparse.csr_array, Array, Array]:
    """Entities by classes of about equal ties, weighted by their ties over the class's mean; then each class's
    size and mean."""
    steps = np.ceil(_CLASSES_PER_DOUBLING * np.log2(ties + 1)).astype(np.int64)
    classes = (np.cumsum(np.bincount(steps) > 0) - 1)[steps]
    sizes = np.bincount(classes)
    means = np.bincount(classes, ties) / sizes
    members = membership(classes, len(sizes), np.float64)
    members.data = ties * reciprocal(means)[classes]
    return members, sizes, means
