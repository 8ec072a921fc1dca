"""RiverSwim (Strehl and Littman, 2008), with the numbers of Osband, Russo and Van Roy (2013)."""

from dataclasses import replace

import numpy as np

from rlx.instances.builtin.family import Family, tabular_model
from rlx.instances.builtin.graphs import path_neighbours
from rlx.solvers.criteria import Criterion
from rlx.solvers.criteria.discounted import GAMMA
from rlx.solvers.mdp.dynamics import MOST_STATES
from rlx.solvers.problem.layout import Layout
from rlx.solvers.problem.model import Model
from rlx.solvers.support.parameters import Whole

LEFT, RIGHT = 0, 1


def build(length: int, criterion: Criterion) -> Model:
    before, after = path_neighbours(length)
    back_stay_on = np.stack([before, np.arange(length), after], axis=1)
    chances, reward = np.empty((length, 2, 3)), np.zeros((length, 2))
    chances[:, LEFT], chances[:, RIGHT] = [1, 0, 0], [0.05, 0.6, 0.35]
    chances[0, RIGHT], chances[-1, RIGHT] = [0, 0.4, 0.6], [0.4, 0.6, 0]
    reward[0, LEFT], reward[-1, RIGHT] = 0.005, 1
    return tabular_model(
        np.stack([back_stay_on] * 2, axis=1),
        chances,
        reward,
        {},
        [],
        criterion=criterion,
        actions=("left", "right"),
        layout=Layout("chain"),
    )


FAMILY = Family(
    "riverswim",
    "A river: a tiny reward is at hand, and a large one lies far upstream, against the current.",
    (
        Whole("length", "The number of states.", 6, low=2, high=MOST_STATES),
        replace(GAMMA, default=0.95),
    ),
    build,
)
