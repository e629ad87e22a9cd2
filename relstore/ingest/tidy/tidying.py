"""The two ways to get a table: from a source, or by adding rows to another."""

from contextlib import suppress
from dataclasses import replace

import polars as pl

from relstore._util.messages import counted
from relstore.errors import InputError, OptionError
from relstore.ingest.formats import Source
from relstore.ingest.formats.cell_text import id_text, name_key
from relstore.ingest.formats.source import listed
from relstore.ingest.tidy.attributes import attribute_table, one_row_per_id
from relstore.ingest.tidy.columns import has_link_names
from relstore.ingest.tidy.layout import Layout, check_duplicates
from relstore.ingest.tidy.repeats import merge_repeats
from relstore.ingest.tidy.table import Table
from relstore.ingest.tidy.ties import link_table, merge_links, relation_table, with_idle_entities
from relstore.ingest.tidy.where import matching_rows


def tidy(source: Source, layout: Layout, *, check_repeats: bool = True) -> Table:
    """Check a source and bring it into the standard form that `layout` describes.

    Without `check_repeats`, a relation may keep repeated pairs that would have been refused.
    """
    if not source.frame.height:
        raise InputError(f"{source.label} has no rows of data. Check the export that made it.")
    if layout.where:
        mask = matching_rows(source.frame, layout.where, layout.decimal or source.usual_decimal)
        if not mask.any():
            raise InputError(
                f"No row of {source.label} meets --where {layout.where!r}. Loosen the condition."
            )
        source = source.keep(mask).noting(f"--where left out {counted(int((~mask).sum()), 'row')}.")
    if layout.kind == "attributes":
        return attribute_table(source, layout)
    if layout.kind == "links" or (layout.kind is None and has_link_names(source)):
        return link_table(source, layout)
    return relation_table(source, layout, check_repeats)


def tidy_hybrid_links(source: Source, layout: Layout) -> Table:
    """The relation's rule for repeats is the links' too only if their own repeats disagree. Otherwise a sum
    that was meant for purchases would double every friendship that is listed both ways."""
    with suppress(InputError):
        return tidy(source, replace(layout, duplicates=None))
    return tidy(source, layout)


def combine(stored: Table, added: Table, duplicates: str | None) -> Table:
    """The rows of both tables, with text ids. A pair that is in both follows `duplicates`."""
    _check_alike(stored, added)
    check_duplicates(duplicates, stored.kind)
    old, new = stored.with_text_ids().frame, added.with_text_ids().frame

    # A placeholder is no value: it must neither clash with one nor be merged with it.
    old_real, new_real = old.height - stored.placeholders, new.height - added.placeholders

    def locate(row: int) -> str:
        return "the stored table" if row < old_real else "the added rows"

    if stored.kind == "attributes":
        real, merged = one_row_per_id(_stack_attributes(old, new), duplicates, locate)
        frame = real
    else:
        rows, links = pl.concat([old.head(old_real), new.head(new_real)]), stored.kind == "links"
        if links:
            real, merged = merge_links(rows, stored.directed, duplicates, locate)
        else:
            real, merged = merge_repeats(rows, duplicates, locate)
        blank = pl.concat([old.slice(old_real), new.slice(new_real)])
        frame, _ = with_idle_entities(real, blank, one_mode=links)
    notes = (*added.notes, *merged, f"The table now has {counted(frame.height, 'row')}.")
    return replace(stored, frame=frame, notes=notes, placeholders=frame.height - real.height)


def _check_alike(stored: Table, added: Table) -> None:
    if stored.kind != added.kind:
        raise OptionError(
            f"Cannot append {added.kind} rows to a table of {stored.kind} rows. Use another --name."
        )
    if stored.directed != added.directed:
        fix = "are directed. Add" if stored.directed else "are undirected. Leave out"
        raise OptionError(f"The stored links {fix} --directed to append to them.")
    if (added.layout.modes or added.layout.mode) and added.modes != stored.modes:
        raise OptionError(
            f"The stored table has the modes {listed(stored.modes)}, not {listed(added.modes)}. "
            "Leave out the option, or use another --name."
        )


def _stack_attributes(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    spelling = {name_key(name): name for name in old.columns}
    new = new.rename({name: spelling.get(name_key(name), name) for name in new.columns})
    for name in set(old.columns) & set(new.columns):
        before, after = old.get_column(name), new.get_column(name)
        if not after.count():
            new = new.with_columns(after.cast(before.dtype))
        elif before.dtype != after.dtype and not (before.dtype.is_numeric() and after.dtype.is_numeric()):
            old, new = old.with_columns(id_text(before)), new.with_columns(id_text(after))
    return pl.concat([old, new], how="diagonal_relaxed")
