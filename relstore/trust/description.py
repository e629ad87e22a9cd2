"""What every solve says about a mode's clusters."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from relstore._util.arrays import Array
from relstore.trust.evidence import Evidence, Tally
from relstore.trust.noise import like_noise
from relstore.trust.traits import Trait, traits_of


@dataclass(frozen=True)
class Description:
    traits: list[Trait]
    like_noise: bool | None  # None where it was not checked


def describe(evidence: Sequence[Evidence], mode: str, labels: Array) -> Description:
    if not evidence or labels.max(initial=0) < 1:
        return Description([], None)
    tallies = [Tally(each, mode, labels) for each in evidence]
    return Description(traits_of(tallies), like_noise(tallies))
