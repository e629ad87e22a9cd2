"""The options of a solve."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, TypedDict

from relstore._util.messages import did_you_mean
from relstore.errors import OptionError
from relstore.options.declaration import (
    Choice,
    Needs,
    Number,
    Option,
    TableWeights,
    Text,
    Whole,
    declared_in,
    flag,
)
from relstore.options.layout import LayoutKeywords
from relstore.options.registry import MEASURES, METHODS

# Far beyond any use: the slowest table seen is at its limit after 3,000 plain rounds, and smoothing
# has evened out a network long before 100 hops. They turn a slip of the finger into a refusal.
MOST_ROUNDS = 100_000
MOST_HOPS = 1000


class RunKeywords(TypedDict, total=False):
    """The options that decide a run's results, and that `runs.parameters` records. None is the default."""

    where: Annotated[
        str | None, Option(Text(), "Use only the rows that meet this condition.", "SQL", on_dask=False)
    ]
    min_ties: Annotated[
        int | None, Option(Whole(0), "Leave out entities with fewer ties.", "N", default=0, on_dask=False)
    ]
    weighting: Annotated[
        str | None,
        Option(Choice(("none", "binary", "log", "tfidf")), "Applied to the values first.", default="none"),
    ]
    weights: Annotated[
        Mapping[str, float] | None,
        Option(TableWeights(), "Weight of a relation. Repeatable.", "TABLE=W", on_dask=False),
    ]
    measure: Annotated[
        str | None,
        Option(Choice(MEASURES), "How to compare.", default="generalized", on_dask=("generalized",)),
    ]
    rounds: Annotated[
        int | None,
        Option(
            Whole(1, MOST_ROUNDS),
            "Stop at round N, not at the limit. 2 gives the best neighbours.",
            "N",
            needs=Needs("--measure generalized", lambda options: options.measure == "generalized"),
        ),
    ]
    max_rounds: Annotated[
        int | None,
        Option(
            Whole(1, MOST_ROUNDS),
            "Give up on the limit after N rounds. Default: 3000.",
            "N",
            needs=Needs("the limit of --measure generalized", lambda options: options.is_limit),
        ),
    ]
    dimensions: Annotated[
        int | None,
        Option(
            Whole(1),
            "Width of an early round (exact, or 80) or of LSA (100).",
            "D",
            needs=Needs(
                "--rounds or --measure lsa", lambda options: options.rounds or options.measure == "lsa"
            ),
        ),
    ]
    hybrid: Annotated[
        str | None,
        Option(
            Choice(("combined", "context", "smooth")),
            "How to use the links. Default: combined.",
            on_dask=False,
        ),
    ]
    content_weight: Annotated[
        float | None,
        Option(
            Number(0, 1),
            "Share of content in combined. Default: 0.5.",
            "C",
            needs=Needs("--links with --hybrid combined", lambda options: options.hybrid == "combined"),
        ),
    ]
    hops: Annotated[
        int | None,
        Option(
            Whole(0, MOST_HOPS),
            "Depth of smooth. Default: from the data.",
            "N",
            needs=Needs("--links with --hybrid smooth", lambda options: options.hybrid == "smooth"),
        ),
    ]
    clusters: Annotated[int | None, Option(Whole(1), "Number of groups. Default: from the data.", "K")]
    method: Annotated[
        str | None, Option(Choice(METHODS), "How to group.", default="kmeans", on_dask=("kmeans",))
    ]
    top: Annotated[int | None, Option(Whole(0), "Neighbours to keep for each entity.", "K", default=10)]
    seed: Annotated[int | None, Option(Whole(0), "Seed for starts and samples.", "N", default=0)]


class SolveKeywords(LayoutKeywords, RunKeywords, total=False):
    scheduler: Any  # an address, or a distributed.Client
    client: Any  # another name for scheduler


RUN_OPTIONS = declared_in(RunKeywords)


class Options:
    """A value for each of `RunKeywords`, as a read-only attribute.

    >>> Options.of({"rounds": 2}).rounds
    2
    """

    def __init__(self, **values: Any) -> None:
        """From values that were checked before, such as a stored run's. Those of users go through `of`."""
        for name, option in RUN_OPTIONS.items():
            vars(self)[name] = option.default if values.get(name) is None else values[name]

    @classmethod
    def of(cls, given: Mapping[str, Any], *, has_links: bool = False) -> Options:
        """Checked options from keywords, where None means the default."""
        values = _checked(given)
        if has_links:
            values.setdefault("hybrid", "combined")
        elif "hybrid" in values:
            raise OptionError("--hybrid needs links between the objects. Name a link table with --links.")
        options = cls(**values)
        for name in values:
            needs = RUN_OPTIONS[name].needs
            if needs and not needs.met(options):
                raise OptionError(
                    f"{flag(name)} applies only to {needs.words}. Add that, or leave out {flag(name)}."
                )
        return options

    def replace(self, **changes: Any) -> Options:
        """These options with some changed. None goes back to the default."""
        return Options(**vars(self) | dict.fromkeys(changes) | _checked(changes))

    @property
    def is_limit(self) -> bool:
        return self.measure == "generalized" and self.rounds is None

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    def __getattr__(self, name: str) -> Any:
        """Tells type checkers that the attributes come from `RunKeywords`."""
        raise AttributeError(f"There is no option {name!r}.")

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("Options are read-only. Use replace().")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Options) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return f"Options({', '.join(f'{name}={value!r}' for name, value in self.as_dict().items())})"


def _checked(given: Mapping[str, Any]) -> dict[str, Any]:
    for name in given.keys() - RUN_OPTIONS.keys():
        raise OptionError(f"There is no option {name!r}.{did_you_mean(name, RUN_OPTIONS)}")
    return {
        name: RUN_OPTIONS[name].kind.checked(name, value)
        for name, value in given.items()
        if value is not None
    }
