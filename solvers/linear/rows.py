"""A sparse matrix laid out for products at close to the speed of compiled code."""

from dataclasses import dataclass, replace

import numpy as np

from rlx.solvers.support.arrays import Floats, Ints, ranges
from rlx.solvers.support.segments import Segments, subtract_at

OVERFLOW_COST = 3
"""An entry outside the table costs as much as this many inside it."""
_FREE_PADDING = 2000
"""Up to this many entries of padding cost less than the NumPy calls for an overflow list."""


def table_depth(filled: Ints, row_count: int) -> int:
    """How many entries of each row to keep in the table, if filled[k] rows have more than k."""
    depth = int(np.count_nonzero(filled * OVERFLOW_COST >= row_count))
    return len(filled) if (len(filled) - depth) * row_count < _FREE_PADDING else depth


@dataclass(frozen=True, eq=False)
class SparseRows:
    """The hybrid ELL format: a padded table of shape (depth, rows), and a list of what overflows.

    A product is then a gather and a sum down the table, with no work for each row.
    """

    columns: Ints
    weights: Floats
    overflow_rows: Ints
    overflow_columns: Ints
    overflow_weights: Floats

    @classmethod
    def of(cls, rows: Segments, columns: Ints, weights: Floats) -> "SparseRows":
        """From entries that are listed row by row."""
        depth = table_depth(np.cumsum(np.bincount(rows.sizes)[:0:-1])[::-1], rows.count)
        if rows.even:
            tables = columns.reshape(-1, depth).T.copy(), weights.reshape(-1, depth).T.copy()
            return cls(*tables, columns[:0], columns[:0], weights[:0])
        place = np.arange(depth)[:, None]
        entry = rows.starts[:-1] + np.minimum(place, rows.sizes - 1)
        long = np.flatnonzero(rows.sizes > depth)
        extra = rows.sizes[long] - depth
        rest = ranges(rows.starts[long] + depth, extra)
        table = weights.take(entry) * (place < rows.sizes)
        return cls(columns.take(entry), table, long.repeat(extra), columns[rest], weights[rest])

    def __len__(self) -> int:
        return int(self.columns.shape[1])

    def taken(self, rows: Ints, factor: Floats | float = 1.0) -> "SparseRows":
        """The matrix of the given distinct rows, times one factor or a factor for each row."""
        weights = self.weights.take(rows, 1)
        weights *= factor
        kept = places = self.overflow_rows
        if len(kept):
            place = np.full(len(self), -1)
            place[rows] = np.arange(len(rows))
            kept = np.flatnonzero(place[self.overflow_rows] >= 0)
            places = place[self.overflow_rows[kept]]
            factor = factor[places] if isinstance(factor, np.ndarray) else factor
        else:
            factor = 1.0
        rest = places, self.overflow_columns[kept], factor * self.overflow_weights[kept]
        return SparseRows(self.columns.take(rows, 1), weights, *rest)

    def off_diagonal(self) -> "SparseRows":
        """A square matrix with its diagonal set to 0."""
        weights = self.weights * (self.columns != np.arange(len(self)))
        overflow = self.overflow_weights * (self.overflow_columns != self.overflow_rows)
        return replace(self, weights=weights, overflow_weights=overflow)

    def within_steps(self, sources: Ints, steps: int, most: int) -> Ints | None:
        """Sorted states that include all those within `steps` moves of the sources.

        The matrix must be square. Returns None if there are more than `most` such states.
        """
        reached, count = np.zeros(len(self), dtype=bool), 0
        frontier = np.union1d(sources, self.overflow_columns)
        for _ in range(steps + 1):
            reached[frontier] = True
            if (count := count + len(frontier)) > most:
                return None
            following = self.columns.take(frontier, 1)
            if not len(frontier := np.unique(following[~reached[following]])):
                break
        return np.flatnonzero(reached)

    def among(self, rows: Ints) -> "SparseRows":
        """The submatrix of a square matrix on the given rows and the same columns."""
        part, place = self.taken(rows), np.full(len(self), -1)
        place[rows] = np.arange(len(rows))
        table, rest = place[part.columns], place[part.overflow_columns]
        overflow = part.overflow_rows, rest.clip(0), part.overflow_weights * (rest >= 0)
        return SparseRows(table.clip(0), part.weights * (table >= 0), *overflow)

    def times(self, vectors: Floats) -> Floats:
        """The product with each vector along the last axis."""
        # Indices never wrap, but asking for that is cheaper than a check of the bounds.
        terms = vectors.take(self.columns, -1, None, "wrap")
        product: Floats = np.einsum("kn,...kn->...n", self.weights, terms)
        if len(self.overflow_rows):
            terms = vectors.take(self.overflow_columns, -1, None, "wrap")
            terms *= -self.overflow_weights
            subtract_at(product, self.overflow_rows, terms)
        return product

    def transposed_times(self, vectors: Floats, size: int, plus: Floats | float = 0.0) -> Floats:
        """The product of the transpose with each vector along the last axis, added to `plus`."""
        product, negated = np.full((*vectors.shape[:-1], size), plus), -vectors
        subtract_at(product, self.columns.ravel(), (self.weights * negated[..., None, :]).ravel())
        if len(self.overflow_rows):
            terms = negated.take(self.overflow_rows, -1) * self.overflow_weights
            subtract_at(product, self.overflow_columns, terms)
        return product

    def row_sums(self) -> Floats:
        sums: Floats = np.add.reduce(self.weights)
        subtract_at(sums, self.overflow_rows, -self.overflow_weights)
        return sums

    def entries(self) -> tuple[Ints, Ints, Floats]:
        """The row, the column and the weight of each entry that is not zero, in no order."""
        rows = np.concatenate([*[np.arange(len(self))] * len(self.columns), self.overflow_rows])
        columns = np.concatenate([*self.columns, self.overflow_columns])
        weights = np.concatenate([*self.weights, self.overflow_weights])
        present = np.flatnonzero(weights)
        return rows[present], columns[present], weights[present]
