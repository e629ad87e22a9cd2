"""The limit of the rounds, on factors that shrink to its rank and widen when they are used up."""

from __future__ import annotations

import numpy as np

from relstore._util.memory import fits, require_memory
from relstore._util.progress import Progress
from relstore._util.threads import single_threaded_blas
from relstore.network.outline import Outline
from relstore.similarity.solver.attempt import Attempt
from relstore.similarity.solver.axes import WIDEST_THIN, trimmed
from relstore.similarity.solver.distance import TOLERANCE
from relstore.similarity.solver.shards import ShardsFactory
from relstore.similarity.solver.start import EXACT_UP_TO, exact_widths, start
from relstore.similarity.solver.strides import Strides
from relstore.similarity.solver.sweep import Solution, Sweep

MAX_ROUNDS = 3000
_SLOW_FROM_ROUND = 200  # few real tables need more
_THIN_WIDTH = 16  # the limits of real tables have a rank of up to about 10
_CHEAP_EXACT_WIDTH, _CHEAP_BYTES = 128, 1e9
_BYTES_PER_NUMBER = 24  # of the vectors, with their working copies
_DOMINANT_SHARE = 0.9
_TIES_PER_FREE_SETTING = 50  # with this many, work on the settings' vectors is small beside that on the ties
_START_ITERATIONS, _JITTER = 2, 1e-3  # the rounds go on turning the start toward the leading directions


def solve_limit(
    network: Outline, *, seed: int, max_rounds: int, shards: ShardsFactory, progress: Progress
) -> Solution:
    """The limit from S = I, within at most `max_rounds` at each width. `seed` makes a thin start."""
    network.survey()
    first = Sweep(network, network.modes[0], shards)
    sweep = _quickest(first, shards)
    exact = sum(exact_widths(first).values())
    is_affordable = exact <= EXACT_UP_TO and fits(_memory(network, exact))
    is_cheap = exact <= _THIN_WIDTH or (
        exact <= _CHEAP_EXACT_WIDTH and _memory(network, exact) < _CHEAP_BYTES
    )
    # Without one dominant part the limit is not unique, and only the exact start gives the one from S = I.
    is_fragmented = np.mean(sweep.components[sweep.has_ties] == 0) < _DOMINANT_SHARE
    width = exact if is_cheap or (is_fragmented and is_affordable) else _THIN_WIDTH
    require_memory(_memory(network, width), "This solve", "Leave out rare entities with --min-ties.")

    def attempted(width: int, strides: Strides | None, rounds: int) -> Attempt:
        with single_threaded_blas(width <= WIDEST_THIN):
            state = start(first, width, seed, _START_ITERATIONS, _JITTER)
            if sweep is not first:
                state = first.stream(state)[0]
            attempt = Attempt(sweep, state, width < exact, strides if width < exact else None)
            attempt.run(rounds, progress)
        return attempt

    attempt, strides = attempted(width, None, min(max_rounds, _SLOW_FROM_ROUND)), None
    # On a long thin table, axes that would die in the end can outlast any number of rounds.
    is_slow = attempt.used_up or (attempt.error > TOLERANCE and max_rounds > _SLOW_FROM_ROUND)
    left = attempt.state.shape[1]
    with single_threaded_blas(left <= WIDEST_THIN):
        if is_slow and not is_cheap and left <= WIDEST_THIN and (strides := Strides.of(sweep)):
            attempt = Attempt(sweep, attempt.state, left == width < exact, strides)
        attempt.run(max_rounds, progress)
    while attempt.used_up:
        if is_affordable and 4 * width > min(exact, WIDEST_THIN):
            width = exact
        elif 2 * width <= WIDEST_THIN and fits(_memory(network, 2 * width)):
            width *= 2
        else:
            break
        attempt = attempted(width, strides, max_rounds)
    converged = attempt.error <= TOLERANCE and not attempt.used_up
    return sweep.finish(
        trimmed(attempt.state).astype(sweep.dtype),
        rounds=attempt.rounds,
        converged=converged,
        exact=converged and not (is_fragmented and width < exact),
        error=None if attempt.used_up else attempt.error,
    )


def _quickest(first: Sweep, shards: ShardsFactory) -> Sweep:
    """A sweep that holds the objects, if they are far fewer than the settings and that matters."""
    network = first.network
    if len(network.modes) == 2:
        objects, settings = network.sizes.values()
        if settings > max(2 * objects, network.ties(first.streamed).sum() / _TIES_PER_FREE_SETTING):
            return Sweep(network, network.modes[1], shards, first.dtype)
    return first


def _memory(network: Outline, width: int) -> float:
    return float(_BYTES_PER_NUMBER * width * sum(network.sizes.values()))
