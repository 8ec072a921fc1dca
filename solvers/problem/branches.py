"""What each step really pays, where that depends on how the step turns out.

Every exact answer needs only a pair's expected amount. The spread of episodes needs more: a step
that falls into a hole one time in three costs 1 or 0, and never a third.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.support.arrays import Bools, Floats, Ints, ranges
from rlx.solvers.support.segments import Segments


@dataclass(frozen=True, eq=False)
class Branches:
    """The outcomes of each pair. A *branch* is a next state with its probability and amounts.

    Unlike edges, several branches of one pair may have the same next state.
    """

    state: Ints
    """The state of each pair that is listed, in the order of the model's pairs."""
    of_pair: Segments
    """The branches of each pair."""
    target: Ints
    probability: Floats
    signals: Mapping[str, Floats]
    """The signals that differ between the branches of a pair, by branch, with the user's sign."""

    @classmethod
    def of_edges(cls, dynamics: Dynamics) -> "Branches":
        """One branch for each edge, for a model whose signals depend only on the pair."""
        return cls(dynamics.pairs.owner, dynamics.edges, dynamics.target, dynamics.probability, {})

    def edges(self, dynamics: Dynamics) -> Ints:
        """Each branch's edge. A branch that has none has probability 0, and gets any edge."""
        keys = dynamics.edges.owner * dynamics.state_count + dynamics.target
        order = np.argsort(keys, kind="stable")
        wanted = self.of_pair.owner * dynamics.state_count + self.target
        return order.take(keys.searchsorted(wanted, sorter=order), mode="clip")

    def restricted(self, allowed: Bools) -> "Branches":
        """The branches of only the allowed pairs."""
        kept = self.of_pair.spread(allowed)
        return Branches(
            self.state[allowed],
            Segments(self.of_pair.sizes[allowed]),
            self.target[kept],
            self.probability[kept],
            {name: amounts[kept] for name, amounts in self.signals.items()},
        )

    def for_dynamics(self, dynamics: Dynamics) -> "Branches":
        """The branches for the pairs of these dynamics, in which more states may be terminal."""
        owner = dynamics.pairs.owner
        ended = dynamics.terminal[owner]
        listed = self.state.searchsorted(owner) + np.arange(len(owner))
        listed = np.where(ended, 0, listed - dynamics.pairs.starts[owner])
        of_pair = Segments(np.where(ended, 1, self.of_pair.sizes[listed]))
        kept, stays = ranges(self.of_pair.starts[listed], of_pair.sizes), of_pair.spread(ended)
        return Branches(
            owner,
            of_pair,
            np.where(stays, of_pair.spread(owner), self.target[kept]),
            np.where(stays, 1.0, self.probability[kept]),
            {name: np.where(stays, 0.0, amounts[kept]) for name, amounts in self.signals.items()},
        )
