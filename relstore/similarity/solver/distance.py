"""An estimate of how far the similarities still are from their limit.

A small step is not a small error: some tables creep for thousands of rounds. So the estimate is the
larger of the step times the acceleration's recent reach, and all the movement in the last quarter of
the run. Both are measured on similarities, which do not see the rotation of the factors.
"""

from __future__ import annotations

from collections import deque
from itertools import pairwise

import numpy as np

from relstore._util.arrays import Array, sample_rows

TOLERANCE = 1e-4  # a tenth of the promised 1e-3, because the distance is an estimate
_WATCHED, _PROBES = 1024, 32  # the similarities of so many entities, with so many of them
_LEAST_WINDOW = 4  # rounds
_REACHES_KEPT = 10
# Steps contract if each is at most this share of the last, and those shares agree this closely.
_CONTRACTION, _STEADY_WITHIN = 0.75, 1.05


class Distance:
    def __init__(self, state: Array, components: Array) -> None:
        self._rows = sample_rows(len(state), _WATCHED)
        self._probes = self._rows[sample_rows(len(self._rows), _PROBES)]
        self._apart = components[self._rows, None] != components[self._probes]
        self._disconnected = bool(self._apart.any())
        self._history = deque([self._similarities(state)])
        self._reaches: deque[float] = deque(maxlen=_REACHES_KEPT)
        self._steps: deque[float] = deque(maxlen=_LEAST_WINDOW)
        self._rounds = 0
        # Each is a pair: within connected parts, and over all pairs.
        self.step = self.estimate = np.array([2.0, 2.0])

    def record(self, output: Array, state: Array, reach: float | None) -> None:
        """Take note of a plain round's `output` and of the next `state`, which differ under acceleration."""
        self._rounds += 1
        before = self._history[-1]
        self._history.append(self._similarities(state))
        while len(self._history) > max(_LEAST_WINDOW, self._rounds // 4):
            self._history.popleft()
        if reach is not None:
            self._reaches.append(reach)
        self.estimate = self._gap(self._history[-1], self._history[0])
        if reach is None or self.estimate[0] <= TOLERANCE:  # otherwise the step decides nothing
            self.step = self._gap(self._history[-1] if reach is None else self._similarities(output), before)
            self.estimate = np.maximum(self.estimate, self.step * max(self._reaches, default=1))
            self._steps.append(max(float(self.step[0]), 1e-30))

    @property
    def contracting(self) -> bool:
        """Whether plain steps shrink quickly and by one ratio, as they do close to a fixed point."""
        ratios = [after / before for before, after in pairwise(self._steps)]
        return len(self._steps) == _LEAST_WINDOW and max(ratios) < min(
            _CONTRACTION, _STEADY_WITHIN * min(ratios)
        )

    @property
    def informed(self) -> bool:
        """Whether there have been enough accelerated steps to show a slow drift."""
        return len(self._reaches) >= _LEAST_WINDOW

    def _similarities(self, state: Array) -> Array:
        values = np.take(state, self._rows, axis=0) @ state[self._probes].T
        return np.minimum(values, 0, out=values, where=self._apart) if self._disconnected else values

    def _gap(self, new: Array, old: Array) -> Array:
        change = new - old
        np.abs(change, out=change)
        largest = change.max()
        return np.array([(change * ~self._apart).max() if self._disconnected else largest, largest])
