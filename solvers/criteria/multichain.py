"""Multichain policy iteration (Puterman, 1994, section 9.2), for the best long-run average.

    gain step   where an action leads to a higher gain P·g, take it
    bias step   otherwise, among the actions that tie in that, raise f − g·τ + P·bias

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
    """What rounding may hide of the gain."""


@np.errstate(all="ignore")
def multichain_policy_iteration(
    planner: Planner,
    choice: Ints,
    signal: Floats,
    long_run: Callable[[Ints], LongRun],
    noise: float,
) -> MultichainOptimum:
    """The best policy, starting from `choice`. `noise` is the relative error of a gain."""
    pairs, seen, led = planner.pairs, set[int](), set[int]()
    for _ in range(most_rounds(pairs)):
        report(SEARCHING)
        if (key := fingerprint(choice)) in seen:
            break
        seen.add(key)
        run, earned = long_run(choice), signal.take(choice)
        gain, gain_size = run.gain(earned), run.gain(np.abs(earned))
        rise = _gain_advantages(planner, gain, noise * gain_size)
        if (improved := greedy(pairs, rise, choice, 0.0)) is not choice:
            choice = _led_to_best_gain(planner, improved, gain)
            choice = improved if fingerprint(choice) in led | seen else choice
            led.add(fingerprint(choice))
            continue
        if not np.isfinite(bias := run.solve(earned, False)).all():
            break
        q = planner.backup(signal - pairs.spread(gain) * planner.durations, bias)
        q[rise < pairs.spread(np.minimum(rise.take(choice), 0))] = -np.inf
        size = gain_size + np.abs(bias) + np.abs(earned)
        if (improved := greedy(pairs, q, choice, max(planner.tie, noise) * size)) is not choice:
            choice = improved
            continue
        amounts = np.abs(signal) + pairs.spread(gain_size) * planner.durations
        hidden = pairs.max(hidden_gains(planner, choice, q, planner.tie * np.abs(bias), amounts))
        loss = gain_loss(hidden, run.gain(hidden), earned, run.steps.max())
        is_small = planner.dynamics.edges.total <= _MOST_EDGES_TO_CONFIRM
        if not np.all(loss <= MOST_LOSS * gain_size) or (is_small and rise.any()):
            break
        residual = float((pairs.max(q) - q.take(choice)).max())
        return MultichainOptimum(choice, gain, residual, float(np.max(loss)))
    return MultichainOptimum(*decimal_policy_iteration(planner, choice, signal, None), 0.0)


def _gain_advantages(planner: Planner, gain: Floats, error: Floats) -> Floats:
    """P·g − g for each pair, as a sum of differences in which rounding counts as 0."""
    dynamics = planner.dynamics
    change = gain[dynamics.target] - gain[dynamics.source]
    error = 2 * (error[dynamics.target] + error[dynamics.source])
    chances = dynamics.probability * (np.abs(change) > error)
    rise = dynamics.edges.sum(chances * change)
    return np.where(np.abs(rise) > dynamics.edges.sum(chances * error), rise, 0)


def _led_to_best_gain(planner: Planner, choice: Ints, gain: Floats) -> Ints:
    """A gain step carries a higher gain only one state further, so this leads to the highest every
    state that can get there with no risk."""
    dynamics, by_pair = planner.dynamics, planner.pairs.spread(gain) * planner.durations
    led, anchor, _ = toward_best_trap(DeterministicPolicy(planner, choice), by_pair)
    tail, head, _ = dynamics.successors.taken(led).entries()
    backward = Arcs(dynamics.state_count, head, tail)
    lost = ~backward.reached(np.arange(dynamics.state_count) == anchor)
    return np.where(backward.reached(lost) | (gain >= gain[anchor]), choice, led)
