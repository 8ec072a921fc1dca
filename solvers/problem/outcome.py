"""What one policy earns, to full accuracy, whatever its graph and the scales of the signals."""

from functools import cached_property

import numpy as np

from rlx.solvers.criteria.process import Process
from rlx.solvers.support.arrays import Floats


class Outcome:
    """The values, visits and absorption probabilities of one policy, which need not terminate.

    `Evaluation` is the quicker counterpart, for the many policies of a run.

    The policy, visits and values are by the pairs and states of the process, and signals by the
    model's pairs. A total that has no bound is infinite, or NaN if it has no sign.
    """

    def __init__(self, process: Process, policy: Floats) -> None:
        self.process, self.policy = process, policy
        self._system = process.exact_system(policy)

    @cached_property
    def visits(self) -> Floats:
        """The visits to each state. Under a total, 0 where the policy stays for ever."""
        return np.maximum(self._system.solve(self.process.start, True), 0)

    @cached_property
    def endings(self) -> Floats:
        """The probability, with no discount, of ending in each of the model's terminal states."""
        return self.process.absorption_probabilities(self.policy)

    def values(self, signal: Floats) -> Floats:
        """The total from each state; under an average, the gain."""
        return self.process.values(self._system, self._per_state(signal))

    def bias(self, signal: Floats) -> Floats:
        """The V in Q = signal + γPV: the values, or under an average the bias."""
        return self._system.solve(self._per_state(signal), False)

    def total(self, signal: Floats) -> float:
        start = self.process.start
        return float(start[start > 0] @ self.values(signal)[start > 0]) + 0.0

    def _per_state(self, signal: Floats) -> Floats:
        return self.process.pairs.sum(self.policy * self.process.per_step(signal))
