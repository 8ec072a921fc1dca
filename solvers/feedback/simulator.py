"""The true model, laid out for drawing transitions and for counting them.

A *slot* is a position in a policy: a state-action pair, and under a horizon also a step. Draws are
counted by *row*. A row is a pair of the model, which all steps share, unless the model depends on
the step; then each slot is a row of its own.
"""

from functools import cached_property

import numpy as np

from rlx.solvers.feedback.distributions import Distributions, one_distribution
from rlx.solvers.graphs.reach import closed_classes
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Bools, Floats, Ints, ranges
from rlx.solvers.support.cache import per_model
from rlx.solvers.support.segments import Segments


class Simulator:
    """It holds no reference to the model, so that it can be cached for as long as that lives."""

    def __init__(self, model: Model) -> None:
        self.dynamics, self.stages, self.criterion = model.dynamics, model.stages, model.criterion
        self.branches, self.start = model.all_branches(), model.start
        self.slot_count = self.stages.pairs.total
        self.depends_on_step = not self.stages.is_uniform or bool(model.timing.step_signals)
        self.states = self.stages.pairs if self.depends_on_step else self.dynamics.pairs
        """The rows of each state, which is a state at one step if the model depends on the step."""

    @cached_property
    def first_state(self) -> Distributions:
        return one_distribution(self.start)

    @cached_property
    def next_branch(self) -> Distributions:
        """The distribution of the branch, for each pair of the model."""
        return Distributions(self.branches.of_pair, self.branches.probability)

    @cached_property
    def pair_tickets(self) -> Ints:
        """For each slot, the first ticket of its distribution in `next_branch`."""
        return self.stages.model_pair << 32

    @cached_property
    def state_tickets(self) -> Ints:
        """For each branch, the first ticket of its next state's distribution in a policy."""
        return self.branches.target.astype(np.intp) << 32

    @cached_property
    def final_states(self) -> Bools:
        """Where an episode is over: in a terminal state, or under a total in any closed class."""
        dynamics = self.dynamics
        if not self.criterion.ends_in_closed_classes:
            return dynamics.terminal
        classes = closed_classes(dynamics.state_count, dynamics.source, dynamics.target)
        return np.asarray(classes >= 0)

    @cached_property
    def final_branches(self) -> Bools | None:
        """The branches of the pairs of final states; None if there are none."""
        final = self.final_states[self.dynamics.pairs.owner]
        return self.branches.of_pair.spread(final) if final.any() else None

    @cached_property
    def pair(self) -> Ints:
        """The model's pair for each row."""
        return self.stages.model_pair if self.depends_on_step else np.arange(self.states.total)

    @cached_property
    def state(self) -> Ints:
        """The model's state for each row."""
        return self.dynamics.pairs.owner[self.pair]

    @cached_property
    def live(self) -> Bools:
        """The rows outside final states. A move from any other row is no sample."""
        return ~self.final_states[self.state]

    @cached_property
    def counted(self) -> Bools:
        """The live rows, without those that only hold the place of a state that lacks a step."""
        return self.live & self.stages.has_rows if self.depends_on_step else self.live

    @cached_property
    def live_slots(self) -> Bools:
        return np.tile(self.live, self.slot_count // len(self.live))

    @cached_property
    def edges(self) -> Segments:
        """The possible next states of each row."""
        own = self.dynamics.edges
        return Segments(own.sizes[self.pair]) if self.depends_on_step else own

    @cached_property
    def target(self) -> Ints:
        """The next state of each of `edges`."""
        return self.dynamics.target[ranges(self.dynamics.edges.starts[self.pair], self.edges.sizes)]

    def edge(self, slot: Ints, branch: Ints) -> Ints:
        """The position among `edges` of each transition. Slots may be those of a batch."""
        edge = self._edge_of_branch.take(branch) if self.branches.signals else branch
        return edge + self._edge_offsets.take(self.row(slot)) if self.depends_on_step else edge

    def row(self, slot: Ints) -> Ints:
        """The row of each slot, which may be that of any run of a batch."""
        return slot % self.states.total

    def by_slot(self, by_row: Floats) -> Floats:
        """From shape (..., rows) to (..., slots)."""
        repeats = self.slot_count // self.states.total
        return by_row if repeats == 1 else np.tile(by_row, repeats)

    @cached_property
    def _edge_offsets(self) -> Ints:
        return self.edges.starts[:-1] - self.dynamics.edges.starts[self.pair]

    @cached_property
    def _edge_of_branch(self) -> Ints:
        """A branch that has no edge has probability 0 and is never drawn."""
        dynamics, branches = self.dynamics, self.branches
        edge_keys = dynamics.edges.owner * dynamics.state_count + dynamics.target
        branch_keys = branches.of_pair.owner * dynamics.state_count + branches.target
        order = np.argsort(edge_keys, kind="stable")
        return order.take(edge_keys.searchsorted(branch_keys, sorter=order), mode="clip")


@per_model
def simulator_of(model: Model) -> Simulator:
    return Simulator(model)
