"""The convergence proof of RPG-PD as two identities that every step satisfies.

The regularised Lagrangian L(π, λ) = V_r + λ·V_g + τH(π) + τ_λ|λ|²/2 has the saddle point (π*, λ*).
V_g is the slack, H the entropy, and w* the state visits of π*. η and η_λ are the step sizes of π
and λ. The distance of step t from the saddle is the potential Φ_t = K_t + D_t, with

    K_t = Σ_s w*(s) KL(π* ‖ π_t)        D_t = |λ_t − λ*|²/2

The duality gap L(π*, λ_t) − L(π_t, λ*) ≥ 0 is the sum of a policy term (i) and a dual term (ii):

    (i)  = L(π*, λ_t) − L(π_t, λ_t)     η·(i)    = (1 − ητ)K_t − K_{t+1} + E_π
    (ii) = L(π_t, λ_t) − L(π_t, λ*)     η_λ·(ii) = (1 − η_λτ_λ)D_t − D_{t+1} + E_λ − c

The identities are on the right. E_π = Σ_s w*(s) KL(π_t ‖ π_{t+1}) and E_λ = |η_λ(V_g + τ_λλ_t)|²/2
are the errors of a finite step, and c ≥ 0 is how much the clipping of λ lowered D_{t+1}. So with
one step size and one τ, each step multiplies Φ by at most 1 − ητ and then adds at most E_π + E_λ.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rlx.solvers.metrics.block import Block
from rlx.solvers.metrics.gaps import gaps_of
from rlx.solvers.problem.problem import Problem
from rlx.solvers.running.loop import Step
from rlx.solvers.running.metric import Metric
from rlx.solvers.running.phase import Phase
from rlx.solvers.support.arrays import Floats, stacked

_LARGEST_EXPONENT = 300
"""Above this x, e^x may overflow, and π_t·(e^x − 1 − x) equals π_{t+1} up to rounding."""


def is_covered(phase: Phase) -> bool:
    """Whether the identities apply: to RPG-PD's last iterate, with exact Q and τ > 0."""
    plain = phase.config.iterate == "last" and phase.config.is_exact
    return plain and "proof" in phase.config.method.diagnostics and phase.regularisation.tau > 0


def entropy(problem: Problem, occupancy: Floats, log_policy: Floats) -> float:
    """H(π): the policy's expected total of −log π, as `Problem.entropy_signal` defines that
    signal."""
    return float(occupancy @ np.where(occupancy > 0, problem.entropy_signal(log_policy), 0.0))


@dataclass(frozen=True)
class Identity:
    """The numbers in one identity: scaled_term = contracted − following + error − clipped."""

    term: float
    """Term (i) or (ii) of the duality gap."""
    scaled_term: float
    """The term times its step size."""
    contracted: float
    """(1 − ητ)K_t, or (1 − η_λτ_λ)D_t."""
    following: float
    """K_{t+1}, or D_{t+1}."""
    error: float
    """E_π, or E_λ."""
    clipped: float = 0.0
    """c, which only the dual identity has."""

    @property
    def residual(self) -> float:
        """The left side minus the right side, which is 0 up to rounding."""
        return self.scaled_term - (self.contracted - self.following + self.error - self.clipped)


@np.errstate(all="ignore")
def identities(phase: Phase, step: Step) -> tuple[Identity, Identity]:
    """The policy's identity and the dual identity at this step.

    The left sides are computed from the Lagrangian and the right sides from K and D, so that their
    agreement is a real check.
    """
    p, gaps, exact = phase.settings, gaps_of(phase), step.truth
    now, following = step.loop.state, step.following.state
    saddle, multipliers = gaps.saddle, now.multipliers
    policy_term = (
        saddle.value
        - float(exact.value)
        + float(multipliers @ (saddle.slack - exact.slack))
        + p.tau * (saddle.entropy - entropy(phase.model.problem, exact.occupancy, now.log_policy))
    )
    primal = Identity(
        policy_term,
        p.eta * policy_term,
        (1 - p.eta * p.tau) * float(gaps.kl(now.log_policy)),
        float(gaps.kl(following.log_policy)),
        float(_policy_error(phase, [step])[0]),
    )
    offset, gradient = multipliers - saddle.multipliers, exact.slack + p.tau_dual * multipliers
    dual_terms = offset * (exact.slack + p.tau_dual * (multipliers + saddle.multipliers) / 2)
    dual_following = float(gaps.lambda_gap(following.multipliers))
    dual = Identity(
        float(dual_terms.sum()),
        float((p.eta_dual * dual_terms).sum()),
        float(((1 - p.eta_dual * p.tau_dual) * offset**2).sum() / 2),
        dual_following,
        float(((p.eta_dual * gradient) ** 2).sum() / 2),
        float(gaps.lambda_gap(multipliers - p.eta_dual * gradient)) - dual_following,
    )
    return primal, dual


def has_envelope(phase: Phase) -> bool:
    """Whether the envelope bounds Φ, which needs 1 − ητ ≥ 0 and 1 − η_λτ_λ ≥ 0."""
    p = phase.settings
    return is_covered(phase) and max(p.eta * p.tau, np.max(p.eta_dual) * p.tau_dual) <= 1


def _envelope(block: Block) -> Floats:
    """The envelope B at each step: an upper bound on Φ from the run's measured errors.

    With one step size, B starts at Φ and B ← (1 − ητ)B + E_π + E_λ. With several, the identities
    add up to the duality gap only after each is divided by its step size. So K, D and the errors
    are each weighted by the largest step size divided by their own. B starts afresh with each
    phase.
    """
    phase, steps, p = block.phase, block.steps, block.phase.settings
    if not has_envelope(phase):
        return np.full(len(steps), np.nan)
    largest_step = max(p.eta, np.max(p.eta_dual))
    contraction = 1 - min(p.eta * p.tau, np.min(p.eta_dual) * p.tau_dual)
    bounds = [float(block.before.get("envelope", np.nan))]
    if steps[0].loop.t == phase.start:
        gaps, first = gaps_of(phase), steps[0].truth
        kl, offset = gaps.kl(first.log_policy), first.multipliers - gaps.reference.multipliers
        bounds = [largest_step * float(kl / p.eta + (offset**2 / p.eta_dual).sum() / 2)]
    gradient = block["slack"] + p.tau_dual * block["lambda"]
    errors = _policy_error(phase, steps) / p.eta + (p.eta_dual * gradient**2).sum(axis=1) / 2
    for error in (largest_step * errors).tolist():
        bounds.append(float(contraction) * bounds[-1] + error)
    block.sums["envelope"] = np.array(bounds)
    return block.sums["envelope"][:-1]


ENVELOPE = Metric("envelope", "Measured envelope", _envelope, log=True, batched=False)


def _policy_error(phase: Phase, steps: Sequence[Step]) -> Floats:
    """E_π for each step, summed from non-negative terms so that nothing cancels.

    With x = log π_{t+1} − log π_t, KL(π_t ‖ π_{t+1}) = Σ_a π_t·(e^x − 1 − x).
    """
    policy = stacked([step.truth.policy for step in steps])
    following = stacked([step.following.state.log_policy for step in steps])
    log_ratio = following - stacked([step.loop.state.log_policy for step in steps])
    terms = policy * (np.expm1(np.minimum(log_ratio, _LARGEST_EXPONENT)) - log_ratio)
    if (too_large := log_ratio > _LARGEST_EXPONENT).any():
        terms[too_large] = np.exp(following[too_large])
    return np.asarray(np.vecdot(terms, gaps_of(phase).visits))
