"""Who is like whom, and what are the groups? Generalized and hybrid similarity for tables of ties."""

from __future__ import annotations

import sys
from importlib import import_module
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from relstore.errors import (
    InputError,
    OptionError,
    RelstoreError,
    StoreError,
    StoreLockedError,
    TooLargeError,
)

if TYPE_CHECKING:
    from relstore.api.solving import solve
    from relstore.api.store import Store, open
    from relstore.results.result import Result
    from relstore.series.series import Series

__version__ = "0.2.0"
__all__ = [
    "InputError",
    "OptionError",
    "RelstoreError",
    "Result",
    "Series",
    "Store",
    "StoreError",
    "StoreLockedError",
    "TooLargeError",
    "open",
    "solve",
]

# These load on first use, so that `relstore --help` imports nothing heavy.
_LATE = {
    "Series": "series.series",
    "Result": "results.result",
    "Store": "api.store",
    "open": "api.store",
    "solve": "api.solving",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("charts", "report"):
            return import_module(f"relstore.{name}")
        if name not in _LATE:
            raise AttributeError(f"module 'relstore' has no attribute {name!r}")
        return getattr(import_module(f"relstore.{_LATE[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


# Importing relstore gives Polars the `rel` namespace. The command has no use for it, and starts sooner without Polars.
_program = sys.orig_argv[-len(sys.argv)] if sys.argv[0] == "-m" else PurePath(sys.argv[0]).stem
if _program != "relstore":
    import_module("relstore.expressions")
