"""The rules in docs/architecture.md."""

import ast
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
from literal import long, planted

import relstore
from relstore.clusters.method import Groups, Method
from relstore.options import registry
from relstore.similarity.measures.direct import Direct
from relstore.similarity.spaces.rows import Rows

PACKAGE = Path(relstore.__file__).parent
FLOW = [
    *(
        "errors",
        "_util",
        "options",
        "ingest",
        "network",
        "similarity",
        "neighbors",
        "clusters",
        "trust",
        "runs",
        "results",
    ),
    *(
        "series",
        "storage",
        "distributed",
        "exports",
        "charts",
        "report",
        "api",
        "expressions",
        "sklearn",
        "simulate",
        "cli",
    ),
    "__main__",
]
NUMERICAL = {"network", "similarity", "neighbors", "clusters", "trust", "runs"}
FRAMES_TO_MATRICES = {"relstore.network.numbering", "relstore.network.build"}


def imports(node):
    """The modules that a file imports when it runs."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    for child in ast.iter_child_nodes(node):
        yield from imports(child)


def test_imports_follow_the_flow_of_the_data():
    for file in PACKAGE.rglob("*.py"):
        parts = file.relative_to(PACKAGE).with_suffix("").parts
        if parts[0] in ("__init__", "sql", "fixtures"):
            continue
        for name in imports(ast.parse(file.read_text(encoding="utf-8"))):
            top, second, *_ = [*name.split("."), ""]
            if top == "relstore" and second in FLOW:
                assert FLOW.index(second) <= FLOW.index(parts[0]), f"{file} imports {name}"
            if parts[0] in NUMERICAL and ".".join(["relstore", *parts]) not in FRAMES_TO_MATRICES:
                assert top not in ("polars", "duckdb") and second != "ingest", f"{file}: {name}"
                assert not name.startswith(tuple(FRAMES_TO_MATRICES)), f"{file} imports {name}"


def test_a_new_measure_and_method_take_one_module_and_one_registration(store, monkeypatch):
    class Hellinger(Direct):
        def of_rows(self, matrix, margin):
            roots = matrix.sqrt()
            return Rows.cosine(roots, margin.of(roots))

    class Alternating(Method):
        def group(self, task):
            return Groups(np.arange(len(task.space)) % task.count)

    module = ModuleType("added")
    module.Hellinger, module.Alternating = Hellinger, Alternating
    monkeypatch.setitem(sys.modules, "added", module)
    monkeypatch.setitem(registry.MEASURES, "hellinger", "added:Hellinger")
    monkeypatch.setitem(registry.METHODS, "alternating", "added:Alternating")
    store.ingest(long([[1, 3], [3, 1], *planted(2, 2, 2, 1, 0)[0]]), name="ties")
    store.solve(measure="hellinger", method="alternating", clusters=2)
    similarity = store.query(
        "select similarity from similarities where mode = 'object' and a = '0' and b = '1'"
    ).item()
    assert np.isclose(similarity, 2 * (3 / 16) ** 0.5)
    assert store.result().clusters()["cluster"].to_list() == [1, 2, 1, 2]
