"""The final check of an optimum. An answer that fails it is never given."""

from dataclasses import dataclass

import numpy as np

from rlx.solvers.criteria.process import BestResponse
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import Uncertified

TOLERANCE = 1e-7
"""The largest error allowed in a value, as a share of the policy's total of |r|. 1e-12 is usual."""
_NOISES = 100
"""An error also passes if it is within this many times the process's `noise`, its relative rounding
error. On a large model with γ near 1, that exceeds `TOLERANCE`."""


@dataclass(frozen=True)
class Certificate:
    """No policy within the budgets beats the value by more than the duality gap."""

    duality_gap: float
    """The distance from the policy's value to the dual bound, the best value of the Lagrangian
    reward r + λ·g. Under a total or an average, it includes that bound's rounding error."""
    bellman_residual: float
    """The Bellman residual of the values behind the dual bound, in the worst state."""
    violation: float
    """The most by which the policy breaks a budget."""


def check_response(response: BestResponse, noise: float) -> None:
    """Raises `Uncertified` unless the response solves its Bellman equation to rounding."""
    if not response.relative_residual <= _NOISES * noise:
        raise refusal(f"its Bellman residual is {response.residual:.2g}")


def certified(
    response: BestResponse,
    *,
    value: tuple[float, float],
    bound: float,
    uncertainty: float,
    slack: tuple[Floats, Floats],
    noise: float,
) -> Certificate:
    """The certificate of a mixture, or `Uncertified` if it breaks a budget or may not be optimal.

    `value` is (the total of r, the total of |r|). `slack` is (the slacks, how far below 0 rounding
    may put each). `bound` is an upper bound on any feasible value, accurate to `uncertainty`.
    """
    (earned, size), (spare, allowed) = value, slack
    gap, violation = abs(bound - earned) + response.loss, float(np.max(-spare, initial=0)) + 0.0
    if not (spare >= -allowed).all():
        raise refusal(f"it breaks a budget by {violation:.2g}")
    if not gap + uncertainty <= max(TOLERANCE, _NOISES * noise) * size:
        raise refusal(f"its value {earned:.7g} may be off by {gap + uncertainty:.2g}")
    return Certificate(gap, response.residual, violation)


def refusal(cause: str) -> Uncertified:
    return Uncertified(
        f"No answer could be certified. rlx found a policy, but {cause}. Double precision is not "
        "enough here. That can happen when a budget is barely feasible, or when the amounts of a "
        "signal differ by very many orders of magnitude."
    )
