"""Reductions over consecutive runs of an array's last axis."""

from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from rlx.solvers.support.arrays import Bools, Floats, Ints

Item = TypeVar("Item", bound=np.generic)

# Column k is the k-th entry of every run. Reducing column by column is the fastest for each entry,
# but costs one NumPy call for each column, so it pays only with this many runs for each column.
RUNS_PER_COLUMN = 60


class Segments:
    """Splits an axis into non-empty runs, such as the state-action pairs of each state.

    Run `i` is `starts[i]:starts[i + 1]`. Leading axes are batch axes: each row gets bit for bit
    the result that it would get alone.
    """

    def __init__(self, sizes: Ints) -> None:
        self.sizes = sizes
        self.starts: Ints = np.concatenate(([0], np.cumsum(sizes)))
        self.count = len(sizes)
        self.total = int(self.starts[-1])
        self.widest = int(sizes.max())
        self.even = self.total == self.count * self.widest
        """Whether all runs are equally long."""
        self._firsts = self.starts[:-1]
        self._by_columns_from = RUNS_PER_COLUMN * self.widest**2 if self.widest <= 12 else np.inf

    def __getitem__(self, run: int) -> slice:
        return slice(int(self.starts[run]), int(self.starts[run + 1]))

    @cached_property
    def owner(self) -> Ints:
        """The run that each position belongs to."""
        return np.repeat(np.arange(self.count), self.sizes)

    @cached_property
    def _columns(self) -> Ints:
        """Row k holds the k-th position of each run, or the last one of a shorter run."""
        return self._firsts + np.minimum(np.arange(self.widest)[:, None], self.sizes - 1)

    @cached_property
    def _ragged_columns(self) -> list[tuple[Ints, Ints]]:
        """For k from 1, the runs that have a k-th position, and those positions."""
        longer = (np.flatnonzero(self.sizes > k) for k in range(1, self.widest))
        return [(runs, self._firsts[runs] + k) for k, runs in enumerate(longer, 1)]

    def sum(self, values: Floats) -> Floats:
        # Both ways add in order, and so round alike.
        if values.size >= self._by_columns_from and self.even:
            return self._by_columns(np.add, values)
        return sum_by(self.owner, values, self.count)

    def max(self, values: Floats) -> Floats:
        if values.size < self._by_columns_from:
            return np.maximum.reduceat(values, self._firsts, -1)
        if self.even:
            return self._by_columns(np.maximum, values)
        if self.count * self.widest <= 2 * self.total:
            return np.asarray(values.take(self._columns, axis=-1).max(axis=-2))
        most = values.take(self._firsts, -1)
        for runs, positions in self._ragged_columns:
            most[..., runs] = np.maximum(most.take(runs, -1), values.take(positions, -1))
        return most

    def _by_columns(self, combine: np.ufunc, values: Floats) -> Floats:
        width = self.widest
        if width == 1:
            return values.copy()
        result: Floats = combine(values[..., ::width], values[..., 1::width])
        for column in range(2, width):
            combine(result, values[..., column::width], out=result)
        return result

    def any(self, flags: Bools) -> Bools:
        return np.asarray(self.max(flags))  # type: ignore[arg-type]

    def spread(self, per_run: NDArray[Item]) -> NDArray[Item]:
        """Each run's number, repeated at each of its positions."""
        if not self.even:
            return per_run.take(self.owner, -1)
        if per_run.size < 2000 or self.widest != 2:
            return per_run.repeat(self.widest, -1)
        spread = np.empty((*per_run.shape[:-1], self.total), dtype=per_run.dtype)
        spread[..., ::2] = spread[..., 1::2] = per_run
        return spread

    def argmax(self, values: Floats) -> Ints:
        """The first position of each run's maximum."""
        at_maximum = values == self.spread(self.max(values))
        positions = np.where(at_maximum, np.arange(self.total), self.total)
        return np.minimum.reduceat(positions, self._firsts, axis=-1)

    def log_sum_exp(self, values: Floats) -> Floats:
        peak = self.max(values)
        return peak + self._log_total(values - self.spread(peak))

    def log_softmax(self, values: Floats) -> Floats:
        """Log probabilities proportional to exp(values) within each run."""
        shifted = values - self.spread(self.max(values))
        shifted -= self.spread(self._log_total(shifted))
        return shifted

    def _log_total(self, shifted: Floats) -> Floats:
        """log Σ exp of runs whose maximum is 0."""
        if shifted.size > 500 and self.even and self.widest == 2:
            # One of a run's two entries is 0, so half the exponentials give the same result.
            total: Floats = np.exp(self.sum(shifted))
            total += 1
            return np.log(total)
        return np.log(self.sum(np.exp(shifted)))


def sum_by(index: Ints, values: Floats, size: int) -> Floats:
    """For each of `size` bins, the sum in order of the values that `index` puts there."""
    if values.ndim == 1 and len(values):
        return np.bincount(index, values, size)  # type: ignore[return-value]
    sums = np.zeros((*values.shape[:-1], size))
    subtract_at(sums, index, -values)
    return sums


def subtract_at(sums: Floats, index: Ints, values: Floats) -> None:
    """Subtract values in order from a contiguous array, at `index` along its last axis."""
    if sums.ndim > 1:
        # `ufunc.at` is fast only in one dimension.
        index = (np.arange(0, sums.size, sums.shape[-1])[:, None] + index).ravel()
        sums, values = sums.reshape(-1), values.ravel()
    np.subtract.at(sums, index, values)
