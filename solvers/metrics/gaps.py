"""How far an iterate (π, λ) is from its reference point (π*, λ*).

The reference is the regularised saddle, or the optimum if τ = 0. w* is the state visits of π*.
"""

from collections.abc import Callable

import numpy as np

from rlx.solvers.methods.method import Regularisation
from rlx.solvers.metrics.block import Block
from rlx.solvers.problem.model import Model
from rlx.solvers.reference import Optimum, Saddle, optimum, saddle
from rlx.solvers.running.phase import Phase
from rlx.solvers.support.arrays import Floats, stacked
from rlx.solvers.support.cache import per_model

_NEGLIGIBLE = 1e-150
"""A probability whose square would underflow."""


class Gaps:
    """The KL gap K = Σ_s w*(s) KL(π*‖π) and the λ gap D = |λ − λ*|²/2, for any leading axes."""

    def __init__(self, model: Model, reference: Saddle | Optimum) -> None:
        self.reference = reference
        self.visits = model.problem.pairs.spread(np.maximum(reference.visits, 0.0))
        """w* at each pair."""
        visited, used = self.visits > _NEGLIGIBLE, reference.policy > _NEGLIGIBLE
        self._support = None if (visited & used).all() else np.flatnonzero(visited & used)
        self._unused = np.flatnonzero(visited & ~used)
        self._weight = self._on_support(self.visits * reference.policy)
        self._large_kl = 1e-4 * self._weight.sum()
        """Above this K the plain formula is accurate enough, and saves the exponentials."""
        self._log_policy = (
            self._on_support(reference.log_policy)
            if isinstance(reference, Saddle)
            else np.log(self._on_support(reference.policy))
        )

    @property
    def saddle(self) -> Saddle:
        """The reference of a regularised run."""
        assert isinstance(self.reference, Saddle)
        return self.reference

    def kl(self, log_policy: Floats) -> Floats:
        excess = self._on_support(log_policy) - self._log_policy
        plain: Floats = -np.vecdot(excess, self._weight)
        is_large = plain > self._large_kl
        return (
            plain
            if is_large.all()
            else np.where(is_large, plain, self._small_kl(log_policy, excess))[()]
        )

    def _small_kl(self, log_policy: Floats, excess: Floats) -> Floats:
        # With x = log π − log π*, KL = Σ π*(e^x − 1 − x). No term is negative, so none cancel.
        terms = np.expm1(excess)
        terms -= excess
        total: Floats = np.vecdot(terms, self._weight)
        if len(self._unused):
            stray = np.exp(log_policy.take(self._unused, axis=-1))
            total = total + np.vecdot(stray, self.visits[self._unused])
        return total

    def lambda_gap(self, multipliers: Floats) -> Floats:
        offset = multipliers - self.reference.multipliers
        return np.asarray(np.vecdot(offset, offset) / 2)

    def _on_support(self, per_pair: Floats) -> Floats:
        return per_pair if self._support is None else per_pair.take(self._support, axis=-1)


def gaps_of(phase: Phase) -> Gaps:
    """The gaps to the reference point of this phase."""
    return _gaps(phase.model, phase.regularisation)


@per_model
def _gaps(model: Model, weights: Regularisation) -> Gaps:
    return Gaps(model, saddle(model, *weights) if weights.tau > 0 else optimum(model))


def kl_gap(block: Block) -> Floats:
    kl = np.full(block["t"].shape, np.nan)
    if len(kept := np.arange(len(kl))[block.measured]):
        log_policy = stacked([block.iterates[index].log_policy for index in kept])
        kl[kept] = _by_reference(block, Gaps.kl, log_policy)
    return kl


def lambda_gap(block: Block) -> Floats:
    gap = np.full(block["t"].shape, np.nan)
    if len(multipliers := block["lambda"][block.measured]):
        gap[block.measured] = _by_reference(block, Gaps.lambda_gap, multipliers)
    return gap


def _by_reference(block: Block, gap: Callable[[Gaps, Floats], Floats], points: Floats) -> Floats:
    """The gap of each point, from the reference point of its own run."""
    phase, weights = block.phase, block.references
    if len(set(weights)) == 1:
        return gap(_gaps(phase.model, weights[0]), points)
    return np.stack([gap(_gaps(phase.model, w), points[:, i]) for i, w in enumerate(weights)], 1)
