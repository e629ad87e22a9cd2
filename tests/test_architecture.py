"""The rules in docs/architecture.md."""

import ast
import re
import sys
import tomllib
from graphlib import TopologicalSorter
from pathlib import Path
from types import ModuleType

import click
import numpy as np
import pytest
from literal import long, planted

import relstore
from relstore.cli.declared import with_options
from relstore.clusters.method import Groups, Method
from relstore.options import registry
from relstore.options.declaration import Option, Whole
from relstore.options.solve import RUN_OPTIONS
from relstore.similarity.measures.direct import Direct
from relstore.similarity.spaces.rows import Rows

PACKAGE = Path(relstore.__file__).parent
FLOW = """
    errors _util options ingest network similarity neighbors clusters trust runs results series storage
    distributed exports charts report api expressions sklearn simulate cli __main__
""".split()  # noqa: SIM905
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


def modules():
    for file in PACKAGE.rglob("*.py"):
        parts = file.relative_to(PACKAGE.parent).with_suffix("").parts
        yield ".".join(parts).removesuffix(".__init__"), ast.parse(file.read_text(encoding="utf-8"))


def test_no_modules_import_each_other_in_a_circle():
    trees = dict(modules())
    del trees["relstore"]  # it only hands out the public names
    needs = {
        module: {name if name in trees else name.rpartition(".")[0] for name in imports(tree)} & trees.keys()
        for module, tree in trees.items()
    }
    assert len(list(TopologicalSorter(needs).static_order())) == len(trees)  # a circle raises


def test_nothing_outside_the_spaces_asks_for_their_kind():
    trees = dict(modules())
    inside = [name for name in trees if name.startswith("relstore.similarity.spaces")]
    kinds = {
        node.name
        for name in inside
        for node in trees.pop(name).body
        if isinstance(node, ast.ClassDef) and "Space" in map(ast.unparse, node.bases)
    }
    assert {"Vectors", "Hybrid"} < kinds
    for name, tree in trees.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and ast.unparse(node.func) == "isinstance":
                assert not kinds & set(re.findall(r"\w+", ast.unparse(node.args[1]))), name


def test_every_package_is_shipped():
    listed = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text(encoding="utf-8"))
    packages = {
        ".".join(file.parent.relative_to(PACKAGE.parent).parts) for file in PACKAGE.rglob("__init__.py")
    }
    assert packages <= set(listed["tool"]["setuptools"]["packages"])


def test_a_new_option_takes_one_declaration(store, women, monkeypatch):
    monkeypatch.setitem(RUN_OPTIONS, "patience", Option(Whole(1, 9), "How long to wait.", "N", on_dask=False))
    command = click.command()(with_options(RUN_OPTIONS)(lambda **options: store.solve(**options)))
    store.ingest(women, name="women")
    command(["--patience", "3"], standalone_mode=False)
    assert store.query("select parameters->>'patience' from runs").item() == "3"
    assert "--patience 3" in store.result().summary()[-1]
    for options, message in (
        ({"patience": 10}, "from 1 to 9"),
        ({"patience": 3, "scheduler": "x"}, "--patience"),
    ):
        with pytest.raises(relstore.OptionError, match=message):
            relstore.solve(women, **options)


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
