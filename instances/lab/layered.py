"""The offline instance of Wang, Foster and Kakade (2020), and its Bellman-complete twin.

Each of the H layers has the states 0 … k−1, which the data cover, and a last state x, which they do
not. The start is x in layer 0, and the features φ have d = 2k dimensions. In the last layer a
covered state pays a "coin": +1 or −1, with mean r. World 0 has r = 0, and world 1 has r = k^(−H/2).
"""

import math
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from rlx.instances.lab.certificate import Check, at_most, equal
from rlx.instances.lab.counting import MOST_REPEATS, RequestCounter, one_within
from rlx.solvers.lab.binomial import draw_binomial
from rlx.solvers.lab.least_squares import STOP_REWARD, Dataset
from rlx.solvers.support.arrays import Floats, Ints

X = -1
"""The index of the state x, which comes last in each layer."""
ACTIONS = ("drop", "stay")
"""Action 0 drops to the next layer's x, and action 1 leads to the same state there."""
_RANDOM_TRIES = 20
"""How many random policies or directions the certificate tries, beside the ones that it picks."""


@dataclass(frozen=True, eq=False)
class Layered:
    """An MDP with the same states, features and deterministic moves in each of its layers."""

    features: Floats
    """(states, actions, d)"""
    moves: Ints
    """The next layer's state, (states, actions)."""
    rewards: Floats
    """The mean rewards, (layers, states), which do not depend on the action."""

    @property
    def covered(self) -> Floats:
        """The features of the pairs in the data, (pairs, d)."""
        return self.features[:X].reshape(-1, self.features.shape[-1])

    def q_values(self, policy: Floats | None = None) -> Floats:
        """Q of `policy`, or Q* without one. Both have the shape (layers, states, actions)."""
        q = np.zeros((len(self.rewards), *self.moves.shape))
        next_values = np.zeros(len(self.moves))
        for layer in reversed(range(len(q))):
            q[layer] = self.rewards[layer, :, None] + next_values[self.moves]
            next_values = (
                q[layer].max(axis=1) if policy is None else (q[layer] * policy[layer]).sum(1)
            )
        return q

    def x_values(self) -> Floats:
        """The value of x in each layer, which is the same under every policy."""
        return np.asarray(self.q_values()[:, X].max(axis=1))

    @cached_property
    def start_value(self) -> float:
        return float(self.x_values()[0])

    def public_features(self) -> tuple[Floats, Floats, Floats]:
        """Copies of what a learner may see: a `Dataset`'s features, next and start features."""
        return self.covered.copy(), self.features[self.moves[:X].ravel()], self.features[X].copy()

    def residual(self, targets: Floats) -> float:
        """How far the tables `targets` (..., states, actions) are from linear in the features.

        Each is fitted on the pairs in the data. The result is the largest error on any pair.
        """
        tables = targets.reshape(-1, *self.moves.shape)
        theta = np.linalg.lstsq(self.covered, tables[:, :X].reshape(len(tables), -1).T)[0]
        return float(np.abs(np.inner(theta.T, self.features) - tables).max())

    def realizability(self, random: np.random.Generator) -> float:
        """The largest `residual` of Q^π, over both constant policies π and some random ones."""
        shape = self.rewards.shape
        p_stay = [
            np.zeros(shape),
            np.ones(shape),
            *random.random((_RANDOM_TRIES, *shape)),
        ]
        return self.residual(np.array([self.q_values(np.stack((1 - p, p), -1)) for p in p_stay]))

    def coverage(self) -> float:
        """The largest entry of |Σ − I/d|, where Σ is the covariance of the data's features."""
        pairs, d = self.covered.shape
        return float(np.abs(self.covered.T @ self.covered / pairs - np.eye(d) / d).max())

    def backup_residual(self, thetas: Floats) -> float:
        """The residual of the Bellman backups of max_a ⟨θ, φ⟩, in every layer but the last."""
        next_values = np.inner(thetas, self.features).max(axis=-1)[:, self.moves]
        return self.residual(self.rewards[:-1, None, :, None] + next_values)

    def test_thetas(self, random: np.random.Generator) -> Floats:
        """Unit vectors θ (count, d) for `backup_residual`: one along φ(x), the rest random."""
        d = self.features.shape[-1]
        thetas = np.vstack((self.features[X, 0], random.normal(size=(_RANDOM_TRIES, d))))
        return np.asarray(thetas / np.linalg.norm(thetas, axis=1, keepdims=True))


