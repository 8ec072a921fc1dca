"""An MDP under a criterion. Each criterion says how to evaluate a policy, and how to find the best.

Under a horizon, a state of the process is a step with one of the model's states; see `Stages`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from rlx.solvers.graphs.reach import Arcs
from rlx.solvers.linear.chain import ACCURACY, Chain
from rlx.solvers.linear.choice import DENSE_CORE
from rlx.solvers.linear.rows import SparseRows
from rlx.solvers.linear.system import System, Warm
from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.mdp.stages import Stages
from rlx.solvers.mdp.transitions import Transitions, shared_elimination, transitions_of
from rlx.solvers.planning.linearised import BudgetedProblem
from rlx.solvers.planning.policy import DeterministicPolicy
from rlx.solvers.planning.unichain import UnichainPolicy
from rlx.solvers.support.arrays import EPSILON, Bools, Floats, Ints
from rlx.solvers.support.segments import Segments, sum_by

NOISE = 1e-13
"""The relative error of a total on a small model."""
TYPICAL_STEPS = 1e5
"""Without a discount, the number of steps that a large chain is taken to need to end or to mix."""


@dataclass(frozen=True, eq=False)
class KnownPolicy:
    """A deterministic policy from which the search for the best may start."""

    choice: Ints
    """The pair taken in each state."""
    resume: DeterministicPolicy | None = field(default=None, kw_only=True)
    """The planner's own form of it, with its factors and values. In a warm start it may belong to
    another model's planner."""

    @property
    def anchor(self) -> int | None:
        """A recurrent state that the policy reaches from every state, if one is known."""
        return self.resume.anchor if isinstance(self.resume, UnichainPolicy) else None


@dataclass(frozen=True, eq=False)
class BestResponse(KnownPolicy):
    """A deterministic policy that is best for one signal, in every state."""

    values: Floats
    """From each state; infinite where the total has no bound."""
    value: float
    residual: float
    """The Bellman residual: the largest advantage of any action over the one chosen."""
    relative_residual: float
    """The same, with each state's residual as a share of that state's value."""
    find_visits: Callable[[], Floats]
    loss: float = 0.0
    """How far below the optimum rounding may leave the value: hidden residuals times visits."""


class PayingCycle(Exception):
    """A cycle with positive reward makes the total unbounded. `occupancy` is the cycle's."""

    def __init__(self, occupancy: Floats) -> None:
        self.occupancy = occupancy


class TimeSteps(NamedTuple):
    """What a process needs to know of a model whose steps are not all alike."""

    durations: Floats | None = None
    """Each pair's mean time τ, where transitions do not all take one unit."""
    discounts: tuple[Floats, Floats] | None = None
    """Under a discount by time: p·γ^d for each edge, of probability p and duration d, and 1 − Σ
    p·γ^d for each pair."""
    stages: Stages | None = None
    """Set if pairs or signals depend on the step. Signals are then by the pairs of the process."""


EQUAL_STEPS = TimeSteps()


