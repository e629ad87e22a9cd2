"""Layout options as Python keywords."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from relstore._util.messages import did_you_mean
from relstore.errors import OptionError
from relstore.ingest.tidy.layout import Layout

LAYOUT_OPTIONS = tuple(field.name for field in fields(Layout))


def layout_of(keywords: Mapping[str, Any]) -> Layout:
    for name in keywords.keys() - set(LAYOUT_OPTIONS):
        raise OptionError(f"There is no option {name!r}.{did_you_mean(name, LAYOUT_OPTIONS)}")
    return Layout(**keywords)
