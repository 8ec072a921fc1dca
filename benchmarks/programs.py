"""The occupancy-measure linear program, solved by HiGHS."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

import rlx
from benchmarks.harness import Row, check_agreement, timed
from benchmarks.models import Edges

CAP = 8.0
"""The seconds after which HiGHS is stopped; the ratio is then a lower bound."""
SOLVED, OUT_OF_TIME = 0, 1
"""The statuses of SciPy's `linprog` that count. With any other, a method has failed."""


def transitions(edges: Edges) -> sparse.csr_array:
    shape = edges.states * edges.actions, edges.states
    return sparse.csr_array((edges.probability, (edges.pair, edges.target)), shape)


def flow_matrices(edges: Edges) -> tuple[sparse.csr_array, sparse.csc_array]:
    """What each pair takes from each state, and what it brings to it."""
    leaving = sparse.kron(sparse.eye_array(edges.states), np.ones((1, edges.actions)), "csr")
    return leaving, transitions(edges).T


class Question(NamedTuple):
    """One budget on a model, as rlx builds it from raw arrays and as `against_highs` takes it."""

    name: str
    build: Callable[[], rlx.Model]
    program: tuple


def signals_of(edges: Edges) -> np.ndarray:
    return np.array([edges.per_pair(each) for each in (edges.reward, *edges.costs.values())])


def average(edges: Edges, budget: float) -> Question:
    """The model must be communicating, since HiGHS gets the short program of a single class."""
    leaving, arriving = flow_matrices(edges)
    flow = sparse.vstack([leaving - arriving, np.ones((1, leaving.shape[1]))])
    program = signals_of(edges), flow, np.append(np.zeros(edges.states), 1.0), [budget]
    return Question(f"{edges.name}, average", partial(edges.posed, budget, average=True), program)


def total(edges: Edges, terminal: np.ndarray, budget: float) -> Question:
    leaving, arriving = flow_matrices(edges)
    pairs = ~terminal.repeat(edges.actions)
    flow = (leaving - arriving).tocsr()[~terminal][:, pairs]
    start = np.full(flow.shape[0], 1 / edges.states)
    build = partial(edges.among(~terminal[edges.source]).posed, budget, gamma=1)
    program = signals_of(edges)[:, pairs], flow, start, [budget]
    return Question(f"{edges.name}, total", build, program)


def race(question: Question, target: float) -> Row:
    ours, value = timed(lambda: rlx.solve(question.build()).value, repeats=9)
    return against_highs(question.name, ours, value, question.program, target)


def against_highs(work: str, ours: float, value: float, program: tuple, target: float) -> Row:
    """The program has the reward and costs by pair, the flow matrix, the start and the budgets."""
    peers: dict[str, float] = {}
    for name, method in (("HiGHS interior point", "highs-ipm"), ("HiGHS simplex", "highs-ds")):
        cap = min([CAP, *(2 * seconds + 0.2 for seconds in peers.values())])
        for presolve in (True, False):  # Presolving sometimes fails, and that time is not charged.
            seconds, answer = timed(partial(_highs, *program, method, cap, presolve), budget=0.5)
            if answer.status in (SOLVED, OUT_OF_TIME):
                break
        else:
            continue
        if answer.status == OUT_OF_TIME:
            name, seconds = "HiGHS, stopped", max(seconds, *peers.values(), 0)
        else:
            check_agreement(f"{work}, {name}", value, -answer.fun / len(program[2]), 1e-6)
        peers.setdefault(name, seconds)
    return Row.against_best(work, ours, peers, target)


def _highs(signals, flow, start, budgets, method: str, cap: float, presolve: bool):
    """Scaled so that a state has about one visit, which suits HiGHS's absolute tolerances."""
    scale = len(start)
    limits = scale * np.array(budgets), flow, scale * start
    options = {"time_limit": cap, "presolve": presolve}
    return linprog(-signals[0], signals[1:], *limits, method=method, options=options)
