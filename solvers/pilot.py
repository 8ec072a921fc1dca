"""Picks among candidate parameters by running them side by side."""

from collections.abc import Sequence

import numpy as np

from rlx.solvers.accuracy import Yardstick
from rlx.solvers.arrays import Floats
from rlx.solvers.gaps import reference_point
from rlx.solvers.methods.method import Method
from rlx.solvers.model import Model
from rlx.solvers.parameters import Values
from rlx.solvers.progress import report
from rlx.solvers.reference import Optimum, Saddle
from rlx.solvers.run import batch_settings, first_place, take_steps

_STEPS, _STRETCH = 2000, 10
_MOST_EDGES = 30_000
_SHARE = 0.3
"""The part of the goal's tolerance that is left once the reference point has taken its own."""


def soonest(model: Model, method: Method, candidates: Sequence[Values], goal: Yardstick) -> Values:
    """The candidate that first settles at the reference point, which they share, or ends nearest.

    Where a pilot would cost more than it saves, it is the first candidate.
    """
    if len(candidates) == 1 or not method.batched or model.dynamics.edges.total > _MOST_EDGES:
        return candidates[0]
    reference = reference_point(model, candidates[0]["tau"], candidates[0]["tau_dual"])
    target = Yardstick(reference.value, _SHARE * goal.value_unit, _SHARE * goal.slack_unit)
    p = batch_settings(model, candidates)
    place = first_place(model, method, p)
    worst = []
    while place.t < _STEPS:
        report("Trying step sizes", place.t / _STEPS)
        totals = np.empty((_STRETCH, len(candidates), len(model.objectives)))
        for row in totals:
            _, at, place = take_steps(model, method, p, place, 1)[0]
            row[...] = at.totals
        worst.append(target.error(totals[..., 0], _misses(totals[..., 1:], reference)).max(axis=0))
        lately = np.max(worst[-max(2, len(worst) // 4) :], axis=0)
        if len(worst) > 2 and lately.min() <= 1:
            break
    return candidates[int(np.argmin(lately))]


def _misses(slack: Floats, reference: Saddle | Optimum) -> Floats:
    """Slack as a violation: where a constraint binds, having too much of it is a miss too."""
    return np.where(reference.multipliers > 0, -np.abs(slack - reference.slack), slack)
