"""The three kinds of access to the leaking graph and the shrinking tree."""

from typing import NamedTuple

import numpy as np

from rlx.instances.lab.counting import MOST_REPEATS, RequestCounter, aligned, one_within, within
from rlx.instances.lab.leaking import Leaking
from rlx.solvers.lab.binomial import draw_binomial
from rlx.solvers.lab.linear_q import END
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.errors import InputError


class _Oracle:
    unit = "queries"

    def __init__(
        self, instance: Leaking, stars: Ints, budget: int | None, random: np.random.Generator
    ) -> None:
        self._instance, self._stars, self._random = instance, stars, random
        self.geometry, self.horizon, self.runs = instance.geometry, instance.horizon, len(stars)
        self.counter = RequestCounter(self.unit, self.runs, budget)

    def _runs(self, runs: Ints) -> Ints:
        return within("runs", runs, 0, len(self._stars) - 1)

    def _indices(self, name: str, given: Ints) -> Ints:
        return within(name, given, 0, self._instance.geometry.size - 1)


def _check_offered(states: Ints, actions: Ints) -> None:
    if (states == actions).any():
        raise InputError("State i offers only the actions other than i.")


class ShrinkingOracle(_Oracle):
    """A generative model of the shrinking tree; every run is asked the same queries.

    A state is a sequence: the start state, then the actions so far. A sequence that contains `star`
    is unreachable, but is answered all the same. A refusal would reveal that `star` is in it, so
    one query could test many actions and beat the lower bound.
    """

    def query(self, sequences: Ints, actions: Ints, repeats: int = 1) -> tuple[Floats, Bools]:
        (sequences,) = aligned(2, self._indices("states", sequences))
        actions, layer = self._indices("actions", actions), sequences.shape[1] - 1
        repeats = one_within("repeats", repeats, 1, MOST_REPEATS)
        if not 0 <= layer < self._instance.horizon:
            raise InputError(
                f"A state is a sequence of at least 1 and at most {self.horizon} entries."
            )
        if actions.shape != (len(sequences),):
            raise InputError("Give one action for each sequence.")
        _check_offered(sequences, np.column_stack((sequences[:, 1:], actions)))
        self.counter.spend(repeats * len(actions))
        weights = self.geometry.p[sequences[:, :-1], sequences[:, 1:]].prod(axis=1)
        means, on = self._instance.outcome(self._stars[:, None], layer, sequences[:, -1], actions)
        rewards = weights * means
        if layer == self._instance.horizon - 1:
            rewards = 2 * draw_binomial(self._random, repeats, (1 + rewards) / 2) / repeats - 1
        return rewards, on == 0


class GraphOracle(_Oracle):
    """A generative model of the graph."""

    def query(
        self, runs: Ints, layer: int, states: Ints, actions: Ints, repeats: Ints
    ) -> tuple[Floats, Ints]:
        layer = one_within("layer", layer, 0, self._instance.horizon - 1)
        runs, states, actions, repeats = aligned(
            1,
            self._runs(runs),
            self._indices("states", states),
            self._indices("actions", actions),
            within("repeats", repeats, 1, MOST_REPEATS),
        )
        _check_offered(states, actions)
        self.counter.spend(repeats, runs)
        rewards, going_on = self._instance.outcome(self._stars[runs], layer, states, actions)
        survivors, may_go_on = np.zeros_like(repeats), going_on > 0
        survivors[may_go_on] = draw_binomial(self._random, repeats[may_go_on], going_on[may_go_on])
        return rewards, survivors


class OnlineStep(NamedTuple):
    """One step of each run that was still in an episode."""

    states: Ints
    actions: Ints
    rewards: Floats
    next_states: Ints


class OnlineOracle(_Oracle):
    """Episodes of the graph from a uniform start. `moves` is all that the learner has seen."""

    unit = "episodes"

    def __init__(
        self, instance: Leaking, stars: Ints, budget: int, random: np.random.Generator
    ) -> None:
        super().__init__(instance, stars, budget, random)
        self.steps = RequestCounter("steps", self.runs)
        self.moves: list[OnlineStep] = []
        self._states = np.full(self.runs, END)
        self._layers = np.zeros(self.runs, dtype=np.intp)

    def reset(self, runs: Ints) -> Ints:
        runs = self._distinct(runs)
        self.counter.spend(1, runs)
        self._states[runs] = self._random.integers(self.geometry.size, size=len(runs))
        self._layers[runs] = 0
        return self._states[runs]

    def step(self, runs: Ints, actions: Ints) -> tuple[Floats, Ints]:
        runs, actions = self._distinct(runs), self._indices("actions", actions)
        states, layers = self._states[runs], self._layers[runs]
        if actions.shape != runs.shape:
            raise InputError("Give one action for each run.")
        if (states == END).any():
            raise InputError("No episode is under way: reset first.")
        _check_offered(states, actions)
        self.steps.spend(1, runs)
        rewards, going_on = self._instance.outcome(self._stars[runs], layers, states, actions)
        next_states = np.where(self._random.random(len(runs)) < going_on, actions, END)
        self._states[runs], self._layers[runs] = next_states, layers + 1
        self.moves.append(OnlineStep(states, actions, rewards, next_states))
        return rewards, next_states

    def _distinct(self, runs: Ints) -> Ints:
        """`runs`, checked for repeats: a run listed twice could try two actions in one step."""
        runs = self._runs(runs)
        if runs.ndim != 1 or np.bincount(runs, minlength=1).max() > 1:
            raise InputError("Give a list of runs that names each at most once.")
        return runs
