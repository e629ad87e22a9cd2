"""Data for the page's script, as JSON in script tags, within a budget of bytes."""

from __future__ import annotations

import base64
import gzip
import json
from collections.abc import Callable

# Less stays plain text, so that anyone can search the file to see what it holds.
_PLAIN_UP_TO = 1_000_000
_GZIP_LEVEL = 4  # a third of the default's time, for a few percent more bytes
_SLACK = 0.95  # fewer entities compress less well


def packed(name: str, data: object) -> str:
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    if len(text) <= _PLAIN_UP_TO:
        text = text.replace("<", "\\u003c")  # so that no text can end its <script>
        return f'<script id="{name}" type="application/json">{text}</script>'
    text = base64.b64encode(gzip.compress(text.encode(), _GZIP_LEVEL, mtime=0)).decode()
    return f'<script id="{name}" type="application/gzip">{text}</script>'


def fitted(
    name: str, data_of: Callable[[int], object], most: int, least: int, budget: float
) -> tuple[str, int]:
    """The tag for as many entities as fit the budget, between `least` and `most`, and their number."""
    count = most
    while (size := len((tag := packed(name, data_of(count))).encode())) > budget and count > least:
        count = max(int(count * _SLACK * budget / size), least)
    return tag, count
