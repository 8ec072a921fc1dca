"""A mixed policy (Altman, 1999), and the stationary policy that can often stand in for it.

With weights w_j, the policy π(a|s) ∝ Σ w_j occupancy_j(s, a) has the mixture's totals under a
discount or a horizon. Under a total or an average it may not, so there it is evaluated, and offered
only if its totals match.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rlx.solvers.criteria.process import Process, chain_of, support
from rlx.solvers.graphs.reach import Arcs, closed_classes
from rlx.solvers.planning.policy import one_hot
from rlx.solvers.problem.outcome import Outcome
from rlx.solvers.reference.certificate import TOLERANCE
from rlx.solvers.reference.mixture import PolicyColumn
from rlx.solvers.support.arrays import Bools, Floats, Ints, frozen
from rlx.solvers.support.errors import Uncertified
from rlx.solvers.support.segments import sum_by

_LEAST_VISITS = 1e-30
"""A state that a part can reach gets at least this many visits, however they underflow."""
_LEAST_SHARED_VISITS = 1e-100
"""A state counts as recurrent in a part only with this share of its visits, far from underflow."""


@dataclass(frozen=True, eq=False)
class OptimalMixture:
    """Draws one of the `parts` at the start, with its weight as the probability, and follows it."""

    process: Process
    parts: Sequence[tuple[float, PolicyColumn]]
    elsewhere: Ints
    """The pair to take in a state that no part reaches."""
    anchor: int | None = None
    """A state to which `elsewhere` leads from everywhere, if one is known."""

    @cached_property
    def visits(self) -> Floats:
        return frozen(np.asarray(sum(weight * part.visits for weight, part in self.parts)))

    @cached_property
    def occupancy(self) -> Floats:
        """By the model's pairs."""
        return frozen(np.asarray(sum(weight * part.occupancy for weight, part in self.parts)))

    @cached_property
    def has_cycles(self) -> bool:
        """Whether a part is a cycle with positive reward, rather than a policy."""
        return any(part.choice is None for _, part in self.parts)

    @property
    def _is_provably_stationary(self) -> bool:
        """Whether theory alone says that `policy` has the mixture's occupancy."""
        if self.anchor is not None:  # Recurrent classes that share a state mix into one.
            return all(
                part.is_unichain
                and part.visits[self.anchor] > _LEAST_SHARED_VISITS * part.visits.sum()
                for _, part in self.parts
            )
        return self.process.policy_mixtures_are_stationary and not self.has_cycles

    @cached_property
    def policy(self) -> Floats:
        """The stationary policy of the mixed occupancy. See `is_stationary` before using it."""
        pairs = self.process.pairs
        uses = np.zeros(pairs.total)
        for weight, part in self.parts:
            if part.choice is None:
                uses += weight * part.occupancy
            else:
                uses[part.choice] += weight * part.visits
        unweighted = pairs.sum(uses) < np.finfo(float).tiny
        if not self._is_provably_stationary and unweighted.any():
            uses += self._transient_occupancy() * pairs.spread(unweighted)
            unweighted = pairs.sum(uses) < np.finfo(float).tiny
        uses[self.elsewhere[unweighted]] = 1.0
        uses /= pairs.spread(pairs.sum(uses))
        return frozen(uses)

    @cached_property
    def is_stationary(self) -> bool:
        """Whether `policy` alone earns what the mixed policy does."""
        process, signals = self.process, self.process.signals
        if self._is_provably_stationary or (len(self.parts) == 1 and not self.has_cycles):
            return True
        try:
            outcome = Outcome(process, self.policy)
            totals = np.array([outcome.total(each) for each in signals])
        except Uncertified:
            return False
        allowed = TOLERANCE / 100 * (np.abs(signals) @ self.occupancy)
        return bool((np.abs(totals - signals @ self.occupancy) <= allowed).all())

    @property
    def is_attained(self) -> bool:
        """Whether some policy earns the value, which is otherwise only a supremum."""
        return not self.has_cycles or self.is_stationary

    @property
    def remark(self) -> str:
        """Why the answer is not one stationary policy; empty if it is."""
        if self.is_stationary:
            return ""
        dynamics = self.process.dynamics
        if self.has_cycles:
            loop = next(part for _, part in self.parts if part.choice is None)
            return (
                "This value is a bound, and rlx found no stationary policy or draw that attains "
                f"it. It needs the cycle through state {dynamics.state_name(loop.visits.argmax())} "
                "to be used exactly as long as the budget lasts."
            )
        return (
            "The optimum draws one of these policies at the start, and keeps to it. A stationary "
            "policy with the same visits would choose afresh each time, and so in the end do what "
            "only some of them do: rlx evaluated it, and its totals differ."
        )

    def unentered(self) -> Bools:
        """The states that the mixture visits, on a cycle, but that `policy` never reaches."""
        dynamics, start = self.process.dynamics, self.process.start
        reached = Arcs(dynamics.state_count, *support(dynamics, self.policy)).reached(start > 0)
        return np.asarray((self.visits > 0) & ~reached)

    def _transient_occupancy(self) -> Floats:
        """The parts' use of each pair until they reach a recurrent class. An average gives these
        pairs no weight, but `policy` still needs an action in their states."""
        dynamics, start = self.process.dynamics, self.process.start
        uses = np.zeros(dynamics.pair_count)
        for weight, part in self.parts:
            if part.choice is None:
                continue
            if len(self.parts) == 1:
                return one_hot(part.choice, dynamics.pair_count)
            policy = one_hot(part.choice, dynamics.pair_count)
            arcs = dynamics.state_count, *support(dynamics, policy)
            visits = chain_of(dynamics, policy, 1.0, closed_classes(*arcs) >= 0).solve(start, True)
            passed = np.maximum(visits, _LEAST_VISITS) * Arcs(*arcs).reached(start > 0)
            uses += sum_by(part.choice, weight * passed, len(uses))
        return uses
