"""Searching a tree's last layer for the one leaf that pays."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rlx.solvers.support.arrays import Bools, Floats, Ints

NO_ANSWER = -1


class TreeAccess(Protocol):
    """A generative model of the tree in which action a at node n leads to node An + a + 1."""

    runs: int
    actions: int
    horizon: int

    def query(self, layer: int, states: Ints, actions: Ints) -> tuple[Floats, Ints]:
        """The rewards and next states, (runs, queries)."""


@dataclass(frozen=True, eq=False)
class Search:
    """The queries of a search for the one index that pays."""

    tried: Ints
    """The index that each query tried, (runs, queries)."""
    hits: Bools
    """Whether it paid, in the same shape."""
    guesses: bool
    """Whether a search without a hit answers with the next index."""

    @property
    def first_hit(self) -> Ints:
        """The number of misses before each run's first hit, or of all its queries if none hit."""
        return np.asarray(np.pad(self.hits, ((0, 0), (0, 1)), constant_values=True).argmax(axis=1))

    def answers(self, budgets: Ints) -> Ints:
        """The answer after each number of queries, (runs, budgets)."""
        first = self.first_hit[:, None]
        found = np.take_along_axis(np.pad(self.tried, ((0, 0), (0, 1))), first, axis=1)
        return np.where(first < budgets, found, budgets if self.guesses else NO_ANSWER)


def query_leaves(oracle: TreeAccess, leaves: Ints) -> Bools:
    """Query the step into each leaf. A hit is a reward of 1 or more."""
    layer = oracle.horizon - 1
    first_parent = (oracle.actions**layer - 1) // (oracle.actions - 1)
    parents, actions = np.divmod(leaves, oracle.actions)
    return oracle.query(layer, first_parent + parents, actions)[0] >= 1


def sweep(oracle: TreeAccess, budget: int, random: np.random.Generator) -> Search:
    """Query the leaves from left to right. Without a hit, guess the next leaf."""
    tried = np.broadcast_to(np.arange(budget), (oracle.runs, budget))
    return Search(tried, query_leaves(oracle, tried), guesses=True)


def at_random(oracle: TreeAccess, budget: int, random: np.random.Generator) -> Search:
    """Query leaves uniformly with replacement. Without a hit, give no answer."""
    tried = random.integers(oracle.actions**oracle.horizon, size=(oracle.runs, budget))
    return Search(tried, query_leaves(oracle, tried), guesses=False)


LEARNERS = {"sweep": sweep, "random": at_random}


def ceiling(leaves: int, budget: int) -> float:
    """The best success of any learner over a uniform hidden leaf; `sweep` attains it."""
    return min(1.0, (budget + 1) / leaves)


def random_success(leaves: int, budget: int) -> float:
    """The chance that `at_random` finds the leaf."""
    return 1 - (1 - 1 / leaves) ** budget


def queries_for_90(leaves: int) -> int:
    """The least budget at which the ceiling reaches 90%."""
    return -(-9 * leaves // 10) - 1
