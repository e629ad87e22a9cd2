"""From files or a frame to a table of the store."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from relstore.errors import OptionError
from relstore.ingest.formats import Source, from_frame, read_files, table_name
from relstore.ingest.formats.cell_text import name_key
from relstore.ingest.tidy import Layout, tidy
from relstore.ingest.tidy.times import DATE_ORDERS
from relstore.options.declaration import flag, refuse_unknown
from relstore.options.layout import FILE_OPTIONS, INGEST_OPTIONS, TABLE_OPTIONS, layout_flags
from relstore.storage import catalog, schema, table_writing
from relstore.storage.connection import default_path


def ingest(store: Path, data: Any, keywords: Mapping[str, Any]) -> list[str]:
    """`Store.ingest`."""
    refuse_unknown(keywords, INGEST_OPTIONS)
    options: dict[str, Any] = dict.fromkeys(INGEST_OPTIONS) | dict(keywords)
    if options["append"] and options["replace"]:
        raise OptionError("--append and --replace do not go together. Choose one.")
    layout = Layout(**{name: options[name] for name in TABLE_OPTIONS})
    paths = _paths(data)
    if options["name"] is None and not paths:
        raise OptionError("A frame has no name of its own. Pass name=, as in ingest(frame, name='votes').")
    name = table_name(paths[0]) if options["name"] is None else str(options["name"])
    if not store.exists():  # a refusal must not leave an empty store behind
        table_writing.check_new_name(name)
    source = _read(store, paths, options) if paths else _taken(data, options)
    if options["append"] and store.exists():
        layout = _like_stored(store, name, layout, source.frame.columns)
    table = tidy(source, layout)
    how = table_writing.Storing(
        append=bool(options["append"]),
        replace=bool(options["replace"]),
        force=bool(options["force"]),
        keep_id_types=not paths,
        files=_file_digests(paths, options),
    )
    with schema.writing(store) as connection:
        return table_writing.put_table(connection, name, table, how)


def _paths(data: Any) -> list[str]:
    given = data if isinstance(data, list | tuple) else [data]
    are_paths = all(isinstance(path, str | os.PathLike) for path in given)
    return [os.fspath(path) for path in given] if are_paths else []


def _read(store: Path, paths: list[str], options: Mapping[str, Any]) -> Source:
    source = read_files(paths, lists=bool(options["lists"]), **{name: options[name] for name in FILE_OPTIONS})
    # A command that a message suggests must go to the same table of the same store.
    storing = {name: options[name] for name in INGEST_OPTIONS if name not in FILE_OPTIONS | TABLE_OPTIONS}
    is_default = store == default_path()
    return replace(
        source, command=(*source.command, *layout_flags(storing | {"db": not is_default and store}))
    )


def _taken(frame: Any, options: Mapping[str, Any]) -> Source:
    for name in filter(options.get, FILE_OPTIONS):
        raise OptionError(f"{flag(name)} is for files, and this is a frame. Leave it out.")
    return from_frame(frame)


def _like_stored(store: Path, name: str, layout: Layout, columns: list[str]) -> Layout:
    """What the stored table settles for a day's rows: their kind, their columns and the order of their dates."""
    with schema.reading(store) as connection:
        entry = catalog.own_tables(connection).get(name.lower())
    if entry is None:
        return layout
    one_tie_a_row = not any(each.wide or each.has_items for each in (layout, entry.layout))
    if layout.kind is None and entry.kind == "relation" and one_tie_a_row:
        named = {name: getattr(entry.layout, name) for name in ("object", "setting", "value", "time")}
        used = {name_key(column) for names in named.values() for column in names or ()}
        if named["object"] and named["setting"] and used <= set(map(name_key, columns)):
            layout = layout.replace(**{name: getattr(layout, name) or named[name] for name in named})
    if layout.time and not layout.time_format and entry.layout.time_format in DATE_ORDERS:
        layout = layout.replace(time_format=entry.layout.time_format)
    if layout.kind is None and entry.kind == "links":
        return layout.replace(links=True)
    if layout.kind is None and [column.lower() for column in entry.layout.object or ()] == ["source"]:
        return layout.replace(object=entry.layout.object, setting=entry.layout.setting)
    return layout


def _file_digests(paths: list[str], options: Mapping[str, Any]) -> dict[str, str]:
    """What tells a file again when it comes among others. The options count: they choose its rows."""
    if not (len(paths) > 1 or options["append"] or options["duplicates"]):
        return {}  # the table itself will tell
    choosing = {name: options[name] for name in TABLE_OPTIONS | FILE_OPTIONS if name != "duplicates"}
    chosen = json.dumps(layout_flags(choosing)).encode()
    digests = {}
    for name in paths:
        if name != "-" and (path := Path(name).expanduser()).is_file():
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, lambda: hashlib.sha256(chosen))
            digests[name] = table_writing.FILE_DIGEST + digest.hexdigest()
    return digests
