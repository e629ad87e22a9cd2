"""Register the `rel` namespace with Polars without importing Polars, which `relstore --help` cannot afford."""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any


def register_with_polars() -> None:
    """Now if Polars is loaded, and otherwise as soon as it is."""
    if "polars" in sys.modules:
        import_module("relstore.expressions")
    else:
        sys.meta_path.insert(0, _AfterPolars())


class _AfterPolars:
    def __init__(self) -> None:
        self._looking = False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "polars" or self._looking:
            return None
        self._looking = True
        try:
            spec = find_spec(name)
        finally:
            self._looking = False
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_register(module: ModuleType) -> None:
                load(module)
                import_module("relstore.expressions")

            spec.loader.exec_module = load_and_register  # type: ignore[method-assign]
        return spec
