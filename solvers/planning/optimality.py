"""The best deterministic policy, with a bound on what rounding may have hidden from the search.

Another policy σ beats π by exactly Σ visits_σ(s) · advantage_π(s, σ(s)). So a residual is harmless
only if it stays small when it is multiplied by the visits, which rare events can make 1e25.

- An action that is worse by more than rounding hides nothing.
- A residual below a tiny share of the action's own amount changes any policy's total by at most
  that share of its total of |f|, however many the visits are.
- The other residuals are multiplied by the policy's own visits. Under a total, a second policy
  takes the tied actions that last longest, and is evaluated to see whether it does better.

If that bound is not small, policy iteration goes on in decimal arithmetic.
"""

from typing import Generic, NamedTuple

import numpy as np

from rlx.solvers.linear.chain import ACCURACY
from rlx.solvers.planning.decimal_iteration import decimal_policy_iteration
from rlx.solvers.planning.greedy import TIE, greedy, most_rounds
from rlx.solvers.planning.policy import MOST_LOSS, OnCycle, Planner
from rlx.solvers.planning.policy_iteration import Evaluated, Policy, better_of, policy_iteration
from rlx.solvers.planning.unichain import SeveralTraps, UnichainPolicy
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.errors import Uncertified

_SAFE_LEAK = 1e-6
"""With this chance of stopping in every step, the visits are too few to magnify rounding."""
_UNLIKELY = 1 / 16
"""One move with a smaller chance can take a gain from above a tie to below rounding."""
_MOST_STATES_ALWAYS_TRIED = 2000
"""Up to here the policy of lasting ties costs only a few milliseconds."""


class BestPolicy(NamedTuple, Generic[Policy]):
    policy: Policy
    values: Floats
    """From each state, the total or under an average the gain."""
    residual: float
    """The most that another action gains in one step."""
    relative_residual: float
    """The same as a share of each state's own value, or 0 where `loss` already bounds it."""
    loss: float = 0.0
    """The residuals that rounding may hide, times the visits from the start."""


def best_policy(
    policy: Policy, signal: Floats, on_cycle: OnCycle | None = None
) -> BestPolicy[Policy]:
    """The policy that is best in every state, starting from a proper one."""
    planner = policy.planner
    for _ in range(most_rounds(planner.pairs)):
        found = policy_iteration(policy, signal, on_cycle)
        policy, values = found.policy, found.values
        amounts = np.abs(signal)
        if isinstance(policy, UnichainPolicy):
            values = np.full(len(values), policy.totals(signal))
            amounts = amounts + policy.totals(amounts) * planner.durations
        best = BestPolicy(policy, values, float(found.residual.max()), 0.0)
        if planner.leak.min() >= _SAFE_LEAK:
            relative = found.residual / (found.size + np.finfo(float).tiny)
            return best._replace(relative_residual=float(relative.max()))
        hidden = hidden_gains(planner, policy.choice, found.q, found.values, amounts)
        if not hidden.any():
            return best
        loss, size = policy.loss_bound(planner.pairs.max(hidden), signal)
        # Where the search stopped short, a residual is real, and other policies' visits count.
        is_settled = (
            found.residual <= ACCURACY * found.size + MOST_LOSS * amounts[policy.choice]
        ).all()
        if not (is_settled and (loss <= MOST_LOSS * size).all()):
            return _in_decimals(policy, signal, on_cycle)
        if (policy := _with_lasting_ties(found, hidden, signal)) is found.policy:
            return best._replace(loss=float(planner.start @ loss))
    raise Uncertified("Policy iteration did not settle.")


def hidden_gains(
    planner: Planner, choice: Ints, q: Floats, values: Floats, amounts: Floats
) -> Floats:
    """For each pair, the most by which it may beat the chosen one, beyond a harmless share of its
    own amount. `values` are those that Q looks ahead to."""
    pairs = planner.pairs
    rounding = planner.tie * planner.backup(np.zeros(pairs.total), np.abs(values))
    hidden = q + rounding - MOST_LOSS * amounts - pairs.spread((q - rounding).take(choice))
    hidden[choice] = 0
    return np.maximum(hidden, 0)


def _with_lasting_ties(found: Evaluated[Policy], hidden: Floats, signal: Floats) -> Policy:
    """Tied actions can add up to a gain only in a policy that lasts far longer than this one."""
    policy, planner = found.policy, found.policy.planner
    if isinstance(policy, UnichainPolicy):
        return policy
    # Without unlikely moves, a gain fades from sight gradually, and leaves a trace at its edge.
    chances = planner.dynamics.probability
    is_gradual = chances.min(where=chances > 0, initial=1) >= _UNLIKELY
    has_trace = (found.residual > TIE * found.size).any()
    if planner.pairs.count > _MOST_STATES_ALWAYS_TRIED and is_gradual and not has_trace:
        return policy
    steps = planner.backup(np.ones(len(hidden)), policy.chain.steps)
    own = steps.take(policy.choice)
    steps[hidden == 0] = 0
    steps[policy.choice] = own
    choice = greedy(planner.pairs, steps, policy.choice, MOST_LOSS * own)
    if choice is policy.choice:
        return policy
    lasting = policy.switched(choice).made_proper(policy, signal)
    return better_of(policy, lasting, signal, MOST_LOSS * found.size)


def _in_decimals(policy: Policy, signal: Floats, on_cycle: OnCycle | None) -> BestPolicy[Policy]:
    planner = policy.planner
    if isinstance(policy, UnichainPolicy):
        raise SeveralTraps

    def repair(improved: Ints, before: Ints) -> Ints:
        return (
            policy.switched(improved).made_proper(policy.switched(before), signal, on_cycle).choice
        )

    choice, values, residual = decimal_policy_iteration(
        planner, policy.choice, signal, False, repair
    )
    return BestPolicy(policy.switched(choice, values), values, residual, 0.0)
