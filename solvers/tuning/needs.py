"""Measures the τ, η and steps that RPG-PD with one step size needs to reach an error ε."""

from dataclasses import dataclass

import numpy as np

from rlx.solvers.methods.parameters import TAU
from rlx.solvers.methods.rpg_pd import RpgPd
from rlx.solvers.metrics.error import ErrorScale
from rlx.solvers.problem.model import Model
from rlx.solvers.reference import saddle
from rlx.solvers.running.config import RunConfig
from rlx.solvers.running.loop import block_length
from rlx.solvers.support.progress import report
from rlx.solvers.theory.verdict import has_held
from rlx.solvers.tuning.presets import prepare
from rlx.solvers.tuning.tuned import ranges_of, rounded

_MOST_BLOCKS = 1000
"""The search gives up after this many blocks of steps."""
_TAU_SHRINK, _MOST_SHRINKS = 0.6, 60
"""The factor by which τ is lowered, and how often at most. In all that is about 1e-13."""
_LIMIT_SHARE = 0.7
"""The share of ε that the saddle's own error may take. The rest is for the distance to it."""


@dataclass(frozen=True)
class Needs:
    tau: float
    eta: float
    steps: int
    reached: bool
    """Whether the run reached ε. If not, the search gave up after `steps`."""


def measured_needs(model: Model, epsilon: float) -> Needs:
    """Lower τ until the saddle is within ε of the optimum, then count the steps to get within ε."""
    scale, tau = ErrorScale.absolute(model), rounded(ranges_of(model)[0])
    for _ in range(_MOST_SHRINKS):
        limit = saddle(model, tau, tau)
        if scale.error(np.array(limit.value), limit.slack) <= _LIMIT_SHARE * epsilon:
            break
        tau = rounded(_TAU_SHRINK * tau)
    run = prepare(model, RunConfig(RpgPd(), {TAU.name: tau}))
    eta, since, last = run.phases[0].values["eta"], 0, _MOST_BLOCKS * block_length(model)
    for _, steps in run.walk(run.start(), last):
        report("Measuring")
        totals = np.array([step.truth.totals for step in steps])
        outside = np.flatnonzero(scale.error(totals[:, 0], totals[:, 1:]) > epsilon)
        since = steps[outside[-1]].following.t if len(outside) else since
        if has_held(since, steps[-1].loop.t):
            return Needs(tau, eta, since, reached=True)
    return Needs(tau, eta, last, reached=False)
