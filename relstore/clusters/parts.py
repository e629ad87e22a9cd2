"""Disconnected parts: which of them stand alone, and which of those hold more than one group."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, reciprocal, sample_rows, scale_rows
from relstore.clusters.count import MOST_GROUPS
from relstore.clusters.labels import members_of
from relstore.network.components import largest_first
from relstore.similarity.solver.eigen import leading_eigenvectors
from relstore.similarity.spaces.space import Space

# A crumb is small both in itself and beside the largest part.
_CRUMB_BELOW, _CRUMB_SHARE = 30, 0.05
_SAMPLE = 1000
_BEYOND_CHANCE = (
    1.5  # the bound on noise holds for large, even tables; small and uneven ones exceed it a little
)


def standing_parts(space: Space, known: int) -> tuple[list[Array], Array]:
    """The defined entities of each part that stands alone, largest first, and those of all the crumbs.

    Only the first `known` entities decide which is which.
    """
    if space.parts is None:
        return [space.members], space.members[:0]
    parts = np.where(space.defined, space.parts, -1)
    ranks = np.full(parts.max() + 2, MOST_GROUPS)
    ranks[parts[:known]] = largest_first(parts[:known])
    sizes = np.bincount(ranks[parts[:known]] + 1)[1 : MOST_GROUPS + 1]
    standing = np.count_nonzero(sizes >= min(_CRUMB_BELOW, _CRUMB_SHARE * sizes[0]))
    found = members_of(np.where(space.defined, np.minimum(ranks[parts], standing), -1))
    return found[:standing], found[standing] if len(found) > standing else space.members[:0]


def holds_groups(ties: sparse.csr_array, members: Array) -> bool:
    """Whether the ties of a part's `members` have a pattern that a random table would not have.

    The leading eigenvalue of the rows' correlations is held against the largest that noise reaches, which
    the Marchenko-Pastur law gives. How active a row is, and how popular a column, is no pattern.
    """
    members = members[members < ties.shape[0]]  # the others have only links
    rows = sparse.csr_array(ties[members[sample_rows(len(members), _SAMPLE)]], dtype=np.float64)
    rows = rows[:, np.unique(rows.indices)]
    activity = abs(rows).sum(axis=1)
    if not activity.any():
        return False
    activity /= activity.sum()
    # The residuals are rows - outer(activity, totals). They are never formed, since they are dense.
    totals = rows.sum(axis=0)
    squares = rows.power(2).sum(axis=0)
    residual_squares = squares - 2 * totals * (activity @ rows) + totals**2 * (activity @ activity)
    per_column = reciprocal(np.sqrt(np.maximum(residual_squares, 0)), 1e-4 * np.sqrt(squares))
    rows, totals = scale_rows(rows.T.tocsr(), per_column).T, totals * per_column
    cross = np.outer(rows @ totals, activity)
    products = (rows @ rows.T).toarray() - cross - cross.T + (totals @ totals) * np.outer(activity, activity)
    per_row = reciprocal(np.sqrt(np.maximum(products.diagonal(), 0)), 1e-6)
    correlations = products * np.outer(per_row, per_row)
    leading = leading_eigenvectors(lambda x: correlations @ x, len(correlations), 1, tolerance=1e-2)[0][0]
    shape = len(correlations) / max(int(np.count_nonzero(per_column)), 1)
    return bool(leading > _BEYOND_CHANCE * (1 + shape**0.5) ** 2)
