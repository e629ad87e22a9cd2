"""Decide which columns hold the ids and which the values."""

import shlex

import polars as pl

from relstore._util.messages import a_few
from relstore.errors import InputError, OptionError
from relstore.ingest.formats import Source
from relstore.ingest.formats.cell_text import name_key
from relstore.ingest.formats.grid import is_number
from relstore.ingest.formats.source import shown
from relstore.ingest.tidy.layout import Layout
from relstore.options.layout import Columns

Names = tuple[str, ...]

RELATION_ROLES = ("object", "setting", "value")
LINK_ROLES = ("source", "target", "weight")


def find(source: Source, given: Columns, option: str) -> Names:
    """The columns that an option names. Case and surrounding spaces count only to break a tie."""
    if not given:
        return ()
    if isinstance(given, str):
        given = [given] if _matches(source, given) else given.split(",")
    found = []
    for name in given:
        matches = _matches(source, str(name))
        if not matches:
            raise InputError(
                f"{source.label} has no column {shown(name)} (--{option}). "
                f"Its columns are {a_few(source.frame.columns, 30)}."
            )
        if len(matches) > 1 or matches[0] in source.repeated:
            raise InputError(f"{source.label} has several columns called {shown(name)}. Rename all but one.")
        found.append(matches[0])
    return tuple(found)


def by_name(source: Source, name: str) -> Names:
    """The column with this standard name, if there is one."""
    return find(source, [name], name) if _matches(source, name) else ()


def _matches(source: Source, name: str) -> list[str]:
    columns = source.frame.columns
    return [name] if name in columns else [c for c in columns if name_key(c) == name_key(name)]


def has_link_names(source: Source) -> bool:
    """Whether the column names alone say that this is a link table."""
    names = {name_key(name) for name in source.frame.columns}
    return {"source", "target"} <= names and not {"object", "setting"} <= names


def data_columns(source: Source) -> list[str]:
    """All columns but the time, and the row numbers that R and pandas write first."""
    names = [name for name in source.frame.columns if name != source.time_column]
    if len(names) > 2 and names[0] in source.unnamed and names[1] not in source.unnamed:
        numbers = source.frame.to_series(0).cast(pl.Int64, strict=False)
        if not numbers.has_nulls() and numbers.is_unique().all():
            return names[1:]
    return names


def pair_columns(source: Source, layout: Layout, roles: tuple[str, str, str]) -> tuple[Layout, list[Names]]:
    """The columns of a long table's two ids and its value, and the layout that names them."""
    chosen = [find(source, getattr(layout, role), role) for role in roles]
    taken = [name for names in chosen for name in names]
    if len(set(taken)) < len(taken):
        twice = next(name for name in taken if taken.count(name) > 1)
        # Keys may share a column, as (congress, member) and (congress, bill) do.
        if (
            set(chosen[0]) == set(chosen[1])
            or twice in chosen[2]
            or any(len(set(c)) < len(c) for c in chosen)
        ):
            raise OptionError(f"The column {shown(twice)} is named twice. Give each role its own column.")
    if len(chosen[2]) > 1:
        raise OptionError(f"--{roles[2]} takes one column. For a column per setting, use --wide.")
    other_word = "weight" if roles[2] == "value" else "value"
    for place, name in [*enumerate(roles), (2, other_word)]:
        if not chosen[place]:
            chosen[place] = tuple(column for column in by_name(source, name) if column not in taken)
    if not (chosen[0] and chosen[1]):
        chosen = _by_position(source, chosen, roles)
    resolved: dict = {role: names or None for role, names in zip(roles, chosen, strict=True)}
    return layout.replace(**resolved), chosen


def noting_columns(source: Source, roles: tuple[str, str, str], chosen: list[Names]) -> Source:
    """Say which columns were used. A frame's owner needs to hear only that a spare one gave no values."""
    used = [f"{role} = {a_few(names)}" for role, names in zip(roles, chosen, strict=True) if names]
    unused = [name for name in data_columns(source) if not any(name in names for names in chosen)]
    if not source.from_file and (chosen[2] or not unused):
        return source
    note = f"Columns: {'; '.join(used)}" + ("" if chosen[2] else f"; every {roles[2]} is 1")
    return source.noting(note + (f". Not used: {a_few(unused)}." if unused else "."))


def _by_position(source: Source, chosen: list[Names], roles: tuple[str, str, str]) -> list[Names]:
    """Give the roles that are still open to the columns left over, if there are just as many."""
    spare = [name for name in data_columns(source) if not any(name in names for names in chosen)]
    if not any(chosen) and len(spare) == 3 and source.unnamed.issuperset(spare):
        return [(name,) for name in spare]
    if len(spare) != sum(not names for names in chosen[:2]):
        raise _ambiguous(source, chosen, spare, roles)
    if source.from_file and not any(chosen) and (any(map(is_number, spare)) or recurs(source, spare)):
        raise InputError(
            f"{source.label} seems to have no header: its first row ({a_few(spare)}) looks like data. "
            f"Add the line {roles[0]},{roles[1]} on top. If that row is the header, say so with "
            f"--{roles[0]} {_word(spare[0])} --{roles[1]} {_word(spare[1])}."
        )
    left = iter(spare)
    return [chosen[0] or (next(left),), chosen[1] or (next(left),), chosen[2]]


def recurs(source: Source, names: list[str]) -> bool:
    """Whether one of these column names is also a cell below them, which suggests that it is data."""
    columns = [source.frame.get_column(name) for name in names]
    return any(column.is_in(names).any() for column in columns if column.dtype == pl.String)


def _ambiguous(
    source: Source, chosen: list[Names], spare: list[str], roles: tuple[str, str, str]
) -> InputError:
    problem = f"{source.label}: cannot tell which columns hold the {roles[0]} and the {roles[1]}. "
    problem += f"The columns are {a_few(source.frame.columns, 30)}."
    left = iter(spare)
    guess = [",".join(names) or next(left, "") for names in chosen]
    if not guess[1]:
        return InputError(f"{problem} Two id columns are needed; in a text file, separated by , ; | or tabs.")
    files = " ".join(
        "-" if p.label == "standard input" else _word(p.label.split(" (sheet ")[0]) for p in source.parts
    )
    pairs = [(role, name) for role, name in zip(roles, guess, strict=True) if name]
    flags = " ".join(f"--{role} {_word(name)}" for role, name in pairs)
    if source.from_file:
        command = f"relstore ingest {files if len(source.parts) < 4 else 'FILE...'}"
        long, wide = f"{command} {flags}", f"{command} --wide"
    else:
        keywords = ", ".join(f"{role}={name!r}" for role, name in pairs)
        long, wide = f"{keywords}  (on the command line: {flags})", "wide=True"
    advice = f"\nWith one row per tie, name the columns, as in:\n  {long}"
    if roles == RELATION_ROLES:
        advice += f"\nWith one row per object and one column per setting:\n  {wide}"
    return InputError(problem + advice)


def _word(text: str) -> str:
    return shlex.quote(text) if text.isprintable() else repr(text)
