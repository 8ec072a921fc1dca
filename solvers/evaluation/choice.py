"""Chooses solvers from the structure of a graph, by counts of work and never by timing."""

import numpy as np

from rlx.solvers.arrays import Ints
from rlx.solvers.evaluation.dense import DenseSolver
from rlx.solvers.evaluation.dissection import Tier, dissect
from rlx.solvers.evaluation.elimination import Elimination
from rlx.solvers.evaluation.fronts import FrontalSolver
from rlx.solvers.evaluation.graph import Graph
from rlx.solvers.evaluation.incomplete import approximations
from rlx.solvers.evaluation.iterative import IterativeSolver
from rlx.solvers.evaluation.rounds import Reduction
from rlx.solvers.evaluation.search import checkerboard, expands
from rlx.solvers.evaluation.system import Solver

SMALL_CORE = 48
DENSE_CORE = 130
MOST_FRONT_CELLS = 40_000_000


def choose_solver(graph: Graph) -> tuple[Solver, Ints, int]:
    """A solver, the slot in which it takes each weight, and the number of slots."""
    reduction = Reduction(graph)
    while reduction.graph.size > SMALL_CORE:
        chosen = reduction.cheap_states(3)
        if np.count_nonzero(chosen) < reduction.graph.size / 12:
            break
        reduction.remove(chosen)
    core = _core_solver(reduction)
    if not reduction.stages:
        return core, np.arange(graph.weight_count), graph.weight_count
    solver = Elimination(reduction, core)
    return solver, solver.slots, solver.slot_count


def _core_solver(reduction: Reduction) -> Solver:
    if reduction.graph.size <= DENSE_CORE:
        return DenseSolver(reduction.graph)
    if not expands(reduction.graph):
        chosen = reduction.cheap_states(24, checkerboard(reduction.graph))
        if np.count_nonzero(chosen) > reduction.graph.size / 3:
            reduction.remove(chosen)
        if reduction.graph.size <= DENSE_CORE:
            return DenseSolver(reduction.graph)
        if tiers := _affordable_tiers(reduction.graph):
            return FrontalSolver(reduction.graph, tiers)
    if reduction.graph.size <= 300:
        return DenseSolver(reduction.graph)
    return IterativeSolver(reduction.graph, approximations, 400)


def _affordable_tiers(graph: Graph) -> list[Tier]:
    tiers = []
    for tier in dissect(graph):
        widths = np.bincount(np.r_[tier.pivot_part, tier.border_part])
        if widths @ widths > MOST_FRONT_CELLS:
            return []
        tiers.append(tier)
    return tiers
