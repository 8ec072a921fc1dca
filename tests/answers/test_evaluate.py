import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from dense_answers import CRITERIA, Dense, solved

import rlx

GRID = f"{Path(__file__).parents[1]}/cases/textbook/sutton_4x4.csv --gamma 1 --start 3"


def some_policies(model):
    """One that takes every action, and a deterministic one, which may never end."""
    pairs, rng = model.process.pairs, np.random.default_rng(len(model.reward))
    scores = rng.normal(size=pairs.total)
    return np.exp(pairs.log_softmax(scores)), 1.0 * (scores == pairs.spread(pairs.max(scores)))


@pytest.mark.parametrize("criterion", CRITERIA)
def test_totals_are_exact_and_the_losses_add_up_to_the_gap(criterion):
    for best in solved(criterion):
        model = best.model
        for policy in some_policies(model):
            found, dense = rlx.evaluate(model, policy), Dense(model, policy)
            expected = {name: dense.total(each) for name, each in model.all_signals.items()}
            assert found.totals == pytest.approx(expected, rel=1e-8, abs=1e-8, nan_ok=True)
            assert found.sections(3, details=True) and found.record()
            if np.isfinite([found.value, *found.slack]).all():
                gap = found.value_gap - best.multipliers @ found.slack
                assert found.lost.sum() == pytest.approx(gap, rel=1e-7, abs=1e-7)
                assert found.value_gap >= 0 or not found.met.all()


@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_optimum_passes_its_own_assessment(criterion):
    for best in solved(criterion):
        found = rlx.evaluate(best.model, best.table())
        assert found.value_gap == 0 and found.met.all()


def test_the_uniform_policy_on_suttons_grid(answer):
    found = answer(f"evaluate {GRID} --policy uniform --values v.csv --actions a.csv")
    assert (found["value"], found["value_gap"]) == pytest.approx((-22, 19))
    assert pd.read_csv("v.csv").set_index("state").value[[1, 2, 3]].tolist() == pytest.approx(
        [-14, -20, -22]
    )
    assert sum(each["lost"] for each in found["losses"]) == pytest.approx(19)
    assert list(pd.read_csv("a.csv")) == ["state", "action", "probability", "q", "loss", "tied"]


def test_a_policy_that_walks_for_ever_loses_what_it_forgoes():
    lake = rlx.load("gym:FrozenLake-v1", gamma=1)
    found = rlx.evaluate(lake, dict.fromkeys(range(4), 3))
    assert (found.value, found.chance_of_ending) == (0, 0)
    assert not found.action_table()["loss"][found.action_table()["probability"] == 1][:4].any()
    assert found.lost[0] == pytest.approx(14 / 17) == found.value_gap


def test_a_file_from_solve_reads_back_under_a_horizon(answer):
    best = answer("solve chain --horizon 7 --policy p.csv")
    found = answer("evaluate chain --horizon 7 --policy p.csv")
    assert found["totals"] == pytest.approx(best["totals"], abs=1e-10)
    assert (found["value_gap"], found["slack"], found["losses"]) == (0, [0], [])


def test_a_policy_is_evaluated_even_if_no_budget_can_be_met(command):
    status, out, _ = command(
        "evaluate chain --policy uniform --constraint 'effort<=-1' --format json"
    )
    found = json.loads(out)
    assert (status, found["value_gap"], found["feasible"]) == (0, None, False)
    assert found["totals"]["effort"] == pytest.approx(5) and "No policy meets" in found["remark"]


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ("0,right\n1,rihgt", "", "Line 3: Unknown action 'rihgt'"),
        ("0,right", "", "Line 2: state '0' leads to state '1'"),
        ("0,left", "--values p.csv --force", "--policy and --values name the same file"),
    ],
)
def test_bad_policies(command, rows, options, cause):
    Path("p.csv").write_text(f"state,action\n{rows}\n")
    status, out, err = command(f"evaluate chain --policy p.csv {options}")
    assert (status, out) == (2, "") and cause in err


@pytest.mark.parametrize(
    "head", ["sep=;\n", "# Exported today\n\n", "The action for each state;\n"]
)
def test_a_policy_may_follow_a_title(answer, command, head):
    Path("p.csv").write_text(f"{head}state;action\n0;left\n")
    assert answer("evaluate chain:slip=0 --policy p.csv")["totals"] == {"reward": 0, "effort": 0}
    Path("p.csv").write_text(f"{head}state;action\n0;lfet\n")
    assert f"Line {len(head.splitlines()) + 2}:" in command("evaluate chain --policy p.csv")[2]


def test_a_long_column_of_decimal_commas_is_read_to_its_end(answer):
    rows = "".join(f"{state};left;0,25\n{state};right;0,75\n" for state in range(1500))
    Path("p.csv").write_text(f"state;action;probability\n{rows}")
    found = answer("evaluate chain:length=1500 --start uniform --policy p.csv")
    assert found["totals"]["effort"] == pytest.approx(7.5)


@pytest.mark.parametrize("name", ["draw.csv", "draw.json"])
def test_a_draw_reads_back(answer, command, name):
    lake = "gym:FrozenLake-v1:cost.hole=tile:H --gamma 1 --constraint 'hole<=0.05'"
    answer(f"solve {lake} --policy {name}")
    found = answer(f"evaluate {lake} --policy {name}")
    assert (found["value"], found["chance_of_ending"]) == pytest.approx((7 / 30, 17 / 60))
    assert (found["value_gap"], found["feasible"]) == (0, True)
    status, _, err = command(f"run gym:FrozenLake-v1 --gamma 0.9 --initial {name}")
    assert status == 2 and "a run starts from one" in err


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("1,0.5,0,left\n2,0.4,0,left", "add up to 0.9"),
        ("1,0.5,0,left\n1,0.4,1,left", "Line 3: in state '1', the weight is not"),
        ("1,0.5,0,left\n2,0.5,0,right", "Line 3: state '0' leads to state '1'"),
        ("1,-1,0,left\n2,2,0,left", "Line 2: in state '0', a weight must be"),
    ],
)
def test_bad_draws(command, rows, cause):
    Path("p.csv").write_text(f"part,weight,state,action\n{rows}\n")
    status, _, err = command("evaluate chain:slip=0 --policy p.csv")
    assert status == 2 and cause in err
