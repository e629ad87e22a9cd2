"""The options that say what a table's columns mean."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

Columns = str | Sequence[str] | Mapping[str, str | Sequence[str]] | None


class LayoutKeywords(TypedDict, total=False):
    object: Columns
    setting: Columns
    value: Columns
    modes: Columns
    wide: bool
    recode: str | Sequence[str] | Mapping[Any, Any] | None
    duplicates: str | None
    source: Columns
    target: Columns
    weight: Columns
    directed: bool
    mode: str | None
    decimal: str | None


class IngestKeywords(LayoutKeywords, total=False):
    where: str | None
    links: bool
    attributes: bool
    id: Columns
