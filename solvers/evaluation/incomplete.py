"""Incomplete elimination: a preconditioner for policies under which the chain mixes slowly.

It drops the arcs that this policy hardly uses, so it is exact for a deterministic policy on
deterministic dynamics, and is planned afresh for each matrix.
"""

from collections.abc import Iterator

import numpy as np

from rlx.solvers.arrays import Floats
from rlx.solvers.evaluation.dense import DenseSolver
from rlx.solvers.evaluation.elimination import Elimination
from rlx.solvers.evaluation.graph import Graph, scrambled
from rlx.solvers.evaluation.rounds import Reduction
from rlx.solvers.evaluation.system import System, Warm
from rlx.solvers.segments import sum_by

DENSE_CORE = 150


def approximations(graph: Graph, weights: Floats) -> Iterator[System]:
    """Ever closer and dearer approximations of a matrix."""
    for arcs_kept in (4, 12, 36):
        yield IncompleteSolver(graph, arcs_kept).prepare(weights, ())


class IncompleteSolver:
    """Thins the graph to about `arcs_kept` arcs a state, eliminates a round, and repeats."""

    def __init__(self, graph: Graph, arcs_kept: int) -> None:
        self._graph = graph
        self._arcs_kept = arcs_kept

    def prepare(self, weights: Floats, warm: Warm) -> System:
        if self._graph.size <= DENSE_CORE:
            return DenseSolver(self._graph).prepare(weights, warm)
        graph, weights = self._thinned(weights)
        reduction = Reduction(graph)
        cost = graph.in_degree * graph.out_degree
        reduction.remove(graph.independent_set(cost <= np.median(cost), cost))
        plan = Elimination(reduction, IncompleteSolver(reduction.graph, self._arcs_kept))
        return plan.prepare(sum_by(plan.slots, weights, plan.slot_count), warm)

    def _thinned(self, weights: Floats) -> tuple[Graph, Floats]:
        """Keeps strong arcs, and lets a sample of the weak ones stand for the rest."""
        graph = self._graph
        loops, arcs = weights[: graph.size], weights[graph.size :]
        leaving = sum_by(graph.tail, arcs, graph.size)
        strong = (leaving / self._arcs_kept)[graph.tail]
        kept = np.flatnonzero(arcs > strong * (scrambled(len(arcs)) / 2**32))
        tail, arcs = graph.tail[kept], np.maximum(arcs[kept], strong[kept])
        # Rows keep their sums, since these decide the slowest modes.
        arcs *= leaving[tail] / sum_by(tail, arcs, graph.size)[tail]
        return Graph(graph.size, tail, graph.head[kept]), np.concatenate((loops, arcs))
