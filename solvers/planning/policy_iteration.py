"""Policy iteration: the deterministic policy with V(s) = max_a f(s, a) + γ Σ P(s′|s, a) V(s′).

Here f is the signal to maximise. Evaluation alternates with switching to better actions. An action
changes only if it is better by more than rounding in its own state, so ties do not cycle, and a
huge number elsewhere hides no improvement. Three things make it quick:

- early policies are evaluated only roughly;
- Bellman sweeps look further ahead between evaluations, as in modified policy iteration;
- where improvement spreads by only a state per round, *shortcuts* change many states at once.

With γ = 1, some pairs leak and so end the episode. Each policy on the way is then *proper*, that
is, it ends with probability 1, unless some cycle has a positive total.
"""

from dataclasses import dataclass
from typing import Generic, Self, TypeVar

import numpy as np

from rlx.solvers.linear.chain import ACCURACY
from rlx.solvers.linear.decimals import BEYOND_RANGE
from rlx.solvers.planning.greedy import SEARCHING, greedy, most_rounds
from rlx.solvers.planning.policy import DeterministicPolicy, OnCycle, Planner, fingerprint
from rlx.solvers.support.arrays import Bools, Floats
from rlx.solvers.support.errors import Uncertified
from rlx.solvers.support.progress import report

_ROUGH_REDUCTION = 0.02
"""The share of its residual that a rough evaluation leaves."""
_MOST_ROUGH_ROUNDS = 40
"""Rough evaluations can go round in circles, so exact ones then take over."""
_SWEEPS_IN_A_BATCH = 4
"""Bellman sweeps between two checks of whether they still change the policy."""
_MOST_BATCHES = 8
"""This many batches of sweeps take about as long as a costly evaluation."""
_FEWEST_STATES_TO_SWEEP = 12
"""With fewer states, an evaluation costs no more than a sweep."""
_LEAST_VISITS_DOWNSTREAM = 1e-3
"""A state that gets more visits from the changed states keeps its action in a shortcut."""
_ERROR_MARGIN = 4
"""Differences of values may be off by this many times the error seen in the policy's equations."""
ROUNDS_BEFORE_SHORTCUT = 4
"""Rounds of plain policy iteration before a shortcut is tried."""
MOST_IDLE_ROUNDS = 3
"""Rounds that gain no more than an evaluation's error, after which the policy counts as best."""

Policy = TypeVar("Policy", bound=DeterministicPolicy)


@dataclass(frozen=True)
class Evaluated(Generic[Policy]):
    """A policy with its values for one signal."""

    policy: Policy
    net: Floats
    """By pair: the signal, less the gain under an average."""
    values: Floats
    q: Floats
    best: Floats
    """By state: the highest Q."""
    residual: Floats
    """By state: by how much the best action beats the policy's own."""
    size: Floats
    """By state: the magnitude to which the rounding error in Q is proportional."""
    tie: float
    """The share of that size up to which a difference in Q may be rounding."""

    @classmethod
    def of(
        cls, policy: Policy, net: Floats, values: Floats, size: Floats, exact: Bools | bool
    ) -> Self:
        """Computes Q and the residuals from the values.

        `exact` marks the states in which the policy's own Q should equal its value.
        """
        planner = policy.planner
        q = planner.backup(net, values)
        best, own, tie = planner.pairs.max(q), q.take(policy.choice), planner.tie
        if planner.gamma == 1:
            error = np.abs(own - values) / (size + np.finfo(float).tiny)
            tie = min(max(tie, _ERROR_MARGIN * error.max(where=exact, initial=0)), ACCURACY)
        return cls(policy, net, values, q, best, best - own, size, tie)

    @property
    def tolerance(self) -> Floats:
        return self.tie * self.size


def evaluate(policy: Policy, signal: Floats, reduction: float | None = None) -> Evaluated[Policy]:
    """Evaluates the policy; with `reduction`, only until that share of the residual is left."""
    net = policy.net(signal)
    values, earned = policy.values(net, reduction), net.take(policy.choice)
    if not np.isfinite(values).all():
        raise Uncertified(BEYOND_RANGE)
    size = np.abs(values) + policy.negligible(earned, values)
    if policy.planner.gamma == 1:  # A bias may be 0 where its terms are large.
        size += np.abs(earned)
    return Evaluated.of(policy.with_guess(values), net, values, size, ~policy.stops)


def first_policy(planner: Planner, signal: Floats) -> DeterministicPolicy:
    """A starting policy for a discounted or average signal, found without solving anything."""
    choice = greedy(planner.pairs, signal, planner.pairs.starts[:-1], 0.0)
    myopic = DeterministicPolicy(planner, choice)
    return look_ahead(myopic, signal, signal, 0.0, _MOST_BATCHES if myopic.is_costly else 2)


