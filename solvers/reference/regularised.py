"""The saddle point of the regularised Lagrangian."""

import math
from dataclasses import dataclass

import numpy as np

from rlx.solvers.problem.evaluation import Evaluation
from rlx.solvers.problem.model import Model
from rlx.solvers.reference.dual_newton import minimise_dual
from rlx.solvers.reference.exact import optimum
from rlx.solvers.reference.feasibility import is_feasible, slater_margin, with_budgets
from rlx.solvers.reference.mixture import budget_tolerance
from rlx.solvers.reference.steppable import check_steppable
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.cache import per_model
from rlx.solvers.support.errors import InputError

_LARGEST_ROOT = 1e150
"""Caps the covariance's square root, which is huge if a set of states is almost never left."""


@dataclass(frozen=True, eq=False)
class Saddle:
    """The regularised optimum. Policies are by pair, and visits by state."""

    value: float
    slack: Floats
    multipliers: Floats
    policy: Floats
    log_policy: Floats
    visits: Floats
    entropy: float
    covariance: Floats
    """The visit-weighted covariance of the constraints' advantages."""
    sigma2: float
    """The largest eigenvalue of `covariance`."""


@per_model
def saddle(model: Model, tau: float, tau_dual: float) -> Saddle:
    """The saddle of V_r + λ·V_g + τH + τ_λ|λ|²/2, for τ > 0 and τ_λ = `tau_dual` ≥ 0.

    V_r is the policy's value, V_g holds its slacks, and H is its entropy.
    """
    _check_existence(model, tau, tau_dual)
    last, multipliers = minimise_dual(model, tau, tau_dual)
    evaluation = last.evaluation
    root = last.covariance_root.clip(-_LARGEST_ROOT, _LARGEST_ROOT)
    covariance = root.T @ root
    return Saddle(
        float(evaluation.value),
        evaluation.slack,
        multipliers,
        evaluation.policy,
        last.log_policy,
        np.maximum(evaluation.visits, 0),
        float(evaluation.occupancy @ model.problem.entropy_signal(last.log_policy)) + 0.0,
        covariance,
        float(np.linalg.eigvalsh(covariance).max(initial=0)),
    )


def _check_existence(model: Model, tau: float, tau_dual: float) -> None:
    if not tau > 0:
        raise InputError("The regularised saddle needs tau above 0.")
    check_steppable(model)
    optimum(model)  # It refuses budgets that cannot be met.
    if tau_dual == 0 and slater_margin(model) == 0 and not _allows_every_action(model):
        raise InputError(
            "There is no saddle with tau_dual = 0: only policies that rule some actions out meet "
            "these budgets, so λ would be infinite. Loosen a budget, or set tau_dual above 0."
        )


def _allows_every_action(model: Model) -> bool:
    """Whether the budgets can still be met with a little of the uniform policy mixed in."""
    uniform = Evaluation.uniform(model)
    tightening = math.sqrt(budget_tolerance(model)) * uniform.slack
    budgets = [each.use(-by) for each, by in zip(model.constraints, tightening, strict=True)]
    return is_feasible(with_budgets(model, np.array(budgets)))
