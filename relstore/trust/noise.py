"""The quick check that every solve makes: could these clusters be a cut through noise?"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, reciprocal, with_values
from relstore.trust.evidence import Kind, Tally
from relstore.trust.nulls import damped
from relstore.trust.significance import ChanceTest

# Up to this many ties the draws take a fraction of a second. Beyond it, random tables differ so little from
# each other that a formula can stand for them.
_DRAWN_UP_TO = 10_000
_DRAWS = 30
_DEVIATIONS = 3  # about one random table in a hundred is this many standard deviations above the others
_PLAINLY_REAL = 2.0  # no small random table comes near this multiple of the formula


def like_noise(tallies: Sequence[Tally]) -> bool:
    """Whether no relation shows more than chance."""
    return not any(_beats_chance(tally) for tally in tallies)


def _beats_chance(tally: Tally) -> bool:
    ratio = contrast_ratio(tally)
    if tally.evidence.matrix is None or tally.all_counts.sum() > _DRAWN_UP_TO:
        return ratio > 1
    if ratio > _PLAINLY_REAL and tally.evidence.kind is not Kind.AMOUNTS:
        return True
    random = np.random.default_rng(0)
    test = ChanceTest([tally.evidence], random)
    drawn = []
    for _ in range(_DRAWS):
        drawn.append(test.draw(random))
        if test.reached_by(drawn[-1]).all():
            return False
    return bool(test.observed[0] > np.mean(drawn) + _DEVIATIONS * np.std(drawn, ddof=1))


def contrast_ratio(tally: Tally) -> float:
    """The variation along the strongest contrast between clusters, over that along the strongest axis of a
    random table. No grouping of a random table can explain more than that axis, so noise stays below 1."""
    if not tally.counts.nnz:
        return 0.0
    products, noise = _of_ties(tally) if tally.evidence.kind is Kind.TIES else _of_answers(tally)
    return float(np.linalg.eigvalsh(products)[-1] / noise) if noise > 0 else 0.0


def _of_ties(tally: Tally) -> tuple[Array, float]:
    """The products of the clusters' residuals, scaled as in `nulls`, and the edge of the noise."""
    by_column = tally.all_counts.astype(np.float64)
    total, entities = float(by_column.sum()), int(tally.sizes.sum())
    by_cluster = tally.counts @ np.ones(len(by_column))
    weights = 1 / damped(by_column)
    shares = by_column / total
    overlap = np.outer(tally.counts @ (weights * shares), by_cluster)
    products = _gram(tally.counts, weights) - overlap - overlap.T
    products += np.outer(by_cluster, by_cluster) * (weights @ shares**2)
    lengths = np.sqrt(by_cluster + tally.sizes * total / entities + 1e-12)
    # A cell's variance is about its expected value. Rows are taken to be equally full, which damping halves.
    per_row = float(weights @ shares) / 2
    per_column = float(shares @ (weights * by_column)) * entities / (2 * total)
    empty = 1 - total / (entities * int(np.count_nonzero(by_column)))
    return products / np.outer(lengths, lengths), empty * _edge(per_row, per_column)


def _of_answers(tally: Tally) -> tuple[Array, float]:
    """The same for answers, each of which counts as above or below its setting's mean."""
    answered = tally.all_counts.astype(np.float64)
    high = tally.all_highs * reciprocal(answered)
    weights = reciprocal(high * (1 - high))
    residuals = tally.highs - with_values(tally.counts, tally.counts.data * high[tally.counts.indices])
    lengths = np.sqrt(np.maximum(tally.sizes, 1))
    answered *= weights > 0
    total = max(answered.sum(), 1)
    by_cluster = tally.counts @ (weights > 0).astype(np.float64)
    per_row = float(by_cluster @ (by_cluster / lengths**2) / total)
    per_column = float(answered @ answered / total)
    return _gram(residuals, weights) / np.outer(lengths, lengths), _edge(per_row, per_column)


def _edge(per_row: float, per_column: float) -> float:
    """Marchenko and Pastur's largest eigenvalue of noise, from the variance in a row and in a column."""
    return float(np.sqrt(per_row) + np.sqrt(per_column)) ** 2


def _gram(rows: sparse.csr_array, weights: Array) -> Array:
    return (with_values(rows, rows.data * weights[rows.indices]) @ rows.T).toarray()
