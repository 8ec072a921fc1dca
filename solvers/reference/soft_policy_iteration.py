"""Soft policy iteration, which finds the inner maximum of the regularised Lagrangian:

    max over π of V_f + τH,   at which π(a|s) = exp((Q(s, a) − V(s))/τ)

Everything here is in units of τ.
"""

from functools import cached_property

import numpy as np

from rlx.solvers.linear.system import Warm
from rlx.solvers.planning.policy_iteration import ROUNDS_BEFORE_SHORTCUT
from rlx.solvers.problem.evaluation import Evaluation
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.progress import report

_TASK = "Finding the saddle"
_LARGE_RESIDUAL = 0.1
"""Below this, soft policy iteration converges quadratically and needs no shortcut."""


class SoftRound:
    """Evaluates the policy proportional to exp(logits), and finds the next logits.

    The logits stand for the reward (r + λ·g)/τ, less the values found so far. Subtracting values
    changes no policy's rank, and it leaves only small numbers to solve for, so the policy stays
    accurate however small τ is.
    """

    def __init__(self, model: Model, logits: Floats, warm: Warm = ()) -> None:
        report(_TASK)
        self.model, self._count = model, 0
        pairs = model.problem.pairs
        self.log_policy = pairs.log_softmax(logits)
        self.evaluation = Evaluation(model, np.exp(self.log_policy), warm)
        # The difference is the same for all of a state's actions, and most exact for the likeliest.
        soft_maximum = pairs.spread(pairs.max(logits) - pairs.max(self.log_policy))
        report(_TASK)
        self.change = self.evaluation.advantage(soft_maximum)
        self.gain = float(self.evaluation.occupancy @ soft_maximum)
        """How much of the soft optimal value this round has moved out of the logits."""
        self.logits = self.log_policy + self.change
        self.residual = float(np.abs(pairs.log_sum_exp(self.logits)).max())
        """The soft Bellman residual, which is the most that is left to gain in a step."""

    def following(self) -> "SoftRound":
        """The next round.

        A round may carry an improvement only one state further. So every few rounds, it starts from
        what the best deterministic policy would earn, in the states where that is more.
        """
        process, logits, skipped = self.model.process, self.logits, 0.0
        if (
            self._count % ROUNDS_BEFORE_SHORTCUT == ROUNDS_BEFORE_SHORTCUT - 1
            and self.residual > _LARGE_RESIDUAL
            and process.mixtures_are_stationary
        ):
            values = np.maximum(process.best_response(logits).values, 0)
            logits = logits + (
                process.discounted_next_values(values) - process.pairs.spread(values)
            )
            skipped = float(process.start @ values)
        following = SoftRound(self.model, logits, self.evaluation.warm)
        following.gain += skipped
        following._count = self._count + 1
        return following

    def logits_from(self, reward: Floats) -> Floats:
        """The next logits, found from the reward itself and so free of earlier rounds' rounding."""
        return self.evaluation.advantage(reward - self.log_policy) + self.log_policy

    @cached_property
    def advantages(self) -> Floats:
        """Q − V of each constraint's g."""
        margins = self.model.problem.margins
        report(_TASK)
        return self.evaluation.advantage(margins) if len(margins) else margins

    @cached_property
    def covariance_root(self) -> Floats:
        """A matrix R with RᵀR = M."""
        weighted = self.advantages * np.sqrt(np.maximum(self.evaluation.occupancy, 0))
        return np.asarray(np.linalg.qr(weighted.T, mode="r"))

    def slack_change(self, change: Floats) -> Floats:
        """How the slack moves, to first order, when the log policy moves by `change`."""
        return self.advantages @ (self.evaluation.occupancy * change)
