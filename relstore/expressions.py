"""The `rel` namespace of Polars expressions. An id that the result lacks, or cannot compare, gives null."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from relstore.errors import NothingToCompareError, OptionError, TooFewEntitiesError
from relstore.options.solve import SolveKeywords

# Registering must stay cheap, so whatever needs SciPy is imported where it is used.
if TYPE_CHECKING:
    from relstore.results.result import Result

Lookup = Callable[["Result"], pl.Series]


@pl.api.register_expr_namespace("rel")
class Rel:
    """On a column of ids, with a `result`, each method looks the ids up.

    On `pl.struct(object, setting[, value])`, with no result, it solves those rows with the given keywords,
    once per group under `over` and `group_by`, and answers for each row's object, or for another `mode`.

    Args:
        result: From `relstore.solve` or a store.
        mode: The kind of entity that the ids name. Default: the objects.
        keywords: Without a result, those of `relstore.solve`.

    >>> import polars as pl, relstore
    >>> clubs = pl.DataFrame({"object": list("aabbccdd"), "setting": list("wxwxyzyz")})
    >>> result, people = relstore.solve(clubs), pl.DataFrame({"who": ["a", "c", "nobody"]})
    """

    def __init__(self, ids: pl.Expr) -> None:
        self._ids = ids

    def similarity(self, other: str | pl.Expr, result: Result, *, mode: str | None = None) -> pl.Expr:
        """The similarity to the ids in another column. For one fixed id, pass `pl.lit(id)`.

        >>> people.select(pl.col("who").rel.similarity(pl.lit("b"), result)).item(0, 0)
        1.0
        """
        from relstore.results.lookups import similarity_expr

        return similarity_expr(
            _checked(result), mode, self._ids, pl.col(other) if isinstance(other, str) else other
        )

    def cluster(self, result: Result | None = None, **keywords: Unpack[SolveKeywords]) -> pl.Expr:
        """The cluster's number.

        >>> people.select(pl.col("who").rel.cluster(result))["who"].to_list()
        [1, 2, None]
        """
        mode = keywords.pop("mode", None)
        return self._answer(result, mode, keywords, lambda r: r.clusters(mode)["cluster"], pl.Int32)

    def position(self, result: Result | None = None, **keywords: Unpack[SolveKeywords]) -> pl.Expr:
        """The position along the leading axis.

        >>> people.select(pl.col("who").rel.position(result)).dtypes
        [Float64]
        """
        from relstore.results.frames import positions

        mode = keywords.pop("mode", None)
        return self._answer(result, mode, keywords, lambda r: positions(r.run, r.mode_name(mode)), pl.Float64)

    def vector(self, result: Result | None = None, **keywords: Unpack[SolveKeywords]) -> pl.Expr:
        """The unit vector: an Array from a result, and a List from a solve, whose rank is not known ahead.

        >>> people.select(pl.col("who").rel.vector(result))["who"].is_null().to_list()
        [False, False, True]
        """
        mode = keywords.pop("mode", None)
        return self._answer(
            result, mode, keywords, lambda r: r.embeddings(mode)["vector"], pl.List(pl.Float32)
        )

    def neighbors(self, result: Result | None = None, top: int | None = None, **keywords: Any) -> pl.Expr:
        """A list of the `top` nearest ids, nearest first. By default, as many as the run kept.

        >>> people.select(pl.col("who").rel.neighbors(result, 1))["who"].to_list()
        [['b'], ['d'], None]
        """
        from relstore.results.lookups import neighbor_column

        mode = keywords.pop("mode", None)
        if result is None:
            keywords["top"] = top
        return self._answer(result, mode, keywords, lambda r: neighbor_column(r, mode, top), None)

    def _answer(
        self, result: Result | None, mode: str | None, keywords: Any, lookup: Lookup, dtype: Any
    ) -> pl.Expr:
        if result is None:
            return _solving(self._ids, mode, keywords, lookup, dtype)
        if keywords:
            raise OptionError(f"{next(iter(keywords))}= is for a new solve. Pass either a result or options.")
        from relstore.results.lookups import at, rows_in

        rows = rows_in(_checked(result).ids_of(mode), self._ids)
        return _named_like(at(lookup(result), rows), self._ids)


def _checked(result: object) -> Result:
    from relstore.results.result import Result

    if not isinstance(result, Result):
        raise OptionError(
            f"Expected a result from relstore.solve or store.result, not {type(result).__name__}."
        )
    return result


def _named_like(answer: pl.Expr, ids: pl.Expr) -> pl.Expr:
    name = ids.meta.output_name(raise_if_undetermined=False)
    return answer if name is None else answer.alias(name)


def _solving(
    rows: pl.Expr, mode: str | None, keywords: dict[str, Any], lookup: Lookup, dtype: Any
) -> pl.Expr:
    """`dtype` None stands for a list of ids."""
    from relstore.api.request import Request
    from relstore.api.solving import solve
    from relstore.ingest.tidy import Layout

    for name in keywords.keys() & {"per", "window"}:
        raise OptionError(
            f"An expression has no {name}=. Use over() on the period, or relstore.solve for a series."
        )
    # Bad options fail here, not inside the query.
    given = Request.of(
        {k: v for k, v in keywords.items() if k != "links"}, has_links="links" in keywords
    ).layout
    modes = Layout(**given).mode_pair()

    def planned(rows: pl.Expr, struct: pl.DataType) -> pl.Expr:
        if not isinstance(struct, pl.Struct) or len(struct.fields) not in (2, 3):
            raise OptionError(
                "Without a result, rel works on pl.struct(object, setting) or pl.struct(object, setting, value)."
            )
        names = [field.name for field in struct.fields]
        is_links = {"source", "target"} <= set(names) or "source" in given
        roles = ("source", "target", "weight") if is_links else ("object", "setting", "value")
        names = sorted(names, key=roles.index) if set(names) <= set(roles) else names
        layout: dict[str, Any] = {role: [name] for role, name in zip(roles, names, strict=False)}
        side = int(mode == ("target" if is_links else modes[1]))
        id_name = given[roles[side]] if isinstance(given.get(roles[side]), str) else names[side]
        returned = dtype or pl.List(struct.to_schema()[id_name])

        def answer(group: pl.Series) -> pl.Series:
            frame = group.struct.unnest()
            if not frame.height:
                return pl.Series(dtype=returned)
            try:
                result = solve(frame, **layout | keywords)
            # One thin group must not cost the others their answers.
            except (NothingToCompareError, TooFewEntitiesError):
                return pl.Series(dtype=returned).extend_constant(None, frame.height)
            found = result.ids_of(mode).rows_or_null(frame[id_name])
            return lookup(result).gather(found).cast(returned)

        return rows.map_batches(answer, return_dtype=returned)

    return rows.pipe_with_dtype(planned)
