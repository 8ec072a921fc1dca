"""The regularised saddle by column generation, for duals that have a kink in double precision.

Under an average, the saddle may divide its time between regions that it moves between once in 1e20
steps. The slack then jumps within the last digit of λ, and Newton's method cannot follow it. But
the regularised objective is concave in the occupancy, so the occupancies from both sides of the
kink can be mixed, and the duality gap bounds the mixture's error. Symbols are as in `dual_newton`.
"""

import math
from dataclasses import replace

import numpy as np

from rlx.solvers.criteria.discounted import LARGEST_DISCOUNT, Discounted
from rlx.solvers.problem.model import Model
from rlx.solvers.reference.master import Master
from rlx.solvers.reference.soft_policy_iteration import SoftRound
from rlx.solvers.support.arrays import Floats, typical_sizes
from rlx.solvers.support.errors import Uncertified

_TOLERANCE = 2e-8
"""The duality gap allowed, as a share of the size of the Lagrangian's terms."""
_SHARE_BACK = 0.1
"""Soft policy iteration may not converge on the kink itself. So each column's multipliers are the
master's prices, moved by this share towards the multipliers with the best dual bound so far."""
_MOST_COLUMNS = 30
"""For each budget. Each column about halves the range that is left for its multiplier."""
_MOST_ROUNDS = 100
"""Of soft policy iteration for one column. A few dozen are usual."""
_LEAST_LOG_PROBABILITY = -100.0
"""A rarer action changes no total, and would let the policy split into classes or overflow."""
_MASTER_DIGITS = 40


def mixed_saddle(
    model: Model, tau: float, tau_dual: float, multipliers: Floats
) -> tuple[SoftRound, Floats]:
    """The saddle's policy and multipliers, starting from a guess at the multipliers."""
    units = typical_sizes(model.absolute_rows)
    discounted = replace(model, criterion=Discounted(LARGEST_DISCOUNT))
    columns: list[SoftRound] = []
    gains: list[float] = []
    master, best = None, multipliers
    bound = math.inf
    for _ in range(_MOST_COLUMNS * (1 + len(multipliers))):
        logits, highest = _soft_response(discounted, tau, multipliers)
        columns.append(column := SoftRound(model, logits))
        occupancy = column.evaluation.occupancy
        entropy = float(occupancy @ model.problem.entropy_signal(column.log_policy))
        # Each column may overspend by τ_λ·λ, at a cost of τ_λ|λ|²/2.
        slack = column.evaluation.slack + tau_dual * multipliers
        penalty = tau_dual * float(multipliers @ multipliers) / 2
        gains.append(float(column.evaluation.value) + tau * entropy - penalty)
        sizes = model.absolute_rows @ occupancy + np.abs(np.append(tau * entropy, model.bounds))
        dual = highest - float(multipliers @ model.bounds) + penalty
        if dual < bound:
            bound, best = dual, multipliers
        if master is None:
            master = Master(slack, sizes[1:], units[1:], _MASTER_DIGITS)
        else:
            master.add(slack, sizes[1:])
        if not master.is_feasible:
            blocking, _ = master.lower_shortfall(0.0, with_margin=False)
        if not master.is_feasible:
            multipliers = multipliers + (blocking > 0) * (multipliers + units[0] / units[1:])
            continue
        prices, _ = master.maximise(np.array(gains), np.abs(gains), _TOLERANCE**1.5)
        weights = {at: weight for at, weight in master.weights().items() if weight > 0}
        gap = bound - sum(weight * gains[at] for at, weight in weights.items())
        if gap <= _TOLERANCE * (sizes[0] + best @ sizes[1:]):
            return _policy_of_mixture(
                model, [(weight, columns[at]) for at, weight in weights.items()]
            ), prices
        multipliers = prices + _SHARE_BACK * (best - prices)
    raise Uncertified("The search for the saddle did not end.")


def _soft_response(discounted: Model, tau: float, multipliers: Floats) -> tuple[Floats, float]:
    """The best regularised policy's logits, and a bound on any policy's average of r + λ·g + τH.

    Soft policy iteration may not converge under the average, but does at a discount γ near 1. No
    gain exceeds (1 − γ) times the highest discounted value.
    """
    problem = discounted.problem
    reward = np.append(1.0, multipliers) @ discounted.rows
    latest = SoftRound(discounted, reward / tau)
    for _ in range(_MOST_ROUNDS):
        if latest.residual <= _TOLERANCE**1.5:
            break
        latest = latest.following()
    values = latest.evaluation.values(reward + tau * problem.entropy_signal(latest.log_policy))
    bound = (1 - discounted.gamma) * values.max() + tau * latest.residual
    return np.maximum(latest.log_policy, _LEAST_LOG_PROBABILITY), float(bound)


def _policy_of_mixture(model: Model, parts: list[tuple[float, SoftRound]]) -> SoftRound:
    """The policy of the mixed occupancy, which is checked to have the mixture's totals."""
    pairs, least = model.problem.pairs, np.finfo(float).tiny
    logits = [
        pairs.spread(np.log(np.maximum(weight * part.evaluation.visits, least))) + part.log_policy
        for weight, part in parts
    ]
    mixed = SoftRound(model, np.logaddexp.reduce(logits))
    expected = sum(weight * part.evaluation.occupancy for weight, part in parts)
    if not np.abs(mixed.evaluation.occupancy - expected).sum() <= _TOLERANCE:
        raise Uncertified("No stationary policy has the saddle's occupancy.")
    return mixed
