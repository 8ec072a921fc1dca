"""The best deterministic policy, against enumeration and against HiGHS's mixed-integer program."""

import json
import math
import pickle
from itertools import islice, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from dense_answers import CRITERIA, Dense
from highs import flow_matrix
from random_models import random_model
from reference_points.test_criteria import graph_model
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

import rlx
from rlx.solvers.reference import deterministic
from rlx.solvers.support.progress import listening

HARD = "garnet:states=300,constraints=3,seed=4"


def small_model(seed, criterion):
    if criterion == "discounted":
        return random_model(seed, constraints=1 + seed % 3, ties=seed % 4 == 0)
    if criterion != "horizon":
        return graph_model(seed, criterion, states=6)
    model = graph_model(seed, "horizon", states=3)
    shorter = [
        f"{c.signal}{c.sense}{c.budget * 3 / model.criterion.stages}" for c in model.constraints
    ]
    return rlx.load(model, horizon=3, constraints=shorter)


def enumerated(model):
    """The best value of all deterministic policies whose totals are finite and within budget."""
    pairs, best = model.process.pairs, -math.inf
    for choice in product(*map(range, pairs.starts[:-1], pairs.starts[1:])):
        dense = Dense(model, 1.0 * np.isin(np.arange(pairs.total), choice))
        totals = np.array([dense.total(row) for row in model.rows])
        if np.isfinite(totals).all() and (totals[1:] >= model.bounds - 1e-11).all():
            best = max(best, totals[0])
    return best


def agrees_with_enumeration(model, most_policies=250):
    """False if the model is too large to enumerate, or if no optimum of it randomises."""
    try:
        if math.prod(model.process.pairs.sizes.tolist()) > most_policies:
            return False
        if not rlx.solve(model).randomises:
            return False
    except (rlx.Infeasible, rlx.InputError):
        return False
    expected = enumerated(model)
    if expected == -math.inf:
        with pytest.raises(rlx.Infeasible, match="No deterministic policy"):
            rlx.solve(model, deterministic=True)
        return True
    best = rlx.solve(model, deterministic=True)
    assert (best.status, best.bound) == ("optimal", best.value)
    assert best.value == pytest.approx(expected, rel=1e-8, abs=1e-10)
    found = rlx.evaluate(model, best.table())
    assert found.value == pytest.approx(expected, rel=1e-8, abs=1e-10) and found.met.all()
    assert not best.randomises and best.sections(details=True)
    return True


def without_simplex(monkeypatch):
    def refuse(*arguments):
        raise rlx.Uncertified("")

    monkeypatch.setattr(deterministic, "Tableau", refuse)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("by_simplex", [True, False])
def test_it_agrees_with_enumeration(criterion, by_simplex, monkeypatch):
    if not by_simplex:
        without_simplex(monkeypatch)
    checked = (agrees_with_enumeration(small_model(seed, criterion)) for seed in range(200))
    assert len(list(islice(filter(None, checked), 6))) == 6


def ring(seed, states, **criterion):
    """Every action may lead to the next state, so each policy has one class, and may end."""
    rng, rows = np.random.default_rng(seed), []
    for state, action in product(range(states), range(3)):
        onward = state + 1 if criterion.get("gamma") == 1 else (state + 1) % states
        chances, amounts = rng.dirichlet([2, 2, 2]), rng.random(3)
        targets = [onward, *rng.integers(max(state - 2, 0), states, 2)]
        rows += [(state, action, *move, *amounts) for move in zip(targets, chances, strict=True)]
    *edges, wear, fuel = zip(*rows, strict=True)
    model = rlx.from_edges(*edges, signals={"wear": wear, "fuel": fuel}, start=0, **criterion)
    free, thrifty = rlx.solve(model).totals, rlx.solve(model, minimize="wear + fuel").totals
    budgets = [f"{name}<={(free[name] + thrifty[name]) / 2 + 0.01}" for name in model.signals]
    return rlx.load(model, constraints=budgets)


def mixed_integer_optimum(model):
    dynamics, steps = model.dynamics, model.criterion.stages
    own = sparse.csr_array(np.eye(dynamics.state_count)[dynamics.pairs.owner].T)
    flow, start = flow_matrix(model), model.start
    if steps > 1:
        flow = sparse.kron(np.eye(steps), own) + sparse.kron(np.eye(steps, k=-1), flow - own)
        own, start = sparse.kron(np.eye(steps), own), np.kron(np.eye(steps)[0], start)
    elif model.criterion.name == "average":
        flow, start = sparse.vstack([flow, np.ones((1, own.shape[1]))]), np.append(0 * start, 1)
    elif model.criterion.name == "total":
        flow, start = flow.tocsr()[~dynamics.terminal], start[~dynamics.terminal]
    rows, count = np.tile(model.rows, steps), own.shape[1]
    identity, none = sparse.eye_array(count), sparse.csr_array((len(rows) - 1, count))
    found = milp(
        np.append(-rows[0], np.zeros(count)),
        constraints=[
            LinearConstraint(sparse.hstack([flow, 0 * flow]), start, start),
            LinearConstraint(sparse.hstack([sparse.csr_array(rows[1:]), none]), model.bounds),
            LinearConstraint(sparse.hstack([identity, -20 * identity]), ub=0),
            LinearConstraint(sparse.hstack([0 * own, own]), 1, 1),
        ],
        integrality=np.repeat([0, 1], count),
        bounds=Bounds(0, np.repeat([np.inf, 1], count)),
        options={"mip_rel_gap": 1e-9},
    )
    return -found.fun


