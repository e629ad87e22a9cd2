"""Whether a table holds answers or ties.

An answer (a vote, a point on a scale, a measurement) is given to whatever was asked, so its value says
everything and its presence nothing. A tie (a membership, a purchase, a word) is chosen, so its presence
says most. No test here depends on which of two opposite answers is called +1.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, reciprocal, sample_rows, with_values

_MOST_LEVELS = 11  # a scale from 0 to 10
_LEAST_COUNT_LEVELS = 4  # fewer levels of falling frequency may be yes, no and abstain
_FULL = 0.75  # share of filled cells from which the gaps can say little
_FULL_IF_SIGNED = 0.5  # signed values are seldom amounts, so less proof is needed
_LEAST_ASKED = 0.25  # a split questionnaire is fuller than this, and a table of ratings is not
_LEAST_NEGATIVE = 0.02  # fewer negative values than this are refunds and slips
_ENOUGH_ANSWERS = 10  # for the mean of a setting
# With more zeros than this, a table is ties written out in full. One that has gaps as well tells zeros from
# gaps on purpose, and is allowed more.
_MOST_ZEROS, _MOST_ZEROS_BESIDE_GAPS, _NO_GAPS = 0.6, 0.85, 0.99
_MOST_VARIATION = 0.75  # standard deviation over mean: measurements stay below it, counts and sales do not
_STANDARD_ERRORS = 5
_SAMPLED_VALUES, _SAMPLED_ROWS, _SAMPLED_COLUMNS = 100_000, 5000, 200


def holds_answers(matrix: sparse.csr_array) -> bool:
    """`matrix` has a row for each object, and holds the zeros that were given.

    >>> holds_answers(sparse.csr_array([[1, -1], [-1, 1], [1, 1]]))
    True
    >>> holds_answers(sparse.csr_array([[1, 0], [0, 1], [1, 1]]))
    False
    """
    values, (height, width) = _some_values(matrix), matrix.shape
    frequencies = np.unique(values, return_counts=True)[1]
    if len(frequencies) < 2:
        return False
    on_a_scale, filled = len(frequencies) <= _MOST_LEVELS, share_filled(matrix)
    asked = np.bincount(matrix.indices, minlength=width)
    widely_asked = bool(np.median(asked) >= min(_ENOUGH_ANSWERS, height / 2))
    if np.mean(values < 0) >= _LEAST_NEGATIVE:
        return widely_asked and (on_a_scale or filled >= _FULL_IF_SIGNED)
    if np.mean(values == 0) > (_MOST_ZEROS if filled >= _NO_GAPS else _MOST_ZEROS_BESIDE_GAPS):
        return False
    if filled >= _FULL:
        return on_a_scale or _variation(matrix) < _MOST_VARIATION
    like_counts = len(frequencies) >= _LEAST_COUNT_LEVELS and (np.diff(frequencies[:3]) < 0).all()
    by_design = widely_asked and filled >= _LEAST_ASKED and unevenness(asked) <= 1
    return on_a_scale and not like_counts and by_design and _values_agree(matrix)


def is_on_a_scale(matrix: sparse.csr_array) -> bool:
    """Whether the values are a few levels, which all settings share, and not each in its own unit."""
    return len(np.unique(_some_values(matrix))) <= _MOST_LEVELS


def share_filled(matrix: sparse.csr_array) -> float:
    return matrix.nnz / (matrix.shape[0] * matrix.shape[1])


def unevenness(counts: Array) -> float:
    """Variance over squared mean. Above 1 there are a few hits and a long tail."""
    return float(counts.var() / counts.mean() ** 2) if counts.any() else 0.0


def _some_values(matrix: sparse.csr_array) -> Array:
    return matrix.data[sample_rows(matrix.nnz, _SAMPLED_VALUES)]


def _corner(matrix: sparse.csr_array) -> tuple[Array, Array]:
    """A dense sample of the values in units of the largest, and which of its cells are filled."""
    rows, columns = map(sample_rows, matrix.shape, (_SAMPLED_ROWS, _SAMPLED_COLUMNS))
    some = matrix[rows][:, columns]
    largest = np.abs(some.data).max(initial=0) or 1
    return some.toarray() / largest, with_values(some, np.ones(some.nnz)).toarray()


def _deviations(values: Array, filled: Array) -> tuple[Array, Array]:
    """The columns' means over their filled cells, and each filled cell less its column's mean."""
    means = values.sum(axis=0) * reciprocal(filled.sum(axis=0))
    return means, (values - means) * filled


def _variation(matrix: sparse.csr_array) -> float:
    """The standard deviation of a typical setting, over its mean."""
    values, filled = _corner(matrix)
    means, deviations = _deviations(values, filled)
    spreads = np.sqrt((deviations**2).sum(axis=0) * reciprocal(filled.sum(axis=0)))
    return float(np.median(spreads * reciprocal(means)))


def _values_agree(matrix: sparse.csr_array) -> bool:
    """Whether an object's value in one setting predicts its values in others, beyond luck."""
    deviations = _deviations(*_corner(matrix))[1]
    pairs = np.triu_indices(deviations.shape[1], 1)
    observed = (deviations.T @ deviations)[pairs] ** 2
    by_luck = (deviations.T**2 @ deviations**2)[pairs]
    return bool((observed - by_luck).sum() > _STANDARD_ERRORS * np.sqrt(2 * (by_luck**2).sum()))
