"""Bring the cells of each shard of rows together, wherever they are."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from dask import delayed

from relstore._util.arrays import Array

# Rows, columns, values, and whatever else goes with each cell.
Cells = tuple[Array, ...]

_MOST_WAYS = 16  # in which one task cuts a piece: more would swamp the scheduler with tiny tasks


def shuffle(pieces: Sequence[Any], bounds: Sequence[int]) -> list[Any]:
    """From delayed cells to the delayed cells of the rows between each two `bounds`.

    It goes in stages, because cutting every piece for every shard would take pieces × shards tasks.
    """
    shards = len(bounds) - 1
    if shards == 1:
        return [delayed(_join)(pieces)]
    stages = math.ceil(round(math.log(shards, _MOST_WAYS), 9))
    ways = min(math.ceil(shards ** (1 / stages)), shards)
    cuts = [shards * way // ways for way in range(ways + 1)]
    inner = np.array([bounds[cut] for cut in cuts[1:-1]])
    split = [delayed(_split)(piece, inner) for piece in pieces]
    arranged = []
    for way, (first, last) in enumerate(pairwise(cuts)):
        shares, count = [each[way] for each in split], last - first
        if 1 < count < len(shares):
            # Every n-th share, so that the sizes stay even when the rows came sorted.
            shares = [delayed(_join)(shares[start::count]) for start in range(count)]
        arranged += shuffle(shares, bounds[first : last + 1])
    return arranged


def _split(cells: Cells, inner: Array) -> list[Cells]:
    ways = np.zeros(len(cells[0]), np.uint8)
    for bound in inner.tolist():
        ways += cells[0] >= bound
    shares = (np.flatnonzero(ways == way) for way in range(len(inner) + 1))
    return [tuple(array.take(share) for array in cells) for share in shares]


def _join(shares: Sequence[Cells]) -> Cells:
    return tuple(np.concatenate(arrays) for arrays in zip(*shares, strict=True))
