"""What column generation works with: policies as columns, and the best mixture of them."""

from dataclasses import dataclass
from typing import Any

from rlx.solvers.criteria.process import BestResponse
from rlx.solvers.problem.model import Model
from rlx.solvers.reference.certificate import Certificate
from rlx.solvers.support.arrays import EPSILON, Floats, Ints
from rlx.solvers.support.errors import InputError

_TOLERANCE_IN_NOISES = 4
"""Budgets are relaxed by this many times the noise, so that a policy exactly on one meets it."""


@dataclass(frozen=True, eq=False)
class PolicyColumn:
    """A deterministic policy or, if `choice` is None, a cycle with its visits summing to 1."""

    choice: Ints | None
    visits: Floats
    occupancy: Floats
    """By the model's pairs."""
    totals: Floats
    sizes: Floats
    """The totals of the model's `rows`, and of their absolute values."""
    is_unichain: bool = False
    """Whether the policy is known to have one recurrent class."""

    @classmethod
    def of(
        cls, model: Model, choice: Ints | None, visits: Floats, occupancy: Floats
    ) -> "PolicyColumn":
        return cls(
            choice, visits, occupancy, model.rows @ occupancy, model.absolute_rows @ occupancy
        )


@dataclass(frozen=True, eq=False)
class MasterSolution:
    """The best mixture of columns. Its `totals` and `sizes` are as in a column."""

    parts: tuple[tuple[float, PolicyColumn], ...]
    """Each column that is used, with its weight."""
    totals: Floats
    sizes: Floats
    prices: Floats
    response: BestResponse
    """The best response to the prices."""
    certificate: Certificate


class UnboundedTotal(InputError):
    """Cycles make the total unbounded. `along` is the rate at which they add to the total of each
    of the model's `rows`."""

    def __init__(self, message: str, along: Floats) -> None:
        super().__init__(message)
        self.along = along

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.along)


def budget_tolerance(model: Model) -> float:
    """The rounding error by which a policy may exceed a budget, as a share of its terms' size."""
    # γ itself is rounded to a double, which moves a discounted sum by EPSILON/(1−γ).
    discount_error = EPSILON * min(
        model.criterion.total_weight, 1 / (1 - model.gamma) if model.gamma < 1 else 0
    )
    return _TOLERANCE_IN_NOISES * model.process.noise + discount_error
