"""The examples in the source's docstrings run, and each public function has one."""

import doctest
import inspect
from importlib import import_module
from pathlib import Path

import pytest

import rlx

PACKAGE = Path(rlx.__file__).parent
WITH_EXAMPLES = sorted(
    ".".join(["rlx", *path.relative_to(PACKAGE).with_suffix("").parts]).removesuffix(".__init__")
    for path in PACKAGE.rglob("*.py")
    if ">>> " in path.read_text()
)


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_examples_in_docstrings_hold(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = doctest.testmod(import_module(name), extraglobs={"rlx": rlx})
    assert results.attempted and not results.failed


@pytest.mark.parametrize("name", [n for n in rlx.__all__ if inspect.isfunction(getattr(rlx, n))])
def test_a_public_function_has_an_example(name):
    assert ">>> " in getattr(rlx, name).__doc__
