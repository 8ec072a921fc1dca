"""A model's rewards and budgets as a method sees them, without the transition probabilities.

A pair is a state and an action. A signal is an amount for each pair, such as a reward or a cost,
and V_f is the policy's expected total of the signal f from the start distribution.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rlx.solvers.criteria import Criterion
from rlx.solvers.problem.constraint import Constraint
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.segments import Segments


@dataclass(frozen=True, eq=False)
class Problem:
    """Maximise V_r subject to V_g ≥ 0, over stochastic policies."""

    pairs: Segments
    objectives: Floats
    """Of shape (1 + constraints, pairs): the reward r, then each constraint's g. A constraint's g
    is its signal with the budget subtracted, signed so that the total V_g is the slack. Estimated
    objectives may have a further first axis, for the runs of a batch."""
    constraints: tuple[Constraint, ...]
    criterion: Criterion
    offsets: Floats | None = None
    """Constants that are added to the totals; set only under the total-reward criterion. There the
    number of steps depends on the policy, so the budgets cannot be spread over the steps within g.
    """

    @property
    def gamma(self) -> float:
        return self.criterion.gamma

    @cached_property
    def reward(self) -> Floats:
        return self.objectives[..., 0, :]

    @cached_property
    def margins(self) -> Floats:
        """The signals g, of shape (constraints, pairs)."""
        return self.objectives[..., 1:, :]

    def lagrangian_reward(self, multipliers: Floats) -> Floats:
        """r + λ·g for each pair."""
        margins = self.margins
        # One constraint is the commonest case, and one in which `vecmat` is slow.
        priced: Floats = (
            multipliers * margins[..., 0, :]
            if len(self.constraints) == 1
            else np.vecmat(multipliers, margins)
        )
        return self.reward + priced

    def totals(self, occupancy: Floats) -> Floats:
        """The value, then each constraint's slack."""
        totals: Floats = np.matvec(self.objectives, occupancy)
        return totals if self.offsets is None else totals + self.offsets

    def entropy_signal(self, log_policy: Floats) -> Floats:
        """The signal, by pair, whose expected total is the policy's entropy: −log π.

        Under the total-reward criterion it is −log π − log A(s), with A(s) the number of actions in
        s. That is never positive in the mean, whereas plain entropy would reward never terminating.
        """
        return -log_policy if self.offsets is None else self.uniform_log_policy() - log_policy

    def uniform_log_policy(self) -> Floats:
        return self.pairs.spread(-np.log(self.pairs.sizes))
