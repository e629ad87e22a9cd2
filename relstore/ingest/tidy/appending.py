"""Add the rows of one table to another."""

import shlex
from dataclasses import replace

import polars as pl

from relstore._util.messages import a_few, counted
from relstore.errors import InputError, OptionError
from relstore.ingest.formats.cell_text import id_text, name_key
from relstore.ingest.formats.source import quoted
from relstore.ingest.tidy.attributes import one_row_per_id
from relstore.ingest.tidy.links import smaller_id_first
from relstore.ingest.tidy.repeats import merge_repeats
from relstore.ingest.tidy.table import Table
from relstore.ingest.tidy.ties import with_idle_entities

# Also in a key such as 109|1.0.
_WITHOUT_POINT_ZERO = pl.all().str.replace_all(r"(^|\|)(-?\d+)\.0\b", "${1}${2}")
_WITHOUT_CASE_OR_ZEROS = pl.all().str.to_lowercase().str.strip_chars_start("0")


def appended(stored: Table, added: Table, duplicates: str | None) -> Table:
    """The rows of both tables, with text ids. A pair that is in both follows `duplicates`."""
    _check_alike(stored, added)
    _check_recoded(stored, added)
    stored, added = stored.with_text_ids(), added.with_text_ids()

    def locate(row: int) -> str:
        return "the stored table" if row < stored.frame.height - stored.placeholders else "the added rows"

    if stored.kind == "attributes":
        frame, merged = one_row_per_id(_stack_attributes(stored.frame, added.frame), duplicates, locate)
        table = replace(stored, frame=frame)
    else:
        is_links = stored.kind == "links"
        rows = _stacked(stored, [_ties_with_counts(stored), _ties_with_counts(added)])
        ties, merged = merge_repeats(rows.drop("count"), duplicates, locate, equal_is_one=is_links)
        ties, counts = _with_true_means(stored, rows, ties, duplicates)
        # A placeholder is no value: it must neither clash with one nor be merged with it.
        zeros = _stacked(stored, [each.ties_and_placeholders()[1] for each in (stored, added)])
        frame, _ = with_idle_entities(ties, zeros, one_mode=is_links)
        table = replace(stored, frame=frame, placeholders=frame.height - ties.height, counts=counts)
    return replace(table, notes=(*added.notes, *merged, f"The table now has {counted(frame.height, 'row')}."))


def spelled_as_stored(stored: Table, added: Table, force: bool) -> Table:
    """`added`, with each id such as 17850.0 spelled as the stored 17850 is, or the other way round.

    Ids that have lost their leading zeros or changed their case may also be new ones, so those are refused.
    """
    added = added.with_text_ids()
    known_ids = [pl.concat(stored.id_columns())] * 2 if stored.kind == "links" else stored.id_columns()
    for known, ids in zip(map(pl.Series.unique, known_ids), added.id_columns(), strict=False):
        distinct = ids.unique().sort()
        new = distinct.filter(~distinct.is_in(known.implode()))
        if force or not len(new):
            continue
        same, alike = _matches(new, known, _WITHOUT_POINT_ZERO), _matches(new, known, _WITHOUT_CASE_OR_ZEROS)
        if same.height:
            added = _respelled(added, ids.name, same)
        elif alike.height > len(distinct) / 2:
            raise InputError(
                f"{alike.height:,} of the {counted(len(distinct), 'added id')} in {ids.name!r} differ from stored "
                f"ones only in case or leading zeros, as {quoted(alike['new'][0])} does from "
                f"{quoted(alike['known'][0])}. Spell them as they are stored; or, if they are new ids, add --force."
            )
    return added


def _respelled(table: Table, column: str, matches: pl.DataFrame) -> Table:
    as_known = pl.col(column).replace(matches["new"], matches["known"])
    new, known = matches["new"][0], matches["known"][0]
    note = f"Matched {counted(matches.height, 'id')} by number, such as {quoted(new)} to the stored {quoted(known)}."
    counts = None if table.counts is None else table.counts.with_columns(as_known)
    return replace(table, frame=table.frame.with_columns(as_known), counts=counts, notes=(*table.notes, note))


