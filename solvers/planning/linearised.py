"""Guesses the optimal mixture of policies under budgets, as a start for column generation.

A policy and the *prices* (Lagrange multipliers) are improved together. To first order, switching a
state's action adds visits × advantage to each signal's total. A linear program over those switches
gives the prices, much as a Newton step would. Column generation then checks and completes the
guess, so a poor one costs only time.
"""

import math
from typing import NamedTuple

import numpy as np

from rlx.solvers.planning.greedy import SEARCHING, TIE, greedy
from rlx.solvers.planning.policy import DeterministicPolicy
from rlx.solvers.planning.policy_iteration import Policy, look_ahead
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.progress import report

_MOST_ROUNDS = 60
"""After this many rounds, the guess is returned as it stands."""
_FEW_CHANGES = 5
"""If at most this many states change action, looking ahead would only disturb the prices."""
_REDUCTION = 1e-2
"""The share of its residual that each round's evaluation leaves."""
_ROUGH_TIE = 1e3 * TIE
"""The prices are themselves rough, so a smaller gain is not worth a switch."""
_MOST_PRICE_GROWTH = 4
"""Limits a price's growth factor in one round, since the linearised problem may be infeasible."""
_FEASIBLE, _LEAST_PIVOT, _PIVOTS_FOR_EACH_ROW = 1e-12, 1e-9, 20
"""The simplex method's tolerances and limit. They may be loose, since the result is a guess."""


class BudgetedProblem(NamedTuple):
    """Maximise the sum of signals[0], with the sums of the others at least `bounds`.

    With a `direction`, add the margin by which they can all exceed their bounds along it.
    """

    signals: Floats
    bounds: Floats
    direction: Floats | None = None

    @property
    def first_signal(self) -> Floats:
        """A signal whose best policy is a fair start."""
        return np.asarray(
            self.signals[0] if self.direction is None else self.signals[1:].sum(axis=0)
        )


class _Switches(NamedTuple):
    """A solution of the linearised problem: state s takes pair `other[s]` with weight `shares[s]`,
    and `base[s]` otherwise.
    """

    prices: Floats
    base: Ints
    other: Ints
    shares: Floats


def guess(policy: Policy, problem: BudgetedProblem) -> list[Policy]:
    """Policies of which a mixture may be optimal, found from a proper starting policy."""
    planner, signals = policy.planner, problem.signals
    pairs, prices = planner.pairs, np.zeros(len(problem.bounds))
    fewest, setbacks_left = math.inf, 2 + len(prices) // 3
    values, visits = np.zeros((len(signals), pairs.count)), None
    for _ in range(_MOST_ROUNDS):
        report(SEARCHING)
        net = policy.net(signals)
        values = policy.with_guess(values).values(net, _REDUCTION)
        visits = policy.estimated_visits(visits, _REDUCTION)
        advantages = planner.backup(net, values) - pairs.spread(values)
        slack = policy.totals(signals, values)[1:] - problem.bounds
        best = _switches(policy, problem, advantages, visits, slack, prices)
        prices, weights = best.prices, np.append(1.0, best.prices)
        tolerance = _ROUGH_TIE * (weights @ np.abs(values))
        q = weights @ advantages + pairs.spread(weights @ values)
        choice = greedy(pairs, q, policy.choice, tolerance)
        changes = int(np.count_nonzero(choice != policy.choice))
        setbacks_left -= changes >= fewest
        fewest = min(fewest, changes)
        if not changes or setbacks_left < 0:
            break
        if changes > _FEW_CHANGES and policy.is_eliminated:
            improved = look_ahead(policy, weights @ net, q, tolerance)
        else:
            improved = policy.switched(choice)
        policy = improved.made_proper(policy.with_guess(weights @ values), weights @ signals)
    return _corners(policy.with_guess(weights @ values), best)


def _switches(
    policy: DeterministicPolicy,
    problem: BudgetedProblem,
    advantages: Floats,
    visits: Floats,
    slack: Floats,
    prices: Floats,
) -> _Switches:
    """Solves the linearised problem with two candidate pairs in each state.

    If the new prices favour a third pair, it replaces the less used one, for up to three passes.
    """
    pairs, base = policy.planner.pairs, policy.choice
    priced = advantages[0] + prices @ advantages[1:]
    priced[base] = -1e300
    other = greedy(pairs, priced, base, 0.0)
    for _ in range(3):
        report(SEARCHING)
        own = advantages.take(base, 1) * visits
        changes = advantages.take(other, 1) * visits - own
        prices, shares = _priced(changes, slack + own[1:].sum(axis=1), problem.direction, prices)
        found = _Switches(prices, base, other, shares)
        if pairs.widest == 2:
            break
        base, other = np.where(shares > 0.5, (other, base), (base, other))
        best = greedy(pairs, advantages[0] + prices @ advantages[1:], base, 0.0)
        third = (best != base) & (best != other)
        if not third.any():
            break
        other = np.where(third, best, other)
    return found


