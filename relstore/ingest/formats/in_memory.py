"""Tables that are already in Python: frames of any library, matrices and graphs. None of those is imported."""

from __future__ import annotations

import sys
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from relstore._util.duckdb_rows import as_frame
from relstore.errors import InputError
from relstore.ingest.formats.cell_text import column_from, id_text
from relstore.ingest.formats.networks import from_graph, from_matrix
from relstore.ingest.formats.source import FileRows, Source

# A Polars, pandas, PyArrow or DuckDB table, a NumPy or SciPy matrix, or a NetworkX graph.
Frame = Any

_LONGEST_LIST = 3  # columns without names: two ids and a value. More make a matrix


def from_frame(data: Frame, label: str = "the frame") -> Source:
    """Take any kind of `Frame` as it is. Messages count its rows from 0, as Polars does.

    >>> from_frame(np.array([[2, 0]])).frame.rows()
    [(0, 0, 2.0), (0, 1, 0.0)]
    """
    is_array = isinstance(data, np.ndarray) and data.ndim > 1
    if is_array or _is_a(data, "scipy.sparse", "sparray", "spmatrix"):
        return from_matrix(data, label)
    if _is_a(data, "networkx", "Graph"):
        return from_graph(data, label)
    source = Source(as_polars(data, label), (FileRows(label, 0, 0),), from_file=False)
    return _with_index(source, data) if _is_a(data, "pandas", "DataFrame", "Series") else source


def as_polars(data: Frame, label: str = "the frame") -> pl.DataFrame:
    """A table of any library as a Polars frame. A pandas index that holds ids becomes the first column.

    A pandas series, or an array with a value for each row of a matrix, gives two columns: the ids and the values.
    """
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return data if isinstance(data, pl.DataFrame) else data.collect()
    if _is_a(data, "pandas", "Series"):
        return _from_pandas(data.to_frame("value" if data.name is None else data.name), True, label)
    if _is_a(data, "pandas", "DataFrame"):
        return _from_pandas(data, _holds_ids(data.index), label)
    if isinstance(data, np.ndarray) and data.ndim == 1:
        return (
            pl.DataFrame(data)
            if data.dtype.names
            else column_from("value", data.tolist()).to_frame().with_row_index("id")
        )
    if not hasattr(data, "__arrow_c_stream__") or isinstance(data, pl.Series):
        raise InputError(
            f"Expected a table as {label}, not {type(data).__name__}: a Polars, pandas, PyArrow or DuckDB table, "
            "a NumPy or SciPy matrix, or a NetworkX graph. For a file, use relstore.open(...).ingest(path). "
            "A solve of a folder needs scheduler=."
        )
    try:
        return as_frame(data) if _is_a(data, "duckdb", "DuckDBPyRelation") else pl.DataFrame(data)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"Cannot read {label}: {str(error).splitlines()[0]}") from None


def _is_a(data: object, module: str, *classes: str) -> bool:
    """A library that was never imported cannot have made `data`."""
    return module in sys.modules and isinstance(
        data, tuple(getattr(sys.modules[module], name) for name in classes)
    )


def _holds_ids(index: Any) -> bool:
    """Whole numbers without a name are just what pandas numbers its rows with."""
    return any(name is not None for name in index.names) or index.dtype.kind not in "iu"


def _from_pandas(frame: Any, with_index: bool, label: str) -> pl.DataFrame:
    """Column by column, since the Arrow stream of pandas needs PyArrow, and refuses ids of mixed types."""
    names = id_text(column_from("names", list(frame.columns))).to_list()
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"{label} has several columns called {twice!r}. Rename all but one.")
    levels = []
    for place, given in enumerate(frame.index.names if with_index else ()):
        name = f"index{place or ''}" if given is None else str(given)
        if name not in names or given is None:  # set_index(drop=False) leaves the same ids in a column
            levels.append(_pandas_column(name + "_" * (name in names), frame.index.get_level_values(place)))
    columns = [_pandas_column(name, cells) for name, (_, cells) in zip(names, frame.items(), strict=True)]
    return pl.DataFrame([*levels, *columns])


def _pandas_column(name: str, cells: Any) -> pl.Series:
    """`cells` is a series or an index."""
    if isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "biufM":
        numbers = cells.to_numpy("datetime64[us]" if cells.dtype.kind == "M" else None)
        return pl.Series(name, numbers, nan_to_null=True)
    if getattr(cells.dtype, "storage", None) == "pyarrow":
        return pl.Series(name, cells.array.__arrow_array__())
    if cells.dtype.name == "category":
        codes = pl.Series(cells.array.codes).replace(-1, None)
        return _pandas_column(name, cells.array.categories).gather(codes)
    objects = np.array(cells.astype(object), dtype=object)
    objects[np.asarray(cells.isna())] = None
    return column_from(name, objects.tolist())


def _with_index(source: Source, data: Any) -> Source:
    """Add what the index of a pandas frame or series says about its layout."""
    names = source.frame.columns
    index = names[: len(names) - (1 if data.ndim == 1 else data.shape[1])]
    cells = source.frame.dtypes[len(index) :]
    is_long = {"object", "setting"} <= set(names) or {"source", "target"} <= set(names)
    holds_values = all(dtype.is_numeric() or dtype in (pl.Boolean, pl.Null) for dtype in cells)
    implied: dict[str, Any] = {}
    if (
        holds_values
        and len(index) == 2
        and len(cells) == 1
        and (not is_long or index == ["object", "setting"])
    ):
        implied = {"object": names[:1], "setting": names[1:2], "value": names[2:]}
    elif holds_values and not is_long and index and len(cells) > 1 and data.index.is_unique:
        implied = {"wide": True, "object": index}
    elif holds_values and not index and len(cells) > _LONGEST_LIST and data.columns.dtype.kind in "iu":
        implied = {"wide": True}
    row_ids = None if _holds_ids(data.index) else pl.Series(data.index.to_numpy())
    return replace(source, implied=implied, row_ids=row_ids)
