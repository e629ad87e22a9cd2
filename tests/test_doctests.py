"""The examples in the package's docstrings run, each module in an empty folder, and each on from the last."""

import doctest
from importlib import import_module
from pathlib import Path

import pytest

import relstore

PACKAGE = Path(relstore.__file__).parent
WITH_EXAMPLES = [
    ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for file in sorted(PACKAGE.rglob("*.py"))
    if ">>> " in file.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_examples(module):
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    runner, names = doctest.DocTestRunner(optionflags=flags), dict(vars(import_module(module)))
    for test in sorted(
        doctest.DocTestFinder().find(import_module(module)), key=lambda test: test.lineno or 0
    ):
        test.globs = names
        runner.run(test, clear_globs=False)
    assert runner.tries and not runner.failures
