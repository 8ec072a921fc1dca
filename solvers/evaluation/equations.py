"""One linear system of a policy, in the form that iterative methods use."""

import numpy as np

from rlx.solvers.arrays import Floats
from rlx.solvers.evaluation.sparse import Matrix

TOLERANCE = 1e-12
"""The residual that counts as solved, relative to the right-hand side."""

ROUNDING = float(np.finfo(float).eps)


class Equations:
    """diagonal·x + arcs·x = rhs.

    A solution with a residual is the exact one for a right-hand side changed by that residual. In
    the norm of `size`, its error is thus at most size(residual)/(1−γ).
    """

    transposed: bool

    def __init__(self, diagonal: Floats, arcs: Matrix, leak: Floats, rhs: Floats) -> None:
        self.diagonal = diagonal
        self.arcs = arcs
        self.leak = leak
        """The row sums of I − γP, by which the slowest mode of the error decays."""
        self.rhs = rhs
        self.goal = TOLERANCE * self.size(rhs)

    def size(self, vector: Floats) -> float:
        raise NotImplementedError

    def relax(self, x: Floats, residual: Floats) -> Floats:
        """A Jacobi step that also removes the slowest mode, so that its rate is not set by γ."""
        raise NotImplementedError

    def times(self, x: Floats) -> Floats:
        product = self.arcs.times(x)
        product += self.diagonal * x
        return product

    def residual(self, x: Floats) -> Floats:
        product = self.times(x)
        return np.subtract(self.rhs, product, out=product)

    def attainable(self, x: Floats) -> float:
        """The goal, widened by the rounding in a residual, which matters for γ near 1."""
        return self.goal + ROUNDING * (4 + float(np.sqrt(self.arcs.pattern.longest))) * self.size(x)


class ValueEquations(Equations):
    """Their slowest mode is a constant."""

    transposed = False

    def __init__(self, diagonal: Floats, arcs: Matrix, leak: Floats, rhs: Floats) -> None:
        super().__init__(diagonal, arcs, leak, rhs)
        self._shift: Floats = (1 - leak / diagonal) / leak.sum()

    def size(self, vector: Floats) -> float:
        return float(np.maximum.reduce(np.abs(vector)))

    def relax(self, x: Floats, residual: Floats) -> Floats:
        moved = residual / self.diagonal
        moved += np.add.reduce(residual) * self._shift
        moved += x
        return moved


class VisitEquations(Equations):
    """Their slowest mode is the total, which is known: what starts must leak away."""

    transposed = True

    def size(self, vector: Floats) -> float:
        return float(np.add.reduce(np.abs(vector)))

    def relax(self, x: Floats, residual: Floats) -> Floats:
        moved = residual / self.diagonal
        moved += x
        moved *= self.goal / TOLERANCE / (self.leak @ moved)
        return moved
