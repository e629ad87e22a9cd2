"""The options of a solve."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, TypedDict

from relstore.errors import OptionError
from relstore.options.declaration import (
    ByMode,
    Choice,
    Flag,
    Id,
    Needs,
    Number,
    Option,
    TableWeights,
    Text,
    Whole,
    declared_in,
    flag,
    flag_words,
    refuse_unknown,
)
from relstore.options.layout import LayoutKeywords
from relstore.options.registry import MEASURES, METHODS

# Far beyond any use: the slowest table seen is at its limit after 3,000 plain rounds, and smoothing
# has evened out a network long before 100 hops. They turn a slip of the finger into a refusal.
MOST_ROUNDS = 100_000
MOST_HOPS = 1000
MOST_OVERLAP = 0.99  # the rest keeps the vectors, from which the groups and the map are made

_GENERALIZED = Needs("--measure generalized", lambda options: options.measure in ("auto", "generalized"))
_AT_A_ROUND = Needs("--measure auto or --rounds", lambda options: options.measure == "auto" or options.rounds)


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
        Option(
            Choice(("none", "binary", "log", "tfidf", "logtfidf", "standard")),
            "Applied to the values first.",
            default="none",
            chosen=True,
        ),
    ]
    absent: Annotated[
        str | None,
        Option(
            Choice(("zero", "unknown")),
            "Whether a cell without a value is an answer of 0, or no answer.",
            default="zero",
            chosen=True,
        ),
    ]
    weights: Annotated[
        Mapping[str, float] | None,
        Option(TableWeights(), "Weight of a relation. Repeatable.", "TABLE=W", on_dask=False),
    ]
    roles: Annotated[
        bool | None,
        Option(
            Flag(), "For a directed network: one set of groups, from links in both directions.", on_dask=False
        ),
    ]
    measure: Annotated[
        str | None,
        Option(
            Choice(MEASURES),
            "How to compare. generalized is the paper's limit.",
            default="auto",
            on_dask=("auto", "generalized"),
        ),
    ]
    rounds: Annotated[
        int | None,
        Option(
            Whole(1, MOST_ROUNDS),
            "Stop at round N, not at the limit.",
            "N",
            needs=_GENERALIZED,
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
            "Width of an early round (exact, or 80), LSA (100) or CA (20).",
            "D",
            needs=Needs(
                "--rounds, or --measure lsa or ca",
                lambda options: options.rounds or options.measure in ("auto", "lsa", "ca"),
            ),
        ),
    ]
    evidence: Annotated[
        int | Mapping[str, int] | None,
        Option(
            ByMode(Whole(0)),
            "Discount entities with fewer than N ties. Repeatable.",
            "[MODE=]N",
            needs=_AT_A_ROUND,
        ),
    ]
    overlap: Annotated[
        float | Mapping[str, float] | None,
        Option(
            ByMode(Number(0, MOST_OVERLAP)),
            "Share of the similarity that shared ties decide. Repeatable.",
            "[MODE=]W",
            on_dask=False,
            needs=_AT_A_ROUND,
        ),
    ]
    parts: Annotated[
        str | None,
        Option(
            Choice(("together", "apart")),
            "Whether disconnected parts are centred on one mean, or each on its own.",
            default="together",
            chosen=True,
            needs=_AT_A_ROUND,
        ),
    ]
    hybrid: Annotated[
        str | None,
        Option(
            Choice(("combined", "context", "smooth")),
            "How to use the links. Default: smooth, or combined where a measure is named.",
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
        str | None,
        Option(
            Choice(METHODS), "How to group.", default="kmeans", chosen=True, on_dask=("density", "kmeans")
        ),
    ]
    anchor: Annotated[
        Any, Option(Id(), "Put this entity on the positive side of position.", "ID", on_dask=False)
    ]
    top: Annotated[int | None, Option(Whole(0), "Neighbours to keep for each entity.", "K", default=10)]
    seed: Annotated[int | None, Option(Whole(0), "Seed for starts and samples.", "N", default=0)]


class SeriesKeywords(TypedDict, total=False):
    """The options that make a series of runs."""

    per: Annotated[
        str | None,
        Option(
            Choice(("time", "year", "quarter", "month", "week", "day")),
            "Solve each period of a table that has times. With time, each distinct time is a period.",
        ),
    ]
    window: Annotated[
        int | None,
        Option(Whole(1), "With --per: each run covers N periods, ending with its own.", "N", default=1),
    ]


class SolveKeywords(LayoutKeywords, RunKeywords, total=False):
    scheduler: Any  # an address, or a distributed.Client
    client: Any  # another name for scheduler


RUN_OPTIONS = declared_in(RunKeywords)
SERIES_OPTIONS = declared_in(SeriesKeywords)


class Options:
    """A value for each of `RunKeywords`, as a read-only attribute.

    >>> Options.of({"rounds": 2}).rounds
    2
    """

    __slots__ = ("__dict__", "given")
    given: frozenset[str]  # the options that were not left to their defaults

    def __init__(self, **values: Any) -> None:
        """From values that were checked before, such as a stored run's. Those of users go through `of`."""
        for name, option in RUN_OPTIONS.items():
            vars(self)[name] = option.default if values.get(name) is None else values[name]
        object.__setattr__(self, "given", frozenset(name for name in values if values[name] is not None))

    @classmethod
    def of(cls, given: Mapping[str, Any], *, has_links: bool = False) -> Options:
        """Checked options from keywords, where None means the default."""
        values = _checked(given)
        if values.keys() & {"rounds", "max_rounds"}:
            values.setdefault("measure", "generalized")
        if has_links:
            smooth = values.get("measure", "auto") == "auto" and "content_weight" not in values
            values.setdefault("hybrid", "smooth" if smooth else "combined")
        elif "hybrid" in values:
            raise OptionError("--hybrid needs links between the objects. Name a link table with --links.")
        options = cls(**values)
        for name, value in values.items():
            needs = RUN_OPTIONS[name].needs
            if needs and value != RUN_OPTIONS[name].default and not needs.met(options):
                raise OptionError(
                    f"{flag(name)} applies only to {needs.words}. Add that, or leave out {flag(name)}."
                )
        return options

    def replace(self, **changes: Any) -> Options:
        """These options with some changed. None goes back to the default."""
        given = {name: vars(self)[name] for name in self.given}
        return Options(**given | dict.fromkeys(changes) | _checked(changes))

    @property
    def is_limit(self) -> bool:
        return self.measure == "generalized" and self.rounds is None

    def for_mode(self, name: str, mode: str) -> float:
        """One mode's value of an option that may differ by mode. 0 where it has none."""
        value = vars(self)[name]
        return (value.get(mode) if isinstance(value, Mapping) else value) or 0

    @property
    def centering(self) -> str:
        """Whose mean each half round takes away: the `whole` mode's, each of its `parts`' own, or `none`."""
        if self.absent == "unknown" and self.measure == "generalized":
            return "none"
        return "parts" if self.parts == "apart" else "whole"

    def as_flags(self) -> list[str]:
        """The words of a command line that gives these options."""
        given = {name: value for name, value in self.as_dict().items() if value != RUN_OPTIONS[name].default}
        if self.rounds:
            given.pop("measure", None)  # --rounds says as much, and the name alone stands for the limit
        return flag_words(given)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Options, **{name: vars(self)[name] for name in self.given}), ()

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
    refuse_unknown(given, RUN_OPTIONS)
    return {
        name: RUN_OPTIONS[name].kind.checked(name, value)
        for name, value in given.items()
        if value is not None
    }
