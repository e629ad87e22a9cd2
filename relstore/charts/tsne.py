"""A layout in which neighbours stay neighbours: t-SNE on a graph of nearest neighbours.

Neighbours attract each other and all points repel each other (van der Maaten and Hinton 2008). Among many points the
repulsion is worked out on a grid, by FFT (after Linderman et al. 2019). The layout never sees the clusters, so groups
that lie apart on it are apart in the data. A point is the complex number x + iy.
"""

from __future__ import annotations

import numpy as np
from scipy import fft, sparse
from scipy.spatial import KDTree

from relstore._util.arrays import Array, reciprocal
from relstore.neighbors.search import find_neighbors
from relstore.similarity.spaces.space import Space

# Neighbours, least and most. Between them the square root of the count, as a small table has small groups.
_NEIGHBORS = (3, 20)
# A neighbour pulls less for each one before it, and for the similarity that it lacks: the last by e^-_FALL.
_RANK_OFFSET, _FALL = 5.0, 2.0
# (steps, factor on the attraction, momentum). A strong pull first settles the groups, a weak one their insides.
_PHASES = ((60, 12.0, 0.5), (40, 4.0, 0.8), (150, 1.4, 0.8))
_LONGEST_STEP = 2.0  # a longer one throws a point past its neighbours
# A pull to the middle, or the few groups of a small table would fly far apart. It falls with the square of the count,
# like the repulsion at the rim, but is held level below the second figure, where it would crush the groups together.
_GRAVITY, _LEVEL_BELOW = 8.0, 100
_SPACED_UP_TO = 2000  # points, which are then moved so that none hides another
_SPACING_STEPS = 40
_EXACT_UP_TO = 400  # points; beyond this the grid is faster
_CELL = 0.6  # of the grid. The repulsion changes over a distance of about 1
_GRID_SIDES = (32, 48, 64, 96, 128, 160, 192)  # which suit the FFT
_CORNERS = np.array([0, 1j, 1, 1 + 1j], np.complex64)


def neighbor_layout(space: Space, start: Array) -> Array:
    """Entities by (x, y), within ±1. `start` is a coarse layout, whose arrangement of the groups is kept."""
    count = len(space)
    graph = _affinities(space) if count > 3 else None
    points = (start[:, 0] + 1j * start[:, 1]).astype(np.complex64)
    # Without the noise, entities that start at one spot or on one line, or end at one spot, could never part.
    noise = np.random.default_rng(0).normal(0, 0.02, (count, 2))
    points = (0.1 * (points / (points.std() or 1) + noise @ [1, 1j])).astype(np.complex64)
    if graph is not None and graph.nnz:
        points = _settled(points, graph)
    places = _framed(np.column_stack([points.real, points.imag]).astype(np.float64))
    return _framed(_spaced(places + noise / 100)) if count <= _SPACED_UP_TO else places


def _framed(places: Array) -> Array:
    places = places - (places.min(axis=0) + places.max(axis=0)) / 2
    return places / (np.abs(places).max() or 1)


def _spaced(places: Array) -> Array:
    """Push apart the points that are too close to be told apart, so that dots cover about a sixth of the frame."""
    room = min(0.8 / np.sqrt(len(places)), 0.22)
    for _ in range(_SPACING_STEPS):
        first, second = KDTree(places).query_pairs(room, output_type="ndarray").T
        gaps = places[first] - places[second]
        lengths = np.linalg.norm(gaps, axis=1, keepdims=True)
        pushes = gaps * reciprocal(lengths) * (room - lengths) / 2
        moves = np.zeros_like(places)
        np.add.at(moves, first, pushes)
        np.add.at(moves, second, -pushes)
        places = places + moves.clip(-room / 2, room / 2)
    return places


