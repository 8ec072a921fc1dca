"""Sparse matrix-vector products at close to the speed of compiled code."""

import numpy as np

from rlx.solvers.arrays import Floats, Ints
from rlx.solvers.evaluation.graph import places
from rlx.solvers.segments import add_at

OVERFLOW_COST = 2.5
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
        self.table_size = depth * row_count
        overflow = np.flatnonzero(place >= depth)
        self.slots = place * row_count + rows
        """Where each entry goes."""
        self.slots[overflow] = self.table_size + np.arange(len(overflow))
        self.overflow_rows = rows[overflow]
        self.columns = np.zeros(self.table_size + len(overflow), dtype=np.intp)
        self.columns[self.slots] = columns

    def pack(self, entries: Floats) -> Floats:
        packed = np.zeros(len(self.columns))
        packed[self.slots] = entries
        return packed

    def times(self, packed: Floats, vectors: Floats) -> Floats:
        """The product with each vector along the last axis."""
        terms = vectors.take(self.columns, axis=-1)
        terms *= packed
        table = terms[..., : self.table_size].reshape(vectors.shape[:-1] + self.shape)
        product: Floats = np.add.reduce(table, axis=-2)
        if len(self.overflow_rows):
            add_at(product, self.overflow_rows, terms[..., self.table_size :])
        return product
