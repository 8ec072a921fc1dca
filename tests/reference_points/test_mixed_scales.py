"""Huge and tiny numbers side by side, against exact fractions."""

from dataclasses import replace

import numpy as np
import pytest
from awkward_models import walk_model
from exact_lp import exact_value

import rlx
from rlx.solvers.planning.greedy import SEARCHING
from rlx.solvers.problem.outcome import Outcome
from rlx.solvers.reference import achievable, optimum, saddle, slater_margin
from rlx.solvers.support.progress import listening

HUGE = (1e6, 1e9, 1e11, 1e15, 1e20, 1e30, 1e100)


def mixed_model(seed):
    """Small whole numbers in any units, some of them replaced by huge or tiny ones."""
    rng = np.random.default_rng(seed)
    states, count = int(rng.integers(1, 6)), int(rng.integers(1, 4))
    gamma = float(rng.choice([0.5, 0.75, 0.875, 1 - 2**-7, 1 - 2**-10]))
    units = 2.0 ** rng.choice([0, 0, 0, -40, 30], 1 + count)
    rows = []
    for state, action in np.ndindex(states, 3):
        if action == 0 or rng.random() < 0.7:
            numbers = rng.integers(-2 * (rng.random(1 + count) < 0.2), 10) * units
            for index in np.flatnonzero(rng.random(1 + count) < (0.2 if action else 0.03)):
                sign = rng.choice([1, -1], p=[0.9, 0.1]) * (1 if index else -1)
                numbers[index] = sign * rng.choice([*HUGE, 1e-9, 1e-20])
            first = rng.choice([1, 1, 0.5, 0.25, 2**-10])
            targets = rng.integers(states, size=2)
            rows += [
                (state, action, t, p, *numbers)
                for t, p in zip(targets, (first, 1 - first), strict=True)
            ]
    columns = np.array(rows).T
    shares = rng.choice([0, 1, 2, 3, 4, 4.5, 5.25, 7], count)
    return rlx.from_edges(
        *columns[:3].astype(int),
        *columns[3:5],
        signals={f"c{i}": column for i, column in enumerate(columns[5:])},
        constraints=[f"c{i}<={float(b)!r}" for i, b in enumerate(shares * units[1:] / (1 - gamma))],
        gamma=gamma,
        start=0,
    )


def nudged(model, share):
    """With each cost and budget moved by a share of itself, as rounding might."""
    return replace(
        model,
        signals={name: each - share * np.abs(each) for name, each in model.signals.items()},
        constraints=tuple(replace(c, budget=c.budget * (1 + share)) for c in model.constraints),
    )


def check_value(model):
    exact, loose = exact_value(model), exact_value(nudged(model, 2e-11))
    try:
        best = optimum(model)
    except rlx.Infeasible as error:
        assert exact is None
        assert exact_value(nudged(model.with_constraints(error.nearest), 2e-11)) is not None
        return
    assert loose is not None
    size = float(np.abs(model.reward) @ best.mixture.occupancy)
    assert best.value <= loose + 1e-9 * size
    if exact is not None:
        assert best.value == pytest.approx(exact, abs=1e-9 * size)
    followed = Outcome(model.process, best.policy)
    assert followed.total(model.reward) == pytest.approx(best.value, abs=1e-9 * size)
    for row, bound in zip(model.rows[1:], model.bounds, strict=True):
        assert followed.total(row) >= bound - 1e-10 * (followed.total(np.abs(row)) + abs(bound))


def check_ranges(model):
    signal = model.signals["c0"]
    free = replace(model, constraints=())
    expected = -exact_value(free, -signal), exact_value(free, signal)
    usual = 1e-12 * np.abs(signal[signal != 0]).min(initial=1)
    assert achievable(model, "c0") == pytest.approx(expected, rel=1e-9, abs=usual)


def check_frontier(model):
    try:
        curve = rlx.frontier(model, "c0")
    except rlx.Infeasible:
        assert exact_value(replace(model, constraints=model.constraints[1:])) is None
        return
    middles = (curve.budgets[1:] + curve.budgets[:-1]) / 2
    for budget in (*curve.budgets, *middles):
        if abs(budget) <= 1e100:
            near = 1e-9 * abs(budget)
            low, high = (
                curve.model_with(curve.constraint_at(np.clip(budget + x, -1e100, 1e100)))
                for x in (-near, near)
            )
            low, high = exact_value(nudged(low, -1e-10)), exact_value(nudged(high, 1e-10))
            value = np.interp(budget, curve.budgets, curve.values)
            assert high is not None and value <= high + 1e-8 * abs(high) + 1e-300
            assert low is None or value >= low - 1e-8 * abs(low)


def check_saddle(model, tau, tau_dual):
    """The policy is soft-greedy in every state that it visits, and λ answers its slack."""
    point, pairs = saddle(model, tau, tau_dual), model.dynamics.pairs
    outcome, weights = Outcome(model.process, point.policy), np.append(1, point.multipliers)
    soft = weights @ model.rows - tau * point.log_policy
    values, sizes = outcome.values(soft), outcome.values(weights @ model.absolute_rows + tau)
    excess = soft + model.process.discounted_next_values(values) - pairs.spread(values)
    terms = (
        weights @ model.absolute_rows
        + model.process.discounted_next_values(sizes)
        + pairs.spread(sizes)
    )
    assert (np.abs(excess) <= 1e-8 * terms)[pairs.spread(outcome.visits > 0)].all()
    for row, bound, price in zip(model.rows[1:], model.bounds, point.multipliers, strict=True):
        gradient = outcome.total(row) - bound + tau_dual * price
        size = outcome.total(np.abs(row)) + abs(bound) + 1e-6 * np.median(np.abs(row)) + 1e-300
        assert (abs(gradient) if price else -gradient) <= 1e-8 * size


@pytest.mark.parametrize("seed", range(150))
def test_the_optimum_and_the_ranges(seed):
    check_value(model := mixed_model(seed))
    check_ranges(model)


@pytest.mark.parametrize("seed", range(25))
def test_the_frontier(seed):
    check_frontier(mixed_model(seed))


def check_saddles(model):
    if (margin := slater_margin(model)) >= 0:
        tau = 0.1 * float(np.median(np.abs(model.reward)) or 1)
        check_saddle(model, tau, tau)
        if margin > 0:
            check_saddle(model, tau, 0.0)


@pytest.mark.parametrize("seed", range(40))
def test_the_saddle(seed):
    check_saddles(mixed_model(seed))


@pytest.mark.parametrize("huge", [1e11, 1e20, 1e100])
@pytest.mark.parametrize("spec", ["walk", "grid:size=15", "garnet:states=400,constraints=3"])
def test_forbidding_unused_actions_changes_nothing_on_larger_models(spec, huge):
    model = walk_model(1, 300, 2, 0.99) if spec == "walk" else rlx.load(spec)
    best = optimum(model)
    unused = (best.policy == 0) & (np.random.default_rng(0).random(len(best.policy)) < 0.5)
    costs = {name: np.where(unused, huge, each) for name, each in model.signals.items()}
    for forbidding in (
        replace(model, signals=costs),
        replace(model, reward=model.reward - huge * unused),
    ):
        assert optimum(forbidding).value == pytest.approx(best.value, rel=1e-9)


def test_a_value_of_exactly_zero_does_not_keep_policy_iteration_going():
    model, rounds = rlx.load("grid:size=120"), []
    with listening(lambda task, *_: rounds.append(task == SEARCHING)):
        assert achievable(model, "hazard")[0] == pytest.approx(0, abs=1e-30)
    assert sum(rounds) < 100
