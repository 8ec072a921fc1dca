"""Several policies side by side."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

import rlx
from rlx.solving.strategies import compared

TREATMENTS = {"none": (0, 10), "pill": (1000, 12), "brand": (3000, 11.5), "rehab": (4000, 12.2)}
TREATMENTS |= {"surgery": (6000, 13)}


@pytest.fixture
def clinic(tmp_path):
    rows = [f"ill,{name},over,1,{cost},{qaly}" for name, (cost, qaly) in TREATMENTS.items()]
    header = "state,action,next_state,probability,cost,qaly"
    (tmp_path / "clinic.csv").write_text("\n".join([header, *rows]))
    for name in TREATMENTS:
        (tmp_path / f"{name}.csv").write_text(f"state,action\nill,{name}\n")
    policies = " ".join(f"--policy {name}.csv" for name in reversed(TREATMENTS))
    return f"evaluate clinic.csv --gamma 1 --start ill --maximize '2000*qaly - cost' {policies}"


def test_the_table_marks_the_dominated_and_prices_each_unit(clinic, answer, command):
    found = answer(clinic)
    assert (found["cost"], found["effect"], found["optimum"]) == ("cost", "qaly", 23_000)
    lines = [(x["policy"], x["dominated"], x["cost_per_unit"]) for x in found["strategies"]]
    assert lines == [
        ("none", None, None),
        ("pill", None, 500),
        ("brand", "strongly", None),
        ("rehab", "extendedly", None),
        ("surgery", None, 5000),
    ]
    assert [x["value_gap"] for x in found["strategies"]] == pytest.approx(
        [3000, 0, 3000, 2600, 3000]
    )
    out = command(f"{clinic} --output all.csv")[1]
    assert out.startswith("The best of these policies is pill") and "the optimum " in out
    assert "dominated by pill" in out and "dominated by a mix of pill and surgery" in out
    assert pd.read_csv("all.csv").policy.tolist() == [*TREATMENTS, "optimum"]


@pytest.mark.parametrize("seed", range(25))
def test_dominance_agrees_with_a_linear_program(seed):
    """A strategy is dominated if a mixture costs no more, achieves no less, and differs."""
    points = np.random.default_rng(seed).integers(0, 6, (7, 2)).astype(float)
    found = compared({str(place): tuple(at) for place, at in enumerate(points)})
    for place, (cost, effect) in enumerate(points):
        limits = [points[:, 0], -points[:, 1]], [cost, -effect], np.ones((1, 7)), [1]
        beaten = linprog(points[:, 0] - points[:, 1], *limits).fun < cost - effect - 1e-9
        alone = any(c <= cost and e >= effect and (c, e) != (cost, effect) for c, e in points)
        expected = "strongly" if alone else "extendedly" if beaten else ""
        assert found[str(place)].dominated == expected
    ratios = [each.cost_per_unit for each in found.values() if not math.isnan(each.cost_per_unit)]
    assert ratios == sorted(ratios)


def test_an_effect_that_is_minimised_is_counted_as_avoided():
    signals = {"cost": [0, 100], "deaths": [5, 3]}
    model = rlx.from_edges([0, 0], ["a", "b"], [1, 1], 1, [0, 0], signals=signals, gamma=1, start=0)
    both = rlx.evaluate(
        model, [{0: "a"}, {0: "b"}], names=["a", "b"], effect="deaths", minimize="deaths"
    )
    assert both.comparisons["b"].cost_per_unit == 50 and "avoided" in str(both)
    assert both["a"].value_gap == 2 and len(pd.DataFrame(both)) == 3


def test_a_list_of_actions_is_still_one_policy():
    assert rlx.evaluate("chain", ["left"] * 6).value == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--policy uniform --policy uniform", "given twice"),
        ("--policy uniform --cost effort", "give two or more"),
        ("--policy uniform --policy optimal --effect efort", "Did you mean 'effort'"),
        ("--policy uniform --policy optimal --cost effort --effect effort", "cannot be both"),
        ("--policy uniform --policy optimal --values v.csv", "one policy"),
        ("--policy uniform --policy missing", "missing"),
    ],
)
def test_bad_input(command, options, cause):
    status, out, err = command(f"evaluate chain {options}")
    assert (status, out) == (2, "") and cause in err and not Path("v.csv").exists()
