"""The auxiliary MDP on which an undiscounted total is optimised.

It has the model's pairs that have a finite total, and an added action, *stop*, which ends the
episode with no further reward. A policy is *proper* if it stops with probability 1.
"""

import numpy as np

from rlx.solvers.criteria.discounted import DiscountedProcess
from rlx.solvers.criteria.staying import staying_pairs
from rlx.solvers.graphs.reach import Arcs
from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.planning.policy import DeterministicPolicy
from rlx.solvers.support.arrays import Bools, Floats, Ints, ranges
from rlx.solvers.support.segments import Segments


class Stopping:
    """Holds the auxiliary MDP's `planner`, and translates between its pairs and the model's."""

    def __init__(self, dynamics: Dynamics, start: Floats, stops: Bools) -> None:
        """A state may stop if one of its pairs is among `stops`, which then stands for stopping."""
        self._dynamics, pairs = dynamics, dynamics.pairs
        self._stay = pairs.argmax(stops.astype(float))
        self._may_stop = pairs.any(stops)
        self.is_optional = bool((pairs.spread(self._may_stop) & ~stops).any())
        """Whether some state that may stop may also go on."""
        # Staying put for nothing is the same as stopping, and would be a way never to end.
        stays_put = (dynamics.edges.sizes == 1) & (
            dynamics.target[dynamics.edges.starts[:-1]] == pairs.owner
        )
        allowed = ~(stays_put & stops & pairs.spread(pairs.sizes == 1))
        self.finite = np.ones(pairs.count, dtype=bool)
        """The states from which some policy stops with probability 1."""
        for _ in range(pairs.count + 1):
            self._build(allowed, start)
            can_reach, self._toward_stop = self.planner.toward(self._may_stop)
            if (can_reach == self.finite).all():
                break
            safe = staying_pairs(dynamics, pairs.spread(can_reach))
            self.finite = pairs.any(safe) | self._may_stop
            allowed &= safe

    def _build(self, allowed: Bools, start: Floats) -> None:
        """Builds the planner from the `allowed` pairs and the stop actions.

        A state with no finite total has only the stop action, and no allowed pair leads to it.
        """
        dynamics, pairs = self._dynamics, self._dynamics.pairs
        stopping = np.flatnonzero(self._may_stop | ~self.finite)
        kept = np.flatnonzero(allowed)
        # A state's stop comes before its other pairs.
        places = np.searchsorted(kept, pairs.starts[stopping])
        self.origin = np.insert(kept, places, self._stay[stopping])
        """The model's pair for each of the planner's."""
        self.is_stop = np.insert(np.zeros(len(kept), dtype=bool), places, True)
        sizes = np.where(self.is_stop, 1, dynamics.edges.sizes[self.origin])
        edges, rows = ranges(dynamics.edges.starts[self.origin], sizes), Segments(sizes)
        target, probability = dynamics.target[edges], dynamics.probability[edges]
        ends = rows.starts[:-1][self.is_stop]
        target[ends], probability[ends] = stopping, 1.0
        choices = Segments(np.bincount(pairs.owner[self.origin]))
        # Moving to a state that only stops is as good as stopping, and makes the graph sparser.
        final = np.zeros(pairs.count, dtype=bool)
        final[stopping] = choices.sizes[stopping] == 1
        leaving = final[target]
        leaving[ends] = True
        leak = rows.sum(probability * leaving)
        probability[leaving] = 0.0
        options = Dynamics(
            dynamics.state_labels,
            dynamics.action_labels,
            choices,
            dynamics.action[self.origin],
            rows,
            target,
            probability,
            dynamics.terminal,
            leak=leak,
        )
        self.planner = DiscountedProcess(options, 1.0, start, np.zeros((0, len(leak)))).planner

    def signal(self, by_pair: Floats) -> Floats:
        """The signal by the planner's pairs, with a terminal state's amount paid on entering it."""
        if (at_end := self.terminal_values(by_pair)).any():
            by_pair = by_pair + self._dynamics.successors.times(at_end)
        return np.where(self.is_stop, 0.0, by_pair.take(self.origin, -1))

    def terminal_values(self, by_pair: Floats) -> Floats:
        """By state: what it pays if it is terminal, and otherwise 0."""
        dynamics = self._dynamics
        return by_pair.take(dynamics.pairs.starts[:-1], -1) * dynamics.terminal

    def policy_like(self, choice: Ints, signal: Floats) -> DeterministicPolicy:
        """A proper policy that takes the model's pairs in `choice` wherever it can."""
        first, pairs = self.first_policy(signal), self.planner.pairs
        matches = self.origin == pairs.spread(choice)
        like = first.switched(
            np.where(pairs.any(matches), pairs.argmax(1.0 * matches), first.choice)
        )
        return first.switched(np.where(like.trapped(), first.choice, like.choice))

    def may_pay(self, signal: Floats) -> bool:
        """Whether some pair that cannot end has positive reward, so that a cycle might too."""
        return bool(((signal > 0) & (self.planner.leak == 0)).any())

    def first_policy(self, signal: Floats) -> DeterministicPolicy:
        """A proper policy, which heads for any pairs that have positive reward and may end."""
        planner = self.planner
        firsts = planner.pairs.starts[:-1]
        choice = np.where(self.is_stop[firsts], firsts, self._toward_stop)
        final_reward = signal * ((planner.leak > 0) & (signal > 0))
        if final_reward.any():
            paying = planner.pairs.any(final_reward > 0)
            can_reach, heading = planner.toward(paying)
            choice = np.where(
                paying, planner.pairs.argmax(final_reward), np.where(can_reach, heading, choice)
            )
        return DeterministicPolicy(planner, choice)

    def consistently_stopping(self, policy: DeterministicPolicy) -> DeterministicPolicy:
        """The policy, made to stop also in every state that its stopping pairs lead to in the
        model.

        In the model, stopping means staying for ever on pairs with zero signals, so the successors
        must stay too. An optimal policy's values are 0 in those states, and do not change.
        """
        dynamics, stopped = self._dynamics, self.is_stop[policy.choice]
        stay: Ints = self._stay[self._may_stop]
        edges = ranges(dynamics.edges.starts[stay], dynamics.edges.sizes[stay])
        tail, head = dynamics.source[edges], dynamics.target[edges]
        if not (stopped[tail] & ~stopped[head]).any():
            return policy
        closure = Arcs(dynamics.state_count, tail, head).reached(stopped)
        return policy.switched(np.where(closure, self.planner.pairs.starts[:-1], policy.choice))
