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
_HALF_FULL = 0.5  # enough where there is other proof: signs, or values that predict each other
_LEAST_ASKED = 0.25  # a split questionnaire is fuller than this, and a table of ratings is not
_LEAST_NEGATIVE = 0.02  # fewer negative values than this are refunds and slips
_ENOUGH_ANSWERS = 10  # for the mean of a setting
# With more zeros than this, a table is ties written out in full. A sheet of bloc votes is allowed more, and so
# is a table that has gaps as well, since it tells zeros from gaps on purpose.
_MOST_ZEROS, _MOST_NOES, _MOST_ZEROS_BESIDE_GAPS, _NO_GAPS = 0.6, 0.8, 0.85, 0.99
_BLOCS = 0.08  # mean squared correlation of two settings: chambers have 0.1 to 0.4, and memberships less
_SIZES_DIFFER = 0.2  # standard deviation of a factor that scales all of an object's values
_ONE_UNIT = 4  # mean variance over the median one, up to which no few settings drown the others
_MOST_VARIATION = 0.75  # standard deviation over mean: measurements stay below it, counts and sales do not
_STANDARD_ERRORS = 5
_FAR_STRONGER = 2  # where people choose what to rate, the choices show the stronger pattern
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
        return widely_asked and (on_a_scale or filled >= _HALF_FULL)
    if _has_too_many_zeros(matrix, float(np.mean(values == 0)), len(frequencies)):
        return False
    if filled >= _FULL:
        return on_a_scale or _holds_measurements(matrix)
    like_counts = len(frequencies) >= _LEAST_COUNT_LEVELS and (np.diff(frequencies[:3]) < 0).all()
    if like_counts or not widely_asked:
        return False
    if not (on_a_scale or (filled >= _HALF_FULL and _holds_measurements(matrix))):
        return False
    some, given = _corner(matrix)
    in_values = _pattern(_deviations(some, given)[1])
    if in_values <= _STANDARD_ERRORS:
        return False
    if filled >= _LEAST_ASKED and unevenness(asked) <= 1:  # as in a split questionnaire
        return True
    expected = np.outer(given.sum(axis=1), given.sum(axis=0)) / given.sum()
    return in_values > _FAR_STRONGER * _pattern(given - expected)


def share_a_unit(matrix: sparse.csr_array) -> bool:
    """Whether the settings can be compared as they are: they have the same few levels, or similar spreads."""
    if len(np.unique(_some_values(matrix))) <= _MOST_LEVELS:
        return True
    # One setting in a larger unit would drown the others, so none is left out of the sample.
    rows = max(min(_SAMPLED_ROWS, _SAMPLED_ROWS * _SAMPLED_COLUMNS // matrix.shape[1]), _ENOUGH_ANSWERS)
    variances = _variances(*_corner(matrix, (rows, matrix.shape[1])))
    return bool(variances.mean() <= _ONE_UNIT * np.median(variances))


def share_filled(matrix: sparse.csr_array) -> float:
    return matrix.nnz / (matrix.shape[0] * matrix.shape[1])


def unevenness(counts: Array) -> float:
    """Variance over squared mean. Above 1 there are a few hits and a long tail."""
    return float(counts.var() / counts.mean() ** 2) if counts.any() else 0.0


def _some_values(matrix: sparse.csr_array) -> Array:
    return matrix.data[sample_rows(matrix.nnz, _SAMPLED_VALUES)]


def _corner(
    matrix: sparse.csr_array, shape: tuple[int, int] = (_SAMPLED_ROWS, _SAMPLED_COLUMNS)
) -> tuple[Array, Array]:
    """A dense sample of the values in units of the largest, and which of its cells are filled."""
    rows, columns = map(sample_rows, matrix.shape, shape)
    some = matrix[rows][:, columns]
    largest = np.abs(some.data).max(initial=0) or 1
    return some.toarray() / largest, with_values(some, np.ones(some.nnz)).toarray()


def _deviations(values: Array, filled: Array) -> tuple[Array, Array]:
    """The columns' means over their filled cells, and each filled cell less its column's mean."""
    means = values.sum(axis=0) * reciprocal(filled.sum(axis=0))
    return means, (values - means) * filled


def _variances(values: Array, filled: Array) -> Array:
    return (_deviations(values, filled)[1] ** 2).sum(axis=0) * reciprocal(filled.sum(axis=0))


def _has_too_many_zeros(matrix: sparse.csr_array, zeros: float, levels: int) -> bool:
    if share_filled(matrix) < _NO_GAPS:
        return zeros > _MOST_ZEROS_BESIDE_GAPS
    if levels == 2 and _MOST_ZEROS < zeros <= _MOST_NOES:
        return not _shows_blocs(matrix)
    return zeros > _MOST_ZEROS


def _holds_measurements(matrix: sparse.csr_array) -> bool:
    """As against amounts, which vary widely, or are counted and grow with their object."""
    values, filled = _corner(matrix)
    variation = np.sqrt(_variances(values, filled)) * reciprocal(_deviations(values, filled)[0])
    is_counted = not (_some_values(matrix) % 1).any()
    is_steady = bool(np.median(variation) < _MOST_VARIATION)
    return is_steady and not (is_counted and _sizes_differ(values, filled))


def _sizes_differ(values: Array, filled: Array) -> bool:
    """Whether some objects have more of everything: two typical settings then rise and fall together."""
    means, deviations = _deviations(values, filled)
    relative = deviations * reciprocal(means)
    together = (relative.T @ relative)[np.triu_indices(len(means), 1)] / len(values)
    return bool(len(together) and np.median(together) > _SIZES_DIFFER**2)


def _shows_blocs(matrix: sparse.csr_array) -> bool:
    """Whether settings surely divide the objects along the same lines. Recoding them cannot change that."""
    deviations = _deviations(*_corner(matrix))[1]
    excess, error = _agreement(deviations)
    squares = (deviations**2).sum(axis=0)
    at_most = (squares.sum() ** 2 - squares @ squares) / 2
    return bool(excess - _STANDARD_ERRORS * error > _BLOCS * at_most)


def _pattern(deviations: Array) -> float:
    """How well an object's deviation in one setting predicts those in others, in standard errors."""
    excess, error = _agreement(deviations)
    return excess / (error or 1)


def _agreement(deviations: Array) -> tuple[float, float]:
    """The squared products of all pairs of columns, summed, less what luck gives; and its standard error."""
    pairs = np.triu_indices(deviations.shape[1], 1)
    observed = (deviations.T @ deviations)[pairs] ** 2
    by_luck = (deviations.T**2 @ deviations**2)[pairs]
    return float((observed - by_luck).sum()), float(np.sqrt(2 * (by_luck**2).sum()))
