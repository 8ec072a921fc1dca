"""States, actions and transitions, in memory proportional to the transitions."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rlx.solvers.graphs.reach import Arcs
from rlx.solvers.linear.rows import SparseRows
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.errors import InputError, quoted
from rlx.solvers.support.segments import Segments

MOST_STATES = 2_500_000
MOST_TRANSITIONS = 20_000_000
"""Both lie above real use, and stop a mistyped size before it fills the memory."""

EVERY_STEP = -1
"""Marks a pair that applies at every step, except where its state and action have a pair that is
given for that particular step."""


def check_size(states: float, transitions: float) -> None:
    """Refuse a model past the limits; call it before building anything."""
    sizes = ((states, MOST_STATES, "states"), (transitions, MOST_TRANSITIONS, "transitions"))
    for count, most, unit in sizes:
        if count > most:
            size = f"{count:,.0f}" if count < 1e15 else "over 1e15"
            raise InputError(f"This model has {size} {unit}; the limit is {most:,}.")


@dataclass(frozen=True, eq=False)
class Dynamics:
    """The states, actions and transition probabilities of an MDP.

    Available state-action *pairs* are numbered state by state. An *edge* is a pair with one of its
    next states; edges are numbered pair by pair, and have positive probability. A terminal state
    has one pair, a self-loop.
    """

    state_labels: Labels
    action_labels: Labels
    pairs: Segments
    """The pairs of each state."""
    action: Ints
    """Each pair's index into `action_labels`."""
    edges: Segments
    """The edges of each pair."""
    target: Ints
    probability: Floats
    terminal: Bools
    step: Ints | None = None
    """Where transitions depend on the step: the step at which each pair holds, or `EVERY_STEP`.
    One state and action may then have several pairs."""
    leak: Floats | None = None
    """For each pair, the probability of stopping, if its probabilities sum to less than 1."""

    @property
    def state_count(self) -> int:
        return self.pairs.count

    @property
    def pair_count(self) -> int:
        return self.pairs.total

    @cached_property
    def transition_count(self) -> int:
        """The number of edges, not counting the self-loops of terminal states."""
        return self.edges.total - int(self.terminal.sum())

    @cached_property
    def source(self) -> Ints:
        """The state that each edge leaves."""
        return self.pairs.owner.repeat(self.edges.sizes)

    @cached_property
    def successors(self) -> SparseRows:
        """The transition matrix, with a row for each pair."""
        return SparseRows.of(self.edges, self.target, self.probability)

    def restricted(self, allowed: Bools) -> "Dynamics":
        """The same dynamics with only the allowed pairs, of which each state must keep one."""
        kept_edges = self.edges.spread(allowed)
        return replace(
            self,
            pairs=Segments(np.bincount(self.pairs.owner[allowed])),
            action=self.action[allowed],
            edges=Segments(self.edges.sizes[allowed]),
            target=self.target[kept_edges],
            probability=self.probability[kept_edges],
        )

    def reachable(self, start: Floats) -> Bools:
        """The states that some policy can reach."""
        return Arcs(self.state_count, self.source, self.target).reached(start > 0)

    def state_name(self, state: int | np.integer) -> str:
        """A state's label, quoted for a message."""
        return quoted(self.state_labels[state])
