"""What must hold of an optimum, a frontier and a saddle, checked without the solvers' own code."""

from dataclasses import replace

import numpy as np
import pytest
from highs import flow_matrix, highs_margin, highs_value
from scipy import sparse
from scipy.sparse.linalg import splu

import rlx
from rlx.solvers.reference import optimum, saddle, slater_margin


class Exactly:
    """A policy evaluated by SuperLU."""

    def __init__(self, model, policy):
        owner = model.dynamics.pairs.owner
        self.flow = flow_matrix(model)
        self.choosing = sparse.csr_array((policy, (np.arange(len(policy)), owner)))
        self.factors = splu((self.flow @ self.choosing).tocsc())
        self.occupancy = self.choosing @ self.factors.solve(model.start)
        self.value = model.reward @ self.occupancy
        self.slack = np.array(
            [
                c.sign * (model.signals[c.signal] @ self.occupancy - c.budget)
                for c in model.constraints
            ]
        )

    def advantage(self, signal):
        return signal - self.flow.T @ self.factors.solve(self.choosing.T @ signal, "T")


def check_optimum(model, tolerance=1e-8):
    """Returns the optimum, or None if there is none."""
    near = {"abs": tolerance / (1 - model.gamma)}
    margin = highs_margin(model) if model.constraints else np.inf
    assert slater_margin(model) == pytest.approx(margin, **near)
    try:
        best = optimum(model)
    except rlx.Infeasible as error:
        assert margin < 1e-3 * near["abs"]
        check_certificate(model.with_constraints(error.nearest), tolerance)
        return None
    expected = highs_value(model)
    price = 1 + best.multipliers.sum()
    if expected is not None or margin > near["abs"]:
        assert best.value == pytest.approx(expected, abs=price * near["abs"])
    check_certificate(model, tolerance)
    return best


def check_certificate(model, tolerance=1e-8):
    """The policy earns the value within the budgets, and its prices prove that none beats it."""
    best, near = optimum(model), tolerance / (1 - model.gamma)
    assert best.policy.min() >= 0 and best.multipliers.min(initial=0) >= 0
    assert model.dynamics.pairs.sum(best.policy) == pytest.approx(1, abs=1e-12)
    exact = Exactly(model, best.policy)
    assert best.value == pytest.approx(exact.value, abs=near)
    assert best.slack == pytest.approx(exact.slack, abs=near)
    assert exact.slack.min(initial=0) > -near
    price = 1 + best.multipliers.sum()
    priced = replace(
        model, reward=model.problem.lagrangian_reward(best.multipliers), constraints=()
    )
    assert highs_value(priced, priced.reward / price) == pytest.approx(best.value / price, abs=near)
    proof = best.certificate
    assert max(proof.duality_gap / price, proof.bellman_residual / price, proof.violation) < near


def check_frontier(model, signal=None, probes=4):
    curve, near = rlx.frontier(model, signal), 1e-8 / (1 - model.gamma)
    direction = 1 if curve.sense == "<=" else -1
    budgets, prices = curve.budgets, curve.multipliers[::direction]
    assert (np.diff(budgets) > 0).all() and (np.diff(prices) < 0).all() and prices[-1] == 0
    rng = np.random.default_rng(0)
    inside = rng.uniform(budgets[0], budgets[-1], probes)
    for budget in (*rng.choice(budgets, probes), *inside, budgets[::direction][-1] + direction):
        value = np.interp(budget, budgets, curve.values)
        allowed = near * (1 + min(prices[0], curve.price_at(budget - direction * near)))
        assert curve.at(budget).value == pytest.approx(value, abs=allowed)
        expected = highs_value(curve.model_with(curve.constraint_at(budget)))
        if expected is not None or abs(budget - budgets[::direction][0]) > near:
            assert value == pytest.approx(expected, abs=allowed)
    others = [c for c in model.constraints if (c.signal, c.sense) != (curve.signal, curve.sense)]
    held, spent = replace(model, constraints=tuple(others)), model.signals[curve.signal]
    ends = -highs_value(held, -spent), highs_value(held, spent)
    assert curve.achievable == pytest.approx(ends, abs=near)
    assert budgets[::direction][0] == pytest.approx(ends[::direction][0], abs=near)
    return curve


def check_saddle(model, tau, tau_dual, tolerance=1e-10):
    """The policy is soft-greedy for r + λ·g, and λ answers its slack."""
    point, horizon = saddle(model, tau, tau_dual), 1 / (1 - model.gamma)
    prices, exact = point.multipliers, Exactly(model, point.policy)
    assert np.isfinite(point.log_policy).all() and prices.min(initial=0) >= 0
    assert model.dynamics.pairs.sum(point.policy) == pytest.approx(1, abs=1e-12)
    sizes = np.abs(model.problem.objectives).max(axis=1) + 1e-300
    assert point.value == pytest.approx(exact.value, abs=tolerance * horizon * sizes[0])
    soft = model.problem.lagrangian_reward(prices) - tau * point.log_policy
    size = horizon * (sizes[0] + prices @ sizes[1:] + tau)
    assert np.abs(exact.advantage(soft)).max() <= tolerance * size
    gradient = exact.slack + tau_dual * prices
    unmet = np.where(prices > 0, np.abs(gradient), -gradient)
    budgets = np.abs([each.budget for each in model.constraints])
    assert (unmet <= tolerance * (horizon * sizes[1:] + budgets)).all()
    return point
