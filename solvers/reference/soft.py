"""Soft policy iteration: the inner maximum of the regularised Lagrangian."""

from functools import cached_property

import numpy as np

from rlx.solvers.arrays import Floats
from rlx.solvers.evaluation import Evaluation, Warm, successor_mean
from rlx.solvers.model import Model
from rlx.solvers.progress import report


def advantage(model: Model, signal: Floats, values: Floats) -> Floats:
    """Q − V of a signal whose V is `values`."""
    ahead = model.gamma * successor_mean(model.dynamics, values)
    return signal + (ahead - model.dynamics.pairs.spread(values))


class SoftRound:
    """Evaluates the policy proportional to exp(logits), and finds the next logits.

    The logits stand for the reward (r + λ·g)/τ, less the values found so far. Subtracting values
    changes no policy's rank, and it leaves only small numbers to solve for, so the policy stays
    accurate however small τ is. All sums here are in units of τ.
    """

    def __init__(self, model: Model, logits: Floats, warm: Warm = ()) -> None:
        report("Finding the saddle")
        self.model = model
        pairs = model.dynamics.pairs
        self.log_policy = pairs.log_softmax(logits)
        self.evaluation = Evaluation(model, np.exp(self.log_policy), warm)
        # The difference is the same for all of a state's actions, and most exact for the likeliest.
        surplus = pairs.spread(pairs.max(logits) - pairs.max(self.log_policy))
        values = self.evaluation.values(surplus)
        self.gain = float(model.start @ values)
        """How much of the soft optimal value this round has moved out of the logits."""
        self.change = advantage(model, surplus, values)
        self.logits = self.log_policy + self.change
        self.residual = float(np.abs(pairs.log_sum_exp(self.logits)).max())
        """The soft Bellman residual: at most residual/(1−γ) is left to gain."""

    @cached_property
    def advantages(self) -> Floats:
        """Q − V of each constraint's g."""
        margins = self.model.margins
        if not len(margins):
            return margins
        return advantage(self.model, margins, self.evaluation.values(margins))

    @cached_property
    def covariance_root(self) -> Floats:
        """A matrix R with RᵀR = M."""
        weighted = self.advantages * np.sqrt(np.maximum(self.evaluation.occupancy, 0))
        return np.asarray(np.linalg.qr(weighted.T, mode="r"))

    def slack_change(self, change: Floats) -> Floats:
        """How the slack moves, to first order, when the log policy moves by `change`."""
        return self.advantages @ (self.evaluation.occupancy * change)
