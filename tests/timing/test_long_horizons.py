"""Steps far from the horizon are filled in, with the answer of plain backward induction."""

import numpy as np
import pytest

import rlx
from rlx.solvers.criteria.horizon import HorizonProcess


def random_arrays(seed, states=12, actions=3):
    rng = np.random.default_rng(seed)
    return rng.dirichlet(np.full(states, 0.3), (states, actions)), rng.normal(
        size=(states, actions)
    )


def induction(moves, rewards, horizon, gamma):
    values = [np.zeros(len(moves))]
    for _ in range(horizon):
        values.append((rewards + gamma * moves @ values[-1]).max(axis=1))
    return np.array(values[:0:-1])


@pytest.mark.parametrize("gamma", [1, 0.999, 0.5])
@pytest.mark.parametrize("kind", ["mixing", "periodic", "rare failure"])
def test_values_and_visits_are_those_of_the_plain_recursion(kind, gamma):
    moves, rewards = random_arrays(1)
    if kind == "periodic":
        moves = np.roll(np.eye(12), 1, axis=1)[:, None, :].repeat(3, axis=1)
    if kind == "rare failure":
        moves[:, :, 0] = 1e-11
        moves[0], rewards[0] = np.eye(12)[0], -1e6
        moves /= moves.sum(axis=2, keepdims=True)
    best = rlx.solve(rlx.from_arrays(moves, rewards, horizon=1500, gamma=gamma, start=3))
    assert best.values == pytest.approx(induction(moves, rewards, 1500, gamma), rel=1e-11)
    chances = [np.eye(12)[3]]
    for policy in best.policy[:-1]:
        chances.append(gamma * np.einsum("s,sa,sat->t", chances[-1], policy, moves))
    assert best.visits == pytest.approx(np.array(chances), rel=1e-10, abs=1e-300)


def test_a_model_that_mixes_quickly_needs_few_backups(monkeypatch):
    backups, backup = [], HorizonProcess.backup
    monkeypatch.setattr(
        HorizonProcess, "backup", lambda *given: backups.append(1) or backup(*given)
    )
    rlx.solve(rlx.from_arrays(*random_arrays(2), horizon=20_000))
    assert len(backups) <= 200
