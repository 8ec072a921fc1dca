"""Each action's Q, its loss against the best action, and where a policy's losses fall.

Let r be the objective and g the constraints' signals, all signed so that more is better, and λ the
optimal Lagrange multipliers, or prices. Q is that of the signal r + λ·g, for which the constrained
optimum's actions are greedy. With V the optimal values of that signal,

    Q(s, a) = r + λ·g + γ·E V(s′)        loss(s, a) = max Q(s, ·) − Q(s, a)

and the losses of any policy π add up to the gap between the constrained optimum V* and π's total
V(π) of r, less the priced slack of π's budgets:

    Σ visits(s) π(a|s) loss(s, a) = V* − V(π) − λ·slack(π)

Under an average, the bias replaces V in Q, and an action of duration d is charged d times the gain.
An action that leads to a lower gain has an infinite loss.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from rlx.solvers.answer.followed import FollowedPolicy
from rlx.solvers.criteria.process import chain_of
from rlx.solvers.planning.policy import one_hot
from rlx.solvers.problem.model import Model
from rlx.solvers.problem.outcome import Outcome
from rlx.solvers.reference import optimum
from rlx.solvers.support.arrays import Bools, Floats
from rlx.solvers.support.progress import report
from rlx.solvers.support.segments import Segments

_TIE_ROUNDINGS = 20
"""A loss of up to this many times the rounding error of Q counts as a tie."""


class ActionValues(NamedTuple):
    """Each array is by the pairs of one step, which `Model.stages.pairs_at` lays out."""

    q: Floats
    """Exactly 0 where its terms cancel."""
    loss: Floats
    """Exactly 0 for the best actions."""
    tied: Bools
    """The best actions of the states that have more than one."""


class Losses:
    """The Q and the losses of a model's actions, signed so that a higher Q is better.

    Beside each value it keeps a *size*: the sum of the value's terms without their signs. Rounding
    errors grow with the size, so the size decides which differences count as ties. A horizon's
    steps are worked out one at a time, since all together may fill the memory.
    """

    def __init__(self, model: Model) -> None:
        self.model, self._process, self._pairs = model, model.process, model.dynamics.pairs
        weights = np.append(1.0, optimum(model).multipliers)
        self._signal, self._sizes = weights @ model.rows, weights @ model.absolute_rows
        self._is_average = model.criterion.is_rate
        self._latest: tuple[int, ActionValues] | None = None

        self.values = self._next_values = optimum(model).priced_values
        """The best values of r + λ·g by state of the process; under an average, the gains."""
        self._value_sizes = np.abs(self.values)
        cancels = model.constraints or self._signal.min() < 0 < self._signal.max()
        if cancels or not self._process.mixtures_are_stationary:
            # The solver's values are for a signal that it lowered slightly, so find them afresh.
            best = Outcome(
                self._process, one_hot(optimum(model).priced_choice, self._process.pairs.total)
            )
            self._value_sizes = best.values(self._sizes)
            if self._is_average and model.constraints:
                # The prices have rounding errors too, which grow with the mixed policies' totals.
                terms = max(float(weights @ part.sizes) for _, part in optimum(model).mixture.parts)
                best, self._value_sizes = self._with_tied_gains(terms), self._value_sizes + terms
            self.values = np.where(np.isfinite(self.values), best.values(self._signal), self.values)
            self._next_values = best.bias(self._signal) if self._is_average else self.values
        self._value_sizes = np.where(np.isfinite(self._value_sizes), self._value_sizes, 0)
        self._next_sizes = self._value_sizes
        if self._is_average:
            self._next_sizes = self._value_sizes + np.abs(best.bias(self._sizes))

    def at(self, step: int = 0) -> ActionValues:
        """Q, the losses and the ties of one step's pairs."""
        if (latest := self._latest) is None or latest[0] != step:
            latest = self._latest = step, self._actions(step)
        return latest[1]

    def lost_by(self, followed: FollowedPolicy) -> Floats:
        """For each state of the process, its visits times the mean loss of the policy there."""
        stages = self.model.stages
        each_visit = [
            stages.pairs_at(t).sum(_product(followed.policy[stages.at(t)], self.at(t).loss))
            for t in range(stages.count)
        ]
        lost = _product(followed.visits, np.concatenate(each_visit))
        if self._is_average:
            dropped = self._pairs.sum(followed.policy * self._gain_lost)
            return lost + self._transient_visits(followed) * dropped if dropped.any() else lost
        if followed.staying.any():
            # Staying ties with the best action at each step, but a policy that always stays
            # never earns the state's value.
            lost += _product(followed.staying * self._transient_visits(followed), self.values)
            lost[followed.staying & followed.repeats(self._signal)] = np.inf
        return lost

    def _actions(self, step: int) -> ActionValues:
        report("Finding each action's Q")
        stages, durations = self.model.stages, self._process.durations
        pairs = stages.pairs_at(step)
        here = stages.at(step) if len(self._signal) == stages.pairs.total else slice(None)
        q = self._signal[here] + self._expected_next(self._next_values, step)
        sizes = self._sizes[here] + self._expected_next(self._next_sizes, step)
        if self._is_average and durations is not None:
            q -= durations * pairs.spread(self.values)
            sizes += durations * pairs.spread(self._value_sizes)
        kept = np.where(self._gain_lost > 0, -np.inf, q) if self._is_average else q
        loss = self._loss(pairs, kept, sizes)
        q[np.abs(q) <= _TIE_ROUNDINGS * self._process.noise * sizes] = 0
        several = np.add.reduceat(loss == 0, pairs.starts[:-1]) > 1
        return ActionValues(q, loss, (loss == 0) & pairs.spread(several))

    def _with_tied_gains(self, terms: float) -> Outcome:
        """A best policy whose bias is right where the prices make several classes' gains tie.

        Rounding in the prices would separate those gains. Adding a constant for each unit of time
        changes no choice, but widens the planner's tolerance for ties. `terms` is the size of the
        totals from which the prices were computed.
        """
        time = 1.0 if self._process.durations is None else self._process.durations
        choice = self._process.best_response(self._signal + _TIE_ROUNDINGS * terms * time).choice
        return Outcome(self._process, one_hot(choice, self._pairs.total))

    @cached_property
    def _gain_lost(self) -> Floats:
        """Under an average, by how much each action lowers the best gain."""
        return self._loss(
            self._pairs, self._expected_next(self.values), self._expected_next(self._value_sizes)
        )

    def _expected_next(self, values: Floats, step: int = 0) -> Floats:
        """Each pair's discounted expected next value. Under a total, values may be infinite."""
        stages, process = self.model.stages, self._process
        at = step if self.model.criterion.has_steps else None
        if at is not None:
            if step + 1 == stages.count:
                return np.zeros(stages.pairs_at(step).total)
            values = values.reshape(stages.count, -1)[step + 1]
        ahead = process.discounted_next_values(np.where(np.isfinite(values), values, 0), at)
        for infinity in (np.inf, -np.inf):
            if (there := values == infinity).any():
                ahead[process.discounted_next_values(1.0 * there, at) > 0] = infinity
        return ahead

    def _loss(self, pairs: Segments, q: Floats, sizes: Floats) -> Floats:
        """Each pair's loss in its state, with rounding as 0. `sizes` are those of Q's terms."""
        most = pairs.spread(pairs.max(q))
        loss = np.subtract(most, q, out=np.zeros(len(q)), where=q != most)
        sizes = sizes + pairs.spread(pairs.max(sizes * (q == most)))
        return np.where(loss > _TIE_ROUNDINGS * self._process.noise * sizes, loss, 0)

    def _transient_visits(self, followed: FollowedPolicy) -> Floats:
        """The visits on the way to the closed states, and the chance of arriving in each."""
        dynamics = self.model.dynamics
        chain = chain_of(dynamics, followed.policy, 1.0, followed.closed | dynamics.terminal)
        return np.maximum(chain.solve(self.model.start, True), 0)


def _product(weights: Floats, amounts: Floats) -> Floats:
    """weights × amounts, where a weight of 0 gives 0 even with an infinite amount."""
    return np.multiply(weights, amounts, out=np.zeros(len(weights)), where=weights > 0)
