"""Content and links on a million objects."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import relstore
from benchmarks import planted
from benchmarks.headline import OBJECTS, solved_store
from benchmarks.measuring import command, table


def rows(scratch: Path) -> Iterator[list[object]]:
    store = Path(shutil.copy(solved_store(scratch), scratch / "linked.duckdb"))
    relstore.open(store).ingest(planted.links(5_000_000, OBJECTS, planted.GROUPS), name="friends")
    for hybrid in ("combined", "smooth"):
        cost = command(store, "solve", "--links", "friends", "--hybrid", hybrid)
        recall = relstore.open(store).query("select recall from runs").item()
        yield [f"`solve --links friends --hybrid {hybrid}`", cost, f"{recall:.3f}"]


def run(scratch: Path, data: Path | None) -> None:
    table(["1M objects, 10M ties, 5M links", "Cost", "Recall"], rows(scratch))
