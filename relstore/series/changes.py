"""What changed from one run to the next, in words."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from relstore._util.messages import a_few, counted, in_words, plural
from relstore.results.nouns import noun_of
from relstore.results.result import Result


def changes(earlier: Result, result: Result) -> Iterator[str]:
    """For each mode that the two share: who kept their number, who moved, and which groups began or ended."""
    for mode in (mode for mode in result.modes if mode in earlier.modes):
        now, then = result.run.clusterings[mode], earlier.run.clusterings[mode]
        rows = earlier.ids_of(mode).rows(result.ids_of(mode).text)
        numbers, before = now.numbered(), np.where(rows < 0, 0, then.numbered()[rows])
        known = (numbers > 0) & (before > 0)
        if not known.any() or now.moved is None:
            continue
        kept, moved = np.count_nonzero(known & (numbers == before)), int(now.moved.sum())
        noun = noun_of(result.inputs, mode)
        since = "the last run" if earlier.name == result.name else f"run {earlier.name!r}"
        line = f"Since {since}, {kept:,} of {counted(int(known.sum()), noun)} kept their group's number"
        line += f", and {moved:,} moved to another group"
        if moved:
            line += f" ({a_few(result.ids_of(mode).text.filter(now.moved).head(3).to_list(), 3, moved)})"
        line += "."
        if others := known.sum() - kept - moved:
            line += f" Near a border, or in a group that split: {others:,}."
        if newcomers := np.count_nonzero(numbers) - known.sum():
            line += f" New: {newcomers:,}."
        yield line
        for verb, groups in (
            ("began", np.setdiff1d(now.numbers, then.numbers)),
            ("ended", np.setdiff1d(then.numbers, now.numbers)),
        ):
            if len(groups):
                which = "group" if len(groups) == 1 else "groups"
                yield f"Among the {plural(noun)}, {which} {in_words([*map(str, groups)])} {verb}."
