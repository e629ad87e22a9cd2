"""Agglomeration from cluster means alone, in memory that is linear in the entities.

Under average linkage and Ward's method, two clusters that are each other's nearest will merge whatever
happens elsewhere. So every such pair merges at once, and only those who lost their nearest look again.
"""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import Array, chunks, row_dots, row_hashes
from relstore._util.threads import in_threads

_BATCH_CELLS = 1 << 17  # of scores: they stay in a core's cache
_LEAST_BATCH_ROWS = 64  # fewer would spend their time reading the means
_JOB_CELLS = 1 << 24  # a fraction of a second, so that Ctrl-C never waits long for a thread
_DECIMALS = 7  # vectors that agree this far are copies


def merge_means(left: Array, right: Array | None, *, ward: bool) -> Array:
    """SciPy's linkage matrix for the similarity left @ rightᵀ.

    Without `right`, the rows of `left` are points. For average linkage they must then be 1 long.
    """
    total, width = left.shape
    if right is None:
        distinct, nodes, sizes, merges = _merge_copies(left)
        means = left[distinct]
    else:
        means, nodes, sizes, merges = np.hstack([left, right]), np.arange(total), np.ones(total), []
    next_node = total + sum(map(len, merges))
    nearest, heights, stale = np.zeros(len(nodes), np.int64), np.zeros(len(nodes)), np.arange(len(nodes))
    while len(nodes) > 1:
        nearest[stale], heights[stale] = _nearest(means[:, :width], means[:, -width:], sizes, stale, ward)
        first, second = _mutual_pairs(nearest, heights)
        joined = sizes[first] + sizes[second]
        merges.append(np.column_stack([nodes[first], nodes[second], heights[first], joined]))

        # The merged cluster takes the place of the first, and the second is dropped.
        sums = means[first] * sizes[first, None] + means[second] * sizes[second, None]
        means[first], sizes[first] = sums / joined[:, None], joined
        nodes[first] = next_node + np.arange(len(first))
        next_node += len(first)
        changed, kept = np.zeros(len(nodes), np.bool_), np.ones(len(nodes), np.bool_)
        changed[first] = changed[second] = True
        kept[second] = False
        stale = np.flatnonzero((changed | changed[nearest])[kept])
        new_places = np.cumsum(kept) - 1
        nearest = new_places[nearest[kept]]
        means, sizes, nodes, heights = means[kept], sizes[kept], nodes[kept], heights[kept]
    return _by_height(np.concatenate(merges))


def _mutual_pairs(nearest: Array, heights: Array) -> tuple[Array, Array]:
    everyone = np.arange(len(nearest))
    first = np.flatnonzero((nearest[nearest] == everyone) & (everyone < nearest))
    if not len(first):  # ties can leave a ring without a mutual pair
        first = heights.argmin(axis=0, keepdims=True)
    return first, nearest[first]


def _merge_copies(vectors: Array) -> tuple[Array, Array, Array, list[Array]]:
    """Merge equal vectors first: they would all name the same nearest, and merge one pair at a time.

    Returns one entity for each distinct vector, its node and size, and the merges.
    """
    total = len(vectors)
    rounded = np.round(vectors, _DECIMALS)
    order = np.argsort(row_hashes(10 * rounded), kind="stable")  # hashes see six decimals
    rounded = rounded[order]
    copy = np.concatenate([[False], (rounded[1:] == rounded[:-1]).all(axis=1)])
    firsts, copies = np.flatnonzero(~copy), np.flatnonzero(copy)
    grown = np.where(copy, total + np.cumsum(copy) - 1, order)  # the node that ends with each sorted entity
    sizes = np.arange(total) - firsts[np.cumsum(~copy) - 1] + 1.0
    merges = np.column_stack([grown[copies - 1], order[copies], np.zeros(len(copies)), sizes[copies]])
    lasts = np.append(firsts[1:], total) - 1
    return order[firsts], grown[lasts], sizes[lasts], [merges]


def _nearest(left: Array, right: Array, sizes: Array, queries: Array, ward: bool) -> tuple[Array, Array]:
    """For each of the clusters `queries`, its nearest other one, and the height at which they would merge."""
    if ward:
        # One product then gives minus the squared distance between means.
        squares, ones = row_dots(left, left)[:, None], np.ones((len(left), 1))
        left, right = np.hstack([2 * left, -squares, -ones]), np.hstack([right, ones, squares])
    columns, inverse_sizes = np.ascontiguousarray(right.T), 1 / sizes
    rows_at_once = max(_BATCH_CELLS // len(sizes), min(left.shape[1], _LEAST_BATCH_ROWS))

    def find(span: slice) -> Array:
        found = np.empty((2, span.stop - span.start))
        buffer = np.empty((rows_at_once, len(sizes)))
        for part in chunks(found.shape[1], rows_at_once):
            rows = queries[span][part]
            scores = np.matmul(left[rows], columns, out=buffer[: len(rows)])
            if ward:
                scores /= inverse_sizes[rows, None] + inverse_sizes
            scores[np.arange(len(rows)), rows] = -np.inf
            best = scores.argmax(axis=1)
            found[:, part] = best, scores[np.arange(len(rows)), best]
        return found

    jobs = chunks(len(queries), max(_JOB_CELLS // len(sizes), rows_at_once))
    nearest, scores = np.hstack([np.empty((2, 0)), *in_threads(find, jobs)])
    heights = np.sqrt(np.maximum(-2 * scores, 0)) if ward else np.maximum(1 - scores, 0)
    return nearest.astype(np.int64), heights


def _by_height(merges: Array) -> Array:
    total = len(merges) + 1
    children = merges[:, :2].astype(np.int64)
    # Rounding must not put a merge below one that it contains.
    heights = [0.0] * total + merges[:, 2].tolist()
    for node, (first, second) in enumerate(children.tolist(), total):
        heights[node] = max(heights[node], heights[first], heights[second])
    order = np.argsort(heights[total:], kind="stable")
    numbers = np.concatenate([np.arange(total), total + np.argsort(order)])
    return np.column_stack([np.sort(numbers[children], axis=1), heights[total:], merges[:, 3]])[order]
