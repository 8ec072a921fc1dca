"""Totals and averages with rare events, against closed forms in high precision."""

from fractions import Fraction

import numpy as np
import pytest
from reference_points.rare_models import birth_death, exact_value, k_out_of_n, model_of

import rlx
from rlx.solvers.linear.chain import Chain
from rlx.solvers.linear.decimals import DecimalSystem
from rlx.solvers.linear.dense import accurate_inverse
from rlx.solvers.linear.rows import SparseRows
from rlx.solvers.planning.policy import one_hot
from rlx.solvers.problem.evaluation import Evaluation
from rlx.solvers.problem.outcome import Outcome
from rlx.solvers.reference import optimum, saddle
from rlx.solvers.support.segments import Segments

families = pytest.mark.parametrize("family", [birth_death, k_out_of_n])
criteria = pytest.mark.parametrize("criterion", ["total", "average"])


@families
@criteria
@pytest.mark.parametrize("seed", [*range(12), 1000])
def test_the_optimum_and_the_uniform_policy(family, criterion, seed):
    tables = family(seed, criterion)
    model = model_of(*tables, criterion)
    assert optimum(model).value == pytest.approx(exact_value(*tables, criterion), rel=1e-9, abs=0)
    expected = exact_value(*(each.mean(axis=1, keepdims=True) for each in tables), criterion)
    run = Evaluation.uniform(model)
    found = Outcome(model.process, run.policy).total(model.reward), run.value
    assert found == pytest.approx([expected] * 2, rel=1e-9, abs=0)


@families
@criteria
@pytest.mark.parametrize("seed", range(3))
def test_a_budget(family, criterion, seed):
    up, down, reward = family(seed, criterion, sizes=(131, 200))
    cost = 0 * up + np.arange(up.shape[1])
    budget = exact_value(up, down, cost, criterion) / 10
    best = optimum(model_of(up, down, reward, criterion, cost, constraints=f"cost<={budget!r}"))
    price = best.multipliers[0]
    dual = exact_value(up, down, reward - price * cost, criterion) + price * budget
    assert best.value == pytest.approx(dual, rel=1e-7, abs=0)


