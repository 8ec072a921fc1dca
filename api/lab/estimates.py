"""Means of simulated runs, with their standard errors, gathered batch by batch."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlx.solvers.support.arrays import Floats

Outcomes = Mapping[str, NDArray[Any]]
"""Arrays (runs, points) by name. A Boolean one estimates a probability."""

Trial = Callable[[int, np.random.Generator], Outcomes]
"""Simulates the given number of independent runs, and returns their outcomes."""


@dataclass(frozen=True)
class Trials:
    """A trial to simulate `runs` times, in batches of `batch` runs.

    Each batch has its own random stream, so the batch size affects the results. To keep them
    reproducible, it may depend only on the experiment's parameters.
    """

    trial: Trial
    runs: int
    batch: int = 100


@dataclass(frozen=True, eq=False)
class SimulatedEstimate:
    """A mean over `runs` runs and its standard error, at each point of a curve."""

    mean: Floats
    error: Floats
    runs: int

    def root(self) -> "SimulatedEstimate":
        """A root mean square from a mean of squares, with its error by the delta method."""
        root = np.sqrt(self.mean)
        error = np.divide(self.error, 2 * root, out=np.zeros_like(root), where=root > 0)
        return SimulatedEstimate(root, error, self.runs)

    def scaled(self, factor: float) -> "SimulatedEstimate":
        return SimulatedEstimate(factor * self.mean, factor * self.error, self.runs)


Estimates = Mapping[str, SimulatedEstimate]


class RunningMean:
    """Adds up batches of outcomes (runs, points)."""

    def __init__(self) -> None:
        self._runs = 0
        self._sums = self._squares = np.zeros(1)
        self._boolean = False

    def add(self, outcomes: NDArray[Any]) -> None:
        self._boolean = outcomes.dtype == np.bool_
        self._runs += len(outcomes)
        self._sums = self._sums + outcomes.sum(axis=0, dtype=np.float64)
        self._squares = self._squares + np.square(outcomes, dtype=np.float64).sum(axis=0)

    def estimate(self) -> SimulatedEstimate:
        runs, mean = self._runs, self._sums / self._runs
        if self._boolean:
            # Laplace's rule, so that a few runs that all agree do not look certain.
            chance = (self._sums + 1) / (runs + 2)
            return SimulatedEstimate(mean, np.sqrt(chance * (1 - chance) / runs), runs)
        variance = np.maximum(self._squares / runs - mean**2, 0)
        return SimulatedEstimate(mean, np.sqrt(variance / max(runs - 1, 1)), runs)
