"""Small operations on cluster labels. A negative label means no cluster."""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import Array


def without_gaps(labels: Array) -> Array:
    """The same groups, numbered 0, 1, 2, … in the same order.

    >>> without_gaps(np.array([5, -1, 2, 5])).tolist()
    [1, -1, 0, 1]
    """
    used = np.bincount(labels[labels >= 0]) > 0
    return np.append(np.cumsum(used) - 1, -1)[labels]


def members_of(labels: Array) -> list[Array]:
    """The row numbers in each group.

    >>> [members.tolist() for members in members_of(np.array([1, -1, 0, 1]))]
    [[2], [0, 3]]
    """
    sizes = np.bincount(labels + 1, minlength=1)
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(sizes)[:-1])[1:]


def best_groups(fits: Array) -> Array:
    """Each row's best column of `fits`. An empty group takes the row that would lose least by moving."""
    labels = fits.argmax(axis=1)
    for group in np.flatnonzero(np.bincount(labels, minlength=fits.shape[1]) == 0):
        movable = np.bincount(labels)[labels] > 1
        labels[np.where(movable, fits[:, group] - fits.max(axis=1), -np.inf).argmax()] = group
    return labels
