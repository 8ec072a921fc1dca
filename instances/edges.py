"""Builds a model from one array entry for each transition."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from rlx.solvers.dynamics import Dynamics, check_size
from rlx.solvers.labels import Labels
from rlx.solvers.model import GAMMA, Model, start_distribution
from rlx.solvers.segments import Segments


def from_edges(
    source: ArrayLike,
    action: ArrayLike,
    target: ArrayLike,
    probability: ArrayLike,
    reward: ArrayLike,
    *,
    gamma: float,
    signals: Mapping[str, ArrayLike] | None = None,
    constraints: Iterable[str] = (),
    start: str | int = "uniform",
) -> Model:
    """A model from equally long arrays. A state that no edge leaves is terminal."""
    chance = np.asarray(probability, dtype=float)
    states, ends = np.unique(np.concatenate([source, target]), return_inverse=True)
    check_size(len(states), len(chance))
    actions, chosen = np.unique(np.asarray(action), return_inverse=True)
    origin, successor = np.split(ends, 2)
    terminal = np.bincount(origin, minlength=len(states)) == 0
    stuck = np.flatnonzero(terminal)
    origin, successor = np.append(origin, stuck), np.append(successor, stuck)
    chosen, chance = np.append(chosen, 0 * stuck), np.append(chance, np.ones(len(stuck)))
    keys, pair = np.unique(origin * len(actions) + chosen, return_inverse=True)
    order = np.argsort(pair, kind="stable")
    order = order[chance[order] > 0]

    def expected(values: ArrayLike) -> np.ndarray:
        return np.bincount(pair, chance * np.append(values, np.zeros(len(stuck))))

    dynamics = Dynamics(
        Labels(states),
        Labels(actions),
        Segments(np.bincount(keys // len(actions))),
        keys % len(actions),
        Segments(np.bincount(pair[order])),
        successor[order],
        chance[order],
        terminal,
    )
    return Model(
        dynamics,
        expected(reward),
        GAMMA.parse(gamma),
        start_distribution(dynamics, str(start)),
        str(start),
        {name: expected(values) for name, values in (signals or {}).items()},
    ).with_constraints(constraints)
