"""Decide which columns hold the ids and which the values."""

import polars as pl

from relstore._util.messages import a_few
from relstore.errors import InputError, OptionError
from relstore.ingest.formats import Source
from relstore.ingest.formats.cell_text import name_key
from relstore.ingest.formats.source import quoted
from relstore.ingest.tidy.advice import is_adjacency, looks_like_data, refusal, unclear_columns
from relstore.ingest.tidy.layout import Layout
from relstore.options.layout import Columns

Names = tuple[str, ...]
Roles = tuple[str, str, str]

RELATION_ROLES = ("object", "setting", "value")
LINK_ROLES = ("source", "target", "weight")


def find(source: Source, given: Columns, option: str) -> Names:
    """The columns that an option names. Case and surrounding spaces count only to break a tie."""
    if not given:
        return ()
    if isinstance(given, str):
        given = _names_in(given, source)
    found = []
    for name in given:
        matches = _matches(source, str(name))
        if not matches:
            raise InputError(
                f"{source.label} has no column {quoted(name)} (--{option}). "
                f"Its columns are {a_few(source.frame.columns, 30)}.{_header_hint(source, str(name))}"
            )
        if len(matches) > 1 or matches[0] in source.repeated:
            raise InputError(f"{source.label} has several columns called {quoted(name)}. Rename all but one.")
        found.append(matches[0])
    return tuple(found)


def _names_in(text: str, source: Source) -> list[str]:
    """Names joined by commas. Where the pieces around a comma make a column's name, they are one."""
    pieces, names = text.split(","), []
    longest = 1 + max((name.count(",") for name in source.frame.columns), default=0)
    while pieces:
        runs = (",".join(pieces[:count]) for count in range(longest, 0, -1))
        name = next(
            (run for run in runs if _matches(source, run) or _matches(source, run.strip('"'))), pieces[0]
        )
        names.append(name if _matches(source, name) else name.strip('"'))
        del pieces[: name.count(",") + 1]
    return names


def _header_hint(source: Source, name: str) -> str:
    if source.header_is_given or source.header_rows is None:
        return ""
    if source.header_rows == 0:
        return " If its first row is a header, add --header-rows 1."
    return (
        " To call the columns by number, where the first row is data, add --no-header."
        if name.isdigit()
        else ""
    )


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


def pair_columns(source: Source, layout: Layout, roles: Roles) -> tuple[Layout, list[Names]]:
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
            raise OptionError(f"The column {quoted(twice)} is named twice. Give each role its own column.")
    if len(chosen[2]) > 1:
        raise OptionError(f"--{roles[2]} takes one column. For a column per setting, use --wide.")
    other_word = "weight" if roles[2] == "value" else "value"
    for place, name in [*enumerate(roles), (2, other_word)]:
        if not chosen[place]:
            chosen[place] = tuple(column for column in by_name(source, name) if column not in taken)
    if not (chosen[0] and chosen[1]):
        chosen = _by_position(source, layout, chosen, roles)
    resolved: dict = {role: names or None for role, names in zip(roles, chosen, strict=True)}
    return layout.replace(**resolved), chosen


def noting_columns(source: Source, roles: Roles, chosen: list[Names]) -> Source:
    """Say which columns were used. A frame's owner needs to hear only that a spare one gave no values."""
    used = [f"{role} = {a_few(names)}" for role, names in zip(roles, chosen, strict=True) if names]
    unused = [name for name in data_columns(source) if not any(name in names for names in chosen)]
    if not source.from_file and (chosen[2] or not unused):
        return source
    if not {name_key(name) for names in chosen for name in names} & {*RELATION_ROLES, *LINK_ROLES}:
        source = noting_header(source)
    note = f"Columns: {'; '.join(used)}" + ("" if chosen[2] else f"; every {roles[2]} is 1")
    return source.noting(note + (f". Not used: {a_few(unused)}." if unused else "."))


def noting_header(source: Source) -> Source:
    """Say so where nothing shows that the first row is a header."""
    if not source.header_rows or source.header_is_given or source.frame.width > 3:
        return source
    return source.noting("The first row was taken for the header. If it is data, add --no-header.")


def _by_position(source: Source, layout: Layout, chosen: list[Names], roles: Roles) -> list[Names]:
    """Give the roles that are still open to the columns left over, if there are just as many."""
    spare = [name for name in data_columns(source) if not any(name in names for names in chosen)]
    if not any(chosen) and len(spare) == 3 and source.header_rows == 0 and not is_adjacency(source):
        return [(name,) for name in spare]
    if len(spare) != sum(not names for names in chosen[:2]):
        raise unclear_columns(source, layout, roles, chosen, spare)
    if (
        source.header_rows
        and not source.header_is_given
        and not any(chosen)
        and looks_like_data(source, spare)
    ):
        raise refusal(
            f"{source.label} seems to have no header: its first row ({a_few(spare)}) looks like data.",
            source,
            layout,
            ("If it is data", {"no_header": True}),
            ("If it is the header", dict(zip(roles, spare, strict=False))),
        )
    left = iter(spare)
    return [chosen[0] or (next(left),), chosen[1] or (next(left),), chosen[2]]
