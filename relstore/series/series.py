"""A run for each period, with groups that keep their numbers."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import polars as pl

from relstore._util.messages import a_few, counted, in_words, plural, printable
from relstore.errors import OptionError
from relstore.results import frames, summary
from relstore.results.nouns import noun_of
from relstore.results.result import Result

_BUSIEST = 3  # periods that the summary names


class Series(Mapping[str, Result]):
    """A mapping from each period's name to its `Result`, oldest first.

    >>> import polars as pl, relstore
    >>> sides = {2020: [1, 1, 1, -1, -1, -1], 2021: [1, 1, -1, -1, -1, -1]}
    >>> votes = pl.DataFrame(
    ...     [(year, who, f"{year}/{n}", side * (-1) ** n)
    ...      for year in sides for who, side in zip("abcdef", sides[year]) for n in range(6)],
    ...     schema=["year", "object", "setting", "value"], orient="row")
    >>> series = relstore.solve(votes, time="year", per="year")
    >>> series.periods
    ['2020', '2021']
    """

    def __init__(self, name: str, results: Sequence[Result], notes: Sequence[str] = ()) -> None:
        self.name, self.notes = name, tuple(notes)
        self._results = {str(result.period): result for result in results}

    @property
    def periods(self) -> list[str]:
        """Their names, oldest first."""
        return list(self._results)

    @property
    def latest(self) -> Result:
        """The result of the last period."""
        return self._results[self.periods[-1]]

    def renamed(self, name: str) -> Series:
        """This series, and each of its runs, under another name.

        >>> series.renamed("votes").latest.name
        'votes/2021'
        """
        results = [replace(result, name=f"{name}/{period}", series=name) for period, result in self.items()]
        return Series(name, results, self.notes)

    def __getitem__(self, period: object) -> Result:
        """`period` is its name, or anything that prints as its name, such as the number 1990."""
        if str(period) not in self._results:
            raise _NoPeriodError(f"The series has no period {period!r}. It has {a_few(self.periods)}.")
        return self._results[str(period)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def trajectories(self, mode: str | None = None) -> pl.DataFrame:
        """period, id, cluster, position, moved: each entity of `mode` in each period in which it has ties.

        >>> series.trajectories().filter("moved").select("period", "id").rows()
        [('2021', 'c')]
        """
        mode = self.latest.mode_name(mode)
        return pl.concat(
            result.clusters(mode)
            .select(pl.lit(period).alias("period"), "id", "cluster")
            .with_columns(frames.positions(result.run, mode), moved=result.run.clusterings[mode].moved)
            for period, result in self.items()
        )

    def summary(self) -> list[str]:
        """The lines that `relstore solve --per` prints.

        >>> series.summary()[1]
        '1 object made 1 move to another group, in 2021 (1).'
        """
        mode, periods = self.latest.modes[0], self.periods
        counts = sorted(result.run.clusterings[mode].count for result in self.values())
        groups = (
            counted(counts[-1], "group") if counts[0] == counts[-1] else f"{counts[0]} to {counts[-1]} groups"
        )
        span = f"{len(self):,} periods from {periods[0]} to {periods[-1]}" if len(self) > 1 else periods[0]
        noun = noun_of(self.latest.inputs, mode)
        lines = [
            f"Series {self.name!r}: in {span}, the {plural(noun)} fall into {groups}.",
            self._moves(mode),
            *self.notes,
            *(
                type(line)(f"{period}: {line}")
                for period, result in self.items()
                for line in summary.cautions(result)
                if not result.stale
            ),
        ]
        if self.latest.stale:
            lines.append("Stale: a table has changed since this series was solved.")
        return [type(line)(printable(line)) for line in lines]

    def _moves(self, mode: str) -> str:
        moves, noun = self.trajectories(mode).filter("moved"), noun_of(self.latest.inputs, mode)
        if not moves.height:
            return f"No {noun} moved to another group."
        busiest = (
            moves.group_by("period", maintain_order=True)
            .len()
            .sort("len", descending=True, maintain_order=True)
        )
        when = in_words([f"{period} ({count:,})" for period, count in busiest.head(_BUSIEST).rows()])
        most = "most of all " if busiest.height > _BUSIEST else ""
        movers = counted(moves["id"].n_unique(), noun)
        return f"{movers} made {counted(moves.height, 'move')} to another group, {most}in {when}."

    def __repr__(self) -> str:
        return "\n".join(self.summary())

    def _repr_html_(self) -> str:
        return summary.as_html(self.summary())


class _NoPeriodError(OptionError, KeyError):
    """Both, so that `in` and `get` work as on any mapping."""

    __str__ = OptionError.__str__
