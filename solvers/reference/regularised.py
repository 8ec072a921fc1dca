"""The saddle point of the regularised Lagrangian, by damped Newton steps on its dual."""

import math
from dataclasses import dataclass

import numpy as np

from rlx.solvers.arrays import Floats
from rlx.solvers.errors import InputError
from rlx.solvers.evaluation import Evaluation
from rlx.solvers.model import Model
from rlx.solvers.reference.cache import per_model
from rlx.solvers.reference.feasibility import infeasible, is_feasible, slater_margin, with_budgets
from rlx.solvers.reference.quadratic import bounded_newton_step
from rlx.solvers.reference.rounding import EPSILON, relative_noise, slack_noise
from rlx.solvers.reference.soft import SoftRound

_MOST_STEPS = 300
_LONGEST_STEP = 1e30


@dataclass(frozen=True, eq=False)
class Saddle:
    value: float
    slack: Floats
    multipliers: Floats
    policy: Floats
    log_policy: Floats
    visits: Floats
    entropy: float
    covariance: Floats
    """M, the visit-weighted covariance of the constraints' advantages."""
    sigma2: float
    """The largest eigenvalue of M."""


@per_model
def saddle(model: Model, tau: float, tau_dual: float) -> Saddle:
    """The saddle of V_r + λ·V_g + τH + τ_λ|λ|²/2, for τ > 0 and τ_λ ≥ 0."""
    _check_existence(model, tau, tau_dual)
    search = _converged_search(model, tau, tau_dual)
    last = search.round
    evaluation = last.evaluation
    covariance = last.covariance_root.T @ last.covariance_root
    return Saddle(
        float(evaluation.value),
        evaluation.slack,
        search.multipliers,
        evaluation.policy,
        last.log_policy,
        np.maximum(evaluation.visits, 0),
        max(0.0, -float(evaluation.occupancy @ last.log_policy)),
        covariance,
        float(np.linalg.eigvalsh(covariance).max(initial=0)),
    )


def _converged_search(model: Model, tau: float, tau_dual: float) -> "_Search":
    """Follow the saddle down from a τ at which the dual is smooth.

    That is usually near the size of a reward. Where one action decides the whole future, it is
    near the size of a value, and τ has to fall more gently.
    """
    spread = float(np.ptp(model.reward))
    for hottest, cooling in ((spread / 30, 8), (spread / (1 - model.gamma), 2)):
        search = _Search(model, max(tau, hottest), tau_dual)
        while search.tau > tau and search.descend(1e-3):
            search.cool(max(tau, search.tau / cooling))
        if search.tau == tau and search.descend(0.0):
            return search
    raise InputError("The saddle cannot be found in double precision; try a larger tau.")


def _check_existence(model: Model, tau: float, tau_dual: float) -> None:
    if not tau > 0:
        raise InputError("The regularised saddle needs tau above 0.")
    margin = slater_margin(model)
    if margin < 0:
        raise infeasible(model)
    if margin == 0 and tau_dual == 0 and not _allows_every_action(model):
        raise InputError(
            "There is no saddle with tau_dual = 0: only policies that rule some actions out meet "
            "these budgets, so λ would be infinite. Loosen a budget, or set tau_dual above 0."
        )


def _allows_every_action(model: Model) -> bool:
    """Whether the budgets can still be met with a little of the uniform policy mixed in."""
    uniform = Evaluation(model, np.exp(model.dynamics.uniform_log_policy()))
    room = math.sqrt(relative_noise(model)) * uniform.slack
    budgets = [each.use(-by) for each, by in zip(model.constraints, room, strict=True)]
    return is_feasible(with_budgets(model, np.array(budgets)))


