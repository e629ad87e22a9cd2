"""An outline with no ties behind it: what a run keeps of a relation that was solved on Dask."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from relstore._util.arrays import Array
from relstore.network.outline import Outline
from relstore.network.relation import MARGIN_FACTS, Margin, RelationOutline
from relstore.network.weighting import Weighting
from relstore.options.solve import Options


@dataclass(frozen=True, eq=False)
class BareRelation(RelationOutline):
    margins: Mapping[str, Margin]  # by mode
    weight: float = 1.0

    @property
    def shape(self) -> tuple[int, int]:
        return self.margins[self.column_mode].width, self.margins[self.row_mode].width

    def margin(self, mode: str) -> Margin:
        return self.margins[mode]


@dataclass(frozen=True, eq=False, kw_only=True)
class BareOutline(Outline):
    """The outline of one relation, as weighted."""

    parts: dict[str, Array]

    @property
    def components(self) -> dict[str, Array]:
        return self.parts

    def arrays(self) -> dict[str, Array]:
        """Everything but the names, for the store."""
        (relation,) = self.relations
        arrays = {"factors": self.weightings[relation.name].column_factors}
        if (means := self.weightings[relation.name].column_means) is not None:
            arrays["means"] = means
        for side, mode in enumerate(self.modes):
            arrays[f"parts {side}"] = self.parts[mode]
            arrays |= {f"{fact} {side}": getattr(relation.margin(mode), fact) for fact in MARGIN_FACTS}
        return arrays

    @classmethod
    def restored(
        cls, name: str, modes: tuple[str, str], options: Options, arrays: Mapping[str, Array]
    ) -> BareOutline:
        """The inverse of `arrays`."""
        margins, parts = {}, {}
        for side, mode in enumerate(modes):
            width = len(arrays[f"parts {1 - side}"])
            margins[mode] = Margin(width, **{fact: arrays[f"{fact} {side}"] for fact in MARGIN_FACTS})
            parts[mode] = arrays[f"parts {side}"]
        weightings = {name: Weighting(options.weighting, arrays["factors"], arrays.get("means"))}
        return cls(
            (BareRelation(name, *modes, margins),),
            weightings=weightings,
            centering=options.centering,
            parts=parts,
        )
