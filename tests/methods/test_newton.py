import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from awkward_models import rescaled
from exact_lp import exact_value
from hard_models import hard_model
from highs import highs_value
from random_models import random_model

import rlx
from rlx.cli.main import main
from rlx.instances.builtin import FAMILIES
from rlx.solvers.methods import METHODS
from rlx.solvers.running.config import RunConfig
from rlx.solvers.tuning.presets import prepare

FAULTS = Path(__file__).parents[1] / "cases" / "faults"


def totals_of(model, steps):
    """The value and the slacks of each step, which no reference point has a part in."""
    run = prepare(model, RunConfig(METHODS["newton-pd"]))
    return np.array([s.truth.totals for _, block in run.walk(run.start(), steps) for s in block])


def assert_reaches_and_holds(model, best, by=50, accuracy=1e-6):
    totals = totals_of(model, by + 20)[by:]
    assert totals[:, 0] == pytest.approx(best, rel=accuracy, abs=1e-20 if best else 1e-12)
    budgets = np.array([abs(each.budget) or 1 for each in model.constraints])
    assert (totals[:, 1:] >= -accuracy * budgets).all()
    assert (totals == totals[0]).all()


@pytest.mark.parametrize("name", [name for name in FAMILIES if not FAMILIES[name].horizon])
def test_it_ends_at_the_optimum_and_its_prices_on_the_built_ins(name):
    model, trace = rlx.load(name), rlx.run(name, "newton-pd", steps=40)
    assert_reaches_and_holds(model, highs_value(model), by=30, accuracy=1e-9)
    assert trace["lambda"][-1] == pytest.approx(rlx.solve(model).multipliers, rel=1e-6)


@pytest.mark.parametrize(
    "case",
    [c for c in json.loads((FAULTS / "cases.json").read_text()) if c["kind"] == "default run"],
    ids=lambda case: case["command"].split()[1],
)
def test_the_runs_that_once_ended_far_off(case, capsys, monkeypatch):
    monkeypatch.chdir(FAULTS)
    main([*shlex.split(case["command"]), "--method", "newton-pd", "--format", "json"])
    last = json.loads(capsys.readouterr().out)["rows"][-1]
    assert last["value"] == pytest.approx(case["value"], rel=1e-8)
    assert last["violation"] < 1e-7


@pytest.mark.parametrize("seed", range(60))
def test_small_hard_models_against_exact_fractions(seed):
    model = hard_model(seed, most_states=5, most_costs=4)
    # Rounding may put a budget that leaves no room just out of reach.
    loosened = [
        f"{c.signal}{c.sense}{c.budget - 1e-12 * c.sign * abs(c.budget)}" for c in model.constraints
    ]
    assert_reaches_and_holds(model, exact_value(model.with_constraints(loosened)), accuracy=1e-5)


@pytest.mark.parametrize("constraints", [0, 1, 5, 20, 64])
@pytest.mark.parametrize("gamma", [0, 0.9, 0.999])
def test_many_budgets_in_mixed_units_against_highs(constraints, gamma):
    model = random_model(constraints, 30, 5, constraints, gamma, ties=constraints == 5)
    units = 10 ** np.random.default_rng(0).uniform(-8, 8, constraints)
    assert_reaches_and_holds(rescaled(model, 1e-7, units), 1e-7 * highs_value(model))


def test_a_penalty_is_paid_when_nothing_else_meets_the_budget():
    model = rlx.from_edges(
        *([0, 0, 0], ["cheap", "dear", "ruinous"], [0, 0, 0], 1, [1, 2, -1e60]),
        signals={"cost": [1, 2, 0]},
        constraints="cost<=0.99999",
        gamma=0,
    )
    assert_reaches_and_holds(model, -1e55, by=80, accuracy=1e-5)


@pytest.mark.parametrize("kind", ["horizon", "total", "average"])
@pytest.mark.parametrize("seed", range(2, 6))
def test_hard_models_under_the_other_criteria(kind, seed):
    model = hard_model(seed, most_states=12, most_costs=8, kind=kind)
    assert_reaches_and_holds(model, rlx.solve(model).value, by=100, accuracy=1e-4)


def test_it_warms_up_again_for_a_penalty_that_it_had_cooled_past():
    model = hard_model(20291)
    assert_reaches_and_holds(model, rlx.solve(model).value, by=120, accuracy=1e-4)
