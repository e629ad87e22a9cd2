"""Ids as they came, and their row numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from relstore._util.arrays import Array, by_pieces
from relstore._util.messages import did_you_mean
from relstore.ingest.tidy import id_text

_SEARCHED_FOR_TYPOS = 50_000  # ids: about a second's work
_SEEDS_TRIED = 5  # one fails for ten million ids about once in 400,000 times
# Whole numbers that lie this close together are numbered through a table of all in their span.
_SPAN_PER_ROW = 8


@dataclass(frozen=True, eq=False)
class Ids:
    """One mode's entities. Ids are matched and ordered by their text, so every interface agrees."""

    values: pl.Series
    text: pl.Series

    @classmethod
    def of(cls, values: pl.Series) -> Ids:
        return cls(values.alias("id"), id_text(values).alias("id"))

    def __len__(self) -> int:
        return len(self.text)

    def __reduce__(self) -> tuple[type[Ids], tuple[pl.Series, pl.Series]]:
        return Ids, (self.values, self.text)  # without the look-up tables

    def take(self, rows: Array) -> Ids:
        text = self.text.gather(rows)
        return Ids(text if self.values.dtype == pl.String else self.values.gather(rows), text)

    def followed_by(self, more: Ids) -> Ids:
        if not len(more):
            return self
        text = pl.concat([self.text, more.text])
        values = more.typed_like(self.values)
        return Ids(pl.concat([self.values, values]) if values.dtype == self.values.dtype else text, text)

    def as_they_came(self, originals: Sequence[pl.Series | None]) -> Ids:
        """Text ids from a store, back in their first dtype if the `originals` cover them all."""
        known = [ids for ids in originals if ids is not None]
        if len({ids.dtype for ids in known}) != 1:
            return self
        typed = Ids.of(pl.concat(known).unique())
        rows = typed.rows(self.text)
        return typed.take(rows) if rows.min() >= 0 else self

    def typed_like(self, example: pl.Series) -> pl.Series:
        """The ids in the dtype of `example`, or as they are where that would change them."""
        if self.values.dtype == example.dtype or example.dtype.is_nested():
            return self.values
        try:
            cast = self.values.cast(example.dtype, strict=False)
        except pl.exceptions.PolarsError:
            return self.values
        return cast if id_text(cast).equals(self.text) else self.values

    @cached_property
    def as_enum(self) -> pl.DataTypeExpr:
        """As an expression, because Polars builds the hash table of a plain Enum anew for every cast."""
        return pl.Enum(self.text).to_dtype_expr()

    @cached_property
    def _by_hash(self) -> tuple[int, pl.Series, Array]:
        """A seed under which no two ids share a hash, the sorted hashes, and the row of each."""
        for seed in range(_SEEDS_TRIED):
            hashes = self.text.hash(seed).to_numpy()
            rows = np.argsort(hashes).astype(np.int32)
            hashes = hashes[rows]
            if np.diff(hashes).all():
                break
        return seed, pl.Series(hashes).set_sorted(), rows

    def rows(self, ids: pl.Series) -> Array:
        """The row number of each id, or -1."""
        text = id_text(ids)
        if not len(self):
            return np.full(len(text), -1, np.int32)
        if len(text) == 1:
            row = self.text.index_of(text[0])
            return np.array([-1 if row is None else row], np.int32)
        seed, hashes, rows = self._by_hash
        nearest = rows.take(hashes.search_sorted(text.hash(seed)).to_numpy(), mode="clip")
        return np.where(self.text.gather(nearest).eq_missing(text).to_numpy(), nearest, -1)

    def row(self, id: Any) -> int:
        """The same for one Python value, where a tuple is a key of several columns."""
        wanted = pl.Series([list(map(str, id)) if isinstance(id, tuple) else id])
        # A Float32 that has been through Python has grown digits.
        narrowed = wanted.dtype == pl.Float64 and self.values.dtype == pl.Float32
        return int(self.rows(wanted.cast(pl.Float32) if narrowed else wanted)[0])

    def did_you_mean(self, wrong: str) -> str:
        return did_you_mean(wrong, self.text.head(_SEARCHED_FOR_TYPOS))

    def rows_or_null(self, ids: pl.Series) -> pl.Series:
        return pl.Series(self.rows(ids)).replace(-1, None)


