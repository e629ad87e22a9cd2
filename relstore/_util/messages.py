"""Small pieces of wording that messages share."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from polars import Series

# Control characters, line separators, and the marks that reverse the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_IRREGULAR_PLURALS = {"person": "people", "woman": "women", "man": "men", "child": "children"}


def printable(text: str) -> str:
    """`text` with anything that could steer a terminal spelled out, as in \\x1b."""
    return _UNPRINTABLE.sub(lambda found: found.group().encode("unicode_escape").decode(), text)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def plural(noun: str) -> str:
    """Of a mode's name, which users choose. One that ends in a single s is taken to be plural already."""
    if noun.lower() in _IRREGULAR_PLURALS:
        return noun[0] + _IRREGULAR_PLURALS[noun.lower()][1:]
    if re.search("[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    if re.search("(ss|sh|ch|x)$", noun):
        return noun + "es"
    return noun if noun.endswith("s") or noun.lower() in _IRREGULAR_PLURALS.values() else noun + "s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else plural(noun)}"


def in_words(items: Sequence[str], last: str = "and") -> str:
    """As in "a, b and c"."""
    return f" {last} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def a_few(names: Sequence[object] | Series, most: int = 5, total: int | None = None) -> str:
    total = len(names) if total is None else total
    shown = ", ".join(repr(name) for name in names[:most])
    return shown if total <= most else f"{shown} and {total - most:,} more"


def did_you_mean(wrong: str, choices: Iterable[str]) -> str:
    """A sentence that starts with a space, or nothing."""
    by_folded = {choice.casefold(): choice for choice in choices}
    folded = wrong.casefold()
    close = sorted((choice for choice in by_folded if folded and folded in choice), key=len)[:3]
    close = close or get_close_matches(folded, by_folded, n=3, cutoff=0.6)
    return f" Did you mean {' or '.join(repr(by_folded[choice]) for choice in close)}?" if close else ""


def disk_advice(why: str) -> str:
    """A sentence that starts with a space, if the system's message `why` blames the disk or the folder."""
    advice = {
        "no space left|not enough space|quota exceeded": " Check the free space.",
        "file too large": " Check the free space, and the limit on file size (ulimit -f).",
        "permission denied|access is denied|read-only file system": " Check the permissions.",
        "no such file or directory|not a directory|cannot find the path": " Check that the folder exists.",
    }
    return next((text for signs, text in advice.items() if re.search(signs, why, re.IGNORECASE)), "")


def words_of(column: str) -> list[str]:
    """A column's name as words in lower case.

    >>> words_of("StockCode_id")
    ['stock', 'code', 'id']
    """
    return re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", column).lower())
