"""The regularised saddle, by Newton's method on the dual function.

    minimise over λ ≥ 0    d(λ) = max over π of V_r + λ·V_g + τH + τ_λ|λ|²/2
    gradient               V_g + τ_λλ
    Hessian                M/τ + τ_λI,   M = Σ w(s) π(a|s) adv_g adv_gᵀ

Steps are in units of τ, within a trust region, and each inner maximum is only as exact as the next
step needs. At a small τ the dual is almost piecewise linear, so the search follows the saddle down
from a τ at which it is smooth.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from rlx.solvers.problem.model import Model
from rlx.solvers.reference.exact import optimum
from rlx.solvers.reference.quadratic import bounded_newton_step
from rlx.solvers.reference.soft_columns import mixed_saddle
from rlx.solvers.reference.soft_policy_iteration import SoftRound
from rlx.solvers.support.arrays import EPSILON, Floats, typical_sizes
from rlx.solvers.support.errors import Uncertified

_FIRST_RADIUS = 30.0
"""The first step changes log probabilities by about this much at most."""
_LEAST_RADIUS = 1e-12
"""A smaller step is lost in rounding."""
_POOR, _GOOD = 0.2, 0.7
"""Shares of the promised decrease: below the first a step is refused, and above the second the
trust region grows."""
_ON_THE_WAY = 1e-3
"""How near d/τ must be to its minimum before τ falls further."""
_MOST_COOLING = 1e6
"""The most by which τ falls at once, after several easy stages."""
_SETTLED = 1e-13
"""A soft Bellman residual that counts as 0."""
_STILL = 1e-7
"""A relative change of log probabilities that rounding in λ alone can cause."""
_HUGE = 1e3
"""A number this many times another is of a different scale."""
_BLURRED = 30
"""Logits that are off by this many times the noise are rebuilt."""
_TINY = 1e-130
"""Keeps the Newton system regular where nothing curves, and can still be squared."""


class _Route(NamedTuple):
    multipliers: Floats
    hottest: float
    """Where the search starts."""
    factor: float = 8
    """The least by which τ falls at a time."""
    most_rounds: int = 700
    """At one τ. A few are usual, and a price that must tame a cost of 1e100 takes 230."""


class _Stuck(Exception):
    """A route has used up its rounds."""


_FAILURES = (_Stuck, Uncertified, np.linalg.LinAlgError)


def minimise_dual(model: Model, tau: float, tau_dual: float) -> tuple[SoftRound, Floats]:
    """The policy and the multipliers of the saddle, which meet its conditions to rounding."""
    for attempt, route in enumerate(_routes(model)):
        with suppress(*_FAILURES), np.errstate(all="ignore"):
            return _Search(model, tau_dual, max(tau, route.hottest), route).down_to(tau)
        if attempt == 0 and model.criterion.is_rate:
            with suppress(*_FAILURES), np.errstate(all="ignore"):
                return mixed_saddle(model, tau, tau_dual, optimum(model).multipliers)
    raise Uncertified(
        f"The saddle at tau = {tau:g} and tau_dual = {tau_dual:g} could not be certified: it is "
        "beyond double precision for this model. Try larger values."
    )


def _routes(model: Model) -> Iterator[_Route]:
    """The dual is usually smooth at a τ near the size of a reward. Where one action decides the
    whole future, that takes the size of a value, and τ has to fall more gently."""
    best, free = optimum(model), np.zeros(len(model.constraints))
    sizes, shifts = model.absolute_rows[0], model.process.mixes_freely
    if not shifts and best.draw.has_cycles:
        yield _Route(best.multipliers, 0.0)  # At lower prices, a cycle would pay for ever.
    spread = float(np.ptp(model.reward) if shifts else sizes.max())
    if spread > (usual := _HUGE * float(typical_sizes(sizes[None])[0])):
        # A penalty that the optimum avoids need not be melted.
        played = sizes @ best.draw.occupancy / max(1.0, best.visits.sum())
        yield _Route(free, min(spread, max(usual, _HUGE * played)) / 30)
    yield _Route(free, spread / 30)
    yield _Route(best.multipliers, 0.0)
    steps = model.criterion.total_weight if shifts else 30 * model.dynamics.state_count
    yield _Route(free, spread * steps, 2, 3000)


class _Search:
    def __init__(self, model: Model, tau_dual: float, tau: float, route: _Route) -> None:
        self.model, self.tau_dual = model, tau_dual
        self.multipliers = route.multipliers
        self._tau, self._route = tau, route
        self._magnitudes = model.process.per_step(model.absolute_rows)
        self._usual = typical_sizes(model.absolute_rows[1:])
        self._largest = model.absolute_rows[1:].max(axis=1)
        self._prior = model.problem.surprise(0 * model.problem.reward)
        """What the entropy adds to the logits beside −log π."""
        self._round = SoftRound(model, self._reward())
        self._refused = False
        self._share = 1.0
        """Of the Newton step. The radius alone cannot foresee a huge cost that wakes up."""
        self._radius, self._rounds = _FIRST_RADIUS, 0

    def down_to(self, tau: float) -> tuple[SoftRound, Floats]:
        factor = self._route.factor
        while self._tau > tau:
            self._descend(_ON_THE_WAY)
            factor = min(factor**2, _MOST_COOLING) if self._rounds <= 1 else self._route.factor
            self._cool(max(tau, self._tau / factor))
        self._descend(0.0)
        return self._round, self.multipliers

    def _reward(self) -> Floats:
        return self.model.problem.lagrangian_reward(self.multipliers) / self._tau + self._prior

    def _cool(self, tau: float) -> None:
        """Lower τ, and move λ so that the slack holds to first order."""
        last, growth = self._round, self._tau / tau - 1
        sharpening = growth * last.evaluation.advantage(last.logits - self._prior)
        self._tau, self._radius, self._rounds = tau, _FIRST_RADIUS, 0
        priced = self.multipliers > 0
        step = self._step(
            last.slack_change(sharpening) * priced, np.where(priced, _LEAST_RADIUS, 1 / _TINY)
        )
        self._move(
            step,
            self._solved(last.logits + sharpening + step @ last.advantages),
        )

    def _descend(self, tolerance: float) -> None:
        """Step until d/τ is within `tolerance` of its minimum, or rounding stops it."""
        previous = np.full(2, math.inf)
        while True:  # Every pass counts a round, and rounds are bounded.
            step, decrease = self._newton_step()
            if self._unsettled(self._round, max(decrease, tolerance)):
                self._round = self._following(self._round)
                continue
            errors = moved, unmet = self._errors(step)
            if decrease < tolerance and unmet < 0.5:
                if not self._refresh():
                    return
                continue
            improving = (errors < previous / 2) & (errors > 8 * EPSILON)
            # A policy that still moves is final only if rounding alone drives it.
            met = unmet < self._noise * (30 if moved < _STILL else 1)
            if (
                met
                and (moved < _STILL or self._round.residual < _SETTLED / 10)
                and not improving.any()
            ):
                if not self._refresh():
                    return
            elif self._try(step, decrease):
                previous = np.minimum(errors, 2 * previous)

    @property
    def _steps(self) -> float:
        """How many steps' errors add up in a total."""
        return max(1.0, float(self._round.evaluation.visits.sum()))

    @property
    def _noise(self) -> float:
        return self.model.process.noise + 4 * EPSILON * self._steps

    def _count_round(self) -> None:
        self._rounds += 1
        if self._rounds > self._route.most_rounds or not math.isfinite(self._round.residual):
            raise _Stuck

    def _solved(self, logits: Floats) -> SoftRound:
        self._count_round()
        return SoftRound(self.model, logits, self._round.evaluation.warm)

    def _following(self, inner: SoftRound) -> SoftRound:
        self._count_round()
        return inner.following()

    def _unsettled(self, inner: SoftRound, decrease: float) -> bool:
        return not inner.residual <= max(0.1 * decrease / self._steps, _SETTLED)

    def _errors(self, step: Floats) -> Floats:
        """The largest relative change of a log probability in a step, and of the gradient."""
        change = self._round.change + step @ self._round.advantages
        moved = np.max(np.abs(change) / (1 - self._round.log_policy))
        unmet = np.abs(self._open_gradient())
        # Under a budget of 0, a slack may keep shrinking long after λ can no longer change.
        frozen = self._tau * np.abs(step) < EPSILON * self.multipliers
        unmet[frozen & (unmet < EPSILON * self._usual)] = 0
        sizes = self._sizes() + self.tau_dual * self.multipliers
        return np.array([moved, (unmet / sizes).max(initial=0)])

    def _sizes(self) -> Floats:
        """The size of the terms that make up each slack."""
        sums: Floats = self._magnitudes[1:] @ np.abs(self._round.evaluation.occupancy)
        return sums + (np.abs(self.model.bounds) + 1e-300)

    def _gradient(self) -> Floats:
        slack = self._round.evaluation.slack + self._round.slack_change(self._round.change)
        return slack + self.tau_dual * self.multipliers

    def _open_gradient(self) -> Floats:
        """The gradient, without the parts that only push a multiplier below zero."""
        gradient = self._gradient()
        return np.where(self.multipliers > 0, gradient, np.minimum(gradient, 0))

    def _units(self) -> Floats:
        """For each constraint, the size of its advantages under the present policy."""
        felt = np.linalg.norm(self._round.covariance_root, axis=0) / math.sqrt(self._steps)
        return np.asarray(np.maximum(self._usual, felt))

    def _stiffness(self) -> float:
        """The root of the curvature that τ_λ adds."""
        return math.sqrt(self._tau) * math.sqrt(self.tau_dual)

    def _newton_step(self) -> tuple[Floats, float]:
        """The change of λ/τ, and the decrease of d/τ that it promises."""
        gradient = self._gradient()
        steepness = float(np.abs(self._open_gradient() / self._units()).max(initial=0))
        if steepness == 0:
            return np.zeros(len(gradient)), 0.0
        step = self._share * self._step(gradient, np.full(len(gradient), steepness / self._radius))
        curved = np.append(self._round.covariance_root @ step, self._stiffness() * step)
        return step, -float(gradient @ step + curved @ curved / 2)

    def _step(self, gradient: Floats, damping: Floats) -> Floats:
        units = self._units()
        root = self._round.covariance_root / units
        floor = 50 * EPSILON * np.abs(root).max(axis=0, initial=_TINY)
        diagonal = np.hypot(self._stiffness() / units, np.sqrt(damping) + floor)
        # A price that holds down a huge cost falls by stages, since that cost wakes up at once.
        holding = (self._largest > _HUGE * units) & (self.multipliers * self._largest > self._tau)
        fall = self.multipliers / self._tau * np.where(holding, 1 - 1 / _HUGE, 1.0)
        lowest = np.maximum(-fall * units, -1e150)
        move = bounded_newton_step(np.vstack([root, np.diag(diagonal)]), gradient / units, lowest)
        return np.asarray(move / units)

    def _try(self, step: Floats, decrease: float) -> bool:
        """Take the step if the dual falls, and adjust the radius to how well it was foreseen."""
        current = self._round
        trial = self._solved(current.logits + step @ current.advantages)
        penalty = self.tau_dual * (self.multipliers + self._tau * step / 2)
        rise = float(step @ (current.evaluation.slack + penalty)) + trial.gain
        doubt = (current.residual + _SETTLED) * self._steps
        doubt += self._noise * float(np.abs(step) @ self._sizes())
        while rise <= doubt - _POOR * decrease and self._unsettled(trial, decrease):
            trial = self._following(trial)
            rise += trial.gain
        length = float(np.abs(step * self._units()).max(initial=0))
        if not rise <= doubt - _POOR * decrease:
            self._share /= 2 if self._refused else 1
            self._radius, self._refused = max(min(self._radius, length) / 4, _LEAST_RADIUS), True
            return False
        self._share, self._refused = min(1.0, 2 * self._share), False
        if rise > doubt - _GOOD * decrease:
            # Steps that keep their length can cross a narrow valley back and forth for ever.
            self._radius = max(min(self._radius, length) / 2, _LEAST_RADIUS)
        else:
            self._radius = max(self._radius, min(4 * self._radius, 100 * length + _HUGE))
        self._move(step, trial)
        return True

    def _move(self, step: Floats, arrival: SoftRound) -> None:
        moved = self.multipliers + self._tau * step
        self.multipliers = np.where(moved > 4 * EPSILON * self.multipliers, moved, 0.0)
        before, self._round = self._round, arrival
        if min(before.logits.min(), arrival.logits.min()) < -(_HUGE**2):
            self._refresh()

    def _refresh(self) -> bool:
        """Check the logits against the rewards, and rebuild them if larger numbers on the way have
        blurred them. Otherwise they stay, since at a small τ they are the more exact."""
        last, process = self._round, self.model.process
        terms = np.append(1.0, self.multipliers) @ self._magnitudes / self._tau + 1
        values = np.abs(last.evaluation.values(terms))
        terms += process.ahead(values) + process.pairs.spread(values)
        rebuilt = last.logits_from(self._reward())
        if (
            np.abs(rebuilt - last.logits) <= _BLURRED * self._noise * (terms - last.log_policy)
        ).all():
            return False
        self._round = self._solved(rebuilt)
        return True
