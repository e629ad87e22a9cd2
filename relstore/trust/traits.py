"""What sets each cluster apart.

Traits are ranked by how many members have them, never by how much, so no one member can decide.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, reciprocal
from relstore.trust.evidence import MOST_CLUSTERS, Kind, Tally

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
    """The best few of each cluster, over all relations."""
    found = []
    for cluster in range(min(len(tallies[0].sizes), MOST_CLUSTERS)):
        candidates = [candidate for tally in tallies for candidate in _candidates(tally, cluster)]
        candidates.sort(key=lambda candidate: -candidate[0])
        found += [trait._replace(rank=rank) for rank, (_, trait) in enumerate(candidates[:TRAITS_KEPT], 1)]
    return found


def _candidates(tally: Tally, cluster: int) -> Iterator[tuple[float, Trait]]:
    size = int(tally.sizes[cluster])
    others = int(tally.sizes.sum()) - size
    if not size or not others:
        return
    columns, inside = _common_columns(tally.counts, cluster, size)
    outside = tally.all_counts[columns] - inside
    by_share = tally.evidence.kind is Kind.TIES
    if by_share:
        scores = _difference(inside / size, outside / others)
    else:
        highs = _cells(tally.highs, cluster, columns)
        other_highs = tally.all_highs[columns] - highs
        gap = np.abs(_difference(highs * reciprocal(inside), other_highs * reciprocal(outside)))
        scores = gap * np.sqrt(inside / size * outside / others)  # what few answered says little
    best = np.argsort(-scores.round(9), kind="stable")[:TRAITS_KEPT]
    best = best[scores[best] > 1e-9]
    columns, inside, outside = columns[best], inside[best], outside[best]
    sums = _cells(tally.sums, cluster, columns)
    unknown = tally.evidence.absent_is_unknown
    means = sums / (inside if unknown else size)
    other_means = (tally.all_sums[columns] - sums) * (reciprocal(outside) if unknown else 1 / others)
    figures = np.column_stack([inside / size, outside / others, means, other_means]).tolist()
    basis, trait_mode = "share" if by_share else "mean", tally.evidence.trait_mode(tally.mode)
    for score, column, (share_in, share_out, mean_in, mean_out) in zip(
        scores[best], columns.tolist(), figures, strict=True
    ):
        yield score, Trait(cluster, 0, trait_mode, column, share_in, share_out, mean_in, mean_out, basis)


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


def _cells(matrix: sparse.csr_array, row: int, columns: Array) -> Array:
    values = np.zeros(matrix.shape[1])
    cells = slice(matrix.indptr[row], matrix.indptr[row + 1])
    values[matrix.indices[cells]] = matrix.data[cells]
    return values[columns]


def _difference(share: Array, other: Array) -> Array:
    """Cohen's h. It puts 25% against 1% before 60% against 35%, so what everyone has does not lead."""
    return 2 * (np.arcsin(np.sqrt(share)) - np.arcsin(np.sqrt(other)))
