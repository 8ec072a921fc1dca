"""Draws from many discrete distributions at once, by inverting their cumulative sums.

The distributions lie side by side on a line: number i covers [i, i + 1), and each of its outcomes
covers a part as long as its probability. To draw from it, take a uniform u in [0, 1) and find the
outcome that covers the *point* i + u. Points are integers in units of 2⁻³², so probabilities are
exact to 2⁻³², and an outcome of probability 0 is never drawn.
"""

from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from rlx.solvers.feedback.draws import Bits
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.segments import Segments

POINT_BITS = np.array(32)
"""`i << POINT_BITS` is the point at which distribution i begins."""
_LOW_HALF, _HALF = np.array(2**32 - 1), np.array(32, np.uint64)
_EXTRA_BITS = 28
"""Long sums are taken in finer units, so that their rounding errors do not add up."""
_MOST_COLUMNS = 8
"""Up to this many outcomes each, the sums are quickest when taken one outcome at a time."""
_COMPARISONS_IN_A_CALL = 120
"""One NumPy call takes about as long as this many comparisons of `searchsorted`."""


def halves(bits: Bits) -> tuple[Ints, Ints]:
    """Two uniform points in [0, 1) from each 64 random bits. This overwrites `bits`."""
    high, low = (bits >> _HALF).view(np.int64), bits.view(np.int64)
    low &= _LOW_HALF
    return low, high


class Distributions:
    """One distribution for each segment of `outcomes`, in proportion to `weights`.

    `weights` has shape (..., outcomes). With leading axes, the distributions and their outcomes are
    numbered through the flattened array.
    """

    def __init__(self, outcomes: Segments, weights: Floats) -> None:
        self._outcomes, weights = outcomes, weights.reshape(-1, outcomes.total)
        totals = outcomes.sum(weights)
        if not (weights.min() >= 0 and totals.min() > 0 and totals.max() < np.inf):
            # A run that has overflowed draws uniformly, so that it harms no other of its batch.
            is_valid = (weights >= 0) & outcomes.spread((totals > 0) & (totals < np.inf))
            weights = np.where(is_valid.all(axis=-1, keepdims=True), weights, 1.0)
            totals = outcomes.sum(weights)
        is_narrow = outcomes.even and outcomes.widest <= _MOST_COLUMNS
        self._ends = (_ends_by_columns if is_narrow else _ends)(outcomes, weights, totals).ravel()
        """The point at which each outcome's part of the line ends."""
        self._strides = [1 << power for power in range((outcomes.widest - 1).bit_length())][:0:-1]
        bisection_calls, comparisons = 4 + 5 * len(self._strides), weights.size.bit_length()
        self._few = _COMPARISONS_IN_A_CALL * bisection_calls // comparisons

    @property
    def draw_one(self) -> Callable[[int], int]:
        """`draw` for a single point, which plain Python does several times quicker than NumPy."""
        return partial(bisect_right, self._ends.data)

    def draw(self, points: Ints) -> Ints:
        """The outcome that covers each point."""
        if points.size < self._few:
            return self._ends.searchsorted(points, "right")
        # Many points are quicker to bisect all together, each within its own distribution.
        found: Ints = points >> POINT_BITS
        if self._outcomes.even:
            found *= self._outcomes.widest
        else:
            found = self._first_outcomes.take(found, mode="wrap")
        for stride in self._strides:
            found += stride * (self._ends[stride - 1 :].take(found, mode="clip") <= points)
        if self._outcomes.widest > 1:
            # The last stride cannot pass the end, and "wrap" is the quickest way not to check.
            found += self._ends.take(found, mode="wrap") <= points
        return found

    @cached_property
    def _first_outcomes(self) -> Ints:
        runs = np.arange(0, len(self._ends), self._outcomes.total)
        return (runs[:, None] + self._outcomes.starts[:-1]).ravel()


def one_distribution(chances: Floats) -> Distributions:
    """A single distribution, whose points are those of `halves`."""
    return Distributions(Segments(np.array([len(chances)])), chances)


def _ends(outcomes: Segments, weights: Floats, totals: Floats) -> Ints:
    """i + the cumulative probability of each outcome of distribution i, to the nearest point."""
    lengths = weights * outcomes.spread(2.0 ** (32 + _EXTRA_BITS) / totals)
    # The sums overflow, but their differences within one distribution are right.
    sums = lengths.astype(np.int64).cumsum(axis=-1)
    before = sums.take(outcomes.starts[:-1] - 1, axis=-1)
    before[:, 0] = 0
    sums -= outcomes.spread(before - (1 << _EXTRA_BITS - 1))
    sums >>= _EXTRA_BITS
    sums += outcomes.spread(np.arange(before.size).reshape(before.shape) << POINT_BITS)
    return sums


def _ends_by_columns(outcomes: Segments, weights: Floats, totals: Floats) -> Ints:
    """As `_ends`, but quicker where all distributions have the same small number of outcomes."""
    starts, scale = np.arange(0, totals.size << 32, 1 << 32), 2.0**32 / totals.ravel()
    ends, cumulative = np.empty((totals.size, outcomes.widest), np.int64), 0.5
    for column, weight in enumerate(weights.reshape(ends.shape).T[:-1]):
        cumulative = cumulative + weight * scale
        np.add(starts, cumulative, out=ends[:, column], dtype=np.int64, casting="unsafe")
    np.add(starts, 1 << 32, out=ends[:, -1])
    return ends
