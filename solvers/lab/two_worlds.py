"""How many ±1 coins tell a mean of 0 from a mean of r, nine times in ten in both worlds."""

import math
from bisect import bisect_left
from functools import cache

import numpy as np

from rlx.solvers.lab.binomial import Binomial, best_guess
from rlx.solvers.lab.least_squares import Dataset
from rlx.solvers.support.arrays import Bools

ERROR = 0.1
"""The chance of a wrong verdict that a test may have in each world."""


@cache
def neyman_pearson(coins: int) -> tuple[int, float]:
    """The count t to exceed, and the chance of saying "world 1" at t, that err 0.1 in world 0."""
    fair = Binomial(coins, 0.5)
    at_least = np.cumsum(fair.mass[::-1])[::-1]
    at = int(np.flatnonzero(at_least > ERROR)[-1])
    return int(fair.counts[at]), float(1 - (at_least[at] - ERROR) / fair.mass[at])


def optimal_test(data: Dataset, random: np.random.Generator) -> Bools:
    """Whether each run says "world 1", from all of its last layer's rewards."""
    coins = data.repeats * len(data.features)
    heads = (data.reward_sums[:, -1].sum(axis=1) + coins) / 2
    threshold, at_tie = neyman_pearson(coins)
    return np.asarray(
        (heads > threshold) | (heads == threshold) & (random.random(len(heads)) < at_tie)
    )


def power(coins: int, bias: float) -> float:
    """The chance that the Neyman-Pearson test says "world 1" when the coins have this mean."""
    threshold, at_tie = neyman_pearson(coins)
    law = Binomial(coins, (1 + bias) / 2)
    return (1 - at_tie) * law.above(threshold) + at_tie * law.above(threshold - 1)


def ceiling(coins: int, bias: float) -> float:
    """The best chance of naming a uniformly drawn world."""
    return best_guess(coins, 0.5, (1 + bias) / 2)


def necessary(bias: float) -> int:
    """A lower bound on the coins: their KL divergence must reach that between 0.1 and 0.9."""
    return math.ceil(0.8 * math.log(9) / (-0.5 * math.log1p(-(bias**2))))


def sufficient(bias: float) -> int:
    """An upper bound on the coins, by Hoeffding, for the test that compares the mean with r/2."""
    return math.ceil(8 * math.log(10) / bias**2)


@cache
def least_coins(bias: float) -> int:
    """The exact number of coins, by bisection: the power never falls as coins are added."""
    sizes = range(necessary(bias), sufficient(bias) + 1)
    return sizes[bisect_left(sizes, 1 - ERROR, key=lambda coins: power(coins, bias))]
