"""The page around the sections, and the file."""

from __future__ import annotations

import html
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from string import Template
from xml.etree.ElementTree import Element, tostring

import numpy as np
import polars as pl

from relstore._util.arrays import Array
from relstore._util.messages import a_few, did_you_mean, in_words, printable
from relstore._util.replacing import replacing
from relstore.charts.chart import capitalized
from relstore.charts.entities import Entities
from relstore.charts.timeline import Timeline
from relstore.errors import OptionError
from relstore.report.elements import element
from relstore.report.footer import method_section, title_of
from relstore.report.packing import packed
from relstore.report.roster import Roster, roster_tags
from relstore.report.sections import ModeView
from relstore.results.result import Result
from relstore.series.series import Series

_MOST_BYTES = 14_000_000  # which mail servers still accept
# Each comes after those that it imports.
_SCRIPTS = (
    "dom",
    "state",
    "roster",
    "search",
    "selection",
    "members",
    "gestures",
    "map_labels",
    "map",
    "figures",
    "main",
)


def write_report(
    result: Result | Series,
    file: str | os.PathLike[str],
    *,
    attributes: pl.DataFrame | Mapping[str, pl.DataFrame] | None = None,
    columns: str | Sequence[str] | None = None,
    names: str | None = None,
) -> str:
    """Write the report of a result that is in no store. Returns a note on what the page holds.

    Args:
        result: A result, or a series, whose last period is shown with the charts over time.
        file: The page, ending in .html. One that exists is replaced.
        attributes: A frame of ids and facts about the first mode, or a mapping from modes to such frames.
        columns: The columns of `attributes` to put on the page. Default: none but the names.
        names: The first mode's column of names. Default: `name`.

    >>> import tempfile, polars as pl, relstore
    >>> result = relstore.solve(pl.DataFrame({"person": list("aabbccdd"), "club": list("wxwxyzyz")}))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_report(result, f"{folder}/clubs.html").endswith("and no other attributes.")
    True
    """
    file = Path(file).expanduser()
    check_name(file)
    series, result = (result, result.latest) if isinstance(result, Series) else (None, result)
    given = attributes if isinstance(attributes, Mapping) else {result.modes[0]: attributes}
    frames = {result.mode_name(mode): frame for mode, frame in given.items()}
    first = result.modes[0]
    modes = [
        Entities.of(result, mode, frames.get(mode), names if mode == first else None) for mode in result.modes
    ]
    known = [name for each in modes if each.attributes is not None for name in each.attributes.columns[1:]]
    asked = column_list(columns, known)
    for name in asked:
        if name not in known:
            raise OptionError(f"The attributes have no column {name!r}.{did_you_mean(name, known)}")
    modes = [_with_only(each, asked) for each in modes]
    return write_page(
        modes, file, timelines={each.mode: Timeline.of(series, each) for each in modes} if series else None
    )


def _with_only(entities: Entities, columns: list[str]) -> Entities:
    if entities.attributes is None:
        return entities
    kept = [name for name in columns if name in entities.attributes.columns]
    return replace(entities, attributes=entities.attributes.select("id", *kept))


def column_list(asked: str | Sequence[str] | None, known: list[str]) -> list[str]:
    """Names, each of which may be several joined by commas, unless a column is called just that."""
    given = [asked] if isinstance(asked, str) else asked or []
    lists = ([text] if text in known else [name.strip() for name in text.split(",")] for text in given)
    return list(dict.fromkeys(name for names in lists for name in names))


def check_name(file: Path) -> None:
    if file.suffix.lower() not in (".html", ".htm"):
        raise OptionError(f"A report is a web page. End {file.name!r} in .html.")


def is_report_of(file: Path, result: Result) -> bool:
    """Whether `file` is an earlier report of a run with this name and these tables."""
    try:
        with file.open("rb") as page:
            head = page.read(2048)
    except OSError:
        return False
    return f'content="relstore">\n<title>{html.escape(title_of(result))}</title>'.encode() in head


def write_page(
    modes: list[Entities],
    file: Path,
    store: Path | None = None,
    timelines: Mapping[str, Timeline] | None = None,
) -> str:
    """Returns a note on what the page holds."""
    import vl_convert

    result, by_name = modes[0].result, {entities.mode: entities for entities in modes}
    with replacing(file, store) as draft:
        views = [ModeView(each, by_name, (timelines or {}).get(each.mode)) for each in modes]
        parts = (
            _masthead(views),
            element("main", *(view.element for view in views)),
            method_section(modes, _asset("licences.md")),
        )
        pieces = {
            "title": html.escape(title_of(result)),
            "style": _asset("page.css"),
            "body": "\n".join(tostring(part, "unicode", method="html") for part in parts),
            "library": vl_convert.javascript_bundle(),  # type: ignore[call-arg]
            "script": _script(),
        }
        tags = [
            packed(f"view-{view.place}", view.data() | {"command": _lookup_command(view.entities, store)})
            for view in views
        ]
        budget = _MOST_BYTES - sum(len(text.encode()) for text in (*pieces.values(), *tags))
        tags += roster_tags(
            [Roster(view.entities, _featured(view, views), view.timeline) for view in views], budget
        )
        page = Template(_asset("page.html")).substitute(pieces, data="\n".join(tags))
        draft.write_text(page, "utf-8", newline="\n")
    return f"Wrote the report of run {result.name!r} to {str(file)!r}. {_contents(modes, bool(timelines))}"


def _asset(name: str) -> str:
    return files("relstore.report").joinpath(name).read_text("utf-8")


def _script() -> str:
    """The modules as one, since a page in one file has nothing to import from."""
    modules = "\n".join(_asset(f"scripts/{name}.js") for name in _SCRIPTS)
    return re.sub(r"^import [^;]*;\n", "", modules, flags=re.MULTILINE)


def _masthead(views: list[ModeView]) -> Element:
    tabs = (element("button", capitalized(view.entities.nouns), data_tab=view.place) for view in views)
    clear = element("button", "×", data_clear="", aria_label="Clear the selection")
    return element(
        "nav",
        element("span", title_of(views[0].result), kind="source"),
        element("span", element("button", data_reveal=""), clear, kind="chip", hidden=""),
        element("span", *tabs, kind="tabs") if len(views) > 1 else None,
    )


def _featured(view: ModeView, views: list[ModeView]) -> Array:
    """The rows of one mode that the page draws or names."""
    traits = [trait for each in views for group in each.groups for trait in group.traits]
    named = [trait["row"] for trait in traits if trait["trait_mode"] == view.entities.mode]
    typical = [row for group in view.groups for row in group.typical]
    return np.union1d(view.drawn_rows, named + typical).astype(np.int64)


def _lookup_command(entities: Entities, store: Path | None) -> str | None:
    """The options with which `relstore similar` finds one that is not on the page. The store's folder is private."""
    if store is None:
        return None
    return shlex.join(["--run", entities.result.name, "--mode", entities.mode, "--db", store.name])


def _contents(modes: list[Entities], is_series: bool) -> str:
    names = [each.named.columns[1] for each in modes if each.named is not None]
    columns = [name for each in modes for name in each.facts.columns]
    named = f" and names (from {a_few(names)})" if names else ""
    held = f"It holds the ids{named} of {in_words([each.nouns for each in modes])}, their groups, neighbours and ties"
    held += ", their groups and positions in every period" if is_series else ""
    if columns:
        return printable(f"{held}, and the attributes {a_few(columns, len(columns))}.")
    return printable(f"{held}, and no other attributes.")
