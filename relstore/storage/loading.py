"""Read a result back from the store's tables, whole, so that it holds no lock."""

from __future__ import annotations

import io
import json
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from relstore._util.arrays import Array
from relstore.clusters.grouping import Clustering
from relstore.ingest.tidy import Layout
from relstore.neighbors.found import Found
from relstore.neighbors.search import Neighbors
from relstore.network.bare_outline import BareOutline
from relstore.network.build import Inputs
from relstore.network.network import Links, Network
from relstore.network.numbering import Ids
from relstore.network.outline import Outline
from relstore.network.relation import Relation
from relstore.options.solve import Options
from relstore.results.result import Result
from relstore.runs.run import Run
from relstore.similarity.measures.measure import Fit
from relstore.similarity.measures.smoothing import Smoothed
from relstore.storage.connection import Connection, fetch
from relstore.storage.finding import find_in_store
from relstore.storage.saving import LINKS
from relstore.storage.staleness import fingerprints
from relstore.storage.trust_tables import load_trust


def load(connection: Connection, path: Path, name: str) -> Result:
    facts = fetch(connection, "from _relstore_runs where run = ?", [name]).row(0, named=True)
    run_id, structure, options = (
        facts["run_id"],
        json.loads(facts["structure"]),
        Options(**json.loads(facts["parameters"])),
    )
    blobs = _blobs(connection, run_id)
    vectors, bases, smoothing, bare = (
        {key: np.load(io.BytesIO(data), allow_pickle=False) for key, data in blobs[kind].items()}
        for kind in ("vectors", "basis", "smoothing", "outline")
    )
    ties, outline = _ties(connection, run_id, structure, options, bare)
    ids, positions, clusterings, neighbors, maps, smoothed = {}, {}, {}, {}, {}, None
    for stored in fetch(connection, f"from _relstore_modes where run_id = {run_id} order by mode_id").rows(
        named=True
    ):
        mode, rows = stored["mode"], f"where mode_id = {stored['mode_id']}"
        entities = _ordered(connection, f'select entity, id, "position", x, y from _relstore_entities {rows}')
        typed = blobs["ids"].get(mode)
        ids[mode] = Ids(pl.read_parquet(typed).to_series() if typed else entities["id"], entities["id"])
        if entities["position"].count():
            positions[mode] = entities["position"].fill_null(0).to_numpy()[: outline.sizes[mode]]
        maps[mode] = entities.select("x", "y").to_numpy(order="c")
        neighbors[mode] = Neighbors(_found(connection, rows), stored["recall"])
        clusterings[mode] = _clustering(connection, rows, stored)
        if facts["rank"] is not None:
            table = "_relstore_entities" if stored["form"] == "vectors" else "_relstore_profiles"
            shown = _array(connection, table, "vector", rows, np.float32)
            if mode in vectors:
                smoothed = Smoothed(shown, facts["hops"], smoothing["center"], smoothing["projection"])
            else:
                vectors[mode] = shown[: outline.sizes[mode]]
    links = None
    if linked := structure["links"]:
        size = len(ids[linked["mode"]])
        links = Links(linked["mode"], _matrix(connection, run_id, LINKS, (size, size)), linked["directed"])
    fit = Fit(vectors, positions, bases, facts["rounds"], facts["converged"], facts["exact"], facts["error"])
    run = Run(
        options,
        ties,
        outline,
        tuple(ids),
        fit,
        links,
        smoothed,
        clusterings,
        neighbors,
        maps,
    )
    if ties is None:
        run.known_block_means[outline.relations[0].name] = _block_means(connection, run_id, run)
    load_trust(connection, run_id, run, ids)
    layouts = {table: Layout(**layout) for table, layout in structure["layouts"].items()}
    recorded = facts["fingerprints"]
    return Result(
        Inputs(
            ties,
            ids,
            links,
            layouts,
            tuple(facts["tables"]),
            tuple(structure["notes"]),
            tuple(structure.get("column_flags", ())),
        ),
        run,
        name,
        facts["stale"],
        (path, json.loads(recorded) if recorded else fingerprints(connection, facts["tables"])),
        facts["series"],
        facts["period"],
        find_by_name=partial(find_in_store, path),
    )


