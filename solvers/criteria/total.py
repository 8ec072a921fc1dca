"""The undiscounted total of a signal f: V_f = E Σ f, until a terminal state or for ever.

A pair is *idle* if every signal in use is 0 there. Staying on idle pairs for ever is allowed, and
is worth 0. So each state from which that is possible gets one more action, *stop*. Pairs from which
no policy stops with probability 1 are left out, since their totals are not finite. On what remains,
policy iteration from a proper policy (one that stops with probability 1) meets only proper
policies, unless a cycle has positive reward. Such a cycle is said to *pay*.

A terminal state is visited once, and pays its signal then.
"""

import math
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from rlx.solvers.criteria.criterion import Criterion
from rlx.solvers.criteria.discounted import GAMMA, response_of, visits_of
from rlx.solvers.criteria.long_run import LongRun
from rlx.solvers.criteria.process import (
    BestResponse,
    KnownPolicy,
    PayingCycle,
    Process,
    TimeSteps,
    chain_of,
    support,
)
from rlx.solvers.criteria.staying import staying_pairs
from rlx.solvers.criteria.stopping import Stopping
from rlx.solvers.graphs.reach import Arcs, closed_classes
from rlx.solvers.linear.decimals import BEYOND_RANGE
from rlx.solvers.linear.system import System, Warm, one_by_one
from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.planning.greedy import TIE
from rlx.solvers.planning.optimality import best_policy
from rlx.solvers.planning.policy import DeterministicPolicy, one_hot
from rlx.solvers.planning.policy_iteration import improve_once
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.errors import InputError, Uncertified
from rlx.solvers.support.parameters import Values


class Total(Criterion):
    name, noun, parameters = "total", "total", (GAMMA,)
    meaning = "A value is the expected plain sum from the start until the episode ends."
    ends_in_closed_classes = True

    @classmethod
    def from_options(cls, options: Values) -> Criterion | None:
        return cls(1.0) if options.get("gamma") == 1 else None

    def __str__(self) -> str:
        return "γ = 1"

    @property
    def total_weight(self) -> float:
        return math.inf

    def terminal_share(self) -> float:
        return 1.0  # A total counts one visit to a terminal state.

    def process(
        self, dynamics: Dynamics, start: Floats, signals: Floats, time: TimeSteps
    ) -> Process:
        return TotalProcess(dynamics, start, signals)


class _UnreachableCycles(Exception):
    """Cycles pay for ever, but the start cannot reach them. `sources` are the states that can."""

    def __init__(self, sources: Bools) -> None:
        self.sources = sources


