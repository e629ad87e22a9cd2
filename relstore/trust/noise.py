"""The quick check that every solve makes: could these clusters be a cut through noise?"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, dense, reciprocal, scale_columns
from relstore.trust.expectation import Expectation
from relstore.trust.nulls import damped
from relstore.trust.significance import ChanceTest
from relstore.trust.tie_table import Tally, TieTable, ValueKind, column_totals

# Random tables scatter around the formula by less than this over the root of their number of ties.
_SCATTER = 20
_FEWEST_DRAWS, _MOST_DRAWS = 3, 200  # the most are made only while a small table keeps beating them, narrowly
_BUDGET = 2_000_000  # draws × ties: about a second
_RISK = 0.0005  # of passing noise at any one draw, which makes 1% to 2% over all of them


def beats_chance(tie_table: TieTable, tallies: Sequence[Tally]) -> bool | None:
    """A pattern belongs to the table, so the clusters of either side may show it. The larger side goes first,
    because its tally is the smaller. None where each entity of one side has one tie: all such tables are alike."""
    if not tallies or any(tally.all_counts.max() <= 1 for tally in tallies):
        return None
    by_size = sorted(tallies, key=lambda tally: -len(tally.labels))
    return any(map(_beats_formula, by_size)) or _beats_draws(tie_table)


def _beats_formula(tally: Tally) -> bool:
    """From the sums that the traits need anyway. Most real tables pass here."""
    tie_table = tally.tie_table
    if tie_table.kind is not ValueKind.TIES and tally.mode != tie_table.modes[0]:
        return False  # clusters of questions differ in how many say yes, and chance keeps that
    if _affordable_draws(tie_table) and (
        tie_table.kind is ValueKind.AMOUNTS or tie_table.questions is not None
    ):
        # The formula would take unequal totals, or answers that exclude each other, for a pattern.
        return False
    return bool(contrast_ratio(tally) > 1 + _SCATTER / np.sqrt(max(tally.all_counts.sum(), 1)))


def _beats_draws(tie_table: TieTable) -> bool:
    """By the test that `assess` makes, with only as many random tables as it takes to decide."""
    from scipy.special import stdtrit

    if not (draws := _affordable_draws(tie_table)):
        return False
    random = np.random.default_rng(0)
    test, drawn = ChanceTest([tie_table], random), []
    for count in range(1, draws + 1):
        drawn.append(test.draw(random))
        if test.reached_by(drawn[-1]).all():
            return False
        if count >= _FEWEST_DRAWS:
            spread = np.std(drawn, ddof=1) * np.sqrt(1 + 1 / count)
            if test.observed[0] > np.mean(drawn) + stdtrit(count - 1, 1 - _RISK) * spread:
                return True
    return draws == _MOST_DRAWS


def _affordable_draws(tie_table: TieTable) -> int:
    draws = 0 if tie_table.matrix is None else min(_BUDGET // max(tie_table.matrix.nnz, 1), _MOST_DRAWS)
    return draws if draws >= _FEWEST_DRAWS else 0


def contrast_ratio(tally: Tally) -> float:
    """The variation along the strongest contrast between clusters, over that along the strongest axis of a
    random table. No grouping of a random table can explain more than that axis, so noise stays below 1."""
    if not tally.counts.nnz:
        return 0.0
    products, noise = _of_ties(tally) if tally.tie_table.kind is ValueKind.TIES else _of_answers(tally)
    return float(np.linalg.eigvalsh(products)[-1] / noise) if noise > 0 else 0.0


def _of_ties(tally: Tally) -> tuple[Array, float]:
    """The products of the clusters' residuals, scaled as in `nulls`, and the edge of the noise."""
    by_row = tally.tie_table.ties(tally.mode) * (tally.labels >= 0)
    by_column = tally.all_counts.astype(np.float64)
    total, entities = float(by_column.sum()), int(np.count_nonzero(by_row))
    weights, expectation = 1 / damped(by_column), Expectation(by_row, by_column)
    # The residuals are `counts - expected @ columns.T`, which would be dense, so the product is multiplied out.
    expected, columns = dense(tally.members @ expectation.rows) @ expectation.core, expectation.columns
    overlap = _products(tally.counts, weights, columns) @ expected.T
    products = _products(tally.counts, weights, tally.counts.T) - overlap - overlap.T
    products += expected @ _products(columns.T.tocsr(), weights, columns) @ expected.T
    shares = by_column / total
    lengths = np.sqrt(np.maximum(tally.members @ damped(by_row), 1))
    # A cell's variance is about its expected value. Rows are taken to be equally full, which damping halves.
    per_row = float(weights @ shares) / 2
    per_column = float(shares @ (weights * by_column)) * entities / (2 * total)
    empty = 1 - total / (entities * int(np.count_nonzero(by_column)))
    return products / np.outer(lengths, lengths), empty * _edge(per_row, per_column)


def _of_answers(tally: Tally) -> tuple[Array, float]:
    """The same for answers, each of which counts as above or below its setting's mean."""
    counts, highs = tally.spoken()
    answered = column_totals(counts).astype(np.float64)
    high = column_totals(highs) / np.maximum(answered, 1)
    weights = reciprocal(high * (1 - high))
    residuals = highs - scale_columns(counts, high)
    lengths = np.sqrt(np.maximum(tally.sizes, 1))
    answered *= weights > 0
    total = max(answered.sum(), 1)
    by_cluster = counts @ (weights > 0).astype(np.float64)
    per_row = float(by_cluster @ (by_cluster / lengths**2) / total)
    per_column = float(answered @ answered / total)
    return _products(residuals, weights, residuals.T) / np.outer(lengths, lengths), _edge(per_row, per_column)


def _edge(per_row: float, per_column: float) -> float:
    """Marchenko and Pastur's largest eigenvalue of noise, from the variance in a row and in a column."""
    return float(np.sqrt(per_row) + np.sqrt(per_column)) ** 2


def _products(left: sparse.csr_array, weights: Array, right: sparse.sparray) -> Array:
    return (scale_columns(left, weights) @ right).toarray()
