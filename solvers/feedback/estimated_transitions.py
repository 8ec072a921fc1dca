"""Evaluates policies on estimated transitions, which change with each step and each seed.

The estimate is a chance for each possible *move* (s, a, s′). It needs no solver of its own. Let
each move be an action that is sure to lead to s′: then the chain of π under P̂ is that of the policy
π(a|s)·P̂(s′|s, a) on one fixed model, whose solver is planned once. A small model with a discount or
a horizon is several times quicker with plain matrices.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from rlx.solvers.feedback.simulator import Simulator
from rlx.solvers.graphs.graph import places
from rlx.solvers.linear.dense import dense_system, for_one_solve, matvec
from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.mdp.transitions import LARGEST_DENSE_MODEL, MOST_CELLS, SMALL_MODEL
from rlx.solvers.problem.evaluation import Evaluation
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats, Ints, ranges
from rlx.solvers.support.segments import Segments

_CELLS_FOR_A_MOVE = 8
"""A dense array is the quicker while it has no more cells than this for each move."""


class PolicyEquations(NamedTuple):
    """One policy on the estimated transitions."""

    visits: Callable[[], Floats]
    values: Callable[[Floats], Floats]
    """From a signal by slot to its V by state."""


class EstimatedTransitions(Protocol):
    def backup(self, signal: Floats, values: Floats) -> Floats:
        """signal + γ·P̂·values, by slot."""

    def equations(self, policy: Floats, once: bool = False) -> PolicyEquations:
        """`once` says that only one question will be asked."""


class PossibleMoves:
    """The next states to which an estimate may give a chance, for each row of a simulator."""

    def __init__(self, simulator: Simulator, of_row: Segments, target: Ints) -> None:
        self.simulator, self.of_row, self.target = simulator, of_row, target

    def transitions(self, chances: Floats) -> EstimatedTransitions:
        """`chances` has shape (..., moves)."""
        return (Matrices if self.is_small else _ByMoves)(self, chances)

    @cached_property
    def is_small(self) -> bool:
        simulator, size = self.simulator, self.simulator.dynamics.state_count
        cells = simulator.states.count * simulator.states.widest * size
        is_full = cells <= _CELLS_FOR_A_MOVE * self.of_row.total
        fits = size <= (LARGEST_DENSE_MODEL if is_full else SMALL_MODEL)
        fits &= simulator.stages.count * size**2 <= MOST_CELLS
        return fits and simulator.criterion.has_bounded_episodes

    @cached_property
    def cells(self) -> Ints | None:
        """Each move's place in an array of states × actions × states; None if it is its own."""
        row = _padded(self.simulator.states)[self.of_row.owner]
        cells = row * self.simulator.dynamics.state_count + self.target
        size = self.simulator.states.count * self.simulator.states.widest
        return (
            None
            if np.array_equal(cells, np.arange(size * self.simulator.dynamics.state_count))
            else cells
        )

    @cached_property
    def slot_cells(self) -> Ints | None:
        """Each slot's place in an array of states × actions; None if it is its own."""
        pairs = self.simulator.stages.pairs
        return None if pairs.even else _padded(pairs)

    @cached_property
    def sure_model(self) -> Model:
        """The fixed model whose actions are the moves."""
        simulator, row, count = self.simulator, self.of_row.owner, self.of_row.total
        action = places(simulator.states.owner[row])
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


class _ByMoves:
    def __init__(self, moves: PossibleMoves, chances: Floats) -> None:
        self._model, self._of_row, self._chances = moves.sure_model, moves.of_row, chances

    def _by_move(self, by_slot: Floats) -> Floats:
        """Of shape (..., steps that share the rows, moves)."""
        return self._of_row.spread(by_slot.reshape(*by_slot.shape[:-1], -1, self._of_row.count))

    def backup(self, signal: Floats, values: Floats) -> Floats:
        ahead = self._model.process.backup(np.zeros(()), values)
        by_move = ahead.reshape(*ahead.shape[:-1], -1, self._of_row.total)
        return signal + _flat(self._of_row.sum(by_move * self._chances[..., None, :]))

    def equations(self, policy: Floats, once: bool = False) -> PolicyEquations:
        at = Evaluation(self._model, _flat(self._by_move(policy) * self._chances[..., None, :]))
        return PolicyEquations(lambda: at.visits, lambda f: at.values(_flat(self._by_move(f))))


