"""A sparse matrix in blocks of rows, which a Gauss-Seidel sweep takes in turn."""

from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from rlx.solvers.graphs.graph import places, stable_order
from rlx.solvers.linear.rows import SparseRows, table_depth
from rlx.solvers.support.arrays import Bools, Floats, Ints

Number = TypeVar("Number", np.float64, np.intp)

BLOCK_ENTRIES = 25_000
"""A product is taken in blocks of about this size, whose temporaries stay in cache."""
MOST_BLOCKS = 8
"""More blocks would cost more calls than they save."""


class BlockLayout(NamedTuple):
    rows: slice
    columns: Ints
    overflow_rows: Ints
    overflow_columns: Ints


class Pattern:
    """Where the entries of any matrix on one graph go in the `SparseRows` of its blocks."""

    def __init__(self, row_count: int, rows: Ints, columns: Ints) -> None:
        place = places(rows)
        filled = np.bincount(place)
        self.longest = len(filled)
        depth = table_depth(filled, row_count)
        height = -(-row_count // min(MOST_BLOCKS, 1 + len(rows) // BLOCK_ENTRIES))
        spans = [slice(top, min(top + height, row_count)) for top in range(0, row_count, height)]
        self.shape = len(spans), depth, height
        self._table_size = len(spans) * depth * height

        block = rows // height
        self.slots = (block * (depth - 1) + place) * height + rows
        """Each entry's *slot*: its index in one array of all the tables and then the overflow."""
        overflow = np.flatnonzero(place >= depth)
        overflow = overflow[stable_order(block[overflow])]
        self.slots[overflow] = self._table_size + np.arange(len(overflow))
        self.slot_count = self._table_size + len(overflow)
        self._cuts = np.searchsorted(block[overflow], np.arange(len(spans) + 1)).tolist()
        self.whole_rows: Bools = np.bincount(rows[overflow], minlength=row_count) == 0
        """For each row, whether all its entries are in the table, with none in the overflow."""
        self.tables, overflow_columns = self.split(self.laid_out(columns))
        overflow_rows = self._by_block(rows[overflow] % height)
        self.blocks = list(map(BlockLayout, spans, self.tables, overflow_rows, overflow_columns))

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


class RowBlock:
    def __init__(self, layout: BlockLayout, table: Floats, overflow: Floats) -> None:
        self.rows, columns, *rest = layout
        self._height = self.rows.stop - self.rows.start
        self._entries = SparseRows(columns, table, rest[0], rest[1], overflow)

    def times(self, vectors: Floats) -> Floats:
        return self._entries.times(vectors)[..., : self._height]

    def row_sums(self) -> Floats:
        return self._entries.row_sums()[: self._height]


class Matrix:
    def __init__(self, pattern: Pattern, slots: Floats) -> None:
        self.pattern = pattern
        self._tables, overflow = pattern.split(slots)
        self.blocks = list(map(RowBlock, pattern.blocks, self._tables, overflow))

    def times(self, vectors: Floats) -> Floats:
        """The product with each vector along the last axis."""
        parts = [block.times(vectors) for block in self.blocks]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)

    def rows_times(self, rows: Ints, vectors: Floats) -> Floats:
        """Some rows of the product with each vector, of shape (rows, vectors).

        It ignores the overflow, so it is right only for the rows in `pattern.whole_rows`.
        """
        block, column = np.divmod(rows, self.pattern.shape[2])
        terms = vectors.T[self.pattern.tables[block, :, column]]
        return np.asarray(np.vecmat(self._tables[block, :, column], terms))

    def row_sums(self) -> Floats:
        return np.concatenate([block.row_sums() for block in self.blocks])
