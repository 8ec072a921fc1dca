"""Chooses how to evaluate policies from the structure of the dynamics, once for each."""

from functools import cached_property, lru_cache
from typing import Protocol
from weakref import WeakKeyDictionary

import numpy as np

from rlx.solvers.arrays import Floats, Ints
from rlx.solvers.dynamics import Dynamics
from rlx.solvers.evaluation.choice import choose_solver
from rlx.solvers.evaluation.dense import dense_system
from rlx.solvers.evaluation.graph import Graph
from rlx.solvers.evaluation.sparse import Matrix, Pattern
from rlx.solvers.evaluation.system import Solver, System, Warm
from rlx.solvers.evaluation.tasks import PLANNING
from rlx.solvers.progress import report
from rlx.solvers.segments import subtract_at, sum_by

SMALL_MODEL = 80


class Plan(Protocol):
    """Holds no reference to its `Dynamics`, so that it is freed with them."""

    def system(self, policy: Floats, gamma: float, warm: Warm) -> System:
        """I − γP of the policy."""

    def successor_mean(self, values: Floats, gamma: float) -> Floats:
        """For each pair, γ times the expected value of the next state."""


_plans: WeakKeyDictionary[Dynamics, Plan] = WeakKeyDictionary()


def plan_for(dynamics: Dynamics) -> Plan:
    plan = _plans.get(dynamics)
    if plan is None:
        cells = dynamics.state_count**2 * dynamics.pairs.widest
        small = dynamics.state_count <= SMALL_MODEL and cells <= 8 * len(dynamics.target) + 20_000
        plan = _plans[dynamics] = DensePlan(dynamics) if small else SparsePlan(dynamics)
    return plan


class DensePlan:
    """Keeps the transitions as an array of shape (states, actions, states)."""

    def __init__(self, dynamics: Dynamics) -> None:
        size, pairs = dynamics.state_count, dynamics.pairs
        cells = dynamics.edges.owner * size + dynamics.target
        rows = sum_by(cells, dynamics.probability, pairs.total * size).reshape(-1, size)
        actions = np.arange(pairs.widest)
        available = actions < pairs.sizes[:, None]
        self._pairs = pairs.starts[:-1, None] + actions * available
        moves = rows[self._pairs] * available[..., None]
        self._discounted = lru_cache(4)(lambda gamma: (gamma * rows, gamma * moves))
        self._identity = np.eye(size)

    def system(self, policy: Floats, gamma: float, warm: Warm) -> System:
        moves = np.vecmat(policy.take(self._pairs, -1), self._discounted(gamma)[1])
        return dense_system(np.subtract(self._identity, moves, moves))

    def successor_mean(self, values: Floats, gamma: float) -> Floats:
        mean: Floats = np.matvec(self._discounted(gamma)[0], np.ascontiguousarray(values))
        return mean


class SparsePlan:
    def __init__(self, dynamics: Dynamics) -> None:
        report(PLANNING)
        self._pairs, self._edges = dynamics.pairs, dynamics.edges
        self._target, self._probability = dynamics.target, dynamics.probability
        pattern = Pattern(dynamics.pair_count, self._edges.owner, self._target)
        self._successors = Matrix(pattern, pattern.laid_out(self._probability))

    @cached_property
    def _layout(self) -> tuple[Solver, Ints, Floats]:
        """The solver, the slot of each edge, and the identity matrix in its slots."""
        size = self._pairs.count
        source = self._pairs.owner.repeat(self._edges.sizes)
        graph, entry = Graph.merging(size, source, self._target)
        solver = choose_solver(graph)
        identity = np.zeros(solver.slot_count)
        identity[solver.slots[:size]] = 1.0
        return solver, solver.slots[entry], identity

    def system(self, policy: Floats, gamma: float, warm: Warm) -> System:
        solver, slots, identity = self._layout
        flows = self._edges.spread(gamma * policy)
        flows *= self._probability
        matrix = np.empty(policy.shape[:-1] + identity.shape)
        matrix[...] = identity
        subtract_at(matrix, slots, flows)
        return solver.prepare(matrix, warm)

    def successor_mean(self, values: Floats, gamma: float) -> Floats:
        return self._successors.times(gamma * values)
