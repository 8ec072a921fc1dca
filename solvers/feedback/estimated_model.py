"""The model that is estimated from the transitions drawn so far.

The estimate is P̂(s′|s, a) = N(s, a, s′)/N(s, a), and a pair that was never tried is a self-loop.
Under the total- and average-reward criteria, a few draws can suggest a closed class that is not
real. So there each pair keeps a probability of 1/(N + 1)² of terminating or returning to the start.
That falls far faster than the sampling error.
"""

from collections.abc import Callable

import numpy as np

from rlx.solvers.feedback.counts import Counts
from rlx.solvers.feedback.estimated_signals import known_signals, with_objectives
from rlx.solvers.feedback.estimated_transitions import (
    EstimatedTransitions,
    StepMatrices,
    Support,
    dynamics_by_row,
)
from rlx.solvers.feedback.lazy import lazy
from rlx.solvers.feedback.planning import greedy_policy, improved_policy
from rlx.solvers.feedback.simulator import Simulator, simulator_of
from rlx.solvers.planning.greedy import SEARCHING
from rlx.solvers.problem.model import Model
from rlx.solvers.problem.problem import Problem
from rlx.solvers.problem.timing import Timing
from rlx.solvers.support.arrays import Floats, Ints, ranges
from rlx.solvers.support.cache import per_model
from rlx.solvers.support.progress import report
from rlx.solvers.support.segments import Segments

_SPARE_ROUNDS = 100
"""Policy iteration takes far fewer rounds than there are pairs. This is only a guard."""


class EstimatedModel:
    """A learner's estimated transitions and objectives. Each is built when first needed."""

    def __init__(
        self,
        true: Model,
        counts: Counts,
        find_problem: Callable[[], Problem],
        drawn: tuple[Support, Floats] | None = None,
    ) -> None:
        """`drawn` is a posterior sample (support, probabilities) that replaces the frequencies."""
        self.true, self.counts, self._find_problem, self._drawn = true, counts, find_problem, drawn
        self._support = drawn[0] if drawn else _true_support(true)
        self.simulator = self._support.simulator

    @lazy
    def problem(self) -> Problem:
        return self._find_problem()

    @lazy
    def chances(self) -> Floats:
        return self._drawn[1] if self._drawn else _true_support(self.true).frequencies(self.counts)

    @lazy
    def transitions(self) -> EstimatedTransitions:
        return self._support.transitions(self.chances)

    def policy_iteration(self, signal: Floats, policy: Floats) -> tuple[Floats, Floats]:
        """A best deterministic policy, and Q*. Where actions tie it keeps `policy`'s likeliest."""
        pairs, transitions = self.true.stages.pairs, self.transitions
        policy = greedy_policy(pairs, policy)
        for _ in range(pairs.total + _SPARE_ROUNDS):
            report(SEARCHING)
            q = transitions.backup(signal, transitions.equations(policy, True).values(signal))
            if (better := improved_policy(pairs, q, policy)) is policy or np.isnan(q).any():
                break
            policy = better
        return policy, q

    def greedy_optimum(self, signal: Floats, policy: Floats) -> Floats:
        """A best deterministic policy. Ties go to the first action, unless that may never end."""
        criterion, pairs = self.true.criterion, self.true.stages.pairs
        if isinstance(self.transitions, StepMatrices):
            return greedy_policy(pairs, self.transitions.optimal_q(signal))
        best, q = self.policy_iteration(signal, policy)
        return greedy_policy(pairs, q) if criterion.has_bounded_episodes else best

    def as_model(self, run: int = 0) -> Model:
        """One run's estimate, with the mean amounts and no bonus. It lists no unseen transition."""
        true, support, simulator = self.true, self._support, self.simulator
        chances = self.chances.reshape(-1, support.of_row.total)[run]
        seen, row = np.flatnonzero(chances), np.arange(support.of_row.count)
        edges = Segments(np.bincount(support.of_row.owner[seen]))
        action = true.dynamics.action[simulator.model_pair]
        dynamics, order = dynamics_by_row(
            simulator, row, action, edges, support.target[seen], chances[seen]
        )
        first_branch = simulator.branches.of_pair.starts[simulator.model_pair]
        signals = {name: true.paid(name, row, first_branch) for name in true.all_signals}
        tried = np.maximum(self.counts.by_row.reshape(-1, len(row))[run], 1)
        for name, sums in zip(simulator.branches.signals, self.counts.sums, strict=True):
            signals[name] = sums.reshape(-1, len(row))[run] * simulator.live / tried
        return Model(
            dynamics,
            true.objective.sign * signals.pop(true.objective.name)[order],
            true.criterion,
            true.start,
            true.start_name,
            {name: amounts[order] for name, amounts in signals.items()},
            true.constraints,
            true.objective,
            name=f"estimate of {true.name}",
            timing=Timing(terminal_values=true.timing.terminal_values),
        )


