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
from rlx.solvers.evaluation.system import System, Warm, system_of
from rlx.solvers.segments import sum_by

DENSE_CORE = 150


def approximations(graph: Graph, entries: Floats) -> Iterator[System]:
    """Ever closer and dearer approximations of a matrix."""
    for arcs_kept in (4, 12, 36):
        yield system_of(IncompleteSolver(graph, arcs_kept), entries)


class IncompleteSolver:
    """Thins the graph to about `arcs_kept` arcs a state, eliminates a round, and repeats."""

    def __init__(self, graph: Graph, arcs_kept: int) -> None:
        self._graph = graph
        self._arcs_kept = arcs_kept
        self.slots, self.slot_count = np.arange(graph.entry_count), graph.entry_count

    def prepare(self, matrix: Floats, warm: Warm) -> System:
        if self._graph.size <= DENSE_CORE:
            return system_of(DenseSolver(self._graph), matrix)
        graph, entries = self._thinned(matrix)
        reduction = Reduction(graph)
        cost = graph.in_degree * graph.out_degree
        reduction.remove(reduction.cheap_states(int(np.median(cost))))
        rest = IncompleteSolver(reduction.graph, self._arcs_kept)
        return system_of(Elimination(reduction, rest), entries)

    def _thinned(self, entries: Floats) -> tuple[Graph, Floats]:
        """Keeps strong arcs, and lets a sample of the weak ones stand for the rest."""
        graph = self._graph
        diagonal, flows = entries[: graph.size], -entries[graph.size :]
        leaving = sum_by(graph.tail, flows, graph.size)
        strong = (leaving / self._arcs_kept)[graph.tail]
        kept = np.flatnonzero(flows > strong * (scrambled(len(flows)) / 2**32))
        tail, flows = graph.tail[kept], np.maximum(flows[kept], strong[kept])
        # Rows keep their sums, since these decide the slowest modes.
        flows *= leaving[tail] / sum_by(tail, flows, graph.size)[tail]
        return Graph(graph.size, tail, graph.head[kept]), np.concatenate((diagonal, -flows))
