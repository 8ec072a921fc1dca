"""Multifrontal elimination (Duff and Reid 1983) over a dissection.

Each part has a dense *front* on its pivots and border. Fronts of one tier and similar shape are
padded and stacked, so that a few batched BLAS calls do the arithmetic of all of them.
"""

from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from rlx.solvers.graphs.graph import EVALUATING, PLANNING, Graph, places, stable_order
from rlx.solvers.linear.dense import eliminate_block
from rlx.solvers.linear.dissection import Tier
from rlx.solvers.linear.system import Factors, Warm, one_by_one
from rlx.solvers.support.arrays import Floats, Ints, ranges
from rlx.solvers.support.progress import report
from rlx.solvers.support.segments import Segments, subtract_at

Count = TypeVar("Count", int, Ints)

STACK_OVERHEAD = 80_000
"""Nanoseconds that the NumPy calls for one more stack take."""


def front_cost(pivots: Count, border: Count) -> Count:
    """Rough nanoseconds to assemble, factorise and solve with a front."""
    flops = 3 * pivots**3 + 2 * pivots * border * (pivots + border)
    return 500 + 12 * pivots**2 + 5 * pivots * border + 4 * border**2 + flops // 30


def _similar_shapes(height: Ints, width: Ints) -> list[Ints]:
    """Groups fronts of similar shape, as long as padding them costs less than another stack.

    `height` and `width` count each front's pivots and border states. Returns each group's fronts.
    """
    base = int(width.max()) + 1
    keys = height * base + width
    distinct, counts = np.unique(keys, return_counts=True)
    shapes = [(*divmod(int(key), base), int(n)) for key, n in zip(distinct, counts, strict=True)]
    groups: list[tuple[int, int, int, float]] = []
    group_of = np.empty(len(shapes), dtype=np.intp)
    for index in sorted(range(len(shapes)), key=lambda each: -front_cost(*shapes[each][:2])):
        tall, wide, count = shapes[index]
        unpadded_cost = count * front_cost(tall, wide)
        joined = [
            (max(h, tall), max(w, wide), n + count, work + unpadded_cost)
            for h, w, n, work in groups
        ]
        waste = [n * front_cost(h, w) - work for h, w, n, work in joined]
        if waste and min(waste) <= STACK_OVERHEAD:
            group_of[index] = best = waste.index(min(waste))
            groups[best] = joined[best]
        else:
            group_of[index] = len(groups)
            groups.append((tall, wide, count, unpadded_cost))
    member_of = group_of[np.searchsorted(distinct, keys)]
    return [np.flatnonzero(member_of == group) for group in range(len(groups))]


@dataclass(frozen=True)
class Stack:
    """Fronts of one padded shape: (fronts, pivots + border, pivots + border)."""

    shape: tuple[int, int, int]
    pivot_count: int
    cells: slice
    """Its place in the tier's workspace."""
    pivots: slice
    """Its place in the padded vector of unknowns."""
    border: Ints
    rows: Ints
    columns: Ints
    """Border entry (i, j) goes to cell rows[i] + columns[j] of the workspace of the tier above."""


class _Layout:
    """Where the fronts of a tier lie in its workspace."""

    def __init__(self, tier: Tier, state_count: int) -> None:
        count = len(tier.parent)
        pivots, border = tier.shapes()
        self.groups = _similar_shapes(pivots, border)
        self.pivot_count, self.width = np.empty((2, count), dtype=np.intp)
        self.first_cell, self.first_pivot = np.empty((2, count), dtype=np.intp)
        self.cells = self.unknowns = 0
        for group in self.groups:
            self.pivot_count[group] = tall = int(pivots[group].max())
            self.width[group] = width = tall + int(border[group].max())
            self.first_cell[group] = self.cells + width**2 * np.arange(len(group))
            self.first_pivot[group] = self.unknowns + tall * np.arange(len(group))
            self.cells += width**2 * len(group)
            self.unknowns += tall * len(group)
        part = np.arange(count).repeat(missing := self.pivot_count - pivots)
        self.padding = self.first_cell[part] + (self.width[part] + 1) * ranges(pivots, missing)
        self.pivot_place, self.border_place = places(tier.pivot_part), places(tier.border_part)
        self._state_count = state_count
        keys = np.r_[tier.pivot_part, tier.border_part] * state_count
        keys += np.r_[tier.pivots, tier.border]
        order = np.argsort(keys)
        self._keys = keys[order]
        border_index = self.pivot_count[tier.border_part] + self.border_place
        self._index: Ints = np.r_[self.pivot_place, border_index][order]

    def column(self, part: Ints, state: Ints) -> Ints:
        return self._index.take(np.searchsorted(self._keys, part * self._state_count + state))

    def row(self, part: Ints, state: Ints) -> Ints:
        return self.first_cell[part] + self.width[part] * self.column(part, state)


@dataclass(frozen=True)
class Level:
    """The fronts of one tier, which share a workspace."""

    cell_count: int
    slots: slice
    cells: Ints
    """The entries that first appear at this level, and their cells in its workspace."""
    padding: Ints
    """The diagonal cells of the pivots that pad the fronts."""
    stacks: list[Stack]


