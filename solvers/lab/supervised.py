"""Learners that are given an expert's actions as labels: behaviour cloning and the perceptron."""

from dataclasses import dataclass

import numpy as np

from rlx.solvers.lab.binomial import Binomial, best_guess
from rlx.solvers.support.arrays import Floats, Ints


def clone(states: Ints, labels: Ints, actions: int, counts: Ints) -> Ints:
    """The leaf that majority votes reach after each of `counts` demonstrations, (runs, counts).

    `states` and `labels` are (runs, demonstrations, layers). A state without votes gets action 0.
    """
    runs, demonstrations, horizon = labels.shape
    known = np.arange(demonstrations) < counts[:, None]
    node = np.zeros((runs, len(counts)), dtype=np.intp)
    leaf = np.zeros_like(node)
    for layer in range(horizon):
        voters = known & (states[:, None, :, layer] == node[..., None])
        ballots = labels[:, :, layer, None] == np.arange(actions)
        action = (voters.astype(np.float32) @ ballots).argmax(axis=-1)
        node, leaf = actions * node + action + 1, actions * leaf + action
    return leaf


def cloning_success(horizon: int, noise: float, demonstrations: int) -> float:
    """The chance that the majority vote is right in every layer."""
    return float(Binomial(demonstrations, noise).at_most(demonstrations // 2)) ** horizon


def best_success(noise: float, demonstrations: int) -> float:
    """The best probability of success of any learner that sees the expert's states and labels.

    The states reveal every action but the last, so only the last layer's labels matter.
    """
    return best_guess(demonstrations, noise, 1 - noise)


@dataclass(frozen=True, eq=False)
class PerceptronUpdate:
    states: Ints
    """Each run's first misclassified state, or −1 if the run has converged, (runs)."""
    weights: Floats
    """The weights after the update, (runs, d)."""


def perceptron(inputs: Floats, labels: Ints) -> list[PerceptronUpdate]:
    """The updates of a perceptron trained from zero weights until it classifies every input.

    `inputs` are (states, d), and `labels` (runs, states) are 0 or 1. A score of zero is a mistake.
    """
    signs = 2.0 * labels - 1
    weights = np.zeros((len(labels), inputs.shape[1]))
    updates: list[PerceptronUpdate] = []
    # Rounding must not decide a score that is exactly zero.
    while (wrong := signs * (weights @ inputs.T) < 1e-9).any():
        first, learning = wrong.argmax(axis=1), wrong.any(axis=1)
        steps = learning * signs[np.arange(len(labels)), first]
        weights = weights + steps[:, None] * inputs[first]
        updates.append(PerceptronUpdate(np.where(learning, first, -1), weights))
    return updates


def mistake_bound(margin: float) -> int:
    """Novikoff's bound on the mistakes, for unit inputs with scores margin/2 or more from 0."""
    return int(4 / margin**2 + 1e-9)
