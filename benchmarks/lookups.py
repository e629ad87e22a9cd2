"""Questions put to a default run of a million objects, beside what one would write by hand."""

from pathlib import Path

import duckdb
import numpy as np
import polars as pl

import relstore
from benchmarks.headline import solved_store
from benchmarks.measuring import duration, seconds, table


def run(scratch: Path, data: Path | None) -> None:
    store = solved_store(scratch)
    result = relstore.open(store).result()
    ids, vectors = result.ids(), result.embeddings()["vector"].to_numpy()
    random, rows = np.random.default_rng(0), pl.int_range(len(ids), eager=True)
    pairs = pl.DataFrame({side: ids.gather(random.integers(len(ids), size=1_000_000)) for side in "ab"})

    def by_hand() -> np.ndarray:
        a, b = (column.to_numpy() for column in pairs.select(pl.all().replace_strict(ids, rows)))
        return np.einsum("ij,ij->i", vectors[a], vectors[b])

    def first_use() -> float:
        fresh = relstore.open(store).result()
        return seconds(lambda: pairs.select(pl.col("a").rel.similarity("b", fresh)))

    def in_sql(sql: str) -> float:
        return seconds(lambda: connection.execute(sql).fetchall(), 9)

    hand, scored = seconds(by_hand, 3), pl.col("a").rel.similarity("b", result)
    first = min(first_use() for _ in range(3))
    one, best = ids[len(ids) // 2], "order by 2 desc limit 10"
    with duckdb.connect(store, read_only=True) as connection:
        scan = in_sql(
            f"select id, list_dot_product(vector, {vectors[0].tolist()}::float[]) from embeddings {best}"
        )
        against_all = in_sql(f"select b, similarity from similarities where a = '{one}' {best}")
        nearest = in_sql(f"select * from neighbors where id = '{one}'")
    lookup = "`replace_strict`, then NumPy"
    compared = [
        ("1M pairs by `rel.similarity`, first use of a result", first, lookup, hand),
        ("The same, from then on", seconds(lambda: pairs.select(scored), 3), lookup, hand),
        (
            "The same, streaming",
            seconds(lambda: pairs.lazy().select(scored).collect(engine="streaming"), 3),
            lookup,
            hand,
        ),
        ("One against all, through `similarities`", against_all, "A bare scan of the vectors", scan),
        ("One entity's `neighbors`", nearest, "A bare scan of the vectors", scan),
    ]
    lines = [
        [name, duration(ours), peer, duration(theirs), f"{ours / theirs:.2f}"]
        for name, ours, peer, theirs in compared
    ]
    table(["Question", "relstore", "Peer", "Its time", "Ratio"], lines)
