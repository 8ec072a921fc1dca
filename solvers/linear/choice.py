"""Chooses solvers from the structure of a graph, by counts of work and never by timing."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from rlx.solvers.graphs.graph import Graph
from rlx.solvers.graphs.search import checkerboard, expands
from rlx.solvers.linear.dense import DenseSolver
from rlx.solvers.linear.dissection import BLOCK, Tier, blocks, dissect
from rlx.solvers.linear.elimination import Elimination, Reduction
from rlx.solvers.linear.iterative import Direct, IterativeSolver
from rlx.solvers.linear.multifrontal import STACK_OVERHEAD, FrontalSolver, front_cost
from rlx.solvers.linear.system import Solver
from rlx.solvers.support.arrays import Bools

SMALL_CORE = 48
"""Elimination stops here."""
DENSE_CORE = 130
"""Up to here nothing beats a dense solve."""
LARGEST_DENSE = 5000
"""A dense matrix of this size takes 200 MB."""
MOST_TIER_CELLS = 40_000_000
"""The fronts that are factored at once take 320 MB at most."""
FEWEST_PRODUCTS = 28
"""Iteration is tried if the direct solver takes longer than this many products for each solve."""


def choose_solver(graph: Graph) -> Solver:
    reduction = Reduction(graph)
    while reduction.graph.size > SMALL_CORE:
        chosen = reduction.cheap_states(3)
        if not _worth_a_round(reduction, chosen):
            break
        reduction.remove(chosen)
    separable = reduction.graph.size > DENSE_CORE and not expands(reduction.graph)
    if separable:
        chosen = reduction.cheap_states(24, checkerboard(reduction.graph))
        if np.count_nonzero(chosen) > reduction.graph.size / 3:
            reduction.remove(chosen)
    core = _core_solver(reduction.graph, separable)
    return Elimination(reduction, core) if reduction.rounds else core


def _worth_a_round(reduction: Reduction, chosen: Bools) -> bool:
    graph = reduction.graph
    if np.count_nonzero(chosen) >= graph.size / 12:
        return True
    # A corridor is worth removing even from a far larger graph, since it slows every iteration.
    corridor = chosen & (graph.in_degree <= 2) & (graph.out_degree <= 2)
    return bool(np.count_nonzero(corridor) >= 6) and len(reduction.rounds) < 30


def _core_solver(graph: Graph, separable: bool) -> Solver:
    if graph.size <= DENSE_CORE:
        return DenseSolver(graph)
    dissected = _frontal(graph, dissect(graph)) if separable else None
    options = [each for each in (dissected, _dense(graph)) if each]
    direct = min(options, key=lambda each: each.products, default=None)
    if direct and direct.products < FEWEST_PRODUCTS:
        return direct.solver
    return IterativeSolver(graph, separable and direct is dissected, direct)


def _dense(graph: Graph) -> Direct | None:
    if graph.size > LARGEST_DENSE:
        return None
    if graph.size <= 2 * BLOCK:
        return Direct(
            partial(DenseSolver, graph), _products(graph, graph.size**2 * (10 + graph.size / 25))
        )
    return _frontal(graph, blocks(graph.size))


def _frontal(graph: Graph, proposed: Iterable[Tier]) -> Direct | None:
    tiers, cost = [], 0.0
    for tier in proposed:
        pivots, border = tier.shapes()
        if np.square(pivots + border).sum() > MOST_TIER_CELLS:
            return None
        tiers.append(tier)
        cost += 2 * STACK_OVERHEAD + 1.5 * front_cost(pivots, border).sum()
    return Direct(partial(FrontalSolver, graph, tiers), _products(graph, cost))


def _products(graph: Graph, nanoseconds: float) -> int:
    """How many products with the matrix a step's two solves can each make in this time."""
    prediction = 150_000
    return int((nanoseconds / 2 - prediction) / (15_000 + 6 * graph.size + 1.4 * len(graph.tail)))
