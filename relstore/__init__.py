"""Who is like whom, and what are the groups? Generalized and hybrid similarity for tables of ties."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from relstore.errors import (
    InputError,
    OptionError,
    RelstoreError,
    StoreError,
    StoreLockedError,
    TooLargeError,
)
from relstore.namespace import register_with_polars

if TYPE_CHECKING:
    from relstore.database import Store, open
    from relstore.results.result import Result
    from relstore.solving import solve

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "OptionError",
    "RelstoreError",
    "Result",
    "Store",
    "StoreError",
    "StoreLockedError",
    "TooLargeError",
    "open",
    "solve",
]

# These load on first use, so that `relstore --help` imports nothing heavy.
_LATE = {"Result": "results.result", "Store": "database", "open": "database", "solve": "solving"}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("charts", "report"):
            return import_module(f"relstore.{name}")
        if name not in _LATE:
            raise AttributeError(f"module 'relstore' has no attribute {name!r}")
        return getattr(import_module(f"relstore.{_LATE[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


register_with_polars()