@pytest.mark.parametrize(
    ("states", "criterion"),
    [(14, {"gamma": 0.9}), (5, {"horizon": 4}), (12, {"gamma": 1}), (10, {"average": True})],
    ids=str,
)
def test_it_agrees_with_the_mixed_integer_program(states, criterion, monkeypatch):
    monkeypatch.setattr(deterministic, "ColumnGeneration", None)  # The simplex method suffices.
    model = ring(3, states, **criterion)
    best = rlx.solve(model, deterministic=True)
    assert best.status == "optimal" and best.value_gap > 0
    assert best.value == pytest.approx(mixed_integer_optimum(model), rel=1e-6)


def test_depth_first_gives_the_same_optimum(monkeypatch):
    model = ring(3, 25, gamma=0.9)
    expected = rlx.solve(model, deterministic=True).value
    monkeypatch.setattr(deterministic, "_MOST_OPEN", 2)
    best = rlx.solve(model, deterministic=True)
    assert (best.status, best.value) == ("optimal", expected)


def test_rounding_comes_close_with_few_nodes():
    best = rlx.solve("garnet:states=1000,constraints=3", deterministic=True, gap=1e-4)
    assert best.point.nodes < 50 and 0 < best.bound - best.value <= 1e-4 * best.value


def test_an_unproved_policy_is_never_called_optimal(command, answer):
    line = f"solve {HARD} --deterministic --time-limit 0"
    found = answer(line)
    assert found["status"] == "feasible" and found["value"] < found["bound"] <= found["optimum"]
    assert min(found["slack"]) >= 0 and found["lambda"] == [None] * 3
    out = " ".join(command(line)[1].split())
    assert "Optimal" not in out and "before it had proved this policy the best" in out


def test_ctrl_c_keeps_the_best_so_far(command, monkeypatch):
    def interrupt(task):
        if "best" in task:
            raise KeyboardInterrupt

    monkeypatch.setattr(deterministic, "report", interrupt)
    status, out, _ = command(f"solve {HARD} --deterministic --policy p.csv --format json")
    found = json.loads(out)
    assert (status, found["status"], found["interrupted"]) == (130, "feasible", True)
    assert found["bound"] == pytest.approx(found["optimum"])
    assert rlx.evaluate(HARD, "p.csv").value == pytest.approx(found["value"])
    assert set(pd.read_csv("p.csv").probability) == {1}


def test_progress_shows_the_best_value_and_the_bound():
    tasks = []
    with listening(lambda task, share: tasks.append(task)):
        rlx.solve("garnet", deterministic=True)
    assert any("best" in task and "bound" in task for task in tasks)


def test_no_policy_in_time_is_not_called_infeasible(command):
    status, out, err = command(
        f"solve {HARD} --constraint 'cost1==2.0123' --deterministic --time-limit 0 --format json"
    )
    assert (status, json.loads(out)["status"]) == (4, "uncertified") and "no proof" in err


def test_the_answer_says_when_the_optimum_randomises_and_what_not_doing_so_costs(command):
    assert "--deterministic" in command("solve chain")[1]
    assert "--deterministic" not in command("solve chain --constraint 'effort<=10'")[1]
    out = " ".join(command("solve bandit --deterministic --constraint 'second<=1'")[1].split())
    assert "worse than the optimum" in out


def test_a_minimised_cost_has_a_lower_bound():
    options = {"minimize": "cost1", "constraints": "reward>=7", "deterministic": True}
    best = rlx.solve(HARD, **options, time_limit=0)
    assert best.optimum <= best.bound < best.value
    assert pickle.loads(pickle.dumps(best)).value == best.value


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--deterministic --tau 1", "always randomises"),
        ("--time-limit 5", "only with --deterministic"),
        ("--deterministic --gap 2", "gap must be"),
        ("--caution 1", "only to a log"),
    ],
)
def test_bad_options(command, options, cause):
    status, out, err = command(f"solve chain {options}")
    assert (status, out) == (2, "") and cause in err


def test_a_local_search_finds_a_good_policy_where_the_simplex_method_does_not_apply():
    # The optimum mixes a policy that just breaks the budget with one that gives up, of value 1.
    path = Path(__file__).parents[1] / "cases/faults/reliab10.csv"
    model = rlx.load(path, average=True, start="0", minimize="d", constraints="c<=0.0015")
    best = rlx.solve(model, deterministic=True, gap=0.9)
    checked = rlx.evaluate(model, best.table())
    assert best.point.nodes == 1 and checked.met.all()
    assert checked.value == pytest.approx(best.value) and best.value < 0.51
