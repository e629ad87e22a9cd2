"""The page around the sections, and the file."""

from __future__ import annotations

import html
import json
import os
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from string import Template
from xml.etree.ElementTree import tostring

import polars as pl

from relstore._util.replacing import replacing
from relstore.charts.entities import Entities, shown
from relstore.errors import OptionError
from relstore.report.sections import Sections
from relstore.results.result import Result


def write_report(
    result: Result,
    file: str | os.PathLike[str],
    *,
    attributes: pl.DataFrame | Mapping[str, pl.DataFrame] | None = None,
    names: str | None = None,
) -> None:
    """The report of a result that is in no store.

    `attributes` describes the first mode, or maps modes to frames. `names` is the first mode's column of names.
    """
    file = Path(file).expanduser()
    check_name(file)
    given = attributes if isinstance(attributes, Mapping) else {result.modes[0]: attributes}
    facts = {result.mode_name(mode): frame for mode, frame in given.items()}
    first = result.modes[0]
    write_page(
        [
            Entities.of(result, mode, facts.get(mode), names if mode == first else None)
            for mode in result.modes
        ],
        file,
    )


def check_name(file: Path) -> None:
    if file.suffix.lower() not in (".html", ".htm"):
        raise OptionError(f"A report is a web page. End {file.name!r} in .html.")


def title_of(result: Result) -> str:
    return shown(f"{', '.join(result.inputs.tables)}: run {result.name}")


def is_report_of(file: Path, result: Result) -> bool:
    """Whether `file` is an earlier report of a run with this name and these tables."""
    try:
        with file.open("rb") as page:
            head = page.read(2048)
    except OSError:
        return False
    return f'content="relstore">\n<title>{html.escape(title_of(result))}</title>'.encode() in head


def write_page(modes: list[Entities], file: Path, store: Path | None = None) -> None:
    import vl_convert

    def asset(name: str) -> str:
        return (files("relstore.report") / name).read_text("utf-8")

    with replacing(file, store) as draft:
        sections, title = Sections(modes), title_of(modes[0].result)
        body = "\n".join(tostring(part, "unicode", method="html") for part in sections.body(title))
        data = json.dumps(sections.data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        page = Template(asset("page.html")).substitute(
            title=html.escape(title),
            style=asset("page.css"),
            body=body,
            data=data.replace("<", "\\u003c"),  # so that no text can end its <script>
            library=vl_convert.javascript_bundle(),  # type: ignore[call-arg]
            script=asset("page.js"),
        )
        draft.write_text(page, "utf-8", newline="\n")
