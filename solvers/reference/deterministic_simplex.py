"""The linear programs of the search for a deterministic policy, by the dual simplex method.

Let r be the objective, g the constraints' signals, and λ the optimal multipliers, or prices. Every
program is written relative to one *base* policy, which is optimal for r + λ·g. By the performance
difference lemma, any occupancy x has, for any signal f, the total

    x·f = (the base policy's total of f) + x·A_f

where A_f is the advantage of f under the base policy, which is 0 for its own pairs. With the
indicator of a base pair as f, this is one equation for each state; with a bounded signal, one for
each budget. Together they are E·x = β, where β holds the base policy's visits and slacks. Each
equation has its *own* variable, which is basic in the base policy's solution. The value of x falls
short of the optimum's bound by

    loss(x) = −x·A_{r+λ·g} + λ·slack,   in which every term is at least 0.

A good policy differs from the base in few states. So a basis is kept as the few variables that have
entered and the few *tight* equations, whose own variables have left. A row or column of E is
computed when first used.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rlx.solvers.criteria.process import chain_of, support
from rlx.solvers.graphs.reach import closed_classes
from rlx.solvers.planning.policy import one_hot
from rlx.solvers.problem.model import Model
from rlx.solvers.reference.exact import Optimum
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.errors import Uncertified

NEGLIGIBLE = 1e-10
"""A variable or a reduced cost below this is 0. Visits, the value and budgets are scaled to 1."""
_LEAST_PIVOT = 1e-9
"""A smaller entry of a row may be only the error of the solves that gave it."""
_LARGEST_VALUE = 1e6
"""Above this scaled value or expected time, rounding errors could be mistaken for advantages."""
_MOST_PIVOTS = 300
"""The limit for one program. A few are usual, and far more mean that pivots are cycling."""
_KEPT_NUMBERS = 30_000_000
"""The most numbers in the cache of E's rows, and in that of its columns: 240 MB each."""
_SWITCHES = 96
"""Rounding considers every two of this many action switches, those with the least loss."""
_TRIES = 4
"""How many of the most promising two-switch combinations are then evaluated."""


class Basis(NamedTuple):
    """The basic variables are `entered`, and the own variable of each equation not in `tight`."""

    entered: tuple[int, ...] = ()
    tight: tuple[int, ...] = ()


class Relaxation(NamedTuple):
    bound: float
    """No policy without the banned pairs has a higher value; −∞ if none meets the budgets."""
    basis: Basis
    uses: Floats | None
    """The occupancy by pair; None if the solve stopped early, with the bound below the cutoff."""


class _Policy(NamedTuple):
    """A deterministic policy, with its numbers in the tableau's units."""

    choice: Ints
    visits: Floats
    slack: Floats
    loss: float