def _priced(
    changes: Floats, slack: Floats, direction: Floats | None, prices: Floats
) -> tuple[Floats, Floats]:
    """The next prices, and the fraction of each state's switch to make.

    `changes`, of shape (signals, states), is what each full switch adds to each signal's total.
    """
    sizes = np.abs(changes).sum(axis=1)
    if direction is None:
        ceiling = _MOST_PRICE_GROWTH * np.maximum(prices, sizes[0] / np.maximum(sizes[1:], 1e-12))
        return _knapsack(changes[0], changes[1:], slack, ceiling)
    reach = float(((sizes[1:] + np.abs(slack) + 1) / direction).min())
    lowest = float(((slack - sizes[1:]) / direction).min())
    changes = np.column_stack([changes, (reach - lowest) * np.append(1.0, -direction)])
    prices, shares = _knapsack(changes[0], changes[1:], slack - lowest * direction, 2 / direction)
    return prices, shares[:-1]


def _corners(policy: Policy, best: _Switches) -> list[Policy]:
    """Deterministic policies whose mixture equals the fractional solution `best`, to first order.

    The states with a fractional share switch one after another, the largest share first.
    """
    split = np.flatnonzero((best.shares > 0) & (best.shares < 1))
    choice, corners = policy.choice.copy(), []
    choice[split] = best.base[split]
    for state in [None, *split[np.argsort(-best.shares[split])]]:
        if state is not None:
            choice = choice.copy()
            choice[state] = best.other[state]
        if np.array_equal(choice, policy.choice):
            corners.append(policy)
        elif (corner := policy.switched(choice)).is_proper(policy):
            corners.append(corner)
    return corners


def _knapsack(
    gains: Floats, effects: Floats, slack: Floats, ceiling: Floats
) -> tuple[Floats, Floats]:
    """Maximise gains·x over 0 ≤ x ≤ 1 with slack + effects·x ≥ 0. Returns the rows' prices and x.

    It is the dual simplex method, and one step may move many variables from bound to bound. A row
    may be violated, at the penalty per unit in `ceiling`.
    """
    rows, count = effects.shape
    slack_range = np.abs(slack) + np.abs(effects).sum(axis=1) + 1
    matrix = np.hstack([effects, -np.diag(slack_range), np.diag(slack_range)])
    profit = np.concatenate([gains, np.zeros(rows), -ceiling * slack_range])
    x = (profit > 0).astype(float)
    basis, inverse = np.arange(count, count + rows), -np.diag(1 / slack_range)
    for _ in range(_PIVOTS_FOR_EACH_ROW * rows):
        report(SEARCHING)
        x[basis] = 0
        levels = x[basis] = -inverse @ (slack + matrix @ x)
        excess = np.maximum(-levels, levels - 1)
        row = int(np.argmax(excess * (excess > _FEASIBLE) / np.abs(inverse).max(axis=1)))
        if excess[row] <= _FEASIBLE:
            break
        rates = inverse[row] @ matrix
        helps = rates * (2 * x - 1 if levels[row] < 0 else 1 - 2 * x)
        helps[basis] = 0
        helpful = np.flatnonzero(helps > _LEAST_PIVOT * excess[row])
        if not len(helpful):
            break
        order = helpful[np.argsort(np.abs(profit[helpful]) / helps[helpful])]
        last = min(int(helps[order].cumsum().searchsorted(excess[row])), len(order) - 1)
        entering = order[last]
        x[order[:last]] = 1 - x[order[:last]]
        x[basis[row]] = levels[row] > 1
        profit -= profit[entering] / rates[entering] * rates
        column = inverse @ matrix[:, entering]
        pivot_row = inverse[row] / column[row]
        inverse -= np.outer(column, pivot_row)
        inverse[row], basis[row] = pivot_row, entering
    profit[basis] = 0
    return np.maximum(-profit[count : count + rows] / slack_range, 0), x[:count]