class _Search:
    """Minimises the dual d(λ)/τ. Each inner maximum is only as exact as the next step needs."""

    def __init__(self, model: Model, tau: float, tau_dual: float) -> None:
        self.model, self.tau, self.tau_dual = model, tau, tau_dual
        self.multipliers = np.zeros(len(model.constraints))
        self.round = SoftRound(model, model.reward / tau)
        self._horizon = 1 / (1 - model.gamma)
        self._units = np.array([np.ptp(each) or 1.0 for each in model.margins])
        self._slack_noise = slack_noise(model)
        self._radius = 30.0

    def cool(self, tau: float) -> None:
        logits = self.round.logits * (self.tau / tau)
        self.tau = tau
        self.round = SoftRound(self.model, logits, self.round.evaluation.warm)

    def descend(self, tolerance: float) -> bool:
        """Whether steps bring the dual within `tolerance`, or with 0 rounding, of its minimum."""
        previous = math.inf
        for _ in range(_MOST_STEPS):
            step, decrease = self._newton_step()
            while self._unsettled(self.round, max(decrease, tolerance)):
                self.round = self.round.following()
                step, decrease = self._newton_step()
            if decrease < tolerance:
                return True
            size = self._size(step)
            if tolerance == 0 and self._finished(size, previous):
                return True
            if self._try(step, decrease):
                previous = size
        return False

    def _stationary(self) -> bool:
        overspent = self.tau_dual * self.multipliers
        noise = self._slack_noise + relative_noise(self.model) * overspent
        return bool(np.all(np.abs(self._open_gradient()) <= noise))

    def _finished(self, size: float, previous: float) -> bool:
        """Whether the conditions on λ hold, and the policy has stopped getting more exact."""
        stalled = size > previous / 2 and (size < 1e-7 or self.round.residual < 1e-14)
        return (stalled or size <= 8 * EPSILON) and self._stationary()

    def _size(self, step: Floats) -> float:
        """The largest relative change that a step makes to a log probability."""
        change = self.round.change + step @ self.round.advantages
        return float(np.max(np.abs(change) / (1 - self.round.log_policy)))

    def _unsettled(self, inner: SoftRound, decrease: float) -> bool:
        return inner.residual > max(0.1 * decrease / self._horizon, 1e-13)

    def _gradient(self) -> Floats:
        return self.round.slack_after(self.round.change) + self.tau_dual * self.multipliers

    def _open_gradient(self) -> Floats:
        """The gradient, without the parts that only push a multiplier below zero."""
        gradient = self._gradient()
        return np.where(self.multipliers > 0, gradient, np.minimum(gradient, 0))

    def _newton_step(self) -> tuple[Floats, float]:
        """The change of λ/τ, and the decrease that it promises."""
        units, gradient = self._units, self._gradient()
        steepness = float(np.linalg.norm(self._open_gradient() / units))
        if steepness == 0:
            return np.zeros(len(units)), 0.0
        # Counting the noise as steepness keeps λ from drifting where the dual is flat.
        damping = (steepness + float((self._slack_noise / units).min())) / self._radius
        root, ridge = self.round.covariance_root, self.tau * self.tau_dual
        damped = np.vstack([root / units, np.diag(np.sqrt(ridge / units**2 + damping))])
        lowest = -self.multipliers / self.tau * units
        step = bounded_newton_step(damped, gradient / units, lowest) / units
        curvature = np.sum((root @ step) ** 2) + ridge * step @ step
        return step, -float(gradient @ step + curvature / 2)

    def _try(self, step: Floats, decrease: float) -> bool:
        """Take the step if the dual falls, and adjust the radius to how well it was foreseen."""
        current, shift = self.round, self.tau * step
        logits = current.logits + step @ current.advantages
        trial = SoftRound(self.model, logits, current.evaluation.warm)
        penalty = self.tau_dual * (self.multipliers + shift / 2)
        rise = float(step @ (current.evaluation.slack + penalty)) + trial.gain
        doubt = (current.residual + 1e-13) * self._horizon + np.abs(step) @ self._slack_noise
        while rise <= doubt - 0.2 * decrease and self._unsettled(trial, decrease):
            trial = trial.following()
            rise += trial.gain
        length = float(np.linalg.norm(step * self._units))
        if rise > doubt - 0.2 * decrease:
            self._radius = min(self._radius, length) / 4
            return False
        if rise > doubt - 0.7 * decrease:
            # Steps that keep their length can cross a narrow valley back and forth for ever.
            self._radius = min(self._radius, length) / 2
        elif not self._stationary():
            self._radius = min(4 * self._radius, _LONGEST_STEP)
        moved = self.multipliers + shift
        self.multipliers = np.where(moved > 4 * EPSILON * self.multipliers, moved, 0.0)
        self.round = trial
        return True
