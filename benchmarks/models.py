"""Raw transition arrays with shuffled state numbers, random rewards and a uniform start."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

import rlx
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats, Ints

SLIP = 0.1
QVBS = Path(__file__).resolve().parents[2] / "shared" / "cases" / "qvbs"
"""Models of the Quantitative Verification Benchmark Set, if they lie beside the checkout."""


@dataclass(frozen=True)
class Edges:
    """One entry for each transition, sorted by state and action. Every state has every action."""

    name: str
    states: int
    actions: int
    source: Ints
    action: Ints
    target: Ints
    probability: Floats
    reward: Floats
    costs: dict[str, Floats]

    @property
    def pair(self) -> Ints:
        return self.source * self.actions + self.action

    def per_pair(self, values: Floats) -> Floats:
        """The expectation of a reward or a cost for each state and action."""
        return np.bincount(self.pair, self.probability * values)

    def budget(self, gamma: float) -> float:
        """The bound on each cost: the uniform policy meets it, and the best policy would not."""
        return 0.51 / (1 - gamma)

    def among(self, kept: np.ndarray) -> "Edges":
        """Only some of the transitions. States that none leaves become terminal."""
        columns = self.source, self.action, self.target, self.probability, self.reward
        costs = {name: each[kept] for name, each in self.costs.items()}
        return Edges(self.name, self.states, self.actions, *(each[kept] for each in columns), costs)

    def model(self, gamma: float) -> Model:
        return self.posed(self.budget(gamma), gamma=gamma)

    def posed(self, budget: float, **criterion: object) -> Model:
        return rlx.from_edges(
            self.source,
            self.action,
            self.target,
            self.probability,
            self.reward,
            signals=self.costs,
            constraints=[f"{name}<={budget!r}" for name in self.costs],
            start="uniform",
            **criterion,
        )


def chain(states: int, constraints: int = 1, seed: int = 0) -> Edges:
    """Step left or right, or slip and stay."""
    here = np.arange(states)[:, None]
    moved = np.clip(here + np.array([-1, 1]), 0, states - 1)
    targets = np.stack(np.broadcast_arrays(moved, here), axis=-1)
    return _shuffled(f"chain {states:,}", targets, np.array([1 - SLIP, SLIP]), constraints, seed)


def tree(states: int, constraints: int = 1, seed: int = 0) -> Edges:
    """Go to one of two children, or slip to the other. Leaves lead back to the root."""
    children = 2 * np.arange(states)[:, None] + np.array([1, 2])
    children[children >= states] = 0
    targets = children[:, [[0, 1], [1, 0]]]
    return _shuffled(f"tree {states:,}", targets, np.array([1 - SLIP, SLIP]), constraints, seed)


def grid(side: int, constraints: int = 1, seed: int = 0) -> Edges:
    """Step in one of four directions, or slip to either side."""
    cells = np.indices((side, side)).reshape(2, -1, 1)
    steps = np.array([[-1, 0, 1, 0], [0, 1, 0, -1]])[:, None]
    neighbours = np.ravel_multi_index(tuple(cells + steps), (side, side), mode="clip")
    targets = neighbours[:, (np.arange(4)[:, None] + np.array([0, 1, 3])) % 4]
    chances = np.array([1 - 2 * SLIP, SLIP, SLIP])
    return _shuffled(f"grid {side}²", targets, chances, constraints, seed)


def sparse_random(
    states: int, constraints: int = 1, seed: int = 0, actions: int = 4, successors: int = 3
) -> Edges:
    """Each action leads to a few random states, with random probabilities."""
    rng = np.random.default_rng([seed, 1])
    targets = rng.integers(states, size=(states, actions, successors))
    chances = rng.dirichlet(np.ones(successors), size=(states, actions))
    return _shuffled(f"random {states:,}", targets, chances, constraints, seed)


def ring(states: int, constraints: int = 1, seed: int = 0) -> Edges:
    """Step around a ring either way, and once in a thousand steps jump to a random state."""
    moved = (np.arange(states)[:, None] + np.array([1, -1])) % states
    jumps = np.random.default_rng([seed, 1]).integers(states, size=(states, 2))
    targets = np.stack([moved, jumps], axis=-1)
    return _shuffled(f"ring {states:,}", targets, np.array([0.999, 0.001]), constraints, seed)


def queues(places: int, constraints: int = 0, count: int = 4) -> Edges:
    """One server picks a queue. Each job that waits costs the number of its queue."""
    shape, one = (places,) * count, np.eye(count, dtype=int)
    lengths = np.indices(shape).reshape(count, -1).T
    moves = np.array([[*one, -served] for served in one])
    after = np.moveaxis(lengths[:, None, None] + moves, -1, 0)
    target = np.ravel_multi_index(tuple(after), shape, mode="clip")
    chances = np.broadcast_to([*[0.5 / count] * count, 0.5], target.shape)
    source, action, _ = np.indices(target.shape).reshape(3, -1)
    reward = -(lengths @ np.arange(1.0, count + 1))[source]
    columns = source, action, target.ravel(), chances.ravel(), reward
    return Edges(f"{count} queues of {places}", len(lengths), count, *columns, {})


def _shuffled(name: str, targets: Ints, chances: Floats, constraints: int, seed: int) -> Edges:
    """From targets of shape (states, actions, successors), and chances that broadcast to it."""
    rng = np.random.default_rng(seed)
    states, actions, successors = targets.shape
    old = rng.permutation(states)
    source, action, _ = np.indices(targets.shape).reshape(3, -1)
    reward = rng.random((states, actions))
    # Costs rise with the reward, so that budgets bind, and average 1/2 in every state.
    costs = (reward + rng.random((constraints, states, actions))) / 2
    costs += 0.5 - costs.mean(axis=-1, keepdims=True)
    return Edges(
        name,
        states,
        actions,
        source,
        action,
        np.argsort(old)[targets[old]].ravel(),
        np.broadcast_to(chances, targets.shape)[old].ravel(),
        reward.repeat(successors),
        {f"cost{index + 1}": cost.repeat(successors) for index, cost in enumerate(costs)},
    )
