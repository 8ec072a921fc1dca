"""A model's transition matrix, kept dense or sparse, and the system I − γP of any policy.

The form is chosen once for each `Dynamics`. A *leak* is a probability of stopping in one step,
through the discount or the end of an episode.
"""

import math
from functools import cached_property, lru_cache
from typing import Any, Protocol
from weakref import WeakKeyDictionary

import numpy as np

from rlx.solvers.graphs.graph import PLANNING, Graph, places
from rlx.solvers.linear.choice import choose_solver
from rlx.solvers.linear.dense import DenseSystem, accurate_inverse, dense_system, diagonal, matvec
from rlx.solvers.linear.dissection import Band
from rlx.solvers.linear.elimination import Elimination
from rlx.solvers.linear.iterative import IterativeSolver
from rlx.solvers.linear.krylov import MOST_STEPS
from rlx.solvers.linear.rows import SparseRows
from rlx.solvers.linear.system import Factors, Solver, System, Warm
from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.progress import report
from rlx.solvers.support.segments import sum_by

SMALL_MODEL = 80
"""Up to here a model is kept dense even if it is sparse."""
LARGEST_DENSE_MODEL = 700
MOST_CELLS = 3_000_000
"""With more states or cells than these, a dense product is the slower even on a full model."""
_LARGEST_PLAIN_DISCOUNT = 0.9999
"""Up to here, a pivot that is found by subtraction loses at most four digits."""


class Transitions(Protocol):
    """Products and solves with a model's transition matrix.

    It holds no reference to its `Dynamics`, so that it is freed with them.
    """

    def system(self, policy: Floats, gamma: float, warm: Warm, cut: Bools | None = None) -> System:
        """I − γP of a policy of shape (..., pairs), stopped in the states that are `cut`."""

    def successor_mean(self, values: Floats, gamma: float) -> Floats:
        """For each pair, γ times the expected value of the next state."""


_known: WeakKeyDictionary[Dynamics, Transitions] = WeakKeyDictionary()


def transitions_of(dynamics: Dynamics) -> Transitions:
    transitions = _known.get(dynamics)
    if transitions is None:
        transitions = _known[dynamics] = (
            DenseTransitions if _is_dense(dynamics) else SparseTransitions
        )(dynamics)
    return transitions


def leak_of(dynamics: Dynamics, gamma: float) -> Floats:
    """For each pair, the chance that the discounted chain goes no further."""
    ending = np.zeros(dynamics.pair_count) if dynamics.leak is None else dynamics.leak
    return 1 - gamma + gamma * ending


def shared_elimination(
    dynamics: Dynamics, weights: Floats, leak: Floats, pairs: Ints | None = None
) -> Factors | None:
    """A policy's system, factorised by the one plan of elimination that all policies share.

    Returns None if a plan for this policy alone would be better. `weights` are the policy's
    probabilities times the discount, for all pairs or only for `pairs`. `leak` is by state.
    """
    transitions = transitions_of(dynamics)
    if not (isinstance(transitions, SparseTransitions) and transitions.has_shared_plan):
        return None
    return transitions.factors(weights, leak, (), pairs)


class _Leaks:
    """Computes each state's leak under a policy directly, since 1 − Σ γP would lose digits."""

    def __init__(self, dynamics: Dynamics) -> None:
        self._pairs, self._own = dynamics.pairs, dynamics.leak

    def of(self, policy: Floats, gamma: float, cut: Bools | None) -> Any:
        discount = gamma if cut is None else gamma * ~cut
        ending = 0.0 if self._own is None else self._pairs.sum(policy * self._own)
        return 1 - discount + discount * ending


def _is_dense(dynamics: Dynamics) -> bool:
    size = dynamics.state_count
    cells = size**2 * dynamics.pairs.widest
    # A sparse entry costs about six dense cells, and NumPy's further calls about 30,000.
    waste = 30_000 if size <= SMALL_MODEL else 0
    return size <= LARGEST_DENSE_MODEL and cells <= min(
        MOST_CELLS, 6 * dynamics.edges.total + waste
    )


