"""A chart is a Vega-Lite specification, which the page, a notebook and a file all draw.

Users' text goes only into data, parameters and titles, never into a field name or an expression.
"""

from __future__ import annotations

import os
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unicodedata import east_asian_width

import numpy as np

from relstore._util.arrays import Array
from relstore._util.replacing import replacing
from relstore.errors import OptionError

Spec = dict[str, Any]

WIDTH = 520
_LABEL = 22  # letters
INK, GREY = "#1f2933", "#9aa1a9"
FAR_ENDS = {"x2": {"field": "x2"}, "y2": {"field": "y2"}}
_STYLE = {
    "font": "Helvetica, Arial, sans-serif",
    "view": {"stroke": None},
    "mark": {"aria": False},
    "axis": {
        "labelFontSize": 11,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
        "gridColor": "#eceff2",
        "domainColor": GREY,
        "tickColor": GREY,
        "labelLimit": 0,
        "labelSeparation": 3,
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
    "title": {"orient": "bottom", "anchor": "start", "fontSize": 11, "fontWeight": "normal", "offset": 10},
}


class NothingToDraw(OptionError):
    """The run has no such picture. The report leaves it out."""


@dataclass(frozen=True, repr=False)
class Chart:
    drawing: Spec
    note: str = ""  # what was sampled, merged or left out

    @property
    def spec(self) -> Spec:
        """The whole Vega-Lite specification, with its data."""
        title = {"title": {"text": textwrap.wrap(self.note, 90)}} if self.note else {}
        return {"width": WIDTH, "background": "white", "config": _STYLE, **title, **self.drawing}

    def save(self, file: str | os.PathLike[str], *, scale: float = 3) -> None:
        """Write SVG, PNG or PDF, by the file's extension. A PNG has `scale` pixels to the point."""
        file = Path(file).expanduser()
        if not 0 < scale <= 20:
            raise OptionError(f"scale is {scale!r}, but must be above 0 and at most 20.")
        if file.suffix.lower() not in (".svg", ".png", ".pdf"):
            raise OptionError(
                f"The format comes from the file's name. End {file.name!r} in .svg, .png or .pdf."
            )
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
        return f"Chart({self.drawing['description']!r})"


def records(**columns: Any) -> list[Spec]:
    lists = [short(each) if isinstance(each, np.ndarray) else each for each in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def short(values: Array) -> list[Any]:
    """Numbers to the four digits that a picture can use."""
    return [float(f"{value:.4g}") for value in values] if values.dtype.kind == "f" else values.tolist()


def brief(value: float) -> str:
    return f"{value:,.0f}" if 10 <= abs(value) < 1e6 else f"{value:.2g}"


def label(text: str) -> str:
    """Cut to fit beside an axis or a point. Vega's own limits are off, as they cut an emoji in half and fail."""
    widths = np.cumsum([2 if east_asian_width(letter) in "WF" else 1 for letter in text])
    return text if not text or widths[-1] <= _LABEL else text[: np.searchsorted(widths, _LABEL)] + "…"


def parameters(**values: Any) -> list[Spec]:
    return [{"name": name, "value": value} for name, value in values.items()]


def quantity(field: str, **more: Any) -> Spec:
    return {"field": field, "type": "quantitative", **more}


def band_axis(field: str, count: int, names: str, at: list[float] | None = None, **axis: Any) -> Spec:
    """A scale of `count` bands, one unit each, whose ticks read the parameter `names`."""
    ticks = [band + 0.5 for band in range(count)] if at is None else at
    labels = {"values": ticks, "labelExpr": f"{names}[floor(datum.value)]", "labelOverlap": "greedy"}
    return quantity(
        field,
        scale={"domain": [0, count], "nice": False, "reverse": field == "y"},
        axis={"title": None, "grid": False, "domain": False, "ticks": False, "labelPadding": 5}
        | {"labelFlush": False, **labels, **axis},
    )
