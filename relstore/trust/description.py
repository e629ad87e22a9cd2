"""What every solve says about a mode's clusters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from relstore._util.arrays import Array
from relstore._util.threads import in_threads
from relstore.trust.noise import beats_chance
from relstore.trust.tie_table import Tally, TieTable
from relstore.trust.traits import Trait, traits_of


@dataclass(frozen=True)
class Description:
    traits: list[Trait]
    like_noise: bool | None  # None where it was not checked


def describe(tie_tables: Sequence[TieTable], labels: Mapping[str, Array]) -> dict[str, Description]:
    """A description of each mode in `labels`."""
    sides = [
        (each, mode, labels[mode])
        for each in tie_tables
        for mode in labels
        if each.relation.touches(mode) and labels[mode].max(initial=0) > 0
    ]
    tallies = list(in_threads(lambda side: Tally(*side), sides))

    verdicts = {
        each: beats_chance(each, [tally for tally in tallies if tally.tie_table is each])
        for each in tie_tables
    }
    described = {}
    for mode in labels:
        own = [tally for tally in tallies if tally.mode == mode]
        checked = [verdicts[tally.tie_table] for tally in own if verdicts[tally.tie_table] is not None]
        described[mode] = Description(traits_of(own), not any(checked) if checked else None)
    return described