class DenseTransitions:
    """Keeps the transitions as an array of shape (states, actions, states)."""

    def __init__(self, dynamics: Dynamics) -> None:
        size, pairs = dynamics.state_count, dynamics.pairs
        self._shape = size, pairs.widest
        row = pairs.owner * pairs.widest + places(pairs.owner)
        self._row = None if pairs.even else row
        """Each pair's row, if some rows are of actions that a state lacks."""
        cells = row[dynamics.edges.owner] * size + dynamics.target
        moves = sum_by(cells, dynamics.probability, size**2 * pairs.widest).reshape(size, -1, size)
        self._discounted = lru_cache(4)(lambda gamma: (m := gamma * moves, m.reshape(-1, size)))
        self._identity = np.eye(size)
        self._leaks = _Leaks(dynamics)

    def system(self, policy: Floats, gamma: float, warm: Warm, cut: Bools | None = None) -> System:
        by_row = policy if self._row is None else sum_by(self._row, policy, math.prod(self._shape))
        choices = by_row.ravel().reshape(policy.shape[:-1] + self._shape)
        moves = np.vecmat(choices, self._discounted(gamma)[0])
        if cut is not None:
            moves *= ~cut[..., None]
        if (1 - gamma) * MOST_STEPS >= 1:
            return dense_system(np.subtract(self._identity, moves, moves))
        np.negative(moves, out=moves)
        diagonal(moves)[...] = self._leaks.of(policy, gamma, cut)
        return DenseSystem(moves, accurate_inverse)

    def successor_mean(self, values: Floats, gamma: float) -> Floats:
        mean = matvec(self._discounted(gamma)[1], np.ascontiguousarray(values))
        return mean if self._row is None else mean.take(self._row, -1)


class SparseTransitions:
    """Keeps the transitions as sparse rows, and plans one solver for all policies."""

    def __init__(self, dynamics: Dynamics) -> None:
        report(PLANNING)
        self._pairs, self._edges = dynamics.pairs, dynamics.edges
        self._target, self._probability = dynamics.target, dynamics.probability
        self._successors, self._leaks = dynamics.successors, _Leaks(dynamics)

    def _source(self) -> Ints:
        return self._pairs.owner.repeat(self._edges.sizes)

    @cached_property
    def _plan(self) -> tuple[Solver, SparseRows]:
        """The solver, and a matrix from the probability of each pair to the solver's slots."""
        source = self._source()
        graph, entry = Graph.merging(self._pairs.count, source, self._target)
        solver = choose_solver(graph)
        return solver, SparseRows.of(self._edges, solver.slots[entry], -self._probability)

    @cached_property
    def _identity(self) -> Floats:
        solver, size = self._plan[0], self._pairs.count
        return sum_by(solver.slots[:size], np.ones(size), solver.slot_count)

    @cached_property
    def has_shared_plan(self) -> bool:
        """Whether one elimination, planned for the whole graph, is worth using for any policy.

        It is if a state's actions lead to much the same few states, as on a grid, or if all
        moves are short, as in a stock.
        """
        pairs, first = self._pairs, self._edges.starts[self._pairs.starts]
        sample = range(0, pairs.count, pairs.count // 50 + 1)
        successors_by_state = sum(
            len(set(self._target[first[s] : first[s + 1]].tolist())) for s in sample
        )
        successors_by_action = sum((first[s + 1] - first[s]) / pairs.sizes[s] for s in sample)
        is_alike = successors_by_state <= min(1.5 * successors_by_action, 5.5 * len(sample))
        if not (is_alike or Band.of(pairs.count, self._source(), self._target)):
            return False
        solver = self._plan[0]
        core = solver.core if isinstance(solver, Elimination) else solver
        return not isinstance(core, IterativeSolver) or core.separable

    def system(self, policy: Floats, gamma: float, warm: Warm, cut: Bools | None = None) -> System:
        weights = policy * (gamma if cut is None else self._pairs.spread(gamma * ~cut))
        leak = None if gamma <= _LARGEST_PLAIN_DISCOUNT else self._leaks.of(policy, gamma, cut)
        return self.factors(weights, leak, warm)

    def factors(
        self, weights: Floats, leak: Floats | None, warm: Warm, pairs: Ints | None = None
    ) -> Factors:
        """The system for arguments as in `shared_elimination`.

        Without `leak`, the matrix keeps its true diagonal, which is quicker but less accurate.
        """
        solver, to_slots = self._plan
        to_slots = to_slots if pairs is None else to_slots.taken(pairs)
        matrix = to_slots.transposed_times(weights, solver.slot_count, self._identity)
        if leak is not None:
            matrix[..., solver.slots[: self._pairs.count]] = leak
        return solver.prepare(matrix, warm, plain=leak is None)

    def successor_mean(self, values: Floats, gamma: float) -> Floats:
        return self._successors.times(values if gamma == 1 else gamma * values)
