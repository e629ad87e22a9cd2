"""The user's own word for the entities of a mode."""

from __future__ import annotations

from relstore._util.messages import words_of
from relstore.network.build import Inputs

_UNNAMED_MODES = ("object", "setting")
_ID_WORDS = {"id", "ids", "key", "code", "no", "nr", "number", "name", "uuid"}  # as in customer_id
_EMPTY_WORDS = {"source", "target", "from", "row", "col", "column", "index", "who", "what"}
_SHORTEST_WORD = 3


def noun_of(inputs: Inputs, mode: str) -> str:
    """The mode's name if the user gave one, or else what its column of ids is called."""
    if mode not in _UNNAMED_MODES or not inputs.layouts:
        return mode
    columns = getattr(next(iter(inputs.layouts.values())), mode) or []
    columns = [columns] if isinstance(columns, str) else columns
    words = words_of(columns[0]) if len(columns) == 1 else []
    noun = " ".join(words[:-1] if words and words[-1] in _ID_WORDS else words)
    is_word = noun.replace(" ", "").isalpha() and len(noun) >= _SHORTEST_WORD
    # A column called setting may hold the objects.
    return noun if is_word and noun not in {*_EMPTY_WORDS, *_UNNAMED_MODES, *inputs.ids} else mode
