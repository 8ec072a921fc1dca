"""Nested dissection (George 1973): cut the graph with small separators, and the parts again.

All parts of one depth are cut at once. A separator is a level of a breadth-first search, and
since levels separate any subgraph too, each part takes the best level of several searches.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rlx.solvers.graphs.graph import PLANNING, Graph, distinct, offsets
from rlx.solvers.graphs.reach import Arcs
from rlx.solvers.graphs.search import best_of_each, components, farthest, hubs
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.progress import report

BLOCK = 256
"""Pivots in a front of a graph that cannot be cut: enough for BLAS to run at full speed."""
_WIDEST_BAND, _MOST_HUBS = 48, 16
"""With a wider band or more hubs, it pays to search for separators instead."""
_LEAF, _SMALL_GRAPH_LEAF, _SMALL_GRAPH = 18, 32, 2000
"""Parts of up to `_LEAF` states are not cut. A small graph has larger leaves, and so fewer tiers,
since NumPy's overhead counts for more there.
"""
_LEAST_BLOCK = 6
"""Smaller blocks of a band would cost more in calls than they save in arithmetic."""


@dataclass(frozen=True)
class Tier:
    """The parts at one depth of the dissection.

    A part's *pivots* are the states that it eliminates. Once the deeper tiers are gone, they touch
    only each other and the part's *border*, which lies in shallower tiers.
    """

    parent: Ints
    """For each part, the part of the tier above that it came from."""
    pivots: Ints
    pivot_part: Ints
    border: Ints
    border_part: Ints

    def shapes(self) -> tuple[Ints, Ints]:
        """How many pivots each part has, and how long a border."""
        count = len(self.parent)
        return np.bincount(self.pivot_part), np.bincount(self.border_part, minlength=count)


def dissect(graph: Graph) -> Iterator[Tier]:
    """The tiers of the graph's dissection, from the top down. Any hubs form the first."""
    whole = graph.undirected()
    nothing = np.empty(0, dtype=np.intp)
    left, above = ~hubs(graph), np.zeros(graph.size, dtype=np.intp)
    if not left.all():
        top = np.flatnonzero(~left)
        yield Tier(above[:1].copy(), top, 0 * top, nothing, nothing)
    states, rest = np.flatnonzero(left), whole.among(left)
    leaf = _SMALL_GRAPH_LEAF if graph.size < _SMALL_GRAPH else _LEAF
    searches: list[Ints] = []
    while len(states):
        report(PLANNING)
        part = components(rest)
        cut, good = _separators(part, searches, leaf)
        if not good:
            searches = searches[:3] + _searches(rest, part, 1 if searches else 3)
            cut, _ = _separators(part, searches, leaf)
        parent = above[states[best_of_each(part, 0 * part)]]
        above[states] = part
        crossing = np.flatnonzero(left[whole.tail] & ~left[whole.head])
        borders = distinct(above[whole.tail[crossing]] * graph.size + whole.head[crossing])
        yield Tier(parent, states[cut], part[cut], borders % graph.size, borders // graph.size)
        left[states[cut]] = False
        states, rest = states[~cut], rest.among(~cut)
        searches = [distance[~cut] for distance in searches]


def blocks(size: int) -> list[Tier]:
    """Tiers that treat the matrix as dense, and factorise it a block at a time."""
    return [
        Tier(np.zeros(1, dtype=np.intp), pivots, 0 * pivots, border, 0 * border)
        for pivots in np.array_split(np.arange(size), -(-size // BLOCK))
        for border in [np.arange(pivots[0])]
    ]


class Band(NamedTuple):
    """Every arc joins states whose numbers differ by at most `width`, or enters one of `hubs`.

    Queues, stocks and wear give such graphs, and their separators need no search.
    """

    size: int
    width: int
    hubs: Ints

    @classmethod
    def of(cls, size: int, tail: Ints, head: Ints) -> "Band | None":
        """The band of some arcs, unless it is too wide to be worth using."""
        longest = np.zeros(size, dtype=np.intp)
        np.maximum.at(longest, head, np.abs(tail - head))
        if np.count_nonzero(longest > _WIDEST_BAND) > _MOST_HUBS:
            return None
        order = np.argsort(-longest, kind="stable")[: _MOST_HUBS + 1]
        count = int((longest[order] + np.arange(len(order))).argmin())
        return cls(size, max(1, int(longest[order[count]])), np.sort(order[:count]))

    def tiers(self) -> Iterator[Tier]:
        """Block cyclic reduction, from the top down. Every second block goes at each depth."""
        states, width = np.delete(np.arange(self.size), self.hubs), max(self.width, _LEAST_BLOCK)
        count, hubs, none = -(-len(states) // width), self.hubs, self.hubs[:0]
        if len(hubs):
            yield Tier(np.zeros(1, dtype=np.intp), hubs, 0 * hubs, none, none)

        def members(blocks: Ints) -> tuple[Ints, Ints]:
            """The states of each row of block numbers, and the row that each belongs to."""
            places = (blocks[..., None] * width + np.arange(width)).reshape(len(blocks), -1)
            exists = (places >= 0) & (places < len(states))
            return states[places[exists]], np.nonzero(exists)[0]

        for depth in reversed(range(count.bit_length())):
            gap = 1 << depth
            pivots = np.arange(gap - 1, count, 2 * gap)
            border, part = members(np.column_stack([pivots - gap, pivots + gap]))
            border = np.concatenate([border, np.tile(hubs, len(pivots))])
            part = np.concatenate([part, np.arange(len(pivots)).repeat(len(hubs))])
            parents = len(range(2 * gap - 1, count, 4 * gap))
            parent = np.minimum(np.arange(len(pivots)) // 2, max(parents - 1, 0))
            yield Tier(parent, *members(pivots[:, None]), border, part)


def _searches(graph: Graph, part: Ints, count: int) -> list[Ints]:
    """Distances within each part from `count` states, each far from those before."""
    search = Arcs(graph.size, graph.tail, graph.head)
    found = [search.distances(farthest(graph, part, 0 * part))]
    while len(found) <= count:
        nearest = np.min(found[1:] or found, axis=0)
        found.append(search.distances(farthest(graph, part, nearest)))
    return found[1:]


def _separators(part: Ints, searches: list[Ints], leaf: int) -> tuple[Bools, bool]:
    """Marks the states of each part's best separator, or the whole part if it is not to be cut.

    Also returns whether most of the separators are as good as those of a plane grid.
    """
    sizes = np.bincount(part)
    cut = np.ones(len(part), dtype=bool)
    best = np.where(sizes <= leaf, np.inf, 0)
    for distance in searches:
        report(PLANNING)
        merit, level = _best_levels(part, sizes, distance)
        cut = np.where((merit > best)[part], level, cut)
        best = np.maximum(best, merit)
    # A square grid's best level separates √size/2 states for each of its own.
    poor = best <= np.maximum(0, 0.42 * np.sqrt(sizes) - 1.5)
    return cut, bool(best.all() and sizes[poor].sum() < len(part) / 5)


def _best_levels(part: Ints, sizes: Ints, distance: Ints) -> tuple[Floats, Bools]:
    """Finds in each part the level with the best ratio of states cut off to states in the level.

    Returns that ratio for each part, and a mask of the states in those levels.
    """
    low, high = np.full(len(sizes), distance.max()), np.zeros_like(sizes)
    np.minimum.at(low, part, distance)
    np.maximum.at(high, part, distance)
    spans = high - low + 1
    level = (offsets(spans) - low)[part] + distance
    width = np.bincount(level)
    owner = np.arange(len(sizes)).repeat(spans)
    before = offsets(width) - offsets(sizes)[owner]
    separated = np.minimum(before, sizes[owner] - before - width)
    merit = (separated << 16) // (width + 1)
    best = best_of_each(owner, merit)
    return merit[best] / 2**16, level == best[part]
