"""Chooses a solver from the structure of a graph.

The choice rests on fixed estimates of cost and never on a clock, so results are repeatable. Costs
are counted in *products*, that is, multiplications of a vector by the sparse matrix.
"""

from collections.abc import Iterable
from functools import partial

import numpy as np

from rlx.solvers.graphs.graph import Graph
from rlx.solvers.graphs.search import checkerboard, expands
from rlx.solvers.linear.dense import DenseSolver
from rlx.solvers.linear.dissection import BLOCK, Band, Tier, blocks, dissect
from rlx.solvers.linear.elimination import Elimination, Reduction
from rlx.solvers.linear.iterative import DirectOption, IterativeSolver
from rlx.solvers.linear.multifrontal import STACK_OVERHEAD, FrontalSolver, front_cost
from rlx.solvers.linear.system import Solver
from rlx.solvers.support.arrays import Bools

SMALL_CORE = 48
"""Sparse elimination stops at this many states."""
DENSE_CORE = 130
"""Up to this many states, nothing beats a dense solve."""
LARGEST_DENSE = 5000
"""A dense matrix of this size takes 200 MB."""
MOST_TIER_CELLS = 40_000_000
"""The fronts that are factorised at once take 320 MB at most."""
FEWEST_PRODUCTS = 28
"""Iteration is tried if the direct solver takes longer than this many products for each solve."""
_MOST_FILL = 3
"""A state is eliminated early if that adds at most this many arcs more than it removes."""
_MOST_CHECKERBOARD_FILL = 24
"""The limit on added arcs in the one round that removes every second state of a grid."""
_LEAST_ROUND_SHARE = 1 / 12
"""A round that removes a smaller share of the states costs more than it saves."""
_FEWEST_CORRIDOR_STATES, _MOST_CORRIDOR_ROUNDS = 6, 30
"""A corridor is a line of states with at most two arcs in and two out. It slows every iteration,
so it is worth removing even from a far larger graph."""


def choose_solver(graph: Graph) -> Solver:
    """Plans rounds of sparse elimination, and then a solver for the *core* that remains."""
    reduction = Reduction(graph)
    while reduction.graph.size > SMALL_CORE:
        chosen = reduction.cheap_states(_MOST_FILL)
        if not _is_worth_a_round(reduction, chosen):
            break
        reduction.remove(chosen)
    core: Solver
    if (rest := reduction.graph).size <= DENSE_CORE:
        core = DenseSolver(rest)
    elif band := Band.of(rest.size, rest.tail, rest.head):
        core = _core_solver(rest, band.tiers())
    elif expands(rest):
        core = _core_solver(rest, None)
    else:
        chosen = reduction.cheap_states(_MOST_CHECKERBOARD_FILL, checkerboard(rest))
        if np.count_nonzero(chosen) > rest.size / 3:
            reduction.remove(chosen)
        core = _core_solver(reduction.graph, dissect(reduction.graph))
    return Elimination(reduction, core) if reduction.rounds else core


def _is_worth_a_round(reduction: Reduction, chosen: Bools) -> bool:
    graph = reduction.graph
    if np.count_nonzero(chosen) >= _LEAST_ROUND_SHARE * graph.size:
        return True
    in_corridors = int(np.count_nonzero(chosen & (graph.in_degree <= 2) & (graph.out_degree <= 2)))
    return in_corridors >= _FEWEST_CORRIDOR_STATES and len(reduction.rounds) < _MOST_CORRIDOR_ROUNDS


def _core_solver(graph: Graph, dissection: Iterable[Tier] | None) -> Solver:
    if graph.size <= DENSE_CORE:
        return DenseSolver(graph)
    dissected = None if dissection is None else _frontal(graph, dissection)
    options = [each for each in (dissected, _dense(graph)) if each]
    direct = min(options, key=lambda each: each.products, default=None)
    if direct and direct.products < FEWEST_PRODUCTS:
        return direct.solver
    return IterativeSolver(graph, dissection is not None and direct is dissected, direct)


def _dense(graph: Graph) -> DirectOption | None:
    if graph.size > LARGEST_DENSE:
        return None
    if graph.size > 2 * BLOCK:
        return _frontal(graph, blocks(graph.size))
    nanoseconds = graph.size**2 * (10 + graph.size / 25)  # To fill the matrix and factorise it.
    return DirectOption(partial(DenseSolver, graph), _products(graph, nanoseconds))


def _frontal(graph: Graph, proposed: Iterable[Tier]) -> DirectOption | None:
    """The multifrontal solver on these tiers with its cost, or None if a tier is too large."""
    tiers, nanoseconds = [], 0.0
    for tier in proposed:
        pivots, border = tier.shapes()
        if np.square(pivots + border).sum() > MOST_TIER_CELLS:
            return None
        tiers.append(tier)
        # A tier has about two stacks, and padding adds about a half.
        nanoseconds += 2 * STACK_OVERHEAD + 1.5 * front_cost(pivots, border).sum()
    return DirectOption(partial(FrontalSolver, graph, tiers), _products(graph, nanoseconds))


def _products(graph: Graph, nanoseconds: float) -> int:
    """A direct solver's time, as products for each of a policy's two solves (values and visits)."""
    prediction, product = 150_000, 15_000 + 6 * graph.size + 1.4 * len(graph.tail)
    return int((nanoseconds / 2 - prediction) / product)
