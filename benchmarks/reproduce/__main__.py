"""python -m benchmarks.reproduce OUT [--data FOLDER] [--quick] [--only NAME]..."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name

import click
import polars as pl

import relstore
from benchmarks.reproduce.study import Study

_MODULES = {
    "kovacs_data": ("women", "senate", "senates"),
    "kovacs_models": ("parties", "loyalty", "ring", "groups"),
    "witsenburg": ("documents", "grid", "cora"),
    "quality": ("networks",),
}
_EXPERIMENTS = {
    name: f"benchmarks.reproduce.{module}:{name}" for module, names in _MODULES.items() for name in names
}


@click.command()
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder of real data, laid out as in docs/papers.md. What is absent is skipped.",
)
@click.option("--quick", is_flag=True, help="Two draws each, and a small, coarse grid.")
@click.option(
    "--only", multiple=True, type=click.Choice(list(_EXPERIMENTS)), help="Repeatable. Default: all."
)
def main(out: Path, data: Path | None, quick: bool, only: tuple[str, ...]) -> None:
    """Run the experiments of both papers. Tables are printed, and saved in OUT beside the figures."""
    if not find_spec("matplotlib"):
        raise click.ClickException("The figures need Matplotlib. Run: pip install '.[reproduce]'")
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise click.ClickException(f"Could not create {str(out)!r}: {error.strerror}.") from error
    for name in only or _EXPERIMENTS:
        try:
            resolve_name(_EXPERIMENTS[name])(Study(out, data, quick))
        except (relstore.RelstoreError, pl.exceptions.ColumnNotFoundError) as error:
            reason = str(error).splitlines()[0]
            raise click.ClickException(f"In {name}: {reason} (docs/papers.md lists the files.)") from error


if __name__ == "__main__":
    main()
