"""A chart is a Vega-Lite specification, which the page, a notebook and a file all draw.

Users' text goes only into data, parameters and titles, never into a field name or an expression.
"""

from __future__ import annotations

import os
import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unicodedata import east_asian_width

import numpy as np

from relstore._util.arrays import Array
from relstore._util.replacing import format_of, replacing
from relstore.errors import OptionError

Spec = dict[str, Any]

WIDTH = 600  # points, about the width of a journal's page
_LABEL = 26  # letters
_TITLE_LINE, _NOTE_LINE = 72, 110  # letters that fit that width
_LARGEST_SCALE = 20
INK, MUTED, GREY = "#1c1f23", "#5c636b", "#a9afb6"
FAR_ENDS = {"x2": {"field": "x2"}, "y2": {"field": "y2"}}
_STYLE = {
    "font": "Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "mark": {"aria": False},
    "axis": {
        "labelFontSize": 12,
        "labelColor": MUTED,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "titleColor": MUTED,
        "titlePadding": 8,
        "gridColor": "#e9ebed",
        "domainColor": GREY,
        "tickColor": GREY,
        "labelLimit": 0,
        "labelSeparation": 6,
    },
    "legend": {
        "orient": "bottom",
        "labelFontSize": 12,
        "titleFontSize": 12,
        "symbolOpacity": 1,
        "labelLimit": 0,
        "titleLimit": 0,
        "offset": 12,
    },
    "title": {
        "anchor": "start",
        "frame": "bounds",
        "fontSize": 16,
        "color": INK,
        "subtitleFontSize": 11.5,
        "subtitleColor": MUTED,
        "subtitlePadding": 6,
        "subtitleLineHeight": 15,
        "offset": 14,
    },
}


class NothingToDraw(OptionError):
    """The run has no such picture. The report leaves it out."""


@dataclass(frozen=True, repr=False)
class Chart:
    """A figure with its title and notes. It shows itself in a notebook, and `save` writes it to a file."""

    drawing: Spec
    title: str
    guide: str  # how to read it
    note: str = ""  # what was sampled, merged or left out
    anchors: Spec = field(default_factory=dict)  # where the report marks its selection: see marking.py

    @property
    def spec(self) -> Spec:
        """The whole Vega-Lite specification, with its data."""
        notes = [line for text in (self.guide, self.note) for line in textwrap.wrap(text, _NOTE_LINE)]
        return {
            "width": WIDTH,
            "padding": 8,
            "background": "white",
            "config": _STYLE,
            "description": self.title,
            "title": {"text": textwrap.wrap(self.title, _TITLE_LINE), "subtitle": notes},
            **self.drawing,
        }

    def save(self, file: str | os.PathLike[str], *, scale: float = 3) -> None:
        """Write SVG, PNG or PDF, by the file's extension. A PNG has `scale` pixels to the point."""
        file = Path(file).expanduser()
        if not 0 < scale <= _LARGEST_SCALE:
            raise OptionError(f"scale is {scale!r}, but must be above 0 and at most {_LARGEST_SCALE}.")
        format_of(file, ".svg", ".png", ".pdf")
        with replacing(file) as draft:
            draft.write_bytes(self._image(draft.suffix, scale))

    def _image(self, suffix: str, scale: float) -> bytes:
        import vl_convert

        if suffix == ".png":
            return vl_convert.vegalite_to_png(self.spec, scale=scale)
        if suffix == ".pdf":
            return vl_convert.vegalite_to_pdf(self.spec)
        return vl_convert.vegalite_to_svg(self.spec).encode()

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, Any]:
        """Interactive where the notebook draws Vega-Lite, and a still picture elsewhere."""
        return {
            "application/vnd.vegalite.v5+json": self.spec,
            "image/svg+xml": self._image(".svg", 1).decode(),
        }

    def __repr__(self) -> str:
        return f"Chart({self.title!r})"


def records(**columns: Any) -> list[Spec]:
    lists = [short(each) if isinstance(each, np.ndarray) else each for each in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def short(values: Array) -> list[Any]:
    """Numbers to the four digits that a picture can use."""
    return [float(f"{value:.4g}") for value in values] if values.dtype.kind == "f" else values.tolist()


def brief(value: float) -> str:
    """About two digits, and a true minus sign."""
    size = abs(value)
    return "−" * bool(value < 0) + (f"{size:,.0f}" if 10 <= size < 1e6 else f"{size:.2g}")


def clipped(text: str, most: int = _LABEL) -> str:
    """Cut to fit beside an axis or a point. Vega's own limits are off, as they cut an emoji in half and fail."""
    widths = np.cumsum([2 if east_asian_width(letter) in "WF" else 1 for letter in text])
    return text if not text or widths[-1] <= most else text[: np.searchsorted(widths, most)].rstrip() + "…"


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def parameters(**values: Any) -> list[Spec]:
    return [{"name": name, "value": value} for name, value in values.items()]


def quantity(name: str, **more: Any) -> Spec:
    return {"field": name, "type": "quantitative", **more}


def band_axis(channel: str, count: int, names: str, at: list[float] | None = None, **axis: Any) -> Spec:
    """A scale of `count` bands, one unit each, whose ticks read the parameter `names`."""
    ticks = [band + 0.5 for band in range(count)] if at is None else at
    labels = {"values": ticks, "labelExpr": f"{names}[floor(datum.value)]", "labelOverlap": "greedy"}
    return quantity(
        channel,
        scale={"domain": [0, count], "nice": False, "reverse": channel == "y"},
        axis={"title": None, "grid": False, "domain": False, "ticks": False, "labelPadding": 5}
        | {"labelFlush": False, "labelSeparation": 0 if channel == "y" else 2, **labels, **axis},
    )
