"""Where the experiments find their data and leave their tables and figures."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import polars as pl

import relstore
from relstore.exports.views import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Study:
    out: Path
    data: Path | None
    quick: bool

    def draws(self, full: int) -> range:
        """The seeds to average over."""
        return range(min(full, 2) if self.quick else full)

    def read(self, folder: str, *names: str) -> list[pl.DataFrame] | None:
        """The files of one data set, or None and a note if any is absent."""
        paths = [Path(self.data or "", folder, f"{name}.parquet") for name in names]
        absent = [str(path) for path in paths if not path.is_file()]
        if self.data is None or absent:
            why = "it needs --data" if self.data is None else f"there is no {absent[0]}"
            click.echo(f"Skipped {folder}: {why}.", err=True)
            return None
        return [_parquet(path) for path in paths]

    def table(self, name: str, title: str, rows: list[dict[str, Any]], *, show: bool = True) -> None:
        if not rows:
            return
        frame = pl.DataFrame(rows, infer_schema_length=None)
        with replacing(self.out / f"{name}.csv") as draft:
            frame.write_csv(draft, float_precision=4)
        if show:
            lines = [frame.columns, ["---"] * frame.width, *(map(_cell, row) for row in frame.rows())]
            click.echo("\n".join([f"## {title}\n", *(f"| {' | '.join(line)} |" for line in lines), ""]))

    def figure(self, name: str, figure: Figure) -> None:
        with replacing(self.out / f"{name}.png") as draft:
            figure.savefig(draft, dpi=80)


def scores(result: relstore.Result, labels: pl.DataFrame) -> dict[str, Any]:
    return result.evaluate(labels).row(0, named=True)


def beside(result: relstore.Result, facts: pl.DataFrame) -> pl.DataFrame:
    """The entities, in the order of `matrix()`, with their clusters and the facts about them."""
    entities = result.entities().with_columns(result.clusters()["cluster"])
    return entities.join(facts, how="left", left_on="id", right_on=facts.columns[0], maintain_order="left")


def _parquet(path: Path) -> pl.DataFrame:
    try:
        return pl.read_parquet(path)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise relstore.InputError(f"Could not read {str(path)!r} as Parquet: {error}") from error


def _cell(value: object) -> str:
    return f"{value:.3f}" if isinstance(value, float) else "" if value is None else str(value)