def number_ids(columns: Sequence[pl.Series]) -> tuple[Ids, list[Array]]:
    """The distinct ids of all the `columns`, in order, and each column as row numbers.

    >>> ids, numbers = number_ids([pl.Series([10, 9, 10]), pl.Series([2])])
    >>> ids.text.to_list(), [column.tolist() for column in numbers]
    (['2', '9', '10'], [[2, 1, 2], [0]])
    """
    found = [_factorize(column) for column in columns]
    each = [Ids.of(distinct) for distinct, _ in found]
    ids, places = each[0], [np.arange(len(each[0]))]
    for more in each[1:]:
        rows = ids.rows(more.text)
        new = np.flatnonzero(rows < 0)
        rows[new] = len(ids) + np.arange(len(new))
        ids = ids.followed_by(more.take(new))
        places.append(rows)
    order = _natural_order(ids.text)
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order))
    return ids.take(order), [
        _renumbered(codes, ranks[place]) for place, (_, codes) in zip(places, found, strict=True)
    ]


def _renumbered(codes: Array, numbers: Array) -> Array:
    if np.array_equal(numbers, np.arange(len(numbers))):
        return codes
    return by_pieces(lambda batch: numbers.take(codes[batch]), len(codes), numbers.dtype)


def _natural_order(text: pl.Series) -> Array:
    """Whole numbers by size, if all the ids are such; otherwise by text."""
    numbers = text.cast(pl.Int64, strict=False)
    if numbers.has_nulls():
        return text.arg_sort().to_numpy()
    return (
        pl.DataFrame({"number": numbers, "text": text})
        .select(pl.arg_sort_by("number", "text"))
        .to_series()
        .to_numpy()
    )


def _factorize(column: pl.Series) -> tuple[pl.Series, Array]:
    """The distinct values, and where each row's value is among them."""
    if column.dtype.is_integer() and column.dtype not in (pl.Int128, pl.UInt128, pl.UInt64) and len(column):
        numbers = column.to_numpy()
        least, most = int(numbers.min()), int(numbers.max())
        if most - least < _SPAN_PER_ROW * len(column):
            offsets = np.subtract(numbers, least, dtype=np.intp)
            present = np.zeros(most - least + 1, np.bool_)
            present[offsets] = True
            codes = np.cumsum(present, dtype=np.int32) - 1
            return pl.Series(np.flatnonzero(present) + least).cast(column.dtype), codes.take(offsets)
    return _factorize_by_hash(column, 0)


def _sorted_by_hash(column: pl.Series, seed: int) -> tuple[Array, Array]:
    """The row numbers, ordered so that equal hashes are together, and where each run of them starts.

    Sorting hashes with the row number in their low bits is several times faster than a hash table.
    """
    bits = np.uint64(max(len(column) - 1, 1).bit_length())
    packed = column.hash(seed).to_numpy(writable=True)
    packed >>= bits
    packed <<= bits
    packed |= np.arange(len(column), dtype=np.uint32)
    packed.sort()
    rows = packed.astype(np.uint32)
    rows &= np.uint32((1 << int(bits)) - 1)
    packed >>= bits
    first = np.ones(len(column), np.bool_)
    np.not_equal(packed[1:], packed[:-1], out=first[1:])
    return rows, np.flatnonzero(first)


def _factorize_by_hash(column: pl.Series, seed: int) -> tuple[pl.Series, Array]:
    rows, starts = _sorted_by_hash(column, seed)
    # In the order of their first rows, the distinct values are read front to back.
    order = np.argsort(rows[starts])
    numbers, codes = np.empty(len(order), np.int32), np.empty(len(column), np.int32)
    numbers[order] = np.arange(len(order))
    codes[rows] = np.repeat(numbers, np.diff(starts, append=len(column)))
    rows = rows[starts[order]]
    distinct = column.gather(rows)
    # What is left of two ids' hashes can agree by chance. A second, whole hash tells them apart.
    check = column.hash(seed + 1).to_numpy()
    own = check[rows]
    clashes = np.flatnonzero(
        by_pieces(lambda batch: own.take(codes[batch]) != check[batch], len(codes), np.bool_)
    )
    if len(clashes):
        more, more_codes = _factorize_by_hash(column.gather(clashes), seed + 2)
        codes[clashes] = more_codes + len(distinct)
        distinct = pl.concat([distinct, more])
    return distinct, codes
