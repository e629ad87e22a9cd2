"""What a solve on Dask covers."""

from __future__ import annotations

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any, NoReturn

from relstore.errors import OptionError, RelstoreError
from relstore.options.declaration import flag
from relstore.options.layout import TABLE_OPTIONS
from relstore.options.solve import RUN_OPTIONS, Options


def refuse(what: str) -> NoReturn:
    raise OptionError(
        f"--scheduler does not cover {what}. It solves one relation with the generalized measure, "
        "and groups it by density or k-means. Leave out one or the other."
    )


def check_request(options: Options, layout: Mapping[str, Any], has_links: bool) -> None:
    if has_links:
        refuse("--links")
    for name, value in options.as_dict().items():
        option = RUN_OPTIONS[name]
        if not option.covered_on_dask(value):
            refuse(f"{flag(name)} {value}" if option.on_dask else flag(name))
    for name in layout:
        if not TABLE_OPTIONS[name].on_dask:
            refuse(flag(name))
    if find_spec("distributed") is None:
        raise RelstoreError(
            "--scheduler needs Dask. Install relstore's extra `dask`, or: pip install distributed"
        )
