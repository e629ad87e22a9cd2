"""Pairs that occur more than once."""

import operator
from collections.abc import Callable
from functools import reduce

import numpy as np
import polars as pl

from relstore._util.messages import counted
from relstore.errors import InputError
from relstore.ingest.formats.source import quoted

_MERGES = {"sum": pl.Expr.sum, "mean": pl.Expr.mean, "max": pl.Expr.max, "last": pl.Expr.last}


def merge_repeats(
    frame: pl.DataFrame, rule: str | None, locate: Callable[[int], str], *, equal_is_one: bool = False
) -> tuple[pl.DataFrame, list[str]]:
    """One row for each pair of a frame of (id, id, value), or for each pair and time; and a note if any were merged.

    Without a `rule` repeats are refused, unless `equal_is_one` and their values agree.
    """
    value, keys = frame.columns[2], frame.drop(frame.columns[2])
    suspects = _suspects(keys)
    if suspects is None:
        return frame, []
    rows = frame.with_row_index("row").filter(suspects)
    cell = pl.col(value)
    # Adding in sorted order makes the result the same for any order of rows.
    merge = _MERGES[rule or "last"](cell.sort() if rule in ("sum", "mean") else cell)
    is_refused = cell.min() != cell.max() if equal_is_one else pl.len() > 1
    clash = pl.lit(False) if rule else is_refused
    pairs = rows.group_by(keys.columns).agg(pl.col("row").min(), merge, clash=clash).sort("row")
    if pairs["clash"].any():
        clashes = pairs.filter("clash")
        pair = rows.join(clashes.head(1), on=keys.columns, how="semi").sort("row")
        raise _refusal(pair, clashes.height, locate)
    overflows = pairs.filter(cell.is_infinite())["row"]
    if len(overflows):
        raise InputError(f"{locate(overflows[0])}: this pair's values are too large to add. Scale them down.")
    values = frame[value].clone().scatter(pairs["row"], pairs[value])
    result = frame.with_columns(values).filter((~suspects).scatter(pairs["row"], True))
    if result.height == frame.height:
        return frame, []
    how = f" by {rule}" if rule else ""
    return result, [f"Merged {counted(frame.height - result.height, 'repeated row')}{how}."]


def repeat_counts(frame: pl.DataFrame) -> pl.DataFrame:
    """The ids, any time, and the `count` of rows, for each pair that occurs more than once."""
    keys = frame.drop(frame.columns[2])
    suspects = _suspects(keys)
    repeated = keys.clear() if suspects is None else keys.filter(suspects)
    return repeated.group_by(keys.columns).agg(count=pl.len().cast(pl.Int64)).filter(pl.col("count") > 1)


def _suspects(pairs: pl.DataFrame) -> pl.Series | None:
    """The rows that share their hash with another, which every repeated pair does."""
    keys = _pair_keys(pairs)
    keys.sort()
    shared = keys[1:][keys[1:] == keys[:-1]]
    if not len(shared):
        return None
    return pl.Series(_pair_keys(pairs)).is_in(pl.Series(shared).unique().implode())


def _pair_keys(pairs: pl.DataFrame) -> np.ndarray:
    first, second, *time = pairs
    if first.dtype.is_integer() and second.dtype.is_integer() and not time:
        (low, high), (start, end) = _bounds(first), _bounds(second)
        # Integers pack into one number without hashing, and small ones into 32 bits, which sort twice as fast.
        span = (high - low + 1) * (end - start + 1)
        if span < 2**64 and max(-low, high, -start, end) < 2**63:
            packed: type[np.unsignedinteger] = np.uint32 if span < 2**32 else np.uint64
            keys = first.cast(pl.Int64, strict=False).to_numpy().astype(packed)
            keys *= packed(end - start + 1)
            np.add(
                keys, second.cast(pl.Int64, strict=False).to_numpy(), out=keys, dtype=packed, casting="unsafe"
            )
            return keys
    hashes = (pl.nth(place).hash(seed=place) for place in range(pairs.width))
    return pairs.lazy().select(reduce(operator.xor, hashes)).collect().to_series().to_numpy(writable=True)


def _bounds(ids: pl.Series) -> tuple[int, int]:
    low, high = ids.min(), ids.max()
    return (low, high) if isinstance(low, int) and isinstance(high, int) else (0, 0)


def _refusal(pair: pl.DataFrame, pairs: int, locate: Callable[[int], str]) -> InputError:
    """`pair` holds the (row, id, id, value) of the first of `pairs` repeated pairs."""
    _, first, second, _, *time = pair.row(0)
    when = f" at the time {time[0]}" if time else ""
    rows, values = pair["row"], pair.to_series(3)
    other = (values != values[0]).arg_max() or 1
    more = f" The same goes for {counted(pairs - 1, 'more pair')}." if pairs > 1 else ""
    return InputError(
        f"The pair ({quoted(first)}, {quoted(second)}) occurs more than once{when}: with {values[0]:.15g} at "
        f"{locate(rows[0])} and with {values[other]:.15g} at {locate(rows[other])}.{more} "
        "Say how to merge repeats with --duplicates sum, mean, max or last"
        + ("." if time else ". If the rows have dates, you can keep them apart with --time COL.")
    )
