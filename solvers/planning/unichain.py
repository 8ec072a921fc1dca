"""Deterministic policies with one recurrent class, under the long-run average.

Stopping such a policy at one often visited state, its *anchor*, turns the average into a total:

    gain   g = (total of f between two visits to the anchor) / (time between them)
    bias   h = the total of f − g·τ until the anchor, for the signal f and a step's duration τ

So the policy iteration for totals serves here too. An improvement may create a further *trap*: a
closed class, or a region that the policy leaves only after 1e20 steps or so. Every state is then
led to the best trap, which loses nothing in the long run.
"""

from functools import cached_property
from typing import Self

import numpy as np

from rlx.solvers.linear.chain import Algorithm, Chain
from rlx.solvers.planning.policy import (
    MOST_LOSS,
    DeterministicPolicy,
    OnCycle,
    Planner,
    chain_of_choice,
)
from rlx.solvers.support.arrays import Bools, Floats, Ints

NEARLY_ONE = 1 - 1e-6
"""A discount at which most chains have mixed, and whose equations are still well conditioned."""
RAREST_ANCHOR = 1e4
"""The anchor moves if another state is visited this many times as often."""
_LEAST_LEAK = 1e-100
"""With this leak in every state, a trap shows as a huge number of visits and not as NaN."""
_MOST_VISITS = 1e15
"""A state that gets this many visits before the anchor is reached lies in a trap."""
_STEP_COST = 1e-12
"""Each step costs this share of the gain's size. A region that only ties with the anchor's then
does not become a trap, and the gain is still certain to this share."""
_LONGEST_MIXING = 1e11
"""With more steps to the anchor, the stationary distribution says too little of other policies."""
_ROUGH_REDUCTION = 1e-3
"""Enough for the order of magnitude of the visits."""
_TRAP_REDUCTION = 1e-9
"""The share of the residual that a solve may leave in the search for traps, which is a guess."""


class SeveralTraps(Exception):
    """The states cannot all be led to one trap, so multichain policy iteration must take over."""


