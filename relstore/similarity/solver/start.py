"""The start S = I as a thin factor: exact where that is affordable, else its leading directions."""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import Array, row_dots
from relstore.similarity.solver import operations
from relstore.similarity.solver.eigen import leading_span, orthonormal
from relstore.similarity.solver.sweep import Sweep

EXACT_UP_TO = 2048  # columns; a round on more takes seconds, even on a small table
_SPARE_DIRECTIONS = 4  # iterated with the wanted ones, whose last then settle sooner
_NEARLY_ONE_DIRECTION = 0.9


def exact_widths(sweep: Sweep) -> dict[str, int]:
    """The columns that each held mode needs for an exact start.

    Only the span of the rows that read a mode's start matters, and there may be few of those.
    """
    sizes = sweep.network.sizes
    widths = {}
    for mode in sweep.held:
        readers = sweep.partners.count(mode) * sizes[sweep.streamed]
        readers += sum(len(part.scales.floor) for part in _earlier_parts(sweep, mode))
        widths[mode] = min(sizes[mode], readers)
    return widths


def start(sweep: Sweep, width: int, seed: int, iterations: int, jitter: float = 0.0) -> Array:
    """A state of at most `width` orthonormal columns. Each mode has columns of its own.

    `jitter` gives a start to small disconnected parts, which the leading directions can miss.
    """
    exact = exact_widths(sweep)
    widths, left = {}, max(width, len(exact))
    for done, mode in enumerate(sorted(exact, key=exact.__getitem__)):
        widths[mode] = min(exact[mode], left // (len(exact) - done))
        left -= widths[mode]
    state = np.zeros((sweep.size, sum(widths.values())), sweep.dtype)
    column = 0
    for mode, rows in sweep.held.items():
        size = sweep.network.sizes[mode]
        if widths[mode] == 0:
            continue
        if widths[mode] == size:
            directions = np.eye(size, dtype=sweep.dtype)
        elif widths[mode] == exact[mode]:
            directions = _row_space(sweep, mode)
        else:
            guess = _guess(sweep, mode, min(size, widths[mode] + _SPARE_DIRECTIONS), seed)
            if sweep.centering.keeps_parts_apart and not jitter:
                directions = _leading_by_part(sweep, mode, guess, iterations)
            else:
                directions = _leading(sweep, mode, guess, iterations)
            if jitter:
                # Too few directions mean that the table has low rank; the spare columns must still be there.
                directions = np.pad(directions, ((0, 0), (0, guess.shape[1] - directions.shape[1])))
                directions += guess * (jitter / size**0.5)
        directions = directions[:, : widths[mode]]
        state[rows, column : column + directions.shape[1]] = directions
        column += widths[mode]
    return state


def _guess(sweep: Sweep, mode: str, width: int, seed: int) -> Array:
    """Random directions. For answers, a setting's row turns with its coding, so that recoding changes nothing."""
    size = sweep.network.sizes[mode]
    guess = np.random.default_rng(seed).standard_normal((size, width), np.float32).astype(sweep.dtype)
    if sweep.centering.is_off and mode in sweep.partners:
        (leanings,) = sweep.shards.sum(operations.leanings, sweep.partners.index(mode))
        guess[leanings < 0] *= -1
    return guess


def _leading_by_part(sweep: Sweep, mode: str, guess: Array, iterations: int) -> Array:
    """The leading directions of the large parts. Any part that gets less than one keeps its random start.

    Small parts are many, and would take the directions that the large ones need.
    """
    parts, large = sweep.network.components[mode], sweep.centering.centered_parts
    directions = _leading(sweep, mode, guess * large[parts, None], iterations)
    directions = np.pad(directions, ((0, 0), (0, guess.shape[1] - directions.shape[1])))
    missed = (np.bincount(parts, row_dots(directions, directions)) < _NEARLY_ONE_DIRECTION)[parts]
    directions[missed] = guess[missed]
    return directions


def _earlier_parts(sweep: Sweep, mode: str) -> list[operations.RelationRows]:
    """The rows of held modes that are updated before `mode`, and so read its start."""
    earlier = list(sweep.held)[: list(sweep.held).index(mode)]
    return [part for reader in earlier for other, part in sweep.direct[reader] if other == mode]


def _row_space(sweep: Sweep, mode: str) -> Array:
    numbers = [number for number, partner in enumerate(sweep.partners) if partner == mode]
    rows = [sweep.shards.stack(operations.standardized, number)[0] for number in numbers]
    rows += [operations.standardized([part], 0)[0] for part in _earlier_parts(sweep, mode)]
    return orthonormal(sweep.centering(mode, np.concatenate(rows).T), sweep.dtype)


def _leading(sweep: Sweep, mode: str, guess: Array, iterations: int) -> Array:
    """The leading eigenvectors of Zᵀ Z, which carry the most of round 1."""

    def apply(directions: Array) -> Array:
        wanted = [directions if partner == mode else None for partner in sweep.partners]
        products = sweep.shards.sum(operations.correlate, wanted)
        products += [operations.correlate([part], [directions])[0] for part in _earlier_parts(sweep, mode)]
        return sweep.centering(mode, sum(products[1:], products[0]))

    return leading_span(apply, sweep.centering(mode, guess), iterations)
