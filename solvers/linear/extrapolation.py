"""Predicts the solution x of a policy's equations Ax = b, as a start for an iterative solver.

A is I − γP and x the values, or A is the transpose and x the discounted visits. Along a run of an
algorithm the policy changes gradually, so x is very nearly a linear combination of the solutions
for the last dozen policies. Its coefficients are fitted by least squares to a few rows of Ax = b.
That costs less than one product with A, and typically gives ten digits where the last solution
alone gives two.
"""

import numpy as np

from rlx.solvers.linear.equations import Equations
from rlx.solvers.support.arrays import Floats

DEPTH = 12
"""How many earlier solutions are kept. More add rounding and no accuracy."""
MOST_HISTORY_ENTRIES = 1_500_000
"""Limits solutions × states, so that reading a large model's history costs less than it saves."""
FITTED_ROWS = 40
"""How many rows of Ax = b the fit uses: about three for each coefficient."""
_UPPER = np.triu(np.ones((DEPTH, DEPTH + 1)))


def empty(size: int) -> Floats:
    """A history of zeros, of shape (solutions, states). The newest solution is always first."""
    return np.zeros((min(DEPTH, max(4, MOST_HISTORY_ENTRIES // size)), size))


def extended(history: Floats, solution: Floats) -> Floats:
    """The history with `solution` added and the oldest solution dropped."""
    return np.concatenate((solution[None], history[:-1]))


def predict(history: Floats, equations: Equations) -> Floats:
    """The linear combination of the solutions in `history` that best fits `equations`."""
    depth, size = history.shape
    # From each block of states, take the row whose x changed most between the last two solutions.
    # `rows_times` is right only for rows that fit in the sparse table, so the others get weight 0.
    block_size, is_usable = size // FITTED_ROWS, equations.arcs.pattern.whole_rows
    change = np.abs(history[0] - history[1])
    change *= is_usable
    rows = change[: block_size * FITTED_ROWS].reshape(FITTED_ROWS, block_size).argmax(axis=1)
    rows += np.arange(0, block_size * FITTED_ROWS, block_size)
    # The columns of `fit` are those rows of A·x for each earlier solution x, and then of b.
    fit = np.zeros((FITTED_ROWS + depth, depth + 1))
    diagonal_terms = history.T[rows] * equations.diagonal[rows, None]
    np.add(diagonal_terms, equations.arcs.rows_times(rows, history), out=fit[:FITTED_ROWS, :-1])
    fit[:FITTED_ROWS, -1] = equations.rhs[rows]
    fit[:FITTED_ROWS] *= is_usable[rows, None]
    # A ridge at the level of rounding, since the solutions are nearly or exactly dependent.
    fit[FITTED_ROWS:].ravel()[:: depth + 2] = 1e-15 * abs(diagonal_terms).max() + 1e-100
    # Least squares by QR. The last column of the triangular factor holds Qᵀb.
    triangle = np.linalg.qr(fit, mode="raw")[0].T[:depth] * _UPPER[:depth, : depth + 1]
    return np.asarray(np.linalg.solve(triangle[:, :-1], triangle[:, -1]) @ history)
