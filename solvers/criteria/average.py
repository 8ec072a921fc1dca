"""The long-run average of a signal f: V_f = lim (1/T) E Σ f over the first T steps."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, partial

import numpy as np

from rlx.solvers.criteria.criterion import Criterion
from rlx.solvers.criteria.discounted import DiscountedProcess, response_of
from rlx.solvers.criteria.long_run import LongRun
from rlx.solvers.criteria.multichain import multichain_policy_iteration
from rlx.solvers.criteria.process import (
    BestResponse,
    KnownPolicy,
    Process,
    TimeSteps,
    chain_of,
    support,
)
from rlx.solvers.criteria.staying import may_stay
from rlx.solvers.graphs.reach import Arcs, closed_classes
from rlx.solvers.linear.system import System, Warm, one_by_one
from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.planning.linearised import BudgetedProblem, guess
from rlx.solvers.planning.optimality import best_policy
from rlx.solvers.planning.policy import DeterministicPolicy, Planner, one_hot
from rlx.solvers.planning.policy_iteration import first_policy, improve_once, policy_iteration
from rlx.solvers.planning.unichain import NEARLY_ONE, SeveralTraps, UnichainPolicy
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.errors import InputError, Uncertified
from rlx.solvers.support.parameters import Choice, Values

AVERAGE = Choice(
    "average", "Count the long-run average for each step, with no discount.", choices=(False, True)
)


class Average(Criterion):
    name, noun, parameters = "average", "long-run average", (AVERAGE,)
    meaning = "A value is a long-run average: an amount for each step, or for each unit of time."
    value_note = "A value is a gain, and Q looks ahead to the bias."
    is_rate = True

    @classmethod
    def from_options(cls, options: Values) -> Criterion | None:
        if not options.get("average"):
            return None
        if "horizon" in options or options.get("gamma", 1) < 1:
            raise InputError("A long-run average has no discount and no horizon; ask for one only.")
        return cls(1.0)

    def __str__(self) -> str:
        return "long-run average"

    @property
    def options(self) -> Values:
        return {"average": True}

    @property
    def total_weight(self) -> float:
        return 1.0

    def process(
        self, dynamics: Dynamics, start: Floats, signals: Floats, time: TimeSteps
    ) -> Process:
        self.check_time_passes(dynamics, time)
        return AverageProcess(dynamics, 1.0, start, signals, time)


class AverageProcess(Process):
    """Plans by unichain policy iteration, and by the slower multichain kind if that fails."""

    mixtures_are_stationary = False

    @property
    def unit_signal(self) -> Floats | float:
        return 1.0 if self.durations is None else self.durations

    @cached_property
    def planner(self) -> Planner:
        return Planner(self)

    @cached_property
    def _reachable(self) -> Bools:
        return self.dynamics.reachable(self.start)

    @cached_property
    def _closed_classes(self) -> Ints:
        """Each state's recurrent class under any policy with full support; negative if none."""
        return self._recurrent_classes(np.ones(self.pairs.total), self._reachable)

    def _recurrent_classes(self, policy: Floats, among: Bools) -> Ints:
        return closed_classes(self.dynamics.state_count, *support(self.dynamics, policy), among)

    def system(self, policy: Floats, warm: Warm) -> System:
        if not (has_full_support := policy.all()) and policy.ndim > 1:
            return one_by_one(self.system, policy, ())

        def stopped_chain(gamma: float, stop_states: Bools) -> System:
            """The policy's chain, ended in `stop_states` and in states the start cannot reach."""
            return self.transitions.system(policy, gamma, (), stop_states | ~self._reachable)

        classes = (
            self._closed_classes
            if has_full_support
            else self._recurrent_classes(policy, self._reachable)
        )
        return LongRun(self.dynamics, policy, classes, stopped_chain, self.durations)

    def exact_system(self, policy: Floats) -> LongRun:
        classes = closed_classes(self.dynamics.state_count, *support(self.dynamics, policy))
        stopped_chain = partial(chain_of, self.dynamics, policy)
        return LongRun(self.dynamics, policy, classes, stopped_chain, self.durations)

    def values(self, system: System, per_state: Floats) -> Floats:
        assert isinstance(system, LongRun)
        return system.gain(per_state)

    def gain_for(self, system: System, per_state: Floats, times: Floats | None) -> Floats:
        gain = self.pairs.spread(self.values(system, per_state))
        return gain if times is None else gain * times

    @cached_property
    def counted(self) -> Bools:
        return self.pairs.spread(self._reachable)

    def guessed_policies(self, problem: BudgetedProblem) -> Iterator[tuple[KnownPolicy, Floats]]:
        with suppress(SeveralTraps):
            for policy in guess(self._unichain(problem.first_signal, None), problem):
                yield KnownPolicy(policy.choice, resume=policy), policy.stationary

    def improved_policy(
        self, signal: Floats, near: KnownPolicy
    ) -> tuple[KnownPolicy, Floats] | None:
        if isinstance(near.resume, UnichainPolicy) and not near.resume.chain.is_small:
            with suppress(SeveralTraps):
                policy = improve_once(near.resume, signal)
                return KnownPolicy(policy.choice, resume=policy), policy.stationary
        return None

    def best_response(self, signal: Floats, near: KnownPolicy | None = None) -> BestResponse:
        with suppress(SeveralTraps, Uncertified):
            best = best_policy(self._unichain(signal, near), signal)
            return response_of(self, best, lambda: best.policy.stationary)
        return self._respond_multichain(signal, near)

    def _unichain(self, signal: Floats, near: KnownPolicy | None) -> UnichainPolicy:
        """The unichain policy from which policy iteration starts, based on `near` if that is given.

        If the policy has several recurrent classes, all states are routed to the best class. Where
        that is impossible, an exception sends the caller to multichain policy iteration.
        """
        if near is None:
            return UnichainPolicy.led_to_best_trap(first_policy(self.planner, signal), signal)
        if (
            isinstance(near.resume, UnichainPolicy)
            and near.resume.planner.dynamics is self.dynamics
        ):
            return near.resume.moved_to(self.planner, near.choice)
        policy = DeterministicPolicy(self.planner, near.choice)
        return UnichainPolicy.led_to_best_trap(policy, signal)

    def _respond_multichain(self, signal: Floats, near: KnownPolicy | None) -> BestResponse:
        """The best response by multichain policy iteration.

        It starts from the best policy at a discount near 1, which is most often already optimal.
        """
        planner = self._nearly_undiscounted
        if near and near.resume and near.resume.planner is planner:
            discounted = near.resume
        else:
            discounted = first_policy(planner, signal)
        discounted = policy_iteration(discounted, signal).policy

        def long_run(choice: Ints) -> LongRun:
            return self.exact_system(one_hot(choice, self.pairs.total))

        choice, gain, residual, loss = multichain_policy_iteration(
            self.planner, discounted.choice, signal, long_run, self.noise
        )

        def visits() -> Floats:
            return long_run(choice).solve(self.start, True)

        value = float(self.start @ gain)
        return BestResponse(choice, gain, value, residual, 0.0, visits, loss, resume=discounted)

    @cached_property
    def _nearly_undiscounted(self) -> Planner:
        return DiscountedProcess(self.dynamics, NEARLY_ONE, self.start, self.signals).planner

    def stepping_obstacle(self) -> str | None:
        dynamics, classes = self.dynamics, self._closed_classes
        transient = self._reachable & (classes < 0)
        # Leaving transient states in which a policy could stay for ever is irreversible.
        irreversible = may_stay(dynamics, self.pairs.spread(transient))
        backward = Arcs(dynamics.state_count, dynamics.target, dynamics.source)
        # A choice is also irreversible in a transient state that can reach two recurrent classes.
        # Any two class numbers differ in some bit, so splitting the classes by each bit in turn
        # finds these states with two graph searches for each bit, instead of one for each class.
        for bit in range(int(classes.max()).bit_length()):
            reaches_half = (
                backward.reached((classes >= 0) & (classes >> bit & 1 == x)) for x in (0, 1)
            )
            irreversible |= np.logical_and(*reaches_half) & transient & (self.pairs.sizes > 1)
        if not irreversible.any():
            return None
        return (
            f"a choice in state {dynamics.state_name(irreversible.argmax())} cannot be undone, and "
            "a method, which tries every action, would make it sooner or later. A discount, a "
            "horizon or a way back would let it step"
        )
