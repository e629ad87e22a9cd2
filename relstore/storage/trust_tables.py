"""Read back what a run says about its clusters: their traits, and any assessment."""

from __future__ import annotations

from collections.abc import Mapping

import polars as pl

from relstore._util.arrays import Array
from relstore.network.numbering import Ids
from relstore.results.trust_frames import ENTITY_COLUMNS
from relstore.runs.run import Run
from relstore.storage.connection import Connection, fetch
from relstore.trust.description import Description
from relstore.trust.significance import Significance
from relstore.trust.stability import Assessment
from relstore.trust.traits import Trait


def load_trust(connection: Connection, run_id: int, run: Run, ids: Mapping[str, Ids]) -> None:
    """Fill `run` with what was saved. A run from format 1 has nothing, and describes itself when asked."""
    modes = connection.execute(
        f"select mode, mode_id, like_noise from _relstore_modes where run_id = {run_id}"
    )
    for mode, mode_id, like_noise in modes.fetchall():
        traits = _traits(connection, mode_id, run.clusterings[mode].numbers, ids)
        if traits or like_noise is not None:
            run.known_descriptions[mode] = Description(traits, like_noise)
        if assessment := _assessment(connection, mode_id):
            run.assessments[mode] = assessment


def _traits(connection: Connection, mode_id: int, numbers: Array, ids: Mapping[str, Ids]) -> list[Trait]:
    stored = fetch(connection, f"from _relstore_traits where mode_id = {mode_id}").select(Trait._fields)
    stored = stored.with_columns(cluster=pl.Series(numbers.searchsorted(stored["cluster"].to_numpy())))
    parts = [
        part.with_columns(trait=pl.Series(ids[part["trait_mode"][0]].rows(part["trait"])))
        for part in stored.partition_by("trait_mode")
    ]
    return sorted(Trait(*row) for part in parts for row in part.rows())


def _assessment(connection: Connection, mode_id: int) -> Assessment | None:
    rows = f"where mode_id = {mode_id}"
    tests = fetch(connection, f"from _relstore_significance {rows}").select(Significance._fields)
    if not tests.height:
        return None
    clusters = fetch(connection, f"select stability from _relstore_summaries {rows} order by cluster")
    entities = fetch(connection, f"from _relstore_clusters {rows} order by entity")
    columns = (entities[name].cast(pl.Float64).to_numpy() for name in ENTITY_COLUMNS)
    return Assessment(Significance(*tests.row(0)), clusters["stability"].to_numpy(), *columns)
