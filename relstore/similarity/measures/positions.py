"""Position: how far along the solution's leading axis each entity lies, before its vector is scaled to length 1."""

from __future__ import annotations

import numpy as np

from relstore._util.arrays import Array, oriented, reciprocal, sample_rows
from relstore.network.outline import Outline
from relstore.options.solve import Options
from relstore.similarity.measures.detail import Detail
from relstore.similarity.solver.centering import Centering
from relstore.similarity.solver.eigen import leading_eigenvectors

_SAMPLE = 50_000  # more vectors would hardly turn the axis
_OUTER = 0.1  # share of the entities that set the unit for answers
_MOST_AXES = 100  # each takes a pass over the entities; the smaller parts share the axis of the whole


def positions_of(
    outline: Outline, vectors: dict[str, Array], firmness: dict[str, Array], options: Options
) -> dict[str, Array]:
    """By mode, from unit `vectors` and their lengths before scaling over the sizes of their values."""
    positions = {}
    for mode, along in _along_axes(outline, vectors).items():
        ties = outline.ties(mode)
        position = along * firmness[mode] * Detail.of(options, mode).credit(ties)
        if options.absent == "unknown":
            # To agree with nearly everyone is a whole answer too, though its value is near 0.
            position *= sum(r.margin(mode).absolute_sums for r in outline.touching(mode)) * reciprocal(ties)
            position /= _wing(position[ties > 0]) or 1
        positions[mode] = position.astype(firmness[mode].dtype)
    return positions


def _wing(positions: Array) -> float:
    """How far out the outer entities lie. The furthest alone would be a poor unit: noise pushes it outwards."""
    outer = np.sort(np.abs(positions))[int((1 - _OUTER) * len(positions)) :]
    return float(outer.mean()) if len(outer) else 0.0


def _along_axes(outline: Outline, vectors: dict[str, Array]) -> dict[str, Array]:
    """Where parts are solved apart, each large one has an axis of its own."""
    first, centering = outline.modes[0], Centering(outline)
    axis = _leading_axis(vectors[first])
    along = {mode: own @ axis for mode, own in vectors.items()}
    for part in np.flatnonzero(centering.centered_parts)[:_MOST_AXES] if centering.keeps_parts_apart else ():
        members = {mode: np.flatnonzero(outline.components[mode] == part) for mode in vectors}
        if len(members[first]):
            axis = _leading_axis(vectors[first], members[first])
            for mode, own in vectors.items():
                along[mode][members[mode]] = (own @ axis)[members[mode]]
    return along


def _leading_axis(vectors: Array, members: Array | None = None) -> Array:
    """The direction along which the vectors are longest, turned so that the same data gives the same sign."""
    members = np.arange(len(vectors)) if members is None else members
    some = vectors[members[sample_rows(len(members), _SAMPLE)]]
    axis = leading_eigenvectors(lambda x: some.T @ (some @ x), some.shape[1], 1, some.dtype)[1][:, 0]
    along = some @ axis
    return axis if oriented(along) is along else -axis
