"""When only Q* is linear: bounds on any learner's success, and learners that search for a*.

a* is the hidden best action, `star` in the code. `rlx.instances.lab.leaking` defines the instance
and its symbols.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from rlx.solvers.lab.needle import Search
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.progress import report

END = -1
"""The absorbing state."""
LARGEST_P = 0.75
"""p is 1/2 plus the inner product of two different vectors, which is at most 1/4."""
LEAST_GAP = 1 / 16
"""a* is worth at least 1/4, and every other action at most 3/16."""


@dataclass(frozen=True, eq=False)
class Geometry:
    """State i offers each action a ≠ i, with features φ(i, a) = p[i, a] · vectors[a]."""

    vectors: Floats
    overlaps: Floats
    """The inner products of the vectors, (actions, actions)."""
    p: Floats

    @property
    def size(self) -> int:
        return len(self.vectors)

    def features(self, states: Ints, actions: Ints) -> Floats:
        return self.p[states, actions, None] * self.vectors[actions]


class LinearQAccess(Protocol):
    geometry: Geometry
    horizon: int
    runs: int


class ShrinkingAccess(LinearQAccess, Protocol):
    def query(self, sequences: Ints, actions: Ints, repeats: int = 1) -> tuple[Floats, Bools]:
        """For states (queries, layer + 1): mean rewards, and whether the episode ends there."""


class OnlineAccess(LinearQAccess, Protocol):
    def reset(self, runs: Ints) -> Ints:
        """Start an episode in each of these runs, and give the states."""

    def step(self, runs: Ints, actions: Ints) -> tuple[Floats, Ints]:
        """The rewards and the next states."""


Ceiling = Callable[[int, int, int], float]
"""An upper bound on any learner's probability of success, given the actions, horizon and budget."""


def generative_ceiling(actions: int, horizon: int, queries: int) -> float:
    """The ceiling with a generative model of the shrinking tree (setting a).

    It adds the probability of playing or guessing a* to Pinsker's bound on what the last layer's ±1
    rewards reveal.
    """
    divergence = -queries * math.log1p(-(LARGEST_P ** (2 * horizon)))
    return min(1.0, (queries + 1) / actions + 0.5 * math.sqrt(divergence))


def online_ceiling(actions: int, horizon: int, episodes: int) -> float:
    """The ceiling with online episodes on the leaking graph (setting b).

    It adds the probabilities of playing a* (an episode tries at most 4 actions on average), of
    guessing it, and of reaching the last layer.
    """
    return min(1.0, (4 * episodes + 1) / actions + episodes * LARGEST_P ** (horizon - 1))


def budget_for_half(ceiling: Ceiling, actions: int, horizon: int) -> int:
    """The least budget at which `ceiling` reaches 1/2."""
    low, high = 0, actions  # `actions` can exceed the index range of the module bisect.
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if ceiling(actions, horizon, middle) < 0.5 else (low, middle)
    return low


def packed_actions(dimension: int) -> int:
    """A lower bound on how many unit vectors can have all inner products within ±1/4.

    By Hoeffding's inequality, each vector of signs in d dimensions rules out at most a fraction
    2·exp(−d/32) of all such vectors. They can be picked greedily until these fractions add up to 1.
    """
    return math.ceil(math.exp(dimension / 32) / 2)


def sweep(oracle: ShrinkingAccess, budget: int) -> Search:
    """Try new actions at layer 0, where only `star` pays; then guess the next."""
    actions = np.arange(min(budget, oracle.geometry.size))
    rewards, _ = oracle.query((actions ^ 1)[:, None], actions)
    return Search(np.broadcast_to(actions, rewards.shape), rewards > 0, guesses=True)


Preference = Callable[[Ints, Ints], NDArray[np.uint16]]
"""For runs and their states, a positive rank for each action; the highest is played."""


def any_action(oracle: OnlineAccess, random: np.random.Generator) -> Preference:
    """Each run ranks the actions in a random order."""
    ranks = np.arange(1, oracle.geometry.size + 1, dtype=np.uint16)
    shuffled = random.permuted(np.tile(ranks, (oracle.runs, 1)), axis=1)
    return lambda runs, states: shuffled[runs]


def largest_p(oracle: OnlineAccess, random: np.random.Generator) -> Preference:
    """Prefer the actions that are least likely to end the episode."""
    quarters = (4 * oracle.geometry.p).astype(np.uint16)
    return lambda runs, states: quarters[states]


PREFERENCES = {"survivor": largest_p, "random": any_action}


class ActionElimination:
    """Plays actions that could still be `star`, until one is left or the episodes run out."""

    def __init__(self, oracle: OnlineAccess, preference: Preference) -> None:
        self._oracle, self._preference = oracle, preference
        self.candidates = np.ones((oracle.runs, oracle.geometry.size), dtype=np.bool_)
        self.episodes = np.zeros(oracle.runs, dtype=np.intp)
        self._left = np.full(oracle.runs, oracle.geometry.size)
        self._states = np.full(oracle.runs, END)
        self._layers = np.zeros(oracle.runs, dtype=np.intp)

    def answers(self, budgets: Ints) -> Ints:
        """The guess after each of a rising number of episodes, (runs, budgets)."""
        guesses = []
        for budget in budgets:
            report("Playing episodes")
            self.play_until(budget)
            guesses.append(self.candidates.argmax(axis=1))
        return np.stack(guesses, axis=1)

    def play_until(self, episodes: int) -> None:
        """Play until each run has finished this many episodes, or has one candidate left."""
        while True:
            between = self._states == END
            busy = (self._left > 1) & ~(between & (self.episodes >= episodes))
            if not busy.any():
                return
            starting = np.flatnonzero(busy & between)
            self._states[starting] = self._oracle.reset(starting)
            self._layers[starting] = 0
            self.episodes[starting] += 1
            self._step(np.flatnonzero(busy))

    def _step(self, runs: Ints) -> None:
        states, geometry = self._states[runs], self._oracle.geometry
        ranks = self._preference(runs, states) * self.candidates[runs]
        ranks[np.arange(len(runs)), states] = 0
        actions = ranks.argmax(axis=1)
        rewards, self._states[runs] = self._oracle.step(runs, actions)
        last = self._layers[runs] == self._oracle.horizon - 1
        self._layers[runs] += 1
        self.candidates[runs[~last], actions[~last]] = rewards[~last] > 0
        self._left[runs] -= 1
        # A last-layer reward is p·⟨v_a, v_star⟩. So is an earlier positive one, as a is then star.
        informative = last | (rewards > 0)
        if informative.any():
            informed, played = runs[informative], actions[informative]
            overlap = rewards[informative] / geometry.p[states[informative], played]
            self.candidates[informed] &= geometry.overlaps[played] == overlap[:, None]
            self._left[informed] = self.candidates[informed].sum(axis=1)
