"""Sparse Gaussian elimination in rounds, each of which removes states that share no arc.

The matrix is diagonally dominant, so any order of pivots is stable and one plan serves every
policy. A round is a handful of NumPy calls, however many states it removes. Each pivot is the sum
of what leaves its state, so nothing cancels (Grassmann, Taksar and Heyman, 1985), unless the matrix
is given as `plain`, with its true diagonal in place of the leaks.

A *way* through a pivot k is a path i → k → j. Eliminating k replaces it with an arc i → j.
"""

from dataclasses import dataclass

import numpy as np

from rlx.solvers.graphs.graph import PLANNING, Graph, offsets
from rlx.solvers.linear.system import Solver, Warm
from rlx.solvers.support.arrays import Bools, Floats, Ints, ranges
from rlx.solvers.support.progress import report
from rlx.solvers.support.segments import subtract_at, sum_by


@dataclass(frozen=True)
class Round:
    """States that share no arc, and are eliminated together. Arcs are `Reduction` cells."""

    pivots: Ints
    arcs: Ints
    """The arcs into pivots, then those out of them."""
    in_count: int
    pivot: Ints
    neighbour: Ints
    """For each arc, the end that is a pivot and the other end."""
    entering: Ints
    leaving: Ints
    bypasses: Ints
    """For each way through a pivot: its two indices into `arcs`, and the cell that it adds to."""
    return_count: int
    """How many ways return to their own state (i = j). They come first."""


class Reduction:
    """A graph in the course of elimination.

    *Cells* number the first graph's entries, and after them the arcs that elimination adds.
    """

    def __init__(self, graph: Graph) -> None:
        self.original = self.graph = graph
        self.rounds: list[Round] = []
        self.cell_count = graph.entry_count
        self.cells = np.arange(graph.entry_count)
        """The cell of each entry of what remains. A leak's cell is its state's original number."""

    def cheap_states(self, most_added: int, cost: Ints | None = None) -> Bools:
        """States to remove at once, each adding at most `most_added` arcs more than it frees."""
        graph = self.graph
        bypasses = graph.in_degree * graph.out_degree
        arcs = graph.in_degree + graph.out_degree
        cheap = bypasses - arcs <= most_added
        cheap[arcs.argmax()] = False  # Something must remain.
        return graph.independent_set(cheap, bypasses * cheap if cost is None else cost)

    def remove(self, chosen: Bools) -> None:
        """Eliminate states that share no arc, joining the tails of their arcs to the heads."""
        graph = self.graph
        report(PLANNING)
        names, arc_cells = self.cells[: graph.size], self.cells[graph.size :]
        inward, outward = chosen[graph.head], chosen[graph.tail]
        ins, outs = np.flatnonzero(inward), np.flatnonzero(outward)
        kept = np.flatnonzero(~(inward | outward))
        pivot = np.concatenate((graph.head[ins], graph.tail[outs]))
        neighbour = np.concatenate((graph.tail[ins], graph.head[outs]))

        exits, entered = graph.out_degree * chosen, pivot[: len(ins)]
        entering = np.arange(len(ins)).repeat(counts := exits[entered])
        leaving = ranges(len(ins) + offsets(exits)[entered], counts)
        number = np.cumsum(~chosen) - 1
        ends = number[neighbour]
        is_return = ends[entering] == ends[leaving]
        returns, onward = np.flatnonzero(is_return), np.flatnonzero(~is_return)
        ways = np.concatenate((returns, onward))
        entering, leaving = entering[ways], leaving[ways]
        smaller, entry = Graph.merging(
            int(number[-1]) + 1,
            np.concatenate((number[graph.tail[kept]], ends[entering])),
            np.concatenate((number[graph.head[kept]], ends[leaving])),
        )
        self._shrink_to(smaller, names[~chosen], entry[: len(kept)], arc_cells[kept])
        self.rounds.append(
            Round(
                names[chosen],
                arc_cells[np.concatenate((ins, outs))],
                len(ins),
                names[pivot],
                names[neighbour],
                entering,
                leaving,
                self.cells[entry[len(kept) :]],
                len(returns),
            )
        )

    def _shrink_to(self, graph: Graph, names: Ints, kept: Ints, kept_cells: Ints) -> None:
        self.graph, self.cells = graph, np.full(graph.entry_count, -1)
        self.cells[: graph.size], self.cells[kept] = names, kept_cells
        fresh = np.flatnonzero(self.cells < 0)
        self.cells[fresh] = self.cell_count + np.arange(len(fresh))
        self.cell_count += len(fresh)


