"""Write a result into the store's tables."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import count
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from relstore import __version__
from relstore._util.arrays import Array
from relstore._util.progress import Progress
from relstore.network.bare_outline import BareOutline
from relstore.results import frames, trust_frames
from relstore.results.result import Result
from relstore.runs.run import Run
from relstore.similarity.spaces.space import Profiles
from relstore.storage.appender import Appender
from relstore.storage.catalog import delete_runs, mode_ids
from relstore.storage.connection import Connection, insert, scalar
from relstore.storage.migration import fit_views
from relstore.storage.table_writing import as_parquet

LINKS = -1  # the relation number of a hybrid's links
_BLOB_BYTES = 64 << 20


def complete(run: Run, progress: Progress) -> None:
    """Do the slow work that the store needs before the lock is taken."""
    for mode in run.modes:
        run.neighbors(mode, progress)
        progress("Mapping", None)
        run.map(mode)
        run.quality(mode)
        run.description(mode)


def save(connection: Connection, results: Sequence[Result], replaced: Sequence[str] = ()) -> None:
    """Write runs in place of any of their names, and of those that are `replaced`."""
    # Numbers are taken before the old runs go, so that a replaced run never has its predecessor's.
    first_run_id = scalar(connection, "select coalesce(max(run_id), 0) + 1 from _relstore_runs")
    new_mode_ids = count(scalar(connection, "select coalesce(max(mode_id), 0) + 1 from _relstore_modes"))
    delete_runs(connection, [*replaced, *(result.name for result in results)])
    rows = Appender(connection)
    for run_id, result in enumerate(results, first_run_id):
        _add_run(rows, result, run_id)
        for mode, mode_id in zip(result.modes, new_mode_ids, strict=False):
            _add_mode(rows, result, mode, run_id, mode_id)
            for table, frame in _cluster_rows(result, mode).items():
                rows.add(table, frame, mode_id=mode_id)
        rows.add("_relstore_blocks", frames.block_frame(result.run), run_id=run_id)
    rows.flush()
    fit_views(connection)


def _add_run(rows: Appender, result: Result, run_id: int) -> None:
    run, fit, inputs = result.run, result.run.fit, result.inputs
    structure = {
        "relations": [[r.name, r.row_mode, r.column_mode, r.weight, *r.shape] for r in run.outline.relations],
        "one_mode": run.outline.one_mode,
        "links": run.links and {"mode": run.links.mode, "directed": run.links.directed},
        "layouts": {name: layout.as_dict() for name, layout in inputs.layouts.items()},
        "notes": inputs.notes,
        "column_flags": inputs.column_flags,
    }
    rows.add_row(
        "_relstore_runs",
        run_id=run_id,
        run=result.name,
        measure=run.options.measure,
        hybrid=run.options.hybrid,
        rounds=fit.rounds,
        hops=result.hops,
        converged=fit.converged,
        exact=fit.exact,
        error=fit.error,
        rank=fit.rank,
        stale=result.stale,
        tables=list(inputs.tables),
        parameters=json.dumps(run.options.as_dict()),
        structure=json.dumps(structure),
        series=result.series,
        period=result.period,
        fingerprints=json.dumps(result.origin[1] if result.origin else {}),
        version=__version__,
        created_at=datetime.now(UTC).replace(tzinfo=None),
    )
    held = run.ties.relations if run.ties else ()
    matrices = {number: relation.matrix for number, relation in enumerate(held)}
    for number, matrix in (matrices | ({LINKS: run.links.matrix} if run.links else {})).items():
        rows.add("_relstore_ties", _cells(matrix, "a", "b", "value"), run_id=run_id, relation=number)
    for name, data in _blobs(result):
        for piece, start in enumerate(range(0, len(data), _BLOB_BYTES)):
            blob = pl.DataFrame({"name": [name], "data": [data[start : start + _BLOB_BYTES]]})
            rows.add("_relstore_blobs", blob, run_id=run_id, piece=piece)


def save_clusters(connection: Connection, result: Result, run_id: int) -> None:
    """Write all that follows from the grouping, in place of what the run had."""
    run = result.run
    parameters = json.dumps(run.options.as_dict())
    connection.execute(f"update _relstore_runs set parameters = ? where run_id = {run_id}", [parameters])
    for mode, mode_id in mode_ids(connection, run_id).items():
        facts = _grouping_facts(run, mode)
        changes = ", ".join(f"{column} = ?" for column in facts)
        connection.execute(
            f"update _relstore_modes set {changes} where mode_id = {mode_id}", [*facts.values()]
        )
        for table, frame in _cluster_rows(result, mode).items():
            connection.execute(f"delete from {table} where mode_id = {mode_id}")
            insert(connection, table, frame, mode_id=mode_id)
    connection.execute(f"delete from _relstore_blocks where run_id = {run_id}")
    insert(connection, "_relstore_blocks", frames.block_frame(run), run_id=run_id)


def _grouping_facts(run: Run, mode: str) -> dict[str, Any]:
    """The columns of `_relstore_modes` that change with the grouping."""
    clustering = run.clusterings[mode]
    return {
        "method": clustering.method,
        "asked": clustering.asked,
        "highest_number": clustering.highest_number,
        "seed": None if clustering.seed is None else str(clustering.seed),
        "like_noise": bool(run.description(mode).like_noise),
    }


def _cluster_rows(result: Result, mode: str) -> dict[str, pl.DataFrame]:
    """One mode's rows, by table. Columns are matched by name, and those left out are NULL."""
    run = result.run
    clustering = run.clusterings[mode]
    members = pl.DataFrame(
        [frames.cluster_column(clustering.numbered()), frames.silhouette_column(run, mode)]
    )
    if clustering.moved is not None:
        members = members.with_columns(moved=clustering.moved)
    return {
        "_relstore_clusters": members.hstack(trust_frames.entity_columns(run, mode)).with_row_index("entity"),
        "_relstore_summaries": frames.summary_frame(run, mode),
        "_relstore_counts": frames.count_frame(run, mode),
        "_relstore_traits": result.cluster_traits(mode),
        "_relstore_significance": result.significance(mode),
        "_relstore_merges": frames.merge_frame(run, mode),
    }


