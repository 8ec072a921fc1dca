"""The interface that all the linear solvers share."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.segments import sum_by

Warm = tuple[Floats, ...]
"""An iterative solver's warm start, kept from one policy for the next; empty for direct solvers.

Its arrays are never changed, and have the leading axes of the policy.
"""


class System(Protocol):
    """The matrix I − γP of one policy or of a batch of policies, ready to be solved with."""

    @property
    def warm(self) -> Warm: ...

    def solve(self, rhs: Floats, transposed: bool) -> Floats:
        """The solution for each right-hand side. `rhs` has shape (..., *batch, states)."""


class Factors(System, Protocol):
    """A system as a `Solver` prepares it."""

    @property
    def is_direct(self) -> bool:
        """Whether it solves by elimination alone, which is accurate in every entry."""


class Solver(Protocol):
    """A plan for all matrices on one graph.

    It takes a matrix as a flat array in a layout of its own. A *slot* is an index into that array,
    and slots that no entry uses hold 0.
    """

    slots: Ints
    """The slot of each of the graph's entries."""
    slot_count: int

    def prepare(self, matrix: Floats, warm: Warm, plain: bool) -> Factors:
        """The system of this matrix, which it may overwrite.

        The diagonal's slots hold the leaks, so that elimination need not subtract. A `plain` matrix
        has its true diagonal there instead, which is quicker, and safe only if no leak is tiny.
        """


def system_of(solver: Solver, entries: Floats, plain: bool = False) -> Factors:
    """The system of a matrix that is given by the entries of the solver's graph."""
    return solver.prepare(sum_by(solver.slots, entries, solver.slot_count), (), plain)


class SystemBatch:
    """A batch of systems that are solved one at a time."""

    is_direct = False

    def __init__(self, systems: Sequence[System]) -> None:
        self._systems = systems

    @property
    def warm(self) -> Warm:
        return tuple(map(np.array, zip(*(system.warm for system in self._systems), strict=True)))

    def solve(self, rhs: Floats, transposed: bool) -> Floats:
        each = enumerate(self._systems)
        return np.stack([system.solve(rhs[..., i, :], transposed) for i, system in each], axis=-2)


def one_by_one(prepare: Callable[[Floats, Warm], System], batch: Floats, warm: Warm) -> SystemBatch:
    """The systems of a batch, from a function that takes one member at a time."""
    warm = tuple(np.broadcast_to(each, (len(batch), *each.shape[-2:])) for each in warm)
    return SystemBatch([prepare(each, tuple(w[i] for w in warm)) for i, each in enumerate(batch)])
