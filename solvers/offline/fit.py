"""The maximum-likelihood model of a log's records, and a policy's values on that model."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from rlx.solvers.offline.records import Moments
from rlx.solvers.problem.model import Model
from rlx.solvers.problem.outcome import Outcome
from rlx.solvers.problem.timing import DURATION
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import InputError, option

PRIOR_COUNT = 5.0
"""α: a pair seen n times follows its own estimate with probability n/(n + α), and otherwise the
behaviour policy. Without this shrinkage, a pair seen once, as a self-loop, would be absorbing."""
FEW_RECORDS = 5
"""The log hardly covers a pair that was seen fewer times than this."""


class Fit:
    """The model and the behaviour policy that are estimated from weighted records.

    Arrays by pair cover all the pairs of `whole`, the model of the whole log.
    """

    def __init__(self, whole: Model, moments: Moments) -> None:
        """`moments` must give every edge outside the terminal states some weight."""
        dynamics, self.moments = whole.dynamics, moments
        edges, pairs = dynamics.edges, dynamics.pairs
        self.seen = edges.sum(moments.counts)
        """How often each pair was seen."""
        self.weights = moments.counts + dynamics.terminal[dynamics.source]
        """The same by edge, with 1 for the loop of a terminal state."""
        pair_weights = edges.sum(self.weights)
        self.practice = pair_weights / pairs.spread(pairs.sum(pair_weights))
        """The estimated behaviour policy: each action's share of the records of its state."""
        means = {name: edges.sum(each) / pair_weights for name, each in moments.amounts.items()}
        self.model = replace(
            whole,
            dynamics=replace(dynamics, probability=self.weights / edges.spread(pair_weights)),
            reward=whole.objective.sign * means.pop(whole.objective.name),
            signals=means,
            branches=None,
            log=None,
        )

    @cached_property
    def logged(self) -> "Prediction":
        """The prediction for the behaviour policy."""
        return Prediction(self, np.tile(self.practice, self.model.criterion.stages))

    def practice_mean(self, by_pair: Floats) -> Floats:
        """For each pair, the mean over its state's actions under the behaviour policy."""
        pairs = self.model.dynamics.pairs
        return pairs.spread(pairs.sum(self.practice * by_pair))


class Prediction:
    """A policy's visits and values on a fit. Arrays have a leading axis of steps, often of one."""

    def __init__(self, fit: Fit, policy: Floats) -> None:
        """`policy` has a probability for each pair of the process. Where a state's sum is below 1,
        the rest belongs to actions never logged there, and the behaviour policy replaces them."""
        self.fit, model = fit, fit.model
        pairs = model.dynamics.pairs
        given = policy.reshape(-1, pairs.total)
        lacking = 1 - pairs.sum(given)
        self._unseen = lacking * (lacking > 1e-9)
        self.policy = given + pairs.spread(self._unseen) * fit.practice
        self._trust = fit.seen / (fit.seen + PRIOR_COUNT)
        own = self.policy * self._trust
        shrunk = own + pairs.spread(pairs.sum(self.policy - own)) * fit.practice
        self._outcome = Outcome(model.process, shrunk.ravel())
        self._signals: dict[str, SignalPrediction] = {}

    @cached_property
    def visits(self) -> Floats:
        return self._outcome.visits.reshape(len(self.policy), -1)

    @cached_property
    def occupancy(self) -> Floats:
        return self.fit.model.dynamics.pairs.spread(self.visits) * self.policy

    @cached_property
    def uncovered_share(self) -> float:
        """The share of the policy's decisions whose pair has fewer than `FEW_RECORDS` records."""
        dynamics = self.fit.model.dynamics
        rare = dynamics.pairs.sum(self.policy * (self.fit.seen < FEW_RECORDS))
        visits = self.visits * ~dynamics.terminal
        return float((visits * np.minimum(rare + self._unseen, 1)).sum() / (visits.sum() or 1.0))

    def unseen_range(self, name: str) -> tuple[float, float]:
        """How much a signal's total would fall and rise, if the Q of every unobserved action
        were the lowest, or the highest, r + γV(s′) of any observed transition."""
        values, pairs = self.of(name), self.fit.model.dynamics.pairs
        weights, expected = self.visits * self._unseen, pairs.sum(self.policy * values.q)
        low, high = (float((weights * (end - expected)).sum()) for end in values.outcome_range)
        return min(low, 0.0), max(high, 0.0)

    @cached_property
    def value_at_stake(self) -> Floats:
        """By pair, how much of the objective's total depends on the error of its Q.

        It is visits × that standard error, weighted by the chance that the policy takes the
        action, or by how plausible it is that the action beats the policy.
        """
        fit, pairs = self.fit, self.fit.model.dynamics.pairs
        name, sign = fit.model.objective
        values = self.of(name)
        error = np.sqrt(values.variance / (fit.seen + PRIOR_COUNT)) * (fit.seen > 0)
        behind = sign * (pairs.spread(pairs.sum(self.policy * values.q)) - values.q)
        errors_behind = np.maximum(behind, 0) / np.where(error > 0, error, np.inf)
        weight = np.maximum(self.policy, np.exp(-(errors_behind**2) / 2) / 2)
        return np.asarray((pairs.spread(self.visits) * weight * error).sum(axis=0))

    def of(self, name: str) -> "SignalPrediction":
        if name not in self._signals:
            self._signals[name] = SignalPrediction(self.fit, self._outcome, self._trust, name)
        return self._signals[name]


