"""Cliff walking (Sutton and Barto, 2018, example 6.6), on ground that may be slippery."""

from dataclasses import replace

import numpy as np

from rlx.instances.builtin.family import SLIP, Family
from rlx.instances.builtin.graphs import path_neighbours
from rlx.instances.edges import from_edges
from rlx.solvers.criteria import Criterion
from rlx.solvers.criteria.discounted import GAMMA
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.problem.layout import Layout, Map, Move
from rlx.solvers.problem.model import Model
from rlx.solvers.support.parameters import Whole

_MOVES = {
    name: Move(name, arrow)
    for name, arrow in zip(("up", "right", "down", "left"), "↑→↓←", strict=True)
}
_STEP_REWARD, _FALL_REWARD = -1, -100


def build(width: int, height: int, slip: float, criterion: Criterion) -> Model:
    """The bottom row has the start, the cliff and the goal. States are named by their cell."""
    start, goal = (height - 1) * width, height * width - 1
    cell = np.arange(start + 1)
    row, column = np.divmod(cell, width)
    (above, below), (before, after) = path_neighbours(height), path_neighbours(width)
    up, down = above[row] * width + column, below[row] * width + column
    left, right = row * width + before[column], row * width + after[column]
    ways = [(up, left, right), (right, up, down), (down, left, right), (left, up, down)]
    target = np.array(ways).transpose(2, 0, 1).ravel()
    source, action, way = np.indices((len(cell), 4, 3)).reshape(3, -1)
    chance = np.array([1 - slip, slip / 2, slip / 2])[way]
    source, action, target, chance = (each[chance > 0] for each in (source, action, target, chance))
    falls = (target > start) & (target < goal)
    model = from_edges(
        source,
        action,
        np.where(falls, start, target),
        chance,
        np.where(falls, _FALL_REWARD, _STEP_REWARD),
        signals={"falls": falls},
        states=[goal],
        start=str(start),
        **criterion.options,
    )
    tiles = (*["." * width] * (height - 1), "S" + "C" * (width - 2) + "G")
    chart = Map(tiles, {"S": "start", "C": "cliff", "G": "goal"}, np.append(cell, goal), _MOVES)
    labels = Labels.of(*_MOVES, *model.actions[len(_MOVES) :])  # The goal has an action of its own.
    dynamics = replace(model.dynamics, action_labels=labels)
    return replace(model, dynamics=dynamics, layout=Layout("map", width, chart))


FAMILY = Family(
    "cliff",
    "A walk along a cliff: each move costs 1, and a fall costs 100 and leads back to the start.",
    (
        Whole("width", "Cells from the start to the goal.", 8, low=3, high=1000),
        Whole("height", "Rows of cells.", 4, low=2, high=1000),
        replace(SLIP, default=0.0),
        replace(GAMMA, default=0.95),
    ),
    build,
)
