"""The keywords of the Python interface, for type checkers. They are the command line's options."""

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
    where: str | None
    decimal: str | None


class IngestKeywords(LayoutKeywords, total=False):
    links: bool
    attributes: bool
    id: Columns


class SolveKeywords(LayoutKeywords, total=False):
    min_ties: int | None
    weighting: str | None
    weights: Mapping[str, float] | None
    measure: str | None
    rounds: int | None
    max_rounds: int | None
    dimensions: int | None
    hybrid: str | None
    content_weight: float | None
    hops: int | None
    clusters: int | None
    method: str | None
    top: int | None
    seed: int | None
    scheduler: Any  # an address, or a distributed.Client
    client: Any  # another name for scheduler