def _affinities(space: Space) -> sparse.coo_array:
    """How strongly each pair attracts, listed once. Similarities are judged within each list, whatever the measure."""
    count = len(space)
    top = int(np.clip(np.ceil(np.sqrt(count)), *_NEIGHBORS))
    found = find_neighbors(space, top, 0).found
    rows, ranks = np.nonzero(found.entities >= 0)
    similarities = found.similarities[rows, ranks]
    behind = found.similarities[rows, 0] - similarities
    furthest = np.zeros(count)
    np.maximum.at(furthest, rows, behind)
    weights = np.exp(-_FALL * behind * reciprocal(furthest)[rows]) / (ranks + _RANK_OFFSET)
    weights *= reciprocal(np.bincount(rows, weights, count))[rows] / (2 * count)
    directed = sparse.csr_array((weights, (rows, found.entities[rows, ranks])), (count, count), np.float32)
    return sparse.triu(directed + directed.T, 1, "coo")


def _settled(points: Array, graph: sparse.coo_array) -> Array:
    """Gradient descent with momentum, in which each coordinate speeds up while it keeps its direction."""
    count, pairs = len(points), np.arange(graph.nnz)
    first, second = graph.row.astype(np.intp), graph.col.astype(np.intp)
    ends = np.concatenate([first, second]), np.concatenate([pairs, pairs])
    to_ends = sparse.csr_array(
        (np.concatenate([graph.data, -graph.data]), ends), (count, graph.nnz), np.complex64
    )
    repulsion = exact_repulsion if count <= _EXACT_UP_TO else grid_repulsion
    gravity = _GRAVITY / (count * max(count, _LEVEL_BELOW))
    velocity, gains = np.zeros(2 * count, np.float32), np.ones(2 * count, np.float32)
    for steps, pull, momentum in _PHASES:
        for _ in range(steps):
            gaps = points.take(first) - points.take(second)
            gaps *= _closeness(gaps)
            forces = pull * (to_ends @ gaps) - repulsion(points) + gravity * points
            slope = forces.astype(np.complex64).view(np.float32)
            gains = np.where(slope * velocity < 0, gains + 0.2, np.maximum(gains * 0.8, 0.01))
            velocity = momentum * velocity - count / pull * gains * slope
            velocity.clip(-_LONGEST_STEP, _LONGEST_STEP, out=velocity)
            points = points + velocity.view(np.complex64)
    return points


def _closeness(gaps: Array) -> Array:
    return 1 / (1 + gaps.real**2 + gaps.imag**2)


def exact_repulsion(points: Array) -> Array:
    gaps = points[:, None] - points
    closeness = _closeness(gaps)
    return (gaps * closeness**2).sum(axis=1) / (closeness.sum() - len(points))


def grid_repulsion(points: Array) -> Array:
    """Spread each point over the four corners of its cell, convolve, and read the forces back from those corners."""
    x, y = points.real - points.real.min(), points.imag - points.imag.min()
    span = max(float(x.max()), float(y.max()), _CELL)
    side = next((side for side in _GRID_SIDES if side * _CELL >= span), _GRID_SIDES[-1])
    cell = span / (side - 2)
    (right, column), (up, row) = np.modf(x / cell), np.modf(y / cell)
    corners = (column * side + row).astype(np.intp) + np.array([[0], [1], [side], [side + 1]])
    shares = np.stack([(1 - right) * (1 - up), (1 - right) * up, right * (1 - up), right * up])
    mass = np.bincount(corners.ravel(), shares.ravel(), side * side).astype(np.float32)

    # The grid is doubled, as an FFT wraps around.
    offsets = fft.fftfreq(2 * side, 1 / (2 * side * cell)).astype(np.float32)
    gaps = offsets[:, None] + 1j * offsets
    closeness, spectrum = _closeness(gaps), fft.fft2(mass.reshape(side, side), gaps.shape)
    forces = fft.ifft2(spectrum * fft.fft2(gaps * closeness**2))[:side, :side].ravel()
    power = np.abs(spectrum[:, : side + 1]) ** 2
    power[:, 1:side] *= 2  # these columns stand for their mirror images too
    total = (power * fft.rfft2(closeness).real).sum() / gaps.size  # Parseval's theorem
    own = (shares * (_closeness(cell * (_CORNERS[:, None] - _CORNERS)) @ shares)).sum()
    return (forces[corners] * shares).sum(axis=0) / (total - own)
