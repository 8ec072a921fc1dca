"""The graph of a model's moves, which holds every arc of every policy's matrix."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rlx.solvers.support.arrays import Bools, Ints
from rlx.solvers.support.progress import report

PLANNING = "Planning policy evaluation"
EVALUATING = "Evaluating the policy"
"""What progress reports call the work on graphs and on linear equations."""


@dataclass(frozen=True, eq=False)
class Graph:
    """Distinct arcs between distinct states, sorted by tail.

    A matrix I − γP on the graph is given by its *entries*: first each row's sum, which is the
    state's *leak* or chance of stopping, and then −γP for each arc. The diagonal is never given,
    since it follows from the entries, whereas a small leak could not be recovered from it.
    """

    size: int
    tail: Ints
    head: Ints

    @classmethod
    def merging(cls, size: int, tail: Ints, head: Ints) -> tuple["Graph", Ints]:
        """The graph of moves that may repeat or be self-loops, and each move's entry index."""
        moving = np.flatnonzero(tail != head)
        shift = size.bit_length()
        keys = (tail[moving] << shift) | head[moving]
        # Moves arrive in long sorted runs, which the stable sort merges in linear time.
        order = np.argsort(keys, kind="stable")
        report(PLANNING)
        keys = keys[order]
        fresh = np.diff(keys, prepend=-1) != 0
        entry = tail.copy()
        entry[moving[order]] = np.cumsum(fresh) + (size - 1)
        keys = keys[fresh]
        return cls(size, keys >> shift, keys & ((1 << shift) - 1)), entry

    @property
    def entry_count(self) -> int:
        return self.size + len(self.tail)

    @cached_property
    def out_degree(self) -> Ints:
        return np.bincount(self.tail, minlength=self.size)

    @cached_property
    def in_degree(self) -> Ints:
        return np.bincount(self.head, minlength=self.size)

    def ends(self) -> tuple[Ints, Ints]:
        """The row and the column of each entry."""
        states = np.arange(self.size)
        return np.concatenate((states, self.tail)), np.concatenate((states, self.head))

    def among(self, kept: Bools) -> "Graph":
        """The subgraph on some states, renumbered."""
        if kept.all():
            return self
        number = np.cumsum(kept) - 1
        arcs = np.flatnonzero(kept[self.tail] & kept[self.head])
        return Graph(int(number[-1]) + 1, number[self.tail[arcs]], number[self.head[arcs]])

    def undirected(self) -> "Graph":
        """The graph with each arc's reverse added."""
        keys = distinct(np.r_[self.tail * self.size + self.head, self.head * self.size + self.tail])
        report(PLANNING)
        return Graph(self.size, *np.divmod(keys, self.size))

    def independent_set(self, candidates: Bools, cost: Ints) -> Bools:
        """A maximal set of candidates with no arc between them, cheap ones first."""
        rank = (cost << 32) | scrambled(self.size)
        chosen = np.zeros(self.size, dtype=bool)
        undecided, tail, head = candidates.copy(), self.tail, self.head
        while undecided.any():
            report(PLANNING)
            contested = np.flatnonzero(undecided[tail] & undecided[head])
            tail, head = tail[contested], head[contested]
            winners = undecided.copy()
            winners[np.where(rank[tail] > rank[head], tail, head)] = False
            chosen |= winners
            undecided &= ~winners
            undecided[head[winners[tail]]] = False
            undecided[tail[winners[head]]] = False
        return chosen


def scrambled(count: int) -> Ints:
    """Distinct numbers below 2³² that look random, and are the same on every machine."""
    mixed = np.arange(1, count + 1, dtype=np.uint32) * np.uint32(0x9E3779B1)
    mixed ^= mixed >> 15
    mixed *= np.uint32(0x85EBCA77)
    return (mixed ^ (mixed >> 13)).astype(np.intp)


def distinct(keys: Ints) -> Ints:
    """The sorted distinct values of non-negative keys. `np.unique` is slower where it hashes."""
    keys = np.sort(keys)
    fresh: Bools = np.diff(keys, prepend=-1) != 0
    return keys[fresh]


def offsets(sizes: Ints) -> Ints:
    """The start of each run, when runs of these sizes are laid end to end."""
    return np.cumsum(sizes) - sizes


def stable_order(labels: Ints) -> Ints:
    """The stable argsort of non-negative labels, by a plain sort, which is several times faster."""
    shift = len(labels).bit_length()
    return np.sort((labels << shift) | np.arange(len(labels))) & ((1 << shift) - 1)


def places(labels: Ints) -> Ints:
    """For each item, how many before it have the same label."""
    order = stable_order(labels)
    report(PLANNING)
    sizes = np.bincount(labels)
    place = np.empty_like(order)
    place[order] = np.arange(len(labels)) - offsets(sizes).repeat(sizes)
    return place
