"""Binomial probabilities in time and memory that grow as the root of the number of trials."""

import math

import numpy as np

from rlx.solvers.support.arrays import Floats, Ints


def draw_binomial(random: np.random.Generator, trials: int | Ints, p: float | Floats) -> Ints:
    """Binomial draws that a seed fixes in every version of NumPy.

    `Generator.binomial` has changed its draws between versions, which `RandomState` never does.
    """
    return np.asarray(np.random.RandomState(random.bit_generator).binomial(trials, p))


class Binomial:
    """The binomial distribution of n trials, on the counts within 10√n + 10 of its mean.

    The other counts have a total probability below e^-200.
    """

    def __init__(self, trials: int, p: float) -> None:
        if p in (0, 1):
            self.counts: Ints = np.array([round(trials * p)])
            self.mass: Floats = np.ones(1)
            return
        reach = 10 * math.sqrt(trials) + 10
        low, high = max(0, int(trials * p - reach)), min(trials, int(trials * p + reach))
        self.counts = np.arange(low, high + 1)
        below = self.counts[:-1]
        log_ratios = np.log((trials - below) / (below + 1)) + (math.log(p) - math.log1p(-p))
        logs = np.concatenate(([0.0], np.cumsum(log_ratios)))
        weights = np.exp(logs - logs.max())
        self.mass = weights / weights.sum()

    def at_most(self, count: int | Ints) -> Floats:
        """P(X ≤ count), in the shape of `count`."""
        sums = np.minimum(np.concatenate(([0.0], np.cumsum(self.mass))), 1.0)
        return np.asarray(sums[np.searchsorted(self.counts, count, side="right")])

    def above(self, count: int) -> float:
        """P(X > count)."""
        return min(1.0, float(self.mass[self.counts > count].sum()))


def best_guess(trials: int, low: float, high: float) -> float:
    """The best probability of deciding from one binomial count whether p is `low` or `high`.

    With equal priors this is (1 + TV)/2, where TV is the total variation distance. The likelihood
    ratio rises with the count, so TV is the largest difference of the two distribution functions.
    """
    first, second = Binomial(trials, low), Binomial(trials, high)
    return float(1 + (first.at_most(first.counts) - second.at_most(first.counts)).max()) / 2
