"""Round N itself, which keeps the detail that the limit erases."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from relstore._util.arrays import Array
from relstore._util.memory import require_memory
from relstore._util.progress import Progress, warn_if_long
from relstore._util.threads import single_threaded_blas
from relstore.network.outline import Outline
from relstore.similarity.solver.shards import ShardsFactory
from relstore.similarity.solver.start import EXACT_UP_TO, exact_widths, start
from relstore.similarity.solver.sweep import Solution, Sweep

_DEFAULT_DIMENSIONS = 80  # more seldom give better neighbours
# Unless it is narrow, the exact round is the default only while its vectors hold this many numbers (64 MB).
_NARROW, _EXACT_NUMBERS = 256, 1 << 24
_COPIES = 4  # of the vectors, at the peak of a run
_SKETCH_WIDTH = 32
_COMPARED = 300  # objects, for the estimate of the error
# Iterations toward the leading directions. On few ties, more precise ones cost next to nothing.
_FEW_TIES, _ITERATIONS_ON_FEW, _ITERATIONS = 500_000, 8, 3


def solve_rounds(
    network: Outline,
    rounds: int,
    *,
    dimensions: int | None,
    seed: int,
    shards: ShardsFactory,
    progress: Progress,
) -> Solution:
    network.survey()
    sweep = Sweep(network, network.modes[0], shards)
    widths = list(exact_widths(sweep).values())
    exact = sum(widths)
    width = affordable_width(widths, sum(network.sizes.values()), rounds, dimensions, sweep.dtype)
    progress("Starting", None)
    iterations = _ITERATIONS_ON_FEW if network.ties(sweep.streamed).sum() < _FEW_TIES else _ITERATIONS
    warn_if_long(f"Round {rounds:,}", (rounds + iterations) * sweep.seconds_per_round(width))
    with single_threaded_blas(width <= _NARROW):
        return _run(sweep, start(sweep, width, seed, iterations), rounds, width == exact, seed, progress)


def _run(sweep: Sweep, first: Array, rounds: int, exact: bool, seed: int, progress: Progress) -> Solution:
    def before_last_round(state: Array) -> Array:
        for done in range(1, rounds):
            state = sweep(state)
            progress("Solving", done / rounds)
        return state

    state, error = before_last_round(first), 0.0
    if not exact:
        ours, reference = (
            sweep.sample(s, _COMPARED) for s in (state, before_last_round(_whole(first, seed)))
        )
        error = float(np.abs(ours @ ours.T - reference @ reference.T).max())
    return sweep.finish(state, rounds=rounds, converged=True, exact=exact, error=error)


def affordable_width(
    exact: Sequence[int], entities: int, rounds: int, dimensions: int | None, dtype: Any
) -> int:
    """The width of the start, given each held mode's exact one. Refuses one that cannot fit in memory."""
    widest = max(exact)
    is_cheap = widest <= _NARROW or (widest <= EXACT_UP_TO and sum(exact) * entities <= _EXACT_NUMBERS)
    width = min(sum(exact), dimensions or (sum(exact) if is_cheap else _DEFAULT_DIMENSIONS))
    require_memory(
        _COPIES * np.dtype(dtype).itemsize * width * entities,
        f"Round {rounds} in {width:,} dimensions",
        f"Pass --dimensions {min(_DEFAULT_DIMENSIONS, max(width // 4, 2))}, or leave out --rounds.",
    )
    return width


def _whole(leading: Array, seed: int) -> Array:
    """The leading directions and a random sketch of all the others: S = I on average, so a run from
    here shows what the truncation cost."""
    sketch = np.random.default_rng(seed + 1).standard_normal((len(leading), _SKETCH_WIDTH), np.float32)
    sketch = sketch.astype(leading.dtype) / _SKETCH_WIDTH**0.5
    return np.hstack([leading, sketch - leading @ (leading.T @ sketch)])
