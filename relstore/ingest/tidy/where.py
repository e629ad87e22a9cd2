"""The --where option: one DuckDB condition, on a file, a frame or a table of the store."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import polars as pl

from relstore._util.arrow import ArrowStream, for_duckdb
from relstore._util.duckdb_rows import as_frame
from relstore._util.messages import a_few
from relstore.errors import OptionError
from relstore.ingest.formats.cell_text import name_key
from relstore.ingest.tidy.values import are_codes, as_numbers, is_absent

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation


_ROW = "_relstore_row"


def rows_where(rows: DuckDBPyRelation, where: str, columns: str = "*") -> pl.DataFrame:
    """These columns of the rows that meet the condition. One for which it is NULL does not."""
    import duckdb

    with _explained(where, rows.columns):
        # Parsing it alone refuses anything but a single expression.
        condition = duckdb.SQLExpression(where)
        if [str(kind) for kind in rows.select(condition).types] != ["BOOLEAN"]:
            raise OptionError(
                f"--where {where!r} is not true or false for each row. Write a test, like year > 2000."
            )
        return as_frame(rows.filter(condition).select(columns))


def matching_rows(
    frame: pl.DataFrame, where: str, decimal: str | None = None, ids: Collection[str] = ()
) -> pl.Series:
    """Which rows of a frame meet the condition.

    Args:
        decimal: The mark of a file, whose cells have no types. Its columns of numbers are then numbers.
        ids: Columns that stay text if two of their spellings, such as 1.10 and 1.1, are one number.
    """
    import duckdb

    typed = pl.DataFrame(
        [
            _for_sql(column, decimal, column.name in ids) if _may_name(where, column.name) else _blank(column)
            for column in frame
        ]
    )
    with duckdb.connect(config={"enable_external_access": False}) as connection:
        with _explained(where, frame.columns):
            connection.register("rows", ArrowStream(typed.with_row_index(_ROW)))
        found = rows_where(connection.table("rows"), where, _ROW).to_series()
    return pl.repeat(False, frame.height, eager=True).scatter(found, True)


def _may_name(where: str, column: str) -> bool:
    """Typing a column takes a pass over its cells, which one that the condition never spells is spared."""
    return name_key(column) in name_key(where.replace('""', '"')) or "columns" in where.lower()


def _blank(column: pl.Series) -> pl.Series:
    return pl.repeat(None, len(column), dtype=pl.Boolean, eager=True).alias(column.name)


def _for_sql(column: pl.Series, decimal: str | None, is_id: bool) -> pl.Series:
    if column.dtype != pl.String or decimal is None:
        return for_duckdb(column)
    text = column.set(is_absent(column), None)
    numbers = None if are_codes(text) else as_numbers(text, decimal)
    return column if numbers is None or (is_id and numbers.n_unique() < text.n_unique()) else numbers


@contextmanager
def _explained(where: str, columns: list[str]) -> Iterator[None]:
    import duckdb

    try:
        yield
    except duckdb.InterruptException:
        raise
    except (duckdb.Error, pl.exceptions.PolarsError) as error:
        reason = str(error).partition("\n")[0].removeprefix("got external error: ")
        names = a_few([name for name in columns if name != _ROW], 30)
        if any(sign in reason for sign in ("explicit", "Conversion Error")):
            fix = (
                "Ids in the store are text, and so is a column with a word or a leading zero in it. Compare "
                "text with 'quoted text', or cast, as in object::bigint > 5 and year::text like '19%'."
            )
        else:
            fix = "Put text in 'single quotes', and a column name with spaces in \"double quotes\"."
        raise OptionError(f"--where {where!r} failed: {reason!r}. The columns are {names}. {fix}") from None
