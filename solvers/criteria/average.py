"""The long-run average V_f = lim (1/T) E Σ f over the first T steps."""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from rlx.solvers.criteria.criterion import Criterion
from rlx.solvers.criteria.long_run import NEARLY_ONE, LongRun
from rlx.solvers.criteria.multichain import best_average
from rlx.solvers.criteria.process import Near, Process, Response, TimeSteps, chain_of, support
from rlx.solvers.criteria.staying import may_stay
from rlx.solvers.graphs.reach import Arcs, closed_classes
from rlx.solvers.linear.system import System, Warm, one_by_one
from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.planning.linearised import Program, guess
from rlx.solvers.planning.policy_iteration import Planner, improve, one_hot
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.errors import InputError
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
    def asked_by(cls, options: Values) -> Criterion | None:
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
    mixes_freely = False

    @property
    def unit_signal(self) -> Floats | float:
        return 1.0 if self.durations is None else self.durations

    @cached_property
    def planner(self) -> Planner:
        return Planner(self.dynamics, NEARLY_ONE, self.start)

    @cached_property
    def _reachable(self) -> Bools:
        return self.dynamics.reachable(self.start)

    @cached_property
    def _closed_classes(self) -> Ints:
        """The recurrent classes of every policy that takes all actions."""
        return self._classes(np.ones(self.pairs.total), self._reachable)

    def _classes(self, policy: Floats, among: Bools) -> Ints:
        return closed_classes(self.dynamics.state_count, *support(self.dynamics, policy), among)

    def system(self, policy: Floats, warm: Warm) -> System:
        if not (full := policy.all()) and policy.ndim > 1:
            return one_by_one(self.system, policy, ())

        def stopped(gamma: float, cut: Bools) -> System:
            going = self.pairs.spread(self._reachable & ~cut)
            return self.transitions.system(policy * going, gamma, ())

        classes = self._closed_classes if full else self._classes(policy, self._reachable)
        return LongRun(self.dynamics, policy, classes, stopped)

    def exact_system(self, policy: Floats) -> LongRun:
        classes = closed_classes(self.dynamics.state_count, *support(self.dynamics, policy))
        return LongRun(self.dynamics, policy, classes, partial(chain_of, self.dynamics, policy))

    def gain(self, system: System, per_state: Floats) -> Floats:
        assert isinstance(system, LongRun)
        return system.gain(per_state)

    values = gain

    @cached_property
    def counted(self) -> Bools:
        return self.pairs.spread(self._reachable)

    def guesses(self, program: Program) -> Iterator[tuple[Near, Floats]]:
        discounted = program._replace(bounds=program.bounds / (1 - NEARLY_ONE))
        for policy in guess(self.planner.first_policy(program.lead), discounted):
            run = self.exact_system(one_hot(policy.choice, self.pairs.total))
            yield Near(policy.choice, resume=policy), run.solve(self.start, True)

    def respond(self, signal: Floats, near: Near | None = None) -> Response:
        guide = near.resume if near and near.resume else self.planner.first_policy(signal)
        return best_average(self, signal, improve(guide, signal)[0])

    def obstacle(self) -> str | None:
        dynamics, classes = self.dynamics, self._closed_classes
        transient = self._reachable & (classes < 0)
        irreversible = may_stay(dynamics, self.pairs.spread(transient))
        backward = Arcs(dynamics.state_count, dynamics.target, dynamics.source)
        # Two classes differ in some bit of their numbers.
        for bit in range(int(classes.max()).bit_length()):
            sides = (backward.reached((classes >= 0) & (classes >> bit & 1 == x)) for x in (0, 1))
            irreversible |= np.logical_and(*sides) & transient & (self.pairs.sizes > 1)
        if not irreversible.any():
            return None
        return (
            f"a choice in state {dynamics.state_name(irreversible.argmax())} cannot be undone, and "
            "a method, which tries every action, would make it sooner or later. A discount, a "
            "horizon or a way back would let it step"
        )
