"""Counts of the transitions drawn so far, in memory that does not grow with their number."""

from typing import NamedTuple

import numpy as np

from rlx.solvers.feedback.simulator import simulator_of
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats, Ints


class Counts(NamedTuple):
    """N(s, a), N(s, a, s′) and the sums of sampled amounts.

    In a batch, each field has a leading axis of runs. Before any draw there are no arrays.
    """

    samples: Floats | float = 0.0
    """The number of transitions."""
    arrays: tuple[Floats, ...] = ()
    """`by_row`, `by_edge`, and then `sums`; or `by_row` alone, if nothing reads the others."""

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
        arrays = tuple(x + y for x, y in zip(self.arrays, other.arrays, strict=False))
        return Counts(self.samples + other.samples, arrays)


class Tally:
    """Adds one step's transitions to a copy of the past counts."""

    def __init__(
        self, model: Model, batch: tuple[int, ...], past: Counts, rows_only: bool = False
    ) -> None:
        self._model, self._simulator = model, simulator_of(model)
        edges, signals = self._simulator.edges, self._simulator.branches.signals
        sizes = [edges.count] + [edges.total, *[edges.count] * len(signals)] * (not rows_only)
        self._arrays = [each.copy() for each in past.arrays[: len(sizes)]] or [
            np.zeros((*batch, size)) for size in sizes
        ]

    def add(self, pair: Ints, branch: Ints, times: Floats | float = 1.0) -> None:
        """Count transitions, each so many `times`. Pairs are numbered through a batch's runs."""
        simulator, edges = self._simulator, self._simulator.edges
        by_row, *others = (each.reshape(-1) for each in self._arrays)
        shares_rows = edges.count < simulator.pair_count
        row = (
            pair // simulator.pair_count * edges.count + simulator.row(pair)
            if shares_rows
            else pair
        )
        np.add.at(by_row, row, times)
        if others:
            edge = simulator.edge(pair, branch)
            run = pair // simulator.pair_count if len(by_row) > edges.count else 0
            np.add.at(others[0], run * edges.total + edge, times)
            for name, sums in zip(simulator.branches.signals, others[1:], strict=True):
                paid = self._model.paid(name, pair % simulator.pair_count, branch)
                np.add.at(sums, row, times * paid)

    def counts(self) -> Counts:
        self._arrays[0] *= self._simulator.counted
        return Counts(self._arrays[0].sum(axis=-1), tuple(self._arrays))
