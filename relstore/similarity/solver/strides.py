"""Strides: steps that do the work of very many rounds, for tables that are long and thin.

A round carries likeness one tie further, so on a chain, a grid or a tree the limit can be millions of rounds
away. There a round is nearly linear, an average over a random walk T, and a round's change r adds up over the
next 1/ε rounds to about (ε + I − T)⁻¹ r. On just such tables, that matrix has sparse factors. A stride is
nothing where a round changes nothing, so both have the same limit.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array, row_dots, row_lengths, unit_rows
from relstore.network.components import table_parts
from relstore.network.network import Network
from relstore.network.thinness import has_sparse_factors
from relstore.similarity.solver.anderson import aligned
from relstore.similarity.solver.sweep import Sweep

_LENGTHS = (
    1e2,
    1e4,
    1e6,
    1e8,
    1e10,
)  # in rounds; longer and longer, to follow the way that the rounds would take
_MOST_PER_LENGTH, _SHORT_MOVE = 20, 0.05  # strides at one length, which end when no vector moves further
_ROUNDS_BETWEEN = 3  # to settle what a stride leaves rough
_LONGEST_MOVE = 0.3  # of one vector in a stride, because the vectors lie on a sphere and the move is straight
_SHARE_TAKEN = 0.5  # of a move, because the walk leaves out the centring, and so overshoots
_DAMPING = 1e-6  # for an axis along which all the vectors lie, so that none can move along it


class Strides:
    def __init__(self, sweep: Sweep, matrix: sparse.csr_array) -> None:
        """`matrix` has the streamed mode by the held one."""
        self._sweep, self._matrix = sweep, matrix
        self._row_sums, self._column_sums = matrix.sum(axis=1), matrix.sum(axis=0)
        parts = table_parts(matrix)[1]
        self._longest = np.bincount(parts)[parts] ** 2.0  # rounds that it takes to cross a part, at most

    @classmethod
    def of(cls, sweep: Sweep) -> Strides | None:
        """None where a round is no random walk, or its factors would fill."""
        network = sweep.network
        if not isinstance(network, Network) or len(network.relations) > 1 or network.centering != "whole":
            return None
        matrix = sparse.csr_array(network.rows_of(sweep.streamed))
        return cls(sweep, matrix) if matrix.data.min() > 0 and has_sparse_factors(matrix) else None

    def ramped_up(self, state: Array) -> Array:
        """`state` after ever longer strides. The longest is kept for later calls."""
        state = self._sweep(state.astype(np.float64))
        for length in _LENGTHS:
            self._factorize(np.minimum(length, self._longest))
            for _ in range(_MOST_PER_LENGTH):
                state, moved = self._stride(state)
                if moved < _SHORT_MOVE:
                    break
            if length >= self._longest.max():
                break
        return state

    def __call__(self, state: Array) -> Array:
        return self._stride(state)[0]

    def _stride(self, state: Array) -> tuple[Array, float]:
        """The next state, and the longest move of a vector that was called for."""
        state = self._sweep(state)
        output = aligned(self._sweep(state), state)
        change = _keeping_mean(output - state, output, self._column_sums) * self._column_sums[:, None]
        height = len(self._row_sums)
        move = self._factors.solve(np.pad(change, ((height, 0), (0, 0))))[height:]
        move = _keeping_mean(move, output, np.ones(len(move)))
        moved = float(row_lengths(move).max())
        move /= max(moved / _LONGEST_MOVE, 1 / _SHARE_TAKEN)
        state = unit_rows(output + move * (row_dots(output, output) > 0)[:, None])
        for _ in range(_ROUNDS_BETWEEN):
            state = self._sweep(state)
        return state, moved

    def _factorize(self, lengths: Array) -> None:
        from scipy.sparse.linalg import splu

        # Both modes stay in the system, because a popular setting would fill T.
        sums = np.concatenate([self._row_sums, self._column_sums * (1 + 1 / lengths)])
        ties = sparse.block_array([[None, self._matrix], [self._matrix.T, None]])
        system = sparse.csc_array(sparse.diags_array(sums + (sums == 0)) - ties)
        self._factors = splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})


def _keeping_mean(move: Array, state: Array, weights: Array) -> Array:
    """The part of `move` that keeps the vectors' lengths and their weighted mean.

    The centring undoes a shift of the mean at once, so that must not be multiplied by a stride's length.
    """
    weights = weights * (row_dots(state, state) > 0)
    weights = weights / weights.sum()
    move = move - state * row_dots(move, state)[:, None]
    freedom = (1 + _DAMPING) * np.eye(state.shape[1]) - state.T @ (state * weights[:, None])
    shift = np.linalg.solve(freedom, weights @ move)
    return move - shift + state * (state @ shift)[:, None]
