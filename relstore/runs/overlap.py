"""Where `--measure auto` lets shared ties decide: which modes are worth a trial, and the trial on hidden ties."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, reciprocal, sample_rows
from relstore.neighbors.search import neighbors_of
from relstore.network.answers import unevenness
from relstore.network.network import Network
from relstore.network.outline import Outline
from relstore.network.relation import Margin, Relation
from relstore.options.solve import Options
from relstore.similarity.measures.detail import Detail
from relstore.similarity.solver.shards import ThreadedShards
from relstore.similarity.solver.start import start
from relstore.similarity.solver.sweep import Sweep
from relstore.similarity.spaces.rows import Rows
from relstore.similarity.spaces.space import Space
from relstore.similarity.spaces.sparse_plus_thin import SparsePlusThin
from relstore.similarity.spaces.vectors import Vectors

_OVERLAP = 0.9  # so much that the rest only orders those who share little or nothing
_FAR_MORE_UNEVEN = (
    2  # objects whose settings are this many times as uneven as they are: documents among words
)
_DENSE = 0.15  # share of filled cells from which any two objects share enough to be compared directly
# The search visits every two entities that share a tie. It may take a few seconds, or grow as the ties do.
_MOST_VISITS, _MOST_VISITS_PER_TIE = 500_000_000, 100
# In a large mode that search is dear, so it must clearly pay. In a small uneven one, it is enough not to lose:
# shared ties there predict what an object adds next far better than this trial shows.
_CHEAP_UP_TO, _CLEAR_GAIN, _NO_CLEAR_LOSS = 20_000, 1.1, 0.95

_FEWEST_TIES = 2000  # a trial on fewer is decided by luck
_MOST_TIES = 1_500_000  # a smaller sample would hide a few hundred small groups from round 2
_HIDDEN = 0.2  # of the rows, and of the columns
_DIMENSIONS, _ITERATIONS, _NEIGHBORS = 64, 3, 10
_PAIRS_SCORED, _QUERIES = 12_000_000, (150, 1000)  # a tenth of a second, within these bounds


def overlaps_to_try(outline: Outline) -> dict[str, float]:
    """The modes with more detail than a few dimensions hold: a long tail of popularity, or many shared ties."""
    if outline.one_mode:
        return {}
    uneven = {mode: unevenness(outline.ties(mode)) for mode in outline.modes}
    wanted = {mode: uneven[mode] > 1 for mode in outline.modes}
    objects = outline.modes[0]
    wanted[objects] &= _FAR_MORE_UNEVEN * uneven[objects] >= max(uneven.values())
    wanted[objects] |= all(
        r.ties(objects).sum() >= _DENSE * r.shape[0] * r.shape[1] for r in outline.touching(objects)
    )
    return {mode: _OVERLAP for mode in outline.modes if wanted[mode] and _is_affordable(outline, mode)}


def _is_affordable(outline: Outline, mode: str) -> bool:
    visits = sum(np.square(r.ties(r.other(mode)), dtype=np.float64).sum() for r in outline.touching(mode))
    return visits <= max(_MOST_VISITS, _MOST_VISITS_PER_TIE * int(outline.ties(mode).sum()))


def where_overlap_helps(ties: Network, options: Options) -> Options:
    """`options`, with their overlap kept only for the modes in which it passes the trial in every relation."""
    kept = dict(options.overlap or {})
    for relation in ties.relations:
        modes = [mode for mode in kept if relation.touches(mode)]
        for mode, gain in overlap_gains(relation, modes, options).items():
            if gain < _least_gain(ties.ties(mode)):
                del kept[mode]
    return options.replace(overlap=kept)


def _least_gain(ties: Array) -> float:
    if len(ties) > _CHEAP_UP_TO:
        return _CLEAR_GAIN
    return _NO_CLEAR_LOSS if unevenness(ties) > 1 else 1


def overlap_gains(relation: Relation, modes: Sequence[str], options: Options) -> dict[str, float]:
    """For each of `modes`, how much more its neighbours share with `options.overlap` than without, as a ratio.

    Some rows and some columns are hidden, and the rest is solved. The neighbours of a row are scored by their
    cosine with it in the hidden columns, and those of a column in the hidden rows. To hide single ties would
    be unfair: the more ties a neighbour is seen to share, the fewer it has left to be hidden.
    """
    gains = dict.fromkeys(modes, 0.0)
    if not modes or relation.matrix.nnz < _FEWEST_TIES:
        return gains
    height, width = relation.shape
    matrix = relation.matrix[sample_rows(height, max(height * _MOST_TIES // relation.matrix.nnz, 1))]
    random = np.random.default_rng(0)
    rows, columns = (random.random(size) >= _HIDDEN for size in (matrix.shape[0], width))
    shown = matrix[rows]
    seen, beside, below = shown[:, columns], shown[:, ~columns], matrix[~rows][:, columns]
    if not (seen.nnz and beside.nnz and below.nnz):
        return gains

    def weighted(part: sparse.csr_array) -> Network:
        return Network((replace(relation, matrix=part),)).weighted(options)

    network = weighted(seen)
    sweep = Sweep(network, relation.row_mode, ThreadedShards)
    first_round = sweep(start(sweep, options.dimensions or _DIMENSIONS, options.seed, _ITERATIONS))
    for mode in modes:
        of_rows = mode == relation.row_mode
        vectors = sweep.stream(first_round)[0] if of_rows else sweep(first_round)
        hidden = weighted(beside if of_rows else below).rows_of(mode)
        gains[mode] = _gain(network, mode, vectors, hidden, Detail.of(options, mode))
    return gains


def _gain(network: Network, mode: str, vectors: Array, hidden: sparse.csr_array, detail: Detail) -> float:
    ties, vectors = network.ties(mode), vectors.astype(np.float32, copy=False)
    count = int(np.clip(_PAIRS_SCORED // len(ties), *_QUERIES))
    # Entities are looked up about as often as they occur.
    queries = np.random.default_rng(0).choice(len(ties), count, p=ties / ties.sum())
    judge = Rows.cosine(hidden, Margin.of(hidden))

    def score(space: Space) -> float:
        asked = queries[space.defined[queries]]
        found = neighbors_of(space, asked, _NEIGHBORS).entities
        query, rank = np.nonzero(found >= 0)
        return float(judge.pairs(asked[query], found[query, rank]).sum())

    alone = Vectors(vectors * replace(detail, overlap=0).lengths(ties)[:, None])
    thin = Vectors(vectors * detail.lengths(ties)[:, None])
    mixed = SparsePlusThin(detail.direct(network.rows_of(mode), thin.vectors), thin)
    return float(score(mixed) * reciprocal(np.array(score(alone))))
