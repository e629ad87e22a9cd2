"""Matrices and graphs, from Python or from a file, as rows of ties.

An entity without ties gets a row whose value is null, which keeps it listed.
"""

from __future__ import annotations

import io
import re
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from relstore.errors import InputError
from relstore.ingest.formats.cell_text import column_from, id_text
from relstore.ingest.formats.containers import require_room_to_read
from relstore.ingest.formats.source import FileRows, Source

_BYTES_PER_TIE = 150.0  # of memory, at the peak of an ingest


def from_matrix(matrix: Any, label: str, first_id: int = 0) -> Source:
    """Rows are objects and columns are settings, numbered from `first_id`. NaN and masked cells are absent."""
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"{label} must be a matrix of real numbers, but has the shape {matrix.shape} and the type "
            f"{matrix.dtype}. For a list of ties, pass a frame with the columns object and setting."
        )
    height, width = matrix.shape
    if isinstance(matrix, np.ndarray):
        rows, columns = np.divmod(np.arange(matrix.size), width or 1)
        values = np.asarray(np.ma.filled(matrix.astype(np.float64), np.nan)).ravel()
    else:
        cells = matrix.tocsr(copy=not getattr(matrix, "has_canonical_format", True))
        cells.sum_duplicates()
        lengths = np.diff(cells.indptr)
        idle_rows = np.flatnonzero(lengths == 0)
        idle_columns = np.flatnonzero(np.bincount(cells.indices, minlength=width) == 0)
        # Each goes beside the diagonal, where it is no self-link.
        rows = np.concatenate(
            [np.repeat(np.arange(height), lengths), idle_rows, (idle_columns + 1) % max(height, 1)]
        )
        columns = np.concatenate([cells.indices, (idle_rows + 1) % max(width, 1), idle_columns])
        values = np.concatenate([cells.data, np.full(len(idle_rows) + len(idle_columns), np.nan)])
    ties = {"object": rows + first_id, "setting": columns + first_id, "value": values}
    frame = pl.DataFrame(ties, nan_to_null=True)
    return Source(frame, (FileRows(label, 0, 0),), from_file=False, is_matrix=True)


def from_graph(graph: Any, label: str) -> Source:
    """A NetworkX graph as links; or as a relation, if `bipartite` is 0 on its objects and 1 on its settings."""
    nodes = list(graph)
    ids = column_from("id", nodes)
    if id_text(ids).n_unique() < len(nodes):
        raise InputError(f"{label} has nodes that are spelled alike, such as 1 and '1'. Rename one of them.")
    sides = [graph.nodes[node].get("bipartite") for node in nodes]
    is_setting = [side in (1, "1") for side in sides]
    two_mode = None not in sides and 0 < sum(is_setting) < len(nodes)
    place = {node: number for number, node in enumerate(nodes)}
    edges = [(place[start], place[end], facts) for start, end, facts in graph.edges(data=True)]
    for number in (place[node] for node, degree in graph.degree if not degree):
        partner = is_setting.index(not is_setting[number]) if two_mode else (number + 1) % len(nodes)
        edges.append((number, partner, {"weight": None}))
    if two_mode:
        for start, end, _ in edges:
            if is_setting[start] == is_setting[end]:
                raise InputError(
                    f"{label} is marked as bipartite, but links {nodes[start]!r} and {nodes[end]!r} on the same "
                    "side. Remove that link, or the marks."
                )
        edges = [
            (end, start, facts) if is_setting[start] else (start, end, facts) for start, end, facts in edges
        ]
    roles = ("object", "setting") if two_mode else ("source", "target")
    ends = [ids.gather([edge[side] for edge in edges]).alias(role) for side, role in enumerate(roles)]
    weights = column_from("weight", [facts.get("weight", 1.0) for _, _, facts in edges])
    names = dict.fromkeys(name for _, _, facts in edges for name in facts if name not in (*roles, "weight"))
    others = [column_from(str(name), [facts.get(name) for _, _, facts in edges]) for name in names]
    implied: dict[str, Any] = {} if two_mode else {"links": True, "directed": graph.is_directed()}
    if graph.is_multigraph():
        implied["duplicates"] = "sum"  # as NetworkX counts parallel edges
    frame = pl.DataFrame([*ends, weights, *others])
    return Source(frame, (FileRows(label, 0, 0),), from_file=False, implied=implied)


def read_matrix_market(data: bytes, label: str) -> Source:
    from scipy.io import mminfo, mmread

    height, width, entries, _, _, symmetry = mminfo(io.BytesIO(data))
    require_room_to_read(_BYTES_PER_TIE * (height + width + entries), label)
    source = from_matrix(mmread(io.BytesIO(data)), label, first_id=1)
    return replace(source, implied={"links": True} if symmetry == "symmetric" else {})


def read_graphml(data: bytes, label: str) -> Source:
    import networkx

    return from_graph(networkx.read_graphml(io.BytesIO(data)), label)


def read_gml(data: bytes, label: str) -> Source:
    import networkx

    graph = networkx.parse_gml(data.decode(), label=None)
    names = networkx.get_node_attributes(graph, "label")
    if len(set(names.values())) == len(graph):
        graph = networkx.relabel_nodes(graph, names)
    source = from_graph(graph, label)
    # GML's older name for the weight, as in the networks that Newman publishes.
    has_values = "value" in source.frame.columns and not networkx.get_edge_attributes(graph, "weight")
    return replace(source, frame=source.frame.drop("weight")) if has_values else source


def read_pajek(data: bytes, label: str) -> Source:
    """NetworkX knows neither two-mode files nor vertices without a line, so both are filled in around it."""
    import networkx

    lines = [line.strip() for line in data.decode().splitlines() if line.strip() and not line.startswith("%")]
    headings = {number: line.lower().split() for number, line in enumerate(lines) if line.startswith("*")}
    kinds = [heading[0] for heading in headings.values() if heading[0] != "*network"]
    start = next(number for number, heading in headings.items() if heading[0] == "*vertices")
    count, *objects = map(int, headings[start][1:3])
    require_room_to_read(10 * _BYTES_PER_TIE * count, label)
    ends = [*(number for number in headings if number > start), len(lines)]
    sections = [lines[first:last] for first, last in zip(ends, ends[1:], strict=False) if last > first + 1]
    if len(sections) != 1 or not re.match(r"\*(edges|arcs|matrix)\b", sections[0][0].lower()):
        raise ValueError(f"it needs one section of *Edges, *Arcs or *Matrix, and has {', '.join(kinds)}")
    named = {line.split()[0]: line for line in lines[start + 1 : ends[0]]}
    vertices = [named.get(str(number), f"{number} {number}") for number in range(1, count + 1)]
    graph = networkx.parse_pajek([f"*vertices {count}", *vertices, *sections[0]])
    if len(graph) != count:
        raise ValueError(f"it declares {count} vertices, and has {len(graph)} different ones")
    if objects:
        sides = {node: int(int(number) > objects[0]) for node, number in graph.nodes(data="id")}
        networkx.set_node_attributes(graph, sides, "bipartite")
    # A parallel edge is more often a link that was listed both ways than a second link.
    source = from_graph(graph, label)
    return replace(source, implied={**source.implied, "duplicates": None})
