"""Multichain policy iteration (Puterman, 1994, section 9.2), for the best long-run average.

    gain step   where an action leads to a higher gain P·g, take it
    bias step   otherwise, among the actions that tie in P·g, raise f − g·τ + P·bias

f is the signal, g the gain, τ a pair's duration, and P the transition matrix.
Where rounding may hide a better action, the same steps go on in decimal arithmetic.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rlx.solvers.criteria.long_run import LongRun
from rlx.solvers.graphs.reach import Arcs
from rlx.solvers.planning.decimal_iteration import decimal_policy_iteration
from rlx.solvers.planning.greedy import SEARCHING, greedy, most_rounds
from rlx.solvers.planning.optimality import hidden_gains
from rlx.solvers.planning.policy import MOST_LOSS, DeterministicPolicy, Planner, fingerprint
from rlx.solvers.planning.unichain import gain_loss, toward_best_trap
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.progress import report

_MOST_EDGES_TO_CONFIRM = 2500
"""Up to here, gains that differ by state are always confirmed in decimals, in about 0.1 s at most.
Doubles cannot see an action that reaches a better class only through several rare events."""


class MultichainOptimum(NamedTuple):
    choice: Ints
    gain: Floats
    residual: float
    loss: float
    """How far below the optimal gain the policy may be, because of rounding."""


@np.errstate(all="ignore")
def multichain_policy_iteration(
    planner: Planner,
    choice: Ints,
    signal: Floats,
    long_run: Callable[[Ints], LongRun],
    noise: float,
) -> MultichainOptimum:
    """The best policy, starting from `choice`. `noise` is the relative error of a gain."""
    pairs, seen, routed_before = planner.pairs, set[int](), set[int]()
    for _ in range(most_rounds(pairs)):
        report(SEARCHING)
        if (key := fingerprint(choice)) in seen:
            break
        seen.add(key)
        chain, earned = long_run(choice), signal.take(choice)
        gain, gain_size = chain.gain(earned), chain.gain(np.abs(earned))
        gain_advantage = _gain_advantages(planner, gain, noise * gain_size)
        if (improved := greedy(pairs, gain_advantage, choice, 0.0)) is not choice:
            choice = _led_to_best_gain(planner, improved, gain)
            choice = improved if fingerprint(choice) in routed_before | seen else choice
            routed_before.add(fingerprint(choice))
            continue
        if not np.isfinite(bias := chain.solve(earned, False)).all():
            break
        q = planner.backup(signal - pairs.spread(gain) * planner.durations, bias)
        q[gain_advantage < pairs.spread(np.minimum(gain_advantage.take(choice), 0))] = -np.inf
        size = gain_size + np.abs(bias) + np.abs(earned)
        if (improved := greedy(pairs, q, choice, max(planner.tie, noise) * size)) is not choice:
            choice = improved
            continue
        amounts = np.abs(signal) + pairs.spread(gain_size) * planner.durations
        hidden = pairs.max(hidden_gains(planner, choice, q, planner.tie * np.abs(bias), amounts))
        loss = gain_loss(hidden, chain.gain(hidden), earned, chain.steps.max())
        is_small = planner.dynamics.edges.total <= _MOST_EDGES_TO_CONFIRM
        if not np.all(loss <= MOST_LOSS * gain_size) or (is_small and gain_advantage.any()):
            break
        residual = float((pairs.max(q) - q.take(choice)).max())
        return MultichainOptimum(choice, gain, residual, float(np.max(loss)))
    return MultichainOptimum(*decimal_policy_iteration(planner, choice, signal, None), 0.0)


def _gain_advantages(planner: Planner, gain: Floats, error: Floats) -> Floats:
    """P·g − g for each pair. Differences of gain within the rounding `error` count as 0."""
    dynamics = planner.dynamics
    change = gain[dynamics.target] - gain[dynamics.source]
    error = 2 * (error[dynamics.target] + error[dynamics.source])
    probabilities = dynamics.probability * (np.abs(change) > error)
    gain_advantage = dynamics.edges.sum(probabilities * change)
    return np.where(
        np.abs(gain_advantage) > dynamics.edges.sum(probabilities * error), gain_advantage, 0
    )


def _led_to_best_gain(planner: Planner, choice: Ints, gain: Floats) -> Ints:
    """`choice`, with states routed to the recurrent class of highest gain where the route reaches
    it with probability 1.

    This saves rounds, since a gain step propagates a higher gain by only one state.
    """
    dynamics, by_pair = planner.dynamics, planner.pairs.spread(gain) * planner.durations
    led, anchor, _ = toward_best_trap(DeterministicPolicy(planner, choice), by_pair)
    tail, head, _ = dynamics.successors.taken(led).entries()
    backward = Arcs(dynamics.state_count, head, tail)
    cannot_reach = ~backward.reached(np.arange(dynamics.state_count) == anchor)
    return np.where(backward.reached(cannot_reach) | (gain >= gain[anchor]), choice, led)
