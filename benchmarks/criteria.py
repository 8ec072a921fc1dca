"""One budget under a horizon, a total and an average, from raw arrays, against HiGHS."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

import rlx
from benchmarks.harness import Row
from benchmarks.models import Edges, chain, grid, sparse_random
from benchmarks.programs import Question, average, flow_matrices, race, signals_of, total


def rows(quick: bool) -> Iterator[Row]:
    for edges, steps in ((chain(100), 100), (grid(10), 100), (sparse_random(500), 20)):
        yield race(_horizon(edges, steps), 5)
    for edges in (chain(10_000), grid(100), sparse_random(10_000))[: 1 if quick else None]:
        yield race(_total(edges), 5)
        yield race(average(edges, 0.51), 5)


def _horizon(edges: Edges, steps: int) -> Question:
    leaving, arriving = flow_matrices(edges)
    flow = sparse.kron(sparse.eye_array(steps), leaving) - sparse.kron(
        sparse.eye_array(steps, k=-1), arriving
    )
    start = np.kron(np.eye(steps)[0], np.full(edges.states, 1 / edges.states))
    program = np.tile(signals_of(edges), steps), flow, start, [0.51 * steps]
    build = partial(edges.posed, 0.51 * steps, horizon=steps)
    return Question(f"{edges.name}, horizon {steps}", build, program)


def _total(edges: Edges) -> Question:
    """The rewards become costs, and one state in fifty ends the episode."""
    edges, terminal = replace(edges, reward=edges.reward - 1.1), np.arange(edges.states) % 50 == 0
    budgets = rlx.frontier(total(edges, terminal, 0.0).build(), tolerance=0.1).budgets
    return total(edges, terminal, float(budgets[0] + budgets[-1]) / 2)
