"""Disconnected parts: which of them stand alone, and which of those hold more than one group."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, reciprocal, sample_rows, scale_rows
from relstore.clusters.count import MOST_GROUPS
from relstore.clusters.labels import members_of
from relstore.network.components import largest_first
from relstore.network.network import Network
from relstore.network.outline import Outline
from relstore.similarity.solver.eigen import leading_eigenvectors
from relstore.similarity.spaces.space import Space

# A crumb is small both in itself and beside the largest part.
_CRUMB_BELOW, _CRUMB_SHARE = 30, 0.05
_SHARE_OF_A_CLUSTER = 0.1  # a part below this share of an average cluster is not worth one that was asked for
_FEWEST_TO_DIVIDE = 6
_DIVIDED_UNSEEN_FROM = 100  # where the ties stayed on Dask workers, size alone says whether to divide a part
_SAMPLE = 20_000
# The bound on noise is for large, even tables. Small and uneven ones exceed it by up to a half, now and then.
# The more parts there are, the likelier it is that one does, so the margin grows with their logarithm.
_LEAST_MARGIN, _MARGIN_PER_LOG = 1.1, 0.1
_ACCURACY = 0.01  # of an eigenvalue that is only held against that bound
_VANISHED = 1e-4  # a residual that is this small beside the values themselves is rounding


def standing_parts(space: Space, known: int, asked: int | None) -> tuple[list[Array], Array]:
    """The defined entities of each part that is clustered alone, largest first, and those of all the crumbs.

    Only the first `known` entities decide which is which. Where a number of clusters is `asked` for, none is
    spent on crumbs, which count with the largest part. With more parts than clusters, all count as one.
    """
    nobody = space.members[:0]
    if space.parts is None:
        return [space.members], nobody
    parts = np.where(space.defined, space.parts, -1)
    ranks = np.full(parts.max() + 2, len(parts))  # by part; newcomers' own parts come last
    ranks[parts[:known]] = largest_first(parts[:known])
    sizes = np.bincount(ranks[parts[:known]] + 1)[1:]
    standing = sizes >= min(_CRUMB_BELOW, _CRUMB_SHARE * sizes[0])
    if asked:
        count = int(np.count_nonzero(standing & (sizes >= _SHARE_OF_A_CLUSTER * sizes.sum() / asked)))
        if not 1 < count <= asked:
            return [space.members], nobody
    else:
        count = min(int(np.count_nonzero(standing)), MOST_GROUPS)
    numbers = np.where(ranks[parts] < count, ranks[parts], 0 if asked else count)
    found = members_of(np.where(space.defined, numbers, -1))
    return found[:count], found[count] if len(found) > count else nobody


def counts_by_part(parts: list[Array], asked: int | None, network: Outline, mode: str) -> list[int | None]:
    """The number of clusters for each part. None stands for two or more, to be counted."""
    if len(parts) == 1:
        return [asked]
    if isinstance(network, Network):
        ties, margin = network.rows_of(mode), _LEAST_MARGIN + _MARGIN_PER_LOG * np.log(len(parts))
        divisible = [len(part) >= _FEWEST_TO_DIVIDE and _pattern(ties, part) > margin for part in parts]
    else:
        divisible = [len(part) >= _DIVIDED_UNSEEN_FROM for part in parts]
    if not asked:
        return [None if divide else 1 for divide in divisible]
    # Each part has one. The rest are dealt out in turn, to the parts that hold groups while they have room.
    counts, sizes = np.ones(len(parts), np.int64), np.array([len(part) for part in parts])
    for _ in range(asked - len(parts)):
        counts[np.lexsort((counts, np.logical_not(divisible), counts == sizes))[0]] += 1
    return [int(count) for count in counts]


def _pattern(ties: sparse.csr_array, members: Array) -> float:
    """The strongest pattern in the ties of a part's `members`, where 1 is that of a random table.

    The leading eigenvalue of the rows' correlations is held against the largest that noise reaches, which
    the Marchenko-Pastur law gives. How active a row is, and how popular a column, is no pattern.
    """
    members = members[members < ties.shape[0]]  # the others have only links
    rows = sparse.csr_array(ties[members[sample_rows(len(members), _SAMPLE)]], dtype=np.float64)
    columns, users = np.unique(rows.indices, return_counts=True)
    rows = rows[:, columns[users > 1]]
    activity = abs(rows).sum(axis=1)
    if not activity.any():
        return 0.0
    rows, activity = rows[activity > 0], activity[activity > 0] / activity.sum()

    # The residuals are rows - outer(activity, totals), scaled to length 1 by column and then by row.
    totals = rows.sum(axis=0)
    per_column = _per_residual_length(rows.T, totals, activity)
    rows, totals = sparse.csr_array(rows * per_column), totals * per_column
    per_row = _per_residual_length(rows, activity, totals)
    rows, activity = scale_rows(rows, per_row), activity * per_row

    def correlations(vectors: Array) -> Array:
        by_column = rows.T @ vectors - np.multiply.outer(totals, activity @ vectors)
        return rows @ by_column - np.multiply.outer(activity, totals @ by_column)

    leading = leading_eigenvectors(correlations, len(activity), 1, tolerance=_ACCURACY)[0][0]
    rows_per_column = len(activity) / max(int(np.count_nonzero(per_column)), 1)
    return float(leading / (1 + rows_per_column**0.5) ** 2)


def _per_residual_length(rows: sparse.sparray, left: Array, right: Array) -> Array:
    """1 / the length of each row of rows - outer(left, right), which is dense and so is never formed."""
    squares = rows.power(2).sum(axis=1)
    residual_squares = squares - 2 * left * (rows @ right) + left**2 * (right @ right)
    return reciprocal(np.sqrt(np.maximum(residual_squares, 0)), _VANISHED * np.sqrt(squares))
