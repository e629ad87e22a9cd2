"""A run's arrays as frames. Entities are still row numbers here, as the store keeps them."""

from __future__ import annotations

import numpy as np
import polars as pl

from relstore._util.arrays import Array, row_dots
from relstore.neighbors.found import Found
from relstore.results.trust_frames import cluster_stability
from relstore.runs.run import Run
from relstore.similarity.spaces.space import Space

REASONS = (
    "no ties: all its values are 0 or absent",
    "no variation: all its values are equal",
    "no direction: its ties cancel out, or lie outside the dimensions that were kept",
    "no content: neither it nor anything that it links to has ties that can be compared",
    "no variation: each of its answers is the mean answer to that question",
)
# float32 sums are off by about this much, so anything closer to ±1 is ±1. The views do the same.
CERTAIN = 0.999999


def bounded(similarities: Array) -> Array:
    """Similarities as results give them: float64, and within ±1."""
    values = similarities.astype(np.float64)
    return np.sign(values, out=values, where=np.abs(values) > CERTAIN)


def nullable(values: Array | pl.Series, present: Array, name: str = "") -> pl.Series:
    series = pl.Series(name, values)
    if present.all():
        return series
    return pl.select(pl.when(pl.Series(present)).then(series).alias(name)).to_series()


def padded(values: Array, size: int) -> Array:
    """Objects with links but no ties come after those that the measure saw."""
    return np.pad(values, (0, size - len(values)))


def reasons(run: Run, mode: str) -> pl.Series:
    defined = run.spaces[mode].defined
    ties, varies = (
        padded(facts, len(defined)) for facts in (run.outline.ties(mode), run.outline.varies(mode))
    )
    tests = [~varies & (ties > 0) & run.measure.needs_variation, ties > 0]
    linked = np.zeros(len(defined), np.bool_)
    if run.links and run.is_linked(mode):
        linked = np.diff(run.links.matrix.indptr) > 0
    gives_answers = run.options.absent == "unknown" and mode == run.modes[0]
    codes = np.select([linked, *tests], [3, 4 if gives_answers else 1, 2], 0)
    return pl.Series("reason", REASONS).gather(nullable(codes, ~defined))


def positions(run: Run, mode: str) -> pl.Series:
    return pl.Series("position", run.positions(mode), nan_to_null=True)


def entity_frame(run: Run, mode: str) -> pl.DataFrame:
    defined, points = run.spaces[mode].defined, run.map(mode)
    return pl.DataFrame(
        [
            pl.Series("ties", padded(run.outline.ties(mode), len(defined)), pl.Int32),
            pl.Series("component", run.components[mode] + 1, pl.Int32),
            positions(run, mode),
            nullable(points[:, 0].astype(np.float64), defined, "x"),
            nullable(points[:, 1].astype(np.float64), defined, "y"),
            reasons(run, mode),
        ]
    )


def vector_column(vectors: Array) -> pl.Series:
    """Null for a zero row."""
    return nullable(vectors, row_dots(vectors, vectors) > 0, "vector")


def cluster_column(numbers: Array) -> pl.Series:
    """From `Clustering.numbered`."""
    return nullable(numbers, numbers > 0, "cluster")


def summary_frame(run: Run, mode: str) -> pl.DataFrame:
    quality = run.quality(mode)
    return pl.DataFrame(
        {
            "cluster": run.clusterings[mode].numbers,
            "size": quality.sizes.astype(np.int32),
            "medoid": quality.medoids.astype(np.int32),
            "cohesion": quality.cohesions.astype(np.float64),
            "silhouette": quality.silhouettes.astype(np.float64),
            "stability": cluster_stability(run, mode),
        }
    ).fill_nan(None)


def silhouette_column(run: Run, mode: str) -> pl.Series:
    return pl.Series("silhouette", run.quality(mode).entity_silhouettes.astype(np.float64), nan_to_null=True)


