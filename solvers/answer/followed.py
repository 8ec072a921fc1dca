"""The visits and totals of one policy, or of several of which one is drawn at the start.

A cost keeps the sign that the user gave it. Policies, visits and values are indexed by the pairs
and states of the process, so under a horizon they hold every step.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rlx.solvers.criteria.process import support
from rlx.solvers.graphs.reach import Arcs, closed_classes
from rlx.solvers.problem.model import Model
from rlx.solvers.problem.outcome import Outcome
from rlx.solvers.support.arrays import Bools, Floats, Ints


def deciding_states(model: Model) -> Bools:
    """Whether each state of the process exists at its step and is not terminal."""
    return ~np.tile(model.dynamics.terminal, model.criterion.stages) & model.process.defined


class FollowedPolicy:
    """One policy on one model. Each result is worked out when it is first asked for."""

    def __init__(self, model: Model, policy: Floats, visits: Floats | None = None) -> None:
        """`policy` has each pair's probability. Known `visits` save a solve."""
        self.model, self.policy, self._visits = model, policy, visits

    @cached_property
    def outcome(self) -> Outcome:
        return Outcome(self.model.process, self.policy)

    @property
    def visits(self) -> Floats:
        """Each state's weight. Under a total it is 0 where the policy stays for ever."""
        return self.outcome.visits if self._visits is None else self._visits

    @cached_property
    def _classes(self) -> Ints:
        """Each state's recurrent class, or −1 if it is transient. Not for a horizon."""
        dynamics = self.model.dynamics
        return closed_classes(dynamics.state_count, *support(dynamics, self.policy))

    @property
    def is_unichain(self) -> bool:
        return bool(self._classes.max() == 0)

    @cached_property
    def closed(self) -> Bools:
        """The policy's recurrent states, without the terminal ones."""
        return np.asarray((self._classes >= 0) & ~self.model.dynamics.terminal)

    @cached_property
    def reached(self) -> Bools:
        """The states of the process that the policy can reach from the start."""
        model, dynamics = self.model, self.model.dynamics
        if model.criterion.has_steps:
            return self.visits > 0
        moves = Arcs(dynamics.state_count, *support(dynamics, self.policy))
        return moves.reached(model.start > 0)

    @cached_property
    def staying(self) -> Bools:
        """Under a total, the states in which the policy may stay for ever without ending."""
        model = self.model
        if not model.criterion.ends_in_closed_classes or not self.closed.any():
            return np.zeros(model.process.pairs.count, dtype=bool)
        return np.asarray(self.closed & self.reached)

    @property
    def all_visits(self) -> Floats:
        """The visits, which under a total are infinite where the policy stays for ever."""
        return np.where(self.staying, np.inf, self.visits)

    @cached_property
    def finite_visits(self) -> Floats:
        """The visits to draw: the indicator of the `staying` states if any, else `visits`."""
        return self.staying.astype(float) if self.staying.any() else self.visits

    @cached_property
    def occupancy(self) -> Floats:
        """The policy's occupancy measure, laid out as `Model.counted` lays out a signal."""
        uses = self.model.process.pairs.spread(self.visits)
        uses *= self.policy
        return np.asarray(uses.reshape(-1, self.model.rows.shape[1]).sum(axis=0))

    def total(self, signal: Floats) -> float:
        """The total from the start of a signal that `Model.counted` gives."""
        if self.staying.any() and self.repeats(signal)[self.staying].any():
            return self.outcome.total(signal)
        return float(self.occupancy @ signal) + 0.0

    def repeats(self, signal: Floats) -> Bools:
        """The recurrent states in which the signal is not 0, so that its total has no bound."""
        return np.asarray(self.closed & (self.model.dynamics.pairs.sum(self.policy * signal) != 0))


@dataclass(frozen=True, eq=False)
class MixedPolicy:
    """Policies, each with the chance that it is the one drawn. Most often there is only one."""

    parts: Sequence[tuple[float, FollowedPolicy]]

    @classmethod
    def from_solver(cls, model: Model, policy: Floats, visits: Floats) -> "MixedPolicy":
        """A single policy, reusing the visits that a solver found where they are valid.

        Under a total or an average they are right only for the signals that the solver used, so
        they are computed again.
        """
        known = visits if model.process.mixtures_are_stationary else None
        return cls([(1.0, FollowedPolicy(model, policy, known))])

    @property
    def model(self) -> Model:
        return self.parts[0][1].model

    def mean(self, of: Callable[[FollowedPolicy], Floats | float]) -> Floats:
        """The mean over the draw of what `of` gives for each policy."""
        # Infinities of both signs have no mean.
        with np.errstate(invalid="ignore"):
            return np.asarray(sum(weight * of(part) for weight, part in self.parts))

    @cached_property
    def visits(self) -> Floats:
        return self.mean(lambda part: part.all_visits)

    def total(self, signal: Floats) -> float:
        return float(self.mean(lambda part: part.total(signal)))

    def size(self, signal: Floats) -> float:
        """The total of the signal's absolute value: the scale of the rounding error in `total`."""
        return float(self.mean(lambda part: float(part.occupancy @ np.abs(signal))))
