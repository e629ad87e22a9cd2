"""What sets each cluster apart.

Traits are ranked by how many members have them, never by how much, so no one member can decide.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, reciprocal
from relstore.trust.tie_table import MOST_CLUSTERS, Tally, ValueKind

TRAITS_KEPT = 10
_LEAST_SHARE = 0.05  # a rarer trait says little about a cluster, however exclusive it is


class Trait(NamedTuple):
    cluster: int  # its label, from 0
    rank: int  # from 1
    trait_mode: str
    trait: int  # a row number of that mode
    share_in: float
    share_out: float
    mean_in: float
    mean_out: float
    basis: str  # "share" or "mean": the pair of figures in which the cluster differs


def traits_of(tallies: Sequence[Tally]) -> list[Trait]:
    """The best few of each cluster, over all of a mode's relations."""
    candidates = [candidate for tally in tallies for candidate in _candidates(tally)]
    best: dict[tuple[int, str, int], Trait] = {}  # two relations may lead to the same entity
    for _, trait in sorted(candidates, key=lambda candidate: (candidate[1].cluster, -candidate[0])):
        best.setdefault((trait.cluster, trait.trait_mode, trait.trait), trait)
    return [
        trait._replace(rank=rank)
        for _, own in groupby(best.values(), lambda trait: trait.cluster)
        for rank, trait in enumerate(islice(own, TRAITS_KEPT), 1)
    ]


def _candidates(tally: Tally) -> Iterator[tuple[float, Trait]]:
    """The best traits in one relation, each with its score."""
    tie_table, entities = tally.tie_table, int(tally.sizes.sum())
    best = [
        (cluster, *found)
        for cluster, size in enumerate(tally.sizes[:MOST_CLUSTERS])
        if 0 < size < entities
        for found in _best_columns(tally, cluster)
    ]
    if not best:
        return
    clusters, columns, scores, inside = map(np.array, zip(*best, strict=True))
    distinct, places = np.unique(columns, return_inverse=True)
    sums = tally.sums(distinct)
    # Each of these has a row for the cluster and a row for everyone else.
    sizes = np.array([tally.sizes[clusters], entities - tally.sizes[clusters]])
    counts = np.array([inside, tally.all_counts[columns] - inside])
    totals = np.array([sums[clusters, places], sums.sum(axis=0)[places] - sums[clusters, places]])
    means = totals * reciprocal(counts if tie_table.absent_is_unknown else sizes)
    figures = np.vstack([counts / sizes, means]).T.tolist()
    basis, trait_mode = (
        "share" if tie_table.kind is ValueKind.TIES else "mean",
        tie_table.trait_mode(tally.mode),
    )
    for score, cluster, column, row in zip(scores, clusters.tolist(), columns.tolist(), figures, strict=True):
        yield score, Trait._make([cluster, 0, trait_mode, column, *row, basis])


def _best_columns(tally: Tally, cluster: int) -> Iterator[tuple[int, float, float]]:
    """A cluster's most telling columns, each with its score and the number of members that have it."""
    size = int(tally.sizes[cluster])
    others = int(tally.sizes.sum()) - size
    columns, inside = _common_columns(tally.counts, cluster, size)
    outside = tally.all_counts[columns] - inside
    if tally.tie_table.kind is ValueKind.TIES:
        scores = _difference(inside / size, outside / others)
    else:
        highs = tally.highs[[cluster]].toarray()[0, columns].astype(np.float64)
        other_highs = tally.all_highs[columns] - highs
        gap = np.abs(_difference(highs / inside, other_highs / np.maximum(outside, 1)))
        scores = gap * np.sqrt(inside / size * outside / others)  # what few answered says little
    scores = scores.round(9)  # so that the first of equal columns wins, on any machine
    best = np.argsort(-scores, kind="stable")[:TRAITS_KEPT]
    best = best[scores[best] > 0]
    return zip(columns[best], scores[best], inside[best], strict=True)


def _common_columns(counts: sparse.csr_array, cluster: int, size: int) -> tuple[Array, Array]:
    """The columns that enough members have, in order, and how many do."""
    row = slice(counts.indptr[cluster], counts.indptr[cluster + 1])
    members = counts.data[row]
    most, least = members.max(initial=0), _LEAST_SHARE * size
    if most < least:  # in a very sparse table nothing is common, so the commonest have to do
        least = most / 2
    enough = np.flatnonzero(members >= max(least, min(size, 2)))
    enough = enough[np.argsort(counts.indices[row][enough])]
    return counts.indices[row][enough], members[enough].astype(np.float64)


def _difference(share: Array, other: Array) -> Array:
    """Cohen's h. It puts 25% against 1% before 60% against 35%, so what everyone has does not lead."""
    return 2 * (np.arcsin(np.sqrt(share)) - np.arcsin(np.sqrt(other)))
