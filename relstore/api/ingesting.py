"""From files or a frame to a table of the store."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from relstore._util.messages import did_you_mean
from relstore.errors import OptionError
from relstore.ingest.formats import from_frame, read_files, table_name
from relstore.ingest.tidy import Layout, tidy
from relstore.options.layout import FILE_OPTIONS, INGEST_OPTIONS, TABLE_OPTIONS
from relstore.storage import schema, table_writing


def ingest(store: Path, data: Any, keywords: Mapping[str, Any]) -> list[str]:
    for unknown in keywords.keys() - INGEST_OPTIONS.keys():
        raise OptionError(f"There is no option {unknown!r}.{did_you_mean(unknown, INGEST_OPTIONS)}")
    options = dict.fromkeys(INGEST_OPTIONS) | dict(keywords)
    if options["append"] and options["replace"]:
        raise OptionError("--append and --replace do not go together. Choose one.")
    layout = Layout(**{name: options[name] for name in TABLE_OPTIONS})
    paths = _paths(data)
    if options["name"] is None and not paths:
        raise OptionError("A frame has no name of its own. Pass name=, as in ingest(frame, name='votes').")
    name = table_name(paths[0]) if options["name"] is None else str(options["name"])
    source = (
        read_files(paths, **{name: options[name] for name in FILE_OPTIONS}) if paths else from_frame(data)
    )
    table = tidy(source, layout)
    with schema.writing(store) as connection:
        return table_writing.put_table(
            connection,
            name,
            table,
            append=bool(options["append"]),
            overwrite=bool(options["replace"]),
            keep_id_types=not paths,
        )


def _paths(data: Any) -> list[str]:
    given = data if isinstance(data, list | tuple) else [data]
    return (
        [os.fspath(path) for path in given]
        if all(isinstance(path, str | os.PathLike) for path in given)
        else []
    )
