"""The final check of an optimum. An answer that fails it is never given."""

from dataclasses import dataclass

import numpy as np

from rlx.solvers.criteria.process import BestResponse
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import Uncertified

TOLERANCE = 1e-7
"""The largest error allowed in a value, as a share of the policy's total of |r|. 1e-12 is usual."""
_NOISES = 100
"""With γ near 1 a large model's totals round worse than that, and this many times theirs passes."""


@dataclass(frozen=True)
class Certificate:
    """No policy within the budgets beats the value by more than the duality gap."""

    duality_gap: float
    """The distance from the policy's value to the best value of r + λ·g. Under a total or an
    average, it includes the residuals that rounding may hide, times the visits."""
    bellman_residual: float
    """How far that best value is from solving its Bellman equation, in the worst state."""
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

    `value` comes with its total of |r|, and `slack` with how far below 0 rounding may put it.
    `bound` is what no feasible policy exceeds, up to `uncertainty`.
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
