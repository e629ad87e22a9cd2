"""One value for each pair, from a table in which pairs recur at different times."""

from dataclasses import replace

import polars as pl

from relstore._util.messages import counted
from relstore.ingest.tidy.repeats import merge_repeats
from relstore.ingest.tidy.table import Table

_LONGEST_SCALE = 11  # answers, as in 0 to 10
_ROWS_PER_ANSWER = 10  # with fewer, a handful of amounts would pass for a scale
_RAREST_SINGLES = 0.25  # of counts, a larger share than this is the smallest one; of ratings, less


def with_rule_over_time(table: Table) -> Table:
    """The table with `layout.duplicates` settled, so that all its slices are merged alike.

    A rule that the user gave stands. Otherwise amounts, such as purchases, are added up, and answers on a
    scale, such as votes and ratings, are averaged so that they stay on it.
    """
    if not table.has_time or table.layout.duplicates:
        return table
    values = table.frame.to_series(2).head(table.frame.height - table.placeholders)
    return replace(table, layout=table.layout.replace(duplicates="mean" if _is_scale(values) else "sum"))


def merge_over_time(table: Table) -> Table:
    """The table without its `time` column, and with one row for each pair. `last` is the latest in time."""
    if not table.has_time:
        return table
    table = with_rule_over_time(table)
    rule = table.layout.duplicates
    ties, zeros = table.ties_and_placeholders()
    ties = ties.sort("time") if rule == "last" else ties
    merged, _ = merge_repeats(ties.drop("time"), rule, lambda row: f"At the time {ties['time'][row]}")
    notes = table.notes
    if merged.height < ties.height:
        others = ", ".join(other for other in ("sum", "mean", "max", "last") if other != rule)
        notes = (
            *(notes or ("",)),
            f"Pairs recur at different times: merged {counted(ties.height, 'row')} into "
            f"{counted(merged.height, 'pair')} by {rule}. --duplicates also takes {others}.",
        )
    return replace(table, frame=pl.concat([merged, zeros.drop("time")]), notes=notes)


def _is_scale(values: pl.Series) -> bool:
    answers = values.unique().sort()
    if not 1 < len(answers) <= _LONGEST_SCALE:
        return False
    if answers[0] <= 0:  # a nay, or an explicit no
        return True
    share_of_smallest = (values == answers[0]).sum() / len(values)
    return len(values) >= _ROWS_PER_ANSWER * len(answers) and share_of_smallest < _RAREST_SINGLES
