"""The values and visits of a policy."""

from functools import cached_property

import numpy as np

from rlx.solvers.arrays import Floats
from rlx.solvers.dynamics import Dynamics
from rlx.solvers.model import Model

Warm = tuple[Floats, ...]
"""What an iterative solver keeps from one policy for the next; empty for direct solvers."""


def successor_mean(dynamics: Dynamics, values: Floats) -> Floats:
    """For each pair, the expected value of the next state."""
    return dynamics.edges.sum(dynamics.probability * values.take(dynamics.target, axis=-1))


class Evaluation:
    """One policy of shape (pairs,), or a batch of shape (configurations, pairs), on a model.

    Results are computed when first asked for, and depend only on the arguments and the calls
    made. Each policy of a batch gets bit for bit what it would get alone, and a policy that holds
    NaN gives NaN without harming the others.
    """

    def __init__(self, model: Model, policy: Floats, warm: Warm = ()) -> None:
        self.model = model
        self.policy = policy
        self.warm = warm
        """Pass this on to the evaluation of a nearby policy, after the last call here."""
        dynamics = model.dynamics
        size = dynamics.state_count
        moves = np.zeros((*policy.shape[:-1], size * size))
        flow = policy.take(dynamics.edges.owner, axis=-1) * dynamics.probability
        np.add.at(moves.T, dynamics.source * size + dynamics.target, flow.T)
        moves = moves.reshape(*policy.shape[:-1], size, size)
        self._inverse = np.linalg.inv(np.eye(size) - model.gamma * moves)

    @cached_property
    def visits(self) -> Floats:
        """Discounted visits to each state; they sum to 1/(1−γ)."""
        return np.asarray(np.vecmat(self.model.start, self._inverse))

    @cached_property
    def occupancy(self) -> Floats:
        """Discounted uses of each pair."""
        return self.model.dynamics.pairs.spread(self.visits) * self.policy

    @cached_property
    def totals(self) -> Floats:
        """The value, then each constraint's slack."""
        return np.asarray(np.matvec(self.model.objectives, self.occupancy))

    @property
    def value(self) -> Floats:
        return self.totals[..., 0]

    @property
    def slack(self) -> Floats:
        return self.totals[..., 1:]

    def values(self, signal: Floats) -> Floats:
        """V of a per-pair signal, for each state. One policy may take a stack of signals."""
        return np.asarray(
            np.matvec(self._inverse, self.model.dynamics.pairs.sum(self.policy * signal))
        )

    def q(self, signal: Floats) -> Floats:
        """Q of a per-pair signal, for each pair."""
        return signal + self.model.gamma * successor_mean(self.model.dynamics, self.values(signal))
