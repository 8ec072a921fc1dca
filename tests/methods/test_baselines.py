"""Methods without reference rows, against closed forms and a plain dense loop."""

from itertools import product

import numpy as np
import pytest
from random_models import random_model

import rlx
from rlx.solvers.methods import METHODS
from rlx.solvers.methods.opg_pd import project
from rlx.solvers.methods.parameters import ETA
from rlx.solvers.support.segments import Segments

WITH_A_STEP_SIZE = [
    name for name, each in METHODS.items() if ETA.name in (p.name for p in each.parameters)
]


class Dense:
    """A model with two actions everywhere, evaluated the long way."""

    def __init__(self, model):
        dynamics, self.model = model.dynamics, model
        self.size = dynamics.state_count
        self.moves = np.zeros((dynamics.pair_count, self.size))
        np.add.at(self.moves, (dynamics.edges.owner, dynamics.target), dynamics.probability)
        self.moves = self.moves.reshape(self.size, 2, self.size)
        self.r, self.g = model.problem.objectives.reshape(2, self.size, 2)

    def v(self, policy, signal):
        chain = np.einsum("sa,sat->st", policy, self.moves)
        return np.linalg.solve(
            np.eye(self.size) - self.model.gamma * chain, (policy * signal).sum(1)
        )

    def total(self, policy, signal):
        return self.model.start @ self.v(policy, signal)

    def natural(self, policy, signal, eta):
        weights = policy * np.exp(
            eta * (signal + self.model.gamma * self.moves @ self.v(policy, signal))
        )
        return weights / weights.sum(1, keepdims=True)


def follow(name, update, steps=40, **given):
    dense = Dense(rlx.load("chain:length=5"))
    trace = rlx.run(dense.model, name, steps=steps, **given)
    policy, price = np.full((dense.size, 2), 0.5), 0.0
    for t in range(steps + 1):
        assert trace["value"][t] == pytest.approx(dense.total(policy, dense.r), abs=1e-9)
        assert trace["lambda"][t, 0] == pytest.approx(price, abs=1e-9)
        policy, price = update(dense, policy, price, dense.total(policy, dense.g))


def test_crpo_follows_the_violated_constraint_or_else_the_reward():
    follow(
        "crpo", lambda d, pi, _, slack: (d.natural(pi, d.g if slack < 0 else d.r, 0.3), 0), eta=0.3
    )


def test_augmented_prices_the_violation_at_once():
    def update(d, pi, price, slack):
        return d.natural(pi, d.r + max(price - 2 * slack, 0) * d.g, 0.1), max(
            price - 0.05 * slack, 0
        )

    follow("augmented", update, eta=0.1, eta_dual=0.05, kappa=2)


def test_dual_takes_the_best_of_all_deterministic_policies():
    def update(d, _, price, __):
        policies = [np.eye(2)[list(choice)] for choice in product((0, 1), repeat=d.size)]
        best = max(policies, key=lambda pi: d.v(pi, d.r + price * d.g).sum())
        return best, max(price - 0.037 * d.total(best, d.g), 0)

    follow("dual", update, eta=0.037)


def test_separate_dual_step_and_weight():
    def update(d, pi, price, slack):
        signal = d.r + price * d.g - 0.2 * np.log(pi)
        return d.natural(pi, signal, 2.0), max(price - 0.01 * (slack + 0.05 * price), 0)

    follow("rpg-pd", update, eta=2, tau=0.2, eta_dual=0.01, tau_dual=0.05)


@pytest.mark.parametrize("name", METHODS)
def test_the_average_iterate_has_the_running_means_of_the_values(name):
    model = random_model(3, constraints=2)
    given = {"eta": 0.2} if name in WITH_A_STEP_SIZE else {}
    last, mean = (rlx.run(model, name, steps=30, iterate=i, **given) for i in ("last", "average"))
    count = np.arange(1, 32)
    assert mean["value"] == pytest.approx(last["value"].cumsum() / count, abs=1e-10)
    for field in ("slack", "lambda"):
        assert mean[field] == pytest.approx(last[field].cumsum(0) / count[:, None], abs=1e-10)


@pytest.mark.parametrize("name", WITH_A_STEP_SIZE)
@pytest.mark.parametrize("constraints", [0, 2])
def test_a_huge_step_gives_rows_and_no_exception(name, constraints):
    trace = rlx.run(random_model(1, constraints=constraints), name, steps=60, eta=1e140)
    assert len(trace) == 61
    assert np.isfinite(trace["value"][0])


def test_projection_meets_its_optimality_conditions():
    rng = np.random.default_rng(0)
    pairs = Segments(rng.integers(1, 7, 200))
    point = rng.normal(size=pairs.total) * 2
    nearest = project(pairs, point)
    level = pairs.spread(pairs.max(point - nearest))
    assert pairs.sum(nearest) == pytest.approx(1)
    assert (nearest >= 0).all()
    assert (point - nearest)[nearest > 0] == pytest.approx(level[nearest > 0])


def test_the_kl_gap_keeps_falling_far_below_rounding():
    phi = rlx.run("tree", steps=600, eta=0.7, tau=0.1)["phi"]
    assert (phi > 0).all()
    assert phi[-1] < 1e-22
