"""The stabilised biconjugate gradient method of van der Vorst (1992)."""

from collections.abc import Callable

import numpy as np

from rlx.solvers.arrays import Floats
from rlx.solvers.progress import report

Operator = Callable[[Floats], Floats]


def bicgstab(times: Operator, rhs: Floats, reduction: float, most: int) -> tuple[Floats, int]:
    """Tries to shrink the residual by `reduction` within `most` products.

    Gives the best solution met and the products used. The caller checks the true residual.
    """
    x = best = np.zeros_like(rhs)
    residual = direction = rhs
    least = rho = float(rhs @ rhs)
    goal, used = least * reduction**2, 0
    while used < most and least > goal:
        report("Evaluating the policy")
        image = times(direction)
        used += 2
        slope = float(rhs @ image)
        if not (slope and rho):
            break
        alpha = rho / slope
        half = residual - alpha * image
        smoothed = times(half)
        omega = float(smoothed @ half) / (float(smoothed @ smoothed) or 1.0)
        x = x + alpha * direction + omega * half
        residual = half - omega * smoothed
        size = float(residual @ residual)
        if size < least:
            best, least = x, size
        if not (omega and size < 1e20 * least):
            break
        previous, rho = rho, float(rhs @ residual)
        direction = residual + (rho / previous * alpha / omega) * (direction - omega * image)
    return best, used
