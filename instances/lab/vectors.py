"""1024 nearly orthogonal unit vectors in 32 dimensions: a Gold code."""

from functools import cache

import numpy as np

from rlx.solvers.support.arrays import Floats

DIMENSION = 32
_MODULUS = 0b100101  # t^5 + t^2 + 1


def _times(left: int, right: int) -> int:
    """The product in GF(32)."""
    product = 0
    for bit in reversed(range(5)):
        product <<= 1
        product ^= _MODULUS * (product >> 5) ^ left * (right >> bit & 1)
    return product


def cubes() -> list[int]:
    return [_times(x, _times(x, x)) for x in range(DIMENSION)]


@cache
def signs() -> Floats:
    """The vectors' signs, (1024, 32): entry x of row 32a + b is (−1)^(a·x³ + b·x).

    x³ is taken in GF(32), and · is the inner product of two numbers' bits.
    """
    a, b = np.divmod(np.arange(DIMENSION**2)[:, None], DIMENSION)
    parity = np.bitwise_count(a & np.array(cubes())) + np.bitwise_count(b & np.arange(DIMENSION))
    return np.asarray(1.0 - 2.0 * (parity % 2))


def unit_vectors(count: int) -> Floats:
    return np.asarray(signs()[:count] / np.sqrt(DIMENSION))


def overlaps(count: int) -> Floats:
    """All inner products, from the signs so that each is exactly 0, ±1/4 or 1."""
    return signs()[:count] @ signs()[:count].T / DIMENSION
