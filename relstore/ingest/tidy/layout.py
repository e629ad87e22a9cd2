"""What a table's columns mean."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any

from relstore.errors import OptionError
from relstore.ingest.formats.cell_text import clean_name
from relstore.ingest.formats.source import quoted
from relstore.options.declaration import flag, refuse_unknown
from relstore.options.layout import OPTIONS_OF_KIND, TABLE_OPTIONS

# Options that do not go together, and why.
_CLASHES = [
    (("wide",), ("value", "weight"), "the cells are the values"),
    (("lists", "levels"), ("value", "weight", "recode"), "each item is a tie with the value 1"),
    (("lists",), ("wide", "levels"), "the columns mean nothing"),
    (
        ("attributes", "id"),
        ("recode", "time", "wide", "levels", "lists", "split"),
        "columns are kept as they are",
    ),
]


class Layout:
    """A checked value for each of `TableKeywords`, as an attribute. One that is not given is None.

    A column option takes a name, names joined by commas, or a sequence of names. `recode` takes rules such
    as "1,2,3=1", or a mapping from codes to numbers (None for an absent cell). `modes` takes "a,b" or a pair.

    >>> Layout(source="from", target="to").kind
    'links'
    """

    def __init__(self, **given: Any) -> None:
        refuse_unknown(given, TABLE_OPTIONS)
        for name, option in TABLE_OPTIONS.items():
            vars(self)[name] = option.kind.checked(name, given[name]) if given.get(name) else None
        self._check_together()
        self.mode_pair()
        self.codes()

    def __getattr__(self, name: str) -> Any:
        """Tells type checkers that the attributes come from `TableKeywords`."""
        raise AttributeError(f"There is no option {name!r}.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Layout) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return f"Layout({self.as_dict()})"

    def replace(self, **changes: Any) -> Layout:
        return Layout(**vars(self) | changes)

    def as_dict(self) -> dict[str, Any]:
        """The options that were given, as JSON can hold them."""
        return {name: value for name, value in (vars(self) | {"recode": self.codes()}).items() if value}

    @property
    def kind(self) -> str | None:
        """The kind of table that these options ask for; None when the columns must tell."""
        return next((kind for kind, names in OPTIONS_OF_KIND.items() if self._first_given(names)), None)

    @property
    def split_mark(self) -> str | None:
        return None if self.split == "none" else self.split

    @property
    def has_items(self) -> bool:
        """Whether a row holds a list of ties."""
        return bool(self.lists or self.levels or self.split_mark)

    def _first_given(self, names: tuple[str, ...]) -> str | None:
        return next((flag(name) for name in names if getattr(self, name)), None)

    def _check_together(self) -> None:
        kinds = [given for names in OPTIONS_OF_KIND.values() if (given := self._first_given(names))]
        if len(kinds) > 1:
            raise OptionError(
                f"{kinds[0]} and {kinds[1]} describe different kinds of table. "
                "A table is a relation, or --links, or --attributes: leave one of them out."
            )
        for these, those, reason in _CLASHES:
            if (this := self._first_given(these)) and (that := self._first_given(those)):
                raise OptionError(f"With {this}, {reason}. Leave out {that}.")
        if self.wide and self.split_mark and not self.levels:
            raise OptionError(
                "With --wide the cells are values. To --split answers into settings, add --levels."
            )
        if self.mode and (self.kind == "relation" or (self.wide and not self.kind)):
            raise OptionError("--mode is for --links and --attributes. A relation takes --modes A,B.")
        if self.kind == "attributes" and self.duplicates not in (None, "last"):
            raise OptionError(
                f"Attributes have no value to take the {self.duplicates} of. Use --duplicates last."
            )

    def mode_pair(self) -> tuple[str, str]:
        """The names of a relation's two modes."""
        if not self.modes:
            return "object", "setting"
        given = self.modes.split(",") if isinstance(self.modes, str) else self.modes
        names = [clean_name(str(name)) for name in given]
        if len(names) != 2 or not all(names):
            raise OptionError(f"--modes takes two names, such as senator,bill, not {quoted(self.modes)}.")
        if names[0] == names[1]:
            raise OptionError(
                f"The two modes of a relation must differ, but both are {quoted(names[0])}. "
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
                raise OptionError(f"--recode gives the code {quoted(code)} two values. Keep one.")
        return codes


def _rule_pairs(rule: str) -> list[tuple[str, Any]]:
    codes, equals, value = str(rule).rpartition("=")
    if not equals or not value.strip():
        raise OptionError(f"--recode takes CODES=VALUE, such as 1,2,3=1 or 9=NA, not {quoted(rule)}.")
    # A comma in quotes is part of a code. So may be one before a space, which only the cells can tell.
    each = re.split(r',(?! )(?=(?:[^"]*"[^"]*")*[^"]*$)', codes)
    return [(re.sub(r'^"(.*)"$', r"\1", code), value) for code in each]


def _code_value(value: Any) -> float | None:
    if value is None or str(value).strip().upper() == "NA":
        return None
    try:
        if math.isfinite(number := float(value)):
            return number
    except (TypeError, ValueError):
        pass
    raise OptionError(
        f"--recode maps codes to a number or NA, not to {quoted(value)}. Give one rule each time."
    )
