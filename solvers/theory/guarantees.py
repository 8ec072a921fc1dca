"""What the theory guarantees for a run of RPG-PD, and which assumptions the run breaks.

The notation (Φ, K, H, π*, λ*) is that of proof.py. ξ is the Slater margin, the largest slack that
one policy can have in all constraints, and A is the largest number of actions in a state.
"""

import math
from dataclasses import dataclass

import numpy as np

from rlx.solvers.metrics.block import Block
from rlx.solvers.metrics.gaps import gaps_of
from rlx.solvers.problem.model import Model
from rlx.solvers.reference import slater_margin
from rlx.solvers.running.loop import Step
from rlx.solvers.running.metric import Metric
from rlx.solvers.running.phase import Phase
from rlx.solvers.support.arrays import Floats
from rlx.solvers.theory.proof import entropy, is_covered


@dataclass(frozen=True)
class Theorem:
    """The published bound Φ_t ≤ e^(−ητt) Φ_0 + (η/τ) max(C², C′²).

    C = (1 + 1/((1−γ)ξ) + τ log A)/(1−γ) bounds the policy's gradient Q, and C′ = (1 + τ/ξ)/(1−γ)
    bounds the gradient of λ. The published proof bounds −log π by log A, which holds only for the
    mean over actions. Lemma 11 of arXiv:2303.02738 repairs that step.
    """

    q_bound: float
    """The constant C."""
    floor: float
    """The second term of the bound, which never shrinks."""
    rate: float
    """ητ."""
    broken: tuple[str, ...]
    """The assumptions that do not hold."""

    def bound(self, steps: int, first_phi: float) -> float:
        return math.exp(-self.rate * steps) * first_phi + self.floor


def theorem(phase: Phase) -> Theorem | None:
    """The theorem's constants for this run; None without a discount, which they need."""
    model, p = phase.model, phase.settings
    if not model.criterion.is_plain_discount or model.timing.takes_time:
        return None
    horizon, margin = model.criterion.total_weight, slater_margin(model)
    over_margin = 1 / margin if margin > 0 else math.inf
    q_bound = (1 + horizon * over_margin + p.tau * math.log(model.dynamics.pairs.widest)) * horizon
    largest = max(q_bound, (1 + p.tau * over_margin) * horizon)
    assumptions = {
        "r is not within [0, 1]": model.reward.min() < 0 or model.reward.max() > 1,
        "g is not within [−1, 1]": np.abs(model.problem.margins).max(initial=0) > 1 + 1e-12,
        "no policy has slack to spare (ξ = 0)": margin <= 0,
        "η_λ differs from η": np.any(p.eta_dual != p.eta),
        "τ_λ differs from τ": p.tau_dual != p.tau,
        "ητ exceeds 1": p.eta * p.tau > 1,
    }
    broken = tuple(text for text, fails in assumptions.items() if fails)
    return Theorem(q_bound, p.eta / p.tau * largest * largest, p.eta * p.tau, broken)


def _bound(block: Block) -> Floats:
    """The theorem's bound on Φ at each step. It starts afresh with each phase."""
    phase, first = block.phase, block.steps[0]
    if not is_covered(phase) or (guarantee := theorem(phase)) is None:
        return block["t"] * np.nan
    phi = block.before.get("first_phi", np.nan)
    if first.loop.t == phase.start:
        gaps = gaps_of(phase)
        phi = gaps.kl(first.truth.log_policy) + gaps.lambda_gap(first.truth.multipliers)
    block.sums["first_phi"] = np.full(len(block.steps) + 1, phi)
    return np.array([guarantee.bound(t - phase.start, float(phi)) for t in block["t"].tolist()])


BOUND = Metric("bound", "The theorem's bound", _bound, log=True, batched=False)


@np.errstate(all="ignore")
def largest_q(phase: Phase, step: Step) -> float:
    """max |Q| of r + λ·g − τ log π, which the theorem assumes to be at most C."""
    state = step.loop.state
    signal = (
        phase.model.problem.lagrangian_reward(state.multipliers)
        - phase.settings.tau * state.log_policy
    )
    return float(np.abs(step.fresh().q(signal)).max())


def has_value_bounds(model: Model) -> bool:
    """Whether the range of a signal bounds its Q. Not so for a total or average reward."""
    return model.criterion.has_bounded_episodes and not model.timing.takes_time


def regularisation_term(phase: Phase) -> Floats:
    """Bounds on the error due to τ: the saddle's loss in value, then each of its violations.

    The first is τH(π*), and the others are τ_λλ*.
    """
    saddle, p = gaps_of(phase).saddle, phase.settings
    return np.append(p.tau * saddle.entropy, p.tau_dual * saddle.multipliers)


@np.errstate(all="ignore")
def stopping_term(phase: Phase, kl: Floats) -> Floats:
    """Bounds on the error due to stopping early: |V_f(π) − V_f(π*)| for f = r and then each g.

    Given the KL gap K, Pinsker's inequality yields e(f) = (max f − min f)·T·√(K·T/2), where T is
    the effective horizon, such as 1/(1−γ).
    """
    horizon = phase.model.criterion.total_weight
    distance = np.sqrt(np.maximum(kl, 0) * horizon / 2)
    return np.asarray(
        np.multiply.outer(distance, np.ptp(phase.model.problem.objectives, axis=1) * horizon)
    )


@np.errstate(all="ignore")
def sandwich(phase: Phase, step: Step) -> tuple[float, float, float]:
    """The three sides of the saddle-point inequality at this step's (π, λ).

        V_{r+λ*·g}(π) − τH(π*) ≤ V_{r+λ*·g}(π*) ≤ V_{r+λ·g}(π*) + τ_λ|λ|²/2

    The left side also gets τH(π) if that is negative, as it is under the total-reward criterion.
    """
    saddle, p, multipliers = gaps_of(phase).saddle, phase.settings, step.loop.state.multipliers
    at = step.truth
    negative_entropy = min(entropy(phase.model.problem, at.occupancy, at.log_policy), 0.0)
    return (
        float(at.value + saddle.multipliers @ at.slack)
        - p.tau * (saddle.entropy - negative_entropy),
        saddle.value + float(saddle.multipliers @ saddle.slack),
        saddle.value + float(multipliers @ (saddle.slack + p.tau_dual * multipliers / 2)),
    )


def theory_schedule(epsilon: float) -> tuple[float, float, float]:
    """The orders of τ, η and t at which the theorem reaches an error of ε."""
    return epsilon**2, epsilon**4, epsilon**-6 * math.log(1 / epsilon) ** 2
