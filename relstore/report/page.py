"""The page around the sections, and the file."""

from __future__ import annotations

import html
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from string import Template
from xml.etree.ElementTree import tostring

import polars as pl

from relstore._util.messages import a_few, did_you_mean, in_words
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
    columns: str | Sequence[str] | None = None,
    names: str | None = None,
) -> str:
    """Write the report of a result that is in no store. Returns a note on what the page holds.

    Args:
        file: The page, ending in .html. One that exists is replaced.
        attributes: A frame of ids and facts about the first mode, or a mapping from modes to such frames.
        columns: The columns of `attributes` to put on the page. Default: none but the names.
        names: The first mode's column of names. Default: `name`.
    """
    file = Path(file).expanduser()
    check_name(file)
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
    return write_page([_with_only(each, asked) for each in modes], file)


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


def title_of(result: Result) -> str:
    return shown(f"{', '.join(Path(table).name for table in result.inputs.tables)}: run {result.name}")


def is_report_of(file: Path, result: Result) -> bool:
    """Whether `file` is an earlier report of a run with this name and these tables."""
    try:
        with file.open("rb") as page:
            head = page.read(2048)
    except OSError:
        return False
    return f'content="relstore">\n<title>{html.escape(title_of(result))}</title>'.encode() in head


def write_page(modes: list[Entities], file: Path, store: Path | None = None) -> str:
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
            licences=html.escape(asset("licences.md")),
            script=asset("page.js"),
        )
        draft.write_text(page, "utf-8", newline="\n")
    return f"Wrote the report of run {modes[0].result.name!r} to {str(file)!r}. {_contents(modes)}"


def _contents(modes: list[Entities]) -> str:
    names = [each.named.columns[1] for each in modes if each.named is not None]
    columns = [name for each in modes if each.attributes is not None for name in each.attributes.columns[1:]]
    held = [
        "ids",
        *([f"names ({a_few(names)})"] if names else []),
        "groups",
        "neighbours",
        "a chart of the ties",
    ]
    if columns:
        return f"It holds {in_words([*held, f'the attributes {a_few(columns, len(columns))}'])}."
    return f"It holds {in_words(held)}, and no other attributes."
