"""A policy that leaves the logged practice only where the records support it.

It is the exact optimum of the fitted model, changed in two ways. Each state gets one more action,
"do as the log does". And each other action is charged for what may be luck in its advantage A over
that one: the share α/(n + α) of A, for an action seen n times, and part of A's standard error.
"""

from dataclasses import replace

import numpy as np

from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.offline.fit import PRIOR_COUNT, Fit, SignalPrediction
from rlx.solvers.problem.model import Model
from rlx.solvers.reference import optimum
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.errors import Infeasible
from rlx.solvers.support.segments import Segments, sum_by

FEWEST_RECORDS = 2.5
"""An action that was seen only once or twice is never chosen."""
STANDARD_ERRORS = 0.6
"""On random models, a larger charge gave up more of the gain than the luck that it avoided."""
LARGEST_PRIOR_COUNT = 50.0
"""Even where most actions seem alike, one that was seen this often keeps half of its advantage."""


def cautious_policy(fit: Fit, caution: float) -> Floats:
    """By the pairs of the process. `caution` scales the charges; with 0 there are none.

    Where no such policy meets the budgets, this is the one that comes nearest.
    """
    if not caution:
        return _nearest_optimum(fit.model)
    model, pairs = fit.model, fit.model.dynamics.pairs
    candidates = np.flatnonzero((fit.seen > FEWEST_RECORDS) & (fit.practice < 1))
    # In each state, the logged practice comes first and so wins a tie.
    places = candidates.searchsorted(pairs.starts[:-1])
    is_practice = np.insert(np.zeros(len(candidates), dtype=bool), places, True)

    senses = {(model.objective.name, model.objective.sign)}
    senses |= {(each.signal, each.sign) for each in model.constraints}
    signals = {}
    for name, amounts in model.all_signals.items():
        # A signal that is bounded on both sides has no unfavourable direction.
        sign = sum(sign for each, sign in senses if each == name)
        charged = amounts - _luck(fit, fit.logged.of(name), sign, caution) if sign else amounts
        signals[name] = np.insert(charged[candidates], places, pairs.sum(fit.practice * amounts))
    cautious = replace(
        model,
        dynamics=_with_practice(fit, candidates, is_practice),
        reward=model.objective.sign * signals.pop(model.objective.name),
        signals=signals,
    )
    chosen = _nearest_optimum(cautious).reshape(-1, len(is_practice))
    policy = pairs.spread(chosen[:, is_practice]) * fit.practice
    policy[:, candidates] += chosen[:, ~is_practice]
    return policy.ravel()


def _luck(fit: Fit, values: SignalPrediction, sign: float, caution: float) -> Floats:
    """By pair, how much of a signal's advantage to take off, if more is better for the sign 1."""
    advantage = values.raw_q.mean(axis=0)
    advantage -= fit.practice_mean(advantage)
    prior = caution * _prior_count(fit, advantage, values.variance)
    trust = fit.seen / (fit.seen + prior)
    error = np.sqrt(trust * values.variance * (1 - fit.practice) / (fit.seen + PRIOR_COUNT))
    # An action is never credited, since that could make a cycle pay for ever.
    luck: Floats = sign * (1 - trust) * advantage + caution * STANDARD_ERRORS * error
    return sign * np.maximum(luck, 0)


def _prior_count(fit: Fit, advantage: Floats, variance: Floats) -> float:
    """α = a record's variance / the variance of the true advantages, by the method of moments.

    So the less the actions differ beyond their noise, the less any one of them is trusted.
    """
    free = (1 - fit.practice) * (fit.seen >= 1)
    noise = free @ variance
    excess = fit.seen @ advantage**2 - noise
    ratio = (free * fit.seen) @ variance / excess if excess > 0 else np.inf
    return float(np.clip(ratio, PRIOR_COUNT, LARGEST_PRIOR_COUNT))


def _with_practice(fit: Fit, candidates: Ints, is_practice: Bools) -> Dynamics:
    """The fit's dynamics, with only the candidates and a pair for each state's logged practice."""
    dynamics = fit.model.dynamics
    size, edges = dynamics.state_count, dynamics.edges
    moves, move = np.unique(dynamics.source * size + dynamics.target, return_inverse=True)
    chances = sum_by(move, edges.spread(fit.practice) * dynamics.probability, len(moves))
    number = np.full(dynamics.pair_count, -1)
    number[candidates] = np.flatnonzero(~is_practice)
    kept = np.flatnonzero(edges.spread(number) >= 0)
    pair = np.concatenate([np.flatnonzero(is_practice)[moves // size], number[edges.owner[kept]]])
    order = np.argsort(pair, kind="stable")
    action = np.zeros(len(is_practice), dtype=np.intp)
    action[~is_practice] = dynamics.action[candidates]
    return replace(
        dynamics,
        pairs=Segments(np.diff(np.flatnonzero(is_practice), append=len(is_practice))),
        action=action,
        edges=Segments(np.bincount(pair)),
        target=np.concatenate([moves % size, dynamics.target[kept]])[order],
        probability=np.concatenate([chances, dynamics.probability[kept]])[order],
    )


def _nearest_optimum(model: Model) -> Floats:
    try:
        return optimum(model).policy
    except Infeasible as infeasible:
        return optimum(model.with_constraints(infeasible.nearest)).policy
