"""The values and visits of a policy."""

import math

import numpy as np

from rlx.solvers.linear.dense import for_one_solve
from rlx.solvers.linear.system import Warm
from rlx.solvers.mdp.transitions import SMALL_MODEL
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats

NEGLIGIBLE = 1e-290
"""Fewer visits than this count as none, since arithmetic on denormal numbers can be slow."""


class Evaluation:
    """One policy of shape (pairs,), or a batch of shape (configurations, pairs), on a model.

    Results are computed when first asked for, and depend only on the arguments and the calls
    made. Each policy of a batch gets bit for bit what it would get alone, and a policy that holds
    NaN gives NaN without harming the others.
    """

    _latest: "Evaluation | None" = None
    _visited: tuple[Floats, Floats, Floats] | None = None
    _nan_offset: Floats | None = None

    def __init__(self, model: Model, policy: Floats, warm: Warm = (), once: bool = False) -> None:
        """`once` says that only the visits, and what follows from them, will be asked for."""
        self.model = model
        self.policy = policy
        self._process = process = model.process
        flat = policy.ravel()
        if not math.isfinite(flat.dot(flat)):
            # No solver sees NaN: such a policy is solved as the uniform one, and gets NaN added.
            is_finite = np.isfinite(policy).all(axis=-1, keepdims=True)
            self._nan_offset = np.where(is_finite, 0.0, np.nan)
            policy = np.where(is_finite, policy, np.exp(model.problem.uniform_log_policy()))
        system = process.system(policy, warm)
        self._system = for_one_solve(system) if once else system

    @classmethod
    def uniform(cls, model: Model) -> "Evaluation":
        return cls(model, np.exp(model.problem.uniform_log_policy()))

    @property
    def warm(self) -> Warm:
        """The warm start for evaluating a nearby policy. Read it after the last solve here."""
        return self._system.warm if self._latest is None else self._latest.warm

    def nearby(self, policy: Floats) -> "Evaluation":
        """Evaluates another policy from this warm start. `warm` then comes from that evaluation."""
        self._latest = Evaluation(self.model, policy, self.warm)
        return self._latest

    def _solve(self, rhs: Floats, transposed: bool) -> Floats:
        solution = self._system.solve(rhs, transposed)
        return solution if self._nan_offset is None else solution + self._nan_offset

    def _visit(self) -> tuple[Floats, Floats, Floats]:
        # Not `cached_property`, whose lock in Python 3.11 makes all threads wait for one solve.
        start = self._process.start
        if self.policy.ndim > 1:
            start = np.broadcast_to(start, self.policy.shape[:-1] + start.shape)
        visits = self._solve(start, transposed=True)
        if start.shape[-1] > SMALL_MODEL:
            visits[visits < NEGLIGIBLE] = 0.0
        occupancy = self._process.pairs.spread(visits)
        occupancy *= self.policy
        self._visited = visits, occupancy, self.model.problem.totals(occupancy)
        return self._visited

    @property
    def visits(self) -> Floats:
        """The weight w of each state, such as its discounted visits."""
        return (self._visited or self._visit())[0]

    @property
    def occupancy(self) -> Floats:
        """The visits to each pair's state, times the pair's probability under the policy."""
        return (self._visited or self._visit())[1]

    @property
    def totals(self) -> Floats:
        """The value, then each constraint's slack."""
        return (self._visited or self._visit())[2]

    @property
    def value(self) -> Floats:
        return self.totals[..., 0]

    @property
    def slack(self) -> Floats:
        return self.totals[..., 1:]

    def values(self, signal: Floats) -> Floats:
        """V of a per-pair signal, or under an average its bias. One policy may take a stack."""
        return self._solve(self._process.pairs.sum(self.policy * signal), transposed=False)

    def q(self, signal: Floats) -> Floats:
        """Q of a per-pair signal f. Under an average it is f − gain·(duration − 1) + P·bias."""
        process = self._process
        if process.durations is not None:
            earned = process.pairs.sum(self.policy * signal)
            return process.backup(
                signal - process.gain_for(self._system, earned, process.durations - 1),
                self.values(signal),
            )
        return process.backup(signal, self.values(signal))

    def advantage(self, signal: Floats) -> Floats:
        """Q − V of a per-pair signal. It is 0 in states that the criterion does not count."""
        process = self._process
        earned = process.pairs.sum(self.policy * signal)
        values = self._solve(earned, transposed=False)
        net = signal - process.gain_for(self._system, earned, process.durations)
        return (
            net + (process.discounted_next_values(values) - process.pairs.spread(values))
        ) * process.counted