class TotalProcess(Process):
    mixtures_are_stationary = False

    def __init__(
        self, dynamics: Dynamics, start: Floats, signals: Floats, stops: Bools | None = None
    ) -> None:
        """`stops` are the pairs that stand for stopping; by default those that can stay idle."""
        super().__init__(dynamics, 1.0, start, signals)
        self._is_terminal = dynamics.pairs.spread(dynamics.terminal)
        self._idle: Bools = ~signals.any(axis=0) | self._is_terminal
        """The pairs at which a policy may stay for ever at no cost or gain."""
        self._stops = stops

    def discounted_next_values(self, values: Floats, step: int | None = None) -> Floats:
        return np.where(self._is_terminal, 0.0, super().discounted_next_values(values))

    @cached_property
    def _stopping(self) -> Stopping:
        stops = staying_pairs(self.dynamics, self._idle) if self._stops is None else self._stops
        return Stopping(self.dynamics, self.start, stops)

    @property
    def policy_mixtures_are_stationary(self) -> bool:
        """True unless one policy may stop in a state from which another goes on."""
        return not self._stopping.is_optional

    @cached_property
    def _reachable(self) -> Bools:
        return self.dynamics.reachable(self.start)

    @cached_property
    def _closed(self) -> Bools:
        """The recurrent states of any policy with full support."""
        return self._closed_under(np.ones(self.pairs.total))

    def _closed_under(self, policy: Floats) -> Bools:
        classes = closed_classes(self.dynamics.state_count, *support(self.dynamics, policy))
        return np.asarray(classes >= 0)

    @cached_property
    def counted(self) -> Bools:
        return self.pairs.spread(self._reachable & ~self._closed)

    def without_staying(self) -> Process:
        stops = self._idle & self.pairs.spread(self._closed)
        return TotalProcess(
            self.dynamics, self.start, self.signals, staying_pairs(self.dynamics, stops)
        )

    def surely_reaching(self, goals: Bools) -> Process | None:
        process = TotalProcess(self.dynamics, self.start, self.signals, self.pairs.spread(goals))
        return process if process._stopping.finite[self.start > 0].all() else None

    def stopping_anywhere(self) -> Process | None:
        if self._stopping.finite.all() or not (self._reachable & ~self._stopping.finite).any():
            return None
        return TotalProcess(self.dynamics, self.start, self.signals, np.ones_like(self._idle))

    def system(self, policy: Floats, warm: Warm) -> System:
        if not (has_full_support := policy.all()) and policy.ndim > 1:
            return one_by_one(self.system, policy, warm)
        closed = self._closed if has_full_support else self._closed_under(policy)
        earning = closed & self.pairs.any(
            ~self._idle if has_full_support else ~self._idle & (policy > 0)
        )
        stopped = self.transitions.system(policy, 1.0, warm, closed | ~self._reachable)
        return _TotalsUntilClosed(stopped, closed & ~self.dynamics.terminal, earning)

    def exact_system(self, policy: Floats) -> System:
        closed = self._closed_under(policy)
        return _InfiniteTotals(self.dynamics, policy, closed)

    def improved_policy(
        self, signal: Floats, near: KnownPolicy
    ) -> tuple[KnownPolicy, Floats] | None:
        stopping = self._stopping
        rewards = stopping.signal(signal)
        if near.resume is None or near.resume.chain.is_small or stopping.may_pay(rewards):
            return None
        policy = improve_once(near.resume, rewards)
        if self._stops is None and stopping.consistently_stopping(policy) is not policy:
            return None
        return KnownPolicy(stopping.origin[policy.choice], resume=policy), self._visits(policy)

    def best_response(self, signal: Floats, near: KnownPolicy | None = None) -> BestResponse:
        stopping = self._stopping
        if not stopping.finite[self.start > 0].all():
            state = self.dynamics.state_name(np.argmax((self.start > 0) & ~stopping.finite))
            raise InputError(
                f"No policy has a finite total: from state {state} none is sure to end, or to "
                "reach states where every signal in use is 0. Use a horizon, a discount or the "
                "average."
            )
        rewards = stopping.signal(signal)
        if near is None:
            policy = stopping.first_policy(rewards)
        elif near.resume and near.resume.planner is stopping.planner:
            policy = near.resume
        else:
            policy = stopping.policy_like(near.choice, rewards)
        unbounded = np.zeros(self.dynamics.state_count, dtype=bool)
        may_pay = stopping.may_pay(rewards)
        while True:  # Each round ends the loop, raises, or adds to the unbounded states.
            try:
                check = partial(self._check_cycles, rewards) if may_pay else None
                best = best_policy(policy, rewards, check)
                break
            except _UnreachableCycles as cycles:
                unbounded |= cycles.sources
                rewards = rewards * ~stopping.planner.pairs.spread(unbounded)
        if self._stops is None:
            best = best._replace(policy=stopping.consistently_stopping(best.policy))
        values = _in_range(best.values) + stopping.terminal_values(signal)
        found = response_of(self, best._replace(values=values), partial(self._visits, best.policy))
        values = np.where(unbounded, np.inf, np.where(stopping.finite, values, -np.inf))
        return replace(found, choice=stopping.origin[found.choice], values=values)

    def _visits(self, policy: DeterministicPolicy) -> Floats:
        stopping, dynamics = self._stopping, self.dynamics
        choice = stopping.origin[policy.choice]
        visits = _in_range(visits_of(self, policy, choice)) * ~stopping.is_stop[policy.choice]
        arrivals = dynamics.successors.taken(choice).transposed_times(visits, len(visits))
        return np.where(dynamics.terminal, self.start + arrivals, visits)

    def _check_cycles(self, rewards: Floats, choice: Ints, trapped: Bools) -> None:
        """Raises if a cycle pays among the `trapped` states, from which `choice` never stops:
        `PayingCycle` if the start can reach the cycle, and otherwise `_UnreachableCycles`."""
        dynamics, options = self.dynamics, self._stopping.planner.dynamics
        policy = one_hot(self._stopping.origin[choice], dynamics.pair_count)
        classes = closed_classes(dynamics.state_count, *support(dynamics, policy), among=trapped)

        def stopped_chain(gamma: float, stop_states: Bools) -> System:
            return chain_of(dynamics, policy, gamma, stop_states | (classes < 0))

        chain, earned = LongRun(dynamics, policy, classes, stopped_chain), rewards[choice]
        paying = (chain.gain(earned) > TIE * chain.gain(np.abs(earned))) & (classes >= 0)
        if (in_reach := paying & options.reachable(self.start)).any():
            cycle = chain.stationary * (classes == classes[in_reach.argmax()])
            raise PayingCycle(policy * dynamics.pairs.spread(cycle))
        if paying.any():
            raise _UnreachableCycles(
                Arcs(len(paying), options.target, options.source).reached(paying)
            )

    def stepping_obstacle(self) -> str | None:
        trapped = self._reachable & self._closed & self.pairs.any(~self._idle)
        if not trapped.any():
            return None
        return (
            f"from state {self.dynamics.state_name(trapped.argmax())} nothing ends, and a method, "
            "which tries every action, may get there. A discount, a horizon or --until would let "
            "it step"
        )


