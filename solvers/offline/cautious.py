"""A pessimistic policy, which departs from the behaviour policy only where the log supports it.

It is the exact optimum of the estimated model, changed in two ways. Each state gets one more
action, which follows the estimated behaviour policy (`Fit.practice`). Every other action is
penalised for the sampling error in its advantage A over that policy. For an action seen n times,
the penalty is A·α/(n + α) plus a multiple of A's standard error, where α is a prior count.
"""

from dataclasses import replace

import numpy as np

from rlx.solvers.criteria.staying import staying_pairs
from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.offline.fit import Fit
from rlx.solvers.problem.model import Model
from rlx.solvers.reference import optimum
from rlx.solvers.support.arrays import Floats, Ints, ranges
from rlx.solvers.support.errors import Infeasible
from rlx.solvers.support.segments import Segments, sum_by

FEWEST_RECORDS = 2.5
"""An action that was seen only once or twice is never chosen."""
STANDARD_ERRORS, BUDGET_STANDARD_ERRORS = 0.8, 0.3
"""The penalty in standard errors, for the objective and for a constrained signal. On random models,
larger penalties lost more value than they saved. The second is smaller because the penalties on a
constrained signal add up over all visits."""
PRIOR_COUNTS = 2.0, 50.0
"""The range of α. So an action that was seen 50 times keeps at least half of its advantage."""


def cautious_policy(fit: Fit, caution: float) -> Floats:
    """The pessimistic policy, as a probability for each pair of the process.

    `caution` scales the penalties; with 0 there are none. If no such policy meets the budgets, the
    nearest feasible budgets are used.
    """
    if not caution:
        return _nearest_optimum(fit.model)
    model, pairs = fit.model, fit.model.dynamics.pairs
    candidates = np.flatnonzero((fit.seen > FEWEST_RECORDS) & (fit.practice < 1))
    # In each state, the action that follows the behaviour policy comes first and so wins a tie.
    places = candidates.searchsorted(pairs.starts[:-1])
    own = np.insert(candidates, places, pairs.starts[:-1])
    shares = np.insert(_practice_shares(fit, candidates), places, 1.0)

    senses = {(model.objective.name, model.objective.sign)}
    senses |= {(each.signal, each.sign) for each in model.constraints}
    signals = {}
    for name, amounts in model.all_signals.items():
        # A signal that is bounded on both sides has no unfavourable direction.
        sign = sum(sign for each, sign in senses if each == name)
        charged = amounts - _penalty(fit, name, sign, caution) if sign else amounts
        signals[name] = shares * fit.practice_mean(amounts)[own] + (1 - shares) * charged[own]
    cautious = replace(
        model,
        dynamics=_mixed_dynamics(fit, own, shares),
        reward=model.objective.sign * signals.pop(model.objective.name),
        signals=signals,
    )
    chosen, is_practice = _nearest_optimum(cautious).reshape(-1, len(own)), shares == 1
    policy = pairs.spread(chosen[:, is_practice]) * fit.practice
    policy[:, candidates] += chosen[:, ~is_practice]
    return policy.ravel()


def _penalty(fit: Fit, name: str, sign: float, caution: float) -> Floats:
    """For each pair, the penalty to subtract from a signal. `sign` is 1 if more is better."""
    values = fit.logged.of(name)
    advantage = values.raw_q.mean(axis=0)
    advantage -= fit.practice_mean(advantage)
    prior = caution * _prior_count(fit, advantage, values.variance)
    trust = fit.seen / (fit.seen + prior)
    error = np.sqrt(values.variance * (1 - fit.practice) / (fit.seen + prior))
    errors = STANDARD_ERRORS if name == fit.model.objective.name else BUDGET_STANDARD_ERRORS
    # A penalty never becomes a bonus, which could give a cycle an infinite total.
    penalty: Floats = sign * (1 - trust) * advantage + caution * errors * error
    return sign * np.maximum(penalty, 0)


def _prior_count(fit: Fit, advantage: Floats, variance: Floats) -> float:
    """α = a record's variance / the variance of the true advantages, by the method of moments.

    So the less the actions differ beyond their noise, the less any one of them is trusted.
    """
    free = (1 - fit.practice) * (fit.seen >= 1)
    noise = free @ variance
    excess = fit.seen @ advantage**2 - noise
    ratio = (free * fit.seen) @ variance / excess if excess > 0 else np.inf
    return float(np.clip(ratio, *PRIOR_COUNTS))


def _practice_shares(fit: Fit, candidates: Ints) -> Floats:
    """For each candidate pair, the probability that it follows the behaviour policy instead.

    Under the total criterion, a cycle whose exit was never observed could have an infinite total.
    So a candidate that can stay in a cycle for ever gets the probability 1/(n + 1); others get 0.
    """
    if not fit.model.criterion.ends_in_closed_classes:
        return np.zeros(len(candidates))
    allowed = np.zeros(len(fit.seen), dtype=bool)
    allowed[candidates] = True
    return (staying_pairs(fit.model.dynamics, allowed) / (fit.seen + 1))[candidates]


def _mixed_dynamics(fit: Fit, own: Ints, shares: Floats) -> Dynamics:
    """Dynamics whose pair i follows the behaviour policy with probability `shares[i]`, and
    otherwise acts as the fit's pair `own[i]`."""
    dynamics = fit.model.dynamics
    size, edges, state = dynamics.state_count, dynamics.edges, dynamics.pairs.owner[own]
    moves, move = np.unique(dynamics.source * size + dynamics.target, return_inverse=True)
    practice = sum_by(move, edges.spread(fit.practice) * dynamics.probability, len(moves))
    parts = (
        (Segments(np.bincount(moves // size)), state, moves % size, practice, shares),
        (edges, own, dynamics.target, dynamics.probability, 1 - shares),
    )
    keys, chances = [], []
    for rows, row, target, probability, weight in parts:
        pair = np.flatnonzero(weight)
        sizes = rows.sizes[row[pair]]
        entries, pair = ranges(rows.starts[row[pair]], sizes), pair.repeat(sizes)
        keys.append(pair * size + target[entries])
        chances.append(weight[pair] * probability[entries])
    merged, edge = np.unique(np.concatenate(keys), return_inverse=True)
    return replace(
        dynamics,
        pairs=Segments(np.bincount(state)),
        action=dynamics.action[own],
        edges=Segments(np.bincount(merged // size)),
        target=merged % size,
        probability=sum_by(edge, np.concatenate(chances), len(merged)),
    )


def _nearest_optimum(model: Model) -> Floats:
    """An optimal policy, under the nearest feasible budgets if the model's own are infeasible."""
    try:
        return optimum(model).policy
    except Infeasible as infeasible:
        return optimum(model.with_constraints(infeasible.nearest)).policy
