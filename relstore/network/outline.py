"""A relation without its ties: all that a run keeps of them when they were on the workers."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NoReturn

import numpy as np
from scipy import sparse

from relstore._util.arrays import Array
from relstore.errors import TiesNotKeptError
from relstore.network.network import Network
from relstore.network.relation import Margin, Relation
from relstore.network.weighting import Weighting, weighted, weighting_of

_FACTS = [fact.name for fact in fields(Margin) if fact.name != "width"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Outline(Relation):
    """Answers from what was noted during the solve, and refuses whatever needs the ties themselves."""

    matrix: sparse.csr_array = field(init=False, repr=False)
    sizes: tuple[int, int]
    weighting: Weighting | None = None  # of the values as given
    margins: Mapping[str, Margin] = field(default_factory=dict)  # of the values as weighted
    sums: dict[str, Array] = field(default_factory=dict)  # the `group_sums` that are known

    def __getattr__(self, name: str) -> Any:
        return _not_kept() if name == "matrix" else object.__getattribute__(self, name)

    @property
    def shape(self) -> tuple[int, int]:
        return self.sizes

    def rows_of(self, mode: str) -> sparse.csr_array:
        _not_kept()

    def margin(self, mode: str) -> Margin:
        return self.margins.get(mode) or _not_kept()

    def group_sums(self, mode: str, weights: sparse.csr_array) -> Array:
        weights = weights.tocsr().sorted_indices()
        digest = hashlib.sha256(repr((mode, weights.shape)).encode())
        for values in (weights.indptr, weights.indices, weights.data):
            digest.update(values.astype(np.float64).tobytes())
        key = digest.hexdigest()
        if key not in self.sums:
            self.sums[key] = self._new_sums(mode, weights)
        return self.sums[key].copy()

    def _new_sums(self, mode: str, weights: sparse.csr_array) -> Array:
        _not_kept()

    def detached(self) -> Outline:
        """What is known by now, with no hold on anything else."""
        return Outline(**{each.name: getattr(self, each.name) for each in fields(Outline) if each.init})


def _not_kept() -> NoReturn:
    raise TiesNotKeptError(
        "This needs the run's ties, and a run that was solved with --scheduler keeps none. "
        "Solve the table, or a part of it, without --scheduler."
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class OutlineNetwork(Network):
    holds_ties = False

    relations: tuple[Outline] = field(kw_only=False)
    parts: dict[str, Array]
    as_weighted: Outline

    @property
    def components(self) -> dict[str, Array]:
        return self.parts

    def detached(self) -> OutlineNetwork:
        given = self.relations[0].detached()
        return OutlineNetwork((given,), parts=self.parts, as_weighted=self.as_weighted.detached())

    def arrays(self) -> dict[str, Array]:
        """Everything, for the store."""
        given = self.relations[0]
        assert given.weighting
        arrays = {"factors": given.weighting.column_factors}
        for side, mode in enumerate(self.modes):
            arrays[f"parts {side}"] = self.parts[mode]
            arrays |= {f"{fact} {side}": getattr(self.as_weighted.margin(mode), fact) for fact in _FACTS}
        for kind, outline in (("given", given), ("weighted", self.as_weighted)):
            arrays |= {f"{kind} {key}": sums for key, sums in outline.sums.items()}
        return arrays

    @classmethod
    def restored(cls, relation: Relation, weighting: str, arrays: Mapping[str, Array]) -> OutlineNetwork:
        """The inverse of `arrays`. `relation` gives the names and the shape."""
        modes, shape = (relation.row_mode, relation.column_mode), relation.shape

        def outline(kind: str, **known: Any) -> Outline:
            sums = {name.split()[1]: array for name, array in arrays.items() if name.startswith(kind)}
            return Outline(relation.name, *modes, sizes=shape, sums=sums, **known)

        margins = {
            mode: Margin(shape[1 - side], **{fact: arrays[f"{fact} {side}"] for fact in _FACTS})
            for side, mode in enumerate(modes)
        }
        return cls(
            (outline("given", weighting=Weighting(weighting, arrays["factors"])),),
            parts={mode: arrays[f"parts {side}"] for side, mode in enumerate(modes)},
            as_weighted=outline("weighted", margins=margins),
        )


def joined_margins(margins: list[Margin]) -> Margin:
    """The margin of row blocks, one under the other."""
    facts = {fact: np.concatenate([getattr(margin, fact) for margin in margins]) for fact in _FACTS}
    return Margin(margins[0].width, **facts)


@weighted.register
def _already_weighted(network: OutlineNetwork, name: str) -> Network:
    return OutlineNetwork((network.as_weighted,), parts=network.parts, as_weighted=network.as_weighted)


@weighting_of.register
def _already_fitted(relation: Outline, name: str) -> Weighting:
    return relation.weighting or _not_kept()
