"""A whole solve on Dask, from a folder, a frame or a stored table to a result that needs no cluster."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from relstore._util.arrays import sample_rows
from relstore._util.messages import in_words, plural
from relstore._util.progress import Progress
from relstore.distributed import sources
from relstore.distributed.census import read_shards
from relstore.distributed.remote_ties import RemoteRelation, WeightedShards
from relstore.distributed.sources import Origin
from relstore.distributed.total_entities import refuse_total_entities
from relstore.distributed.workers import Workers, connected
from relstore.ingest.formats import as_polars
from relstore.ingest.tidy import Layout
from relstore.network.build import Inputs
from relstore.network.network import Network
from relstore.network.relation import Relation, SummedTies
from relstore.options.solve import Options
from relstore.results.result import Result
from relstore.runs.choosing import choose_by_counts, choose_by_values
from relstore.runs.pipeline import solve_outline
from relstore.runs.run import Run

SAMPLED_CELLS = 2_000_000  # the most that come to the client: 24 MB


def solve_data(
    name: str, data: object, columns: Mapping[str, Any], options: Options, scheduler: Any, progress: Progress
) -> Result:
    """Solve `data`, a folder or a frame. `columns` are the keywords that describe its layout."""
    layout = Layout(**columns)
    with connected(scheduler) as workers:
        progress("Reading", None)
        if isinstance(data, str | os.PathLike):
            return solve_origin(workers, sources.of_folder(workers, Path(data), layout), options, progress)
        rows = data if isinstance(data, pl.LazyFrame) else as_polars(data).lazy()
        with sources.of_frame(name, "the frame", rows, layout) as origin:
            return solve_origin(workers, origin, options, progress)


def solve_origin(workers: Workers, origin: Origin, options: Options, progress: Progress) -> Result:
    census, shards = read_shards(workers, origin, progress)
    if origin.from_files:
        refuse_total_entities(origin.name, census, shards)
    modes = origin.layout.mode_pair()
    ids = {
        mode: census.ids[side].as_they_came([origin.typed_ids.get(side)]) for side, mode in enumerate(modes)
    }
    given, cells = RemoteRelation(origin.name, *modes, shards), int(census.values[0].sum())
    del shards  # so that the workers may drop them, if zeros are taken out
    asked, is_auto = options, options.measure == "auto"
    if is_auto:
        options = choose_by_values(Network((_sample(given, cells),)), options)
    if options.absent == "zero":
        given = replace(given, shards=given.shards.without_zeros())
    weighted = WeightedShards(given, options)
    if is_auto:
        options = choose_by_counts(weighted.outline, options)
    notes = (*origin.notes, *(() if origin.ingested else census.notes()), *_notes_on(options))
    options = options.replace(overlap=None)
    run = solve_outline(weighted.outline, weighted.for_solver, None, modes, None, asked, options, progress)
    # The check against chance redraws a small table, for which it needs the single ties.
    _sum_over_clusters(run, given if cells > SAMPLED_CELLS else _sample(given, cells))
    layouts = {origin.name: origin.ingested or origin.layout}
    return Result(Inputs(None, ids, None, layouts, (origin.name,), notes), run)


def _sample(given: RemoteRelation, cells: int) -> Relation:
    """All the ties of some objects. A small table comes whole, and so is judged exactly as on one machine."""
    height = given.shape[0]
    rows = sample_rows(height, max(height * SAMPLED_CELLS // max(cells, 1), 1))
    return Relation(given.name, given.row_mode, given.column_mode, given.shards.some_rows(rows))


def _notes_on(options: Options) -> Iterator[str]:
    yield "Solved on Dask. The run keeps no ties, so it cannot explain, assess, or evaluate without labels."
    if options.overlap:
        modes = in_words([plural(mode) for mode in options.overlap])
        yield (
            f"Dask cannot serve --overlap, which one machine would try for the {modes}. Their neighbours go by "
            "broad likeness alone, and not by the ties that they share. The groups do not depend on it."
        )


def _sum_over_clusters(run: Run, given: SummedTies) -> None:
    """Ask for all that is summed over the clusters' ties while the workers have them. The run keeps the answers."""
    connected_run = replace(run, ties_on_workers=(given,))  # which shares what it learns with `run`
    connected_run.block_means(given)
    for mode in run.modes:
        connected_run.description(mode)
