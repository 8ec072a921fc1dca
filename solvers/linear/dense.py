"""Dense systems, for small models and for the blocks of larger ones."""

from collections.abc import Callable
from functools import cache, partial
from typing import cast

import numpy as np

from rlx.solvers.graphs.graph import Graph
from rlx.solvers.linear.system import Factors, System, Warm, one_by_one
from rlx.solvers.support.arrays import Floats

_solve = cast("Callable[[Floats, Floats], Floats]", np.linalg.solve)
_invert = cast("Callable[[Floats], Floats]", np.linalg.inv)

LARGEST_INVERSE = 48
"""Above this many states, solving for values and for visits costs less than one inverse."""
MOST_RETURNS = 1e4
"""LAPACK finds each pivot by subtraction, and so loses as many digits as there are in the expected
number of returns to a state. Above this number, the pivots are found by addition instead."""
_LARGEST_UNSPLIT = 32
"""A larger matrix is inverted by halves, so that matrix products do most of the work."""


class DenseSystem:
    """A matrix of shape (..., S, S).

    With `invert`, the first solve inverts the matrix and the others reuse the inverse. Without it,
    every solve factorises the matrix, since NumPy offers no way to keep the factors.
    """

    warm: Warm = ()
    is_direct = True
    _inverse: Floats | None = None

    def __init__(self, matrix: Floats, invert: Callable[[Floats], Floats] | None) -> None:
        self.matrix, self.invert = matrix, invert

    def solve(self, rhs: Floats, transposed: bool) -> Floats:
        if self.invert is not None:
            if self._inverse is None:
                self._inverse = self.invert(self.matrix)
            return matvec(self._inverse.mT if transposed else self._inverse, rhs)
        matrix = self.matrix.mT if transposed else self.matrix
        if rhs.ndim == 1:
            return _solve(matrix, rhs)
        if matrix.ndim == 2:
            columns = rhs.reshape(-1, rhs.shape[-1]).T
            return _solve(matrix, columns).T.reshape(rhs.shape)
        return _solve(matrix, rhs[..., None])[..., 0]


def dense_system(matrix: Floats) -> DenseSystem:
    """The system of a well-conditioned matrix I − γP, given as it is."""
    return DenseSystem(matrix, inverse if matrix.shape[-1] <= LARGEST_INVERSE else None)


def for_one_solve(system: System) -> System:
    """The same system without an explicit inverse, which costs over twice as much as one solve."""
    plain = isinstance(system, DenseSystem) and system.invert is inverse
    return DenseSystem(cast(DenseSystem, system).matrix, None) if plain else system


class DenseSolver:
    def __init__(self, graph: Graph) -> None:
        rows, columns = graph.ends()
        self.slots = rows * graph.size + columns
        self.slot_count = graph.size**2
        self._size = graph.size

    def prepare(self, matrix: Floats, warm: Warm, plain: bool) -> Factors:
        if self._size > LARGEST_INVERSE and matrix.ndim > 1:
            return one_by_one(partial(self.prepare, plain=plain), matrix, ())
        matrix = matrix.reshape(*matrix.shape[:-1], self._size, self._size)
        if plain:
            return dense_system(matrix)
        if self._size > LARGEST_INVERSE and diagonal(matrix).min() * MOST_RETURNS >= 1:
            return DenseSystem(_with_true_diagonal(matrix), None)
        return DenseSystem(matrix, accurate_inverse)


def diagonal(matrices: Floats) -> Floats:
    """A view of each matrix's diagonal that can be written to."""
    view = matrices.diagonal(0, -2, -1)
    view.flags.writeable = True
    return view


def matvec(matrix: Floats, vector: Floats) -> Floats:
    """Matrix times vector, batched. For a single pair, `dot` has half `np.matvec`'s overhead."""
    alone = vector.ndim == 1 and matrix.ndim == 2
    product: Floats = matrix.dot(vector) if alone else np.matvec(matrix, vector)
    return product


def inverse(matrix: Floats) -> Floats:
    """The inverse of I − γP, found by inverting its transpose.

    If every state leaks, LAPACK then swaps no rows, so zeros and signs are exact.
    """
    return _invert(matrix.mT).mT


