"""Evaluates policies on estimated transitions, which change with each step and each seed.

P̂ is stored as one probability for each *entry* (row, s′) of a fixed `Support`. A small model with
a discount or a horizon is evaluated with dense matrices. Any other model reuses the exact solver,
through a fixed deterministic model in which each entry is an action that leads to s′. The Markov
chain of π under P̂ is that of the policy π(a|s)·P̂(s′|s, a) on the fixed model, so the solver is
set up only once.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from rlx.solvers.feedback.simulator import Simulator
from rlx.solvers.graphs.graph import places
from rlx.solvers.linear.dense import dense_system, for_one_solve, matvec
from rlx.solvers.linear.system import System
from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.mdp.transitions import LARGEST_DENSE_MODEL, MOST_CELLS, SMALL_MODEL
from rlx.solvers.problem.evaluation import Evaluation
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats, Ints, ranges
from rlx.solvers.support.segments import Segments, sum_by

_CELLS_FOR_AN_ENTRY = 8
"""A dense array is the quicker while it has no more cells than this for each entry."""


class PolicyEquations(NamedTuple):
    """One policy on the estimated transitions."""

    visits: Callable[[], Floats]
    values: Callable[[Floats], Floats]
    """From a signal by pair to its V by state."""


class EstimatedTransitions(Protocol):
    def backup(self, signal: Floats, values: Floats) -> Floats:
        """signal + γ·P̂·values, by pair."""

    def equations(self, policy: Floats, once: bool = False) -> PolicyEquations:
        """The policy's evaluation equations. `once` says that they will be solved only once."""


class Support:
    """The next states to which an estimate may give a probability, for each row of a simulator."""

    def __init__(self, simulator: Simulator, of_row: Segments, target: Ints) -> None:
        self.simulator, self.of_row, self.target = simulator, of_row, target

    def transitions(self, chances: Floats) -> EstimatedTransitions:
        """`chances` has shape (..., entries)."""
        if not self.is_small:
            return _Sparse(self, chances)
        return (StepMatrices if self.simulator.criterion.has_steps else _Discounted)(self, chances)

    @cached_property
    def is_small(self) -> bool:
        """Whether the model is evaluated with dense matrices."""
        simulator, size = self.simulator, self.simulator.dynamics.state_count
        cells = simulator.rows.count * simulator.rows.widest * size
        is_full = cells <= _CELLS_FOR_AN_ENTRY * self.of_row.total
        fits = size <= (LARGEST_DENSE_MODEL if is_full else SMALL_MODEL)
        fits &= cells <= MOST_CELLS
        return fits and simulator.criterion.has_bounded_episodes

    @cached_property
    def cells(self) -> Ints | None:
        """Each entry's place in a states × actions × states array; None if none would move."""
        row = _padded(self.simulator.rows)[self.of_row.owner]
        cells = row * self.simulator.dynamics.state_count + self.target
        size = self.simulator.rows.count * self.simulator.rows.widest
        return (
            None
            if np.array_equal(cells, np.arange(size * self.simulator.dynamics.state_count))
            else cells
        )

    @cached_property
    def chain_cells(self) -> Ints:
        """Each entry's place in an array of states × states."""
        size = self.simulator.dynamics.state_count
        return self.simulator.state[self.of_row.owner] * size + self.target

    @cached_property
    def padded_actions(self) -> Segments:
        """The places of each state in an array of states × actions."""
        return Segments(np.full(self.simulator.dynamics.state_count, self.simulator.rows.widest))

    @cached_property
    def pair_cells(self) -> Ints | None:
        """Each pair's place in an array of states × actions; None if no pair would move."""
        pairs = self.simulator.stages.pairs
        return None if pairs.even else _padded(pairs)

    @cached_property
    def deterministic_model(self) -> Model:
        """The fixed deterministic model whose actions are the entries."""
        simulator, row, count = self.simulator, self.of_row.owner, self.of_row.total
        action = places(simulator.rows.owner[row])
        one_each = Segments(np.ones(count, np.intp))
        dynamics, _ = dynamics_by_row(simulator, row, action, one_each, self.target, np.ones(count))
        return Model(dynamics, np.zeros(count), simulator.criterion, simulator.start, "")


def _padded(pairs: Segments) -> Ints:
    return pairs.owner * pairs.widest + places(pairs.owner)


def dynamics_by_row(
    simulator: Simulator, row: Ints, action: Ints, edges: Segments, target: Ints, chances: Floats
) -> tuple[Dynamics, Ints]:
    """Dynamics with one pair for each entry of `row`, in that row's state and at its step.

    Dynamics list their pairs state by state, so this also gives the entry that each pair came from.
    """
    state = simulator.state[row]
    order = np.argsort(state, kind="stable")
    edge = ranges(edges.starts[order], edges.sizes[order])
    dynamics = replace(
        simulator.dynamics,
        pairs=Segments(np.bincount(state)),
        action=action[order],
        edges=Segments(edges.sizes[order]),
        target=target[edge],
        probability=chances[edge],
        step=simulator.stages.step[row[order]] if simulator.depends_on_step else None,
    )
    return dynamics, order


class _Sparse:
    """Evaluates a policy on P̂ with the exact solver, through `Support.deterministic_model`."""

    def __init__(self, support: Support, chances: Floats) -> None:
        self._model, self._of_row, self._chances = (
            support.deterministic_model,
            support.of_row,
            chances,
        )

    def _by_entry(self, by_pair: Floats) -> Floats:
        """Of shape (..., steps that share the rows, entries)."""
        return self._of_row.spread(by_pair.reshape(*by_pair.shape[:-1], -1, self._of_row.count))

    def backup(self, signal: Floats, values: Floats) -> Floats:
        ahead = self._model.process.backup(np.zeros(()), values)
        by_entry = ahead.reshape(*ahead.shape[:-1], -1, self._of_row.total)
        return signal + _flat(self._of_row.sum(by_entry * self._chances[..., None, :]))

    def equations(self, policy: Floats, once: bool = False) -> PolicyEquations:
        at = Evaluation(self._model, _flat(self._by_entry(policy) * self._chances[..., None, :]))
        return PolicyEquations(lambda: at.visits, lambda f: at.values(_flat(self._by_entry(f))))


