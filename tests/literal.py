"""The papers' equations, written out on dense matrices. Slow, and independent of relstore."""

import numpy as np
import polars as pl
from scipy.sparse.csgraph import connected_components

B = [[1, 0, 0, 0], [1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 1, 1]]


def long(matrix, objects=None, settings=None):
    """A matrix as a relation. Zeros are kept, so that every entity is listed."""
    matrix = np.asarray(matrix, float)
    rows, columns = np.indices(matrix.shape).reshape(2, -1)
    return pl.DataFrame(
        {
            "object": rows if objects is None else [objects[row] for row in rows],
            "setting": columns if settings is None else [settings[column] for column in columns],
            "value": matrix.ravel(),
        }
    )


def link_frame(adjacency):
    rows, columns = np.nonzero(adjacency)
    return pl.DataFrame({"source": rows, "target": columns, "weight": adjacency[rows, columns] * 1.0})


def planted(groups, objects, settings, inside=0.5, outside=0.05, seed=0):
    labels = np.arange(objects) % groups
    chances = np.where(labels[:, None] == np.arange(settings) % groups, inside, outside)
    return (np.random.default_rng(seed).random(chances.shape) < chances) * 1.0, labels


def scale(gram, keep):
    lengths = np.sqrt(np.maximum(np.diag(gram), 0))
    factors = np.divide(1, lengths, out=np.zeros(len(gram)), where=keep & (lengths > 1e-7))
    return gram * np.outer(factors, factors)


def generalized(matrix, rounds=None):
    """O and S after so many rounds, or in the limit, before the cap across parts."""
    matrix = np.asarray(matrix, float)
    rows, columns = matrix - matrix.mean(axis=1, keepdims=True), matrix - matrix.mean(axis=0)
    settings, objects = np.eye(matrix.shape[1]), 0
    for _ in range(rounds or 20_000):
        before, objects = objects, scale(rows @ settings @ rows.T, np.ptp(matrix, axis=1) > 0)
        settings = scale(columns.T @ objects @ columns, np.ptp(matrix, axis=0) > 0)
        if rounds is None and np.abs(objects - before).max() < 1e-9:
            break
    return objects, settings


def apart(matrix):
    """For objects and for settings: which pairs no chain of ties joins."""
    height, width = np.shape(matrix)
    graph = np.zeros((height + width, height + width))
    graph[:height, height:] = np.asarray(matrix) != 0
    parts = connected_components(graph, directed=False)[1]
    return [labels[:, None] != labels for labels in (parts[:height], parts[height:])]


def content(matrix, measure, rounds=None, dimensions=None):
    """The objects' similarities, with 0 for those that have none."""
    matrix = np.asarray(matrix, float)
    if measure == "generalized":
        objects = generalized(matrix, rounds)[0]
        return np.where(apart(matrix)[0], np.minimum(objects, 0), objects)
    if measure == "jaccard":
        ties = (matrix != 0) * 1.0
        shared = ties @ ties.T
        return shared / np.maximum(ties.sum(axis=1)[:, None] + ties.sum(axis=1) - shared, 1)
    if measure == "pearson":
        matrix = matrix - matrix.mean(axis=1, keepdims=True)
    if measure == "lsa":
        matrix = matrix @ np.linalg.svd(matrix)[2][:dimensions].T
    return scale(matrix @ matrix.T, True)


def hybrid(similarity, adjacency, content_weight):
    size = len(similarity)
    neighbor = np.empty((size, size))
    for v in range(size):
        for w in range(size):
            linked = adjacency[w] if adjacency[w].any() else np.eye(size)[w]
            neighbor[v, w] = similarity[v] @ linked / linked.sum()
    return content_weight * similarity + (1 - content_weight) * (neighbor + neighbor.T) / 2


def several_modes(relations, rounds):
    """`relations` is a list of (row mode, column mode, matrix, weight). Returns each mode's similarities."""

    def unit(rows):
        lengths = np.linalg.norm(rows, axis=1, keepdims=True)
        return np.divide(rows, lengths, out=np.zeros_like(rows), where=lengths > 1e-9)

    sizes = {}
    for a, b, matrix, _ in relations:
        sizes[a], sizes[b] = matrix.shape
    starts = np.cumsum(list(sizes.values()))
    vectors = dict(zip(sizes, np.split(np.eye(starts[-1]), starts[:-1]), strict=True))
    for _ in range(rounds):
        for mode in sizes:
            total = 0
            for a, b, matrix, weight in relations:
                if mode in (a, b):
                    other = vectors[b if mode == a else a]
                    total = total + weight * unit(
                        (matrix if mode == a else matrix.T) @ (other - other.mean(axis=0))
                    )
            vectors[mode] = unit(total)
    return {mode: rows @ rows.T for mode, rows in vectors.items()}


def square(pairs, ids):
    """A frame of a, b and similarity as a matrix, with NaN for null."""
    place = {str(id): row for row, id in enumerate(ids)}
    assert pairs.height == len(place) ** 2
    matrix = np.full((len(place), len(place)), np.inf)
    for a, b, similarity in pairs.select("a", "b", "similarity").rows():
        matrix[place[str(a)], place[str(b)]] = np.nan if similarity is None else similarity
    return matrix
