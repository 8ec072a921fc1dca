"""The random numbers of a run: those of step t are a function of the seed and t alone.

They come from SplitMix64 (Steele, Lea and Flood, 2014), whose k-th number is a hash of
key + k·GOLDEN. Nothing is carried from one number to the next, so any step can be replayed, and all
the seeds of a batch are served at once, each with what it would get alone.
"""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from rlx.solvers.feedback.lazy import lazy
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.parameters import Whole

Bits = NDArray[np.uint64]

SEED = Whole(
    "seed", "Picks the random draws: the same seed gives the same run.", 0, low=0, high=10**15
)

_GOLDEN = 0x9E3779B97F4A7C15
"""2⁶⁴ over the golden ratio, whose multiples spread evenly."""
# SplitMix64's constants. NumPy takes arrays faster than Python numbers, which it must convert.
_STRIDE, _FIRST, _SECOND, _BY_30, _BY_27, _BY_31 = (
    np.array(each, np.uint64)
    for each in (_GOLDEN, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB, 30, 27, 31)
)


def random_bits(key: Bits, index: Ints) -> Bits:
    """The 64 bits at position `index` of each key's stream. The two arguments broadcast.

    A result can serve as the key of a further stream.
    """
    bits = key + index.view(np.uint64) * _STRIDE
    shifted = bits >> _BY_30
    bits ^= shifted
    bits *= _FIRST
    bits ^= np.right_shift(bits, _BY_27, shifted)
    bits *= _SECOND
    bits ^= np.right_shift(bits, _BY_31, shifted)
    return bits


def exponential(bits: Bits) -> Floats:
    """Exponential variates with mean 1, made from the top 52 bits. None is 0."""
    return np.asarray(-np.log(((bits >> 12).view(np.int64) + 0.5) * 2.0**-52))


class Seeds:
    """The key of each run of a batch."""

    def __init__(self, seeds: Iterable[object]) -> None:
        # A user's method may declare a `seed` of any type, so its text is what is hashed.
        digests = (blake2b(str(seed).encode(), digest_size=8).digest() for seed in seeds)
        self.keys: Bits = np.array([int.from_bytes(digest) for digest in digests], np.uint64)
        self.used_by_method = False
        """Whether the method drew numbers itself. Its one generator cannot serve a batch."""


class RandomStreams:
    """The random numbers of one step."""

    _streams = 0

    def __init__(self, seeds: Seeds, t: int) -> None:
        self.seeds, self.t = seeds, t

    def next_keys(self) -> Bits:
        """For each run of the batch, the key of a stream that has not been used."""
        self._streams += 1
        return random_bits(self.seeds.keys, np.array([(self.t << 32) + self._streams]))

    @property
    def method_seed(self) -> int:
        """64 bits from which to seed the method's own generators."""
        return (int(self.seeds.keys[0]) + self.t * _GOLDEN) % 2**64

    @lazy
    def rng(self) -> "np.random.Generator":
        self.seeds.used_by_method = True
        return np.random.default_rng(self.method_seed)