class Tableau:
    """The system E·x = β of one model, which solves each node's linear program.

    The variables are the pairs' occupancies, each budget's slack, and for each budget an artificial
    variable that must be 0. Raises `Uncertified` for a model or a program that double precision
    cannot solve in this form.
    """

    def __init__(self, model: Model, best: Optimum, dominated: Bools) -> None:
        """The `dominated` pairs are banned in every program."""
        process, budgets = model.process, len(model.bounds)
        self._model, self._process, self.base = model, process, best.priced_choice
        self._pairs, self._owner = process.pairs.total, process.pairs.owner
        self._prepare_base(best)

        signals = process.per_step(model.rows)
        totals, sizes = (each[:, self.base] @ self._visits for each in (signals, np.abs(signals)))
        sizes = np.maximum(sizes, np.abs(np.append(best.value, model.bounds)))
        sizes = np.where(sizes > 0, sizes, np.abs(signals).max(axis=1) + 1e-300)
        weight, slack = self._visits.sum(), totals[1:] - model.bounds
        advantages = np.array([self._advantage(f) for f in signals * (weight / sizes[:, None])])
        self._prices = prices = best.multipliers * sizes[1:] / sizes[0]
        losses = -(advantages[0] + prices @ advantages[1:])
        if losses[~self._after_end].min() < -NEGLIGIBLE:
            raise Uncertified("The base policy is not best in every state.")

        self._value_unit, self._root_bound = (
            float(sizes[0]),
            float(totals[0] + best.multipliers @ slack),
        )
        self._costs = np.concatenate([np.maximum(losses, 0), prices, np.zeros(budgets)])
        self._budget_rows = np.hstack([-advantages[1:], np.eye(budgets), np.eye(budgets)])
        self._beta = np.append(self._visits / weight, slack / sizes[1:])
        self._own = np.append(self.base, self._pairs + budgets + np.arange(budgets))
        """The variable that each equation defines in the base."""
        self._equation = np.full(len(self._costs), -1)
        self._equation[self._own] = np.arange(len(self._own))
        self._always_banned = np.concatenate([self._after_end, np.arange(2 * budgets) >= budgets])
        self._always_banned[self.base] = False
        self._always_banned[: self._pairs] |= dominated & ~self._after_end
        self._most_cached = max(_KEPT_NUMBERS // len(self._costs), 4 * (budgets + 1))
        self._row = lru_cache(self._most_cached)(self._computed_row)
        self._column = lru_cache(self._most_cached)(self._computed_column)

    def solve(self, basis: Basis, banned: Ints, cutoff: float) -> Relaxation:
        """The best occupancy without the banned pairs, starting from the parent node's basis."""
        entered, tight = list(basis.entered), list(basis.tight)
        is_banned = self._always_banned.copy()
        is_banned[banned] = True
        for _ in range(_MOST_PIVOTS):
            x, inverse = self._basic_solution(entered, tight)
            rows = np.array([self._row(each) for each in tight]).reshape(len(tight), len(x))
            reduced = self._costs - (self._costs[entered] @ inverse) @ rows
            reduced[is_banned] = 0
            if reduced.min() < -100 * NEGLIGIBLE or len(tight) >= self._most_cached:
                break
            bound = self._root_bound - self._value_unit * float(self._costs[entered] @ x[entered])
            if bound <= cutoff:
                return Relaxation(bound, basis, None)
            violation = np.where(is_banned, np.abs(x), -x)
            if violation[leaving := int(violation.argmax())] <= NEGLIGIBLE:
                uses = x[: self._pairs]
                return Relaxation(
                    bound, Basis(tuple(entered), tuple(tight)), uses * (uses > NEGLIGIBLE)
                )

            # How fast the leaving variable moves toward 0 as each other variable rises.
            if (equation := int(self._equation[leaving])) < 0:
                slope = inverse[entered.index(leaving)] @ rows
                entered.remove(leaving)
            else:
                slope = self._row(equation) - (self._row(equation)[entered] @ inverse) @ rows
                tight.append(equation)
            slope = slope if x[leaving] > 0 else -slope
            slope[is_banned] = slope[entered] = slope[leaving] = 0
            if not len(candidates := np.flatnonzero(slope > _LEAST_PIVOT)):
                if violation[leaving] <= slope.max():
                    break
                return Relaxation(-np.inf, basis, None)
            # Harris's ratio test: the largest pivot among those whose ratio is least, to rounding.
            slope, reduced = slope[candidates], reduced[candidates]
            is_cheapest = reduced <= ((reduced + NEGLIGIBLE / 10) / slope).min() * slope
            entering = int(candidates[(slope * is_cheapest).argmax()])
            if self._equation[entering] < 0:
                entered.append(entering)
            else:
                tight.remove(self._equation[entering])
        raise Uncertified("The dual simplex method did not settle.")

    def likeliest(self, uses: Floats) -> Ints:
        """The most used pair of each state, and the base policy's where none is used."""
        pairs = self._process.pairs
        return np.where(pairs.any(uses > 0), pairs.argmax(uses), self.base)

    def rounded(self, uses: Floats, to_beat: float) -> Ints | None:
        """A policy near an occupancy that meets the budgets and beats a value, if one is found.

        It starts from the likeliest actions, and switches two at a time for as long as that helps.
        """
        best, least_loss = None, (self._root_bound - to_beat) / self._value_unit - NEGLIGIBLE
        policy = self._evaluated(self.likeliest(uses))
        while policy:
            if policy.slack.min() >= 0 and policy.loss < least_loss:
                best, least_loss = policy.choice, policy.loss - NEGLIGIBLE
            tried = filter(None, map(self._evaluated, self._neighbours(policy, least_loss)))
            better = (each for each in tried if each.slack.min() >= 0 and each.loss < least_loss)
            policy = min(better, key=lambda each: each.loss, default=None)
        return best

    def _neighbours(self, policy: _Policy, least_loss: float) -> Iterator[Ints]:
        """The most promising policies two switches away, judged as if switches' effects add up."""
        visits, current = policy.visits[self._owner], policy.choice[self._owner]
        is_switch = (visits > NEGLIGIBLE) & ~self._always_banned[: self._pairs]
        is_switch[policy.choice] = False
        extra_loss = visits * (self._costs[: self._pairs] - self._costs[current])
        switches = np.flatnonzero(is_switch)
        switches = switches[np.argsort(extra_loss[switches])[:_SWITCHES]]
        switches = np.append(policy.choice[0], switches)  # The first changes nothing.
        spent = self._budget_rows[:, switches] - self._budget_rows[:, current[switches]]
        spent *= visits[switches]
        change = extra_loss[switches] - self._prices @ spent
        loss = policy.loss + change[:, None] + change
        is_promising = np.triu(loss < least_loss, 1)
        for each, slack in zip(spent, policy.slack, strict=True):
            is_promising &= each[:, None] + each <= slack
        first, second = np.nonzero(is_promising)
        for at in np.argsort(loss[first, second])[:_TRIES]:
            choice, switched = policy.choice.copy(), switches[[first[at], second[at]]]
            choice[self._owner[switched]] = switched
            yield choice

    def _evaluated(self, choice: Ints) -> _Policy | None:
        """The policy with its visits, slacks and loss; None if its basis is singular."""
        states = np.flatnonzero(choice != self.base)
        try:
            x, _ = self._basic_solution(choice[states].tolist(), states.tolist())
        except Uncertified:
            return None
        slack = x[self._own[len(choice) :]]
        loss = float(self._costs @ x + self._prices @ slack)
        return _Policy(choice, x[choice], slack + NEGLIGIBLE / 100, loss)

    def _basic_solution(self, entered: list[int], tight: list[int]) -> tuple[Floats, Floats]:
        """Every variable's level, and the inverse of E's block for these columns and rows."""
        columns = np.array([self._column(j) for j in entered]).reshape(len(entered), len(self._own))
        try:
            inverse = np.linalg.inv(columns[:, tight].T)
        except np.linalg.LinAlgError:
            raise Uncertified("The basis is singular.") from None
        levels, x = inverse @ self._beta[tight], np.zeros(len(self._costs))
        x[self._own] = self._beta - levels @ columns
        x[self._own[tight]], x[entered] = 0, levels
        return x, inverse

    def _prepare_base(self, best: Optimum) -> None:
        """Set up the base policy's linear system, and find its visits.

        To make the system nonsingular, the chain is stopped in its recurrent states under a total,
        and in one recurrent state under an average.
        """
        process, criterion = self._process, self._model.criterion
        dynamics, policy = process.dynamics, one_hot(self.base, self._pairs)
        self._absorbing: Bools = np.zeros(process.pairs.count, dtype=bool)
        self._after_end: Bools = np.zeros(self._pairs, dtype=bool)
        """The pairs that come after an episode's end, and so make no difference."""
        self._durations = np.ones(self._pairs) if process.durations is None else process.durations
        if not criterion.has_bounded_episodes:
            classes = closed_classes(dynamics.state_count, *support(dynamics, policy))
            if criterion.is_rate:
                self._absorbing[np.argmax((classes >= 0) * (1 + best.visits))] = True
                is_regular = classes.max() == 0
            else:
                self._absorbing, self._after_end = classes >= 0, process.pairs.spread(classes >= 0)
                unending = self._after_end & ~process.pairs.spread(dynamics.terminal)
                is_regular = (
                    process.policy_mixtures_are_stationary
                    and not process.signals[:, unending].any()
                )
            if not is_regular:
                raise Uncertified("Where the policy stays for ever depends on its choices.")
        if criterion.has_steps:
            self._system = process.exact_system(policy)
        else:
            self._system = chain_of(process.discounted, policy, process.gamma, self._absorbing)
        if criterion.is_rate:
            cycle = self._system.solve(self._arrivals(self.base[self._absorbing.argmax()]), True)
            self._visits = cycle / (cycle @ self._durations[self.base])
        else:
            self._visits = self._system.solve(process.start, True)
        if not self._system.solve(np.ones(len(self.base)), False).max() < _LARGEST_VALUE:
            raise Uncertified("The base policy takes too long to end or to return to a state.")

    def _advantage(self, signal: Floats) -> Floats:
        """A_f by pair, for a signal by pair."""
        process, own = self._process, signal[self.base]
        if self._model.criterion.is_rate:
            signal = signal - (self._visits @ own) * self._durations
            own = signal[self.base] * ~self._absorbing
        values = self._system.solve(own, False)
        if not np.abs(values).max() < _LARGEST_VALUE:
            raise Uncertified("The base policy's values span too many digits.")
        advantage = process.backup(signal, values) - values[self._owner]
        advantage[self.base] = advantage[self._after_end] = 0
        return advantage

    def _arrivals(self, pair: int) -> Floats:
        """The discounted chances of the states of the process that follow one of its pairs."""
        process, stages, dynamics = self._process, self._model.stages, self._process.discounted
        step = self._owner[pair] // dynamics.state_count + self._model.criterion.has_steps
        arrivals = np.zeros(process.pairs.count)
        if step < stages.count and stages.has_rows[pair]:
            edges = dynamics.edges[stages.model_pair[pair]]
            targets = step * dynamics.state_count + dynamics.target[edges]
            np.add.at(arrivals, targets, process.gamma * dynamics.probability[edges])
        return arrivals

    def _computed_row(self, equation: int) -> Floats:
        if equation >= len(self.base):
            return np.asarray(self._budget_rows[equation - len(self.base)])
        row, pair = np.zeros(len(self._costs)), self.base[equation]
        row[: self._pairs] = -self._advantage(one_hot(self.base[[equation]], self._pairs))
        row[pair] = 1
        return row

    def _computed_column(self, variable: int) -> Floats:
        """By how much each equation's own variable falls for each unit of this variable."""
        fall = np.zeros(len(self.base))
        if variable < self._pairs:
            state, change = self._owner[variable], -self._arrivals(variable)
            change[state] += 1
            if self._model.criterion.is_rate:
                # The balance fixes the visits up to a multiple of the base policy's visits.
                # That multiple follows from keeping the total time at 1.
                fall = self._system.solve(change, True) * ~self._absorbing
                spare = self._durations[variable] - fall @ self._durations[self.base]
                fall += spare * self._visits
            else:
                fall = self._system.solve(change, True)
        return np.append(fall, self._budget_rows[:, variable])
