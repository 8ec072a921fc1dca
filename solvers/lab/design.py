"""Learners that fit the weights θ of Q = φ·θ on a G-optimal design, with a generative model.

A design is a set of state-action pairs to sample. `rlx.instances.lab.leaking` defines the instance
and its symbols.
"""

import math
from typing import Protocol

import numpy as np

from rlx.solvers.lab.linear_q import LEAST_GAP, Geometry, LinearQAccess, ShrinkingAccess
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.progress import report

PROBE_REPEATS = 200
"""How many ±1 rewards `probe_tree` samples at each pair: enough for a horizon of about 4."""


class GraphAccess(LinearQAccess, Protocol):
    def query(
        self, runs: Ints, layer: int, states: Ints, actions: Ints, repeats: Ints
    ) -> tuple[Floats, Ints]:
        """Each pair's reward, and how many of its repeats went on to state a instead of ending."""


class Design:
    """A G-optimal design of d state-action pairs.

    The actions are the first d, whose vectors are orthonormal. Each is paired with the first of the
    states d … 2d − 1 at which its p is largest.
    """

    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry
        self.size = d = geometry.vectors.shape[1]
        self.actions = np.arange(d)
        self.states: Ints = d + geometry.p[d : 2 * d, :d].argmax(axis=0)
        self.features = geometry.features(self.states, self.actions)

    def fit(self, targets: Floats) -> Floats:
        """The θ (runs, d) that gives the design's pairs these values."""
        return np.asarray(np.linalg.solve(self.features, targets.T).T)


def guess_best_action(geometry: Geometry, theta: Floats) -> Ints:
    """The guess at a*: for each θ (..., d), the action a with the largest ⟨θ, v_a⟩."""
    return np.asarray(action_scores(geometry, theta).argmax(axis=-1))


def action_scores(geometry: Geometry, theta: Floats) -> Floats:
    """⟨θ, v_a⟩, rounded so that true ties break in the same way on every machine."""
    return np.asarray((theta @ geometry.vectors.T).round(9))


def probe_tree(oracle: ShrinkingAccess, design: Design) -> Floats:
    """Estimates of Q* at the design's pairs (runs, d), from the last layer's ±1 rewards.

    Each pair (i, a) is reached by alternating i and a. That maximises the product of p along the
    path, which scales the mean reward.
    """
    at_state = np.arange(oracle.horizon)[::-1] % 2 == 0
    sequences = np.where(at_state, design.states[:, None], design.actions[:, None])
    means, _ = oracle.query(sequences, design.actions, PROBE_REPEATS)
    return np.asarray(means / oracle.geometry.p[sequences[:, :-1], sequences[:, 1:]].prod(axis=1))


def probe_graph(oracle: GraphAccess, design: Design) -> Floats:
    """φ·θ at the design's pairs (runs, d), which the last layer pays without noise."""
    return _mean_returns(oracle, design, np.empty(0), oracle.horizon - 1, 1)


def design_rollouts(oracle: GraphAccess, design: Design, rollouts: int) -> Floats:
    """Fit θ (runs, layers, d), from the last layer back to the first.

    Each layer is fitted to the mean returns of rollouts that start at the design's pairs, and then
    act greedily under the θ already fitted to the later layers.
    """
    theta = np.zeros((oracle.runs, oracle.horizon, design.size))
    scores = np.zeros((oracle.horizon, oracle.runs, oracle.geometry.size))
    for layer in reversed(range(oracle.horizon)):
        report("Rolling out")
        theta[:, layer] = design.fit(_mean_returns(oracle, design, scores, layer, rollouts))
        scores[layer] = action_scores(oracle.geometry, theta[:, layer])
    return theta


def samples_enough(dimension: int, horizon: int) -> float:
    """A number of samples with which `design_rollouts` succeeds with probability 1/2 or more.

    On any leaking graph there are d pairs of whose features every feature is a combination with
    coefficients in [−1, 1]. So it suffices that each of the dH mean returns errs by less than
    gap/(2d). Hoeffding's inequality, for returns of range H, gives the number of rollouts, and each
    takes at most H samples.
    """
    means = dimension * horizon
    rollouts = math.ceil(2 * (means / LEAST_GAP) ** 2 * math.log(4 * means))
    return float(means * rollouts * horizon)


def greedy(geometry: Geometry, scores: Floats, runs: Ints, states: Ints) -> Ints:
    """The best action at each state under its run's `action_scores` (runs, actions)."""
    q = geometry.p[states]
    q *= scores[runs]
    q[np.arange(len(states)), states] = -np.inf
    return np.asarray(q.argmax(axis=1))


def _mean_returns(
    oracle: GraphAccess, design: Design, scores: Floats, first_layer: int, rollouts: int
) -> Floats:
    """The mean return from each pair of the design (runs, d).

    After the first move, play is greedy for `scores` (layers, runs, actions). The rollouts from one
    pair that have not ended are all in one state, so one query serves them.
    """
    totals = np.zeros((oracle.runs, design.size))
    runs, pairs = np.indices(totals.shape).reshape(2, -1)
    states, actions = design.states[pairs], design.actions[pairs]
    alive = np.full(len(runs), rollouts)
    for layer in range(first_layer, oracle.horizon):
        if layer > first_layer:
            actions = greedy(oracle.geometry, scores[layer], runs, states)
        rewards, going_on = oracle.query(runs, layer, states, actions, alive)
        totals[runs, pairs] += alive * rewards
        if not going_on.any():
            break
        runs, pairs, states, alive = (
            each[going_on > 0] for each in (runs, pairs, actions, going_on)
        )
    return totals / rollouts
