"""The end of the page: how the run was made.

It leaves out what the author never meant for readers: the text of --where, the notes on reading, which quote rows and
files, and the folders of this machine.
"""

from __future__ import annotations

import shlex
from dataclasses import replace
from pathlib import PureWindowsPath
from xml.etree.ElementTree import Element

from relstore import __version__
from relstore._util.messages import in_words, printable
from relstore.charts.entities import Entities, shown
from relstore.report.elements import element, remark
from relstore.results import summary
from relstore.results.result import Result


def title_of(result: Result) -> str:
    # A run on Dask may be named after a folder. Windows paths part at both kinds of slash.
    tables = ", ".join(PureWindowsPath(table).name for table in result.inputs.tables)
    return shown(f"{tables}: run {result.name}")


def method_section(modes: list[Entities], licences: str) -> Element:
    whole = modes[0].result
    result = replace(whole, inputs=replace(whole.inputs, notes=()))
    lines = [*summary.data_lines(result), *summary.method_lines(result)]
    if whole.options.where:
        lines.append("Only some rows were used, by a condition that this page does not show.")
    renamed = [f"the {each.nouns} are mode {each.mode!r}" for each in modes if each.noun != shown(each.mode)]
    lines.append(f"In relstore's tables, {in_words(['a group is a cluster', *renamed])}.")
    options = shlex.join(result.options.replace(where=None).as_flags())
    return element(
        "footer",
        element("h2", "Method"),
        element("ul", *(element("li", printable(line)) for line in lines)),
        element("p", "Options: ", element("code", printable(options))),
        remark(f"Made by relstore {__version__}."),
        element(
            "details",
            element("summary", "Licences of the chart libraries"),
            element("pre", licences),
            kind="licences",
        ),
    )
