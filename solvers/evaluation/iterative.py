"""Iterative solution, for graphs that would fill in."""

from collections.abc import Callable, Iterator
from functools import cached_property

import numpy as np

from rlx.solvers.arrays import Floats
from rlx.solvers.errors import RlxError
from rlx.solvers.evaluation.graph import Graph
from rlx.solvers.evaluation.krylov import bicgstab
from rlx.solvers.evaluation.sparse import Pattern
from rlx.solvers.evaluation.system import OneByOne, System, Warm

TOLERANCE = 1e-12
ROUNDING = float(np.finfo(float).eps)


class IterativeSolver:
    def __init__(
        self, graph: Graph, helpers: Callable[[Graph, Floats], Iterator[System]], budget: int
    ) -> None:
        self.graph = graph
        self.helpers = helpers
        self.budget = budget
        rows, columns = graph.ends()
        self.patterns = Pattern(graph.size, rows, columns), Pattern(graph.size, columns, rows)

    def prepare(self, weights: Floats, warm: Warm) -> System:
        if weights.ndim > 1:
            return OneByOne(self, weights, warm)
        return IterativeSystem(self, weights, warm)


class IterativeSystem:
    def __init__(self, plan: IterativeSolver, weights: Floats, warm: Warm) -> None:
        self._plan = plan
        self._weights = weights
        self.warm = warm or (np.zeros((1, plan.graph.size)),) * 2
        self._helper: System | None = None

    @cached_property
    def _helpers(self) -> Iterator[System]:
        return self._plan.helpers(self._plan.graph, self._weights)

    def solve(self, rhs: Floats, transposed: bool) -> Floats:
        if rhs.ndim > 1:
            rows = [self.solve(row, transposed) for row in rhs.reshape(-1, rhs.shape[-1])]
            return np.reshape(rows, rhs.shape)
        scale = float(np.abs(rhs).max())
        if not 0 < scale < np.inf:
            return np.full_like(rhs, np.nan if scale else 0.0)
        pattern = self._plan.patterns[transposed]
        packed = pattern.pack(self._weights)
        order = 1 if transposed else np.inf

        def times(x: Floats) -> Floats:
            return x - pattern.times(packed, x)

        def helped(x: Floats) -> Floats:
            return x if self._helper is None else self._helper.solve(x, transposed)

        x: Floats = self.warm[transposed][0]
        left = self._plan.budget
        while True:
            residual = rhs - times(x)
            size = np.linalg.norm(residual, order)
            goal = TOLERANCE * np.linalg.norm(rhs, order) + ROUNDING * (
                4 + pattern.longest**0.5
            ) * np.linalg.norm(x, order)
            if size <= goal:
                break
            if left <= 0:
                self._helper = next(self._helpers, None)
                left = 200
                if self._helper is None:
                    raise RlxError("Policy evaluation did not converge. Try a smaller γ.")
            step, used = bicgstab(
                lambda y: times(helped(y)), residual / size, float(goal / size / 4), left
            )
            left -= used + 5
            x = x + size * helped(step)
        self.warm = (self.warm[0], x[None]) if transposed else (x[None], self.warm[1])
        return x.copy()
