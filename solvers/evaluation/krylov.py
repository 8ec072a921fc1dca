"""The stabilised biconjugate gradient method of van der Vorst (1992)."""

from collections.abc import Callable

import numpy as np

from rlx.solvers.arrays import Floats
from rlx.solvers.progress import report

Operator = Callable[[Floats], Floats]


def bicgstab(times: Operator, rhs: Floats, shadow: Floats, reduction: float, most: int) -> Floats:
    """Tries to shrink the residual by `reduction` within `most` products.

    Gives the best solution met, even after a breakdown, so the caller checks the true residual.
    """
    x = best = np.zeros_like(rhs)
    residual = direction = rhs
    least, rho = float(rhs @ rhs), float(shadow @ rhs)
    goal = least * reduction**2
    for _ in range(0, most, 2):
        report("Evaluating the policy")
        image = times(direction)
        slope = float(shadow @ image)
        if not (slope and rho):
            break
        alpha = rho / slope
        x, residual = x + alpha * direction, residual - alpha * image
        if residual @ residual <= goal:
            return x
        smoothed = times(residual)
        omega = float(smoothed @ residual) / (float(smoothed @ smoothed) or 1.0)
        x += omega * residual
        residual -= omega * smoothed
        size = float(residual @ residual)
        if size < least:
            best, least = x, size
        if not (omega and goal < size < 1e20 * least):
            break
        previous, rho = rho, float(shadow @ residual)
        direction = residual + (rho / previous * alpha / omega) * (direction - omega * image)
    return best
