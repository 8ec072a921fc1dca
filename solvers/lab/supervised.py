"""Learners that are told what to do: behaviour cloning and the perceptron."""

from dataclasses import dataclass

import numpy as np

from rlx.solvers.lab.binomial import Binomial, best_guess
from rlx.solvers.support.arrays import Floats, Ints


def clone(states: Ints, labels: Ints, actions: int, counts: Ints) -> Ints:
    """The leaf that majority votes reach after each of `counts` demonstrations, (runs, counts).

    A state without votes gets action 0.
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
    """The success of the best learner. The states show it every action but the last."""
    return best_guess(demonstrations, noise, 1 - noise)


@dataclass(frozen=True, eq=False)
class PerceptronUpdate:
    states: Ints
    """Each run's first misjudged state, or −1 where none is left."""
    weights: Floats
    """After the update."""


def perceptron(inputs: Floats, labels: Ints) -> list[PerceptronUpdate]:
    """Train from zero weights until each score has its label's sign; a zero is a mistake."""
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
    """Novikoff's bound for unit inputs, whose scores are half the margin from zero."""
    return int(4 / margin**2 + 1e-9)
