"""The step sizes at which RPG-PD is locally stable, from its linearisation at the saddle.

σ² is an eigenvalue of `Saddle.covariance`, the visit-weighted covariance of the constraints'
advantages. It measures how strongly λ and the policy act on each other.
"""

import math

import numpy as np

from rlx.solvers.problem.model import Model
from rlx.solvers.reference import Saddle, saddle
from rlx.solvers.running.config import RunConfig
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.parameters import Settings


def has_step_limit(config: RunConfig) -> bool:
    return "stability" in config.method.diagnostics and config.iterate == "last" and config.is_exact


def step_limit(model: Model, p: Settings) -> float:
    """The η below which RPG-PD converges from near the saddle.

    If η_λ equals η, the two vary together. Otherwise η_λ is held fixed.

    Each direction of λ couples to the policy through [[1 − ητ, ησ], [−η_λσ, 1 − η_λτ_λ]]. With one
    step size and one τ, this matrix has its eigenvalues in the unit circle for η < 2τ/(τ² + σ²).
    """
    tau, tau_dual = p.tau, p.tau_dual
    point = saddle(model, tau, tau_dual)
    if not point.multipliers.any():
        return float(2 / tau)
    if np.ndim(p.eta_dual) == 0 and p.eta_dual == p.eta:
        sigma2 = _coupling(point, np.ones(len(point.multipliers)))
        # As η grows, real eigenvalues leave the unit circle at −1, and complex ones elsewhere.
        roots = np.roots([1, -(tau + tau_dual), tau * tau_dual + sigma2])
        return float(min(2 / tau, *(2 * (1 / roots[roots != 0]).real)))
    dual_step = np.broadcast_to(p.eta_dual, point.multipliers.shape)
    coupling, decay = _coupling(point, dual_step), float(dual_step.max()) * tau_dual
    excess = coupling - tau * (1 - decay)
    through_circle = decay / excess if excess > 0 else math.inf
    pull = tau * (2 - decay) - coupling
    through_minus_one = 2 * (2 - decay) / pull if pull > 0 else math.inf
    return max(0.0, min(2 / tau, through_circle, through_minus_one if decay < 2 else 0.0))


def _coupling(point: Saddle, dual_step: Floats) -> float:
    """The largest η_λσ² among the constraints that bind; clipping holds the others at 0."""
    weight = np.sqrt(dual_step) * (point.multipliers > 0)
    return float(np.linalg.eigvalsh(point.covariance * np.outer(weight, weight))[-1])
