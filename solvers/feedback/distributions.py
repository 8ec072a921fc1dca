"""Draws from many discrete distributions at once, by inverting their cumulative sums.

Distribution i owns the integers from i·2³² up to (i + 1)·2³², and each of its outcomes a share of
them in proportion to its probability. A *ticket* is i·2³² plus 32 random bits, and the outcome
drawn is the one that owns it. So chances are exact to 2⁻³², and one of 0 is never drawn.
"""

from bisect import bisect_right
from functools import cached_property

import numpy as np

from rlx.solvers.feedback.draws import Bits
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.segments import Segments

SHIFT, _LOW_HALF = np.array(32), np.array(2**32 - 1)
_HALF = np.array(32, np.uint64)
_GUARD = 28
"""Further bits in the sums, so that their rounding never reaches a ticket."""
_PROBES_IN_A_CALL = 120
"""One NumPy call takes about as long as this many comparisons of `searchsorted`."""


def halves(bits: Bits) -> tuple[Ints, Ints]:
    """The low and the high 32 of each 64 random bits. This overwrites `bits`."""
    high, low = (bits >> _HALF).view(np.int64), bits.view(np.int64)
    low &= _LOW_HALF
    return low, high


class Distributions:
    """One distribution for each segment of `outcomes`, in proportion to `weights`.

    `weights` has shape (..., outcomes). With leading axes, the distributions and their outcomes are
    numbered through the flattened array.
    """

    def __init__(self, outcomes: Segments, weights: Floats) -> None:
        weights = weights.reshape(-1, outcomes.total)
        with np.errstate(all="ignore"):
            shares = weights * outcomes.spread(2.0 ** (32 + _GUARD) / outcomes.sum(weights))
        if not (shares.min() >= 0 and shares.max() < np.inf):
            # A run that has blown up must not harm the others of its batch.
            sound = ((shares >= 0) & (shares < np.inf)).all(axis=-1, keepdims=True)
            shares = np.where(sound, shares, 2.0 ** (32 + _GUARD) / outcomes.spread(outcomes.sizes))
        # The sums overflow, but their differences within one distribution are right.
        sums = shares.astype(np.int64).cumsum(axis=-1)
        before = sums.take(outcomes.starts[:-1] - 1, axis=-1)
        before[:, 0] = 0
        sums -= outcomes.spread(before - (1 << _GUARD - 1))
        sums >>= _GUARD
        sums += outcomes.spread(np.arange(before.size).reshape(before.shape) << SHIFT)
        self._ends = sums.ravel()
        self._outcomes = outcomes
        self._strides = [1 << power for power in range((outcomes.widest - 1).bit_length())][:0:-1]
        self._few = _PROBES_IN_A_CALL * (4 + 5 * len(self._strides)) // sums.size.bit_length()
        """Up to this many tickets `searchsorted` is quickest. More are bisected together."""

    @cached_property
    def _firsts(self) -> Ints:
        layers = np.arange(0, len(self._ends), self._outcomes.total)
        return (layers[:, None] + self._outcomes.starts[:-1]).ravel()

    def draw_one(self, ticket: int) -> int:
        """As `draw`, in plain Python, which is several times quicker for a single ticket."""
        return bisect_right(self._ends.data, ticket)

    def draw(self, tickets: Ints) -> Ints:
        """The outcome that owns each ticket, numbered through all the distributions."""
        if tickets.size < self._few:
            return self._ends.searchsorted(tickets, "right")
        found: Ints = tickets >> SHIFT
        if self._outcomes.even:
            found *= self._outcomes.widest
        else:
            found = self._firsts.take(found, mode="wrap")
        for stride in self._strides:
            found += stride * (self._ends[stride - 1 :].take(found, mode="clip") <= tickets)
        if self._outcomes.widest > 1:
            # The last stride cannot pass the end, and "wrap" is the quickest way not to check.
            found += self._ends.take(found, mode="wrap") <= tickets
        return found


def one_distribution(chances: Floats) -> Distributions:
    """A single distribution. Its tickets are just 32 random bits."""
    return Distributions(Segments(np.array([len(chances)])), chances)
