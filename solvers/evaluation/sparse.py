"""Sparse matrix-vector products at close to the speed of compiled code."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from rlx.solvers.arrays import Bools, Floats, Ints
from rlx.solvers.evaluation.graph import places
from rlx.solvers.segments import subtract_at

Number = TypeVar("Number", np.float64, np.intp)

OVERFLOW_COST = 3
"""An entry outside the table costs as much as this many inside it."""


class Pattern:
    """Entries laid out as a padded table with a column for each row, and a list of the overflow.

    A product is then one gather and one sum down the table, with no work for each row.
    """

    def __init__(self, row_count: int, rows: Ints, columns: Ints) -> None:
        place = places(rows)
        filled = np.bincount(place)
        self.longest = len(filled)
        depth = int(np.count_nonzero(filled * OVERFLOW_COST >= row_count))
        if (self.longest - depth) * row_count < 2000:
            depth = self.longest
        self.shape = depth, row_count
        overflow = np.flatnonzero(place >= depth)
        self.slots = place * row_count + rows
        """Where each entry goes."""
        self.slots[overflow] = depth * row_count + np.arange(len(overflow))
        self.overflow_rows = rows[overflow]
        self.whole_rows: Bools = np.bincount(self.overflow_rows, minlength=row_count) == 0
        self.slot_count = depth * row_count + len(overflow)
        self.table, self.overflow = self.split(self.laid_out(columns))

    def laid_out(self, entries: NDArray[Number], padding: int = 0) -> NDArray[Number]:
        slots = np.full(self.slot_count, padding, dtype=entries.dtype)
        slots[self.slots] = entries
        return slots

    def split(self, slots: NDArray[Number]) -> tuple[NDArray[Number], NDArray[Number]]:
        cells = self.shape[0] * self.shape[1]
        return slots[:cells].reshape(self.shape), slots[cells:]


class Matrix:
    def __init__(self, pattern: Pattern, slots: Floats) -> None:
        self.pattern = pattern
        self._table, overflow = pattern.split(slots)
        self._minus_overflow = -overflow

    def times(self, vectors: Floats) -> Floats:
        """The product with each vector along the last axis."""
        pattern = self.pattern
        # Wrapping never happens, and is cheaper than checking the bounds.
        terms = vectors.take(pattern.table, axis=-1, mode="wrap")
        product: Floats = np.einsum("kn,...kn->...n", self._table, terms)
        if len(pattern.overflow):
            terms = vectors.take(pattern.overflow, axis=-1) * self._minus_overflow
            subtract_at(product, pattern.overflow_rows, terms)
        return product

    def rows_times(self, rows: Ints, vectors: Floats) -> Floats:
        """Some rows of the product, which are right where `pattern.whole_rows` is true."""
        terms = vectors.take(self.pattern.table.take(rows, axis=1), axis=-1)
        return np.asarray(np.einsum("kn,...kn->...n", self._table.take(rows, axis=1), terms))

    def row_sums(self) -> Floats:
        sums: Floats = self._table.sum(axis=0)
        subtract_at(sums, self.pattern.overflow_rows, self._minus_overflow)
        return sums