def _add_mode(rows: Appender, result: Result, mode: str, run_id: int, mode_id: int) -> None:
    run, text = result.run, result.inputs.ids[mode].text
    space, neighbors = run.spaces[mode], run.neighbors(mode)
    profiles = space.profiles()
    form = _form(profiles)
    rows.add_row(
        "_relstore_modes",
        mode_id=mode_id,
        run_id=run_id,
        run=result.name,
        mode=mode,
        form=form,
        recall=neighbors.recall,
        **_grouping_facts(run, mode),
    )
    columns = [text, *_content(profiles, space.defined)] if form == "vectors" else [text]
    if neighbors.found.entities.size:
        similarities = np.maximum(neighbors.found.similarities, -1)
        columns += [pl.Series("neighbors", neighbors.found.entities), pl.Series("similarities", similarities)]
    entities = frames.entity_frame(run, mode).with_columns(columns)
    rows.add("_relstore_entities", entities.with_row_index("entity"), mode_id=mode_id)
    if form != "vectors":
        content = _content(profiles, run.contents[mode].defined)
        described = pl.DataFrame([text, pl.Series("defined", space.defined), *content])
        rows.add("_relstore_profiles", described.with_row_index("entity"), mode_id=mode_id)
    if profiles.blend is not None:
        rows.add(
            "_relstore_blends",
            _cells(profiles.blend, "entity", "other", "weight"),
            mode_id=mode_id,
        )


def _form(profiles: Profiles) -> str:
    """The branch of the view `similarities` that serves them."""
    if profiles.blend is not None:
        return "hybrid"
    if profiles.keys is None:
        return "vectors"
    return "profiles" if profiles.vectors is None else "both"


def _content(profiles: Profiles, defined: Array) -> list[pl.Series]:
    columns = [] if profiles.vectors is None else [frames.vector_column(profiles.vectors)]
    for name, values in (("part", profiles.parts), ("shift", profiles.shifts)):
        if values is not None:
            columns.append(pl.Series(name, values))
    if profiles.keys is not None:
        for name, values in (("keys", profiles.keys.indices), ("weights", profiles.weights)):
            if values is not None:
                lists = frames.as_lists(pl.Series(values), profiles.keys.indptr)
                columns.append(frames.nullable(lists, defined, name))
    return columns


def _cells(matrix: sparse.csr_array, row: str, column: str, value: str) -> pl.DataFrame:
    cells = matrix.tocoo(copy=False)
    return pl.DataFrame({row: cells.row, column: cells.col, value: cells.data})


def _blobs(result: Result) -> Iterator[tuple[str, bytes]]:
    """Whatever the SQL tables do not already hold. Names are `kind/mode`."""
    run = result.run
    arrays: dict[str, Array] = {f"basis/{mode}": basis for mode, basis in run.fit.bases.items()}
    for mode, vectors in run.fit.vectors.items():
        if mode not in run.modes or (run.smoothed and run.is_linked(mode)):
            arrays[f"vectors/{mode}"] = vectors
    if run.smoothed:
        arrays |= {"smoothing/center": run.smoothed.center, "smoothing/projection": run.smoothed.projection}
    if isinstance(run.outline, BareOutline):
        arrays |= {f"outline/{name}": array for name, array in run.outline.arrays().items()}
    for name, array in arrays.items():
        buffer = io.BytesIO()
        np.save(buffer, array, allow_pickle=False)
        yield name, buffer.getvalue()
    for mode, ids in result.inputs.ids.items():
        if ids.values.dtype != pl.String:
            yield f"ids/{mode}", as_parquet(ids.values)
