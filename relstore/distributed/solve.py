"""A whole solve on Dask, from a folder, a frame or a stored table to a result that needs no cluster."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from relstore._util.progress import Progress
from relstore.distributed import sources
from relstore.distributed.census import read_blocks
from relstore.distributed.cluster import Cluster, connected
from relstore.distributed.remote_ties import dask_shards, remote_network
from relstore.distributed.sources import Origin
from relstore.errors import InputError
from relstore.ingest.tidy.layout_keywords import layout_of
from relstore.network.build import Inputs
from relstore.network.weighting import weighted
from relstore.options.solve import Options
from relstore.results.result import Result
from relstore.runs.run import solve_run

if TYPE_CHECKING:
    from relstore.api.solving import Request

_NOTE = "Solved on Dask. The run keeps no ties, so it cannot explain."


def solve_data(name: str, data: object, request: Request, progress: Progress) -> Result:
    """`data` is a folder or a frame."""
    if not isinstance(data, str | os.PathLike | pl.DataFrame | pl.LazyFrame):
        raise InputError(f"Expected a Polars frame or a folder of Parquet files, not {type(data).__name__}.")
    layout, options = layout_of(request.layout_for(name, [name])), request.options
    with connected(request.scheduler) as cluster:
        progress("Reading", None)
        if isinstance(data, str | os.PathLike):
            return solve_origin(cluster, sources.of_folder(cluster, Path(data), layout), options, progress)
        with sources.of_frame(name, "the frame", data.lazy(), layout) as origin:
            return solve_origin(cluster, origin, options, progress)


def solve_origin(cluster: Cluster, origin: Origin, options: Options, progress: Progress) -> Result:
    census, blocks = read_blocks(cluster, origin, progress)
    modes = origin.layout.mode_pair()
    ids = {
        mode: census.ids[side].as_they_came([origin.typed_ids.get(side)]) for side, mode in enumerate(modes)
    }
    ties = remote_network(origin.name, modes, blocks, options.weighting)
    run = solve_run(ties, modes, None, options, progress, dask_shards)
    layouts = {origin.name: origin.ingested or origin.layout}
    notes = (*origin.notes, *census.notes(), _NOTE)
    result = Result(Inputs(ties, ids, None, layouts, (origin.name,), notes), run)
    # These two ask for sums over the clusters. The outline notes them, and so outlasts the workers.
    result.blocks()
    result.summary()
    kept = ties.detached()
    run = replace(run, ties=kept, network=weighted(kept, options.weighting))
    return Result(replace(result.inputs, network=kept), run)
