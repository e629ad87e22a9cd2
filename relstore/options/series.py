"""The options that make a series of runs. Those of each run are in `solve`."""

from typing import Annotated, TypedDict

from relstore.options.declaration import Choice, Option, Whole, declared_in


class SeriesKeywords(TypedDict, total=False):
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


SERIES_OPTIONS = declared_in(SeriesKeywords)
