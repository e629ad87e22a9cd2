"""One round over all modes.

One mode is *streamed*: its vectors exist only shard by shard, while they are passed on. The other modes
are *held*, stacked in one array, and that array is the solver's whole state.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from relstore._util.arrays import Array
from relstore.network.network import with_ties
from relstore.network.outline import Outline
from relstore.similarity.solver import operations
from relstore.similarity.solver.centering import Centering
from relstore.similarity.solver.operations import RelationRows, Scales
from relstore.similarity.solver.shards import ShardsFactory

# Small tables are quick in float64, and are where exact symmetries have to survive rounding.
_FLOAT32_FROM_TIES = 20_000
_SECONDS_PER_TIE_AND_COLUMN = 1e-9
# float32 cannot hold the square of a spread below this, nor a variation below this share of a row's squares.
_TINY_SPREAD, _FAINT_VARIATION = 1e-10, 1e-3


@dataclass(frozen=True)
class Solution:
    vectors: dict[str, Array]
    firmness: dict[str, Array]
    previous: dict[str, Array]  # the held modes as the last round found them
    rounds: int
    converged: bool
    exact: bool
    error: float | None  # estimated largest gap to the similarities that were asked for


class Sweep:
    def __init__(self, network: Outline, streamed: str, shards: ShardsFactory, dtype: Any = None) -> None:
        self.network, self.streamed = network, streamed
        self.centering = Centering(network)
        self.dtype = dtype or _precision(network)
        self.shards = shards(network, streamed, self.dtype)
        self.partners = [relation.other(streamed) for relation in network.touching(streamed)]
        self.held: dict[str, slice] = {}
        self.size = 0
        for mode, size in network.sizes.items():
            if mode != streamed:
                self.held[mode] = slice(self.size, self.size + size)
                self.size += size
        # For each held mode: its relations to the streamed mode, by number, and those to other held modes.
        self._relayed: dict[str, list[tuple[int, Array, Scales]]] = {mode: [] for mode in self.held}
        self.direct: dict[str, list[tuple[str, RelationRows]]] = {mode: [] for mode in self.held}
        for number, relation in enumerate(network.touching(streamed)):
            margin = relation.margin(self.partners[number])
            scales = Scales.of(margin, relation.weight, self.dtype)
            self._relayed[self.partners[number]].append((number, margin.sums.astype(self.dtype), scales))
        for mode in self.held if len(self.held) > 1 else ():  # one relation is all in the shards
            for relation in with_ties(network).touching(mode):
                if relation.other(mode) != streamed:
                    part = RelationRows.of(
                        relation.rows_of(mode), relation.margin(mode), relation.weight, self.dtype
                    )
                    self.direct[mode].append((relation.other(mode), part))

    @cached_property
    def components(self) -> Array:
        """The connected part of each row of the state."""
        return np.concatenate([self.network.components[mode] for mode in self.held])

    @property
    def has_ties(self) -> Array:
        return self.network.ties_of(list(self.held)) > 0

    def __call__(self, state: Array) -> Array:
        """The held modes after one round."""
        vectors = list(self._round(state)[0].values())
        return vectors[0] if len(vectors) == 1 else np.concatenate(vectors)

    def seconds_per_round(self, width: int) -> float:
        """Roughly, on one core."""
        return _SECONDS_PER_TIE_AND_COLUMN * width * int(self.network.ties(self.streamed).sum())

    def stream(self, state: Array) -> list[Array]:
        """The streamed mode's vectors and firmness."""
        return self.shards.stack(operations.embed, self._bases(state))

    def sample(self, state: Array, count: int) -> Array:
        """About `count` of the streamed mode's vectors, evenly spaced."""
        stride = max(self.network.sizes[self.streamed] // count, 1)
        return self.shards.stack(operations.embed_some, (self._bases(state), stride))[0]

    def finish(
        self, state: Array, *, rounds: int, converged: bool, exact: bool, error: float | None
    ) -> Solution:
        """One last round, keeping every mode."""
        vectors, firmness = self.stream(state)
        held, lengths = self._round(state)
        return Solution(
            {self.streamed: vectors, **held},
            {self.streamed: firmness, **{mode: operations.firmness(*lengths[mode]) for mode in held}},
            {mode: state[rows] for mode, rows in self.held.items()},
            rounds,
            converged,
            exact,
            error,
        )

    def _bases(self, state: Array) -> list[Array]:
        return [self.centering(mode, state[self.held[mode]]) for mode in self.partners]

    def _relay(self, state: Array) -> tuple[list[Array], Array]:
        """Mᵀ A for each relation of the streamed mode, and the means of A, which are still to be taken off."""
        centering = self.centering
        if centering.by_part:
            column_parts = [centering.numbers(mode) for mode in self.partners]
            argument = self._bases(state), column_parts, centering.count
            *relayed, sums = self.shards.sum(operations.relay_by_part, argument)
            return relayed, centering.means(self.streamed, sums).astype(state.dtype)
        *relayed, sums = self.shards.sum(operations.relay, self._bases(state))
        return relayed, (sums / self.network.sizes[self.streamed]).astype(state.dtype)

    def _round(self, state: Array) -> tuple[dict[str, Array], dict[str, tuple[list[Array], list[Scales]]]]:
        relayed, means = self._relay(state)
        vectors = {mode: state[rows] for mode, rows in self.held.items()}
        lengths = {}
        for mode in self.held:
            terms, scales = [], []
            for number, sums, scale in self._relayed[mode]:
                if self.centering.by_part:
                    relayed[number] -= sums[:, None] * means[self.centering.numbers(mode)]
                elif not self.centering.is_off:
                    relayed[number] -= sums[:, None].dot(means)  # far faster than np.outer on thin arrays
                terms.append(relayed[number])
                scales.append(scale)
            for other, part in self.direct[mode]:
                terms.append(part.matrix @ self.centering(other, vectors[other]))
                scales.append(part.scales)
            vectors[mode], term_lengths = operations.sum_of_terms(terms, scales)
            lengths[mode] = (term_lengths, scales)
        return vectors, lengths


def _precision(network: Outline) -> Any:
    """float32, unless variation is small beside the means or some rows are tiny beside others."""
    margins = [r.margin(mode) for r in network.relations for mode in (r.row_mode, r.column_mode)]
    if sum(margin.ties.sum() for margin in margins) < 2 * _FLOAT32_FROM_TIES:
        return np.float64
    for margin in margins:
        spread = margin.spread[margin.varies]
        if np.any(spread < _TINY_SPREAD) or np.any(
            spread**2 < _FAINT_VARIATION * margin.squares[margin.varies]
        ):
            return np.float64
    return np.float32
