"""The limit of the rounds, on factors that shrink to its rank and widen when they are used up."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from relstore._util.arrays import Array, principal_axes, sample_rows, unit_rows
from relstore._util.memory import fits, require_memory
from relstore._util.progress import Progress
from relstore._util.threads import single_threaded_blas
from relstore.network.outline import Outline
from relstore.similarity.solver.anderson import Anderson
from relstore.similarity.solver.distance import Distance
from relstore.similarity.solver.shards import ShardsFactory
from relstore.similarity.solver.start import EXACT_UP_TO, exact_widths, start
from relstore.similarity.solver.sweep import Solution, Sweep

TOLERANCE = 1e-4  # a tenth of the promised 1e-3, because the distance is an estimate
MAX_ROUNDS = 3000
_THIN_WIDTH = 16
_CHEAP_EXACT_WIDTH = 128
_WIDEST_THIN = 256
_ACCELERATE_BELOW = 2e-2  # until steps are this small, plain rounds pick the basin
_FLOAT64_FROM_ROUND = 48  # a solve this slow needs differences that float32 cannot hold
_DEAD = 1e-7  # mean square along an axis that no longer counts
_PATIENCE = (1000, 5_000_000)  # most rounds, and most rounds × ties, spent on drift between parts


@dataclass(frozen=True)
class _Attempt:
    state: Array
    rounds: int
    error: float
    used_up: bool


def solve_limit(
    network: Outline, *, seed: int, max_rounds: int, shards: ShardsFactory, progress: Progress
) -> Solution:
    network.survey()
    first = Sweep(network, network.modes[0], shards)
    sweep, sizes = first, list(network.sizes.values())
    # Hold the smaller side, unless the ties so outnumber the settings that holding those costs nothing.
    if len(sizes) == 2 and sizes[1] > max(2 * sizes[0], network.ties(first.streamed).sum() / 50):
        sweep = Sweep(network, network.modes[1], shards, first.dtype)
    exact = sum(exact_widths(first).values())
    affordable = exact <= EXACT_UP_TO and fits(_memory(network, exact))
    components = np.concatenate([network.components[mode] for mode in sweep.held])
    # Without one dominant part the limit is not unique, and only the exact start gives the one from S = I.
    fragmented = np.mean(components[network.ties_of(list(sweep.held)) > 0] == 0) < 0.9
    cheap = exact <= _THIN_WIDTH or (exact <= _CHEAP_EXACT_WIDTH and _memory(network, exact) < 1e9)
    width = exact if cheap or (fragmented and affordable) else _THIN_WIDTH
    require_memory(_memory(network, width), "This solve", "Leave out rare entities with --min-ties.")
    while True:
        with single_threaded_blas(width <= _WIDEST_THIN):
            state = start(first, width, seed, iterations=2, jitter=1e-3)
            if sweep is not first:
                state = first.stream(state)[0]
            attempt = _iterate(sweep, state, components, width < exact, max_rounds, progress)
        wider = exact if affordable and 4 * width > min(exact, _WIDEST_THIN) else 2 * width
        if not attempt.used_up or (
            wider != exact and (wider > _WIDEST_THIN or not fits(_memory(network, wider)))
        ):
            break
        width = wider
    converged = attempt.error <= TOLERANCE and not attempt.used_up
    return sweep.finish(
        _trimmed(attempt.state).astype(sweep.dtype),
        rounds=attempt.rounds,
        converged=converged,
        exact=converged and not (fragmented and width < exact),
        error=None if attempt.used_up else attempt.error,
    )


def _memory(network: Outline, width: int) -> float:
    return 24.0 * width * sum(network.sizes.values())


def _iterate(
    sweep: Sweep, state: Array, components: Array, thin: bool, max_rounds: int, progress: Progress
) -> _Attempt:
    distance = Distance(state, components, TOLERANCE)
    anderson: Anderson | None = None
    # Acceleration changes where disconnected parts come to rest, so small tables get plain rounds first.
    ties = int(sweep.network.ties(sweep.streamed).sum())
    disconnected = components[sweep.network.ties_of(list(sweep.held)) > 0].any()
    patience = min(_PATIENCE[0], _PATIENCE[1] // max(ties, 1)) if disconnected else 0
    in_large_part = np.flatnonzero(np.bincount(components)[components] >= 0.05 * len(components))
    judged = in_large_part[sample_rows(len(in_large_part), 20_000)]
    width = state.shape[1]

    def used_up(least_energy: float) -> bool:
        if not thin or state.shape[1] < width or len(judged) == 0:
            return False
        return bool(principal_axes(state[judged])[1][-1] > least_energy)

    for rounds in range(1, max_rounds + 1):
        output = sweep(state)
        state = anderson.step(state, output) if anderson else output
        distance.record(output, state, anderson.reach if anderson else None)
        within, overall = distance.estimate
        progress("Solving", min(max(math.log(within + 1e-30) / math.log(TOLERANCE), 0), 1))
        if distance.informed and within <= TOLERANCE and (overall <= TOLERANCE or rounds >= patience):
            break
        if anderson is None:
            small = distance.step[0] < _ACCELERATE_BELOW * (5 if distance.contracting else 1)
            settled = small and (distance.step[1] < 1e-7 or rounds >= patience)
            if rounds > 2 and (settled or rounds >= patience + 200):
                if used_up(0.2 / width):
                    return _Attempt(state, rounds, within, True)
                state = state @ _living_axes(state)
                anderson = Anderson(state)
                continue
        elif within < 3e-3 and rounds % 4 == 0 and used_up(0.02 / width):
            return _Attempt(state, rounds, within, True)
        if rounds % 3 == 0 or 3 < rounds < 12:  # most axes that die do so early
            axes = _living_axes(state).astype(np.float64 if rounds >= _FLOAT64_FROM_ROUND else state.dtype)
            if axes.shape[1] < state.shape[1] or axes.dtype != state.dtype:
                state = state @ axes
                if anderson:
                    anderson.project(axes)
    if not distance.informed:
        within = max(within, 2 * TOLERANCE)
    return _Attempt(state, rounds, float(min(within, 2)), within <= TOLERANCE and used_up(1e-6))


def _living_axes(state: Array) -> Array:
    """The principal axes that still carry something, on average or for any one entity."""
    axes, energy = principal_axes(state)
    alive = energy > _DEAD
    alive[0] = True
    if not alive.all() and len(state) * _DEAD > TOLERANCE:
        alive[~alive] = np.abs(axes[:, ~alive].T @ state.T).max(axis=1) ** 2 > TOLERANCE
    return axes[:, alive]


def _trimmed(state: Array) -> Array:
    """The state on its principal axes, without those that are within the tolerance of gone."""
    turned = state @ principal_axes(state)[0]
    kept = np.abs(turned).max(axis=0) ** 2 > TOLERANCE / 4
    kept[0] = True
    return unit_rows(np.ascontiguousarray(turned[:, kept]))
