"""Solve a run that follows another, or a run for each period."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from relstore._util.messages import a_few, counted
from relstore._util.progress import Progress, silent
from relstore._util.threads import single_threaded_blas
from relstore.errors import InputError, OptionError
from relstore.ingest.tidy import Table, with_rule_over_time
from relstore.network.build import Inputs, build_inputs
from relstore.network.network import with_ties
from relstore.options.solve import Options
from relstore.results.result import Result
from relstore.runs.choosing import choose
from relstore.runs.pipeline import solve_run
from relstore.series.anchoring import anchored
from relstore.series.changes import changes
from relstore.series.history import History, backdated
from relstore.series.periods import Period, periods_of
from relstore.series.series import Series

Linked = tuple[str, Table] | None

# A period is too thin if it has under a tenth of the usual rows, and so few that chance would decide its groups.
_THIN_SHARE, _ALWAYS_ENOUGH_ROWS = 0.1, 2000
_FEWEST_OBJECTS, _FEWEST_SETTINGS = 3, 2  # with fewer, no object can be more like one other than another


def solve_inputs(
    inputs: Inputs, options: Options, name: str, progress: Progress, follow: Result | None
) -> Result:
    """One run. With `follow`, it keeps that run's cluster numbers and orientation."""
    if follow is None:
        return anchored([_solved(inputs, options, name, progress, History())])[0]
    history = History.of(follow)
    shared = (mode for mode in inputs.ids if mode in follow.modes)
    if not any((follow.ids_of(mode).rows(inputs.ids[mode].text) >= 0).any() for mode in shared):
        raise OptionError(
            f"--follow names the run {follow.name!r}, which has no entity in common with these ties. "
            "Follow a run of the same table, or leave it out."
        )
    result = history.continued(_solved(inputs, options, name, progress, history))
    notes = (*changes(follow, result), *result.inputs.notes)
    return anchored([replace(result, inputs=replace(result.inputs, notes=notes))])[0]


@single_threaded_blas()  # periods are small, and BLAS threads would only wait for each other
def solve_periods(
    tables: Mapping[str, Table],
    linked: Linked,
    options: Options,
    name: str,
    per: str,
    window: int,
    progress: Progress,
) -> Series:
    """A run for each period. A table without times, such as standing friendships, serves every period whole."""
    if not any(table.has_time for table in tables.values()):
        raise OptionError(
            f"--per needs times, and {a_few(list(tables))} has none. "
            "Name the column of times with --time when you ingest it (time= for a frame)."
        )
    tables = {name: with_rule_over_time(table) for name, table in tables.items()}
    linked = linked and (linked[0], with_rule_over_time(linked[1]))
    times = pl.concat([table.frame["time"] for table in tables.values() if table.has_time])

    def inputs_of(period: Period) -> Inputs:
        during = {name: _during(table, period) for name, table in tables.items()}
        links = linked and (linked[0], _during(linked[1], period))
        return _enough(
            build_inputs(during, links, options.replace(where=period.condition(options.where))), options
        )

    periods, skipped = _full_periods(periods_of(times, per, window), tables)
    usable: dict[Period, Inputs] = {}
    for period in periods:
        try:
            usable[period] = inputs_of(period)
        except (InputError, OptionError) as error:
            skipped[period.name] = str(error)
    if not usable:
        raise InputError(f"No period can be solved. In {next(iter(skipped))}: {next(iter(skipped.values()))}")
    # What is chosen from the data is chosen once, on a period of middling size, so that periods compare.
    by_size = sorted(
        usable.values(), key=lambda inputs: sum(r.matrix.nnz for r in with_ties(inputs.network).relations)
    )
    chosen = choose(with_ties(by_size[len(by_size) // 2].network), options)
    history, results = History(), []
    for done, (period, inputs) in enumerate(usable.items()):
        progress("Solving periods", done / len(usable))
        own = chosen.replace(where=period.condition(options.where))
        result = _solved(inputs, own, f"{name}/{period.name}", silent, history)
        results.append(history.continued(replace(result, series=name, period=period.name)))
    return Series(name, anchored(backdated(results)), _skipping_notes(skipped))


def _solved(inputs: Inputs, options: Options, name: str, progress: Progress, history: History) -> Result:
    ties, modes = with_ties(inputs.network), tuple(inputs.ids)
    run = solve_run(ties, modes, inputs.links, options, progress, earlier=history.labels_for(inputs))
    return Result(replace(inputs, network=run.ties), run, name)


def _is_during(table: Table, period: Period) -> pl.Series:
    return table.frame["time"].is_between(period.first, period.last)


def _during(table: Table, period: Period) -> Table:
    """Notes on the whole table would stand again in every period, so they are left out."""
    return replace(table.keep(_is_during(table, period)) if table.has_time else table, notes=("",))


def _full_periods(periods: list[Period], tables: Mapping[str, Table]) -> tuple[list[Period], dict[str, str]]:
    """The periods with enough rows, and why each of the others is left out."""
    timed = [table for table in tables.values() if table.has_time]
    rows = [sum(int(_is_during(table, period).sum()) for table in timed) for period in periods]
    least = min(_THIN_SHARE * float(np.median(rows)), _ALWAYS_ENOUGH_ROWS)
    thin = {
        period.name: "Under a tenth of the usual ties."
        for period, count in zip(periods, rows, strict=True)
        if count < least
    }
    return [period for period in periods if period.name not in thin], thin


def _enough(inputs: Inputs, options: Options) -> Inputs:
    objects, *settings = with_ties(inputs.network).sizes.values()
    if objects < _FEWEST_OBJECTS or sum(settings) < _FEWEST_SETTINGS:
        raise InputError(f"Fewer than {_FEWEST_OBJECTS} objects or {_FEWEST_SETTINGS} settings.")
    if objects < (options.clusters or 0):
        raise InputError(f"Fewer objects than the {options.clusters} clusters asked for.")
    return inputs


def _skipping_notes(skipped: Mapping[str, str]) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for period, reason in skipped.items():
        by_reason.setdefault(reason, []).append(period)
    return [
        f"Skipped {counted(len(periods), 'period')} as too thin ({a_few(periods)}). {reason}"
        for reason, periods in by_reason.items()
    ]
