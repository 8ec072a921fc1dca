"""Some consecutive steps of a run, which are measured together to share NumPy's overheads."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from rlx.solvers.methods.method import Regularisation
from rlx.solvers.running.loop import Step
from rlx.solvers.running.metric import Metric
from rlx.solvers.running.phase import Phase
from rlx.solvers.support.arrays import Bools, Floats, Rows

Sums = dict[str, Floats]
"""The running totals that metrics carry from one block to the next, by name."""


class Block:
    """Consecutive steps of one phase, with their metrics.

    The columns have shape (steps,), or in a batch (steps, runs).
    """

    def __init__(
        self,
        phase: Phase,
        steps: Sequence[Step],
        before: Sums,
        kept: Bools | None = None,
        against_optimum: bool = False,
    ) -> None:
        """With `against_optimum`, the gaps are to the optimum even if the method has a saddle."""
        self.phase, self.model, self.steps, self.before = phase, phase.model, steps, before
        averaged = phase.config.iterate == "average"
        self.iterates = [step.iterate if averaged else step.truth for step in steps]
        self.kept = slice(None) if kept is None or kept.all() else np.flatnonzero(kept)
        """The steps whose rows are wanted."""
        self.measured = slice(None) if phase.config.metrics else self.kept
        """The steps at which a costly metric is measured. A user's metric may read any row."""
        self.references = [Regularisation()] if against_optimum else phase.references
        self.columns: dict[str, Floats] = {}
        self.sums: dict[str, Floats] = {}
        """For each running total, its value before each step and after the last."""

    def __getitem__(self, name: str) -> Floats:
        return self.columns[name]

    @cached_property
    def totals(self) -> Floats:
        return np.array([each.totals for each in self.iterates])

    def per_step(self, numbers: Sequence[Floats | float]) -> Floats:
        """A column from one entry for each step. In a batch, a single number serves all runs."""
        if len(self.phase.members) == 1:
            return np.array(numbers, float)
        repeated = np.empty((len(numbers), len(self.phase.members)))
        for row, each in enumerate(numbers):
            repeated[row] = each
        return repeated

    def running_sum(self, name: str, terms: Floats) -> Floats:
        """For each step, the sum of the terms of all steps before it."""
        sums = np.empty((len(terms) + 1, *terms.shape[1:]))
        sums[0], sums[1:] = self.before.get(name, 0.0), terms
        self.sums[name] = np.add.accumulate(sums, out=sums)
        return sums[:-1]

    def sums_at(self, index: int) -> Sums:
        """The running totals before the step at this index; with −1, after the last step."""
        return {name: each[index] for name, each in self.sums.items()}

    @np.errstate(all="ignore")
    def rows(self, metrics: tuple[Metric, ...]) -> Rows:
        """The kept steps as a structured array, with a field for each metric."""
        for each in metrics:
            if each.name not in self.columns:
                self.columns[each.name] = each.measure(self)
        rows = np.empty(self["t"].shape, row_type(metrics, len(self.model.constraints)))
        for each in metrics:
            rows[each.name] = self[each.name]
        return rows[self.kept]


def row_type(metrics: tuple[Metric, ...], constraints: int) -> np.dtype[np.void]:
    return np.dtype([(each.name, float, (constraints,) * each.per_constraint) for each in metrics])
