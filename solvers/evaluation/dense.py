"""Small systems, left to LAPACK."""

from collections.abc import Callable
from typing import cast

import numpy as np

from rlx.solvers.arrays import Floats
from rlx.solvers.evaluation.graph import Graph
from rlx.solvers.evaluation.system import Warm

_solve = cast("Callable[[Floats, Floats], Floats]", np.linalg.solve)


class DenseSystem:
    """Solves afresh each time: a step needs two solutions, and an inverse costs about three."""

    warm: Warm = ()

    def __init__(self, matrix: Floats) -> None:
        self._matrix = matrix

    def solve(self, rhs: Floats, transposed: bool) -> Floats:
        matrix = self._matrix.mT if transposed else self._matrix
        if rhs.ndim == 1:
            return _solve(matrix, rhs)
        if matrix.ndim == 2:
            columns = rhs.reshape(-1, rhs.shape[-1]).T
            return _solve(matrix, columns).T.reshape(rhs.shape)
        return _solve(matrix, rhs[..., None])[..., 0]


class DenseSolver:
    def __init__(self, graph: Graph) -> None:
        rows, columns = graph.ends()
        self.slots = rows * graph.size + columns
        self.slot_count = graph.size**2
        self._shape = graph.size, graph.size

    def prepare(self, matrix: Floats, warm: Warm) -> DenseSystem:
        return DenseSystem(matrix.reshape(matrix.shape[:-1] + self._shape))