class SignalPrediction:
    """One signal's values and Q under a policy on a fit. A cost is not negated."""

    def __init__(self, fit: Fit, outcome: Outcome, trust: Floats, name: str) -> None:
        model, process = fit.model, fit.model.process
        self._fit, self._name, steps = fit, name, model.criterion.stages
        signal = model.counted(name)
        values = outcome.values(signal)
        ahead = outcome.bias(signal) if model.criterion.is_rate else values
        _check_estimable(model, values, name)
        self.at_start = values[: model.dynamics.state_count]
        """The total from each state."""
        self.total = float(model.start @ self.at_start)
        self.gain = self.total if model.criterion.is_rate else 0.0
        """Under an average, what a unit of time earns; Q and `following` are relative to it."""
        self.following = ahead.reshape(steps, -1)
        """For each step, the values of the next states, from which that step's Q is computed."""
        if model.criterion.has_steps:
            last = model.timing.terminal_values.get(name, np.zeros(model.dynamics.state_count))
            self.following = np.vstack([self.following[1:], last])
        self.raw_q = process.backup(process.per_step(signal), ahead).reshape(steps, -1)
        """Q before shrinkage towards the behaviour policy; `q` is Q after it."""
        self.raw_q -= self.gain * self._durations
        self.q = trust * self.raw_q + (1 - trust) * fit.practice_mean(self.raw_q)

    @property
    def _durations(self) -> Floats | float:
        model = self._fit.model
        return model.all_signals[DURATION] if model.timing.takes_time else 1.0

    @cached_property
    def _ahead(self) -> Floats:
        """For each edge, the term γV(s′) of Q, less any gain, averaged over the steps."""
        dynamics, durations = self._fit.model.dynamics, self._durations
        durations = dynamics.edges.spread(np.broadcast_to(durations, dynamics.pair_count))
        following = self.following.mean(axis=0)[dynamics.target]
        return np.asarray(self._fit.model.gamma**durations * following - self.gain * durations)

    @property
    def outcome_range(self) -> tuple[float, float]:
        """The lowest and highest r + γV(s′) among the observed transitions."""
        count, amounts, _ = self._fit.moments
        outcomes = amounts[self._name][count > 0] / count[count > 0] + self._ahead[count > 0]
        return float(outcomes.min()), float(outcomes.max())

    @cached_property
    def variance(self) -> Floats:
        """By pair, the variance of one record's amount plus the discounted value that follows.

        A pair's few records may happen to agree, so the variance is shrunk towards that of the
        pair's state, which has the weight of α records.
        """
        fit, dynamics = self._fit, self._fit.model.dynamics
        edges, count = dynamics.edges, fit.moments.counts
        amounts, squares = fit.moments.amounts[self._name], fit.moments.squares[self._name]
        ahead, seen = self._ahead, edges.sum(fit.weights)
        mean = edges.sum(amounts + count * ahead) / seen
        mean_square = edges.sum(squares + 2 * amounts * ahead + count * ahead**2) / seen
        own = np.maximum(mean_square - mean**2, 0)
        of_state = fit.practice_mean(own + (mean - fit.practice_mean(mean)) ** 2)
        overall = fit.seen @ own / fit.seen.sum()
        in_state = dynamics.pairs.spread(dynamics.pairs.sum(fit.seen))
        of_state = (in_state * of_state + PRIOR_COUNT * overall) / (in_state + PRIOR_COUNT)
        return np.asarray((fit.seen * own + PRIOR_COUNT * of_state) / (fit.seen + PRIOR_COUNT))


def _check_estimable(model: Model, values: Floats, name: str) -> None:
    if not (finite := np.isfinite(values)).all():
        state = model.dynamics.state_name(finite.argmin() % model.dynamics.state_count)
        raise InputError(
            f"In these records nothing ends after state {state}, so {name} has no finite total. "
            f"Name the endings with {option('until')}, or give a discount or a horizon."
        )
    if model.criterion.is_rate:
        gains = values[model.dynamics.reachable(model.start)]
        if np.ptp(gains) > 1e-6 * np.abs(gains).max():
            raise InputError(
                "In these records the long run depends on where an episode settles, and rlx has no "
                "bound for an average of that kind. Give a discount or a horizon."
            )
