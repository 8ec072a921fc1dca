"""Soft policy iteration, which maximises the regularised Lagrangian at fixed multipliers λ:

    max over π of V_r + λ·V_g + τH,   at which π(a|s) = exp((Q(s, a) − V(s))/τ)

r is the reward, g holds the constraints' signals, and H is the policy's entropy. Rewards and values
here are divided by the temperature τ.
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
"""Below this soft Bellman residual, plain rounds converge quadratically; see `following`."""


class SoftRound:
    """One round: evaluates the policy proportional to exp(logits), and finds the next logits.

    The logits, by pair, also serve as the reward. They are (r + λ·g)/τ, shaped with the values V
    found so far as the potential: γPV − V is added. Shaping does not change which policy is best,
    and it leaves only small numbers to solve for, so the policy stays accurate however small τ is.
    """

    def __init__(self, model: Model, logits: Floats, warm: Warm = ()) -> None:
        report(_TASK)
        self.model, self._index = model, 0
        pairs = model.problem.pairs
        self.log_policy = pairs.log_softmax(logits)
        self.evaluation = Evaluation(model, np.exp(self.log_policy), warm)
        # The reward with its entropy bonus is logits − log π. That is the same for all of a state's
        # actions, and has the least rounding error at the likeliest.
        soft_maximum = pairs.spread(pairs.max(logits) - pairs.max(self.log_policy))
        report(_TASK)
        self.change = self.evaluation.advantage(soft_maximum)
        """The next logits minus the present log policy."""
        self.value_increase = float(self.evaluation.occupancy @ soft_maximum)
        """The policy's regularised value, minus the value already shaped out of the logits."""
        self.logits = self.log_policy + self.change
        self.residual = float(np.abs(pairs.log_sum_exp(self.logits)).max())
        """The soft Bellman residual, which bounds the improvement left in one step."""

    def following(self) -> "SoftRound":
        """The next round.

        A round may propagate an improvement by only one state, which is slow on a long chain. So
        every few rounds, the logits are first shaped with the values of the best deterministic
        policy, in the states where these exceed the values found so far.
        """
        process, logits, shaped_value = self.model.process, self.logits, 0.0
        if (
            self._index % ROUNDS_BEFORE_SHORTCUT == ROUNDS_BEFORE_SHORTCUT - 1
            and self.residual > _LARGE_RESIDUAL
            and process.mixtures_are_stationary
        ):
            values = np.maximum(process.best_response(logits).values, 0)
            logits = logits + (
                process.discounted_next_values(values) - process.pairs.spread(values)
            )
            shaped_value = float(process.start @ values)
        following = SoftRound(self.model, logits, self.evaluation.warm)
        following.value_increase += shaped_value
        following._index = self._index + 1
        return following

    def logits_from(self, reward: Floats) -> Floats:
        """The next logits, found from the reward itself and so free of earlier rounds' rounding."""
        return self.evaluation.advantage(reward - self.log_policy) + self.log_policy

    @cached_property
    def advantages(self) -> Floats:
        """Q − V of each constraint's signal g, of shape (constraints, pairs)."""
        margins = self.model.problem.margins
        report(_TASK)
        return self.evaluation.advantage(margins) if len(margins) else margins

    @cached_property
    def covariance_root(self) -> Floats:
        """A matrix R such that RᵀR is the covariance of `advantages`, weighted by the occupancy."""
        weighted = self.advantages * np.sqrt(np.maximum(self.evaluation.occupancy, 0))
        return np.asarray(np.linalg.qr(weighted.T, mode="r"))

    def slack_change(self, change: Floats) -> Floats:
        """How the slack moves, to first order, when the log policy moves by `change`."""
        return self.advantages @ (self.evaluation.occupancy * change)
