"""A bandit whose arms pay 1 or 0. With γ = 0, an episode is one pull."""

from dataclasses import replace

import numpy as np

from rlx.instances.builtin.family import Family
from rlx.instances.edges import from_edges
from rlx.solvers.criteria import Criterion
from rlx.solvers.criteria.discounted import GAMMA
from rlx.solvers.problem.model import Model
from rlx.solvers.support.parameters import Real, Whole


def build(arms: int, gap: float, criterion: Criterion) -> Model:
    arm, paid = np.indices((arms, 2)).reshape(2, -1)
    mean = np.where(arm == arms - 1, 0.5 + gap / 2, 0.5 - gap / 2)
    chance, state = np.where(paid, mean, 1 - mean), np.zeros_like(arm)
    return from_edges(state, arm, state, chance, paid, start="0", **criterion.options)


FAMILY = Family(
    "bernoulli",
    "One state, and arms that pay 1 or 0. The last arm pays more often than the others.",
    (
        Whole("arms", "The number of arms.", 5, low=2, high=1_000_000),
        Real("gap", "How much likelier the last arm is to pay.", 0.2, low=0, high=1, step=0.05),
        replace(GAMMA, default=0.0),
    ),
    build,
)
