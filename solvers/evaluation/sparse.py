"""Sparse matrix-vector products at close to the speed of compiled code."""

from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from rlx.solvers.arrays import Bools, Floats, Ints
from rlx.solvers.evaluation.graph import places, stable_order
from rlx.solvers.segments import subtract_at

Number = TypeVar("Number", np.float64, np.intp)

OVERFLOW_COST = 3
"""An entry outside the table costs as much as this many inside it."""
BLOCK_ENTRIES = 16_000
MOST_BLOCKS = 8


class Pattern:
    """Entries laid out as padded tables with a column for each row, and a list of the overflow.

    A product is then a gather and a sum down each table, with no work for each row. Large
    matrices have a table for each block of rows, which a Gauss-Seidel sweep takes in turn.
    """

    def __init__(self, row_count: int, rows: Ints, columns: Ints) -> None:
        place = places(rows)
        filled = np.bincount(place)
        self.longest = len(filled)
        depth = int(np.count_nonzero(filled * OVERFLOW_COST >= row_count))
        if (self.longest - depth) * row_count < 2000:
            depth = self.longest
        height = -(-row_count // min(MOST_BLOCKS, 1 + len(rows) // BLOCK_ENTRIES))
        self.blocks = [slice(top, top + height) for top in range(0, row_count, height)]
        self.shape = len(self.blocks), depth, height
        self.row_count = row_count
        self._table_size = len(self.blocks) * depth * height

        block = rows // height
        self.slots = (block * (depth - 1) + place) * height + rows
        """Where each entry goes."""
        overflow = np.flatnonzero(place >= depth)
        overflow = overflow[stable_order(block[overflow])]
        self.slots[overflow] = self._table_size + np.arange(len(overflow))
        self.slot_count = self._table_size + len(overflow)
        self._cuts = np.searchsorted(block[overflow], np.arange(len(self.blocks) + 1)).tolist()
        self.overflow_rows = self._by_block(rows[overflow] % height)
        self.whole_rows: Bools = np.bincount(rows[overflow], minlength=row_count) == 0
        self.tables, self.overflow = self.split(self.laid_out(columns))

    def laid_out(self, entries: NDArray[Number], padding: int = 0) -> NDArray[Number]:
        slots = np.full(self.slot_count, padding, dtype=entries.dtype)
        slots[self.slots] = entries
        return slots

    def split(self, slots: NDArray[Number]) -> tuple[NDArray[Number], list[NDArray[Number]]]:
        """The tables, and each block's overflow."""
        tables = slots[: self._table_size].reshape(self.shape)
        return tables, self._by_block(slots[self._table_size :])

    def _by_block(self, overflow: NDArray[Number]) -> list[NDArray[Number]]:
        return [overflow[first:end] for first, end in pairwise(self._cuts)]


class Matrix:
    def __init__(self, pattern: Pattern, slots: Floats) -> None:
        self.pattern = pattern
        self._tables, overflow = pattern.split(slots)
        self._minus_overflow = [-each for each in overflow]

    def block_times(self, block: int, vectors: Floats) -> Floats:
        """A block of the product with each vector along the last axis."""
        pattern = self.pattern
        # Indices never wrap, but asking for that is cheaper than a check of the bounds.
        terms = vectors.take(pattern.tables[block], -1, None, "wrap")
        product: Floats = np.einsum("kn,...kn->...n", self._tables[block], terms)
        if len(columns := pattern.overflow[block]):
            terms = vectors.take(columns, -1, None, "wrap") * self._minus_overflow[block]
            subtract_at(product, pattern.overflow_rows[block], terms)
        return product[..., : pattern.row_count - pattern.blocks[block].start]

    def times(self, vectors: Floats) -> Floats:
        blocks = [self.block_times(block, vectors) for block in range(len(self._tables))]
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=-1)

    def rows_times(self, rows: Ints, vectors: Floats) -> Floats:
        """Some rows of the product, a column for each vector; right for `pattern.whole_rows`."""
        block, column = np.divmod(rows, self.pattern.shape[2])
        terms = vectors.T[self.pattern.tables[block, :, column]]
        return np.asarray(np.vecmat(self._tables[block, :, column], terms))

    def row_sums(self) -> Floats:
        sums: Floats = np.add.reduce(self._tables, axis=1)
        for each in zip(sums, self.pattern.overflow_rows, self._minus_overflow, strict=True):
            subtract_at(*each)
        return sums.ravel()[: self.pattern.row_count]
