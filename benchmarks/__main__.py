"""python -m benchmarks [NAME...] [--data FOLDER]: relstore beside its peers, as Markdown tables."""

import compileall
import os
import tempfile
from importlib import import_module
from pathlib import Path

import click

USUAL = (
    "groups",
    "defaults",
    "trust",
    "series",
    "dense",
    "headline",
    "middling",
    "shapes",
    "report",
    "saving",
    "lookups",
    "hybrids",
    "linkage",
    "startup",
    "ingest",
    "growth",
    "distributed",
)


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([*USUAL, "huge"]))
@click.option(
    "--data", type=click.Path(exists=True, path_type=Path), help="Real data, as docs/papers.md lays it out."
)
def main(names: tuple[str, ...], data: Path | None) -> None:
    """Run the named benchmarks, or all but `huge`, which needs 20 GB."""
    for pinned in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(pinned, None)  # before NumPy loads: they hold every contender to an older kernel
    # An installed package has its bytecode. Without this, a checkout may be compiled again in every process.
    compileall.compile_dir(Path(__file__).parent.parent / "relstore", quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        for name in names or USUAL:
            print(f"## {name}\n", flush=True)
            import_module(f"benchmarks.{name}").run(Path(scratch), data and data.resolve())


if __name__ == "__main__":
    main()
