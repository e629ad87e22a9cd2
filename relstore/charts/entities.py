"""One mode of a result as the charts see it: with names, attributes and a sample to draw."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from relstore._util.arrays import Array, sample_rows
from relstore._util.messages import a_few, counted, did_you_mean, plural, printable, shortened
from relstore.errors import InputError, OptionError
from relstore.ingest.formats import from_frame
from relstore.ingest.tidy import Layout, id_text, tidy
from relstore.results.nouns import noun_of
from relstore.results.result import Result
from relstore.runs.run import Run

CLUSTERS = 20  # drawn one by one; the smaller ones share a colour and a band
NAMED_UP_TO = 40  # entities, whose names then all fit a chart
_FEWEST_PER_CLUSTER = 20  # in a sample, so that no cluster vanishes
NAME_LENGTH = 160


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
        if names == "id" or (names is None and "name" not in facts.columns):
            return cls(result, mode, facts)
        return cls(result, mode, facts, facts.select("id", column_of(facts, names or "name")))

    @property
    def run(self) -> Run:
        return self.result.run

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def frame(self) -> pl.DataFrame:
        """The view `entities`."""
        return self.result.entities(self.mode)

    @cached_property
    def numbers(self) -> Array:
        """Each entity's cluster number, or 0 for none."""
        return self.result.clusters(self.mode)["cluster"].fill_null(0).to_numpy()

    @cached_property
    def sizes(self) -> dict[int, int]:
        """By cluster number, in order. In a series the numbers have gaps, and need not go by size."""
        return {
            number: size for number, size in enumerate(np.bincount(self.numbers).tolist()) if number and size
        }

    @cached_property
    def drawn_numbers(self) -> list[int]:
        """The largest clusters, in order of number."""
        return sorted(sorted(self.sizes, key=lambda number: -self.sizes[number])[:CLUSTERS])

    @cached_property
    def band_names(self) -> list[str]:
        """A band is a large cluster, or all the small ones. The last is for the entities without a cluster."""
        return [*map(str, self.drawn_numbers), *["others"] * (len(self.sizes) > CLUSTERS), "none"]

    def band_of(self, numbers: Array) -> Array:
        bands = np.full(max(self.sizes, default=0) + 1, CLUSTERS)
        bands[0], bands[self.drawn_numbers] = len(self.band_names) - 1, range(len(self.drawn_numbers))
        return bands[numbers]

    @cached_property
    def bands(self) -> Array:
        return self.band_of(self.numbers)

    @property
    def ties(self) -> Array:
        return self.frame["ties"].to_numpy()

    @cached_property
    def positions(self) -> Array:
        """NaN where there is none."""
        return self.frame["position"].to_numpy()

    @cached_property
    def likeness(self) -> Array:
        """How typical each is of its cluster."""
        return self.run.likeness(self.mode)

    def sample(self, most: int) -> Array:
        """About `most` of the rows that have similarities: at random, with a few from every cluster."""
        members = self.run.spaces[self.mode].members
        if len(members) <= most:
            return members
        picked = []
        for band in range(len(self.band_names) - 1):
            inside = np.flatnonzero(self.bands == band)
            share = max(len(inside) * most // len(members), _FEWEST_PER_CLUSTER)
            picked.append(inside[sample_rows(len(inside), share)])
        return np.sort(np.concatenate(picked))

    def sample_note(self, drawn: int) -> str:
        defined, notes = len(self.run.spaces[self.mode].members), []
        if drawn < defined:
            notes.append(f"A random sample of {drawn:,} of {self.counted(defined)}.")
        if defined < len(self):
            notes.append(f"Not drawn: {self.counted(len(self) - defined)} without similarities.")
        return " ".join(notes)

    @cached_property
    def noun(self) -> str:
        return shown(noun_of(self.result.inputs, self.mode))

    @property
    def nouns(self) -> str:
        return plural(self.noun)

    def counted(self, count: int) -> str:
        return counted(count, self.noun)

    @property
    def ids(self) -> pl.Series:
        return self.result.ids_of(self.mode).text

    @cached_property
    def given_names(self) -> pl.Series:
        """Null where there is none."""
        if self.named is None:
            return self.ids.clear(len(self))
        return self._aligned(self.named).to_series().cast(pl.String).str.strip_chars().replace("", None)

    def names(self, rows: Array) -> list[str]:
        """Readable names, or else ids."""
        return [shown(name) for name in self.given_names.gather(rows).fill_null(self.ids.gather(rows))]

    @cached_property
    def facts(self) -> pl.DataFrame:
        """The attributes, with a row for each entity and without the ids."""
        return pl.DataFrame() if self.attributes is None else self._aligned(self.attributes)

    def _aligned(self, frame: pl.DataFrame) -> pl.DataFrame:
        return self.ids.to_frame("id").join(frame, "id", "left", maintain_order="left").drop("id")


def column_of(facts: pl.DataFrame, name: str) -> pl.Series:
    if name not in facts.columns:
        hint = did_you_mean(name, facts.columns) or f" Their columns are {a_few(facts.columns, 20)}."
        raise OptionError(f"The attributes have no column {name!r}.{hint}")
    if facts[name].dtype.is_nested() or facts[name].dtype in (pl.Binary, pl.Duration):
        raise OptionError(f"The attribute {name!r} holds {facts[name].dtype}. Choose one of text or numbers.")
    return facts[name]


def shown(text: str) -> str:
    """Short enough for a page, and without the characters that SVG cannot hold."""
    text = printable(shortened(text, NAME_LENGTH))
    return text.replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")
