"""Tables whose shape is hard for an iterative solver or an index, each beside a random one with as many ties."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import planted
from benchmarks.measuring import command, duration, table

SOLVES = ("", "--measure generalized", "--rounds 2")


def _ties(objects: np.ndarray, settings: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame({"object": objects, "setting": settings}).unique(maintain_order=True)


def random_ties(ties: int, objects: int, settings: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    return _ties(random.integers(objects, size=2 * ties), random.integers(settings, size=2 * ties)).head(ties)


def random_links(count: int, nodes: int) -> pl.DataFrame:
    pairs = random_ties(3 * count, nodes, nodes).filter(pl.col("object") < pl.col("setting"))
    return pairs.head(count).rename({"object": "source", "setting": "target"})


def small_parts(objects: int) -> pl.DataFrame:
    """Parts of four objects, each of which draws two of its part's three settings."""
    owners = np.arange(objects).repeat(2)
    return _ties(owners, owners // 4 * 3 + np.random.default_rng(0).integers(3, size=len(owners)))


def own_and_common(objects: int) -> pl.DataFrame:
    return _ties(np.tile(np.arange(objects), 2), np.append(np.arange(objects), np.full(objects, objects)))


def chain(objects: int, closed: bool = False) -> pl.DataFrame:
    own = np.arange(objects)
    return _ties(np.tile(own, 2), np.append(own, (own + 1) % (objects + (not closed))))


def grid(side: int) -> pl.DataFrame:
    nodes = np.arange(side * side).reshape(side, side)
    return pl.DataFrame(
        {"source": np.append(nodes[:, :-1], nodes[:-1]), "target": np.append(nodes[:, 1:], nodes[1:])}
    )


def nearly_a_tree(nodes: int) -> pl.DataFrame:
    children = np.arange(1, nodes)
    parents = np.random.default_rng(0).integers(children)
    tree = pl.DataFrame({"source": parents, "target": children})
    return pl.concat([tree, random_links(nodes // 100, nodes)]).unique(maintain_order=True)


def cases() -> Iterator[tuple[str, pl.DataFrame, pl.DataFrame | None, tuple[str, ...]]]:
    """A name, the ties, any links between the objects, and the options to try."""
    yield "2,700 objects in parts of four", small_parts(2700), None, SOLVES
    yield "2,000 objects with one own setting and one common", own_and_common(2000), None, SOLVES
    yield "A chain of 2,400 objects", chain(2400), None, SOLVES
    yield "A grid of 20,000 nodes", grid(141), None, SOLVES
    yield "Nearly a tree, of 20,000 nodes", nearly_a_tree(20_000), None, SOLVES
    yield "50,000 objects, 2,000 settings", planted.ties(500_000, 50_000, 2000), None, SOLVES
    yield "1,900 objects, 17,600 settings", planted.ties(93_000, 1900, 17_600), None, SOLVES
    yield "A ring of 20,000 objects", chain(20_000, closed=True), None, ("--measure lsa",)
    hybrids = tuple(f"--links links {solve}" for solve in ("", "--measure generalized --hybrid combined"))
    yield (
        "40,000 objects in parts of four, with links",
        small_parts(40_000),
        random_links(80_000, 40_000),
        hybrids,
    )


def rows(scratch: Path) -> Iterator[list[str]]:
    def stored(name: str, ties: pl.DataFrame, links: pl.DataFrame | None) -> Path:
        store = scratch / f"{name}.duckdb"
        store.unlink(missing_ok=True)
        for kind, frame in {"ties": ties, "links": links}.items():
            if frame is not None:
                frame.write_parquet(scratch / f"{kind}.parquet")
                command(store, "ingest", scratch / f"{kind}.parquet")
        return store

    def seconds(store: Path, options: str) -> float:
        copy = shutil.copy(store, scratch / "solved.duckdb")
        return command(copy, "solve", "ties", *options.split()).seconds

    for name, ties, links, solves in cases():
        # Ten ties to an object and twenty to a setting, or ten links to a node.
        count, objects = ties.height, ties.height // 10
        ordinary = (
            random_links(count, count // 5) if "source" in ties else random_ties(count, objects, count // 20)
        )
        stores = (
            stored("shape", ties, links),
            stored("random", ordinary, None if links is None else random_links(links.height, objects)),
        )
        for options in solves:
            own, usual = (seconds(store, options) for store in stores)
            shown = f"`{options.strip()}`" if options else "None"
            yield [name, f"{count:,}", shown, duration(own), duration(usual), f"{own / usual:.1f}"]


def run(scratch: Path, data: Path | None) -> None:
    table(["Shape", "Ties", "Options", "`solve`", "On a random table", "Ratio"], rows(scratch))
