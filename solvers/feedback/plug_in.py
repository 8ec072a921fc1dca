"""The observation that evaluates a policy exactly on the estimated model."""

from collections.abc import Callable

import numpy as np

from rlx.solvers.feedback.counts import Counts
from rlx.solvers.feedback.draws import RandomStreams
from rlx.solvers.feedback.estimated_model import EstimatedModel
from rlx.solvers.feedback.estimated_transitions import PolicyEquations
from rlx.solvers.feedback.experience import Experience
from rlx.solvers.feedback.lazy import lazy
from rlx.solvers.feedback.observation import Observation
from rlx.solvers.feedback.planning import best_policy
from rlx.solvers.feedback.posterior import PRIOR, posterior_sample
from rlx.solvers.problem.model import Model
from rlx.solvers.problem.problem import Problem
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import InputError


class PlugIn(Observation):
    """Evaluates a policy on an `EstimatedModel`, lazily, since many methods need few answers."""

    def __init__(
        self,
        estimate: EstimatedModel,
        policy: Floats,
        streams: RandomStreams,
        find_experience: Callable[[], Experience],
        find_bonus: Callable[[], Floats] | None = None,
    ) -> None:
        self._estimate, self.policy, self.streams = estimate, policy, streams
        self._find_experience, self._find_bonus = find_experience, find_bonus
        self.pairs, self._simulator = estimate.true.stages.pairs, estimate.simulator

    @property
    def drawn(self) -> Counts:
        return self._estimate.counts

    @property
    def model(self) -> Problem:
        return self._estimate.problem

    @lazy
    def visits(self) -> Floats:
        return self._equations.visits()

    @lazy
    def occupancy(self) -> Floats:
        return self.pairs.spread(self.visits) * self.policy

    @lazy
    def totals(self) -> Floats:
        return self.model.totals(self.occupancy)

    @property
    def counts(self) -> Floats:
        return np.where(
            self._simulator.live_pairs, self._simulator.by_pair(self.drawn.by_row), np.inf
        )

    @lazy
    def experience(self) -> Experience:
        return self._find_experience()

    @property
    def bonus(self) -> Floats:
        return self._find_bonus() if self._find_bonus else np.zeros(self.policy.shape)

    @property
    def estimated_model(self) -> Model:
        if self.policy.ndim > 1:
            raise InputError("A method that reads estimated_model cannot be batched.")
        return self._estimate.as_model()

    @lazy
    def _equations(self) -> PolicyEquations:
        return self._estimate.transitions.equations(self.policy)

    def values(self, signal: Floats) -> Floats:
        return self._equations.values(signal)

    def q(self, signal: Floats) -> Floats:
        return self.backup(signal, self.values(signal))

    def nearby(self, policy: Floats) -> Observation:
        return PlugIn(self._estimate, policy, self.streams, self._find_experience, self._find_bonus)

    def backup(self, signal: Floats, values: Floats) -> Floats:
        return self._estimate.transitions.backup(signal, values)

    def best_response(self, signal: Floats) -> Floats:
        return self._estimate.policy_iteration(signal, self.policy)[0]

    def solve(self, reward: Floats | None = None, margins: Floats | None = None) -> Floats:
        problem, estimate, live = self.model, self._estimate, self._simulator.live_pairs
        # Once the episode is over, no bonus is earned.
        reward = None if reward is None else np.where(live, reward, problem.reward)
        margins = None if margins is None else np.where(live, margins, problem.margins)
        if problem.constraints or not (reward is None or np.isfinite(reward).all()):
            return best_policy(estimate.as_model, problem, self.policy.shape, reward, margins)
        return estimate.greedy_optimum(problem.reward if reward is None else reward, self.policy)

    def posterior_sample(self, prior: float = 1.0) -> Observation:
        weights = np.array([PRIOR.parse(each) for each in np.ravel(prior).tolist()])
        keys = self.streams.next_keys()
        sample = posterior_sample(self._estimate.true, self.drawn, keys, weights)
        return PlugIn(sample, self.policy, self.streams, self._find_experience)
