"""Empirical risk minimisation over the hypotheses "the label is bit j", and Occam's bound."""

import math
from collections.abc import Iterable
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from rlx.solvers.lab.binomial import Binomial
from rlx.solvers.support.arrays import Bools, Floats, Ints

Bytes = NDArray[np.uint8]


class ExampleAccess(Protocol):
    def draw(self, count: int) -> tuple[Bytes, Bools]:
        """Inputs (runs, count, bytes), packed with bit 0 first, and their labels."""


def predictions(inputs: Bytes, hypotheses: int) -> Bools:
    """What each hypothesis says of each input, on a new last axis."""
    return np.unpackbits(inputs, axis=-1, count=hypotheses, bitorder="little").view(np.bool_)


def error_counts(oracle: ExampleAccess, hypotheses: int, sizes: Ints) -> Ints:
    """Each hypothesis' mistakes on the first N examples, (runs, sizes, hypotheses).

    N takes each value in `sizes`, which must be increasing.
    """
    inputs, labels = oracle.draw(int(sizes[-1]))
    wrong = predictions(inputs, hypotheses) != labels[..., None]
    starts = np.concatenate(([0], sizes[:-1]))
    return np.add.reduceat(wrong, starts, axis=1, dtype=np.int16).cumsum(axis=1, dtype=np.intp)


def last_best(scores: Floats | Ints) -> Ints:
    """The argmax along the last axis, with ties to the highest index."""
    return np.asarray(scores.shape[-1] - 1 - scores[..., ::-1].argmax(axis=-1))


def p_wrong(hypotheses: int, noises: Iterable[float], size: int) -> Floats:
    """For each noise rate, the chance that some useless hypothesis ties or beats the true one."""
    one_rival = Binomial(size, 0.5).at_most(np.arange(size + 1))
    with np.errstate(divide="ignore"):
        any_rival = -np.expm1((hypotheses - 1) * np.log1p(-one_rival))
    laws = (Binomial(size, noise) for noise in noises)
    return np.array([law.mass @ any_rival[law.counts] for law in laws])


def ceiling(hypotheses: int, noise: float, size: int) -> float:
    """The best probability with which any learner finds the bit that the label copies.

    The best learner picks, of the K hypotheses, the one with the fewest mistakes, and breaks ties
    uniformly. Fix the true hypothesis' count of mistakes. Let a rival make more with probability G,
    and at least as many with probability F. The true one is then picked with probability (F^K −
    G^K)/(K(F − G)), which is the mean of F^j G^(K−1−j) over j < K.
    """
    law, rival, j = Binomial(size, noise), Binomial(size, 0.5), np.arange(hypotheses)
    f, g = (1 - rival.at_most(law.counts - back)[:, None] for back in (1, 0))
    return float(law.mass @ (f**j * g ** j[::-1]).mean(axis=1))


def bound(hypotheses: int, delta: float, size: int, spread: float = 1.0) -> float:
    """Occam's bound on the loss from picking the hypothesis with the best sample mean.

    It holds with probability 1 − δ, for `size` samples that lie in an interval of length `spread`.
    """
    return spread * math.sqrt(2 * (math.log(2 * hypotheses) - math.log(delta)) / size)


def size_for(hypotheses: int, delta: float, accuracy: float, spread: float = 1.0) -> int:
    """The least sample size at which `bound` is within `accuracy`."""
    return math.ceil((bound(hypotheses, delta, 1, spread) / accuracy) ** 2)
