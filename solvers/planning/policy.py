"""Deterministic policies, as policy iteration evaluates and changes them.

A *choice* holds the index of the chosen state-action pair in each state. A policy is *proper* if it
terminates with probability 1. A *signal* is a reward or a cost for each pair.
"""

from collections.abc import Callable
from copy import copy
from functools import cached_property, partial
from typing import Protocol, Self

import numpy as np

from rlx.solvers.graphs.reach import UNREACHED, Arcs
from rlx.solvers.linear.chain import NEGLIGIBLE_SHARE, Algorithm, Chain
from rlx.solvers.linear.system import Factors
from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.mdp.transitions import leak_of, shared_elimination
from rlx.solvers.planning.greedy import TIE
from rlx.solvers.support.arrays import Bools, Floats, Ints

MOST_LOSS = 1e-8
"""The most that rounding may cost a policy, as a share of its total of |signal|."""
_SMALL_SHARE = 1e-4
"""A value below this share of both the start's value and every |signal| need not be accurate."""
_LONGEST_SETBACK = 3
"""In heading for a goal, a move counts as losing at most this many steps of distance."""

OnCycle = Callable[[Ints, Bools], None]
"""A callback for an improper choice, given with the states that never terminate. It may raise."""


class MDP(Protocol):
    """What planning needs of a process."""

    discounted: Dynamics
    gamma: float
    start: Floats
    durations: Floats | None

    def backup(self, signal: Floats, values: Floats) -> Floats: ...


class Planner:
    """What policy iteration keeps for one MDP."""

    def __init__(self, mdp: MDP) -> None:
        self.dynamics, self.gamma, self.start = mdp.discounted, mdp.gamma, mdp.start
        self.pairs, self.backup = self.dynamics.pairs, mdp.backup
        self.durations = np.ones(self.pairs.total) if mdp.durations is None else mdp.durations
        self.leak = leak_of(self.dynamics, self.gamma)
        """Each pair's chance of going no further."""
        self.tie = TIE if self.gamma < 1 else 16 * TIE
        """The relative tolerance for ties. It is wider without a discount, where a tie that is
        mistaken for an improvement may close a cycle and waste a round."""

    @cached_property
    def _predecessors(self) -> Arcs:
        return Arcs(self.dynamics.state_count, self.dynamics.target, self.dynamics.source)

    def toward(self, goals: Bools) -> tuple[Bools, Ints]:
        """The states that can reach a goal, and for each a pair that may bring it closer."""
        dynamics = self.dynamics
        distance = self._predecessors.distances(np.flatnonzero(goals))
        able = distance != UNREACHED
        distance[~able] = dynamics.state_count
        progress = 1.0 * (distance[dynamics.source] - distance[dynamics.target])
        # Of the pairs that may get closer, the one that makes the most progress on average.
        mean = dynamics.edges.sum(dynamics.probability * np.maximum(progress, -_LONGEST_SETBACK))
        closer = dynamics.edges.max(progress) > 0
        return able, self.pairs.argmax(mean + (_LONGEST_SETBACK + 2) * closer)


