"""The --where option: a DuckDB condition over columns that may hold numbers as text."""

import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from relstore._util.arrow import ArrowStream
from relstore.errors import OptionError
from relstore.ingest.formats.cell_text import name_key
from relstore.ingest.formats.source import listed
from relstore.ingest.tidy.values import is_absent, read_numbers

Node = dict[str, Any]

_PARSE = "select json_serialize_sql(?)"
_UNPARSE = "select json_deserialize_sql(?)"
_EQUALITIES = {
    "COMPARE_EQUAL",
    "COMPARE_NOTEQUAL",
    "COMPARE_IN",
    "COMPARE_NOT_IN",
    "COMPARE_DISTINCT_FROM",
    "COMPARE_NOT_DISTINCT_FROM",
}
_TEXT_FUNCTIONS = {"length", "len", "lower", "upper", "trim", "left", "right", "substr", "substring", "||"}


def filter_rows(frame: pl.DataFrame, where: str) -> pl.DataFrame:
    """The rows that meet a SQL condition, unchanged and in order."""
    return frame.filter(matching_rows(frame, where))


def matching_rows(frame: pl.DataFrame, where: str, decimal: str = ".") -> pl.Series:
    """Which rows meet the condition.

    A text column of numbers is compared as numbers, except where the condition treats it as text.
    """
    import duckdb

    with duckdb.connect(config={"enable_external_access": False}) as connection:
        try:
            connection.execute("set enable_progress_bar = false")
            # Parsing it alone first refuses anything but a single expression.
            duckdb.SQLExpression(where)
            tree = json.loads(connection.execute(_PARSE, [f"select {where}"]).fetchall()[0][0])
            typing = _Typing(frame, decimal)
            typing.rewrite(tree)
            query = connection.execute(_UNPARSE, [json.dumps(tree)]).fetchall()[0][0]
            connection.register("rows", ArrowStream(typing.columns()))
            mask = pl.DataFrame(connection.sql(f"{query} from rows")).to_series()
        except (duckdb.Error, pl.exceptions.PolarsError) as error:
            reason = str(error).partition("\n")[0].removeprefix("got external error: ")
            raise OptionError(
                f"--where {where!r} failed: {reason!r}. The columns are {listed(frame.columns, 30)}. "
                "Put text in 'single quotes', and a column name with spaces in \"double quotes\"."
            ) from None
    if mask.dtype != pl.Boolean or len(mask) != frame.height:
        raise OptionError(
            f"--where {where!r} is not true or false for each row. Write a test, like year > 2000."
        )
    return mask.fill_null(False)


class _Typing:
    """Points each use of a text column in a parsed condition at its text or at its numbers."""

    def __init__(self, frame: pl.DataFrame, decimal: str) -> None:
        self._frame, self._decimal = frame, decimal
        self._names = {name_key(name): name for name in frame.columns}
        self._used: dict[str, pl.Series] = {}

    def columns(self) -> pl.DataFrame:
        """The columns that the rewritten condition needs."""
        return pl.DataFrame(self._used) if self._used else self._frame[:, :1]

    def rewrite(self, node: Node) -> None:
        operands = list(_operands(node))
        for operand in operands:
            if operand["class"] == "COLUMN_REF":
                self._choose(operand, node, [other for other in operands if other is not operand])
            else:
                self.rewrite(operand)

    def _choose(self, use: Node, parent: Node, others: list[Node]) -> None:
        given = use["column_names"][0]
        name = given if given in self._frame.columns else self._names.get(name_key(given))
        if name is None:
            return
        column, alias = self._frame.get_column(name), f"{name} [{self._frame.get_column_index(name) + 1}]"
        if column.dtype == pl.String and not _wants_text(parent, others):
            numbers = self._used.get(f"{alias} as number")
            column = _as_numbers(column, self._decimal) if numbers is None else numbers
            if column.dtype != pl.String:
                alias += " as number"
            elif parent.get("type") in _EQUALITIES:
                # Among ids that are not all numbers, 99910 can only mean '99910'.
                for other in others:
                    if _literal_kind(other) in ("INTEGER", "NUMERIC"):
                        other["literal"]["kind"] = "STRING"
        self._used[alias] = column
        use["column_names"][0] = alias


def _wants_text(parent: Node, others: list[Node]) -> bool:
    if parent.get("class") == "CAST":
        return parent.get("type_expr", {}).get("type_name", "").upper() in (
            "VARCHAR",
            "TEXT",
            "STRING",
            "DATE",
        )
    quoted = any(_literal_kind(other) == "STRING" for other in others)
    if parent.get("type") in _EQUALITIES:
        return quoted or all(other["class"] == "COLUMN_REF" for other in others)
    return parent.get("class") == "FUNCTION" and (quoted or parent["function_name"] in _TEXT_FUNCTIONS)


def _literal_kind(node: Node) -> str | None:
    return node.get("literal", {}).get("kind")


def _operands(node: Any) -> Iterator[Node]:
    """The expressions directly below a node."""
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    for child in children:
        if isinstance(child, dict) and "class" in child:
            yield child
        else:
            yield from _operands(child)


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