class UnichainPolicy(DeterministicPolicy):
    def __init__(
        self,
        planner: Planner,
        choice: Ints,
        algorithm: Algorithm = Algorithm.SWEEPS,
        guess: Floats | None = None,
        anchor: int = 0,
    ) -> None:
        self.anchor = anchor
        super().__init__(planner, choice, algorithm, guess)

    @classmethod
    def led_to_best_trap(cls, policy: DeterministicPolicy, signal: Floats) -> Self:
        """`policy` changed so that every state reaches its best trap, or raises `SeveralTraps`."""
        choice, anchor, discounted = toward_best_trap(policy, signal)
        led = cls(policy.planner, choice, discounted.algorithm, anchor=anchor)
        if not discounted.is_direct and led.trapped().any():
            raise SeveralTraps
        led = led._anchored()
        if not led._has_one_trap:
            raise SeveralTraps
        return led

    def _discount_and_leak(self) -> tuple[Floats, Floats]:
        discount, leak = np.ones(len(self.choice)), np.full(len(self.choice), _LEAST_LEAK)
        discount[self.anchor], leak[self.anchor] = 0.0, 1.0
        return discount, leak

    def switched(self, choice: Ints, guess: Floats | None = None) -> Self:
        guess = self.guess if guess is None else guess
        return type(self)(self.planner, choice, self.chain.algorithm, guess, self.anchor)

    @cached_property
    def _visits(self) -> Floats:
        """Expected visits until the anchor, of shape (2, states).

        Row 0 starts just after the anchor, and row 1 is summed over all starting states.
        """
        dynamics, starts = self.planner.dynamics, np.ones((2, self.chain.size))
        edges = dynamics.edges[self.choice[self.anchor]]
        starts[0] = np.bincount(dynamics.target[edges], dynamics.probability[edges], len(starts[0]))
        if self.chain.is_direct:
            return self.chain.solve(starts, True)
        overall = self.chain.estimate(starts[1], True, None, _ROUGH_REDUCTION)
        return np.maximum([self.chain.solve(starts[0], True), overall], 0)

    @cached_property
    def stationary(self) -> Floats:
        """The visits to each state for each unit of time."""
        between = self._visits[0]
        return np.asarray(between / (between @ self.planner.durations.take(self.choice)))

    def estimated_visits(self, guess: Floats | None, reduction: float) -> Floats:
        return self.stationary

    def totals(self, signals: Floats, values: Floats | None = None) -> Floats:
        return signals.take(self.choice, -1) @ self.stationary

    def net(self, signal: Floats) -> Floats:
        earned = signal.take(self.choice, -1)
        rate = (earned + _STEP_COST * np.abs(earned)) @ self.stationary
        return np.asarray(signal - rate[..., None] * self.planner.durations)

    def values(self, net: Floats, reduction: float | None = None) -> Floats:
        # The anchor is reached rarely, so a residual hides a far larger error than with a discount.
        return super().values(net, reduction and reduction / self.chain.size)

    def _earned(self, net: Floats) -> Floats:
        earned = net.take(self.choice, -1)
        earned[..., self.anchor] = 0
        return earned

    def _ends(self) -> Bools:
        return self.stops

    @property
    def _has_one_trap(self) -> bool:
        return bool(self._visits[1].max() < _MOST_VISITS)

    def is_proper(self, similar: DeterministicPolicy) -> bool:
        return (similar.chain.is_direct or not self.trapped().any()) and self._has_one_trap

    def made_proper(self, before: Self, signal: Floats, on_cycle: OnCycle | None = None) -> Self:
        """The policy with a good anchor and, if it has several traps, led to the best."""
        can_solve = before.chain.is_direct or not self.trapped().any()
        if can_solve and (anchored := self._anchored())._has_one_trap:
            return anchored
        if before.guess is not None:
            # Advantages rank the traps as the signal does, and show the slightest difference.
            planner, bias = self.planner, before.guess
            signal = planner.backup(before.net(signal), bias) - planner.pairs.spread(bias)
        return self.led_to_best_trap(self, signal)

    def _anchored(self) -> Self:
        """The policy, anchored at its most visited state if the present anchor is too rare."""
        between = self._visits[0]
        if between.max() <= RAREST_ANCHOR:
            return self
        anchor = int(between.argmax())
        return type(self)(self.planner, self.choice, self.chain.algorithm, None, anchor)

    def loss_bound(self, residuals: Floats, signal: Floats) -> tuple[Floats, Floats]:
        steps, earned = self._visits[1].max(), signal.take(self.choice)
        loss = gain_loss(residuals, residuals @ self.stationary, earned, steps)
        ones = np.ones(self.chain.size)
        return loss * ones, self.totals(np.abs(signal)) * ones


def gain_loss(residuals: Floats, mean: Floats, earned: Floats, steps: float) -> Floats:
    """How much gain the residuals (by state) may hide: in general, the largest of them.

    Their long-run `mean` under the policy is returned instead if they are all negligible beside
    `earned`, and the mixing time `steps` is moderate. That matters where the gain is the rate of a
    rare event.
    """
    largest = residuals.max()
    is_rounding = largest <= MOST_LOSS * np.abs(earned).max() and steps <= _LONGEST_MIXING
    return np.where(is_rounding, mean, largest)


def toward_best_trap(policy: DeterministicPolicy, signal: Floats) -> tuple[Ints, int, Chain]:
    """The policy's choice, except that states which stay away from its best trap head there.

    Also returns a state of that trap, and the policy's chain at a discount near 1. A trap is here
    a region which that chain does not leave within its effective horizon.
    """
    planner, choice, size = policy.planner, policy.choice, policy.chain.size
    leak = np.full(size, 1 - NEARLY_ONE)
    chain = chain_of_choice(planner.dynamics, choice, NEARLY_ONE, leak, policy.chain.algorithm)

    def mean(per_state: Floats, transposed: bool) -> Floats:
        return (1 - NEARLY_ONE) * chain.estimate(per_state, transposed, None, _TRAP_REDUCTION)

    # A trap keeps the mass that starts in it, so `overall` is about 1 or more in one of its states.
    overall = mean(np.ones(size), True)
    earned, time = mean(np.array([signal.take(choice), planner.durations.take(choice)]), False)
    best = int(np.where(overall > 0.5, earned / time, -np.inf).argmax())
    from_best = mean(np.eye(1, size, best)[0], True)
    anchor = int(from_best.argmax())
    if not (astray := mean((size * from_best > overall / 2).astype(float), False) < 0.5).any():
        return choice, anchor, chain
    able, heading = planner.toward(np.arange(size) == anchor)
    return np.where(able & astray, heading, choice), anchor, chain
