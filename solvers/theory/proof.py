"""The convergence proof of RPG-PD as two identities that every step satisfies."""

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


def is_covered(phase: Phase) -> bool:
    """Whether the identities describe this run."""
    plain = phase.config.iterate == "last" and phase.config.is_exact
    return plain and "proof" in phase.config.method.diagnostics and phase.regularisation.tau > 0


def entropy(problem: Problem, occupancy: Floats, log_policy: Floats) -> float:
    """H(π), the total of the policy's surprise."""
    return float(occupancy @ np.where(occupancy > 0, problem.surprise(log_policy), 0.0))


@dataclass(frozen=True)
class Identity:
    """step · term = contracted − following + error − clipped."""

    term: float
    scaled_term: float
    contracted: float
    following: float
    error: float
    clipped: float = 0.0

    @property
    def residual(self) -> float:
        return self.scaled_term - (self.contracted - self.following + self.error - self.clipped)


@np.errstate(all="ignore")
def identities(phase: Phase, step: Step) -> tuple[Identity, Identity]:
    """Terms (i) and (ii) of the duality gap, from the Lagrangian itself, against the gaps."""
    p, gaps, at = phase.settings, gaps_of(phase), step.truth
    now, following = step.loop.state, step.following.state
    saddle, multipliers = gaps.saddle, now.multipliers
    policy_term = (
        saddle.value
        - float(at.value)
        + float(multipliers @ (saddle.slack - at.slack))
        + p.tau * (saddle.entropy - entropy(phase.model.problem, at.occupancy, now.log_policy))
    )
    primal = Identity(
        policy_term,
        p.eta * policy_term,
        (1 - p.eta * p.tau) * float(gaps.kl(now.log_policy)),
        float(gaps.kl(following.log_policy)),
        float(_policy_error(phase, [step])[0]),
    )
    offset, gradient = multipliers - saddle.multipliers, at.slack + p.tau_dual * multipliers
    dual_terms = offset * (at.slack + p.tau_dual * (multipliers + saddle.multipliers) / 2)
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
    p = phase.settings
    return is_covered(phase) and max(p.eta * p.tau, np.max(p.eta_dual) * p.tau_dual) <= 1


def _envelope(block: Block) -> Floats:
    """The measured envelope B ≥ Φ at each step.

    With one step size B ← (1 − ητ)B + E_π + E_λ. With several, the identities add up to the
    duality gap only after each is divided by its step, so each gap and error is weighted by the
    largest step over its own. B starts afresh with each phase.
    """
    phase, steps, p = block.phase, block.steps, block.phase.settings
    if not has_envelope(phase):
        return np.full(len(steps), np.nan)
    largest = max(p.eta, np.max(p.eta_dual))
    kept = 1 - min(p.eta * p.tau, np.min(p.eta_dual) * p.tau_dual)
    bounds = [float(block.before.get("envelope", np.nan))]
    if steps[0].loop.t == phase.start:
        gaps, first = gaps_of(phase), steps[0].truth
        kl, offset = gaps.kl(first.log_policy), first.multipliers - gaps.reference.multipliers
        bounds = [largest * float(kl / p.eta + (offset**2 / p.eta_dual).sum() / 2)]
    gradient = block["slack"] + p.tau_dual * block["lambda"]
    errors = _policy_error(phase, steps) / p.eta + (p.eta_dual * gradient**2).sum(axis=1) / 2
    for error in (largest * errors).tolist():
        bounds.append(float(kept) * bounds[-1] + error)
    block.sums["envelope"] = np.array(bounds)
    return block.sums["envelope"][:-1]


ENVELOPE = Metric("envelope", "Measured envelope", _envelope, log=True, batched=False)


def _policy_error(phase: Phase, steps: Sequence[Step]) -> Floats:
    """E_π = Σ_s w*(s) KL(π_t ‖ π_{t+1}), as a sum of positive terms."""
    policy = stacked([step.truth.policy for step in steps])
    following = stacked([step.following.state.log_policy for step in steps])
    move = following - stacked([step.loop.state.log_policy for step in steps])
    terms = policy * (np.expm1(np.minimum(move, 300)) - move)
    if (vast := move > 300).any():
        terms[vast] = np.exp(following[vast])
    return np.asarray(np.vecdot(terms, gaps_of(phase).visits))