class DeterministicPolicy:
    """The pair chosen in each state, under a discount or a total."""

    def __init__(
        self,
        planner: Planner,
        choice: Ints,
        algorithm: Algorithm = Algorithm.SWEEPS,
        guess: Floats | None = None,
    ) -> None:
        """`algorithm` is what a similar policy's equations have needed, and `guess` its values."""
        self.planner, self.choice, self.guess = planner, choice, guess
        self.chain = chain_of_choice(
            planner.dynamics, choice, *self._discount_and_leak(), algorithm
        )

    def _discount_and_leak(self) -> tuple[Floats | float, Floats]:
        return self.planner.gamma, self.planner.leak.take(self.choice)

    def switched(self, choice: Ints, guess: Floats | None = None) -> Self:
        guess = self.guess if guess is None else guess
        return type(self)(self.planner, choice, self.chain.algorithm, guess)

    def moved_to(self, planner: Planner, choice: Ints) -> Self:
        """A policy of a similar MDP, with this one's factors if its chain is the same."""
        same = planner.dynamics is self.planner.dynamics and planner.gamma == self.planner.gamma
        same = same and np.array_equal(planner.durations, self.planner.durations)
        twin = copy(self)
        twin.planner = planner
        return twin if same and np.array_equal(choice, self.choice) else twin.switched(choice)

    def with_guess(self, values: Floats) -> Self:
        twin = copy(self)
        twin.guess = values
        return twin

    @property
    def is_eliminated(self) -> bool:
        return self.chain.algorithm is Algorithm.ELIMINATION

    @property
    def is_costly(self) -> bool:
        """Whether evaluating it takes as long as many Bellman sweeps."""
        return self.is_eliminated or self.planner.gamma == 1 or self.chain.follows_paths

    @property
    def stops(self) -> Bools:
        """The states in which its chain stops at once, with probability 1."""
        return self.chain.leak >= 1

    def net(self, signal: Floats) -> Floats:
        """The signal whose total gives the values. An average subtracts its gain here."""
        return signal

    def values(self, net: Floats, reduction: float | None = None) -> Floats:
        """V of shape (..., states) from a net signal of shape (..., pairs).

        With a `reduction`, it is an estimate that leaves this share of the guess's residual.
        """
        rhs = self._earned(net)
        if reduction is not None:
            return self.chain.estimate(rhs, False, self.guess, reduction)
        return self.chain.solve(rhs, False, self.guess, partial(self.negligible, rhs))

    def _earned(self, net: Floats) -> Floats:
        return net.take(self.choice, -1)

    def totals(self, signals: Floats, values: Floats) -> Floats:
        """The criterion's value from the start, for signals whose `values` are known."""
        return values @ self.planner.start

    def estimated_visits(self, guess: Floats | None, reduction: float) -> Floats:
        return np.maximum(self.chain.estimate(self.planner.start, True, guess, reduction), 0)

    def negligible(self, earned: Floats, values: Floats) -> float:
        """A size far below both the value at the start and every amount that is earned."""
        sizes = np.abs(earned)
        at_start = float(self.planner.start @ np.abs(values))
        least = float(sizes.min(where=sizes > 0, initial=np.inf))
        # Iteration leaves a tiny error in a value of 0, which must not look like an improvement.
        floor = NEGLIGIBLE_SHARE * least if least < np.inf else 0.0
        return max(_SMALL_SHARE * min(least, at_start), floor)

    def trapped(self) -> Bools:
        """The states from which it never ends."""
        tail, head, _ = self.chain.moves.entries()
        return ~Arcs(self.chain.size, head, tail).reached(self._ends())

    def _ends(self) -> Bools:
        return self.chain.leak > 0

    def is_proper(self, similar: "DeterministicPolicy") -> bool:
        """Whether it terminates with probability 1.

        If `similar` was solved by elimination, this policy's factors are needed anyway, so they are
        consulted before the graph is searched.
        """
        if self.planner.gamma < 1:
            return True
        return (similar.chain.is_direct and self.chain.has_finite_steps) or not self.trapped().any()

    def made_proper(self, before: Self, signal: Floats, on_cycle: OnCycle | None = None) -> Self:
        """This policy with the actions of `before` in the states from which it never ends.

        Returns `before` itself if that undoes every change.
        """
        if self.is_proper(before):
            return self
        trapped = self.trapped()
        if on_cycle is not None:
            on_cycle(self.choice, trapped)
        choice = np.where(trapped, before.choice, self.choice)
        return before if np.array_equal(choice, before.choice) else self.switched(choice)

    def loss_bound(self, residuals: Floats, signal: Floats) -> tuple[Floats, Floats]:
        """From each state, the expected totals of `residuals` (given by state) and of |signal|."""
        sizes = np.abs(self._earned(signal))
        loss, size = self.chain.solve(np.array([residuals, sizes]), False)
        return loss, size + self.negligible(sizes, size)


def chain_of_choice(
    dynamics: Dynamics, choice: Ints, discount: Floats | float, leak: Floats, algorithm: Algorithm
) -> Chain:
    """The chain of a deterministic policy. `discount` is one number, or one for each state."""

    def shared() -> Factors | None:
        return shared_elimination(dynamics, np.full(len(choice), discount), leak, choice)

    return Chain(dynamics.successors.taken(choice, discount), leak, algorithm, shared)


def one_hot(choice: Ints, pair_count: int) -> Floats:
    """The probability of each pair under a deterministic policy."""
    policy = np.zeros(pair_count)
    policy[choice] = 1.0
    return policy


def fingerprint(choice: Ints) -> int:
    """A hash by which to notice a policy that comes round again."""
    return hash(choice.tobytes())
