"""The kinds of panel that the papers draw."""

from __future__ import annotations

from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import relstore
from relstore._util.arrays import Array

_COLORS = {"D": "tab:blue", "R": "tab:red", "Indep": "tab:green"}
_MARKS = {"content": ("s", "tab:gray"), "context": ("o", "tab:orange"), "combined": ("+", "tab:blue")}


def panels(rows: int, columns: int, width: float = 4, height: float = 3.4) -> tuple[Figure, Any]:
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns)


def pairs(square: Array) -> Array:
    """Each unordered pair once."""
    return square[np.triu_indices(len(square), 1)]


def histogram(axes: Axes, result: relstore.Result, title: str, mode: str | None = None) -> None:
    values = pairs(result.matrix(mode))
    axes.hist(values[~np.isnan(values)], bins=50, range=(-1, 1), color="tab:gray")
    axes.set(title=title, xlabel="similarity", ylabel="pairs")


def group_map(axes: Axes, entities: pl.DataFrame, group: str, title: str, *, named: bool = False) -> None:
    for (name,), members in entities.sort(group).group_by(group, maintain_order=True):
        axes.scatter(members["x"], members["y"], s=22, label=str(name), color=_COLORS.get(name))
    if named:
        _name_points(axes, entities)
    axes.legend(fontsize=8)
    axes.margins(0.2)
    axes.set_title(title)
    axes.set_aspect("equal", adjustable="datalim")


def _name_points(axes: Axes, entities: pl.DataFrame) -> None:
    """From the top down, each name moves below those that it would cover."""
    placed: list[tuple[float, float]] = []
    line = {"arrowstyle": "-", "linewidth": 0.4, "relpos": (0, 0.5)}
    for name, x, y in entities.sort("y", descending=True).select("id", "x", "y").rows():
        height = min([y, *(above - 0.035 for left, above in placed if abs(left - x) < 0.12)])
        axes.annotate(name, (x, y), (x + 0.04, height), size=8, va="center", arrowprops=line)
        placed.append((x, height))


def ring_map(axes: Axes, x: Any, y: Any, places: Any, title: str) -> None:
    axes.scatter(x, y, c=places, cmap="hsv", s=18)
    axes.set_title(title)
    axes.set_aspect("equal", adjustable="datalim")


def noise_grid(cells: pl.DataFrame, title: str) -> Figure:
    """A surface of F for each similarity, and a plan of which ones score highest."""
    figure = Figure(figsize=(9, 7.6), layout="constrained")
    figure.suptitle(title)
    cells, side = cells.sort("p_A", "p_G"), cells["p_A"].n_unique()
    plan = figure.add_subplot(2, 2, 4, xlabel="$p_A$", ylabel="$p_G$", title="highest F, within 0.01")
    for number, (name, (marker, color)) in enumerate(_MARKS.items(), 1):
        axes = figure.add_subplot(2, 2, number, projection="3d", title=name)
        surface = (cells[column].to_numpy().reshape(side, side) for column in ("p_A", "p_G", name))
        axes.plot_surface(*surface, cmap="viridis", vmin=0, vmax=1, edgecolor="black", linewidth=0.2)
        axes.set(xlabel="$p_A$", ylabel="$p_G$", zlabel="F", zlim=(0, 1), ylim=(1, 0))
        best = cells.filter(pl.col(name) >= pl.max_horizontal(*_MARKS) - 0.01)
        size, fill = (13, "none") if name == "content" else (8, color)
        plan.plot(best["p_A"], best["p_G"], marker, color=color, ms=size, mfc=fill, label=name)
    plan.invert_yaxis()
    plan.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=3)
    return figure
