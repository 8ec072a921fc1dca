"""Backward least squares on an offline dataset: policy evaluation and value iteration."""

import math
from dataclasses import dataclass

import numpy as np

from rlx.solvers.lab.binomial import Binomial
from rlx.solvers.support.arrays import Bools, Floats

STOP_REWARD = 0.5
"""The reward for stopping instead of entering the instance, whose start is worth 0 or 1."""
_ROUNDING = 1e-9
"""An estimate this close to the reward for stopping is a tie, and stops."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """`repeats` samples of each of the same pairs in every layer, with deterministic moves."""

    repeats: int
    features: Floats
    """The features of the sampled pairs, (pairs, d)."""
    reward_sums: Floats
    """The sum of the sampled rewards, (runs, layers, pairs)."""
    next_features: Floats
    """The features of each action in each pair's next state, (pairs, actions, d)."""
    start_features: Floats
    """The features of each action in the start state, (actions, d)."""


@dataclass(frozen=True, eq=False)
class BackwardFit:
    weights: Floats
    """The fitted θ, (runs, layers, d)."""
    values: Floats
    """The start state's estimated value in each layer, (runs, layers)."""


def lspe(data: Dataset) -> BackwardFit:
    """Least-squares policy evaluation of the policy that always takes action 0."""
    return _fit_backward(data, actions=slice(1))


def lsvi(data: Dataset) -> BackwardFit:
    """Least-squares value iteration, which estimates the optimal values."""
    return _fit_backward(data, actions=slice(None))


def _fit_backward(data: Dataset, actions: slice) -> BackwardFit:
    runs, layers, _ = data.reward_sums.shape
    regress = np.linalg.pinv(data.features).T
    weights = np.zeros((runs, layers + 1, data.features.shape[1]))
    for layer in reversed(range(layers)):
        next_values = np.inner(weights[:, layer + 1], data.next_features[:, actions]).max(axis=-1)
        weights[:, layer] = (data.reward_sums[:, layer] / data.repeats + next_values) @ regress
    fitted = weights[:, :layers]
    return BackwardFit(fitted, np.inner(fitted, data.start_features[actions]).max(axis=-1))


def enters(fit: BackwardFit) -> Bools:
    """Whether each run's estimate of the start's value exceeds `STOP_REWARD`, beyond rounding."""
    return fit.values[:, 0] > STOP_REWARD + _ROUNDING


def p_enters(coins: int, bias: float, r: float) -> float:
    """The probability that `enters` is true for the estimate of least squares.

    That estimate is the average of `coins` rewards of ±1, each of mean `bias`, divided by r.
    """
    most = math.floor(coins * (1 + r * (STOP_REWARD + _ROUNDING)) / 2)
    return Binomial(coins, (1 + bias) / 2).above(most)


def variance(coins: int, bias: float, growth: float = 1.0) -> float:
    """The variance of the mean of ±1 coins whose own mean is `bias`, multiplied by `growth`."""
    return growth * (1 - bias**2) / coins
