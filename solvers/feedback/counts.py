"""All that is kept of the transitions drawn so far. Its size does not grow with their number."""

from typing import NamedTuple

import numpy as np

from rlx.solvers.feedback.simulator import simulator_of
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats, Ints


class Counts(NamedTuple):
    """In a batch, each field has a leading axis of runs. Before any draw there are no arrays."""

    samples: Floats | float = 0.0
    """The number of transitions."""
    arrays: tuple[Floats, ...] = ()
    """`by_row`, `by_edge`, and then `sums`."""

    @property
    def by_row(self) -> Floats:
        """N(s, a), for each row of the simulator."""
        return self.arrays[0]

    @property
    def by_edge(self) -> Floats:
        """N(s, a, s′), for each of the simulator's edges."""
        return self.arrays[1]

    @property
    def sums(self) -> tuple[Floats, ...]:
        """For each signal that depends on the branch, what each row's draws paid in all."""
        return self.arrays[2:]

    def plus(self, other: "Counts") -> "Counts":
        if not self.arrays:
            return other
        arrays = tuple(x + y for x, y in zip(self.arrays, other.arrays, strict=True))
        return Counts(self.samples + other.samples, arrays)


class Tally:
    """Adds one step's transitions to a copy of the past counts."""

    def __init__(self, model: Model, batch: tuple[int, ...], past: Counts) -> None:
        self._model, self._simulator = model, simulator_of(model)
        self._names, edges = list(self._simulator.branches.signals), self._simulator.edges
        sizes = (edges.total, *[edges.count] * len(self._names))
        self._by_edge, *self._sums = [each.copy() for each in past.arrays[1:]] or [
            np.zeros((*batch, size)) for size in sizes
        ]

    def add(self, run: Ints, slot: Ints, branch: Ints, times: Floats | float = 1.0) -> None:
        """Count transitions, each so many `times`. `run` is the run of the batch that drew each.

        The arguments broadcast against each other.
        """
        simulator, edges = self._simulator, self._simulator.edges
        edge = simulator.edge(slot, branch)
        _add_at(self._by_edge, run * edges.total + edge, times)
        for name, sums in zip(self._names, self._sums, strict=True):
            paid = times * self._model.paid(name, slot % simulator.slot_count, branch)
            _add_at(sums, run * edges.count + simulator.row(slot), paid)

    def counts(self) -> Counts:
        by_row = np.add.reduceat(self._by_edge, self._simulator.edges.starts[:-1], -1)
        by_row *= self._simulator.counted
        return Counts(by_row.sum(axis=-1), (by_row, self._by_edge, *self._sums))


def _add_at(array: Floats, index: Ints, amounts: Floats | float) -> None:
    """Add in order to the flattened array. `ufunc.at` is fast only in one dimension."""
    if not isinstance(amounts, float):
        index, amounts = np.broadcast_arrays(index, amounts)
        amounts = amounts.ravel()
    np.add.at(array.ravel(), index.ravel(), amounts)
