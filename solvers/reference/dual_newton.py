"""The regularised saddle, by Newton's method on the dual function.

    minimise over λ ≥ 0    d(λ) = max over π of V_r + λ·V_g + τH + τ_λ|λ|²/2
    gradient               V_g + τ_λλ
    Hessian                M/τ + τ_λI,   M = Σ w(s) π(a|s) adv_g adv_gᵀ

V_g holds the constraints' slacks and adv_g their advantages. H is the policy's entropy, w its
visits, τ the temperature, and τ_λ is `tau_dual`.

Steps are in units of τ, within a trust region. The maximum over π comes from soft policy iteration,
and is only as exact as the next step needs. At a small τ the dual is almost piecewise linear, so
the search starts from a τ at which the dual is smooth, and lowers τ in stages.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from rlx.solvers.problem.model import Model
from rlx.solvers.reference.exact import optimum
from rlx.solvers.reference.soft_columns import mixed_saddle
from rlx.solvers.reference.soft_policy_iteration import SoftRound
from rlx.solvers.reference.truncation import near_start
from rlx.solvers.support.arrays import EPSILON, Floats, typical_sizes
from rlx.solvers.support.errors import RlxError, Uncertified

_FIRST_RADIUS = 30.0
"""The first step changes log probabilities by about this much at most."""
_REWARDS_IN_TAU = 30
"""The first τ is the range of the rewards over this, which leaves the dual smooth."""
_LEAST_RADIUS = 1e-12
"""A smaller step is lost in rounding."""
_POOR_STEP, _GOOD_STEP = 0.2, 0.7
"""Shares of the predicted decrease: below the first a step is refused, and above the second the
trust region grows."""
_INTERMEDIATE_GAP = 1e-3
"""How near d/τ must be to its minimum before τ falls further."""
_MOST_TAU_FACTOR = 1e6
"""The most by which τ falls at once, after several easy stages."""
_ZERO_RESIDUAL = 1e-13
"""A soft Bellman residual that counts as 0."""
_ROUNDING_CHANGE = 1e-7
"""A relative change of log probabilities that rounding in λ alone can cause."""
_OTHER_SCALE = 1e3
"""A number this many times another is of a different scale."""
_MOST_LOGIT_NOISES = 30
"""Logits that are off by this many times the noise are rebuilt."""
_LEAST_CURVATURE = 1e-130
"""Keeps the Newton system non-singular where the Hessian is 0. Its square does not underflow."""


class _Schedule(NamedTuple):
    """How one attempt lowers τ to the value that was asked for."""

    multipliers: Floats
    first_tau: float
    """Where the search starts."""
    factor: float = 8
    """The least by which τ falls at a time."""
    most_rounds: int = 700
    """Rounds of soft policy iteration at one τ. A few are typical, but 230 where a multiplier must
    outweigh a cost of 1e100."""


class _OutOfRounds(Exception):
    """A schedule has used up its rounds."""


_FAILURES = (_OutOfRounds, Uncertified, np.linalg.LinAlgError)


def minimise_dual(model: Model, tau: float, tau_dual: float) -> tuple[SoftRound, Floats]:
    """The policy and the multipliers of the saddle, which meet its conditions to rounding."""
    for attempt, schedule in enumerate(_schedules(model, tau, tau_dual)):
        with suppress(*_FAILURES), np.errstate(all="ignore"):
            return _NewtonSearch(model, tau_dual, max(tau, schedule.first_tau), schedule).down_to(
                tau
            )
        if attempt == 0 and model.criterion.is_rate:
            with suppress(*_FAILURES), np.errstate(all="ignore"):
                return mixed_saddle(model, tau, tau_dual, optimum(model).multipliers)
    raise Uncertified(
        f"The saddle at tau = {tau:g} and tau_dual = {tau_dual:g} could not be certified: it is "
        "beyond double precision for this model. Try larger values."
    )


def _schedules(model: Model, tau: float, tau_dual: float) -> Iterator[_Schedule]:
    """The attempts to make, the quickest first.

    The dual is usually smooth at a τ near the size of a reward. Where one action decides the whole
    future, it is smooth only at a τ near the size of a value, and τ has to fall more slowly.
    """
    if near := near_start(model):
        with suppress(RlxError):
            yield _Schedule(minimise_dual(near, tau, tau_dual)[1], 0.0)
    best, zero_prices = optimum(model), np.zeros(len(model.constraints))
    sizes, is_discounted = model.absolute_rows[0], model.process.mixtures_are_stationary
    if not is_discounted and best.mixture.has_cycles:
        yield _Schedule(best.multipliers, 0.0)  # At lower prices, a cycle would pay for ever.
    spread = float(np.ptp(model.reward) if is_discounted else sizes.max())
    if spread > (typical := _OTHER_SCALE * float(typical_sizes(sizes[None])[0])):
        # A huge penalty that the optimum avoids need not set the first τ.
        earned_per_step = sizes @ best.mixture.occupancy / max(1.0, best.visits.sum())
        yield _Schedule(
            zero_prices, min(spread, max(typical, _OTHER_SCALE * earned_per_step)) / _REWARDS_IN_TAU
        )
    yield _Schedule(zero_prices, spread / _REWARDS_IN_TAU)
    yield _Schedule(best.multipliers, 0.0)
    steps = model.criterion.total_weight if is_discounted else 30 * model.dynamics.state_count
    yield _Schedule(zero_prices, spread * steps, 2, 3000)


class _NewtonSearch:
    """One attempt. It holds the multipliers, and the soft best response to them."""

    def __init__(self, model: Model, tau_dual: float, tau: float, schedule: _Schedule) -> None:
        self.model, self.tau_dual = model, tau_dual
        self.multipliers = schedule.multipliers
        self._tau, self._schedule = tau, schedule
        self._magnitudes = model.process.per_step(model.absolute_rows)
        self._typical = typical_sizes(model.absolute_rows[1:])
        self._largest = model.absolute_rows[1:].max(axis=1)
        self._entropy_offset = model.problem.entropy_signal(0 * model.problem.reward)
        """What the entropy adds to the logits beside −log π."""
        self._round = SoftRound(model, self._reward())
        self._refused = False
        self._step_share = 1.0
        """The share of the Newton step that is taken. An action with a huge cost and a negligible
        probability adds no curvature, so the radius alone may let it become likely in one step."""
        self._radius, self._rounds = _FIRST_RADIUS, 0

    def down_to(self, tau: float) -> tuple[SoftRound, Floats]:
        factor = self._schedule.factor
        while self._tau > tau:
            self._minimise(_INTERMEDIATE_GAP)
            factor = (
                min(factor**2, _MOST_TAU_FACTOR) if self._rounds <= 1 else self._schedule.factor
            )
            self._lower_tau(max(tau, self._tau / factor))
        self._minimise(0.0)
        return self._round, self.multipliers

    def _reward(self) -> Floats:
        return (
            self.model.problem.lagrangian_reward(self.multipliers) / self._tau
            + self._entropy_offset
        )

    def _lower_tau(self, tau: float) -> None:
        """Lowers τ, and moves λ so that the slacks stay the same to first order."""
        last, growth = self._round, self._tau / tau - 1
        logit_change = growth * last.evaluation.advantage(last.logits - self._entropy_offset)
        self._tau, self._radius, self._rounds = tau, _FIRST_RADIUS, 0
        priced = self.multipliers > 0
        step = self._damped_step(
            last.slack_change(logit_change) * priced,
            np.where(priced, _LEAST_RADIUS, 1 / _LEAST_CURVATURE),
        )
        self._move(
            step,
            self._round_from(last.logits + logit_change + step @ last.advantages),
        )

    def _minimise(self, tolerance: float) -> None:
        """Step until d/τ is within `tolerance` of its minimum, or rounding stops it."""
        previous = np.full(2, math.inf)
        while True:  # Every pass counts a round, and rounds are bounded.
            step, decrease = self._newton_step()
            if self._needs_more_rounds(self._round, max(decrease, tolerance)):
                self._round = self._following(self._round)
                continue
            errors = policy_change, gradient_error = self._convergence_errors(step)
            if decrease < tolerance and gradient_error < 0.5:
                if not self._rebuild_logits():
                    return
                continue
            improving = (errors < previous / 2) & (errors > 8 * EPSILON)
            # A policy that still moves is final only if rounding alone drives it.
            is_stationary = gradient_error < self._noise * (
                30 if policy_change < _ROUNDING_CHANGE else 1
            )
            if (
                is_stationary
                and (policy_change < _ROUNDING_CHANGE or self._round.residual < _ZERO_RESIDUAL / 10)
                and not improving.any()
            ):
                if not self._rebuild_logits():
                    return
            elif self._try_step(step, decrease):
                previous = np.minimum(errors, 2 * previous)

    @property
    def _total_visits(self) -> float:
        """The total of the visits, which is how many steps' errors add up in a value."""
        return max(1.0, float(self._round.evaluation.visits.sum()))

    @property
    def _noise(self) -> float:
        return self.model.process.noise + 4 * EPSILON * self._total_visits

    def _count_round(self) -> None:
        self._rounds += 1
        if self._rounds > self._schedule.most_rounds or not math.isfinite(self._round.residual):
            raise _OutOfRounds

    def _round_from(self, logits: Floats) -> SoftRound:
        self._count_round()
        return SoftRound(self.model, logits, self._round.evaluation.warm)

    def _following(self, inner: SoftRound) -> SoftRound:
        self._count_round()
        return inner.following()

    def _needs_more_rounds(self, inner: SoftRound, decrease: float) -> bool:
        return not inner.residual <= max(0.1 * decrease / self._total_visits, _ZERO_RESIDUAL)

    def _convergence_errors(self, step: Floats) -> Floats:
        """The largest relative change that `step` makes to a log probability, and the largest
        relative entry of the projected gradient."""
        change = self._round.change + step @ self._round.advantages
        policy_change = np.max(np.abs(change) / (1 - self._round.log_policy))
        gradient_error = np.abs(self._projected_gradient())
        # Under a budget of 0, a slack may keep shrinking long after λ can no longer change.
        is_fixed = self._tau * np.abs(step) < EPSILON * self.multipliers
        gradient_error[is_fixed & (gradient_error < EPSILON * self._typical)] = 0
        sizes = self._slack_sizes() + self.tau_dual * self.multipliers
        return np.array([policy_change, (gradient_error / sizes).max(initial=0)])

    def _slack_sizes(self) -> Floats:
        """The size of the terms that make up each slack."""
        sums: Floats = self._magnitudes[1:] @ np.abs(self._round.evaluation.occupancy)
        return sums + (np.abs(self.model.bounds) + 1e-300)

    def _gradient(self) -> Floats:
        slack = self._round.evaluation.slack + self._round.slack_change(self._round.change)
        return slack + self.tau_dual * self.multipliers

    def _projected_gradient(self) -> Floats:
        """The gradient, without the parts that only push a multiplier below zero."""
        gradient = self._gradient()
        return np.where(self.multipliers > 0, gradient, np.minimum(gradient, 0))

    def _units(self) -> Floats:
        """For each constraint, the size of its advantages under the present policy."""
        spread = np.linalg.norm(self._round.covariance_root, axis=0) / math.sqrt(self._total_visits)
        return np.asarray(np.maximum(self._typical, spread))

    def _penalty_root(self) -> float:
        """√(τ·τ_λ): the square root of the curvature that the penalty on λ adds."""
        return math.sqrt(self._tau) * math.sqrt(self.tau_dual)

    def _newton_step(self) -> tuple[Floats, float]:
        """The change of λ/τ, and the decrease of d/τ that the quadratic model predicts."""
        gradient = self._gradient()
        steepness = float(np.abs(self._projected_gradient() / self._units()).max(initial=0))
        if steepness == 0:
            return np.zeros(len(gradient)), 0.0
        step = self._step_share * self._damped_step(
            gradient, np.full(len(gradient), steepness / self._radius)
        )
        curved = np.append(self._round.covariance_root @ step, self._penalty_root() * step)
        return step, -float(gradient @ step + curved @ curved / 2)

    def _damped_step(self, gradient: Floats, damping: Floats) -> Floats:
        """The Newton step for λ/τ that keeps λ ≥ 0. `damping` adds to the Hessian's diagonal."""
        units = self._units()
        root = self._round.covariance_root / units
        floor = 50 * EPSILON * np.abs(root).max(axis=0, initial=_LEAST_CURVATURE)
        diagonal = np.hypot(self._penalty_root() / units, np.sqrt(damping) + floor)
        # A multiplier that keeps the policy off a huge cost falls in stages, since at 0 the policy
        # would incur that cost.
        deters = (self._largest > _OTHER_SCALE * units) & (
            self.multipliers * self._largest > self._tau
        )
        fall = self.multipliers / self._tau * np.where(deters, 1 - 1 / _OTHER_SCALE, 1.0)
        lowest = np.maximum(-fall * units, -1e150)
        move = _bounded_newton_step(np.vstack([root, np.diag(diagonal)]), gradient / units, lowest)
        return np.asarray(move / units)

    def _try_step(self, step: Floats, decrease: float) -> bool:
        """Takes the step if the dual falls enough, and returns whether it did. The trust radius
        follows how the actual decrease compares with the predicted `decrease`."""
        current = self._round
        trial = self._round_from(current.logits + step @ current.advantages)
        penalty = self.tau_dual * (self.multipliers + self._tau * step / 2)
        dual_change = float(step @ (current.evaluation.slack + penalty)) + trial.value_increase
        tolerance = (current.residual + _ZERO_RESIDUAL) * self._total_visits
        tolerance += self._noise * float(np.abs(step) @ self._slack_sizes())
        while dual_change <= tolerance - _POOR_STEP * decrease and self._needs_more_rounds(
            trial, decrease
        ):
            trial = self._following(trial)
            dual_change += trial.value_increase
        length = float(np.abs(step * self._units()).max(initial=0))
        if not dual_change <= tolerance - _POOR_STEP * decrease:
            self._step_share /= 2 if self._refused else 1
            self._radius, self._refused = max(min(self._radius, length) / 4, _LEAST_RADIUS), True
            return False
        self._step_share, self._refused = min(1.0, 2 * self._step_share), False
        if dual_change > tolerance - _GOOD_STEP * decrease:
            # Steps that keep their length can cross a narrow valley back and forth for ever.
            self._radius = max(min(self._radius, length) / 2, _LEAST_RADIUS)
        else:
            self._radius = max(self._radius, min(4 * self._radius, 100 * length + _OTHER_SCALE))
        self._move(step, trial)
        return True

    def _move(self, step: Floats, arrival: SoftRound) -> None:
        moved = self.multipliers + self._tau * step
        self.multipliers = np.where(moved > 4 * EPSILON * self.multipliers, moved, 0.0)
        before, self._round = self._round, arrival
        if min(before.logits.min(), arrival.logits.min()) < -(_OTHER_SCALE**2):
            self._rebuild_logits()

    def _rebuild_logits(self) -> bool:
        """Finds the logits again from the rewards, if rounding in earlier steps has changed them.

        Returns whether it did. Otherwise the old logits stay: at a small τ they are more exact.
        """
        last, process = self._round, self.model.process
        terms = np.append(1.0, self.multipliers) @ self._magnitudes / self._tau + 1
        values = np.abs(last.evaluation.values(terms))
        terms += process.discounted_next_values(values) + process.pairs.spread(values)
        rebuilt = last.logits_from(self._reward())
        if (
            np.abs(rebuilt - last.logits)
            <= _MOST_LOGIT_NOISES * self._noise * (terms - last.log_policy)
        ).all():
            return False
        self._round = self._round_from(rebuilt)
        return True


def _bounded_newton_step(root: Floats, gradient: Floats, lowest: Floats) -> Floats:
    """Minimise gradient·x + |root·x|²/2 over x ≥ lowest, by an active set.

    `root` has independent columns, and `lowest` is at most 0. Forming the Hessian rootᵀ·root would
    lose the slight curvature that settles the multipliers of redundant constraints.
    """
    step = np.zeros(len(gradient))
    free = (lowest < 0) | (gradient < 0)
    for _ in range(10 * len(gradient)):
        target = np.where(free, 0.0, lowest)
        slope = gradient + (root @ target) @ root
        upper = np.asarray(np.linalg.qr(root[:, free], mode="r"))
        target[free] = -np.linalg.solve(upper, np.linalg.solve(upper.T, slope[free]))
        crossing = np.flatnonzero(target < lowest)
        if len(crossing):
            shares = (lowest - step)[crossing] / (target - step)[crossing]
            step = np.maximum(step + shares.min() * (target - step), lowest)
            free[crossing[shares.argmin()]] = False
            continue
        step = target
        held_slope = np.where(free, 0.0, gradient + (root @ step) @ root)
        if held_slope.min() >= 0:
            break
        free[held_slope.argmin()] = True
    return step
