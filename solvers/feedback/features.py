"""Log-linear policies: the method's Q is replaced by its compatible fit with features φ.

θ minimises Σ w(s) π(a|s) [(φ(s,a) − φ̄(s))·θ − (Q(s,a) − Q̄(s))]², with bars for means under
π(·|s). The method receives Q̄ + (φ − φ̄)·θ. That differs from φ·θ by a constant in each state, so
adding it to log π keeps the policy log-linear, and is the natural gradient in that class. Under a
horizon each step has a θ of its own.
"""

from contextlib import suppress

import numpy as np

from rlx.solvers.feedback.observation import Observation
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import InputError
from rlx.solvers.support.progress import report
from rlx.solvers.support.segments import Segments

_LEAST_PIVOT = 1e-3
"""The least relative Cholesky pivot at which the normal equations are used. Their condition is
about its inverse square, so they keep about ten digits."""
_ROUNDING = 1e-24
"""A squared advantage below this share of the squared Q is no more than rounding."""


class Fitted(Observation):
    """An observation whose Q is the fit. Its other answers are those of the feedback."""

    def __init__(
        self,
        unfitted: Observation,
        pairs: Segments,
        features: Floats,
        first: Observation | None = None,
    ) -> None:
        """`features` has shape (features, pairs), for the `pairs` of one step.

        `first` is the step's own observation, which records the misfit of any later fit.
        """
        self._unfitted, self._first = unfitted, first
        self._step_pairs, self._features = pairs, features
        self.policy, self.pairs, self.streams = unfitted.policy, unfitted.pairs, unfitted.streams

    @property
    def _inner(self) -> Observation:
        return self._unfitted

    def _wrapped(self, inner: Observation) -> Observation:
        return Fitted(inner, self._step_pairs, self._features, self._first or self)

    def q(self, signal: Floats) -> Floats:
        q, pairs = self._unfitted.q(signal), self.pairs
        level = pairs.spread(pairs.sum(self.policy * q))
        advantage, weight = q - level, np.maximum(self.occupancy, 0.0)
        # One fit for each step of each run, which serves all signals of a stack.
        policies, weights = (
            each.reshape(-1, self._step_pairs.total) for each in (self.policy, weight)
        )
        targets = advantage.reshape(-1, *policies.shape).swapaxes(0, 1)
        fits = np.stack(list(map(self._fit, policies, weights, targets)), axis=1).reshape(q.shape)

        missed, whole, size = (np.vecdot(weight, x * x) for x in (advantage - fits, advantage, q))
        share = np.where(whole <= _ROUNDING * size, 0.0, missed / whole)
        (self._first or self).misfit = share.reshape(-1, *self.policy.shape[:-1]).max(axis=0)
        return level + fits

    def _fit(self, policy: Floats, weight: Floats, advantages: Floats) -> Floats:
        report("Fitting features")
        centred = self._features - self._step_pairs.spread(
            self._step_pairs.sum(self._features * policy)
        )
        root = np.sqrt(weight)
        targets = advantages * root
        if not np.isfinite(targets).all():
            return advantages + np.nan
        return _least_squares(centred * root, targets) @ centred

    def solve(self, reward: Floats | None = None, margins: Floats | None = None) -> Floats:
        return self.best_response(self.model.reward)

    def best_response(self, signal: Floats) -> Floats:
        raise InputError(
            "This method needs a best response, which is no log-linear policy. Choose another "
            "method, or give no features."
        )


def _least_squares(basis: Floats, targets: Floats) -> Floats:
    """For each row of `targets`, the shortest θ that brings θ·basis nearest to it."""
    gram = basis @ basis.T
    with suppress(np.linalg.LinAlgError):
        if (np.linalg.cholesky(gram).diagonal() > _LEAST_PIVOT * np.sqrt(gram.diagonal())).all():
            return np.asarray(np.linalg.solve(gram, basis @ targets.T).T, float)
    return np.asarray(np.linalg.lstsq(basis.T, targets.T)[0].T, float)
