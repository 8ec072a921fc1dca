import json
from pathlib import Path

import numpy as np
import pytest

import rlx
from rlx.solvers.reference import multiplier_cap, slater_margin

ROWS = json.loads((Path(__file__).parents[1] / "reference" / "cmdp-values.json").read_text())


def rows(what):
    return [pytest.param(row, id=row["instance"]) for row in ROWS if row["what"] == what]


@pytest.mark.parametrize("row", rows("optimum"))
def test_optimum(row):
    model = rlx.load(row["instance"])
    best = rlx.solve(model)
    found = {"value": best.value, "lambda": best.multipliers, "slater": slater_margin(model)}
    for name in row.keys() - {"instance", "what"}:
        assert found[name] == pytest.approx(row[name], abs=1e-8), name


@pytest.mark.parametrize("row", rows("saddle"))
def test_saddle(row):
    model = rlx.load(row["instance"])
    found = rlx.solve(model, row["tau"], row.get("tau_dual")).record()
    found["cap"] = multiplier_cap(model, row["tau"])
    for name in row.keys() - {"instance", "what"}:
        assert found[name] == pytest.approx(row[name], abs=1e-8), name


def test_a_frontier_ends_although_iteration_blurs_each_policys_totals():
    curve = rlx.frontier("garnet:states=400,constraints=1,actions=2")
    assert (np.diff(curve.multipliers) < 0).all()
    for corner in (1, len(curve.budgets) // 2, -2):
        assert curve.at(curve.budgets[corner]).value == pytest.approx(
            curve.values[corner], rel=1e-8
        )