def _flat(by_step: Floats) -> Floats:
    return by_step.reshape(*by_step.shape[:-2], -1)


class _Discounted:
    """Solves (I − γP̂_π)V = f_π as a dense system."""

    def __init__(self, support: Support, chances: Floats) -> None:
        self._support, self._chances, self._pairs = support, chances, support.simulator.rows
        self._gamma, self._size = support.simulator.criterion.gamma, self._pairs.count

    def backup(self, signal: Floats, values: Floats) -> Floats:
        support, chances, ahead = self._support, self._chances, self._gamma * values
        if support.cells is None:
            return signal + matvec(chances.reshape(*chances.shape[:-1], -1, self._size), ahead)
        return signal + support.of_row.sum(chances * ahead.take(support.target, -1))

    def equations(self, policy: Floats, once: bool = False) -> PolicyEquations:
        support, size, weights = self._support, self._size, -self._gamma * policy
        batch = policy.shape[:-1]
        if support.cells is None:
            by_state = weights.reshape(*batch, size, -1)
            matrix = np.vecmat(by_state, self._chances.reshape(*by_state.shape, size))
        else:
            matrix = sum_by(
                support.chain_cells, support.of_row.spread(weights) * self._chances, size**2
            )
        matrix = matrix.reshape(*batch, -1)
        matrix[..., :: size + 1] += 1
        system: System = dense_system(matrix.reshape(*batch, size, size))
        system = for_one_solve(system) if once else system
        return PolicyEquations(
            lambda: system.solve(support.simulator.start, True),
            lambda signal: system.solve(self._pairs.sum(policy * signal), False),
        )


class StepMatrices:
    """Under a horizon: P_t of shape (..., states × actions, states) for each step.

    A state with fewer actions than others is padded.
    """

    def __init__(self, support: Support, chances: Floats) -> None:
        simulator, self._batch = support.simulator, chances.shape[:-1]
        self._pairs, self._pair_cells = simulator.stages.pairs, support.pair_cells
        self._gamma, self._start = simulator.criterion.gamma, simulator.start
        self._steps, size, width = simulator.stages.count, len(self._start), self._pairs.widest
        self._actions = support.padded_actions
        if support.cells is not None:
            chances = _scattered(chances, support.cells, simulator.rows.count * width * size)
        self._stacked = chances.reshape(*self._batch, -1, size * width, size)
        matrices = list(self._stacked.swapaxes(0, -3))
        self._matrices = matrices * (self._steps // len(matrices))

    def backup(self, signal: Floats, values: Floats) -> Floats:
        by_step = values.reshape(*values.shape[:-1], self._steps, -1)
        following = np.zeros(by_step.shape)
        following[..., :-1, :] = self._gamma * by_step[..., 1:, :]
        return signal + self._by_pair(np.matvec(self._stacked, following))

    def equations(self, policy: Floats, once: bool = False) -> PolicyEquations:
        weights = self._by_step(self._gamma * policy, 0.0)

        def visits() -> Floats:
            by_step = [self._start + np.zeros((*policy.shape[:-1], 1))]
            for weight, matrix in zip(weights[:-1], self._matrices, strict=False):
                uses = by_step[-1].repeat(self._actions.widest, -1)
                uses *= weight
                by_step.append(matvec(matrix.mT, uses))
            return np.concatenate(by_step, axis=-1)

        def values(signal: Floats) -> Floats:
            signal = signal + np.zeros(policy.shape)
            q = self._induction(signal, 0.0, lambda t, q: self._actions.sum(weights[t] * q))
            return self._pairs.sum(policy * q)

        return PolicyEquations(visits, values)

    def optimal_q(self, signal: Floats) -> Floats:
        """Q* of a signal, by pair."""
        signal = signal + np.zeros((*self._batch, 1))
        return self._induction(signal, -np.inf, lambda _, q: self._gamma * self._actions.max(q))

    def _induction(
        self, signal: Floats, padding: float, discounted_value: Callable[[int, Floats], Floats]
    ) -> Floats:
        """Q by backward induction. `discounted_value` gives γV_t from t and Q_t."""
        q = self._by_step(signal, padding)
        for t in reversed(range(self._steps - 1)):
            q[t] += matvec(self._matrices[t], discounted_value(t + 1, q[t + 1]))
        return self._by_pair(np.rollaxis(q, 0, -1))

    def _by_step(self, by_pair: Floats, padding: float) -> Floats:
        """From shape (..., pairs) to (steps, ..., states × actions)."""
        if self._pair_cells is not None:
            by_pair = _scattered(
                by_pair, self._pair_cells, self._steps * self._actions.total, padding
            )
        return np.ascontiguousarray(
            np.rollaxis(by_pair.reshape(*by_pair.shape[:-1], self._steps, -1), -2)
        )

    def _by_pair(self, padded: Floats) -> Floats:
        """From shape (..., steps, states × actions) to (..., pairs)."""
        return (
            _flat(padded) if self._pair_cells is None else _flat(padded).take(self._pair_cells, -1)
        )


def _scattered(numbers: Floats, cells: Ints, size: int, padding: float = 0.0) -> Floats:
    array = np.full((*numbers.shape[:-1], size), padding)
    array[..., cells] = numbers
    return array
