"""Incomplete elimination: a preconditioner for policies under which the chain mixes slowly.

It drops the arcs that this policy hardly uses, so it is exact for a deterministic policy on
deterministic dynamics, and is planned afresh for each matrix.
"""

from collections.abc import Iterator

import numpy as np

from rlx.solvers.graphs.graph import Graph, scrambled
from rlx.solvers.linear.dissection import blocks
from rlx.solvers.linear.elimination import Elimination, Reduction
from rlx.solvers.linear.multifrontal import FrontalSolver
from rlx.solvers.linear.system import Factors, System, Warm, system_of
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.segments import sum_by

ALWAYS_DENSE = 200
"""Up to this many states, a dense solve is quicker than planning a sparse one."""
DENSE_IF_FULL = 2000
"""The limit that replaces `ALWAYS_DENSE` if over a fiftieth of the matrix is filled."""
_FINENESSES = (16, 256, 2**20)
"""Each approximation keeps the arcs that carry at least one part in this many of a state's flow."""
MOST_WORK = 6_000_000
"""Bounds the states times the square of their mean degree, and so the memory of the factors."""


def approximations(graph: Graph, entries: Floats) -> Iterator[System]:
    """Approximations of a matrix, each closer and more costly than the last."""
    for fineness in _FINENESSES:
        yield system_of(IncompleteSolver(graph, fineness), entries)


class IncompleteSolver:
    """Drops arcs below about 1/`fineness` of their state's flow, eliminates a round, repeats."""

    def __init__(self, graph: Graph, fineness: int) -> None:
        self._graph = graph
        self._fineness = fineness
        self.slots, self.slot_count = np.arange(graph.entry_count), graph.entry_count

    def prepare(self, matrix: Floats, warm: Warm, plain: bool) -> Factors:
        assert not plain
        size = self._graph.size
        if size <= (DENSE_IF_FULL if len(matrix) > size**2 / 50 else ALWAYS_DENSE):
            return system_of(FrontalSolver(self._graph, blocks(size)), matrix)
        graph, entries = self._thinned(matrix)
        reduction = Reduction(graph)
        cost = graph.in_degree * graph.out_degree
        reduction.remove(reduction.cheap_states(int(np.median(cost))))
        rest = IncompleteSolver(reduction.graph, self._fineness)
        return system_of(Elimination(reduction, rest), entries)

    def _thinned(self, entries: Floats) -> tuple[Graph, Floats]:
        """A sparser graph and its entries: all likely arcs, and a reweighted sample of the rest."""
        graph = self._graph
        leak, flows = entries[: graph.size], -entries[graph.size :]
        leaving = sum_by(graph.tail, flows, graph.size)
        strong, random = leaving[graph.tail] / self._fineness, scrambled(len(flows)) / 2**32
        most = max(5 * graph.size, np.sqrt(MOST_WORK * graph.size))
        while len(kept := np.flatnonzero(flows > strong * random)) > most:
            strong *= 2
        tail, flows = graph.tail[kept], np.maximum(flows[kept], strong[kept])
        # Rows keep their sums, since these decide the slowest modes.
        remaining = sum_by(tail, flows, graph.size)
        flows *= leaving[tail] / remaining[tail]
        leak = leak + leaving * (remaining == 0)
        return Graph(graph.size, tail, graph.head[kept]), np.concatenate((leak, -flows))
