"""The best deterministic policy, with a bound on what rounding may have hidden from the search.

Another policy σ beats π by exactly Σ visits_σ(s) · advantage_π(s, σ(s)). So a *residual*, a
positive advantage that the search left, is harmless only if it stays small when it is multiplied by
the visits, which rare events can make 1e25. Below, f is the signal and a pair's *amount* is |f|.

- An action that is worse by more than rounding hides nothing.
- A residual below a tiny share of the action's own amount changes any policy's total by at most
  that share of its total of |f|, however many the visits are.
- The other residuals are multiplied by the policy's own visits. Under a total, a second policy
  takes the tied actions that last longest, and is evaluated to see whether it does better.

If that bound is not small, actions are compared by the differences of values from that of the most
visited state. If it is still not small, policy iteration goes on in decimal arithmetic.
"""

from typing import Generic, NamedTuple

import numpy as np

from rlx.solvers.linear.chain import ACCURACY
from rlx.solvers.planning.decimal_iteration import decimal_policy_iteration
from rlx.solvers.planning.greedy import TIE, greedy
from rlx.solvers.planning.policy import MOST_LOSS, OnCycle, Planner, chain_of_choice, fingerprint
from rlx.solvers.planning.policy_iteration import (
    Evaluated,
    Policy,
    better_of,
    improve,
    policy_iteration,
)
from rlx.solvers.planning.unichain import SeveralTraps, UnichainPolicy
from rlx.solvers.support.arrays import Floats, Ints

_SAFE_LEAK = 1e-6
"""With this chance of stopping in every step, the visits are too few to magnify rounding."""
_UNLIKELY = 1 / 16
"""Across one move with a smaller probability, an advantage can drop from visible to rounding."""
_MOST_STATES_ALWAYS_TRIED = 2000
"""Up to this many states, `_with_lasting_ties` costs only a few milliseconds."""


class BestPolicy(NamedTuple, Generic[Policy]):
    policy: Policy
    values: Floats
    """From each state, the total or under an average the gain."""
    residual: float
    """The most that another action gains in one step."""
    relative_residual: float = 0.0
    """The largest residual relative to its state's value, or 0 if `loss` is the bound instead."""
    loss: float = 0.0
    """The residuals that rounding may hide, times the visits from the start."""


def best_policy(
    policy: Policy, signal: Floats, on_cycle: OnCycle | None = None
) -> BestPolicy[Policy]:
    """The policy that is best in every state, starting from a proper one."""
    planner, seen = policy.planner, set[int]()
    while True:  # Each round ends the search, or finds a policy that it has not yet seen.
        found = policy_iteration(policy, signal, on_cycle)
        policy, values, residual = found.policy, found.values, float(found.residual.max())
        if planner.leak.min() >= _SAFE_LEAK:
            relative = found.residual / (found.size + np.finfo(float).tiny)
            return BestPolicy(policy, values, residual, float(relative.max()))
        amounts = np.abs(signal)
        if is_average := isinstance(policy, UnichainPolicy):
            values = np.full(len(values), policy.totals(signal, values))
            amounts = amounts + policy.totals(amounts, values) * planner.durations
        # Where the search stopped short, a residual is real and other policies' visits count.
        rounding = ACCURACY * found.size + MOST_LOSS * amounts.take(policy.choice)
        if (found.residual > rounding).any() or (key := fingerprint(policy.choice)) in seen:
            break
        seen.add(key)
        hidden = hidden_gains(
            planner, policy.choice, found.q, found.tie * np.abs(found.values), amounts
        )
        if (loss := _small_loss(policy, hidden, signal)) is None and not is_average:
            differences = _relative_to_most_visited(found, signal)
            if (policy := improve(differences, signal, on_cycle)) is not found.policy:
                continue
            closer = hidden_gains(
                planner, policy.choice, differences.q, differences.tolerance, amounts
            )
            loss = _small_loss(policy, hidden := np.minimum(hidden, closer), signal)
        if loss is None:
            break
        if is_average or (policy := _with_lasting_ties(found, hidden, signal)) is found.policy:
            return BestPolicy(policy, values, residual, loss=loss)
    if is_average:
        raise SeveralTraps
    return _in_decimals(policy, signal, on_cycle)


