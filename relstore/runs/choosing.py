"""`--measure auto`: from a network to explicit options of the generalized measure.

The rules read only the kinds of values and the numbers of ties. docs/choosing.md gives the measurements
behind them.
"""

from __future__ import annotations

from typing import Any

from relstore.network.answers import holds_answers, is_on_a_scale, share_filled, unevenness
from relstore.network.network import Network
from relstore.network.outline import Outline
from relstore.options.solve import Options

# Answers this complete are best compared as they are. A second round serves pairs who share few.
_COMPLETE = 0.8
# Neighbours are as good at 64 dimensions as at twice that, in half the time.
_DIMENSIONS = 64
# A setting's vector and its basis then take under 1 KB.
_MOST_DIMENSIONS = 112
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
    return choose_by_counts(ties if options.absent == "unknown" else ties.without_zeros(), options)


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
    if options.hybrid in (None, "smooth"):  # the other hybrids have no vectors
        chosen["method"] = "density"
    return _filled(options, chosen).replace(measure="generalized")


def choose_by_counts(outline: Outline, options: Options) -> Options:
    """The rest, from every entity's number of ties. `options` are those that `choose_by_values` gave."""
    overlap = _overlaps(outline) if options.absent == "zero" else None
    return _filled(
        options, {"dimensions": _dimensions(outline), "evidence": _evidence(outline), "overlap": overlap}
    )


def _filled(options: Options, chosen: dict[str, Any]) -> Options:
    return options.replace(**{name: value for name, value in chosen.items() if name not in options.given})


def _dimensions(outline: Outline) -> int:
    """All that the exact round needs, where that is few. Each mode after the first takes a share."""
    objects, *others = outline.sizes.values()
    exact = sum(min(objects, size) for size in others)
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
