"""The lab's reference values, and short ways to run its experiments."""

import json
from pathlib import Path

import pytest

import rlx
from rlx.lab.report import read_spec

VALUES = json.loads((Path(__file__).parent / "reference" / "limits-values.json").read_text())


def near(value):
    return pytest.approx(value, rel=0, abs=1e-9)


def study(spec, seed=0, **given):
    experiment, values = read_spec(spec, given)
    return experiment.study(values, seed)


def numbers(name, row, *keys, **given):
    """The figures and certificate values of a short run at a row's parameters."""
    report = rlx.limits(name, runs=10, **{key: row[key] for key in keys}, **given)
    return {key: each.value for key, each in (report.certificate | report.figures).items()}


def values_of(checks):
    return {check.key: check.value for check in checks}


def failures(checks):
    return {check.key for check in checks if not check.passed}