def estimated_problem(model: Model, counts: Counts) -> Problem:
    """The problem with sample means for its unknown amounts. Every pair must have been tried."""
    signals = known_signals(model)
    if signals.are_exact:
        return model.problem
    return with_objectives(model.problem, signals.estimated(counts))


@per_model
def true_matrices(model: Model) -> StepMatrices | None:
    """The true transitions under a horizon, as matrices; None unless the model is small."""
    if not (support := _true_support(model)).is_small:
        return None
    edges = support.simulator.edges
    first = model.dynamics.edges.starts[support.simulator.model_pair]
    chances = model.dynamics.probability[ranges(first, edges.sizes)]
    return StepMatrices(support, support.frequencies(Counts(0, (np.ones(edges.count), chances))))


class _TrueSupport(Support):
    """Each row's true edges, and a spare entry for where the row leads before any draw."""

    def __init__(self, simulator: Simulator) -> None:
        edges, fallback = simulator.edges, _fallback(simulator)[simulator.state]
        present = np.flatnonzero(simulator.target == fallback[edges.owner])
        lacking = np.bincount(edges.owner[present], minlength=edges.count) == 0
        of_row = Segments(edges.sizes + lacking)
        of_edge = np.arange(edges.total) + (of_row.starts - edges.starts)[edges.owner]
        self._spare, target = of_row.starts[1:] - 1, fallback[of_row.owner]
        self._spare[edges.owner[present]] = of_edge[present]
        target[of_edge] = simulator.target
        self._edge = np.full(of_row.total, -1)
        """Each entry's edge, or −1."""
        self._edge[of_edge] = np.arange(edges.total)
        super().__init__(simulator, of_row, target)

    def frequencies(self, counts: Counts) -> Floats:
        """P̂, of shape (..., entries)."""
        tried, edges = counts.by_row, self.simulator.edges
        bounded = self.simulator.criterion.has_bounded_episodes
        spare = 1.0 * (tried == 0) if bounded else 1 / (tried + 1) ** 2
        share, by_entry = (1 - spare) / np.maximum(tried, 1), counts.by_edge
        if self.of_row.total > edges.total:
            by_entry = by_entry.take(self._edge, -1, mode="wrap") * (self._edge >= 0)
        if self.of_row.even:
            chances = (by_entry.reshape(*share.shape, -1) * share[..., None]).reshape(
                by_entry.shape
            )
        else:
            chances = by_entry * self.of_row.spread(share)
        if spare.any():
            chances[..., self._spare] += spare
        return chances


def _fallback(simulator: Simulator) -> Ints:
    """For each state, where its pairs are taken to lead before any draw."""
    own, final = np.arange(simulator.dynamics.state_count), simulator.final_states
    if simulator.criterion.has_bounded_episodes:
        return own
    return np.where(
        final, own, (simulator.start if simulator.criterion.is_rate else final).argmax()
    )


@per_model
def _true_support(model: Model) -> _TrueSupport:
    return _TrueSupport(simulator_of(model))
