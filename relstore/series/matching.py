"""Which of today's clusters is which earlier group, and who really changed group.

Groups are known by their numbers, from 1. An entity's *home* is the last group of which it was a firm
member. 0 stands for none.
"""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import Array, chunks, membership, reciprocal
from relstore.clusters.labels import members_of
from relstore.similarity.spaces.space import STRIPE_CELLS, Space

# A cluster continues a group if they share this much of the smaller of the two. Less is a few strays.
_LEAST_SHARED = 0.25
# A firm member's lead is at least this share of its cluster's median. That is halfway from the border to
# a typical member, so that noise seldom carries a fence-sitter over it, or a true convert under it.
_FIRM_LEAD = 0.5


def carried_numbers(labels: Array, before: Array, homes: Array, sizes: Array) -> Array:
    """A number for each cluster: that of the group which it continues, or one that was never used.

    `before` and `homes` have each entity's last number and its home. Homes let a group that vanished for a
    while take up its number again. `sizes[n]` is how many members group n had when it was last seen.
    """
    from scipy.optimize import linear_sum_assignment

    member, count = labels >= 0, int(labels.max(initial=-1)) + 1
    shared = np.zeros((count, len(sizes)))
    np.add.at(shared, (labels[member], before[member]), 1)
    away = member & (homes != before)
    np.add.at(shared, (labels[away], homes[away]), 1)
    shared[:, 0] = 0
    smaller = np.minimum(np.bincount(labels[member], minlength=count)[:, None], sizes)
    shared[shared < _LEAST_SHARED * smaller] = 0
    clusters, groups = linear_sum_assignment(shared, maximize=True)
    numbers = np.zeros(count, np.int32)
    numbers[clusters] = groups * (shared[clusters, groups] > 0)
    born = numbers == 0
    numbers[born] = len(sizes) + np.arange(np.count_nonzero(born))
    return numbers


def firm_members(space: Space, labels: Array) -> Array:
    """Who is well inside its cluster, by its lead: its mean similarity to the other members, less that to
    the nearest other cluster."""
    members = np.flatnonzero(labels >= 0)
    sizes = np.bincount(labels[members])
    firm = np.zeros(len(labels), np.bool_)
    if len(sizes) < 2:
        return firm
    clusters = membership(labels, len(sizes)).T.tocsr()
    inside, outside = np.zeros(len(labels)), np.full(len(labels), -np.inf)
    for batch in chunks(len(sizes), STRIPE_CELLS // len(labels)):
        for cluster, sums in enumerate(space.mix(clusters[batch]), batch.start):
            is_member = labels == cluster
            inside[is_member] = sums[is_member]
            np.maximum(outside, sums / sizes[cluster], out=outside, where=~is_member)
    inside[members] -= space.pairs(members, members)
    leads = inside * reciprocal(sizes[labels] - 1) - outside
    for rows in members_of(labels):
        firm[rows] = leads[rows] > max(_FIRM_LEAD * np.median(leads[rows]), 0)
    return firm


def parents_of(born: Array, numbers: Array, before: Array) -> list[int]:
    """For each of the groups that have just appeared, the one that most of its members were in. 0 for newcomers."""
    return [int(np.bincount(before[numbers == number]).argmax()) for number in born]


def moves(numbers: Array, homes: Array, firm: Array, parents: Array, born: Array) -> tuple[Array, Array]:
    """Who has moved, and everyone's home from now on. `parents[n]` is the group that group n split from.

    To move is to become a firm member of a group other than one's home. Those who stay together while their
    group splits have not moved, and nor have they if the halves unite again.
    """
    has_left = (homes > 0) & (numbers != homes)
    from_parent, to_parent = parents[numbers] == homes, parents[homes] == numbers
    split_off = has_left & from_parent & np.isin(numbers, born)
    reunited = has_left & (from_parent | to_parent) & ~split_off & ~np.isin(homes, numbers)
    moved = has_left & firm & ~split_off & ~reunited
    return moved, np.where((firm & ~reunited) | split_off, numbers, homes)
