"""`--measure auto`: from a network to explicit options of the generalized measure.

The rules read the kinds of values and the numbers of ties, and never a label. docs/choosing.md gives
the measurements behind them.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from relstore._util.arrays import Array, sample_rows, unit_rows
from relstore.network.answers import holds_answers, share_a_unit, share_filled
from relstore.network.network import Network
from relstore.network.outline import Outline
from relstore.options.solve import Options
from relstore.runs.overlap import overlaps_to_try, where_overlap_helps
from relstore.similarity.solver.start import EXACT_UP_TO

# Answers this complete are best compared as they are. A second round serves pairs who share few.
_COMPLETE = 0.8
_SPARSE_NETWORK, _ROUNDS_ON_SPARSE_NETWORKS = 20, 4  # links for each node, and rounds below that
_SPARSE_RELATION, _ROUNDS_WITH_A_SPARSE_RELATION = 5, 16  # the same for one relation among several
# Neighbours are as good at 64 dimensions as at twice that, in half the time.
_DIMENSIONS = 64
# A setting's vector and its basis then take under 1 KB.
_MOST_DIMENSIONS = 112
# With hundreds of groups of one rank, the weaker half of the dimensions holds nearly half of the vectors.
_CROWDED, _SAMPLED_VECTORS = 0.4, 5000
# Links can bring out directions that are faint in the ties.
_SMOOTHED_DIMENSIONS, _SMOOTHED_DIMENSIONS_IF_CHEAP = 80, 256
_CHEAP_TO_SMOOTH = 20_000  # entities
_ENOUGH_TIES = 10  # asking for more favours the popular, and gains next to nothing


def choose(ties: Network, options: Options) -> Options:
    """`options`, with a value for all that `--measure auto` leaves open. Other measures come back as they are.

    `ties` has the values as given, with their zeros.
    """
    if options.measure != "auto":
        return options
    options = choose_by_values(ties, options)
    if options.absent == "zero":
        ties = ties.without_zeros()
    proposed = choose_by_counts(ties, options)
    return proposed if "overlap" in options.given else where_overlap_helps(ties, proposed)


def choose_by_values(ties: Network, options: Options) -> Options:
    """How to read the values. A sample of the first mode's entities is enough for that."""
    matrices = [relation.matrix for relation in ties.relations]
    if "absent" in options.given:
        answers = options.absent == "unknown"
    else:
        answers = not ties.one_mode and all(map(holds_answers, matrices))
    chosen: dict[str, Any]
    if answers:
        chosen = {
            "absent": "unknown",
            "weighting": "none" if all(map(share_a_unit, matrices)) else "standard",
            "rounds": 1 if len(matrices) == 1 and share_filled(matrices[0]) >= _COMPLETE else 2,
        }
    else:
        chosen = {"weighting": "logtfidf", "rounds": _rounds_on_ties(ties), "parts": "apart"}
    # Smoothing leaves round groups, so there k-means draws the best borders once it is told how many.
    if options.hybrid is None or (options.hybrid == "smooth" and options.clusters is None):
        chosen["method"] = "density"
    return _filled(options, chosen).replace(measure="generalized")


def choose_by_counts(outline: Outline, options: Options) -> Options:
    """The rest, from every entity's number of ties. `options` are those that `choose_by_values` gave."""
    overlap = overlaps_to_try(outline) if options.absent == "zero" else None
    return _filled(
        options,
        {"dimensions": _dimensions(outline, options), "evidence": _evidence(outline), "overlap": overlap},
    )


def widened(asked: Options, chosen: Options, vectors: Array) -> Options:
    """`chosen`, with more dimensions if the width was left open and the `vectors` that it gave are crowded."""
    if asked.measure != "auto" or "dimensions" in asked.given or chosen.dimensions != _DIMENSIONS:
        return chosen
    some = unit_rows(vectors[sample_rows(len(vectors), _SAMPLED_VECTORS)])
    rising = np.linalg.eigvalsh(some.T @ some)
    is_crowded = rising[: len(rising) // 2].sum() > _CROWDED * rising.sum()
    return chosen.replace(dimensions=_MOST_DIMENSIONS) if is_crowded else chosen


def _filled(options: Options, chosen: dict[str, Any]) -> Options:
    return options.replace(**{name: value for name, value in chosen.items() if name not in options.given})


def _rounds_on_ties(ties: Network) -> int:
    """Likeness travels one tie in each half round, so it needs longer where ties are few."""
    ties_per_row = min(np.count_nonzero(r.matrix.data) / r.shape[0] for r in ties.relations)
    if ties.one_mode and ties_per_row < _SPARSE_NETWORK:
        return _ROUNDS_ON_SPARSE_NETWORKS
    if len(ties.relations) > 1 and ties_per_row < _SPARSE_RELATION:
        return _ROUNDS_WITH_A_SPARSE_RELATION
    return 2


def _dimensions(outline: Outline, options: Options) -> int | None:
    """None where the exact round needs few. Each mode after the first takes a share."""
    objects, *others = outline.sizes.values()
    exact = sum(min(objects, size) for size in others)
    if exact <= _MOST_DIMENSIONS:
        return None
    if options.hybrid == "smooth":
        is_cheap = exact <= EXACT_UP_TO and objects + sum(others) <= _CHEAP_TO_SMOOTH
        return _SMOOTHED_DIMENSIONS_IF_CHEAP if is_cheap else _SMOOTHED_DIMENSIONS
    return min(_DIMENSIONS * len(others), _MOST_DIMENSIONS)


def _evidence(outline: Outline) -> int | dict[str, int] | None:
    """For each mode in which some fall short of it. Where most have few ties, few must be enough."""
    needed = {}
    for mode in outline.modes:
        ties = outline.ties(mode)
        typical = np.square(ties, dtype=np.float64).sum() / ties.sum()  # for the entity at a random tie's end
        enough = min(_ENOUGH_TIES, int(np.ceil(typical / 2)))
        if ((ties > 0) & (ties < enough)).any():
            needed[mode] = enough
    return max(needed.values(), default=None) if outline.one_mode else needed