def _matches(new: pl.Series, known: pl.Series, plain: pl.Expr) -> pl.DataFrame:
    """The `new` ids that have the same plain form as just one `known` id."""
    left, right = (
        ids.to_frame(name).with_columns(plain.alias("plain"))
        for name, ids in (("new", new), ("known", known))
    )
    return left.join(right.unique("plain", keep="none"), on="plain", maintain_order="left")


def _stacked(stored: Table, frames: list[pl.DataFrame]) -> pl.DataFrame:
    rows = pl.concat(frames, how="vertical_relaxed")
    return smaller_id_first(rows, stored.directed) if stored.kind == "links" else rows


def _ties_with_counts(table: Table) -> pl.DataFrame:
    """The ties, with the `count` of rows that each value is the mean of."""
    ties, _ = table.ties_and_placeholders()
    if table.counts is None:
        return ties.with_columns(count=pl.lit(1, pl.Int64))
    ties = ties.join(table.counts, on=table.counts.columns[:-1], how="left", maintain_order="left")
    return ties.with_columns(pl.col("count").fill_null(1))


def _with_true_means(
    stored: Table, rows: pl.DataFrame, ties: pl.DataFrame, rule: str | None
) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """`ties` with each mean taken over all the rows that ever went into it, and the new counts."""
    value, count = pl.col(ties.columns[2]), pl.col("count")
    keys = ties.drop(ties.columns[2]).columns
    if stored.counts is None and stored.layout.duplicates == "mean":
        if rule == "mean" and ties.height < rows.height:
            raise InputError(
                "The stored table holds means, but release 0.1.0 did not keep how many rows are behind each. "
                "Ingest all its files together with --replace. From then on, appending gives true means."
            )
        return ties, None
    if rule != "mean":
        # A value that another rule has merged counts as one row from then on.
        kept = None if stored.counts is None else rows.unique(keys, keep="none").filter(count > 1)
        return ties, None if kept is None else kept.select(*keys, count)
    mean = pl.when(pl.len() > 1).then((value * count).sum() / count.sum()).otherwise(value.first())
    means = rows.group_by(keys, maintain_order=True).agg(mean, count.sum())
    return means.select(ties.columns), means.filter(count > 1).select(*keys, count)


def _check_alike(stored: Table, added: Table) -> None:
    if stored.kind != added.kind:
        raise OptionError(
            f"Cannot append {added.kind} rows to a table of {stored.kind} rows. Use another --name."
        )
    if added.kind == "relation" and not added.layout.object:
        raise OptionError(
            "These rows have no ids, and numbering them from 1 would mix them up with the stored ones. "
            "Name a column of ids with --object, or ingest all the files together with --replace."
        )
    if stored.has_time != added.has_time:
        fix = "has times. Name their column with" if stored.has_time else "has no times. Leave out"
        raise OptionError(f"The stored table {fix} --time to append to it.")
    if stored.has_time and stored.frame["time"].dtype.is_numeric() != added.frame["time"].dtype.is_numeric():
        raise InputError(
            f"The stored times are like {stored.frame['time'][0]}, and the added ones like "
            f"{added.frame['time'][0]}. Numbers and dates do not mix: write them one way."
        )
    if stored.directed != added.directed:
        fix = "are directed. Add" if stored.directed else "are undirected. Leave out"
        raise OptionError(f"The stored links {fix} --directed to append to them.")
    if (added.layout.modes or added.layout.mode) and added.modes != stored.modes:
        raise OptionError(
            f"The stored table has the modes {a_few(stored.modes)}, not {a_few(added.modes)}. "
            "Leave out the option, or use another --name."
        )


def _check_recoded(stored: Table, added: Table) -> None:
    """Codes that were recoded for the stored rows must not come in as values."""
    codes = stored.layout.codes()
    if not codes or added.layout.recode:
        return
    values = added.ties_and_placeholders()[0].to_series(2).unique().sort()
    raw = [f"{value:g}" for value in values if f"{value:g}" in codes and value not in codes.values()]
    if raw:
        rules = " ".join(
            shlex.join(["--recode", f"{code}={'NA' if value is None else f'{value:g}'}"])
            for code, value in codes.items()
        )
        raise OptionError(
            f"The stored values were recoded, and the added rows still have codes such as {raw[0]}. Add: {rules}"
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
