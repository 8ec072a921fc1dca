"""The chain on which the plain gradient vanishes (Agarwal, Kakade, Lee and Mahajan, 2021)."""

import numpy as np

from rlx.instances.builtin.family import Family, tabular_model
from rlx.instances.builtin.graphs import path_neighbours
from rlx.solvers.criteria import Criterion
from rlx.solvers.criteria.discounted import GAMMA
from rlx.solvers.mdp.dynamics import MOST_STATES
from rlx.solvers.problem.layout import Layout
from rlx.solvers.problem.model import Model
from rlx.solvers.support.parameters import Whole


def build(length: int, criterion: Criterion) -> Model:
    """The uniform policy spends a share of about 3^−length of its time at the end."""
    before, after = path_neighbours(length)
    reward = np.zeros((length, 4))
    reward[-1, -1] = 1
    return tabular_model(
        np.stack([before, before, before, after], axis=1)[..., None],
        1.0,
        reward,
        {},
        [],
        criterion=criterion,
        actions=("back1", "back2", "back3", "on"),
        layout=Layout("chain"),
    )


FAMILY = Family(
    "vanishing",
    "A path with one way on, three ways back, and a reward at its end: the gradient vanishes.",
    (
        Whole("length", "The number of states.", 10, low=2, high=MOST_STATES),
        GAMMA,
    ),
    build,
)
