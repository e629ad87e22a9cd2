"""The options that say what a table's columns mean."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from relstore.errors import OptionError
from relstore.ingest.formats.cell_text import clean_name
from relstore.ingest.formats.source import shown

Columns = str | Sequence[str] | None

DUPLICATE_RULES = ("sum", "mean", "max", "last")
_RELATION = {"object", "setting", "value", "modes", "wide"}
_LINKS = {"links", "source", "target", "weight", "directed"}
_ATTRIBUTES = {"attributes", "id"}


@dataclass(frozen=True, kw_only=True)
class Layout:
    """The options of `relstore ingest`, under the same names.

    A column option takes a name, names joined by commas, or a sequence of names. `recode` takes rules such
    as "1,2,3=1", or a mapping from codes to numbers (None for an absent cell). `modes` takes "a,b" or a pair.
    """

    object: Columns = None
    setting: Columns = None
    value: Columns = None
    modes: str | Sequence[str] | None = None
    wide: bool = False
    recode: str | Sequence[str] | Mapping[Any, float | None] | None = None
    duplicates: str | None = None
    links: bool = False
    source: Columns = None
    target: Columns = None
    weight: Columns = None
    directed: bool = False
    attributes: bool = False
    id: Columns = None
    mode: str | None = None
    where: str | None = None
    decimal: str | None = None

    def __post_init__(self) -> None:
        given = [field.name for field in fields(self) if getattr(self, field.name)]
        chosen = [names[0] for kind in (_RELATION, _LINKS, _ATTRIBUTES) if (names := _among(given, kind))]
        if len(chosen) > 1:
            raise OptionError(
                f"--{chosen[0]} and --{chosen[1]} describe different kinds of table. "
                "A table is a relation, or --links, or --attributes: leave one of them out."
            )
        if self.mode and self.kind == "relation":
            raise OptionError("--mode is for --links and --attributes. A relation takes --modes A,B.")
        if self.wide and self.value:
            raise OptionError("With --wide the cells are the values. Leave out --value.")
        if self.recode and self.kind == "attributes":
            raise OptionError("--recode changes values or weights, and attributes have none. Leave it out.")
        check_duplicates(self.duplicates, self.kind)
        if self.decimal not in (None, ".", ","):
            raise OptionError(f"--decimal is '.' or ',', not {shown(self.decimal)}.")
        self.mode_pair()
        self.codes()

    @property
    def kind(self) -> str | None:
        """The kind of table that these options ask for; None when the columns must tell."""
        kinds = {"relation": _RELATION, "links": _LINKS, "attributes": _ATTRIBUTES}
        return next((kind for kind, names in kinds.items() if any(getattr(self, n) for n in names)), None)

    def mode_pair(self) -> tuple[str, str]:
        """The names of a relation's two modes."""
        if not self.modes:
            return "object", "setting"
        given = self.modes.split(",") if isinstance(self.modes, str) else self.modes
        names = [clean_name(str(name)) for name in given]
        if len(names) != 2 or not all(names):
            raise OptionError(f"--modes takes two names, such as senator,bill, not {shown(self.modes)}.")
        if names[0] == names[1]:
            raise OptionError(
                f"The two modes of a relation must differ, but both are {shown(names[0])}. "
                "For ties among entities of one kind, use --links."
            )
        return names[0], names[1]

    def codes(self) -> dict[str, float | None]:
        """`recode` as a mapping from the text of each code to its value."""
        if isinstance(self.recode, Mapping):
            pairs = [
                (str(code).lower() if isinstance(code, bool) else str(code), value)
                for code, value in self.recode.items()
            ]
        else:
            rules = [self.recode] if isinstance(self.recode, str) else self.recode or ()
            pairs = [pair for rule in rules for pair in _rule_pairs(rule)]
        codes: dict[str, float | None] = {}
        for code, value in pairs:
            number = _code_value(value)
            if codes.setdefault(clean_name(code), number) != number:
                raise OptionError(f"--recode gives the code {shown(code)} two values. Keep one.")
        return codes


def check_duplicates(rule: str | None, kind: str | None) -> None:
    """Refuse a rule for repeated rows that is unknown, or that makes no sense for this kind of table."""
    if rule is not None and rule not in DUPLICATE_RULES:
        raise OptionError(f"--duplicates is one of {', '.join(DUPLICATE_RULES)}, not {shown(rule)}.")
    if kind == "attributes" and rule not in (None, "last"):
        raise OptionError(f"Attributes have no value to take the {rule} of. Use --duplicates last.")


def _among(names: list[str], wanted: set[str]) -> list[str]:
    return [name for name in names if name in wanted]


def _rule_pairs(rule: str) -> list[tuple[str, Any]]:
    codes, equals, value = str(rule).rpartition("=")
    if not equals or not value.strip():
        raise OptionError(f"--recode takes CODES=VALUE, such as 1,2,3=1 or 9=NA, not {shown(rule)}.")
    return [(code, value) for code in codes.split(",")]


def _code_value(value: Any) -> float | None:
    if value is None or str(value).strip().upper() == "NA":
        return None
    try:
        if math.isfinite(number := float(value)):
            return number
    except (TypeError, ValueError):
        pass
    raise OptionError(
        f"--recode maps codes to a number or NA, not to {shown(value)}. Give one rule each time."
    )
