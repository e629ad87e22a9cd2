"""How far to trust a mode's groups, in plain words."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from relstore._util.arrays import Array
from relstore._util.messages import counted, in_words, plural
from relstore.trust.significance import Significance
from relstore.trust.stability import Assessment

USUAL_DRAWS = 200
LEVEL = 0.05
# Hennig's (2007) bounds on a cluster's mean overlap: below the second it should not be trusted.
STABLE, UNSTABLE = 0.75, 0.6
LOYAL = 0.8  # an entity that stays in its cluster in fewer of the draws than this is on a border
_NAMED_GROUPS = 8
_NULLS = {
    "margins": "random tables in which everyone has as many ties",
    "degrees": "random networks in which everyone has as many links",
    "answers": "random tables with the same answers dealt anew",
}


def quick_verdict(mode: str, like_noise: bool) -> str:
    if like_noise:
        return (
            f"No clear groups of {plural(mode)}: their ties differ too little to rule out chance. "
            "These clusters may be an arbitrary cut."
        )
    return f"The {plural(mode)} differ by more than chance."


def verdict(mode: str, assessment: Assessment, numbers: Array) -> Iterator[str]:
    significance = assessment.significance
    yield _against_chance(mode, significance)
    if len(assessment.cluster_stability) > 1:
        yield _of_clusters(assessment.cluster_stability, numbers)
        yield _of_members(mode, assessment.stability[~np.isnan(assessment.stability)])
    if significance.draws < USUAL_DRAWS:
        yield (
            f"These are rough estimates from {significance.draws} draws, with which p cannot be below "
            f"{1 / (significance.draws + 1):.2g}. For finer ones, assess with --draws {USUAL_DRAWS}."
        )


def _against_chance(mode: str, significance: Significance) -> str:
    if significance.is_void:
        return (
            f"The groups of {plural(mode)} cannot be tested against chance: the random tables are all alike."
        )
    draws, p_value = significance.draws, significance.p_value
    reached = round(p_value * (draws + 1)) - 1
    comparison = (
        f"{reached or 'none'} of {draws:,} {_NULLS[significance.null_model]} had as strong a pattern "
        f"(p = {p_value:.2g})."
    )
    if p_value <= LEVEL:
        return f"The {plural(mode)} differ by more than chance: {comparison}"
    return f"No clear groups of {plural(mode)}: {comparison} These clusters may be an arbitrary cut."


def _of_clusters(overlaps: Array, numbers: Array) -> str:
    lowest, highest = f"{overlaps.min():.2f}", f"{overlaps.max():.2f}"
    figures = f"stability {lowest}" if lowest == highest else f"stability {lowest} to {highest}"
    if overlaps.min() >= STABLE:
        everyone = "Both groups" if len(overlaps) == 2 else f"All {len(overlaps):,} groups"
        return f"{everyone} come back when a quarter of the data is left out ({figures})."
    grades = {
        ("is stable", "are stable"): overlaps >= STABLE,
        ("has uncertain borders", "have uncertain borders"): (overlaps < STABLE) & (overlaps >= UNSTABLE),
        ("does not hold together", "do not hold together"): overlaps < UNSTABLE,
    }
    parts = [
        f"{_groups(numbers[chosen], len(numbers))} {verbs[int(chosen.sum() > 1)]}"
        for verbs, chosen in grades.items()
        if chosen.any()
    ]
    return f"When a quarter of the data is left out, {'; '.join(parts)} ({figures})."


def _groups(numbers: Array, total: int) -> str:
    if len(numbers) == total:
        return "the groups"
    if len(numbers) > _NAMED_GROUPS:
        return counted(len(numbers), "group")
    return f"{'groups' if len(numbers) > 1 else 'group'} {in_words([str(number) for number in numbers])}"


def _of_members(mode: str, stability: Array) -> str:
    loyal = int(np.count_nonzero(stability >= LOYAL))
    who = "All" if loyal == len(stability) else f"{loyal:,} of"
    return f"{who} {counted(len(stability), mode)} stay in their group in at least {LOYAL:.0%} of the draws."