@np.errstate(all="ignore")
def accurate_inverse(matrix: Floats, most_returns: float = MOST_RETURNS) -> Floats:
    """The inverse of matrices of shape (..., S, S) that hold their leaks on the diagonal.

    Every entry has a small relative error, however ill-conditioned the matrix is.
    """
    plain, scales = _with_true_diagonal(matrix), _falling_scales(matrix.shape[-1])
    plain *= scales
    try:
        inverted = inverse(plain)
    except np.linalg.LinAlgError:
        inverted = np.full_like(plain, np.nan)
        # One singular member of a batch must not change how the others are inverted.
        regular = np.linalg.slogdet(plain.mT).sign != 0
        inverted[regular] = inverse(plain[regular])
    returns = diagonal(plain) * diagonal(inverted)
    inverted *= scales[:, None]
    if not (returns.min() > 0.5 and returns.max() <= most_returns):
        poor = ~((returns > 0.5) & (returns <= most_returns)).all(axis=-1)
        if matrix.shape[-1] <= _LARGEST_UNSPLIT:
            inverted[poor] = _inverse_by_states(matrix[poor])
        else:
            inverted[poor] = _inverse_by_halves(matrix[poor], most_returns)
    return inverted


def eliminate_block(
    matrix: Floats, count: int, most_returns: float = MOST_RETURNS, plain: bool = False
) -> tuple[Floats, Floats, Floats]:
    """Eliminates the first `count` states of matrices [[A, B], [C, D]] with leaks on the diagonal.

    Returns A⁻¹, A⁻¹B and the Schur complement D − CA⁻¹B, which again has leaks on its diagonal.
    If the matrices are `plain`, they and the complement have their true diagonals.
    """
    a, b = matrix[..., :count, :count], matrix[..., :count, count:]
    c, d = matrix[..., count:, :count], matrix[..., count:, count:]
    if plain:
        schur = c @ (exits := (inverted := inverse(a)) @ b)
        return inverted, exits, np.subtract(d, schur, out=schur)
    a, leak = a.copy(), diagonal(a).copy()
    diagonal(a)[...] -= np.einsum("...ij->...i", b)
    inverted = accurate_inverse(a, most_returns)
    exits = inverted @ b
    schur = c @ exits
    diagonal(schur)[...] = np.matvec(c, np.matvec(inverted, leak))
    return inverted, exits, np.subtract(d, schur, out=schur)


@cache
def _falling_scales(size: int) -> Floats:
    """Factors just below 1 that scale later columns down, so that LAPACK swaps no rows.

    Where a state has one way out and no leak, that arc ties with the pivot. Rounding could then
    cause a swap, which would lead to cancellation.
    """
    return 1 - 1e-6 * np.arange(size, dtype=float)


def _with_true_diagonal(matrix: Floats) -> Floats:
    plain = matrix.copy()
    entries = diagonal(plain)
    entries[...] = 0
    np.subtract(diagonal(matrix), np.einsum("...ij->...i", plain), out=entries)
    return plain


def _inverse_by_halves(matrix: Floats, most_returns: float) -> Floats:
    half = matrix.shape[-1] // 2
    first, exits, schur = eliminate_block(matrix, half, most_returns)
    second = accurate_inverse(schur, most_returns)
    back = -second @ (matrix[..., half:, :half] @ first)
    return np.block([[first - exits @ back, -exits @ second], [back, second]])


def _inverse_by_states(matrix: Floats) -> Floats:
    """Gauss-Jordan elimination as Grassmann, Taksar and Heyman (1985) do it.

    Each pivot is the sum of the probabilities of leaving s, not 1 − P(s, s), so nothing cancels.
    """
    count, size, _ = matrix.shape
    identity = np.broadcast_to(np.eye(size), matrix.shape)
    table = np.concatenate([-matrix, diagonal(matrix).reshape(count, size, 1), identity], axis=-1)
    for k in range(size):
        rest = table[:, :, k + 1 : size + k + 2]
        row = rest[:, k] / rest[:, k, : size - k].sum(axis=-1, keepdims=True)
        rest += table[:, :, k, None] * row[:, None]
        rest[:, k] = row
    return table[:, :, size + 1 :]
