"""One mode of a result as the charts see it: with names, attributes and a sample to draw."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from relstore._util.arrays import Array, sample_rows
from relstore._util.messages import a_few, counted, did_you_mean, printable
from relstore.errors import InputError, OptionError
from relstore.ingest.formats import from_frame
from relstore.ingest.tidy import Layout, id_text, tidy
from relstore.results import frames
from relstore.results.result import Result
from relstore.runs.run import Run

POINTS = 4000
CLUSTERS = 20  # drawn one by one; the smaller ones share a colour and a band
NAMED_UP_TO = 40
_FEWEST_PER_CLUSTER = 20
_NAME_LENGTH = 120


@dataclass(frozen=True, eq=False)
class Entities:
    result: Result
    mode: str
    attributes: pl.DataFrame | None = None  # one row for each text `id`
    named: pl.DataFrame | None = None  # `id`, and a column of names

    @classmethod
    def of(
        cls,
        result: Result,
        mode: str | None,
        attributes: pl.DataFrame | None = None,
        names: str | None = None,
    ) -> Entities:
        mode = result.mode_name(mode)
        if attributes is None:
            if names is not None:
                raise OptionError(f"{names!r} must be a column of attributes. Pass attributes=, a frame.")
            return cls(result, mode)
        facts = tidy(from_frame(attributes, "the attributes"), Layout(attributes=True, mode=mode)).frame
        facts = facts.with_columns(id=id_text(facts["id"]))
        ids = result.ids_of(mode).text
        if not facts["id"].is_in(ids.implode()).any():
            raise InputError(
                f"None of the attributes' ids ({a_few(facts['id'].head(3).to_list())}) is of mode {mode!r}, "
                f"whose ids look like {a_few(ids.head(3).to_list())}. Call the column of ids 'id'."
            )
        if names is None and "name" not in facts.columns:
            return cls(result, mode, facts)
        return cls(result, mode, facts, facts.select("id", column_of(facts, names or "name")))

    @property
    def run(self) -> Run:
        return self.result.run

    @property
    def labels(self) -> Array:
        return self.run.clusterings[self.mode].labels

    @property
    def cluster_count(self) -> int:
        return self.run.clusterings[self.mode].count

    @cached_property
    def groups(self) -> Array:
        """The labels, with the smallest clusters as one group, and then the undefined as another."""
        return np.where(self.labels < 0, len(self.group_names) - 1, np.minimum(self.labels, CLUSTERS))

    @cached_property
    def group_names(self) -> list[str]:
        rest = ["others"] if self.cluster_count > CLUSTERS else []
        return [*(str(number + 1) for number in range(min(self.cluster_count, CLUSTERS))), *rest, "none"]

    @cached_property
    def ties(self) -> Array:
        return frames.padded(self.run.outline.ties(self.mode), len(self.labels))

    @cached_property
    def positions(self) -> Array:
        """NaN where there is none."""
        return frames.positions(self.run, self.mode).to_numpy()

    @cached_property
    def sample(self) -> Array:
        """The rows to draw as points: at random, and with a few from each cluster so that none vanishes."""
        members = self.run.spaces[self.mode].members
        if len(members) <= POINTS:
            return members
        picked = []
        for group in range(len(self.group_names) - 1):
            inside = np.flatnonzero(self.groups == group)
            share = max(len(inside) * POINTS // len(members), _FEWEST_PER_CLUSTER)
            picked.append(inside[sample_rows(len(inside), share)])
        return np.sort(np.concatenate(picked))

    @property
    def sample_note(self) -> str:
        defined, notes = len(self.run.spaces[self.mode].members), []
        if len(self.sample) < defined:
            notes.append(f"A random sample of {len(self.sample):,} of {self.counted(defined)}.")
        if defined < len(self.labels):
            notes.append(f"Not drawn: {self.counted(len(self.labels) - defined)} without similarities.")
        return " ".join(notes)

    @property
    def noun(self) -> str:
        return shown(self.mode)

    def counted(self, count: int) -> str:
        return counted(count, self.noun)

    def ids(self, rows: Array) -> list[str]:
        return self.result.ids_of(self.mode).text.gather(rows).to_list()

    def names(self, rows: Array) -> list[str]:
        """Readable names, or else ids."""
        ids = self.ids(rows)
        known = (
            {}
            if self.named is None
            else dict(self.named.filter(pl.col("id").is_in(ids)).cast(pl.String).rows())
        )
        return [shown(known.get(id) or id) for id in ids]

    def facts(self, rows: Array) -> pl.DataFrame:
        """The attributes of `rows`, in their order."""
        ids = pl.DataFrame({"id": self.ids(rows)}, {"id": pl.String})
        return (
            ids if self.attributes is None else ids.join(self.attributes, "id", "left", maintain_order="left")
        )


def column_of(facts: pl.DataFrame, name: str) -> pl.Series:
    if name not in facts.columns:
        hint = did_you_mean(name, facts.columns) or f" Their columns are {a_few(facts.columns, 20)}."
        raise OptionError(f"The attributes have no column {name!r}.{hint}")
    if facts[name].dtype.is_nested() or facts[name].dtype in (pl.Binary, pl.Duration):
        raise OptionError(f"The attribute {name!r} holds {facts[name].dtype}. Choose one of text or numbers.")
    return facts[name]


def shown(text: str) -> str:
    """Short enough for a page, and without the characters that SVG cannot hold."""
    text = printable(text if len(text) <= _NAME_LENGTH else text[: _NAME_LENGTH - 1] + "…")
    return text.replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")
