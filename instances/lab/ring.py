"""The instance of `importance`: a ring of states in which action s mod A pays 1 in state s.

Transitions are computed when needed, so that the ring can have millions of states.
"""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from rlx.instances.lab.certificate import Check, equal
from rlx.instances.lab.counting import MOST_REPEATS, RequestCounter, one_within, within
from rlx.solvers.lab import importance
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.errors import InputError

Each = TypeVar("Each", int, Ints)


@dataclass(frozen=True)
class Ring:
    states: int
    actions: int
    horizon: int

    def move(self, states: Each, actions: Each, coins: Each) -> tuple[Each, Each]:
        """The rewards and the next states. `coins` are fair bits that add to the distance moved."""
        rewards = 1 * (actions == states % self.actions)
        return rewards, (states + actions + coins) % self.states

    def moments(self) -> tuple[Floats, Floats]:
        """The exact mean and variance of each policy's importance-weighted return, (policies).

        It enumerates all trajectories of uniform play, which are equally likely.
        """
        shape = (self.states, *[self.actions, 2] * self.horizon)
        states, *choices = np.indices(shape).reshape(len(shape), -1)
        seen = importance.Trajectories(self.actions, [], choices[::2], [])
        for actions, coins in zip(choices[::2], choices[1::2], strict=True):
            seen.states.append(states)
            rewards, states = self.move(states, actions, coins)
            seen.rewards.append(rewards)
        policy, z = seen.scores()
        mean = np.bincount(policy, z) / len(z)
        return mean, np.bincount(policy, z**2) / len(z) - mean**2

    def certificate(self) -> list[Check]:
        small = replace(self, states=min(self.states, 7), horizon=min(self.horizon, 3))
        mean, variance = small.moments()
        values = importance.value(np.arange(len(mean)), small.actions, small.horizon)
        variances = [importance.variance(each, small.actions, small.horizon) for each in values]
        copy = f"with H = {small.horizon} and S = {small.states}:"
        return [
            equal("mean", f"{copy} mean score", mean[0], values[0]),
            equal("variance", f"{copy} its variance", variance[0], variances[0]),
            equal("bias", "largest bias of any policy there", np.abs(mean - values).max(), 0),
            equal(
                "variance_error",
                "largest error of a variance there",
                np.abs(variance - variances).max(),
                0,
            ),
        ]


class RingOracle:
    """Online access: whole episodes from a uniform start."""

    def __init__(self, ring: Ring, runs: int, budget: int, random: np.random.Generator) -> None:
        self._ring, self._random = ring, random
        self.runs, self.actions, self.horizon = runs, ring.actions, ring.horizon
        self.episodes, self.steps = (
            RequestCounter("episodes", runs, budget),
            RequestCounter("steps", runs),
        )
        self._steps_left = 0

    def reset(self, count: int) -> Ints:
        count = one_within("count", count, 1, MOST_REPEATS)
        self.episodes.spend(count)
        self._states = self._random.integers(self._ring.states, size=(self.runs, count))
        self._steps_left = self._ring.horizon
        return self._states.copy()

    def step(self, actions: Ints) -> tuple[Ints, Ints]:
        if not self._steps_left:
            raise InputError("No episode is under way: reset first.")
        actions = within("actions", actions, 0, self._ring.actions - 1)
        if actions.shape != self._states.shape:
            raise InputError(
                f"Give one action for each episode, in the shape {self._states.shape}."
            )
        self._steps_left -= 1
        self.steps.spend(self._states.shape[1])
        coins = self._random.integers(2, size=self._states.shape)
        rewards, self._states = self._ring.move(self._states, actions, coins)
        return rewards, self._states.copy()
