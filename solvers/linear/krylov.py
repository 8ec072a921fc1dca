"""BiCGSTAB (van der Vorst 1992) and GMRES (Saad and Schultz 1986)."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from rlx.solvers.graphs.graph import EVALUATING, scrambled
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.progress import report

Product = Callable[[Floats], Floats]

MOST_STEPS = 1e6
"""The most expected steps until the chain stops for which iteration is trusted.

An iterate's error is at most its residual times those steps. With more, even a residual at the
level of rounding leaves too few digits.
"""


def bounds_steps(steps: Floats, product: Floats, most: float = MOST_STEPS) -> bool:
    """Whether a rough solution of (I − P)·steps = 1 proves that the true one is below 2·`most`.

    `product` is (I − P)·steps. The proof holds because the inverse has no negative entry.
    """
    return bool(product.min() >= 0.5 and steps.min() > 0 and steps.max() <= most)


@lru_cache(2)
def _shadow(size: int) -> Floats:
    """BiCGSTAB's shadow residual, a fixed pseudo-random vector.

    The usual choice, the first residual, causes a breakdown when the start is uniform.
    """
    return scrambled(size) / 2**31 - 1


def bicgstab(times: Product, rhs: Floats, reduction: float, most: int) -> Floats:
    """Tries to shrink the residual by `reduction` within `most` products.

    Gives the best solution met, even after a breakdown, so the caller checks the true residual.
    """
    shadow = _shadow(len(rhs))
    x = best = np.zeros_like(rhs)
    residual = direction = rhs
    least, rho = float(rhs @ rhs), float(shadow @ rhs)
    goal = least * reduction**2
    for _ in range(0, most, 2):
        report(EVALUATING)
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


def gmres(times: Product, rhs: Floats, reduction: float, most: int) -> Floats:
    """The solution with the least residual that `most` products can find, or one good enough."""
    basis, images = np.empty((most + 1, len(rhs))), np.zeros((most + 1, most))
    size = np.linalg.norm(rhs)
    basis[0] = rhs / size
    # This stays orthogonal to the images, and the residual shrinks as its length grows.
    left_null = np.ones(most + 1)
    for count in range(1, most + 1):
        report(EVALUATING)
        vector, column = times(basis[count - 1]), images[:count, count - 1]
        for _ in range(2):
            column += (overlap := basis[:count] @ vector)
            vector -= overlap @ basis[:count]
        images[count, count - 1] = length = np.linalg.norm(vector)
        basis[count], left_null[count] = vector / length, -(left_null[:count] @ column) / length
        if not np.linalg.norm(left_null[: count + 1]) * reduction < 1:
            break
    if not np.isfinite(images).all():
        return np.zeros_like(rhs)
    weights = np.linalg.lstsq(images[: count + 1, :count], np.eye(count + 1)[0], rcond=1e-15)[0]
    return np.asarray(size * weights @ basis[:count])