def coin_mean(k: int, horizon: int) -> float:
    """The coins' mean r in world 1, which makes the start worth 1."""
    return float(k ** (-horizon / 2))


def hard(k: int, horizon: int, r: float) -> Layered:
    """The instance whose last coins have the mean r, and whose start is worth r·k^(H/2)."""
    features = np.zeros((k + 1, 2, 2 * k))
    features[:X] = np.eye(2 * k).reshape(2, k, 2 * k).swapaxes(0, 1)
    features[X, :, :k] = 1 / math.sqrt(k)
    rewards = np.zeros((horizon, k + 1))
    rewards[:, X] = r * (math.sqrt(k) - 1) * k ** (np.arange(horizon)[::-1] / 2)
    rewards[-1, :X], rewards[-1, X] = r, r * math.sqrt(k)
    return Layered(features, _moves(k), rewards)


def twin(k: int, horizon: int, r: float) -> Layered:
    """A linear MDP with the same moves, in which φ(x) is the mean of k covered features."""
    instance = hard(k, horizon, 0.0)
    features, rewards = instance.features.copy(), instance.rewards.copy()
    features[X] /= math.sqrt(k)
    rewards[-1] = r
    return replace(instance, features=features, rewards=rewards)


@cache
def _moves(k: int) -> Ints:
    """The next state, (states, actions): action 0 leads to x, and action 1 to the same state."""
    import networkx as nx

    graph: nx.MultiDiGraph[int] = nx.MultiDiGraph()
    for state in range(k + 1):
        graph.add_edge(state, k, key=0)
        graph.add_edge(state, state, key=1)
    moves = np.zeros((k + 1, 2), dtype=np.intp)
    for state, target, action in graph.edges(keys=True):
        moves[state, action] = target
    return moves


def worlds_certificate(null: Layered, real: Layered, random: np.random.Generator) -> list[Check]:
    """Check the lower bound's assumptions on world 0 (`null`) and world 1 (`real`)."""
    worlds = (null, real)
    early = max(
        np.abs(null.rewards - real.rewards)[:-1, :X].max(),
        np.abs(null.features - real.features).max(),
        np.abs(null.moves - real.moves).max(),
    )
    longest = max(np.linalg.norm(world.features, axis=-1).max() for world in worlds)
    residual = max(world.realizability(random) for world in worlds)
    return [
        equal("residual", "every Q^π is linear: largest error of a fit", residual, 0),
        at_most("feature_norm", "length of the longest feature vector", longest, 1),
        equal(
            "coverage",
            "distance of the covariance from I/d",
            max(world.coverage() for world in worlds),
            0,
        ),
        equal("start_value_0", "value of the start in world 0", null.start_value, 0),
        equal("start_value", "value of the start in world 1", real.start_value, 1),
        equal("early_difference", "difference in the data before the last layer", early, 0),
    ]


def control_certificate(null: Layered, real: Layered) -> list[Check]:
    return [
        equal(
            "loss_of_entering", "loss by entering in world 0", STOP_REWARD - null.start_value, 0.5
        ),
        equal(
            "loss_of_stopping", "loss by stopping in world 1", real.start_value - STOP_REWARD, 0.5
        ),
    ]


class DataOracle:
    """Samples every covered pair equally often in every layer."""

    def __init__(
        self, instance: Layered, runs: int, budget: int, random: np.random.Generator
    ) -> None:
        self._instance, self._random = instance, random
        self.runs = runs
        self.samples = RequestCounter("samples", runs, budget)

    def sample(self, repeats: int) -> Dataset:
        instance, repeats = self._instance, one_within("repeats", repeats, 1, MOST_REPEATS)
        means = np.repeat(instance.rewards[:, :X], 2, axis=1)
        self.samples.spend(repeats * means.size)
        sums = np.tile(repeats * means, (self.runs, 1, 1))
        heads = draw_binomial(self._random, repeats, np.tile((1 + means[-1]) / 2, (self.runs, 1)))
        sums[:, -1] = 2 * heads - repeats
        covered, next_features, start = instance.public_features()
        return Dataset(repeats, covered, sums, next_features, start)


def dataset(instance: Layered, runs: int, repeats: int, random: np.random.Generator) -> Dataset:
    """For each run, `repeats` samples of each covered pair in each layer."""
    budget = len(instance.rewards) * len(instance.covered) * repeats
    return DataOracle(instance, runs, budget, random).sample(repeats)
