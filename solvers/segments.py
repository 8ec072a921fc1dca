"""Reductions over consecutive runs of an array's last axis."""

from functools import cached_property

import numpy as np

from rlx.solvers.arrays import Floats, Ints


class Segments:
    """Splits an axis into non-empty runs, such as the state-action pairs of each state.

    Run `i` is `starts[i]:starts[i + 1]`. Leading axes are carried along.
    """

    def __init__(self, sizes: Ints) -> None:
        self.sizes = sizes
        self.starts: Ints = np.concatenate(([0], np.cumsum(sizes)))
        self.count = len(sizes)
        self.total = int(self.starts[-1])
        self.widest = int(sizes.max())
        self._firsts = self.starts[:-1]

    def __getitem__(self, run: int) -> slice:
        return slice(int(self.starts[run]), int(self.starts[run + 1]))

    @cached_property
    def owner(self) -> Ints:
        """The run that each position belongs to."""
        return np.repeat(np.arange(self.count), self.sizes)

    def sum(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self._firsts, axis=-1)

    def max(self, values: Floats) -> Floats:
        return np.maximum.reduceat(values, self._firsts, axis=-1)

    def spread(self, per_run: Floats) -> Floats:
        """Each run's number, repeated at each of its positions."""
        return per_run.take(self.owner, axis=-1)

    def argmax(self, values: Floats) -> Ints:
        """The first position of each run's maximum."""
        at_maximum = values == self.spread(self.max(values))
        positions = np.where(at_maximum, np.arange(self.total), self.total)
        return np.minimum.reduceat(positions, self._firsts, axis=-1)

    def log_sum_exp(self, values: Floats) -> Floats:
        peak = self.max(values)
        return peak + np.log(self.sum(np.exp(values - self.spread(peak))))

    def log_softmax(self, values: Floats) -> Floats:
        """Log probabilities proportional to exp(values) within each run."""
        shifted = values - self.spread(self.max(values))
        shifted -= self.spread(np.log(self.sum(np.exp(shifted))))
        return shifted
