"""Rows and columns of totals, which spreadsheets add and which are no entities."""

import polars as pl

from relstore._util.messages import counted
from relstore.ingest.formats import Source
from relstore.ingest.formats.cell_text import any_cell
from relstore.ingest.formats.source import quoted

_ROUNDING = 1e-3  # of the sum: a sheet shows, and exports, only the first decimals of what it adds up
_WORDS = [
    *("total", "totals", "grand total", "subtotal", "sub-total", "row total", "column total", "sum", "all"),
    *("summe", "gesamt", "gesamtergebnis", "insgesamt", "totaal", "totale", "totalt", "total général"),
    *("total general", "suma", "somme", "итого", "всего", "合計", "合计", "总计"),
]
# Spelling out the cases lets a large table be searched without rewriting each id.
TOTAL_WORDS = sorted(
    {form + end for w in _WORDS for form in (w, w.upper(), w.title(), w.capitalize()) for end in ("", ":")}
)


def without_total_lines(source: Source, ids: tuple[str, ...]) -> Source:
    """Drop the rows of a long table that say Total and leave an id column empty."""
    columns = [source.frame.get_column(name) for name in dict.fromkeys(ids)]
    if not source.from_file or not any(column.has_nulls() for column in columns):
        return source
    cells = pl.DataFrame({str(place): column for place, column in enumerate(columns)})
    labelled = [column.is_in(TOTAL_WORDS) for column in source.frame if column.dtype == pl.String]
    if not labelled:
        return source
    totals = cells.select(pl.any_horizontal(pl.all().is_null()) & pl.any_horizontal(labelled))
    mask = totals.to_series().fill_null(False)
    rows = mask.arg_true()
    if not len(rows):
        return source
    return source.keep(~mask).noting(
        f"Skipped {counted(len(rows), 'row')} of totals ({source.locate(rows[0])})."
    )


def without_total_entities(cells: Source) -> Source:
    """Drop the entities that are named like totals and whose values are the sums of the others.

    `cells` holds (id, id, value). One that does not add up is kept, and a note says so: Total is also a firm.
    """
    first, second = cells.frame.columns[:2]
    for role, across in ((first, second), (second, first)):
        ids = cells.frame[role]
        if not cells.from_file or ids.dtype != pl.String or not any_cell(ids, pl.first().is_in(TOTAL_WORDS)):
            continue
        for name in ids.filter(ids.is_in(TOTAL_WORDS)).unique(maintain_order=True):
            if adds_up(cells.frame, role, across, name) or _is_grand_total(cells.frame, role, name):
                cells = cells.keep(cells.frame[role] != name)
                cells = cells.noting(f"Skipped the {role} {quoted(name)}, which holds totals.")
            else:
                cells = cells.noting(f"Kept the {role} {quoted(name)}: it is not the sum of the others.")
    return cells


def _is_grand_total(frame: pl.DataFrame, role: str, name: str) -> bool:
    """Whether an entity has one row, which holds the sum of the whole table."""
    whole = frame.with_columns(pl.lit(0).alias("table"))
    return (frame[role] == name).sum() == 1 and adds_up(whole, role, "table", name)


def adds_up(frame: pl.DataFrame, role: str, across: str, name: str) -> bool:
    """Whether each value of one entity is the sum of the others' values, and not merely a copy of one."""
    sums = sums_beside(frame, role, across, name)
    # The corner where a totals row meets a totals column may be blank.
    if frame.schema[across] == pl.String:
        sums = sums.filter((pl.col("given") > 0) | ~pl.col(across).is_in(TOTAL_WORDS))
    return are_totals(sums)


def sums_beside(frame: pl.DataFrame, role: str, across: str, id: str | int) -> pl.DataFrame:
    """For each id in `across`, one entity's value beside the sums of the others'. Those of pieces add up."""
    value, own = pl.col(frame.columns[2]), pl.col(role) == id
    stated, other = pl.when(own).then(value), pl.when(~own).then(value)
    terms = frame.select(
        across, stated=stated, given=stated.is_not_null(), actual=other, size=other.abs(), terms=other != 0
    )
    return terms.group_by(across).sum()


def are_totals(sums: pl.DataFrame) -> bool:
    close = (pl.col("stated") - pl.col("actual")).abs() <= _ROUNDING * pl.col("size")
    return bool(sums.select(close.all() & (pl.col("terms") > 1).any()).item())
