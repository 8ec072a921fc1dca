"""Reachability and closed classes, which a graph decides without any arithmetic."""

from collections.abc import Iterator

import numpy as np

from rlx.solvers.graphs.graph import PLANNING, distinct
from rlx.solvers.support.arrays import Bools, Ints, ranges
from rlx.solvers.support.progress import report

UNREACHED = -1

_THIN = 24
"""A level of fewer nodes is quicker to follow in plain Python than by NumPy's calls."""
_THIN_LEVELS_BETWEEN_REPORTS = 100_000


class Arcs:
    """Arcs between `size` nodes, in any order, indexed for breadth-first search.

    Arcs may repeat, unless `distances` is called with `needed`.
    """

    def __init__(self, size: int, tail: Ints, head: Ints) -> None:
        self.size = size
        if not (tail[1:] >= tail[:-1]).all():
            shift = size.bit_length()
            keys = distinct((tail << shift) | head)
            tail, head = keys >> shift, keys & ((1 << shift) - 1)
        self._degree, self._head = np.bincount(tail, minlength=size), head
        self._first = np.concatenate(([0], np.cumsum(self._degree)))

    def reached(self, seeds: Bools) -> Bools:
        """The nodes to which some path leads from a seed, the seeds included."""
        return np.asarray(self.distances(np.flatnonzero(seeds)) != UNREACHED)

    def distances(
        self, seeds: Ints, needed: Ints | None = None, widest: float = np.inf, most: float = np.inf
    ) -> Ints:
        """The level at which a search from the seeds reaches each node.

        A node is reached once `needed` arcs have come to it, by default one. The search stops
        after a level that is wider than `widest`, or that brings the nodes reached to `most`.
        """
        distance = np.full(self.size, UNREACHED)
        waiting = np.ones(self.size, dtype=np.intp) if needed is None else needed.copy()
        level, depth = seeds, 0
        distance[level], waiting[level] = depth, 0
        while 0 < len(level) <= widest and most > 0:
            if depth % 100 == 0 or len(level) > 5000:
                report(PLANNING)
            if len(level) < _THIN and self._degree[level].sum() < _THIN**2:
                level, depth, most = self._follow_thin(
                    level.tolist(), depth, distance, waiting, most
                )
                continue
            found = self._head[ranges(self._first[level], self._degree[level])]
            if needed is None:
                found = found[distance[found] == UNREACHED]
                waiting[found] = 0
            else:
                np.subtract.at(waiting, found, 1)
                found = found[(waiting[found] <= 0) & (distance[found] == UNREACHED)]
            # Of the numbers written for one node only one survives, which removes repeats.
            distance[found] = positions = np.arange(len(found))
            level, depth = found[distance[found] == positions], depth + 1
            distance[level], most = depth, most - len(level)
        return distance

    def _follow_thin(
        self, level: list[int], depth: int, distance: Ints, waiting: Ints, most: float
    ) -> tuple[Ints, int, float]:
        """Continues the search in plain Python while levels stay thin, until a report is due."""
        first, head, levels, counts = self._first.data, self._head.data, distance.data, waiting.data
        for _ in range(_THIN_LEVELS_BETWEEN_REPORTS):
            found, depth = [], depth + 1
            for node in level:
                for successor in head[first[node] : first[node + 1]]:
                    counts[successor] -= 1
                    if counts[successor] == 0:
                        levels[successor] = depth
                        found.append(successor)
            level, most = found, most - len(found)
            if not 0 < len(level) < _THIN or most <= 0:
                break
        return np.array(level, dtype=np.intp), depth, most

    def leaving(self, node: int) -> Iterator[int]:
        return iter(self._head.data[self._first[node] : self._first[node + 1]])


def closed_classes(size: int, tail: Ints, head: Ints, among: Bools | None = None) -> Ints:
    """For each node the number of its closed class, or −1 if it is transient.

    A closed class is a set of nodes that all lead to each other, and to nothing else. Nodes outside
    `among` count as transient. No arc may lead out of `among`.
    """
    label = np.full(size, -1)
    absorbing = np.bincount(tail[tail != head], minlength=size) == 0
    outside = np.zeros(size, dtype=bool) if among is None else ~among
    absorbing &= ~outside
    label[absorbing] = np.arange(count := np.count_nonzero(absorbing))
    backward = Arcs(size, head, tail)
    settled = backward.reached(absorbing) | outside
    if settled.all():
        return label
    arcs, known = Arcs(size, tail, head), bytearray(settled.tobytes())
    # Most often one class is left, and what leads to it then needs no search of its own.
    label[_first_component(arcs, int(settled.argmin()), known)], count = count, count + 1
    settled |= backward.reached(label >= 0)
    known[:] = settled.tobytes()
    for done, node in enumerate(np.flatnonzero(~settled).tolist()):
        if done % 20_000 == 0:
            report(PLANNING)
        if not known[node] and (members := _first_component(arcs, node, known)):
            label[members], count = count, count + 1
    return label


def _first_component(arcs: Arcs, root: int, known: bytearray) -> list[int]:
    """The closed class that a depth-first search finds, or [] if it first meets a `known` node.

    The first strong component that Tarjan's algorithm completes has no way out. Every node visited
    leads to that component or to the known node, so all of them are marked as known.
    """
    order, path, lowest = {root: 0}, [(root, arcs.leaving(root))], [0]
    members: list[int] = []
    while not members:
        here, successors = path[-1]
        for successor in successors:
            if (place := order.get(successor)) is None:
                break
            if place < lowest[-1]:
                lowest[-1] = place
        else:
            path.pop()
            if (low := lowest.pop()) == order[here]:
                members = list(order)[low:]
            elif low < lowest[-1]:
                lowest[-1] = low
            continue
        if known[successor]:
            break
        lowest.append(len(order))
        order[successor] = len(order)
        path.append((successor, arcs.leaving(successor)))
    for node in order:
        known[node] = 1
    return members