class FrontalSolver:
    """Plans where each entry and each Schur complement goes. `levels` has the deepest first."""

    def __init__(self, graph: Graph, tiers: list[Tier]) -> None:
        depth, part, self.position = np.empty((3, graph.size), dtype=np.intp)
        for index, tier in enumerate(tiers):
            depth[tier.pivots], part[tier.pivots] = index, tier.pivot_part
        rows, columns = graph.ends()
        first_removed = np.where(depth[rows] > depth[columns], rows, columns)
        by_tier = Segments(np.bincount(depth[first_removed]))
        order = stable_order(depth[first_removed])
        self.slots, self.slot_count = np.empty_like(order), len(order)
        self.slots[order] = np.arange(len(order))
        self.levels: list[Level] = []
        self.unknowns = 0
        above = None
        for index, tier in enumerate(tiers):
            report(PLANNING)
            layout = _Layout(tier, graph.size)
            first = self.unknowns + layout.first_pivot[tier.pivot_part]
            self.position[tier.pivots] = first + layout.pivot_place
            entries = order[by_tier[index]]
            owner = part[first_removed[entries]]
            cells = layout.row(owner, rows[entries]) + layout.column(owner, columns[entries])
            stacks = self._stacks(tier, layout, above or layout)
            self.levels.insert(
                0, Level(layout.cells, by_tier[index], cells, layout.padding, stacks)
            )
            self.unknowns += layout.unknowns
            above = layout

    def _stacks(self, tier: Tier, layout: _Layout, above: _Layout) -> list[Stack]:
        parent = tier.parent[tier.border_part]
        border_indices = np.stack(
            (
                self.position[tier.border],
                above.row(parent, tier.border),
                above.column(parent, tier.border),
            )
        )
        stacks = []
        for group in layout.groups:
            count, first_front = len(group), group[0]
            tall, width = int(layout.pivot_count[first_front]), int(layout.width[first_front])
            members = np.flatnonzero(np.isin(tier.border_part, group))
            # Padding holds zeros, which may be added anywhere.
            table = np.zeros((3, count, width - tall), dtype=np.intp)
            front = np.searchsorted(group, tier.border_part[members])
            table[:, front, layout.border_place[members]] = border_indices[:, members]
            cell, pivot = (
                layout.first_cell[first_front],
                self.unknowns + layout.first_pivot[first_front],
            )
            cells, pivots = slice(cell, cell + count * width**2), slice(pivot, pivot + count * tall)
            stacks.append(Stack((count, width, width), tall, cells, pivots, *table))
        return stacks

    def prepare(self, matrix: Floats, warm: Warm, plain: bool) -> Factors:
        if matrix.ndim > 1:
            return one_by_one(partial(self.prepare, plain=plain), matrix, ())
        return FrontalFactors(self, matrix, plain)


class FrontalFactors:
    warm: Warm = ()
    is_direct = True

    @np.errstate(all="ignore")
    def __init__(self, plan: FrontalSolver, matrix: Floats, plain: bool) -> None:
        self._plan, self._plain = plan, plain
        self._factors: list[tuple[Stack, Floats, Floats, Floats]] = []
        updates: list[tuple[Stack, Floats]] = []
        for level in plan.levels:
            workspace = np.zeros(level.cell_count)
            workspace[level.cells] = matrix[level.slots]
            workspace[level.padding] = 1.0
            for stack, update in updates:
                report(EVALUATING)
                cells = stack.rows[:, :, None] + stack.columns[:, None, :]
                np.add.at(workspace, cells.ravel(), update.ravel())
            updates = [(stack, self._eliminate(stack, workspace)) for stack in level.stacks]

    def _eliminate(self, stack: Stack, workspace: Floats) -> Floats:
        """Keeps the factors of a stack, and returns the Schur complements on its borders."""
        fronts, count = workspace[stack.cells].reshape(stack.shape), stack.pivot_count
        inverse, outs, schur = eliminate_block(fronts, count, plain=self._plain)
        self._factors.append((stack, inverse, fronts[:, count:, :count].copy(), outs))
        return schur

    @np.errstate(all="ignore")
    def solve(self, rhs: Floats, transposed: bool) -> Floats:
        x = np.zeros((*rhs.shape[:-1], self._plan.unknowns))
        x[..., self._plan.position] = rhs
        views = []
        for stack, inverse, ins, outs in self._factors:
            pivots = x[..., stack.pivots].reshape(*x.shape[:-1], -1, stack.pivot_count)
            views.append(pivots)
            if not transposed:
                pivots[:] = np.matvec(inverse, pivots)
            passed = np.matvec(outs.mT if transposed else ins, pivots)
            subtract_at(x, stack.border.ravel(), passed.reshape(*x.shape[:-1], -1))
        for stack, inverse, ins, outs in reversed(self._factors):
            pivots = views.pop()
            pivots -= np.matvec(ins.mT if transposed else outs, x.take(stack.border, axis=-1))
            if transposed:
                pivots[:] = np.matvec(inverse.mT, pivots)
        return x.take(self._plan.position, axis=-1)