def _flat(by_step: Floats) -> Floats:
    return by_step.reshape(*by_step.shape[:-2], -1)


class Matrices:
    """Keeps P̂ as an array of shape (..., 1 or steps, states × actions, states)."""

    def __init__(self, moves: PossibleMoves, chances: Floats) -> None:
        simulator, batch = moves.simulator, chances.shape[:-1]
        self._pairs, self._slot_cells = simulator.stages.pairs, moves.slot_cells
        self._criterion, self._start = simulator.criterion, simulator.start
        self._shape = simulator.stages.count, simulator.dynamics.state_count, self._pairs.widest
        _, size, width = self._shape
        if moves.cells is not None:
            chances = _scattered(chances, moves.cells, simulator.states.count * width * size)
        self._matrix = chances.reshape(*batch, -1, size * width, size)

    def backup(self, signal: Floats, values: Floats) -> Floats:
        steps, size, _ = self._shape
        following = self._criterion.gamma * values.reshape(*values.shape[:-1], steps, size)
        if self._criterion.has_steps:
            following[..., :-1, :] = following[..., 1:, :]
            following[..., -1, :] = 0
        ahead = _flat(np.matvec(self._matrix, following))
        return signal + (ahead if self._slot_cells is None else ahead.take(self._slot_cells, -1))

    def optimal_q(self, signal: Floats) -> Floats:
        """Q* of a signal under a horizon, by backward induction."""
        steps, size, width = self._shape
        q = self._by_cell(
            np.broadcast_to(signal, (*self._matrix.shape[:-3], self._pairs.total)), -np.inf
        )
        q = np.moveaxis(q.reshape(*q.shape[:-3], steps, -1), -2, 0).copy()
        matrices, pairs = np.moveaxis(self._matrix, -3, 0), Segments(np.full(size, width))
        for t in reversed(range(steps - 1)):
            q[t] += matvec(matrices[t % len(matrices)], self._criterion.gamma * pairs.max(q[t + 1]))
        flat = _flat(np.moveaxis(q, 0, -2))
        return flat if self._slot_cells is None else flat.take(self._slot_cells, -1)

    def equations(self, policy: Floats, once: bool = False) -> PolicyEquations:
        _, size, width = self._shape
        by_state = self._matrix.reshape(*self._matrix.shape[:-2], size, width, size)
        chain = np.vecmat(self._by_cell(self._criterion.gamma * policy, 0.0), by_state)
        if self._criterion.has_steps:
            return PolicyEquations(
                lambda: _forward(chain, self._start),
                lambda signal: _backward(chain, self._pairs.sum(policy * signal)),
            )
        system = dense_system(np.eye(size) - chain[..., 0, :, :])
        system = for_one_solve(system) if once else system
        return PolicyEquations(
            lambda: system.solve(self._start, True),
            lambda signal: system.solve(self._pairs.sum(policy * signal), False),
        )

    def _by_cell(self, by_slot: Floats, padding: float) -> Floats:
        """Of shape (..., steps, states, actions)."""
        if self._slot_cells is not None:
            size = self._pairs.count * self._pairs.widest
            by_slot = _scattered(by_slot, self._slot_cells, size, padding)
        return by_slot.reshape(*by_slot.shape[:-1], *self._shape)


def _scattered(numbers: Floats, cells: Ints, size: int, padding: float = 0.0) -> Floats:
    array = np.full((*numbers.shape[:-1], size), padding)
    array[..., cells] = numbers
    return array


def _forward(chain: Floats, start: Floats) -> Floats:
    """The visits at each step, from γP_π of shape (..., steps, states, states)."""
    visits = np.empty(chain.shape[:-1])
    visits[..., 0, :] = start
    by_step = list(visits.swapaxes(0, -2))
    for here, matrix, following in zip(by_step, chain.swapaxes(0, -3), by_step[1:], strict=False):
        np.vecmat(here, matrix, following)
    return _flat(visits)


def _backward(chain: Floats, earned: Floats) -> Floats:
    """V_t = earned_t + γP_π,t V_t+1. This overwrites `earned`, which is by state."""
    values = earned.reshape(*earned.shape[:-1], *chain.shape[-3:-1])
    by_step, matrices = list(np.rollaxis(values, -2))[::-1], np.rollaxis(chain, -3)[-2::-1]
    for following, matrix, here in zip(by_step, matrices, by_step[1:], strict=False):
        here += matvec(matrix, following)
    return _flat(values)
