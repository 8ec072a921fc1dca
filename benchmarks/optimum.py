"""The exact optimum from raw arrays, building included, against LP and MDP solvers."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import mdpsolver
import numpy as np
from quantecon.markov import DiscreteDP

import rlx
from benchmarks.harness import Row, check_agreement, timed
from benchmarks.models import Edges, chain, grid, queues, sparse_random, tree
from benchmarks.programs import against_highs, flow_matrices, transitions

Family = Callable[[int, int], Edges]

ACCURACY = 1e-8


def corridor(states: int, constraints: int) -> Edges:
    """A chain whose only reward is at one end, so that news of it has a long way to travel."""
    edges = chain(states, constraints)
    moves = np.bincount(edges.source, edges.source != edges.target)
    reward = (edges.source == moves.argmin()) * float(states)
    # The actions trade places at random, or always taking the first would be a lucky guess.
    swapped = np.random.default_rng(0).random((states, 1, 1)) < 0.5
    target = edges.target.reshape(states, 2, -1)
    target = np.where(swapped, target[:, ::-1], target).ravel()
    effort = dict.fromkeys(edges.costs, edges.action * 0.03 + 0.5)
    return replace(edges, name=f"corridor {states:,}", target=target, reward=reward, costs=effort)


# Family, size, constraints, γ, and whether --quick runs it.
CONSTRAINED: list[tuple[Family, int, int, float, bool]] = [
    (chain, 1_000, 1, 0.999, True),
    (chain, 10_000, 1, 0.99, True),
    (corridor, 10_000, 1, 0.999, False),
    (tree, 1_000, 1, 0.999, True),
    (tree, 16_000, 1, 0.99, False),
    (grid, 30, 1, 0.999, True),
    (grid, 60, 1, 0.99, False),
    (sparse_random, 1_000, 1, 0.999, True),
    (sparse_random, 10_000, 1, 0.99, False),
    (chain, 1_000, 4, 0.99, True),
    (chain, 10_000, 3, 0.999, False),
    (tree, 1_000, 4, 0.9, True),
    (grid, 30, 2, 0.999, True),
    (grid, 60, 3, 0.99, False),
    (sparse_random, 1_000, 4, 0.99, True),
]
UNCONSTRAINED: list[tuple[Family, int, float, bool]] = [
    (chain, 10_000, 0.9, True),
    (chain, 100_000, 0.99, False),
    (corridor, 10_000, 0.999, False),
    (tree, 10_000, 0.9, True),
    (tree, 100_000, 0.99, False),
    (grid, 100, 0.9, False),
    (grid, 100, 0.999, False),
    (sparse_random, 10_000, 0.99, True),
    (sparse_random, 100_000, 0.9, False),
    (queues, 14, 0.99, False),
]


def rows(quick: bool) -> Iterator[Row]:
    for family, size, constraints, gamma, is_quick in CONSTRAINED:
        if is_quick or not quick:
            yield _against_highs(family(size, constraints), gamma)
    _quantecon(chain(10, 0), 0.9, "policy_iteration")  # Compiles its loops, which is not timed.
    _quantecon(chain(10, 0), 0.9, "modified_policy_iteration")
    for family, size, gamma, is_quick in UNCONSTRAINED:
        if is_quick or not quick:
            yield _against_planners(family, family(size, 0), gamma)
    edges = sparse_random(3_000)
    seconds, _ = timed(lambda: rlx.frontier(edges.model(0.99)))
    solving, _ = timed(partial(_rlx, edges, 0.99))
    yield Row(f"frontier to 1e-4, {edges.name}, γ 0.99", seconds, 50 * solving, "for 50 solves", 1)


def _rlx(edges: Edges, gamma: float) -> float:
    return rlx.solve(edges.model(gamma)).value


def _against_highs(edges: Edges, gamma: float) -> Row:
    count = len(edges.costs)
    work = f"{edges.name}, {count} budget{'s' * (count > 1)}, γ {gamma}"
    ours, value = timed(partial(_rlx, edges, gamma), repeats=9)
    leaving, arriving = flow_matrices(edges)
    signals = np.array([edges.per_pair(each) for each in (edges.reward, *edges.costs.values())])
    start, budgets = np.full(edges.states, 1 / edges.states), [edges.budget(gamma)] * count
    program = signals, leaving - gamma * arriving, start, budgets
    return against_highs(work, ours, value, program, 5 if count == 1 else 2)


def _against_planners(family: Family, edges: Edges, gamma: float) -> Row:
    work = f"{edges.name}, no budget, γ {gamma}"
    ours, value = timed(partial(_rlx, edges, gamma), repeats=9)
    contenders = {
        "QuantEcon, modified PI": partial(_quantecon, edges, gamma, "modified_policy_iteration"),
        "mdpsolver": partial(_mdpsolver, edges, gamma),
    }
    # Its sparse LU fills in on random graphs, and it needs a round for each state of a corridor.
    if family not in (sparse_random, corridor, queues):
        contenders["QuantEcon, PI"] = partial(_quantecon, edges, gamma, "policy_iteration")
    peers = {}
    for name, contender in contenders.items():
        peers[name], expected = timed(contender, budget=0.5)
        check_agreement(f"{work}, {name}", value, expected, ACCURACY)
    return Row.against_best(work, ours, peers, 2 if family in (chain, corridor, tree) else 1)


def _tolerance(edges: Edges, gamma: float) -> float:
    """The error in the values that still agrees to `ACCURACY`."""
    return ACCURACY * max(1.0, abs(float(edges.reward.mean())) / (1 - gamma))


def _quantecon(edges: Edges, gamma: float, method: str) -> float:
    states, actions = np.indices((edges.states, edges.actions)).reshape(2, -1)
    problem = DiscreteDP(edges.per_pair(edges.reward), transitions(edges), gamma, states, actions)
    return float(problem.solve(method, epsilon=_tolerance(edges, gamma), max_iter=10**6).v.mean())


def _mdpsolver(edges: Edges, gamma: float) -> float:
    shape = edges.states, edges.actions, -1
    solver = mdpsolver.model()
    solver.mdp(
        discount=gamma,
        rewards=edges.per_pair(edges.reward).reshape(shape[:2]).tolist(),
        tranMatProbs=edges.probability.reshape(shape).tolist(),
        tranMatColumns=edges.target.reshape(shape).tolist(),
    )
    solver.solve(algorithm="mpi", tolerance=_tolerance(edges, gamma), parallel=False)
    return float(np.mean(solver.getValueVector()))
