"""Iterative solution, for graphs that would fill in and for good warm starts.

Each stage runs only if the one before it is slow: a prediction, relaxation, BiCGSTAB, and then
either a direct solver or GMRES with ever stronger preconditioners. No solution is returned
without a small true residual. Costs are counted in *products* of the matrix with a vector.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from rlx.solvers.graphs.graph import Graph
from rlx.solvers.linear import extrapolation
from rlx.solvers.linear.equations import Equations, Operator, ValueEquations, VisitEquations
from rlx.solvers.linear.incomplete import approximations
from rlx.solvers.linear.krylov import MOST_STEPS, bicgstab, bounds_steps, gmres
from rlx.solvers.linear.sparse import Matrix, Pattern
from rlx.solvers.linear.system import Factors, Solver, System, Warm, one_by_one, system_of
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import Uncertified

PRODUCTS_IN_A_CYCLE = 150
"""Products between checks of BiCGSTAB's progress."""
FEWEST_DIGITS = 2.5
"""Even a good prediction leaves this many digits to be gained by iteration."""
_SLOWEST, _SLOWEST_ON_GRIDS = 0.87, 0.5
"""Relaxation gives way to BiCGSTAB once a sweep leaves more than this share of the residual."""
_SETUP_PRODUCTS = 6
"""A prediction and the final check cost about as much as this many products."""
MOST_BASIS_NUMBERS = 40_000_000
"""GMRES keeps 320 MB at most."""
_MOST_STEPS_WITHOUT_DIRECT = 1e9
"""Where nothing else can solve a chain, iteration may lose all but seven digits."""


@dataclass(frozen=True)
class DirectOption:
    """A direct solver, planned on first use, and its cost as a number of products per solve."""

    plan: Callable[[], Solver]
    products: int

    @cached_property
    def solver(self) -> Solver:
        return self.plan()


class IterativeSolver:
    """Lays a matrix out for products with it and with its transpose."""

    def __init__(self, graph: Graph, separable: bool, direct: DirectOption | None) -> None:
        self.graph = graph
        self.separable = separable
        """Whether the graph has small separators, as grids do. Relaxation is slow on those graphs,
        and on the others as fast as any Krylov method."""
        self.direct = direct
        ends = graph.tail, graph.head
        self.patterns = Pattern(graph.size, *ends), Pattern(graph.size, *ends[::-1])
        # The slots hold the leaks, the arcs in the first pattern, and a zero to pad the second.
        arcs = graph.size + self.patterns[0].slots
        self.slots = np.concatenate((np.arange(graph.size), arcs))
        self.slot_count = graph.size + self.patterns[0].slot_count + 1
        self.transposition = self.patterns[1].laid_out(arcs, padding=self.slot_count - 1)

    def prepare(self, matrix: Floats, warm: Warm, plain: bool) -> Factors:
        if matrix.ndim > 1:
            return one_by_one(partial(self.prepare, plain=plain), matrix, warm)
        return IterativeSystem(self, matrix, warm, plain)