class Process(ABC):
    """The operations that solvers need of an MDP, whatever the criterion.

    Policies and signals are arrays by pair, and values and visits by state. Several signals may be
    stacked on a leading axis.
    """

    mixtures_are_stationary = True
    """Whether every mixture of occupancies is the occupancy of the stationary policy it induces."""

    def __init__(
        self,
        dynamics: Dynamics,
        gamma: float,
        start: Floats,
        signals: Floats,
        time: TimeSteps = EQUAL_STEPS,
    ) -> None:
        """`signals` has a row for the objective and for each bounded signal."""
        self.dynamics, self.signals, self.time = dynamics, signals, time
        self.pairs, self.start, self.durations = dynamics.pairs, start, time.durations
        self.discounted, self.gamma = dynamics, gamma
        """Dynamics and a single γ that are equivalent to discounting each transition by its own
        duration. If all transitions have the same discount, they are the model's own."""
        if time.discounts is not None:
            weights, lost = time.discounts
            self.gamma = max(1 - float(lost.min()), EPSILON)
            leak = (lost - lost.min()) / self.gamma
            self.discounted = replace(dynamics, probability=weights / self.gamma, leak=leak)

    @cached_property
    def transitions(self) -> Transitions:
        return transitions_of(self.discounted)

    @property
    def unit_signal(self) -> Floats | float | None:
        """A signal whose total is 1 under every policy, if there is one.

        A budget B times this signal can be subtracted from each pair's amount.
        """
        return None

    def backup(
        self,
        signal: Floats,
        values: Floats,
        step: int | None = None,
        allowed: Bools | None = None,
    ) -> Floats:
        """The Bellman backup Q(s, a) = f(s, a) + Σ P(s′|s, a) γ(s, a, s′) V(s′).

        `signal` has shape (..., pairs) and `values` (..., states). Q is −∞ where `allowed` is
        False. Under a horizon, `step` takes one step alone: the signal and Q are then by that
        step's pairs, and the values are those of the following step.
        """
        q = signal + self.discounted_next_values(values, step)
        return q if allowed is None else np.where(allowed, q, -np.inf)

    @property
    def policy_mixtures_are_stationary(self) -> bool:
        """The same as `mixtures_are_stationary`, for mixtures that hold only policies and no paying
        cycle."""
        return self.mixtures_are_stationary

    @abstractmethod
    def system(self, policy: Floats, warm: Warm) -> System:
        """The policy's linear system, which gives a signal's values or, transposed, the visits.

        This is the quick form, for the many policies of a method's run. They may come in a batch.
        """

    @abstractmethod
    def exact_system(self, policy: Floats) -> System:
        """As `system`, for one policy, and accurate in every state whatever the signals' scales."""

    @abstractmethod
    def best_response(self, signal: Floats, near: KnownPolicy | None = None) -> BestResponse:
        """The best policy for a signal by pair. Where actions tie, it keeps that of `near`."""

    def improved_policy(
        self, signal: Floats, near: KnownPolicy
    ) -> tuple[KnownPolicy, Floats] | None:
        """A policy better than `near`, with its visits; None unless that is much cheaper to find
        than the best response."""
        return None

    def guessed_policies(self, problem: BudgetedProblem) -> Iterator[tuple[KnownPolicy, Floats]]:
        """Policies of which a mixture may solve the problem, each with its visits."""
        return iter(())

    def discounted_next_values(self, values: Floats, step: int | None = None) -> Floats:
        """The discounted expected value of each pair's next state: the backup of a zero signal."""
        return self.transitions.successor_mean(values, self.gamma)

    def per_step(self, by_pair: Floats) -> Floats:
        """A signal as `signals` holds it, spread over the pairs of the process."""
        return by_pair

    def over_steps(self, pairs: Ints, amounts: Floats) -> Floats:
        """Amounts at some pairs of the process, added up by the columns of `signals`."""
        return sum_by(pairs, amounts, self.dynamics.pair_count)

    def values(self, system: System, per_state: Floats) -> Floats:
        """The criterion's value of a signal from each state."""
        return system.solve(per_state, False)

    def gain_for(self, system: System, per_state: Floats, times: Floats | None) -> Floats | float:
        """Under an average, the gain times each pair's duration (1 if `times` is None); else 0."""
        return 0.0

    @cached_property
    def defined(self) -> Bools:
        """The states of the process that have a value."""
        return np.ones(self.pairs.count, dtype=bool)

    @cached_property
    def counted(self) -> Bools | bool:
        """The pairs that a run's `system` takes into account."""
        return True

    @cached_property
    def noise(self) -> float:
        """The relative error of a total. Iteration on a large model loses a little each step."""
        if self.dynamics.state_count <= DENSE_CORE:
            return NOISE
        return 2 * ACCURACY + 4 * EPSILON * (
            TYPICAL_STEPS if self.gamma == 1 else 1 / (1 - self.gamma)
        )

    def negligible_visits(self, choice: Ints, visits: Floats) -> float:
        """A number of visits to a state that is too small to affect the total of any signal."""
        sizes = np.abs(self.signals.take(choice, 1))
        largest = sizes.max(axis=1)
        shares = (sizes @ np.abs(visits))[largest > 0] / largest[largest > 0]
        return float(shares.min(initial=1.0)) / len(visits)

    def absorption_probabilities(self, policy: Floats) -> Floats:
        """The probability, with no discount, of ending in each terminal state, and 0 elsewhere."""
        dynamics = self.dynamics
        if not dynamics.terminal.any():
            return np.zeros(dynamics.state_count)
        tail, head = support(dynamics, policy)
        can_terminate = Arcs(dynamics.state_count, head, tail).reached(dynamics.terminal)
        chain = chain_of(dynamics, policy, 1.0, dynamics.terminal | ~can_terminate)
        return np.where(dynamics.terminal, chain.solve(self.start, True).clip(0, 1), 0)

    def stepping_obstacle(self) -> str | None:
        """Why policies with full support, which methods use, cannot approach the optimum; None if
        there is no such obstacle."""
        return None

    def without_staying(self) -> "Process | None":
        """Where a policy may stay for ever, the same process without that choice."""
        return None

    def surely_reaching(self, goals: Bools) -> "Process | None":
        """Under a total, the process of the policies that end in `goals` with probability 1."""
        return None

    def stopping_anywhere(self) -> "Process | None":
        """Where some states have no way out, the same process with a choice to stop in them."""
        return None


def support(dynamics: Dynamics, policy: Floats) -> tuple[Ints, Ints]:
    """The source and the target state of each edge that the policy may take."""
    used = np.flatnonzero(dynamics.edges.spread(policy > 0))
    return dynamics.source[used], dynamics.target[used]


def chain_of(dynamics: Dynamics, policy: Floats, gamma: float, cut: Bools | None = None) -> Chain:
    """The policy's Markov chain, with only the edges it uses. It ends where `cut` is True."""
    probabilities = dynamics.edges.spread(policy) * dynamics.probability
    used = np.flatnonzero(probabilities)
    tail, continuing = dynamics.source[used], np.full(dynamics.state_count, gamma)
    if cut is not None:
        continuing[cut] = 0
    rows = Segments(np.bincount(tail, minlength=dynamics.state_count))
    moves = SparseRows.of(rows, dynamics.target[used], continuing[tail] * probabilities[used])
    leak = 1 - continuing
    if dynamics.leak is not None:
        leak += continuing * dynamics.pairs.sum(policy * dynamics.leak)
    weights = policy * dynamics.pairs.spread(continuing)
    return Chain(moves, leak, shared=partial(shared_elimination, dynamics, weights, leak))
