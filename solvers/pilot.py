"""Picks among candidate parameters by running them side by side."""

from collections.abc import Sequence

import numpy as np

from rlx.solvers.accuracy import Yardstick
from rlx.solvers.methods.method import Method
from rlx.solvers.model import Model
from rlx.solvers.parameters import Values
from rlx.solvers.progress import report
from rlx.solvers.run import batch_settings, first_place, take_steps

_STEPS, _STRETCH = 2000, 20
_MOST_EDGES = 30_000


def soonest(model: Model, method: Method, candidates: Sequence[Values], goal: Yardstick) -> Values:
    """The candidate that first settles within an error of 1, or else ends nearest.

    Where a pilot would cost more than it saves, it is the first candidate.
    """
    if len(candidates) == 1 or not method.batched or model.dynamics.edges.total > _MOST_EDGES:
        return candidates[0]
    p = batch_settings(model, candidates)
    place = first_place(model, method, p)
    worst = []
    while place.t < _STEPS:
        report("Trying step sizes", place.t / _STEPS)
        steps = take_steps(model, method, p, place, _STRETCH)
        place = steps[-1].following
        totals = np.array([step.at.totals for step in steps])
        # Slack that is left where λ still charges for it means that the run is passing through.
        charged = np.array([step.place.state.multipliers for step in steps]) > 0
        slack = np.where(charged, -np.abs(totals[..., 1:]), totals[..., 1:])
        worst.append(goal.error(totals[..., 0], slack).max(axis=0))
        lately = np.max(worst[-max(2, len(worst) // 4) :], axis=0)
        if len(worst) > 2 and lately.min() <= 1:
            break
    return candidates[int(np.argmin(lately))]