class IterativeSystem:
    def __init__(self, plan: IterativeSolver, matrix: Floats, warm: Warm, plain: bool) -> None:
        self._plan, self._matrix, self._plain = plan, matrix, plain
        size = plan.graph.size
        self.warm = warm or (extrapolation.empty(size),) * 2 + (np.zeros((1, size)),)
        """Earlier values, earlier visits, and the expected moves until the chain stops."""
        self._arcs = Matrix(plan.patterns[0], matrix[size:-1])
        sums, given = self._arcs.row_sums(), matrix[:size]
        self._leak, self._diagonal = (given + sums, given) if plain else (given, given - sums)
        self._factors: System | None = None
        self._preconditioner: System | None = None
        self._digits = math.inf
        """How many digits are cheaper to gain by iterating than by factorising."""
        if plan.separable and plan.direct:
            # As on a diffusion, the products for a digit grow as the square root of the horizon.
            # From a cold start, the proof that the chain stops soon would cost a further solve.
            leak = self._leak.mean() if warm or self._leak.min() * MOST_STEPS >= 0.5 else 0.0
            self._digits = (plan.direct.products - _SETUP_PRODUCTS) * math.sqrt(leak) / 1.5

    @cached_property
    def is_direct(self) -> bool:
        return self._digits < FEWEST_DIGITS or not self._stops_soon()

    @np.errstate(all="ignore")
    def _stops_soon(self) -> bool:
        """Whether the chain makes so few moves that a small residual proves a small error."""
        most = MOST_STEPS if self._plan.direct else _MOST_STEPS_WITHOUT_DIRECT
        if self._leak.min() * most >= 0.5:
            return True
        diagonal = self._diagonal
        equations = ValueEquations(self._operator, diagonal)
        if bounds_steps(last := self.warm[2][0], equations.times(last) / diagonal, most):
            return True
        equations.goal = diagonal.min() / (4 * len(diagonal) ** 0.5)  # BiCGSTAB sees a 2-norm.
        if (moves := self._accelerate(equations, np.zeros_like(diagonal))) is None:
            moves = self._factorised().solve(diagonal, False)
        self._keep(2, moves[None])
        return bounds_steps(moves, equations.times(moves) / diagonal, most)

    def solve(self, rhs: Floats, transposed: bool) -> Floats:
        if self._digits < FEWEST_DIGITS:
            return self._factorised().solve(rhs, transposed)
        if rhs.ndim > 1:
            rows = [self.solve(row, transposed) for row in rhs.reshape(-1, rhs.shape[-1])]
            return np.reshape(rows, rhs.shape)
        scale = float(np.abs(rhs).max())
        if not 0 < scale < math.inf:
            return np.full_like(rhs, np.nan if scale else 0.0)
        rhs, past = rhs / scale, self.warm[transposed]
        with np.errstate(all="ignore"):
            factorised = self.is_direct or self._factors
            x = None if factorised else self._iterate(self._equations(rhs, transposed), past)
        if x is None:
            x = self._factorised().solve(rhs, transposed)
        past = extrapolation.extended(past, x)
        self._keep(int(transposed), past)
        return x * scale

    def _keep(self, index: int, history: Floats) -> None:
        self.warm = (*self.warm[:index], history, *self.warm[index + 1 :])

    def _equations(self, rhs: Floats, transposed: bool) -> Equations:
        kind = VisitEquations if transposed else ValueEquations
        return kind(self._operator, rhs)

    @cached_property
    def _operator(self) -> Operator:
        plan, matrix = self._plan, self._matrix
        reversed_arcs = Matrix(plan.patterns[1], matrix.take(plan.transposition, mode="wrap"))
        return Operator(self._leak, self._diagonal, (self._arcs, reversed_arcs))

    def _factorised(self) -> System:
        if self._plan.direct is None:
            raise Uncertified(
                "A policy's values could not be found to full accuracy: elimination on this model's"
                " graph would fill the memory, and the chain mixes too slowly for iteration. Use"
                " fewer states or a smaller γ."
            )
        if self._factors is None:
            entries = self._matrix.take(self._plan.slots)
            self._factors = system_of(self._plan.direct.solver, entries, self._plain)
        return self._factors

    def _iterate(self, equations: Equations, past: Floats) -> Floats | None:
        """The solution, or None where the direct solver should take over."""
        x = extrapolation.predict(past, equations)
        size = equations.measured_sweep(x)
        if self._digits < 12 and size > equations.attainable(x) * 10**self._digits:
            return None
        size = equations.relax(x, size, _SLOWEST_ON_GRIDS if self._plan.separable else _SLOWEST)
        return x if size <= equations.goal else self._accelerate(equations, x)

    def _accelerate(self, equations: Equations, x: Floats) -> Floats | None:
        """Corrects x by cycles of a Krylov method, with a stronger preconditioner when one gains
        little. Returns None if that stalls, or if the direct solver would be quicker."""
        direct, residual = self._plan.direct, equations.residual(x)
        if not equations.size(residual) <= equations.size(equations.rhs):
            x, residual = np.zeros_like(x), equations.rhs
        size = equations.size(residual)
        products = (
            PRODUCTS_IN_A_CYCLE if direct is None else min(PRODUCTS_IN_A_CYCLE, direct.products)
        )
        while not size <= (goal := equations.attainable(x)):
            reduction = max(goal / size / 2, 1e-10)
            moved = x + size * self._correction(equations, residual / size, reduction, products)
            remainder = equations.residual(moved)
            gain = np.divide(size, left := equations.size(remainder))
            if gain > 1:
                x, residual, size = moved, remainder, left
            close = size <= equations.attainable(x, allowance=3)
            if not (close or gain > min(1000, 0.1 / reduction)):
                if direct and direct.products < 4 * PRODUCTS_IN_A_CYCLE:
                    return None
                if stronger := next(self._approximations, None):
                    self._preconditioner = stronger
                    continue
            if not gain > 1.5:
                return x if close else None
        # A Jacobi step never enlarges the error, and its residual is already known.
        return x + residual / equations.diagonal

    @cached_property
    def _approximations(self) -> Iterator[System]:
        arcs = self._matrix.take(self._plan.slots[len(self._leak) :])
        return approximations(self._plan.graph, np.concatenate((self._leak, arcs)))

    def _correction(
        self, equations: Equations, residual: Floats, reduction: float, products: int
    ) -> Floats:
        if self._preconditioner is None:
            diagonal = equations.diagonal
            scaled = bicgstab(
                lambda y: equations.times(y / diagonal), residual, reduction, products
            )
            return scaled / diagonal
        precondition = partial(self._preconditioner.solve, transposed=equations.transposed)
        most = min(products, MOST_BASIS_NUMBERS // len(residual))
        return precondition(
            gmres(lambda y: equations.times(precondition(y)), residual, reduction, most)
        )