class _PlacedRound:
    """A `Round`, with states numbered in the order of their removal and cells by their slots."""

    def __init__(self, plan: Round, position: Ints, slot: Ints, first_slot: int) -> None:
        first = int(position[plan.pivots[0]])
        self.pivots = slice(first, first + len(plan.pivots))
        self.arcs = slice(first_slot, first_slot + len(plan.arcs))
        pivot, neighbour = position[plan.pivot], position[plan.neighbour]
        ins, outs = slice(plan.in_count), slice(plan.in_count, None)
        self.sides = [(side, pivot[side], neighbour[side]) for side in (ins, outs)]
        """The arcs into pivots and those out of them, each with their two ends."""
        self.pivot = pivot - first
        # An arc into a pivot also passes the pivot's leak on to its own tail.
        ways = (
            np.concatenate([plan.entering, np.arange(plan.in_count)]),
            np.concatenate([plan.leaving + first_slot, pivot[ins]]),
            slot[np.concatenate([plan.bypasses, plan.neighbour[ins]])],
        )
        self.ways = [each[plan.return_count :] for each in ways]
        self.plain_ways = [each[: len(plan.entering)] for each in ways]
        """`ways` omits returns, which change no leak. `plain_ways` omits passing leaks on."""


class Elimination:
    """Removes the states that `reduction` did, and leaves the rest to the `core` solver.

    Its slots hold the pivots' leaks, each round's arcs, and last the core's slots.
    """

    def __init__(self, reduction: Reduction, core: Solver) -> None:
        self.core = core
        rounds, size = reduction.rounds, reduction.original.size
        self.removed = size - reduction.graph.size
        pivots = [each.pivots for each in rounds]
        self.order = np.concatenate([*pivots, reduction.cells[: reduction.graph.size]])
        self.position = np.empty_like(self.order)
        self.position[self.order] = np.arange(size)
        consumed = np.concatenate([*pivots, *(each.arcs for each in rounds)])
        self.core_slots = slice(len(consumed), None)
        self.slot_count = len(consumed) + core.slot_count
        slot = np.empty(reduction.cell_count, dtype=np.intp)
        slot[consumed] = np.arange(len(consumed))
        slot[reduction.cells] = len(consumed) + core.slots
        self.slots = slot[: reduction.original.entry_count].copy()
        self.rounds: list[_PlacedRound] = []
        for each in rounds:
            first_slot = self.rounds[-1].arcs.stop if self.rounds else self.removed
            self.rounds.append(_PlacedRound(each, self.position, slot, first_slot))

    def prepare(self, matrix: Floats, warm: Warm, plain: bool) -> "EliminationFactors":
        return EliminationFactors(self, matrix, warm, plain)


class EliminationFactors:
    # Indices never wrap, but asking for that is cheaper than a check of the bounds.

    @np.errstate(all="ignore")
    def __init__(self, plan: Elimination, matrix: Floats, warm: Warm, plain: bool) -> None:
        self._plan = plan
        self._ratios: list[tuple[_PlacedRound, Floats]] = []
        for step in plan.rounds:
            arcs, given, outs = matrix[..., step.arcs], matrix[..., step.pivots], step.sides[1][0]
            entering, leaving, bypasses = step.plain_ways if plain else step.ways
            if plain:
                inverses = 1 / given
            else:
                inverses = 1 / (given - sum_by(step.pivot[outs], arcs[..., outs], given.shape[-1]))
            ratios = arcs * inverses.take(step.pivot, -1, None, "wrap")
            through = ratios.take(entering, -1, None, "wrap")
            through *= matrix.take(leaving, -1, None, "wrap")
            subtract_at(matrix, bypasses, through)
            given[...] = inverses
            self._ratios.append((step, ratios))
        self._inverse_pivots = matrix[..., : plan.removed]
        self._core = plan.core.prepare(matrix[..., plan.core_slots], warm, plain)

    @property
    def warm(self) -> Warm:
        return self._core.warm

    @property
    def is_direct(self) -> bool:
        return self._core.is_direct

    @np.errstate(all="ignore")
    def solve(self, rhs: Floats, transposed: bool) -> Floats:
        plan = self._plan
        x = rhs.take(plan.order, -1, None, "wrap")
        for step, ratios in self._ratios:
            side, pivot, neighbour = step.sides[transposed]
            subtract_at(x, neighbour, ratios[..., side] * x.take(pivot, -1, None, "wrap"))
        x[..., : plan.removed] *= self._inverse_pivots
        x[..., plan.removed :] = self._core.solve(x[..., plan.removed :], transposed)
        for step, ratios in reversed(self._ratios):
            side, pivot, neighbour = step.sides[not transposed]
            subtract_at(x, pivot, ratios[..., side] * x.take(neighbour, -1, None, "wrap"))
        return x.take(plan.position, -1, None, "wrap")
