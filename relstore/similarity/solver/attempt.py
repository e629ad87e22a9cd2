"""One try at the limit, from a start of one width: plain rounds until they have picked the basin, then
accelerated ones until the limit is near or the width proves too small."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from relstore._util.arrays import Array, principal_axes, sample_rows
from relstore._util.progress import Progress, warn_if_long
from relstore.similarity.solver.anderson import Anderson
from relstore.similarity.solver.axes import WIDEST_THIN, living_axes
from relstore.similarity.solver.distance import TOLERANCE, Distance
from relstore.similarity.solver.strides import Strides
from relstore.similarity.solver.sweep import Sweep

# Acceleration begins when steps are this small, or up to five times that if they shrink steadily,
# or at last after this many rounds.
_SMALL_STEP, _STEADY_STEP, _MOST_PLAIN_ROUNDS = 2e-2, 1e-1, 200
_STILL = 1e-8  # steps this small would need ten thousand rounds to add up to the tolerance
_PARTS_AT_REST = 1e-7  # a step of the similarities across parts
# The most rounds that are spent on drift between parts: in all, times the ties, and times the state's numbers.
_PATIENCE, _PATIENCE_BY_TIES, _PATIENCE_BY_NUMBERS = 1000, 5_000_000, 80_000_000
_FLOAT64_FROM_ROUND = 48  # a solve this slow needs differences that float32 cannot hold
_USUAL_ROUNDS, _SECONDS_PER_CUBE = 100, 1e-9  # an accelerated round takes time for the cube of the width
# Dead axes are dropped after each of the early rounds, in which most die, and then after every few.
_EARLY_ROUNDS, _DROP_EVERY, _DROP_WIDE_EVERY = range(4, 12), 3, 40
# The width is used up if the weakest axis keeps this much of an even share: when acceleration would begin,
# and later, once the limit is near or that axis grows. The last is a mean square, at the limit itself.
_STRONG, _ALIVE, _NEAR, _NOT_GONE = 0.2, 0.02, 3e-3, 1e-6
_JUDGE_EVERY, _GROWTH_OVER = 4, 3  # rounds; judgements
_LARGE_PART, _JUDGED = (
    0.05,
    20_000,
)  # only entities of parts with this share judge the width, and only so many


class Attempt:
    """After `run`: the last `state`, its `rounds` and estimated `error`, and whether the width was `used_up`."""

    def __init__(self, sweep: Sweep, state: Array, is_thin: bool, strides: Strides | None = None) -> None:
        self._advance: Callable[[Array], Array] = strides or sweep
        state = strides.ramped_up(state) if strides else state
        self.state, self.rounds, self.error, self.used_up = state, 0, 2.0, False
        self._width, components = state.shape[1], sweep.components
        self._anderson: Anderson | None = None
        # Acceleration changes where disconnected parts come to rest, so small tables get plain rounds first.
        ties = max(int(sweep.network.ties(sweep.streamed).sum()), 1)
        patience = min(_PATIENCE, _PATIENCE_BY_TIES // ties, _PATIENCE_BY_NUMBERS // state.size)
        self._patience = patience if components[sweep.has_ties].any() and not strides else 0
        in_large_part = np.flatnonzero(np.bincount(components)[components] >= _LARGE_PART * len(components))
        self._judged = in_large_part[sample_rows(len(in_large_part), _JUDGED if is_thin else 0)]
        self._weakest_so_far: list[float] = []
        self._distance, self._is_near = Distance(state, components), False
        warn_if_long("The limit", _USUAL_ROUNDS * sweep.seconds_per_round(self._width))

    @property
    def is_over(self) -> bool:
        return self._is_near or self.used_up

    def run(self, max_rounds: int, progress: Progress) -> None:
        """Go on until the attempt `is_over`, or has had `max_rounds` in all."""
        distance = self._distance
        while self.rounds < max_rounds and not self.is_over:
            self.rounds += 1
            output = self._advance(self.state)
            self.state = self._anderson.step(self.state, output) if self._anderson else output
            distance.record(output, self.state, self._anderson.reach if self._anderson else None)
            self.error = float(min(distance.estimate[0], 2))
            progress("Solving", float(np.clip(math.log(self.error or TOLERANCE) / math.log(TOLERANCE), 0, 1)))
            if self._has_arrived():
                self._is_near, self.used_up = True, self._weakest_axis() / self._width > _NOT_GONE
            elif self._anderson is None and self._has_picked_basin():
                self.used_up = self._weakest_axis() > _STRONG
                if not self.used_up:
                    self._accelerate()
            elif self._anderson and self.rounds % _JUDGE_EVERY == 0 and self._needs_more_width():
                self.used_up = True
            else:
                self._drop_dead_axes()
        if not (distance.informed or self._is_near):
            self.error = max(self.error, 2 * TOLERANCE)

    def _accelerate(self) -> None:
        self.state = self.state @ living_axes(self.state)
        self._anderson = Anderson(self.state)
        seconds = _USUAL_ROUNDS * _SECONDS_PER_CUBE * self.state.shape[1] ** 3
        warn_if_long("The limit of this table, whose rank is high,", seconds, "The default measure is quick.")

    def _has_arrived(self) -> bool:
        distance, out_of_patience = self._distance, self.rounds >= self._patience
        within, overall = distance.estimate
        if self._anderson is None:  # only a wide state is worth sparing the acceleration's check for drift
            is_still = distance.step[0] < _STILL and (distance.step[1] < _STILL or out_of_patience)
            return bool(self._is_wide and is_still and within <= TOLERANCE)
        return bool(distance.informed and within <= TOLERANCE and (overall <= TOLERANCE or out_of_patience))

    def _has_picked_basin(self) -> bool:
        distance, (within, overall) = self._distance, self._distance.step
        if self._is_wide and (distance.contracting or within < _STILL):
            return False  # plain rounds will get there sooner
        is_small = within < (_STEADY_STEP if distance.contracting else _SMALL_STEP)
        is_settled = is_small and (overall < _PARTS_AT_REST or self.rounds >= self._patience)
        return bool(self.rounds > 2 and (is_settled or self.rounds >= self._patience + _MOST_PLAIN_ROUNDS))

    @property
    def _is_wide(self) -> bool:
        return self.state.shape[1] > WIDEST_THIN

    def _weakest_axis(self) -> float:
        """Its mean square, where 1 is an even share. 0 if the start was exact, or an axis has been dropped."""
        if self.state.shape[1] < self._width or len(self._judged) == 0:
            return 0.0
        return float(principal_axes(self.state[self._judged])[1][-1]) * self._width

    def _needs_more_width(self) -> bool:
        history = self._weakest_so_far
        history.append(self._weakest_axis())
        is_growing = len(history) > _GROWTH_OVER and history[-1] > history[-1 - _GROWTH_OVER]
        return history[-1] > _ALIVE and (is_growing or self.error < _NEAR)

    def _drop_dead_axes(self) -> None:
        if self._is_wide and self._anderson is None:
            is_time = self.rounds % _DROP_WIDE_EVERY == 0
        else:
            is_time = self.rounds % _DROP_EVERY == 0 or self.rounds in _EARLY_ROUNDS
        if is_time:
            dtype = np.float64 if self.rounds >= _FLOAT64_FROM_ROUND else self.state.dtype
            axes = living_axes(self.state).astype(dtype)
            if axes.shape[1] < self.state.shape[1] or axes.dtype != self.state.dtype:
                self.state = self.state @ axes
                if self._anderson:
                    self._anderson.project(axes)
