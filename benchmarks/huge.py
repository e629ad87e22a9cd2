"""A hundred million ties beside ten million."""

from pathlib import Path

from benchmarks.measuring import table
from benchmarks.scale import solve


def run(scratch: Path, data: Path | None) -> None:
    small, large = (solve(scratch / "huge.duckdb", times) for times in (1, 10))
    rows = []
    for step, before, after in zip(
        ("`ingest`", "`solve`", "Both"),
        (*small, small[0] + small[1]),
        (*large, large[0] + large[1]),
        strict=True,
    ):
        rows.append(
            [
                step,
                before,
                after,
                f"{after.seconds / before.seconds:.1f}×, {after.megabytes / before.megabytes:.1f}×",
            ]
        )
    table(["Step", "10M ties, 1M objects", "100M ties, 10M objects", "Growth"], rows)
