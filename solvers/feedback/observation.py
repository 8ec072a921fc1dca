"""What a method observes about its policy: the argument `at` of its `step`."""

import numpy as np

from rlx.solvers.feedback.counts import Counts
from rlx.solvers.feedback.draws import RandomStreams
from rlx.solvers.feedback.experience import Experience
from rlx.solvers.feedback.planning import best_policy
from rlx.solvers.problem.evaluation import Evaluation
from rlx.solvers.problem.model import Model
from rlx.solvers.problem.problem import Problem
from rlx.solvers.reference import best_response
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import InputError, option
from rlx.solvers.support.segments import Segments

_NO_COUNTS = Counts()


class Observation:
    """What a method knows at one step: the evaluation of its policy, and the data behind that.

    Under exact feedback every answer is exact. Under sampled feedback every answer is an estimate,
    and nothing here holds the true transitions.

    An array *by pair* has one entry for each state-action pair, state by state, and an array *by
    state* one for each state. Under a horizon each step has its own states and pairs, step by step.
    `pairs` converts between the two with `sum`, `max` and `spread`. In a batch of runs, every
    array has a further first axis.

    >>> import rlx
    >>> class Greedy(rlx.Method):
    ...     def step(self, state, at, p):
    ...         return state._replace(log_policy=100 * at.q(at.model.reward))
    >>> print(rlx.run("riverswim", Greedy, steps=5)["value_gap"][-1].round(6))
    0.0
    """

    policy: Floats
    """The probability of each pair in its state."""
    pairs: Segments
    """The pairs of each state."""
    streams: RandomStreams
    misfit: Floats | float = 0.0
    """With features, the share of the advantage that the latest fit missed."""

    @property
    def drawn(self) -> Counts:
        """The counts of all draws so far, for the run's loop. A method sees empty counts."""
        return _NO_COUNTS

    @property
    def t(self) -> int:
        """The number of this step, from 0."""
        return self.streams.t

    @property
    def rng(self) -> "np.random.Generator":
        """A generator that depends on the seed and the step alone."""
        return self.streams.rng

    @property
    def model(self) -> Problem:
        """The reward and the budgets' signals, by pair. Under `episodes` they are optimistic."""
        return self._inner.model

    @property
    def visits(self) -> Floats:
        """The policy's weight w of each state, such as its discounted number of visits."""
        return self._inner.visits

    @property
    def occupancy(self) -> Floats:
        """w(s)π(a|s), by pair."""
        return self._inner.occupancy

    @property
    def totals(self) -> Floats:
        """The policy's value from the start, followed by each constraint's slack."""
        return self._inner.totals

    @property
    def value(self) -> Floats:
        """The policy's value from the start."""
        return self.totals[..., 0]

    @property
    def slack(self) -> Floats:
        """What the policy leaves of each budget."""
        return self.totals[..., 1:]

    def values(self, signal: Floats) -> Floats:
        """The policy's V, by state, of a signal by pair."""
        return self._inner.values(signal)

    def q(self, signal: Floats) -> Floats:
        """The policy's Q, by pair, of a signal by pair."""
        return self._inner.q(signal)

    def nearby(self, policy: Floats) -> "Observation":
        """The observation of another policy at this step. Under `rollouts` it draws afresh."""
        return self._wrapped(self._inner.nearby(policy))

    def backup(self, signal: Floats, values: Floats) -> Floats:
        """signal + γ·P·values, by pair. P is the true or the estimated transition matrix."""
        return self._inner.backup(signal, values)

    def best_response(self, signal: Floats) -> Floats:
        """A deterministic policy that maximises a signal by pair, whatever the budgets."""
        return self._inner.best_response(signal)

    def solve(self, reward: Floats | None = None, margins: Floats | None = None) -> Floats:
        """The best policy within the budgets, on the true or the estimated transitions.

        `reward` and `margins` replace those of `model`, for example to add a bonus. Under sampled
        feedback a terminal state keeps the model's. If no policy meets the budgets, this is the
        best of those whose largest violation is least.
        """
        return self._inner.solve(reward, margins)

    @property
    def estimated_model(self) -> Model:
        """The frequencies and mean amounts drawn so far, with no bonus, as an `rlx.Model`.

        Under exact feedback it is the true model.
        """
        return self._inner.estimated_model

    @property
    def counts(self) -> Floats:
        """By pair, the number of draws so far, those of this step included.

        It is infinite in a terminal state, where all is known, so a bonus such as 1/√N is 0 there.
        """
        return self._inner.counts

    @property
    def experience(self) -> Experience:
        """The transitions that this step drew."""
        return self._inner.experience

    @property
    def bonus(self) -> Floats:
        """By pair, what the `bonus` of `episodes` has added to `model.reward`."""
        return self._inner.bonus

    def posterior_sample(self, prior: float = 1.0) -> "Observation":
        """The observation of this policy on one model that is drawn from the posterior.

        Each pair's next state has a uniform Dirichlet prior that weighs as much as `prior` draws.
        """
        return self._wrapped(self._inner.posterior_sample(prior))

    @property
    def _inner(self) -> "Observation":
        """The wrapped observation, which answers whatever a subclass does not override."""
        raise needs_samples()

    def _wrapped(self, inner: "Observation") -> "Observation":
        """Another observation, wrapped in the same way as `_inner`."""
        return inner


def needs_samples(method: str = "This method") -> InputError:
    return InputError(
        f"{method} learns from samples, and exact feedback draws none. Give "
        f"{option('feedback', 'episodes')} or {option('feedback', 'generative')}."
    )


class ExactObservation(Observation):
    """The true evaluation."""

    def __init__(self, evaluation: Evaluation, streams: RandomStreams) -> None:
        self._evaluation, self.policy, self.streams = evaluation, evaluation.policy, streams
        self._problem = evaluation.model.problem
        self.pairs = self._problem.pairs

    @property
    def model(self) -> Problem:
        return self._problem

    @property
    def visits(self) -> Floats:
        return self._evaluation.visits

    @property
    def occupancy(self) -> Floats:
        return self._evaluation.occupancy

    @property
    def totals(self) -> Floats:
        return self._evaluation.totals

    @property
    def estimated_model(self) -> Model:
        return self._evaluation.model

    @property
    def bonus(self) -> Floats:
        return np.zeros(self.policy.shape)

    def values(self, signal: Floats) -> Floats:
        return self._evaluation.values(signal)

    def q(self, signal: Floats) -> Floats:
        return self._evaluation.q(signal)

    def nearby(self, policy: Floats) -> Observation:
        return ExactObservation(self._evaluation.nearby(policy), self.streams)

    def backup(self, signal: Floats, values: Floats) -> Floats:
        return self._evaluation.model.process.backup(signal, values)

    def best_response(self, signal: Floats) -> Floats:
        return best_response(self._evaluation.model, signal, self.policy)

    def solve(self, reward: Floats | None = None, margins: Floats | None = None) -> Floats:
        true = self._evaluation.model
        return best_policy(lambda _: true, self.model, self.policy.shape, reward, margins)
