"""How an option is declared.

An option is one key of a TypedDict, annotated with an `Option`. Type checkers read the key. The command
line, validation, Dask's refusals and the stored parameters read the annotation.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, get_type_hints

from relstore._util.messages import did_you_mean
from relstore.errors import OptionError


class Kind:
    """The values that an option accepts. This base accepts any, for options that their reader checks."""

    def checked(self, name: str, value: Any) -> Any:
        """`value` as a plain Python value, or an error that says what the option takes."""
        return value


class Flag(Kind):
    """On or off."""


class Repeated(Kind):
    """Text that the command line takes several times."""


class Text(Kind):
    def checked(self, name: str, value: Any) -> str:
        if not isinstance(value, str):
            raise _refusal(name, value, "text")
        return value


class Id(Kind):
    """An entity's id, which is matched by its text."""

    def checked(self, name: str, value: Any) -> str:
        return str(value)


@dataclass(frozen=True)
class Choice(Kind):
    names: Collection[str]

    def checked(self, name: str, value: Any) -> str:
        if not isinstance(value, str) or value not in self.names:
            raise _refusal(name, value, f"one of {', '.join(self.names)}")
        return value


@dataclass(frozen=True)
class Whole(Kind):
    least: int
    most: float = math.inf

    def checked(self, name: str, value: Any) -> int:
        if (
            isinstance(value, bool)
            or not isinstance(value, Integral)
            or not self.least <= int(value) <= self.most
        ):
            bounds = (
                f"{self.least} or more" if self.most == math.inf else f"from {self.least} to {self.most:,}"
            )
            raise _refusal(name, value, f"a whole number, {bounds}")
        return int(value)


@dataclass(frozen=True)
class Number(Kind):
    least: float
    most: float

    def checked(self, name: str, value: Any) -> float:
        if not isinstance(value, Real) or not self.least <= float(value) <= self.most:
            raise _refusal(name, value, f"between {self.least:,} and {self.most:,}")
        return float(value)


class TableWeights(Kind):
    """A number above 0 for each of some tables."""

    def checked(self, name: str, value: Any) -> dict[str, float] | None:
        if not isinstance(value, Mapping):
            raise OptionError(f"{name}= is {value!r}, but must be a dict from tables to numbers.")
        for table, weight in value.items():
            if not (isinstance(weight, Real) and 0 < float(weight) < math.inf):
                raise OptionError(f"The weight of {table!r} is {weight!r}, but must be a number above 0.")
        return {table: float(weight) for table, weight in value.items()} or None


@dataclass(frozen=True)
class ByMode(Kind):
    """One value for all modes, or a dict with a value for each of some modes."""

    each: Whole | Number

    def checked(self, name: str, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {mode: self.each.checked(name, own) for mode, own in value.items()} or None
        return self.each.checked(name, value)


@dataclass(frozen=True)
class Needs:
    """The other options without which one has no effect: in words, and as a test of all the options."""

    words: str
    met: Callable[[Any], bool]


@dataclass(frozen=True)
class Option:
    """All that the interfaces need to know about one option."""

    kind: Kind
    help: str
    metavar: str | None = None
    default: Any = None
    # Whether `--measure auto` chooses it, so that `default` holds only for other measures.
    chosen: bool = False
    needs: Needs | None = None
    on_dask: bool | Collection[str] = True  # whether `--scheduler` covers it, or the values that it covers

    def covered_on_dask(self, value: Any) -> bool:
        if isinstance(self.on_dask, bool):
            return self.on_dask or value == self.default
        return value in self.on_dask


def declared_in(keywords: type) -> dict[str, Option]:
    """The options of a TypedDict, by name."""
    hints = get_type_hints(keywords, include_extras=True)
    return {name: hint.__metadata__[0] for name, hint in hints.items() if hasattr(hint, "__metadata__")}


def flag(name: str) -> str:
    """A Python keyword as the command line spells it."""
    return "--" + name.replace("_", "-")


def flag_words(values: Mapping[str, Any]) -> list[str]:
    """Keywords as the words of a command line.

    >>> flag_words({"min_ties": 3, "roles": True, "overlap": {"film": 0.5}})
    ['--min-ties', '3', '--roles', '--overlap', 'film=0.5']
    """
    words = []
    for name, value in values.items():
        if isinstance(value, Mapping):
            value = [f"{key}={own}" for key, own in value.items()]
        for each in value if isinstance(value, list | tuple) else [value]:
            words += [flag(name)] if each is True else [flag(name), str(each)]
    return words


def _refusal(name: str, value: Any, accepted: str) -> OptionError:
    return OptionError(f"{flag(name)} is {value!r}, but must be {accepted}.")


def refuse_unknown(names: Iterable[str], declared: Mapping[str, Option]) -> None:
    for name in names:
        if name not in declared:
            raise OptionError(f"There is no option {name!r}.{did_you_mean(name, declared)}")
