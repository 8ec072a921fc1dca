"""The shape of a graph, which decides how its equations are best solved."""

import numpy as np

from rlx.solvers.graphs.graph import PLANNING, Graph
from rlx.solvers.graphs.reach import UNREACHED, Arcs
from rlx.solvers.support.arrays import Bools, Ints
from rlx.solvers.support.progress import report


def components(graph: Graph) -> Ints:
    """The number of each state's connected component, in a graph with arcs both ways."""
    root = np.arange(graph.size)
    high, low = graph.tail, graph.head
    while len(apart := np.flatnonzero(high > low)):
        report(PLANNING)
        high, low = high[apart], low[apart]
        np.minimum.at(root, high, low)
        while not np.array_equal(root, higher := root[root]):
            root = higher
        high, low = root[high], root[low]
        high, low = np.maximum(high, low), np.minimum(high, low)
    number: Ints = np.cumsum(root == np.arange(graph.size)) - 1
    return number.take(root)


def best_of_each(part: Ints, score: Ints) -> Ints:
    """For each part, the index of its member with the highest score. Scores must be ≥ 0."""
    shift = len(part).bit_length()
    best = np.zeros(part.max() + 1, dtype=np.intp)
    np.maximum.at(best, part, (score << shift) | np.arange(len(part)))
    return best & ((1 << shift) - 1)


def farthest(graph: Graph, part: Ints, distance: Ints) -> Ints:
    """Each part's most distant state. Ties go to the fewest arcs, as in a grid's corner."""
    return best_of_each(part, (distance << 8) + 255 - np.minimum(graph.out_degree, 255))


def hubs(graph: Graph) -> Bools:
    """The few states with far more arcs than usual, such as one that every reset leads to."""
    degree = graph.in_degree + graph.out_degree
    many: Bools = degree > 3 * np.median(degree) + 8
    few = np.count_nonzero(many) <= 3 * graph.size**0.5
    return many if few else degree > 10 * float(np.sqrt(graph.size))


def expands(graph: Graph) -> bool:
    """Whether neighbourhoods grow too fast for small separators to exist, as in random graphs."""
    ordinary = graph.among(~hubs(graph))
    if not ordinary.size:
        return True
    # A level of a plane grid has about √size states.
    widest = 6 * graph.size**0.5 + 50
    ordinary_arcs = Arcs(ordinary.size, ordinary.tail, ordinary.head)
    distance = ordinary_arcs.distances(np.array([ordinary.out_degree.argmax()]), widest=widest)
    return bool(np.bincount(distance[distance != UNREACHED]).max() > widest)


def checkerboard(graph: Graph) -> Ints:
    """A colour, 0 or 1, for each state, differing across every arc between non-hubs if possible."""
    ordinary = ~hubs(graph)
    rest = graph.among(ordinary).undirected()
    part = components(rest)
    colour = np.ones(graph.size, dtype=np.intp)
    colour[ordinary] = (
        Arcs(rest.size, rest.tail, rest.head).distances(farthest(rest, part, 0 * part)) % 2
    )
    return colour
