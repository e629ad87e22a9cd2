"""Pairs that occur more than once."""

from collections.abc import Callable

import numpy as np
import polars as pl

from relstore.errors import InputError
from relstore.files.source import count, shown

_MERGES = {"sum": pl.Expr.sum, "mean": pl.Expr.mean, "max": pl.Expr.max, "last": pl.Expr.last}


def merge_repeats(
    frame: pl.DataFrame, rule: str | None, locate: Callable[[int], str], *, equal_is_one: bool = False
) -> tuple[pl.DataFrame, list[str]]:
    """One row for each pair of a frame of (id, id, value), and a note if any were merged.

    Without a `rule` repeats are refused, unless `equal_is_one` and their values agree.
    """
    first, second, value = frame.columns
    suspects = _suspects(frame[first], frame[second])
    if suspects is None:
        return frame, []
    rows = frame.with_row_index("row")
    pairs = rows.filter(suspects).group_by(first, second, maintain_order=True)
    if rule is None:
        clash = pl.col(value).n_unique() > 1 if equal_is_one else pl.len() > 1
        clashes = pairs.agg("row", value, clash=clash).filter("clash")
        if clashes.height:
            raise _refusal(clashes, locate)
    # Adding in sorted order makes the result the same for any order of rows.
    values = pl.col(value).sort() if rule in ("sum", "mean") else pl.col(value)
    merged = pairs.agg(pl.col("row").first(), _MERGES[rule or "last"](values))
    overflows = merged.filter(pl.col(value).is_infinite())["row"]
    if len(overflows):
        raise InputError(f"{locate(overflows[0])}: this pair's values are too large to add. Scale them down.")
    result = pl.concat([rows.filter(~suspects), merged.select(rows.columns)]).sort("row").drop("row")
    if result.height == frame.height:
        return frame, []
    how = f" by {rule}" if rule else ""
    return result, [f"Merged {count(frame.height - result.height, 'repeated row')}{how}."]


def _suspects(first: pl.Series, second: pl.Series) -> pl.Series | None:
    """The rows that share their hash with another, which every repeated pair does."""
    keys = _pair_keys(first, second)
    keys.sort()
    shared = keys[1:][keys[1:] == keys[:-1]]
    if not len(shared):
        return None
    return pl.Series(_pair_keys(first, second)).is_in(pl.Series(shared).unique().implode())


def _pair_keys(first: pl.Series, second: pl.Series) -> np.ndarray:
    if first.dtype.is_integer() and second.dtype.is_integer():
        (low, high), (start, end) = _bounds(first), _bounds(second)
        # Small integers pack into 32 bits, which sort twice as fast as hashes.
        if (high - low + 1) * (end - start + 1) < 2**32 and max(-low, high, -start, end) < 2**63:
            keys = first.cast(pl.Int64, strict=False).to_numpy().astype(np.uint32)
            keys *= np.uint32(end - start + 1)
            keys += second.cast(pl.Int64, strict=False).to_numpy().astype(np.uint32)
            return keys
    return pl.DataFrame({"a": first, "b": second}).hash_rows().to_numpy(writable=True)


def _bounds(ids: pl.Series) -> tuple[int, int]:
    low, high = ids.min(), ids.max()
    return (low, high) if isinstance(low, int) and isinstance(high, int) else (0, 0)


def _refusal(clashes: pl.DataFrame, locate: Callable[[int], str]) -> InputError:
    first, second, rows, values, _ = clashes.row(0)
    other = next((place for place, value in enumerate(values) if value != values[0]), 1)
    more = f" So do {count(clashes.height - 1, 'more pair')}." if clashes.height > 1 else ""
    return InputError(
        f"The pair ({shown(first)}, {shown(second)}) occurs more than once: with {values[0]:.15g} at "
        f"{locate(rows[0])} and with {values[other]:.15g} at {locate(rows[other])}.{more} "
        "Say how to merge repeats with --duplicates sum, mean, max or last."
    )
