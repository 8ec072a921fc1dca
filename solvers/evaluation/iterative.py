"""Iterative solution, for graphs that would fill in and for good warm starts.

Each stage runs only if the one before it is slow: a prediction, relaxation, BiCGSTAB, and then
either a direct solver or GMRES with ever stronger preconditioners. No solution is returned
without a small true residual.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from rlx.solvers.arrays import Floats
from rlx.solvers.errors import RlxError
from rlx.solvers.evaluation import history
from rlx.solvers.evaluation.equations import Equations, ValueEquations, VisitEquations
from rlx.solvers.evaluation.graph import Graph, scrambled
from rlx.solvers.evaluation.incomplete import approximations
from rlx.solvers.evaluation.krylov import bicgstab, gmres
from rlx.solvers.evaluation.sparse import Matrix, Pattern
from rlx.solvers.evaluation.system import OneByOne, Solver, System, Warm, system_of
from rlx.solvers.progress import report

CYCLE = 150
"""Products between checks of BiCGSTAB's progress."""
MOST_BASIS_NUMBERS = 40_000_000


@dataclass(frozen=True)
class Direct:
    """A direct solver, and how many products of each solve take as long as it does."""

    plan: Callable[[], Solver]
    products: int

    @cached_property
    def solver(self) -> Solver:
        return self.plan()


class IterativeSolver:
    def __init__(self, graph: Graph, separable: bool, direct: Direct | None) -> None:
        self.graph = graph
        self.separable = separable
        """Relaxation is slow on such graphs, and on the others as fast as any Krylov method."""
        self.direct = direct
        ends = graph.tail, graph.head
        self.patterns = Pattern(graph.size, *ends), Pattern(graph.size, *ends[::-1])
        # The slots hold the diagonal, the arcs in the first pattern, and a zero to pad the second.
        arcs = graph.size + self.patterns[0].slots
        self.slots = np.concatenate((np.arange(graph.size), arcs))
        self.slot_count = graph.size + self.patterns[0].slot_count + 1
        self.transposition = self.patterns[1].laid_out(arcs, padding=self.slot_count - 1)
        self.shadow = scrambled(graph.size) / 2**31 - 1
        """The usual choice, the first residual, breaks BiCGSTAB down when the start is uniform."""

    def prepare(self, matrix: Floats, warm: Warm) -> System:
        if matrix.ndim > 1:
            return OneByOne(self, matrix, warm)
        return IterativeSystem(self, matrix, warm)


class IterativeSystem:
    def __init__(self, plan: IterativeSolver, matrix: Floats, warm: Warm) -> None:
        self._plan = plan
        self._matrix = matrix
        size = plan.graph.size
        self.warm = warm or (history.empty(size),) * 2
        """The histories of the values and of the visits."""
        self._diagonal = matrix[:size]
        self._arcs = Matrix(plan.patterns[0], matrix[size:-1])
        self._leak = self._diagonal + self._arcs.row_sums()
        self._factors: System | None = None
        self._preconditioner: System | None = None

    def solve(self, rhs: Floats, transposed: bool) -> Floats:
        if rhs.ndim > 1:
            rows = [self.solve(row, transposed) for row in rhs.reshape(-1, rhs.shape[-1])]
            return np.reshape(rows, rhs.shape)
        scale = float(np.abs(rhs).max())
        if not 0 < scale < math.inf:
            return np.full_like(rhs, np.nan if scale else 0.0)
        rhs, past = rhs / scale, self.warm[transposed]
        with np.errstate(all="ignore"):
            x = None if self._factors else self._iterate(self._equations(rhs, transposed), past)
        if x is None:
            x = self._factorised().solve(rhs, transposed)
        past = history.extended(past, x)
        self.warm = (self.warm[0], past) if transposed else (past, self.warm[1])
        return x * scale

    def _equations(self, rhs: Floats, transposed: bool) -> Equations:
        if not transposed:
            return ValueEquations(self._diagonal, self._arcs, self._leak, rhs)
        arcs = Matrix(
            self._plan.patterns[1], self._matrix.take(self._plan.transposition, mode="wrap")
        )
        return VisitEquations(self._diagonal, arcs, self._leak, rhs)

    def _entries(self) -> Floats:
        return self._matrix.take(self._plan.slots)

    def _factorised(self) -> System:
        if self._plan.direct is None:
            raise RlxError(
                "A policy's values could not be found to full accuracy: this model is too tangled"
                " to factorise and mixes too slowly to iterate on. Try a smaller γ."
            )
        self._factors = self._factors or system_of(self._plan.direct.solver, self._entries())
        return self._factors

    def _iterate(self, equations: Equations, past: Floats) -> Floats | None:
        """The solution, or None where the direct solver should take over."""
        x = history.predict(past, equations)
        residual = equations.residual(x)
        size = equations.size(residual)
        if not size <= (cold := equations.size(equations.rhs)):
            x, residual, size = np.zeros_like(x), equations.rhs, cold
        if self._cheaper_to_factorise(size / equations.attainable(x)):
            return None
        slow, sizes = 0.3 if self._plan.separable else 0.7, [math.inf, math.inf, size]
        while equations.goal < sizes[-1] < slow * sizes[-3]:
            report("Evaluating the policy")
            x = equations.relax(x, residual)
            residual = equations.residual(x)
            sizes.append(equations.size(residual))
        if not sizes[-1] <= equations.goal:
            return self._accelerate(equations, x, residual)
        # A Jacobi step never enlarges the error, and this one is paid for.
        return x + residual / self._diagonal

    def _cheaper_to_factorise(self, reduction: float) -> bool:
        direct = self._plan.direct
        if direct is None or not self._plan.separable or reduction <= 1:
            return False
        # Krylov methods gain a digit in about this many products on a diffusion.
        per_digit = 1.1 / np.sqrt(self._leak.mean())
        return bool(per_digit * math.log10(reduction) > direct.products)

    def _accelerate(self, equations: Equations, x: Floats, residual: Floats) -> Floats | None:
        direct, size = self._plan.direct, equations.size(residual)
        products = CYCLE if direct is None else min(CYCLE, direct.products)
        while not size <= (goal := equations.attainable(x)):
            reduction = max(goal / size / 2, 1e-10)
            moved = x + size * self._correction(equations, residual / size, reduction, products)
            remainder = equations.residual(moved)
            gain = np.divide(size, left := equations.size(remainder))
            if gain > 1:
                x, residual, size = moved, remainder, left
            if not gain > min(1000, 0.1 / reduction) and not size <= 3 * equations.attainable(x):
                if direct and direct.products < 4 * CYCLE:
                    return None
                if stronger := next(self._approximations, None):
                    self._preconditioner = stronger
                    continue
            if not gain > 1.5:
                return x if size <= 3 * equations.attainable(x) else None
        return x + residual / self._diagonal

    @cached_property
    def _approximations(self) -> Iterator[System]:
        return approximations(self._plan.graph, self._entries())

    def _correction(
        self, equations: Equations, residual: Floats, reduction: float, products: int
    ) -> Floats:
        if self._preconditioner is None:
            shadow, diagonal = self._plan.shadow, self._diagonal
            scaled = bicgstab(
                lambda y: equations.times(y / diagonal), residual, shadow, reduction, products
            )
            return scaled / diagonal
        roughly = partial(self._preconditioner.solve, transposed=equations.transposed)
        most = min(products, MOST_BASIS_NUMBERS // len(residual))
        return roughly(gmres(lambda y: equations.times(roughly(y)), residual, reduction, most))
