"""Replays a planned elimination on one policy's numbers.

I − N is diagonally dominant, so any order of pivots is stable and one plan serves every policy.
"""

from dataclasses import dataclass

import numpy as np

from rlx.solvers.arrays import Floats, Ints
from rlx.solvers.evaluation.rounds import PADDING, Reduction
from rlx.solvers.evaluation.system import Solver, Warm
from rlx.solvers.segments import add_at


@dataclass(frozen=True)
class Stage:
    """`Pivots`, with states numbered in the order of their removal and entries by their slots."""

    pivots: slice
    arcs: slice
    neighbours: tuple[Ints, Ints]
    """Sources and targets."""
    bypasses: Ints


class Elimination:
    """Removes the states that `reduction` did, and leaves the rest to the `core` solver.

    It takes its weights laid out in *slots*, where each stage finds its numbers side by side:
    the pivots' loops, each stage's arcs, the core's weights, and one slot for padding to add to.
    """

    def __init__(self, reduction: Reduction, core: Solver) -> None:
        self.core = core
        stages, size = reduction.stages, reduction.original.size
        self.removed = size - reduction.graph.size
        pivots = [each.states for each in stages]
        layout = np.concatenate(
            [*pivots, *(each.arcs.ravel() for each in stages), reduction.entries, [PADDING]]
        )
        self.slot_count = len(layout)
        self.core_slots = slice(-1 - len(reduction.entries), -1)
        slot = _inverse(layout, reduction.entry_count)
        self.slots = slot[: reduction.original.weight_count].copy()
        """Where each weight of the graph goes."""
        self.order = np.concatenate([*pivots, reduction.entries[: reduction.graph.size], [PADDING]])
        position = _inverse(self.order, size)
        self.position = position[:-1]
        self.stages = []
        states, arcs = slice(0, 0), slice(0, self.removed)
        for each in stages:
            states = slice(states.stop, states.stop + len(each.states))
            arcs = slice(arcs.stop, arcs.stop + each.arcs.size)
            neighbours = position[each.sources], position[each.targets]
            self.stages.append(Stage(states, arcs, neighbours, slot[each.bypasses.ravel()]))

    def prepare(self, weights: Floats, warm: Warm) -> "Factors":
        return Factors(self, weights, warm)

    def reduce(self, weights: Floats) -> list[tuple[Floats, Floats]]:
        """Eliminate in place. Gives each stage's arcs in and out, divided by their pivots."""
        factors = []
        for stage in self.stages:
            pivots = weights[..., None, stage.pivots]
            np.subtract(1.0, pivots, out=pivots)
            arcs = weights[..., stage.arcs].reshape(*pivots.shape[:-2], -1, pivots.shape[-1])
            count = len(stage.neighbours[0])
            ins, outs = arcs[..., :count, :], arcs[..., count:, :]
            ins /= pivots
            add_at(weights, stage.bypasses, ins[..., None, :] * outs[..., None, :, :])
            outs /= pivots
            factors.append((ins, outs))
        return factors


class Factors:
    def __init__(self, plan: Elimination, weights: Floats, warm: Warm) -> None:
        self._plan = plan
        self._steps = list(zip(plan.stages, plan.reduce(weights), strict=True))
        self._pivots = weights[..., : plan.removed]
        self._core = plan.core.prepare(weights[..., plan.core_slots], warm)

    @property
    def warm(self) -> Warm:
        return self._core.warm

    def solve(self, rhs: Floats, transposed: bool) -> Floats:
        plan = self._plan
        down, up = (1, 0) if transposed else (0, 1)
        x = rhs.take(plan.order, axis=-1)
        for stage, arcs in self._steps:
            add_at(x, stage.neighbours[down].ravel(), arcs[down] * x[..., None, stage.pivots])
        x[..., : plan.removed] /= self._pivots
        x[..., plan.removed : -1] = self._core.solve(x[..., plan.removed : -1], transposed)
        for stage, arcs in reversed(self._steps):
            known = x.take(stage.neighbours[up], axis=-1)
            known *= arcs[up]
            pivots = x[..., stage.pivots]
            for row in range(known.shape[-2]):
                pivots += known[..., row, :]
        return x.take(plan.position, axis=-1)


def _inverse(listing: Ints, count: int) -> Ints:
    """Where each of `count` numbers stands in a listing, with `PADDING` at its very end."""
    place = np.empty(count + 1, dtype=np.intp)
    place[listing] = np.arange(len(listing))
    place[PADDING] = len(listing) - 1
    return place
