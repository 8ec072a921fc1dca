"""The true model, laid out for drawing transitions and for counting them.

A *pair* is a position in a policy: a state and an action, and under a horizon also a step. Draws
are counted by *row*. If the model is the same at every step, a row is a state and an action, and
the steps share it. Otherwise each pair has a row of its own. A *branch* is one outcome of an
action, and a *point* is a position on the line of distributions.py.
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
    """What drawing and counting need of a model, each part built when first needed.

    It holds no reference to the model, so that it can be cached for as long as the model lives.
    """

    def __init__(self, model: Model) -> None:
        self.dynamics, self.stages, self.criterion = model.dynamics, model.stages, model.criterion
        self.branches, self.start = model.all_branches(), model.start
        self.pair_count = self.stages.pairs.total
        """The length of a policy."""
        self.depends_on_step = not self.stages.is_uniform or bool(model.timing.step_signals)
        self.rows = self.stages.pairs if self.depends_on_step else self.dynamics.pairs
        """The rows of each state, which is a state at one step if the model depends on the step."""

    @cached_property
    def first_state(self) -> Distributions:
        return one_distribution(self.start)

    @cached_property
    def next_branch(self) -> Distributions:
        """The distribution of the branch, for each pair of the model."""
        return Distributions(self.branches.of_pair, self.branches.probability)

    @cached_property
    def pair_points(self) -> Ints:
        """For each pair, the point at which its distribution in `next_branch` begins."""
        return self.stages.model_pair << 32

    @cached_property
    def target_points(self) -> Ints:
        """For each branch, the point at which its next state's distribution in a policy begins."""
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
    def model_pair(self) -> Ints:
        """The model's pair for each row."""
        return self.stages.model_pair if self.depends_on_step else np.arange(self.rows.total)

    @cached_property
    def state(self) -> Ints:
        """The model's state for each row."""
        return self.dynamics.pairs.owner[self.model_pair]

    @cached_property
    def live(self) -> Bools:
        """By row, whether its state is not final. A move from a final state is not a sample."""
        return ~self.final_states[self.state]

    @cached_property
    def counted(self) -> Bools:
        """The live rows, less the placeholders of states that do not exist at their step."""
        return self.live & self.stages.has_rows if self.depends_on_step else self.live

    @cached_property
    def live_pairs(self) -> Bools:
        """`live`, by pair."""
        return np.tile(self.live, self.pair_count // len(self.live))

    @cached_property
    def edges(self) -> Segments:
        """The possible next states of each row."""
        own = self.dynamics.edges
        return Segments(own.sizes[self.model_pair]) if self.depends_on_step else own

    @cached_property
    def target(self) -> Ints:
        """The next state of each of `edges`."""
        return self.dynamics.target[
            ranges(self.dynamics.edges.starts[self.model_pair], self.edges.sizes)
        ]

    def edge(self, pair: Ints, branch: Ints) -> Ints:
        """The position among `edges` of each move. `pair` may count through a batch's runs."""
        edge = self._edge_of_branch.take(branch) if self.branches.signals else branch
        return edge + self._edge_offsets.take(self.row(pair)) if self.depends_on_step else edge

    def row(self, pair: Ints) -> Ints:
        """The row of each pair. `pair` may count through a batch's runs."""
        return pair % self.rows.total

    def by_pair(self, by_row: Floats) -> Floats:
        """From shape (..., rows) to (..., pairs)."""
        repeats = self.pair_count // self.rows.total
        return by_row if repeats == 1 else np.tile(by_row, repeats)

    @cached_property
    def _edge_offsets(self) -> Ints:
        return self.edges.starts[:-1] - self.dynamics.edges.starts[self.model_pair]

    @cached_property
    def _edge_of_branch(self) -> Ints:
        return self.branches.edges(self.dynamics)


@per_model
def simulator_of(model: Model) -> Simulator:
    return Simulator(model)
