"""`--measure auto`: from a network to explicit options of the generalized measure.

The rules read the kinds of values and the numbers of ties, and never a label. docs/choosing.md gives
the measurements behind them.
"""

from __future__ import annotations

from typing import Any

from relstore.network.answers import holds_answers, is_on_a_scale, share_filled, unevenness
from relstore.network.network import Network
from relstore.network.outline import Outline
from relstore.options.solve import Options
from relstore.runs.overlap_trial import where_overlap_helps
from relstore.similarity.solver.start import EXACT_UP_TO

# Answers this complete are best compared as they are. A second round serves pairs who share few.
_COMPLETE = 0.8
# Neighbours are as good at 64 dimensions as at twice that, in half the time.
_DIMENSIONS = 64
# A setting's vector and its basis then take under 1 KB.
_MOST_DIMENSIONS = 112
# Links can bring out directions that are faint in the ties.
_SMOOTHED_DIMENSIONS, _SMOOTHED_DIMENSIONS_IF_CHEAP = 80, 256
_ENOUGH_TIES = 10
# Most of the similarity, so that the rest only orders those who share little or nothing.
_OVERLAP = 0.9
# Objects whose settings are this many times as uneven as they are, are documents among words.
_FAR_MORE_UNEVEN = 2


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
            "weighting": "none" if all(map(is_on_a_scale, matrices)) else "standard",
            "rounds": 1 if len(matrices) == 1 and share_filled(matrices[0]) >= _COMPLETE else 2,
        }
    else:
        chosen = {"weighting": "logtfidf", "rounds": 2, "parts": "apart"}
    # Smoothing leaves round groups, so there k-means draws the best borders once it is told how many.
    if options.hybrid is None or (options.hybrid == "smooth" and options.clusters is None):
        chosen["method"] = "density"
    return _filled(options, chosen).replace(measure="generalized")


def choose_by_counts(outline: Outline, options: Options) -> Options:
    """The rest, from every entity's number of ties. `options` are those that `choose_by_values` gave."""
    overlap = _overlaps(outline) if options.absent == "zero" else None
    return _filled(
        options,
        {"dimensions": _dimensions(outline, options), "evidence": _evidence(outline), "overlap": overlap},
    )


def _filled(options: Options, chosen: dict[str, Any]) -> Options:
    return options.replace(**{name: value for name, value in chosen.items() if name not in options.given})


def _dimensions(outline: Outline, options: Options) -> int:
    """All that the exact round needs, where that is few. Each mode after the first takes a share."""
    objects, *others = outline.sizes.values()
    exact = sum(min(objects, size) for size in others)
    if options.hybrid == "smooth":
        return _SMOOTHED_DIMENSIONS_IF_CHEAP if exact <= EXACT_UP_TO else _SMOOTHED_DIMENSIONS
    return min(_MOST_DIMENSIONS, _MOST_DIMENSIONS if exact <= _MOST_DIMENSIONS else _DIMENSIONS * len(others))


def _evidence(outline: Outline) -> dict[str, int] | None:
    """Where most entities of a mode have few ties, few must be enough."""
    modes = outline.modes[:1] if outline.one_mode else outline.modes
    counts = {mode: outline.ties(mode) for mode in modes}
    enough = {mode: min(_ENOUGH_TIES, int(ties.mean())) for mode, ties in counts.items()}
    return {
        mode: least for mode, least in enough.items() if (counts[mode] < least).any() and least > 1
    } or None


def _overlaps(outline: Outline) -> dict[str, float] | None:
    """Shared ties lead in a mode of hits and a long tail, whose detail a few dimensions cannot hold."""
    if outline.one_mode:
        return None
    uneven = {mode: unevenness(outline.ties(mode)) for mode in outline.modes}
    modes = [mode for mode in outline.modes if uneven[mode] > 1]
    if max(uneven.values()) > _FAR_MORE_UNEVEN * uneven[outline.modes[0]]:
        modes = [mode for mode in modes if mode != outline.modes[0]]
    return dict.fromkeys(modes, _OVERLAP) or None
