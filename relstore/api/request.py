"""The keywords of a solve, checked and sorted by what they are for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from relstore._util.threads import refuse_after_fork
from relstore.distributed.coverage import check_request, refuse
from relstore.errors import OptionError
from relstore.options.declaration import flag
from relstore.options.layout import LAYOUT_OPTIONS, OPTIONS_OF_KIND, layout_flags
from relstore.options.solve import SERIES_OPTIONS, Options
from relstore.series.series import Series

_LINK_OPTIONS = (*OPTIONS_OF_KIND["links"], "mode")


@dataclass(frozen=True)
class Request:
    """A solve's keywords, sorted into options and the layouts of its tables."""

    options: Options
    layout: dict[str, Any]
    link_layout: dict[str, Any]
    scheduler: Any = None
    per: str | None = None
    window: int = 1
    follow: Any = None  # a Result, or the name of a stored run

    @classmethod
    def of(cls, keywords: Mapping[str, Any], *, has_links: bool) -> Request:
        refuse_after_fork()
        given = {name: value for name, value in keywords.items() if _is_given(value)}
        layout = {name: given.pop(name) for name in (*LAYOUT_OPTIONS, "links") if name in given}
        link_layout = {name: layout.pop(name) for name in _LINK_OPTIONS if name in layout and has_links}
        if has_links and isinstance(layout.get("duplicates"), str):
            link_layout["duplicates"] = layout["duplicates"]
        scheduler = given.pop("scheduler" if "scheduler" in given else "client", None)
        over_time = _over_time(given)
        options = Options.of(given, has_links=has_links)
        if scheduler is not None:
            for name in over_time:
                refuse(flag(name))
            check_request(options, layout, has_links)
        return cls(options, layout, {**link_layout, "links": True}, scheduler, **over_time)

    def column_flags(self) -> tuple[str, ...]:
        """The layouts as options of the command line, which has one value for all tables."""
        return tuple(layout_flags(self.link_layout | self.layout | {"links": None}))

    def layout_for(self, name: str, names: Sequence[str]) -> dict[str, Any]:
        """An option applies to every table, unless it is a dict by table name."""
        chosen = {}
        for option, value in self.layout.items():
            if isinstance(value, Mapping) and (option != "recode" or set(value) <= set(names)):
                for other in set(value) - set(names):
                    raise OptionError(
                        f"{option}= names the table {other!r}, but the tables are {list(names)}."
                    )
                value = value.get(name)
            if value is not None:
                chosen[option] = value
        return chosen


def _over_time(given: dict[str, Any]) -> dict[str, Any]:
    """Take the options of a series, or of a run that follows another, out of `given`."""
    found = {
        name: option.kind.checked(name, given.pop(name))
        for name, option in SERIES_OPTIONS.items()
        if name in given
    }
    if "window" in found and "per" not in found:
        raise OptionError("--window applies only to --per. Add that, or leave out --window.")
    if "follow" in given:
        if found:
            raise OptionError(
                "--follow and --per do not go together: each period follows the one before. Choose one."
            )
        earlier = given.pop("follow")
        found["follow"] = earlier.latest if isinstance(earlier, Series) else earlier
    return found


def _is_given(value: object) -> bool:
    """The command line passes None, False or () for an option that the user left out."""
    return not (value is None or value is False or (isinstance(value, tuple) and not value))
