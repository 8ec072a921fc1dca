"""A small quadratic program with lower bounds."""

import numpy as np

from rlx.solvers.arrays import Floats


def bounded_newton_step(hessian: Floats, gradient: Floats, lowest: Floats) -> Floats:
    """Minimise gradient·x + xᵀ·hessian·x/2 over x ≥ lowest, by an active set.

    The Hessian is positive definite, and `lowest` is at most 0.
    """
    step = np.zeros(len(gradient))
    free = (lowest < 0) | (gradient < 0)
    for _ in range(10 * len(gradient)):
        target = np.where(free, 0.0, lowest)
        pull = gradient + hessian @ target
        target[free] = -np.linalg.solve(hessian[free][:, free], pull[free])
        crossing = np.flatnonzero(target < lowest)
        if len(crossing):
            shares = (lowest - step)[crossing] / (target - step)[crossing]
            step = np.maximum(step + shares.min() * (target - step), lowest)
            free[crossing[shares.argmin()]] = False
            continue
        step = target
        held_slope = np.where(free, 0.0, gradient + hessian @ step)
        if held_slope.min() >= 0:
            break
        free[held_slope.argmin()] = True
    return step