def hidden_gains(
    planner: Planner, choice: Ints, q: Floats, errors: Floats, amounts: Floats
) -> Floats:
    """For each pair, an upper bound on its advantage over the chosen pair, allowing for rounding.

    A harmless share of the pair's entry in `amounts` is deducted. `errors` bounds, by state, the
    error in the values from which `q` was computed.
    """
    pairs = planner.pairs
    rounding = planner.backup(np.zeros(pairs.total), errors)
    hidden = q + rounding - MOST_LOSS * amounts - pairs.spread((q - rounding).take(choice))
    hidden[choice] = 0
    return np.maximum(hidden, 0)


def _small_loss(policy: Policy, hidden: Floats, signal: Floats) -> float | None:
    """The hidden gains times the visits from the start; None unless small from every state."""
    if not hidden.any():
        return 0.0
    loss, size = policy.loss_bound(policy.planner.pairs.max(hidden), signal)
    return float(policy.planner.start @ loss) if (loss <= MOST_LOSS * size).all() else None


def _relative_to_most_visited(found: Evaluated[Policy], signal: Floats) -> Evaluated[Policy]:
    """The same policy with the values V − V(a), where a is the state that it visits most.

    They solve the equations of the signal f − leak·V(a), stopped at a, so nothing large cancels.
    """
    policy, planner = found.policy, found.policy.planner
    going = np.ones(policy.chain.size)
    anchor = policy.chain.solve(going, True).argmax()
    going[anchor], leak = 0.0, policy.chain.leak.copy()
    leak[anchor], lost = 1.0, planner.leak * found.values[anchor]
    stopped = chain_of_choice(
        planner.dynamics, policy.choice, planner.gamma * going, leak, policy.chain.algorithm
    )
    net, terms = signal - lost, np.abs(signal) + np.abs(lost)
    values, size = stopped.solve(np.array([net, terms]).take(policy.choice, 1) * going, False)
    return Evaluated.of(policy, net, values, size + terms.take(policy.choice), going > 0)


def _with_lasting_ties(found: Evaluated[Policy], hidden: Floats, signal: Floats) -> Policy:
    """Tries the tied actions that delay termination most, and keeps them where they do better.

    Advantages below rounding can add up only in a policy that lasts far longer than this one.
    """
    policy, planner = found.policy, found.policy.planner
    if not hidden.any():
        return policy
    # Without unlikely moves, advantages shrink gradually from state to state. If some are hidden by
    # rounding, a nearby state then has a residual that is still visible.
    chances = planner.dynamics.probability
    is_gradual = chances.min(where=chances > 0, initial=1) >= _UNLIKELY
    has_visible_residual = (found.residual > TIE * found.size).any()
    if planner.pairs.count > _MOST_STATES_ALWAYS_TRIED and is_gradual and not has_visible_residual:
        return policy
    steps = planner.backup(np.ones(len(hidden)), policy.chain.steps)
    own = steps.take(policy.choice)
    steps[hidden == 0] = 0
    steps[policy.choice] = own
    if (choice := greedy(planner.pairs, steps, policy.choice, MOST_LOSS * own)) is policy.choice:
        return policy
    lasting = policy.switched(choice).made_proper(policy, signal)
    return better_of(policy, lasting, signal, MOST_LOSS * found.size)


def _in_decimals(policy: Policy, signal: Floats, on_cycle: OnCycle | None) -> BestPolicy[Policy]:
    def made_proper(improved: Ints, before: Ints) -> Ints:
        proper = policy.switched(improved).made_proper(policy.switched(before), signal, on_cycle)
        return proper.choice

    choice, values, residual = decimal_policy_iteration(
        policy.planner, policy.choice, signal, made_proper
    )
    return BestPolicy(policy.switched(choice, values), values, residual)
