"""Traits, typical members and assessments as frames."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import polars as pl

from relstore.network.numbering import Ids
from relstore.runs.run import Run
from relstore.trust.significance import Significance
from relstore.trust.traits import Trait
from relstore.trust.typical import typical_members

_TRAIT_TYPES = (pl.Int32, pl.Int32, pl.String, pl.Int32, *[pl.Float64] * 4, pl.String)
_SIGNIFICANCE_TYPES = (pl.String, *[pl.Float64] * 3, pl.Int32, pl.String, pl.String)
ENTITY_COLUMNS = ("stability", "position_low", "position_high")


def trait_frame(run: Run, mode: str, ids: Mapping[str, Ids]) -> pl.DataFrame:
    """Traits are named by their ids as text, because they may come from several modes."""
    traits = run.description(mode).traits
    frame = pl.DataFrame(traits, schema=dict(zip(Trait._fields, _TRAIT_TYPES, strict=True)), orient="row")
    names = [ids[trait.trait_mode].text[trait.trait] for trait in traits]
    numbers = run.clusterings[mode].numbered(frame["cluster"].to_numpy())
    return frame.with_columns(
        cluster=pl.Series(numbers, dtype=pl.Int32), trait=pl.Series(names, dtype=pl.String)
    )


def typical_frame(run: Run, mode: str, ids: pl.Series, top: int) -> pl.DataFrame:
    clustering = run.clusterings[mode]
    members = typical_members(run.likeness(mode), clustering.labels, top)
    numbers = pl.Series(clustering.numbered()[members], dtype=pl.Int32)
    frame = pl.DataFrame({"cluster": numbers, "id": ids.gather(members)})
    rank = pl.int_range(1, pl.len() + 1, dtype=pl.Int32).over("cluster")
    return frame.select("cluster", rank.alias("rank"), "id")


def significance_frame(run: Run, mode: str) -> pl.DataFrame:
    rows = [run.assessments[mode].significance] if mode in run.assessments else []
    schema = dict(zip(Significance._fields, _SIGNIFICANCE_TYPES, strict=True))
    return pl.DataFrame(rows, schema=schema, orient="row")


def entity_columns(run: Run, mode: str) -> list[pl.Series]:
    """Null until the mode is assessed. Rounded as the store keeps them."""
    size = len(run.clusterings[mode].labels)
    return [_column(run, mode, name, size).cast(pl.Float32).cast(pl.Float64) for name in ENTITY_COLUMNS]


def cluster_stability(run: Run, mode: str) -> pl.Series:
    return _column(run, mode, "cluster_stability", run.clusterings[mode].count).alias("stability")


def _column(run: Run, mode: str, name: str, size: int) -> pl.Series:
    values = getattr(run.assessments[mode], name) if mode in run.assessments else np.full(size, np.nan)
    return pl.Series(name, values, nan_to_null=True)
