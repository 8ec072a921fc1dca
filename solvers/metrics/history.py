"""A run's rows in bounded memory.

Each bucket summarises `stride` consecutive rows. When all are full, neighbours are merged.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rlx.solvers.support.arrays import Floats, Rows

BUCKETS = 4096
"""Many more than a terminal or a figure has columns."""


@dataclass(frozen=True, eq=False)
class Summary:
    """Each bucket's first row, and its least and greatest value in every column."""

    first: Rows
    low: Rows
    high: Rows
    stride: int

    def curve(self, field: str, constraint: int | None = None) -> tuple[Floats, Floats]:
        """The x and y of a line through each bucket's greatest and least value of a field."""
        t = self.first["t"]
        low, high = (
            rows[field] if constraint is None else rows[field][:, constraint]
            for rows in (self.low, self.high)
        )
        if self.stride == 1:
            return t, low
        return np.stack([t, self.high["t"]], 1).ravel(), np.stack([high, low], 1).ravel()

    def between(self, start: int, end: int) -> "Summary":
        """The buckets that hold steps `start` to `end`."""
        return self.at(slice(start // self.stride, end // self.stride + 1))

    def at(self, span: slice) -> "Summary":
        return Summary(self.first[span], self.low[span], self.high[span], self.stride)


class History:
    """The buckets of a run, which grow as its rows are added."""

    def __init__(self, row_type: np.dtype[np.void]) -> None:
        self.count = 0
        """Rows 0 to count − 1 have been added."""
        self.stride = 1
        self._buckets = np.empty((3, BUCKETS), row_type)

    @property
    def buckets(self) -> Rows:
        """Shape (3, buckets in use): each bucket's first row, least values and greatest values."""
        return self._buckets[:, : -(-self.count // self.stride)]

    def restore(self, columns: Mapping[str, Floats], count: int, stride: int) -> None:
        """Refill `buckets` from saved `columns`, by field. A field that is missing becomes NaN."""
        self.count, self.stride = count, stride
        for name in self.buckets.dtype.names or ():
            self.buckets[name] = columns.get(name, np.nan)

    def extend(self, rows: Rows) -> None:
        """Add the next rows."""
        matrix = _numbers(rows)
        while self.count + len(matrix) > BUCKETS * self.stride:
            self._merge()
        free_in_last = -self.count % self.stride
        if free_in_last and len(matrix):
            _, low, high = _numbers(self.buckets)[:, -1]
            np.minimum(low, matrix[:free_in_last].min(axis=0), out=low)
            np.maximum(high, matrix[:free_in_last].max(axis=0), out=high)
        fresh, used = matrix[free_in_last:], self.buckets.shape[1]
        self.count += len(matrix)
        _numbers(self.buckets)[:, used:] = bucketed(fresh, fresh, fresh, self.stride)

    def forget_from(self, t: int) -> None:
        """Drop the rows from `t` on, and the few before it that share its bucket."""
        self.count = min(self.count, t - t % self.stride)

    def summary(self) -> Summary:
        first, low, high = self.buckets.copy()
        return Summary(first, low, high, self.stride)

    def _merge(self) -> None:
        first, low, high = _numbers(self.buckets)
        merged = bucketed(first, low, high, 2)
        self.stride *= 2
        _numbers(self.buckets)[...] = merged


def _numbers(rows: Rows) -> Floats:
    """A view of the rows as plain numbers, along a further axis."""
    return rows[..., None].view(float)


def bucketed(first: Floats, low: Floats, high: Floats, size: int) -> Floats:
    """The first, least and greatest of each `size` rows."""
    starts = np.arange(0, len(first), size)
    return np.stack(
        [first[starts], np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)]
    )