def _clustering(connection: Connection, rows: str, stored: dict[str, Any]) -> Clustering:
    members = _ordered(connection, f"from _relstore_clusters {rows}")
    numbers = members["cluster"].drop_nulls().unique().sort().to_numpy()
    labels = members["cluster"].rank("dense").fill_null(0).cast(pl.Int32).to_numpy() - 1
    moved = members["moved"].to_numpy() if members["moved"].count() else None
    tree = _tree(connection, rows, labels)
    scores = dict(
        fetch(connection, f"select clusters, score from _relstore_counts {rows}").drop_nulls().rows()
    )
    return Clustering(
        labels,
        stored["method"],
        stored["asked"],
        tree,
        carried_numbers=numbers,
        moved=moved,
        scores=scores,
        seed=stored["seed"] and int(stored["seed"]),
    )


def _ties(
    connection: Connection, run_id: int, structure: dict[str, Any], options: Options, bare: dict[str, Array]
) -> tuple[Network | None, Outline]:
    """The values as given, and their outline as weighted. A run from Dask has only the arrays of a `bare` one."""
    if bare:
        table, rows, columns, *_ = structure["relations"][0]
        return None, BareOutline.restored(table, (rows, columns), options, bare)
    relations = [
        Relation(table, rows, columns, _matrix(connection, run_id, number, (height, width)), weight)
        for number, (table, rows, columns, weight, height, width) in enumerate(structure["relations"])
    ]
    ties = Network(tuple(relations), structure["one_mode"])
    return ties, ties.weighted(options)


def _block_means(connection: Connection, run_id: int, run: Run) -> Array:
    """Those of a run on one relation."""
    order = "order by object_cluster, setting_cluster"
    means = fetch(connection, f"select mean_value from _relstore_blocks where run_id = {run_id} {order}")
    return means.to_numpy().reshape([run.clusterings[mode].count for mode in run.modes])


def _ordered(connection: Connection, sql: str) -> pl.DataFrame:
    frame = fetch(connection, sql)
    return frame if frame["entity"].is_sorted() else frame.sort("entity")


def _blobs(connection: Connection, run_id: int) -> dict[str, dict[str, bytes]]:
    found: dict[str, dict[str, bytes]] = defaultdict(dict)
    rows = connection.execute(
        f"select name, piece, data from _relstore_blobs where run_id = {run_id}"
    ).fetchall()
    pieces = defaultdict(list)
    for name, _, data in sorted(rows, key=lambda row: row[:2]):
        pieces[name].append(data)
    for name, parts in pieces.items():
        kind, _, key = name.partition("/")
        found[kind][key] = b"".join(parts)
    return found


def _matrix(connection: Connection, run_id: int, relation: int, shape: tuple[int, int]) -> sparse.csr_array:
    cells = fetch(
        connection,
        f"select value, a, b from _relstore_ties where run_id = {run_id} and relation = {relation}",
    )
    values, rows, columns = (column.to_numpy() for column in cells)
    return sparse.coo_array((values, (rows, columns)), shape=shape).tocsr()


def _array(connection: Connection, table: str, column: str, rows: str, dtype: type) -> Array:
    """A column of lists of one length, with zeros for NULL."""
    lists = _ordered(connection, f"select entity, {column} from {table} {rows}")[column]
    present = lists.is_not_null().to_numpy()
    if not present.any():
        return np.zeros((len(lists), 1 if column == "vector" else 0), dtype)
    flat = lists.drop_nulls().explode().to_numpy().reshape(int(present.sum()), -1)
    values: Array = np.zeros((len(lists), flat.shape[1]), dtype)
    values[present] = flat
    return values


def _found(connection: Connection, rows: str) -> Found:
    entities = _array(connection, "_relstore_entities", "neighbors", rows, np.int32)
    similarities = _array(connection, "_relstore_entities", "similarities", rows, np.float32)
    similarities[entities < 0] = -np.inf
    return Found(entities, similarities)


def _tree(connection: Connection, rows: str, labels: Array) -> Array | None:
    merges = fetch(connection, f"from _relstore_merges {rows} order by step")
    if not merges.height:
        return None
    leaves = np.cumsum(labels >= 0) - 1
    sides = [
        np.where(
            merges[f"{side}_id"].is_null(),
            merges[f"{side}_step"].fill_null(0) + leaves[-1],
            leaves[merges[f"{side}_id"].fill_null(0)],
        )
        for side in "ab"
    ]
    return np.column_stack([*sides, merges["height"], merges["size"]])
