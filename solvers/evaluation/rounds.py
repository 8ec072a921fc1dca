"""Plans Gaussian elimination in rounds, each of which removes states that share no arc."""

from dataclasses import dataclass

import numpy as np

from rlx.solvers.arrays import Bools, Ints
from rlx.solvers.evaluation.graph import Graph, places
from rlx.solvers.evaluation.padding import similar_shapes
from rlx.solvers.progress import report

PADDING = -1
STAGE_OVERHEAD = 6000
"""The NumPy calls of one more stage take as long as the arithmetic on this many entries."""


@dataclass(frozen=True)
class Pivots:
    """States that are removed together, one in each column. Tables are filled with `PADDING`."""

    states: Ints
    sources: Ints
    """The states with an arc to each pivot."""
    targets: Ints
    """The states with an arc from each pivot."""
    arcs: Ints
    """The entries of the arcs from `sources`, then of those to `targets`."""
    bypasses: Ints
    """The entry that joins each source to each target."""


class Reduction:
    """A graph in the course of elimination.

    *Entries* number the first graph's weights, and after them the arcs that elimination adds.
    """

    def __init__(self, graph: Graph) -> None:
        self.original = self.graph = graph
        self.stages: list[Pivots] = []
        self.entry_count = graph.weight_count
        self.entries = np.arange(graph.weight_count)
        """The entry of each weight of what remains; a loop's entry is its state's first number."""

    def cheap_states(self, most_added: int, cost: Ints | None = None) -> Bools:
        """States to remove at once, each adding at most `most_added` arcs more than it frees."""
        graph = self.graph
        bypasses = graph.in_degree * graph.out_degree
        arcs = graph.in_degree + graph.out_degree
        # A hub is cheaper to remove once its neighbours have gone.
        cheap = (bypasses - arcs <= most_added) & (arcs <= 40 + most_added)
        cheap[arcs.argmax()] = False  # Something must remain.
        return graph.independent_set(cheap, bypasses * cheap if cost is None else cost)

    def remove(self, chosen: Bools) -> None:
        """Eliminate states that share no arc."""
        graph = self.graph
        report("Planning policy evaluation", 1 - graph.size / self.original.size)
        pivots = np.flatnonzero(chosen)
        shapes = graph.in_degree[pivots], graph.out_degree[pivots]
        groups = similar_shapes(*shapes, lambda ins, outs: (ins + 2) * (outs + 2), STAGE_OVERHEAD)
        entering, leaving = chosen[graph.head], chosen[graph.tail]
        ins, outs = np.flatnonzero(entering), np.flatnonzero(leaving)
        tables = [
            (
                pivots[group],
                _arc_table(pivots[group], ins, graph.head, graph.size),
                _arc_table(pivots[group], outs, graph.tail, graph.size),
            )
            for group in groups
        ]
        self._bypass(tables, np.flatnonzero(~chosen), np.flatnonzero(~(entering | leaving)))

    def _bypass(self, tables: list[tuple[Ints, Ints, Ints]], states: Ints, arcs: Ints) -> None:
        """Keep these states and arcs, and join each pivot's sources to its targets."""
        graph = self.graph
        names, arc_entries = self.entries[: graph.size], self.entries[graph.size :]
        renumbered = np.empty(graph.size, dtype=np.intp)
        renumbered[states] = np.arange(len(states))
        tails, heads = [renumbered[graph.tail[arcs]]], [renumbered[graph.head[arcs]]]
        neighbours = []
        for _, ins, outs in tables:
            sources, targets = _look_up(graph.tail, ins), _look_up(graph.head, outs)
            real = (sources[:, None] != PADDING) & (targets != PADDING)
            tails.append(np.broadcast_to(renumbered[sources][:, None], real.shape)[real])
            heads.append(np.broadcast_to(renumbered[targets], real.shape)[real])
            neighbours.append((_look_up(names, sources), _look_up(names, targets), real))
        self.graph, weight = Graph.merging(
            len(states), np.concatenate(tails), np.concatenate(heads)
        )
        kept, *added = np.split(weight, np.cumsum([len(each) for each in tails[:-1]]))
        self._number_entries(names[states], kept, arc_entries[arcs])
        for (pivots, ins, outs), (sources, targets, real), weights in zip(
            tables, neighbours, added, strict=True
        ):
            bypasses = np.full(real.shape, PADDING)
            bypasses[real] = self.entries[weights]
            entries = _look_up(arc_entries, np.concatenate((ins, outs)))
            self.stages.append(Pivots(names[pivots], sources, targets, entries, bypasses))

    def _number_entries(self, names: Ints, kept: Ints, kept_entries: Ints) -> None:
        self.entries = np.full(self.graph.weight_count, PADDING)
        self.entries[: len(names)] = names
        self.entries[kept] = kept_entries
        fresh = np.flatnonzero(self.entries == PADDING)
        self.entries[fresh] = self.entry_count + np.arange(len(fresh))
        self.entry_count += len(fresh)


def _arc_table(pivots: Ints, arcs: Ints, end: Ints, size: int) -> Ints:
    """A column for each pivot, of those of `arcs` whose `end` it is."""
    column_of = np.full(size, PADDING)
    column_of[pivots] = np.arange(len(pivots))
    columns = column_of[end[arcs]]
    arcs, columns = arcs[columns != PADDING], columns[columns != PADDING]
    rows = places(columns)
    table = np.full((rows.max(initial=-1) + 1, len(pivots)), PADDING)
    table[rows, columns] = arcs
    return table


def _look_up(values: Ints, table: Ints) -> Ints:
    return np.where(table == PADDING, PADDING, values[table])
