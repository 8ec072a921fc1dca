"""The discounted sum of a signal f: V_f = E Σ γ^t f, which solves (I − γP_π)V = f_π."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from rlx.solvers.criteria.criterion import Criterion
from rlx.solvers.criteria.process import BestResponse, KnownPolicy, Process, TimeSteps, chain_of
from rlx.solvers.linear.dense import LARGEST_INVERSE
from rlx.solvers.linear.system import System, Warm, one_by_one
from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.planning.linearised import BudgetedProblem, guess
from rlx.solvers.planning.optimality import BestPolicy, best_policy
from rlx.solvers.planning.policy import DeterministicPolicy, Planner
from rlx.solvers.planning.policy_iteration import first_policy, improve_once
from rlx.solvers.support.arrays import Floats, Ints, typical_sizes
from rlx.solvers.support.errors import InputError
from rlx.solvers.support.parameters import Real, Values, exact_text

GAMMA = Real(
    "gamma",
    "Discount: a reward k steps ahead counts γ^k. With 1, the plain total until the end counts.",
    0.9,
    symbol="γ",
    low=0,
    high=1,
    step=0.01,
)
LARGEST_DISCOUNT = 0.999999999
"""Nearer to 1, one step's improvement is smaller than the rounding error of a value."""
_WIDEST_SCALES = 1e4
"""Beyond this ratio of a signal's largest entry to its typical one, scales count as mixed."""


class Discounted(Criterion):
    name, noun, parameters = "discounted", "discounted sum", (GAMMA,)
    meaning = "A value is a discounted sum from the start: an amount k steps ahead counts γ^k."

    @classmethod
    def from_options(cls, options: Values) -> Criterion | None:
        if LARGEST_DISCOUNT < options.get("gamma", 0) < 1:
            raise InputError(
                f"gamma must be at most {LARGEST_DISCOUNT}, or exactly 1 for a plain total. "
                "For the long run, ask for the average."
            )
        return cls(options["gamma"]) if options.get("gamma", 1) < 1 else None

    def __str__(self) -> str:
        return f"γ = {exact_text(self.gamma)}"

    @property
    def total_weight(self) -> float:
        return 1 / (1 - self.gamma)

    def process(
        self, dynamics: Dynamics, start: Floats, signals: Floats, time: TimeSteps
    ) -> Process:
        self.check_time_passes(dynamics, time)
        return DiscountedProcess(dynamics, self.gamma, start, signals, time)


class DiscountedProcess(Process):
    @cached_property
    def planner(self) -> Planner:
        return Planner(self)

    @property
    def unit_signal(self) -> Floats | float:
        return self.time.discounts[1] if self.time.discounts else 1 - self.gamma

    def system(self, policy: Floats, warm: Warm) -> System:
        if not self._mixes_scales:
            return self.transitions.system(policy, self.gamma, warm)
        return one_by_one(self.system, policy, ()) if policy.ndim > 1 else self.exact_system(policy)

    @cached_property
    def _mixes_scales(self) -> bool:
        """Whether the model is large and some signal has entries far above its typical size.

        The quickest solvers would then spread the rounding error of a huge value over all states.
        """
        sizes = np.abs(self.signals)
        large = self.dynamics.state_count > LARGEST_INVERSE
        return large and bool((sizes.max(axis=1) > _WIDEST_SCALES * typical_sizes(sizes)).any())

    def exact_system(self, policy: Floats) -> System:
        return chain_of(self.discounted, policy, self.gamma)

    def guessed_policies(self, problem: BudgetedProblem) -> Iterator[tuple[KnownPolicy, Floats]]:
        for policy in guess(first_policy(self.planner, problem.first_signal), problem):
            yield KnownPolicy(policy.choice, resume=policy), visits_of(self, policy, policy.choice)

    def improved_policy(
        self, signal: Floats, near: KnownPolicy
    ) -> tuple[KnownPolicy, Floats] | None:
        if near.resume is None or near.resume.chain.is_small:
            return None
        policy = improve_once(near.resume, signal)
        return KnownPolicy(policy.choice, resume=policy), visits_of(self, policy, policy.choice)

    def best_response(self, signal: Floats, near: KnownPolicy | None = None) -> BestResponse:
        if near is None:
            first = first_policy(self.planner, signal)
        elif near.resume is None:
            first = DeterministicPolicy(self.planner, near.choice)
        else:
            first = near.resume.moved_to(self.planner, near.choice)
        best = best_policy(first, signal)
        return response_of(self, best, partial(visits_of, self, best.policy, best.policy.choice))


def visits_of(process: Process, policy: DeterministicPolicy, choice: Ints) -> Floats:
    """The policy's visits to each state. `choice` is its pairs, as `process` numbers them."""
    negligible = partial(process.negligible_visits, choice)
    return np.maximum(policy.chain.solve(process.start, True, None, negligible), 0)


def response_of(
    process: Process, best: BestPolicy[Any], visits: Callable[[], Floats]
) -> BestResponse:
    """The planner's result as a `BestResponse`, which calls `visits` only when they are needed."""
    policy, values, residual, relative, loss = best
    value = float(process.start @ values)
    return BestResponse(
        policy.choice, values, value, residual, relative, visits, loss, resume=policy
    )
