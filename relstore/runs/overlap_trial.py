"""Whether shared ties find better neighbours than round 2 alone, tried on ties that neither has seen."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, reciprocal, sample_rows
from relstore.neighbors.search import neighbors_of
from relstore.network.network import Network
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

# Neighbours by shared ties cost several times as much, so in a large mode they must clearly be better.
_CHEAP_UP_TO, _NO_CLEAR_LOSS, _CLEAR_GAIN = 20_000, 0.95, 1.1
_FEWEST_TIES = 2000  # a trial on fewer is decided by luck
_MOST_TIES = 1_500_000  # fewer would hide a few hundred small groups from round 2
_HIDDEN = 0.2  # of the rows, and of the columns
_ITERATIONS = 3
_NEIGHBORS = 10
_PAIRS_SCORED, _QUERIES = 12_000_000, (150, 1000)


def where_overlap_helps(ties: Network, options: Options) -> Options:
    """`options`, with their overlap kept only for the modes in which it passes the trial in every relation."""
    kept = dict(options.overlap or {})
    for relation in ties.relations:
        modes = [mode for mode in kept if relation.touches(mode)]
        for mode, gain in overlap_gains(relation, modes, options).items():
            if gain < (_CLEAR_GAIN if ties.sizes[mode] > _CHEAP_UP_TO else _NO_CLEAR_LOSS):
                del kept[mode]
    return options.replace(overlap=kept)


def overlap_gains(relation: Relation, modes: Sequence[str], options: Options) -> dict[str, float]:
    """For each of `modes`, how much more its neighbours share with `options.overlap` than without, as a ratio.

    Some rows and some columns are hidden, and the rest is solved. The neighbours of a row are scored by their
    cosine with it in the hidden columns, and those of a column in the hidden rows. To hide single ties would
    be unfair: the more ties a neighbour is seen to share, the fewer it has left to be hidden.
    """
    if not modes or relation.matrix.nnz < _FEWEST_TIES:
        return dict.fromkeys(modes, 0.0)
    height, width = relation.shape
    matrix = relation.matrix[sample_rows(height, height * _MOST_TIES // relation.matrix.nnz)]
    random = np.random.default_rng(0)
    rows, columns = (random.random(size) >= _HIDDEN for size in (matrix.shape[0], width))
    shown = matrix[rows]
    if not (seen := shown[:, columns]).nnz:
        return dict.fromkeys(modes, 0.0)
    network = Network((replace(relation, matrix=seen),)).weighted(options)
    sweep = Sweep(network, relation.row_mode, ThreadedShards)
    state = sweep(start(sweep, options.dimensions, options.seed, _ITERATIONS))
    gains = {}
    for mode in modes:
        if mode == relation.row_mode:
            vectors, hidden = sweep.stream(state)[0], shown[:, ~columns]
        else:
            vectors, hidden = sweep(state), matrix[~rows][:, columns]
        judged = (
            Network((replace(relation, matrix=hidden),)).weighted(options).rows_of(mode)
            if hidden.nnz
            else None
        )
        gains[mode] = (
            0.0 if judged is None else _gain(network, mode, vectors, judged, Detail.of(options, mode))
        )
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
