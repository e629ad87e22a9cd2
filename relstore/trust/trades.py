"""Shuffle ties so that every entity keeps its number of them.

Rows are paired at random, and each pair deals anew the ties that only one of the two has: the global
curveball of Carstens, Berger and Strona (2016). Every step is as likely as its reverse, which is what makes
a test on these tables exact.
"""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import Array

Cells = tuple[Array, Array]  # the row and the column of each tie

# A round moves about half of the ties, so a pattern fades to a thousandth. The number is odd so that the
# rounds, which go by rows and by columns in turn, read the same backwards.
_ROUNDS = 11
_RANDOM_BITS = 30  # with 32 for the pair and one for the owner, a sort key fits 63 bits


def shuffled_table(cells: Cells, shape: tuple[int, int], random: np.random.Generator) -> Cells:
    """Other cells with the same number in each row and in each column."""
    (rows, columns), (height, width) = cells, shape
    for _ in range(_ROUNDS):
        rows, columns = _traded(rows, columns, random.permutation(height), width, random)
        rows, columns, height, width = columns, rows, width, height
    return columns, rows


def shuffled_links(links: Cells, size: int, directed: bool, random: np.random.Generator) -> Cells:
    """Other links with the same degrees, and no loops. An undirected link is listed once.

    Each round splits the nodes in two halves. The links between the halves are a table like any other.
    """
    sources, targets = (ends.copy() for ends in links)
    for _ in range(2 * _ROUNDS):  # only half of the links take part in a round
        seats = random.permutation(size)
        half = (seats >> 1) & 1
        if not directed:
            turned = half[sources] > half[targets]
            sources, targets = np.where(turned, targets, sources), np.where(turned, sources, targets)
        across = np.flatnonzero(half[sources] != half[targets])
        sources[across], targets[across] = _traded(sources[across], targets[across], seats, size, random)
    return sources, targets


def _traded(rows: Array, columns: Array, seats: Array, width: int, random: np.random.Generator) -> Cells:
    """One round, in which the rows on seats 2i and 2i + 1 are a pair.

    Everything is packed into integers, because sorting those is many times faster than an indirect sort.
    """
    column_bits = int(width).bit_length()
    seat_keys = (seats >> 1) << (column_bits + 1) | (seats & 1)
    keys = seat_keys[rows] | (columns.astype(np.int64, copy=False) << 1)
    keys.sort()
    cells, owners = keys >> 1, keys & 1
    pairs = cells >> column_bits
    unshared = np.ones(len(keys), np.bool_)
    differs = cells[1:] != cells[:-1]
    unshared[1:] = differs
    unshared[:-1] &= differs
    dealt = pairs[unshared] << (_RANDOM_BITS + 1) | owners[unshared]
    dealt |= random.integers(1 << _RANDOM_BITS, size=len(dealt), dtype=np.uint32) << 1
    dealt.sort()
    owners[unshared] = dealt & 1
    seated = np.empty_like(seats)
    seated[seats] = np.arange(len(seats))
    return seated[pairs << 1 | owners], cells & ((1 << column_bits) - 1)
