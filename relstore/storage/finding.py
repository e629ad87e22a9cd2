"""Single entities of a stored run: which one has the name that a user typed, and its number of ties."""

from __future__ import annotations

from pathlib import Path

import polars as pl

from relstore._util.messages import a_few
from relstore.errors import InputError
from relstore.storage import queries, schema
from relstore.storage.connection import Connection, fetch, quote
from relstore.storage.names import name_columns

_LISTED = 10  # of the entities that an ambiguous name fits


def find_in_store(path: Path, run: str, text: str, mode: str | None) -> tuple[str, str] | None:
    """`entity_named`, for a result that holds no connection."""
    if not path.exists():
        return None
    with schema.reading(path) as connection:
        return entity_named(connection, run, text, mode)


def entity_named(connection: Connection, run: str, text: str, mode: str | None) -> tuple[str, str] | None:
    """The mode and id of the one entity of a run that has this name. Without a `mode`, any will do.

    Case, accents, punctuation and the order of words do not matter. A whole name goes before a name
    without what it has in brackets, and that before some of a name's words.
    """
    if not any(letter.isalpha() for letter in text):  # a mistyped number must not find Apollo 13
        return None
    modes = [each for each in queries.modes_of(connection, run) if mode in (None, each)]
    found = [_names(connection, run, each) for each in modes]
    if not (tables := [table for some in found for table in some]):
        return None
    name, words = pl.col("name"), pl.select(_words(pl.lit(text))).item().to_list()
    has_all = pl.all_horizontal(_words(name).list.contains(word) for word in words)
    candidates = pl.concat(tables).filter(has_all)
    unbracketed = name.str.replace_all(r"\(.*?\)", "")
    for fits in (name == text, _words(name) == words, _words(unbracketed) == words, pl.lit(True)):
        matches = candidates.filter(fits).unique(["mode", "id"], keep="first", maintain_order=True)
        # The source and target of directed links are the same entities.
        if matches.select("id", "name").n_unique() > 1:
            raise _ambiguous(text, matches)
        if matches.height:
            return matches["mode"][0], matches["id"][0]
    return None


def tie_counts(connection: Connection, run: str, mode: str, ids: list[str]) -> dict[str, int]:
    """How many ties each of these entities has. Ids that the run does not have are left out."""
    rows = connection.execute(
        "select id, ties from _relstore_entities join _relstore_modes using (mode_id) "
        "where run = ? and mode = ? and id in (select unnest(?::varchar[]))",
        [run, mode, ids],
    )
    return dict(rows.fetchall())


def _names(connection: Connection, run: str, mode: str) -> list[pl.DataFrame]:
    """The mode, id and name of the run's entities, from each column that may hold names."""
    return [
        fetch(
            connection,
            f"select m.mode, e.id, t.{quote(column.name)}::varchar as name from {quote(column.table)} t "
            "join _relstore_entities e on e.id = t.id join _relstore_modes m on m.mode_id = e.mode_id "
            "where m.run = ? and m.mode = ? order by e.ties desc, e.entity",
            [run, mode],
        )
        for column in name_columns(connection, queries.attribute_tables(connection, run, mode))
    ]


def _words(text: pl.Expr) -> pl.Expr:
    plain = text.str.normalize("NFKD").str.replace_all(r"\p{Mn}", "").str.to_lowercase()
    return plain.str.extract_all(r"[\p{L}\p{N}]+").list.sort()


def _ambiguous(text: str, matches: pl.DataFrame) -> InputError:
    several_modes = matches["mode"].n_unique() > 1
    listed = [
        f"{a_few([name])} ({mode if several_modes else 'id'} {a_few([id])})"
        for mode, id, name in matches.head(_LISTED).rows()
    ]
    more = " and more" if matches.height > _LISTED else ""
    return InputError(
        f"{matches.height:,} names fit {text!r}: {', '.join(listed)}{more}. Give the id, or more of the name."
    )
