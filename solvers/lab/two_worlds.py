"""Tests whether coins, which are samples of ±1, have mean 0 (world 0) or r (world 1).

It also counts the coins needed to be right nine times in ten in both worlds. `bias` is r.
"""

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
    """The threshold t and tie probability w of the test whose error in world 0 is `ERROR`.

    The test says "world 1" if more than t coins are +1, and with probability w if exactly t are.
    """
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
    """The best probability with which any test identifies a uniformly drawn world."""
    return best_guess(coins, 0.5, (1 + bias) / 2)


def necessary(bias: float) -> int:
    """A lower bound on the number of coins needed.

    The KL divergence between the worlds must reach KL(Bernoulli(0.1), Bernoulli(0.9)) = 0.8 ln 9.
    """
    return math.ceil(0.8 * math.log(9) / (-0.5 * math.log1p(-(bias**2))))


def sufficient(bias: float) -> int:
    """An upper bound on the coins, by Hoeffding, for the test that compares the mean with r/2."""
    return math.ceil(8 * math.log(10) / bias**2)


@cache
def least_coins(bias: float) -> int:
    """The least number of coins with power 0.9, by bisection, as more coins never lower it."""
    sizes = range(necessary(bias), sufficient(bias) + 1)
    return sizes[bisect_left(sizes, 1 - ERROR, key=lambda coins: power(coins, bias))]
