"""Importance sampling of the policies "play (s + k[h]) mod A" from uniform trajectories.

Here s is the state, h the layer, and A the number of actions. A policy is a list k of H offsets,
and its index has these as its digits in base A, layer 0 first. Policy 0 is the best. A policy's
score Z on a trajectory is A^H times the return if it agrees with every action, and 0 otherwise.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rlx.solvers.lab.occam import last_best
from rlx.solvers.support.arrays import Floats, Ints


class EpisodeAccess(Protocol):
    actions: int
    horizon: int

    def reset(self, count: int) -> Ints:
        """Start `count` episodes in each run, and give their states (runs, count)."""

    def step(self, actions: Ints) -> tuple[Ints, Ints]:
        """The rewards and the next states."""


@dataclass(frozen=True, eq=False)
class Trajectories:
    """Each list has one array for each layer."""

    action_count: int
    states: list[Ints]
    actions: list[Ints]
    rewards: list[Ints]

    def scores(self) -> tuple[Ints, Floats]:
        """The one policy that agrees with each trajectory, and its Z = A^H · return."""
        policy = np.zeros_like(self.actions[0])
        for states, actions in zip(self.states, self.actions, strict=True):
            policy = policy * self.action_count + (actions - states) % self.action_count
        weight = float(self.action_count ** len(self.actions))
        return policy, weight * np.asarray(sum(self.rewards))


def explore(oracle: EpisodeAccess, count: int, random: np.random.Generator) -> Trajectories:
    """Play `count` episodes with uniform actions."""
    seen = Trajectories(oracle.actions, [], [], [])
    states = oracle.reset(count)
    for _ in range(oracle.horizon):
        seen.states.append(states)
        seen.actions.append(random.integers(oracle.actions, size=states.shape))
        rewards, states = oracle.step(seen.actions[-1])
        seen.rewards.append(rewards)
    return seen


def choose(policy: Ints, z: Floats, policies: int, sizes: Ints) -> tuple[Ints, Floats]:
    """The policy with the best mean Z, and policy 0's mean Z, both (runs, sizes).

    `policy` and `z` (runs, trajectories) come from `Trajectories.scores`. The means are over the
    first N trajectories, for each N in `sizes`.
    """
    runs = len(policy)
    cells = policy + policies * np.arange(runs)[:, None]
    totals = np.zeros((runs, policies))
    chosen, first = [], []
    for start, end in zip((0, *sizes), sizes, strict=False):
        added = np.bincount(cells[:, start:end].ravel(), z[:, start:end].ravel(), totals.size)
        totals += added.reshape(totals.shape)
        chosen.append(last_best(totals))
        first.append(totals[:, 0] / end)
    return np.stack(chosen, axis=1), np.stack(first, axis=1)


def offsets(policy: Ints, actions: int, horizon: int) -> Ints:
    """The digits k of each policy, on a new last axis."""
    return policy[..., None] // actions ** np.arange(horizon)[::-1] % actions


def value(policy: Ints, actions: int, horizon: int) -> Ints:
    """The value of each policy, which is the number of its offsets that are 0."""
    return np.asarray((offsets(policy, actions, horizon) == 0).sum(axis=-1))


def variance(policy_value: int, actions: int, horizon: int) -> int:
    """The variance of the score Z of a policy with this value."""
    return int(policy_value**2 * (actions**horizon - 1))


def p_best_seen(actions: int, horizon: int, size: int) -> float:
    """The chance that at least one of `size` trajectories agrees with the best policy."""
    return float(1 - (1 - actions**-horizon) ** size)