def two_wells(size, depth):
    """The drift points away from the middle, and one action is quicker in the upper half."""
    up = np.where(np.arange(size) < size // 2, 0.4 / depth, 0.4)[:, None] + np.zeros(2)
    down = 0.4 + 0.4 / depth - up
    down[size // 2 :, 1] /= 2
    down[0], up[-1] = 0, 0
    return up, down, np.arange(size)[:, None] / size - [0, 0.01]


def test_wells_so_deep_that_doubles_overflow():
    tables = two_wells(900, 10)
    model = model_of(*tables, "average")
    assert optimum(model).value == pytest.approx(exact_value(*tables, "average"), rel=1e-9)
    choice = np.zeros(900, dtype=int)
    slow = Outcome(model.process, 1.0 * (model.dynamics.action == 0)).total(model.reward)
    assert slow == pytest.approx(exact_value(*tables, "average", choice), rel=1e-9)


def walk_to_the_middle(state):
    """A walk on 0 … 1000 that takes about 1e477 steps to end, and ends at the top half as often."""
    if 0 < state < 1000:
        up = {500: 1 / 3}.get(state, 0.9 if state < 500 else 0.1)
        yield "walk", state + 1, up, 1
        yield "walk", state - 1, 1 - up, 1


def test_endings_are_right_and_a_total_beyond_doubles_is_refused():
    model = rlx.from_function(walk_to_the_middle, 500, gamma=1)
    endings = model.process.absorption_probabilities(np.ones(model.dynamics.pair_count))
    assert sorted(endings[model.dynamics.terminal]) == pytest.approx([1 / 3, 2 / 3], rel=1e-9)
    with pytest.raises(rlx.Uncertified, match="exceeds 1e308"):
        optimum(model)


@pytest.mark.parametrize(("size", "up"), [(4, 1e-9), (60, 0.1), (2500, 0.4)])
def test_a_gain_that_hides_among_ties(size, up):
    """Retiring pays 1, and waiting pays 2 after more steps than a double can count."""

    def successors(state):
        if state == "waiting is over":
            yield "collect", "end", 1, 2
        elif state != "end":
            chance = up if size < 100 or state > size - 200 else 0.5
            yield "retire", "end", 1, 1
            yield "wait", state + 1 if state < size else "waiting is over", chance, 0
            yield "wait", max(state - 1, 0), 1 - chance, 0

    assert optimum(rlx.from_function(successors, 0, gamma=1)).value == pytest.approx(2)


@pytest.mark.parametrize("miss", [1e-6, 1e-13, 1e-30])
def test_a_goal_that_must_be_certain(miss):
    def successors(state, actions=("fast", "safe")):
        for action in actions if state == "start" else ():
            risk, reward = (miss, -1) if action == "fast" else (0, -100)
            yield action, "goal", 1 - risk, reward
            yield action, "crash", risk, reward

    options = {"gamma": 1, "constraints": "goal>=1"}
    assert optimum(rlx.from_function(successors, "start", **options)).value == -100
    with pytest.raises(rlx.Infeasible):
        optimum(rlx.from_function(lambda state: successors(state, ["fast"]), "start", **options))


def test_a_long_cycle_with_a_rare_way_out():
    def successors(state):
        if state != "end":
            yield "on", (state + 1) % 300, 1 - 1e-15 * (state == 0), 1
            yield "on", "end", 1e-15 * (state == 0), 1

    best = optimum(rlx.from_function(successors, 0, gamma=1))
    assert best.value == pytest.approx(300e15, rel=1e-12)


def test_the_time_until_two_queues_overflow_needs_no_decimals(monkeypatch):
    def successors(state, side=60):
        first, second = state
        for rate in (0.24, 0.38) if max(state) < side else ():
            yield rate, (first + 1, second), 0.2, 1
            yield rate, (first - 1, second + 1) if first else state, rate, 1
            yield rate, (first, max(second - 1, 0)), 0.42, 1
            yield rate, state, 0.38 - rate, 1

    monkeypatch.setattr("rlx.solvers.linear.decimals.MOST_OPERATIONS", 0)
    model = rlx.from_function(successors, (0, 0), gamma=1)
    quickest = one_hot(model.dynamics.pairs.starts[1:] - 1, model.dynamics.pair_count)
    assert optimum(model).value >= Outcome(model.process, quickest).total(model.reward) > 1e16


@pytest.mark.parametrize("size", [5, 40])
def test_an_inverse_is_accurate_in_every_entry(size):
    """For a birth-death chain, the visits to the top state from anywhere are 1/leak."""
    matrix = -np.diag(np.full(size - 1, 1e-3), 1) - np.diag(np.full(size - 1, 0.5), -1)
    matrix[-1, -1] = 1e-3
    expected = [float(Fraction(500) ** (size - 1 - state) * 1000) for state in range(size)]
    assert accurate_inverse(matrix)[-1] == pytest.approx(expected, rel=1e-12)


def test_a_saddle_that_divides_its_time_between_two_traps():
    model, tau = rlx.load("chain", average=True), 0.02
    point = saddle(model, tau, tau)
    # On the line between the traps, the value is that of the optimum at the budget that is used.
    assert point.multipliers == pytest.approx(optimum(model).multipliers, rel=1e-4)
    assert point.slack == pytest.approx(-tau * point.multipliers, rel=1e-3)
    assert point.value == pytest.approx(optimum(model).value - 1.8 * point.slack[0], rel=1e-4)


@pytest.mark.parametrize("shape", [(12, 1), (60, 1), (7, 7), (16, 16), (60, 5)])
@pytest.mark.parametrize("seed", range(4))
def test_every_solver_is_accurate_in_every_entry(shape, seed):
    """On a lattice with rates over twelve orders of magnitude, against decimal arithmetic."""
    rng, cells = np.random.default_rng(seed), np.indices(shape).reshape(2, -1, 1)
    size, moves = cells.shape[1], np.array([[1, -1, 0, 0], [0, 0, 1, -1]])[:, None]
    target = np.ravel_multi_index(tuple(cells + moves), shape, mode="clip")
    chance = 10 ** rng.uniform(-rng.choice([1, 4, 12]), 0, target.shape)
    leak = 1e-9 * (np.arange(size) == 0)
    chance *= ((1 - leak) / chance.sum(axis=1))[:, None]
    chain = Chain(SparseRows.of(Segments(np.full(size, 4)), target.ravel(), chance.ravel()), leak)
    exact, rhs = DecimalSystem(*chain.moves.entries(), leak), np.eye(1, size, size // 2)[0]
    for transposed in (False, True):
        found = chain.solve(rhs, transposed)
        assert found == pytest.approx(exact.solve(rhs, transposed), rel=1e-10, abs=0)
