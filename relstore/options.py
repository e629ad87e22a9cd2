"""The options of a solve, checked once for every interface. Imports nothing heavy, so `--help` can use it."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, fields
from numbers import Integral, Real
from typing import Any

from relstore.errors import OptionError
from relstore.registry import HYBRIDS, MEASURES, METHODS
from relstore.text import did_you_mean

WEIGHTINGS = ("none", "binary", "log", "tfidf")
_LEAST = {
    "min_ties": 0,
    "rounds": 1,
    "max_rounds": 1,
    "dimensions": 1,
    "hops": 0,
    "clusters": 1,
    "top": 0,
    "seed": 0,
}


@dataclass(frozen=True, kw_only=True)
class Options:
    where: str | None = None
    min_ties: int = 0
    weighting: str = "none"
    weights: Mapping[str, float] | None = None
    measure: str = "generalized"
    rounds: int | None = None
    max_rounds: int | None = None
    dimensions: int | None = None
    hybrid: str | None = None
    content_weight: float | None = None
    hops: int | None = None
    clusters: int | None = None
    method: str = "kmeans"
    top: int = 10
    seed: int = 0

    @classmethod
    def of(cls, given: Mapping[str, Any], *, has_links: bool) -> Options:
        """Options from keywords, where None means the default."""
        known = [field.name for field in fields(cls)]
        for name in given.keys() - set(known):
            raise OptionError(f"There is no option {name!r}.{did_you_mean(name, known)}")
        chosen = {name: value for name, value in given.items() if value is not None}
        if has_links:
            chosen.setdefault("hybrid", "combined")
        elif "hybrid" in chosen:
            raise OptionError("--hybrid needs links between the objects. Name a link table with --links.")
        return cls(**chosen)

    def __post_init__(self) -> None:
        for name, least in _LEAST.items():
            if getattr(self, name) is not None:
                object.__setattr__(self, name, whole_number(name, getattr(self, name), least))
        if not isinstance(self.where, str | None):
            raise OptionError(f"--where is {self.where!r}, but must be one SQL condition, as text.")
        if not isinstance(self.weights, Mapping | None):
            raise OptionError(f"weights= is {self.weights!r}, but must be a dict from tables to numbers.")
        _choice("weighting", self.weighting, WEIGHTINGS)
        _choice("measure", self.measure, MEASURES)
        _choice("method", self.method, METHODS)
        if self.hybrid is not None:
            _choice("hybrid", self.hybrid, HYBRIDS)
        generalized = self.measure == "generalized"
        self._only("rounds", generalized, "--measure generalized")
        self._only("max_rounds", self.is_limit, "the limit of --measure generalized")
        self._only(
            "dimensions", self.rounds is not None or self.measure == "lsa", "--rounds or --measure lsa"
        )
        self._only("content_weight", self.hybrid == "combined", "--links with --hybrid combined")
        self._only("hops", self.hybrid == "smooth", "--links with --hybrid smooth")
        weight = self.content_weight
        if weight is not None and not (isinstance(weight, Real) and 0 <= weight <= 1):
            raise OptionError(f"--content-weight is {weight!r}, but must be between 0 and 1.")
        object.__setattr__(self, "content_weight", None if weight is None else float(weight))
        for table, weight in (self.weights or {}).items():
            if not (isinstance(weight, Real) and 0 < weight < math.inf):
                raise OptionError(f"The weight of {table!r} is {weight!r}, but must be a number above 0.")
        object.__setattr__(
            self, "weights", {table: float(w) for table, w in (self.weights or {}).items()} or None
        )

    @property
    def is_limit(self) -> bool:
        return self.measure == "generalized" and self.rounds is None

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    def _only(self, name: str, applies: bool, needs: str) -> None:
        if getattr(self, name) is not None and not applies:
            raise OptionError(f"{_flag(name)} applies only to {needs}. Add that, or leave out {_flag(name)}.")


def whole_number(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise OptionError(f"{_flag(name)} is {value!r}, but must be a whole number, {least} or more.")
    return int(value)


def _choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise OptionError(f"{_flag(name)} is {value!r}, but must be one of {', '.join(choices)}.")


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