def _in_range(totals: Floats) -> Floats:
    if np.isinf(totals).any():
        raise Uncertified(BEYOND_RANGE)
    return totals


class _TotalsUntilClosed:
    """A `System` for a policy's totals until it enters a closed class.

    `earning` marks the closed states that are not idle. Their visits are NaN if they are reached.
    """

    def __init__(self, stopped: System, closed: Bools, earning: Bools) -> None:
        self._stopped, self._closed, self._earning = stopped, closed, earning

    @property
    def warm(self) -> Warm:
        return self._stopped.warm

    def solve(self, rhs: Floats, transposed: bool) -> Floats:
        if not transposed:
            return self._stopped.solve(rhs * ~self._closed, False)
        visits = self._stopped.solve(rhs, True)
        return np.where(self._earning & (visits > 0), np.nan, visits * ~self._closed)


class _InfiniteTotals:
    """A `System` for totals, which are infinite where a recurrent non-zero signal is reachable.

    Visits leave out the closed classes, where they would be infinite.
    """

    warm: Warm = ()

    def __init__(self, dynamics: Dynamics, policy: Floats, closed: Bools) -> None:
        self._dynamics, self._policy = dynamics, policy
        self._chain = chain_of(dynamics, policy, 1.0, closed)
        self._closed = closed & ~dynamics.terminal

    @cached_property
    def _backward(self) -> Arcs:
        return Arcs(self._dynamics.state_count, *support(self._dynamics, self._policy)[::-1])

    def solve(self, rhs: Floats, transposed: bool) -> Floats:
        if transposed:
            return _in_range(np.where(self._closed, 0.0, self._chain.solve(rhs, True)))
        if rhs.ndim > 1:
            return np.array([self.solve(each, False) for each in rhs])
        values = _in_range(self._chain.solve(rhs * ~self._closed, False))
        if not rhs[self._closed].any():
            return values
        rising, falling = (self._backward.reached(self._closed & (x * rhs > 0)) for x in (1, -1))
        values[rising], values[falling], values[rising & falling] = np.inf, -np.inf, np.nan
        return values
