"""Runs many configurations at once, on a leading array axis."""

from collections.abc import Sequence

import numpy as np

from rlx.solvers.arrays import Floats
from rlx.solvers.methods.method import Method, Settings
from rlx.solvers.model import Model
from rlx.solvers.parameters import Values
from rlx.solvers.progress import report
from rlx.solvers.rows import Rows
from rlx.solvers.run import Leg, Step, batch_settings, block_length, first_place, take_steps

_BATCH_PAIRS = 16_000


def batch_size(model: Model, method: Method) -> int:
    """As many configurations as share NumPy's overheads without leaving the cache."""
    return max(1, min(256, _BATCH_PAIRS // model.dynamics.pair_count)) if method.batched else 1


def ends(model: Model, method: Method, configurations: Sequence[Values], steps: int) -> Floats:
    """Each configuration's first and last row, of shape (configurations, 2, columns)."""
    legs = [Leg(model, 0, values) for values in configurations]
    if len(legs) == 1:
        first, last = _first_and_last(model, method, legs[0].settings, steps, 1)
        return legs[0].measure([first, last]).matrix[None]
    pair = _first_and_last(model, method, batch_settings(model, configurations), steps, len(legs))
    t = np.array([0.0, steps])
    totals = np.stack([step.at.totals for step in pair], axis=1)
    states = [step.place.state[:2] for step in pair]
    log_policy, multipliers = (np.stack(x, axis=1) for x in zip(*states, strict=True))
    with np.errstate(all="ignore"):
        each = zip(totals, log_policy, multipliers, (leg.gaps for leg in legs), strict=True)
        return np.array([Rows.measure(t, *parts).matrix for parts in each])


def _first_and_last(
    model: Model, method: Method, p: Settings, steps: int, batch: int
) -> tuple[Step, Step]:
    first = last = take_steps(model, method, p, first_place(model, method, p), 1)[0]
    length = block_length(model, batch)
    while last.place.t < steps:
        report("Sweeping", last.place.t / steps)
        last = take_steps(model, method, p, last.following, min(length, steps - last.place.t))[-1]
    return first, last
