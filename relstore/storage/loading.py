"""Read a result back from the store's tables, whole, so that it holds no lock."""

from __future__ import annotations

import io
import json
from collections import defaultdict
from dataclasses import dataclass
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

Row = dict[str, Any]
Blobs = dict[str, dict[str, bytes]]  # by kind, then by mode or name


@dataclass(frozen=True)
class _Mode:
    ids: Ids
    positions: Array | None
    map: Array
    neighbors: Neighbors
    clustering: Clustering
    vectors: Array | None


def load(connection: Connection, path: Path, name: str) -> Result:
    facts = fetch(connection, "from _relstore_runs where run = ?", [name]).row(0, named=True)
    structure, blobs = json.loads(facts["structure"]), _blobs(connection, facts["run_id"])
    stored = fetch(connection, f"from _relstore_modes where run_id = {facts['run_id']} order by mode_id")
    modes = {row["mode"]: _mode(connection, row, facts, blobs) for row in stored.rows(named=True)}
    ids = {mode: loaded.ids for mode, loaded in modes.items()}
    run = _run(connection, facts, structure, modes, blobs)
    load_trust(connection, facts["run_id"], run, ids)
    inputs = Inputs(
        run.ties,
        ids,
        run.links,
        {table: Layout(**layout) for table, layout in structure["layouts"].items()},
        tuple(facts["tables"]),
        tuple(structure["notes"]),
        tuple(structure.get("column_flags", ())),
    )
    recorded = facts["fingerprints"]
    origin = path, json.loads(recorded) if recorded else fingerprints(connection, facts["tables"])
    return Result(
        inputs,
        run,
        name,
        facts["stale"],
        origin,
        facts["series"],
        facts["period"],
        find_by_name=partial(find_in_store, path),
    )


def _mode(connection: Connection, stored: Row, facts: Row, blobs: Blobs) -> _Mode:
    rows = f"where mode_id = {stored['mode_id']}"
    entities = _ordered(connection, f'select entity, id, "position", x, y from _relstore_entities {rows}')
    typed_ids = blobs["ids"].get(stored["mode"])
    vector_table = "_relstore_entities" if stored["form"] == "vectors" else "_relstore_profiles"
    return _Mode(
        ids=Ids(pl.read_parquet(typed_ids).to_series() if typed_ids else entities["id"], entities["id"]),
        positions=entities["position"].fill_null(0).to_numpy() if entities["position"].count() else None,
        map=entities.select("x", "y").to_numpy(order="c"),
        neighbors=Neighbors(_found(connection, rows), stored["recall"]),
        clustering=_clustering(connection, rows, stored),
        vectors=None
        if facts["rank"] is None
        else _array(connection, vector_table, "vector", rows, np.float32),
    )


def _run(connection: Connection, facts: Row, structure: Row, modes: dict[str, _Mode], blobs: Blobs) -> Run:
    run_id, options = facts["run_id"], Options(**json.loads(facts["parameters"]))
    ties, outline = _ties(connection, run_id, structure, options, _arrays(blobs["outline"]))
    vectors, positions, smoothed = _arrays(blobs["vectors"]), {}, None
    for mode, loaded in modes.items():
        measured = slice(outline.sizes[mode])  # after these come objects that have only links
        if loaded.positions is not None:
            positions[mode] = loaded.positions[measured]
        if loaded.vectors is not None and mode in vectors:
            # The measure's own vectors are in a blob, so those that SQL shows are the smoothed ones.
            smoothing = _arrays(blobs["smoothing"])
            smoothed = Smoothed(loaded.vectors, facts["hops"], smoothing["center"], smoothing["projection"])
        elif loaded.vectors is not None:
            vectors[mode] = loaded.vectors[measured]
    links = None
    if linked := structure["links"]:
        size = len(modes[linked["mode"]].ids)
        links = Links(linked["mode"], _matrix(connection, run_id, LINKS, (size, size)), linked["directed"])
    bases = _arrays(blobs["basis"])
    fit = Fit(vectors, positions, bases, facts["rounds"], facts["converged"], facts["exact"], facts["error"])
    run = Run(
        options,
        ties,
        outline,
        tuple(modes),
        fit,
        links,
        smoothed,
        clusterings={mode: loaded.clustering for mode, loaded in modes.items()},
        known_neighbors={mode: loaded.neighbors for mode, loaded in modes.items()},
        known_maps={mode: loaded.map for mode, loaded in modes.items()},
    )
    if ties is None:
        run.known_block_means[outline.relations[0].name] = _block_means(connection, run_id, run)
    return run


def _clustering(connection: Connection, rows: str, stored: Row) -> Clustering:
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
        highest_number=stored["highest_number"] or 0,
        scores=scores,
        seed=stored["seed"] and int(stored["seed"]),
    )


def _ties(
    connection: Connection, run_id: int, structure: Row, options: Options, bare: dict[str, Array]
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


def _blobs(connection: Connection, run_id: int) -> Blobs:
    found: Blobs = defaultdict(dict)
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


def _arrays(blobs: dict[str, bytes]) -> dict[str, Array]:
    return {key: np.load(io.BytesIO(data), allow_pickle=False) for key, data in blobs.items()}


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
    # A tree's nodes are first the entities that have a cluster, and then the steps.
    leaf_of_entity = np.cumsum(labels >= 0) - 1
    sides = []
    for side in "ab":
        entity, step = merges[f"{side}_id"], merges[f"{side}_step"]
        as_leaf = leaf_of_entity[entity.fill_null(0)]
        as_step = leaf_of_entity[-1] + step.fill_null(0).to_numpy()
        sides.append(np.where(entity.is_null(), as_step, as_leaf))
    return np.column_stack([*sides, merges["height"], merges["size"]])
