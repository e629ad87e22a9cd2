"""Anderson acceleration: step to where the last rounds say that the residual is least."""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import Array, principal_axes, row_dots, unit_rows

# Rounds that are remembered: as many as hold this many numbers, within these bounds.
_HISTORY_CELLS, _LEAST_MEMORY, _MOST_MEMORY = 30_000_000, 4, 20
# Remembered rounds are nearly parallel, so their overlaps get a share more than each precision's rounding.
_DAMPING_32, _DAMPING_64 = 1e-6, 1e-10
_TINY = 1e-30  # keeps a division or a matrix from being by zero
_LONGEST_ESCAPE = 30  # in plain steps
_RESTART_AT = 3  # times the least residual so far: the history no longer describes this place
_MINOR_AXES = (1e-10, 1e-2)  # mean square along an axis


def aligned(output: Array, state: Array) -> Array:
    """`output`, turned to lie as near to `state` as it can.

    The factors keep rotating after the similarities have settled. Extrapolating that rotation leads to a
    wrong fixed point, so it is taken out first.
    """
    left, _, right = np.linalg.svd((output.T @ state).astype(np.float64))
    return output @ (left @ right).astype(output.dtype)


class Anderson:
    def __init__(self, like: Array) -> None:
        memory = int(np.clip(_HISTORY_CELLS // like.size, _LEAST_MEMORY, _MOST_MEMORY))
        self._outputs = np.empty((memory, like.size), like.dtype)  # differences between outputs
        self._residuals = np.empty_like(self._outputs)  # differences between residuals
        self._overlaps = np.zeros((memory, memory))
        self._last: tuple[Array, Array] | None = None
        self._count = 0
        self._least_residual = np.inf
        self.reach = 1.0  # length of the last step, in plain steps

    def step(self, state: Array, output: Array) -> Array:
        """The next state, given that one round took `state` to `output`."""
        output = aligned(output, state)
        flat, residual = output.ravel(), (output - state).ravel()
        last, self._last = self._last, (flat, residual)
        size = float(np.sqrt(max(residual @ residual, _TINY)))
        if last is None or size > _RESTART_AT * self._least_residual:
            self._count, self._least_residual = 0, size
            return output
        self._least_residual = min(self._least_residual, size)
        slot = self._count % len(self._outputs)
        self._count += 1
        np.subtract(flat, last[0], out=self._outputs[slot])
        np.subtract(residual, last[1], out=self._residuals[slot])
        residuals = self._residuals[: self._count]
        used = len(residuals)
        self._overlaps[slot, :used] = self._overlaps[:used, slot] = residuals @ residuals[slot]
        overlaps = self._overlaps[:used, :used]
        share = _DAMPING_32 if flat.dtype == np.float32 else _DAMPING_64
        damping = np.diag(share * overlaps.diagonal() + _TINY)
        weights = np.linalg.solve(overlaps + damping, residuals @ residual)
        step = residual - weights.astype(flat.dtype) @ self._outputs[:used]
        self.reach = float(np.sqrt(step @ step)) / size
        if step @ residual < 0:
            # Against the flow lies a fixed point that plain rounds move away from, so go the other way.
            step = residual - step * min(1.0, _LONGEST_ESCAPE / self.reach)
        return unit_rows(state + _sparing_growth(state, output - state, step.reshape(state.shape)))

    def project(self, axes: Array) -> None:
        """Carry the history over to a state that was multiplied by `axes`, in their precision."""

        def turned(flat: Array) -> Array:
            return (flat.reshape(-1, len(axes)) @ axes).ravel()

        for name in ("_outputs", "_residuals"):
            old = getattr(self, name)
            new = np.empty((len(old), old.shape[1] // len(axes) * axes.shape[1]), axes.dtype)
            used = old[: self._count]
            np.matmul(used.reshape(-1, len(axes)), axes, out=new[: len(used)].reshape(-1, axes.shape[1]))
            setattr(self, name, new)
        residuals = self._residuals[: self._count]
        self._overlaps[: len(residuals), : len(residuals)] = residuals @ residuals.T
        if self._last:
            self._last = (turned(self._last[0]), turned(self._last[1]))


def _sparing_growth(state: Array, residual: Array, step: Array) -> Array:
    """`step`, without shrinking any faint axis that a plain round grows.

    Losing such an axis is also a fixed point, of too low a rank, and extrapolation is drawn to it.
    """
    axes, energy = principal_axes(state)
    minor = axes[:, (energy > _MINOR_AXES[0]) & (energy < _MINOR_AXES[1])].T
    along = minor @ state.T
    plain, taken = row_dots(along, minor @ residual.T), row_dots(along, minor @ step.T)
    wrong = (plain > 0) & (taken < 0)
    if not wrong.any():
        return step
    restored = wrong * (plain - taken) / row_dots(along, along)  # as a share of each axis's own length
    return step + (along.T * restored) @ minor