def policy_iteration(
    policy: Policy, signal: Floats, on_cycle: OnCycle | None = None
) -> Evaluated[Policy]:
    """Improves a proper policy until no action is better by more than rounding.

    If an improvement closes a cycle, `on_cycle` is called. Unless it raises, the cycle is put down
    to rounding, and the change is undone.
    """
    planner = policy.planner
    rough, idle_rounds, seen, shortcut_at = planner.gamma < 1, 0, set(), ROUNDS_BEFORE_SHORTCUT
    for rounds in range(most_rounds(planner.pairs)):
        report(SEARCHING)
        rough = rough and rounds < _MOST_ROUGH_ROUNDS and not policy.is_eliminated
        now = evaluate(policy, signal, _ROUGH_REDUCTION if rough else None)
        is_idle = not (now.residual > ACCURACY * now.size).any()
        if rough and is_idle:
            policy, rough = now.policy, False
            continue
        idle_rounds += is_idle
        if rounds > _MOST_ROUGH_ROUNDS or planner.gamma == 1:
            # Rounding can make policies alternate. The caller checks whichever one is returned.
            idle_rounds += (key := fingerprint(policy.choice)) in seen
            seen.add(key)
        if (
            idle_rounds > MOST_IDLE_ROUNDS
            or (policy := improve(now, signal, on_cycle)) is now.policy
        ):
            return now
        # Where iteration solves the equations, a shortcut costs as much as several rounds.
        delay = 0 if policy.is_eliminated else ROUNDS_BEFORE_SHORTCUT
        if rounds >= shortcut_at + delay and policy.is_costly:
            shortcut = _with_shortcuts(policy, now, signal)
            helped = _changes(shortcut, policy) > _changes(policy, now.policy)
            policy, shortcut_at = shortcut, rounds + 1 if helped else 2 * rounds
    raise Uncertified("Policy iteration did not settle.")


def improve(now: Evaluated[Policy], signal: Floats, on_cycle: OnCycle | None = None) -> Policy:
    """A better proper policy, or `now.policy` itself if there is none."""
    before, tolerance = now.policy, now.tolerance
    if not (now.residual > tolerance).any():
        return before
    if before.is_costly:
        farsighted = look_ahead(before, now.net, now.q, tolerance)
        # Looking ahead may close a cycle of ties around the one real gain, which is then undone.
        if (policy := farsighted.made_proper(before, signal, on_cycle)) is not before:
            return policy
    choice = greedy(before.planner.pairs, now.q, before.choice, tolerance, now.best)
    return before.switched(choice, now.best).made_proper(before, signal, on_cycle)


def improve_once(policy: Policy, signal: Floats) -> Policy:
    """One round of policy iteration, in which the evaluation may be rough."""
    rough = policy.planner.gamma < 1 and not policy.is_eliminated
    return improve(evaluate(policy, signal, _ROUGH_REDUCTION if rough else None), signal)


def look_ahead(
    policy: Policy,
    net: Floats,
    q: Floats,
    tolerance: Floats | float,
    most_batches: int = _MOST_BATCHES,
) -> Policy:
    """The greedy policy after some Bellman sweeps, which cost far less than an elimination."""
    planner, pairs = policy.planner, policy.planner.pairs
    choice = greedy(pairs, q, policy.choice, tolerance, values := pairs.max(q))
    if planner.gamma < 1:  # Sweeps beyond the effective horizon change little.
        most_batches = min(most_batches, round(1 + 0.2 / (1 - planner.gamma)))
    # Where a cycle earns 0, an action that only ties after further sweeps might go round it.
    may_idle = planner.gamma == 1 and bool(((net == 0) & (planner.leak == 0)).any())
    for _ in range(most_batches if pairs.count >= _FEWEST_STATES_TO_SWEEP else 0):
        report(SEARCHING)
        before, margin = choice, tolerance + planner.tie * np.abs(values)
        for sweep in range(_SWEEPS_IN_A_BATCH):
            values = pairs.max(q := planner.backup(net, values))
            if may_idle or sweep == _SWEEPS_IN_A_BATCH - 1:
                choice = greedy(pairs, q, choice, margin, values)
        if choice is before:
            break
    return policy.switched(choice, values)


def better_of(policy: Policy, other: Policy, signal: Floats, tolerance: Floats) -> Policy:
    """In each state the action of whichever policy has the higher value there.

    The result is at least as good as both. It is `policy` itself if the other is nowhere better.
    """
    net = policy.net(signal)
    values = policy.values(net)
    better = other.values(net) > values + tolerance + ACCURACY * np.abs(values)
    if np.array_equal(choice := np.where(better, other.choice, policy.choice), policy.choice):
        return policy
    combined = policy.switched(choice)
    return combined.made_proper(policy.with_guess(values), signal)


def _with_shortcuts(policy: Policy, before: Evaluated[Policy], signal: Floats) -> Policy:
    """Tries two policies that change many states at once, and follows them where they do better.

    A sweep carries an improvement only one state further, and these may carry it all the way.
    """
    planner, changed = policy.planner, policy.choice != before.policy.choice
    # The first heads from everywhere for the states that have just changed.
    visits = policy.chain.solve(1.0 * changed, True, negligible=lambda x: 1.0)
    able, heading = planner.toward(changed)
    heading = np.where(able & ~(visits > _LEAST_VISITS_DOWNSTREAM), heading, policy.choice)
    # The second copies the changed states' new actions to every state where such an action loses
    # less than the largest improvement just made.
    action = planner.dynamics.action
    is_rising = np.isin(action, action[policy.choice[changed]])
    q = before.q + is_rising * before.residual.max()
    spreading = np.where(changed, policy.choice, greedy(planner.pairs, q, policy.choice, 0.0))
    first = policy
    for choice in (heading, spreading) if policy.is_eliminated else (heading,):
        if np.array_equal(choice, first.choice):
            continue
        if (bold := policy.switched(choice)).is_proper(policy):
            policy = better_of(policy, bold, signal, before.tolerance)
        if _changes(policy, first) > np.count_nonzero(changed):
            break
    return policy


def _changes(policy: DeterministicPolicy, other: DeterministicPolicy) -> int:
    return int(np.count_nonzero(policy.choice != other.choice))
