"""The --where option: a DuckDB condition over columns that may hold numbers as text."""

import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from relstore.errors import OptionError
from relstore.files.source import listed
from relstore.files.text import name_key
from relstore.tables.values import is_absent, read_numbers

_TEXT_FUNCTIONS = {
    "length",
    "len",
    "strlen",
    "lower",
    "upper",
    "trim",
    "left",
    "right",
    "substr",
    "substring",
}


class _Stream:
    """Shows DuckDB a frame's Arrow stream alone; given the frame itself, it asks for pyarrow."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._frame.__arrow_c_stream__(requested_schema)


def filter_rows(frame: pl.DataFrame, where: str) -> pl.DataFrame:
    """The rows that meet a SQL condition, unchanged and in order."""
    return frame.filter(matching_rows(frame, where))


def matching_rows(frame: pl.DataFrame, where: str, decimal: str = ".") -> pl.Series:
    """Which rows meet the condition.

    A text column that holds only numbers is compared as numbers, unless the condition treats it as text.
    """
    import duckdb

    with duckdb.connect(config={"enable_external_access": False}) as connection:
        try:
            condition = duckdb.SQLExpression(where)
            tree = connection.execute("select json_serialize_sql(?)", [f"select {where}"]).fetchall()[0][0]
            uses = list(_column_uses(json.loads(tree), False))
            named = {name for name, _ in uses}
            textual = {name for name, as_text in uses if as_text}
            columns = [column for column in frame if name_key(column.name) in named] or frame.get_columns()
            typed = [c if name_key(c.name) in textual else _as_numbers(c, decimal) for c in columns]
            connection.register("rows", _Stream(pl.DataFrame(typed)))
            mask = pl.DataFrame(connection.table("rows").select(condition)).to_series()
        except (duckdb.Error, pl.exceptions.PolarsError) as error:
            reason = str(error).partition("\n")[0].removeprefix("got external error: ")
            raise OptionError(
                f"--where {where!r} failed: {reason!r}. The columns are {listed(frame.columns, 30)}. "
                "Put text, and ids in a column that is not all numbers, in 'single quotes'; "
                'put a column name with spaces in "double quotes".'
            ) from None
    if mask.dtype != pl.Boolean or len(mask) != frame.height:
        raise OptionError(
            f"--where {where!r} is not true or false for each row. Write a test, like year > 2000."
        )
    return mask.fill_null(False)


def _column_uses(node: Any, as_text: bool) -> Iterator[tuple[str, bool]]:
    """Each column in a parsed query, and whether it stands beside quoted text or in a text function."""
    if isinstance(node, dict) and node.get("class") == "COLUMN_REF":
        yield name_key(node["column_names"][-1]), as_text
        return
    if isinstance(node, dict) and "class" in node:
        as_text = node.get("function_name") in _TEXT_FUNCTIONS or any(map(_is_text, _operands(node)))
    for child in _operands(node):
        yield from _column_uses(child, as_text)


def _operands(node: Any) -> Iterator[dict[str, Any]]:
    """The expressions directly below a node."""
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    for child in children:
        if isinstance(child, dict) and "class" in child:
            yield child
        else:
            yield from _operands(child)


def _is_text(node: dict[str, Any]) -> bool:
    return node["class"] == "CONSTANT" and '"VARCHAR"' in json.dumps(node)


def _as_numbers(column: pl.Series, decimal: str) -> pl.Series:
    if column.dtype != pl.String:
        return column
    integers = column.cast(pl.Int64, strict=False)
    if integers.count() == column.count():
        return integers
    text = column.set(is_absent(column), None)
    for numbers in (text.cast(pl.Int64, strict=False), text.cast(pl.Float64, strict=False)):
        if numbers.count() == text.count():
            return numbers
    numbers = read_numbers(text, decimal)
    return numbers if numbers.count() == text.count() else column
