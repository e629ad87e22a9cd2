"""How far to smooth: the depth at which hidden links are best predicted."""

from __future__ import annotations

import math
from itertools import islice

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, row_dots, unit_rows
from relstore.similarity.measures.diffusion import Content, one_hop, running_sums, shared_directions

_MOST_HOPS = 30  # twice what sparse citation networks have needed
_FOLDS = 10  # a tenth of the links is hidden at a time, which hardly changes the network
_ENOUGH_HIDDEN, _MOST_HIDDEN = 5000, 50_000  # in all folds, to tell depths apart; in one, to stay quick
_TRIAL_DIMENSIONS = 32  # those on which linked objects agree most
_LEAST_ODDS_RATIO = 1.25  # a smaller gain is not worth blurring the content
_LEAST_STANDARD_ERRORS = 3
_ENOUGH_OF_GAIN = 0.95  # the last hops add little to the links, and cost detail


def chosen_hops(content: Content, links: sparse.csr_array, seed: int) -> int:
    """The fewest hops that bring nearly all of the best gain on hidden links, or 0 if links do not help."""
    pairs = sparse.triu(links, k=1, format="coo")
    # An end without content would gain from any hop, whatever the links are worth.
    testable = np.flatnonzero(content.present[pairs.row] & content.present[pairs.col])
    if len(testable) < _FOLDS:
        return 0
    testable = np.random.default_rng(seed).permutation(testable)
    # Clustered links predict each other from any content at all, so first ask if they join alike objects.
    sample = testable[:_MOST_HIDDEN]
    if not _beyond_luck(_agreement(content.rows[pairs.row[sample]], content.rows[pairs.col[sample]])):
        return 0
    folds = np.array_split(testable, _FOLDS)
    folds = folds[: math.ceil(_ENOUGH_HIDDEN / len(folds[0]))]
    scores = np.hstack([_hidden_link_scores(content, pairs, fold[:_MOST_HIDDEN]) for fold in folds])
    means = scores.mean(axis=1, dtype=np.float64)
    best = int(means.argmax())
    # Odds put a rise from 0.05 and a rise from 0.95 on one scale.
    slight = means[best] * (1 - means[0]) <= _LEAST_ODDS_RATIO * means[0] * (1 - means[best])
    if slight or not _beyond_luck(scores[best] - scores[0]):
        return 0
    gains = means - means[0]
    return int(np.argmax(gains >= _ENOUGH_OF_GAIN * gains[best]))


def _hidden_link_scores(content: Content, pairs: sparse.coo_array, hidden: Array) -> Array:
    """Depths by hidden links: how well a link's ends agree after smoothing over the other links."""
    values = pairs.data.copy()
    values[hidden] = 0
    kept = sparse.csr_array((values, pairs.coords), shape=pairs.shape)
    kept = kept + kept.T
    directions, _, weights = shared_directions(content, kept)
    leading = (content.whitening[:, None] * directions * weights)[:, -_TRIAL_DIMENSIONS:]
    sums = islice(running_sums(content.rows @ leading.astype(np.float32), one_hop(kept)), _MOST_HOPS + 1)
    sources, targets = pairs.row[hidden], pairs.col[hidden]
    return np.array([_agreement(total[sources], total[targets]) for total in sums])


def _agreement(sources: Array, targets: Array) -> Array:
    """A score for each pair. The mean is the pairs' cosine less that of ends paired at random."""
    sources, targets = unit_rows(sources), unit_rows(targets)
    middle = (sources + targets).mean(axis=0) / 2
    return row_dots(sources - middle, targets - middle)


def _beyond_luck(scores: Array) -> bool:
    return bool(scores.mean() > _LEAST_STANDARD_ERRORS * scores.std() / len(scores) ** 0.5)
