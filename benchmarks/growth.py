"""Every command, measure, method, expression and view, on one table and on one ten times as large."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

import relstore
from benchmarks import planted
from benchmarks.measuring import command, duration, seconds, table
from relstore.options.registry import MEASURES, METHODS
from relstore.storage.migration import VIEWS

OBJECTS = (10_000, 100_000)
HYBRIDS = ("smooth", "combined", "context")


def timings(folder: Path, objects: int) -> Iterator[tuple[str, float]]:
    folder.mkdir()
    path, ties = folder / "growth.duckdb", planted.ties(10 * objects, objects, objects // 10)
    links, store, (a, b) = planted.links(5 * objects, objects), relstore.open(path), ties["object"][:2]
    ties.write_parquet(folder / "ties.parquet")
    ties.head(1000).with_columns(object="new " + pl.col("object")).write_parquet(folder / "new.parquet")
    store.ingest(planted.labels(objects, 8), name="labels", attributes=True)
    commands = [
        f"ingest {folder}/ties.parquet", "solve", "cluster", f"similar {a}", f"explain {a} {b}",
        "evaluate labels.label", "query select(1)", f"export neighbors {folder}/out.parquet",
        f"report {folder}/out.html", "info", "describe", f"place {folder}/new.parquet", "assess",
    ]  # fmt: skip
    for line in commands:
        yield f"`relstore {line.split()[0]}`", command(path, *line.split()).seconds

    for view in VIEWS:
        where = f"where a = '{a}'" if view == "similarities" else ""
        yield (
            f"View `{view}`{', one against all' if where else ''}",
            seconds(partial(store.query, f"from {view} {where}"), 2),
        )

    result, ids = store.result(), pl.col("object")
    pairs = ties.with_columns(other=ids.reverse())
    for name in ("cluster", "neighbors", "position", "vector"):
        yield (
            f"`rel.{name}`, a row per tie",
            seconds(partial(pairs.select, getattr(ids.rel, name)(result)), 2),
        )
    yield (
        "`rel.similarity`, a row per tie",
        seconds(partial(pairs.select, ids.rel.similarity("other", result)), 2),
    )
    yield (
        "`rel.cluster` that solves",
        seconds(partial(ties.select, pl.struct("object", "setting").rel.cluster())),
    )
    yield (
        "`place`, 100 objects",
        seconds(partial(result.place, ties.filter(ids.is_in(result.ids()[:100].implode())))),
    )
    for method in METHODS:
        yield f"Method `{method}`", seconds(partial(result.cluster, method=method, clusters=8, mode="object"))

    store.ingest(links, name="links")
    solves = {f"Measure `{measure}`": {"measure": measure} for measure in MEASURES}
    solves["Round 2, 100 dimensions"] = {"rounds": 2, "dimensions": 100}
    solves |= {f"Hybrid `{hybrid}`": {"links": "links", "hybrid": hybrid} for hybrid in HYBRIDS}
    solves["Hybrid `combined` of `cosine`"] = {"links": "links", "measure": "cosine", "hybrid": "combined"}
    for name, options in solves.items():
        yield f"{name}, solved and stored", seconds(partial(store.solve, **options))
        if name.endswith("`cosine`"):
            yield (
                f"{name}, one against all in SQL",
                seconds(partial(store.query, f"from similarities where a = '{a}'")),
            )
    yield "`relstore drop`", command(path, "drop", "default").seconds


def run(scratch: Path, data: Path | None) -> None:
    both = zip(*(timings(scratch / f"growth{objects}", objects) for objects in OBJECTS), strict=True)
    rows = (
        [name, duration(small), duration(large), f"{large / small:.1f}×"]
        for (name, small), (_, large) in both
    )
    table(["What", *(f"{objects:,} objects" for objects in OBJECTS), "Growth"], rows)
