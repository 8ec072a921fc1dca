"""One linear system of a policy, in the form that iterative methods use."""

import math

import numpy as np

from rlx.solvers.graphs.graph import EVALUATING
from rlx.solvers.linear.sparse import Matrix
from rlx.solvers.support.arrays import EPSILON, Floats
from rlx.solvers.support.progress import report

_ACCURACY = 1e-12
"""The relative error of a solution."""


class Operator:
    """I − γP as its diagonal and its off-diagonal entries, the arcs.

    `arcs` and `row_sums` each hold two items: for the matrix, and for its transpose.
    """

    def __init__(self, leak: Floats, diagonal: Floats, arcs: tuple[Matrix, Matrix]) -> None:
        self.diagonal, self.arcs = diagonal, arcs
        self.row_sums = leak, self.diagonal + arcs[1].row_sums()


class Equations:
    """diagonal·x + arcs·x = rhs.

    A solution with a residual is the exact one for a right-hand side changed by that residual. In
    the norm of `size`, its error is thus at most size(residual)/(1−γ).
    """

    transposed: bool
    goal: float
    """The norm of a residual that counts as solved."""

    def __init__(self, operator: Operator, rhs: Floats) -> None:
        self.diagonal = diagonal = operator.diagonal
        self.arcs = arcs = operator.arcs[self.transposed]
        self.rhs = rhs
        self._blocks = [(each, rhs[each.rows], diagonal[each.rows]) for each in arcs.blocks]
        self._column_sums = operator.row_sums[not self.transposed]
        self._total = float(np.add.reduce(rhs))

    def size(self, vector: Floats) -> float:
        raise NotImplementedError

    def balance(self, x: Floats) -> None:
        """Make the sum of the equations hold, by moving x along the slowest mode of its error.

        Between sweeps, this keeps their rate from depending on γ.
        """
        raise NotImplementedError

    def sweep(self, x: Floats) -> None:
        """A block Gauss-Seidel sweep, in place."""
        for block, rhs, diagonal in self._blocks:
            np.divide(rhs - block.times(x), diagonal, x[block.rows])

    def measured_sweep(self, x: Floats) -> float:
        """Sweeps x in place. Returns the norm of the change, which bounds the new residual's."""
        change = x.copy()
        self.sweep(x)
        change -= x
        return self.size(change)

    def relax(self, x: Floats, size: float, slowest: float) -> float:
        """Sweeps x until the goal is met, or a sweep leaves more than `slowest` of the error.

        `size` and the result are the norms of the latest sweep's change, before and after.
        """
        count, settled = 1, False
        while size > self.goal > 0:
            report(EVALUATING)
            for _ in range(count - 1):
                self.balance(x)
                self.sweep(x)
            self.balance(x)
            before, size = size, self.measured_sweep(x)
            rate = (size / before) ** (1 / count)
            # The first balancing can make a sweep's change grow.
            if not size > self.goal or (settled and not rate < slowest):
                break
            needed = math.log(self.goal / size) / math.log(rate) if 0 < rate < 1 else 0
            count, settled = max(1, min(int(needed * 0.8), 2 * count, 8)), True
        return size

    def times(self, x: Floats) -> Floats:
        product = self.arcs.times(x)
        product += self.diagonal * x
        return product

    def residual(self, x: Floats) -> Floats:
        return self.rhs - self.times(x)

    def attainable(self, x: Floats, allowance: float = 1) -> float:
        """The goal, widened by the rounding in a residual, which matters for γ near 1."""
        rounding = EPSILON * (4 + math.sqrt(self.arcs.pattern.longest)) * self.size(x)
        return self.goal + allowance * rounding


class ValueEquations(Equations):
    """(I − γP)V = rhs for the values V, with errors in the maximum norm."""

    transposed = False

    def __init__(self, operator: Operator, rhs: Floats) -> None:
        super().__init__(operator, rhs)
        # Elimination gathers rewards in the states that remain, in proportion to their leaks.
        # The range counts and not the size, since a constant in the reward changes no policy.
        leak = operator.row_sums[0]
        # Without a discount some rows leak nothing, and only rounding ends the iteration.
        self.goal = (
            2 * _ACCURACY * float(leak.min() * np.ptp(rhs / leak))
            if leak.min() > _ACCURACY
            else 0.0
        )
        self._leak = float(np.add.reduce(self._column_sums))

    def size(self, vector: Floats) -> float:
        return float(np.maximum.reduce(np.abs(vector)))

    def balance(self, x: Floats) -> None:
        x += (self._total - self._column_sums.dot(x)) / self._leak


class VisitEquations(Equations):
    """(I − γP)ᵀw = start for the discounted visits w, with errors in the sum of absolute values."""

    transposed = True

    def __init__(self, operator: Operator, rhs: Floats) -> None:
        super().__init__(operator, rhs)
        self.goal = _ACCURACY * self._total

    def size(self, vector: Floats) -> float:
        return float(np.add.reduce(np.abs(vector)))

    def balance(self, x: Floats) -> None:
        x *= self._total / self._column_sums.dot(x)