def count_frame(run: Run, mode: str) -> pl.DataFrame:
    """The numbers of clusters that were tried. The one in use has a row even if it was never scored."""
    clustering = run.clusterings[mode]
    counts = sorted({*clustering.scores, clustering.count} - {0})
    frame = pl.DataFrame(
        {"clusters": counts, "score": [clustering.scores.get(count) for count in counts]},
        {"clusters": pl.Int32, "score": pl.Float64},
    )
    return frame.with_columns(chosen=pl.col("clusters") == clustering.count)


def block_frame(run: Run) -> pl.DataFrame:
    """The mean of the values as given, absent cells included, for each pair of clusters."""
    frames = []
    for relation in run.outline.relations:
        modes, means = run.sides(relation), run.block_means(relation)
        first, second = np.meshgrid(*(run.clusterings[mode].numbers for mode in modes), indexing="ij")
        frame = pl.DataFrame({"object_cluster": first.ravel(), "setting_cluster": second.ravel()})
        frames.append(
            frame.with_columns(
                mean_value=pl.Series(means.ravel(), nan_to_null=True),
                relation=pl.lit(relation.name),
                object_mode=pl.lit(modes[0]),
                setting_mode=pl.lit(modes[1]),
            )
        )
    return pl.concat(frames)


def merge_frame(run: Run, mode: str) -> pl.DataFrame:
    """The merge tree. Each side of a merge is either an entity or an earlier step."""
    tree, leaves = run.clusterings[mode].tree, run.spaces[mode].members
    tree = np.empty((0, 4)) if tree is None else tree
    columns = [pl.Series("step", np.arange(1, len(tree) + 1), pl.Int32)]
    for side, nodes in zip("ab", tree[:, :2].T.astype(np.int32), strict=True):
        is_leaf = nodes < len(leaves)
        columns.append(nullable(leaves[nodes * is_leaf].astype(np.int32), is_leaf, f"{side}_id"))
        columns.append(nullable(nodes - len(leaves) + 1, ~is_leaf, f"{side}_step"))
    return pl.DataFrame(
        [*columns, pl.Series("height", tree[:, 2]), pl.Series("size", tree[:, 3].astype(np.int32))]
    )


def neighbor_frame(found: Found, ids: pl.Series, candidates: pl.Series) -> pl.DataFrame:
    real = found.entities >= 0
    rows, places = np.nonzero(real)
    return pl.DataFrame(
        {
            "id": ids.gather(rows),
            "rank": (places + 1).astype(np.int32),
            "neighbor": candidates.gather(found.entities[real]),
            "similarity": bounded(found.similarities[real]),
        }
    )


def neighbor_lists(found: Found, defined: Array, candidates: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each entity's neighbours and their similarities as lists. Null where it is undefined."""
    real = found.entities >= 0
    starts = np.concatenate([[0], np.cumsum(real.sum(axis=1))])
    flat = candidates.gather(found.entities[real]), pl.Series(bounded(found.similarities[real]))
    neighbors, similarities = (nullable(as_lists(values, starts), defined) for values in flat)
    return neighbors.alias("neighbors"), similarities.alias("similarities")


def as_lists(values: pl.Series, starts: Array) -> pl.Series:
    """`values` cut into one list for each pair of consecutive `starts`."""
    owners = np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))
    frame = pl.DataFrame({"owner": pl.Series(owners).set_sorted(), "values": values})
    lists = frame.group_by("owner", maintain_order=True).agg("values")["values"]
    filled = np.diff(starts) > 0
    with_empty = pl.concat([lists, values.clear().implode().alias("values")])
    return with_empty.gather(np.where(filled, np.cumsum(filled) - 1, len(lists)))


def pair_column(space: Space, left: Array, right: Array) -> pl.Series:
    """Similarities of pairs of rows. Null where a row is -1 or undefined."""
    known = (left >= 0) & (right >= 0) & space.defined[left] & space.defined[right]
    values = np.zeros(len(left))
    values[known] = bounded(space.pairs(left[known], right[known]))
    return nullable(values, known, "similarity")
