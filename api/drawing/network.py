"""Lays a model out as a graph: all states of a small model, or the neighbours of one state."""

from typing import NamedTuple

import numpy as np

from rlx.drawing.picture import PolicyPicture
from rlx.drawing.policy import DrawnPolicy
from rlx.solvers.graphs.graph import distinct
from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.cache import per_model

MOST_NODES = 64
"""A larger graph cannot be read, so only a neighbourhood of it is drawn."""
_MOST_RANKED = 200
"""At most this many of a state's predecessors are ranked by their transition probability."""
_MOST_NEIGHBOURS, _MOST_MOVES, _LEAST_CHANCE = 10, 200, 0.02
"""More neighbours or moves, or less likely ones, would hide the rest of a `PolicyGraph`."""
_SPRING_ROUNDS = 300
"""Enough for the spring layout of `MOST_NODES` states to settle."""
_LEAST_PULL = 0.05
"""Added to each transition's probability to give its spring's weight, so that rare ones count."""


class GraphMove(NamedTuple):
    """An arrow between two nodes of a `PolicyGraph`, with its probability under the policy."""

    source: int
    target: int
    chance: float


class PolicyGraph(NamedTuple):
    """A graph for a figure or a report, which can show more than a terminal can."""

    states: list[int]
    """The state of each node."""
    places: Floats
    """Each node's x and y, from 0 to 1, with y downward."""
    moves: list[GraphMove]
    notes: list[str]
    """What is left out."""
    is_whole: bool
    """Whether it has all the states. If not, it has the neighbours of the selected one."""


class Neighbours(NamedTuple):
    """A state's predecessors or successors, the likeliest under the policy first.

    A chance of 0 means that only actions which the policy never takes make that move.
    """

    states: Ints
    chances: Floats
    total: int
    """How many there are, listed or not."""


def graph_of(picture: PolicyPicture) -> PolicyGraph:
    """The whole graph, unless it is too large or the neighbourhood is asked for."""
    places = None if picture.arrangement.kind == "neighbourhood" else places_of(picture.model)
    if places is None:
        return _neighbourhood(picture)
    moves = [
        GraphMove(state, int(target), float(chance))
        for state in np.flatnonzero(~picture.model.dynamics.terminal).tolist()
        for target, chance in zip(*picture.policy.successors(state, picture.step), strict=True)
        if chance > 0
    ]
    notes = []
    if picture.arrangement.kind == "tree":
        notes.append("no arrows back to the root")
        moves = [move for move in moves if move.target > 0]
    moves.sort(key=lambda move: -move.chance)
    kept = [move for move in moves[:_MOST_MOVES] if move.chance >= _LEAST_CHANCE]
    if len(kept) < len(moves):
        notes.append(f"the {len(kept)} likeliest of the policy's {len(moves):,} moves")
    return PolicyGraph(list(range(len(places))), places, kept, notes, is_whole=True)


def _neighbourhood(picture: PolicyPicture) -> PolicyGraph:
    graph = PolicyGraph([picture.state], np.zeros(0), [], [], is_whole=False)
    places = [(0.5, 0.5)]
    for x, side in enumerate(neighbours(picture.policy, picture.state, picture.step)):
        count = min(len(side.states), _MOST_NEIGHBOURS)
        graph.notes.append(f"{count} of {side.total:,} states {'after' if x else 'before'}")
        for row, y in enumerate(np.linspace(0, 1, count) if count != 1 else [0.5]):
            ends = (0, len(places)) if x else (len(places), 0)
            graph.moves.append(GraphMove(*ends, float(side.chances[row])))
            graph.states.append(int(side.states[row]))
            places.append((x, y))
    return graph._replace(places=np.array(places))


def neighbours(policy: DrawnPolicy, state: int, step: int) -> tuple[Neighbours, Neighbours]:
    """The other states that may lead to this one, and all states that it may lead to."""
    count, links = policy.model.dynamics.state_count, links_of(policy.model.dynamics)
    first, last = np.searchsorted(links, [state * count, (state + 1) * count])
    sources = links[first : min(last, first + _MOST_RANKED)] % count
    before = policy.arrivals(sources, state, step) if first < last else (sources, np.ones(0))
    after = policy.successors(state, step)
    return Neighbours(*before, int(last - first)), Neighbours(*after, len(after[0]))


@per_model
def links_of(dynamics: Dynamics) -> Ints:
    """The sorted keys target × state_count + source of all transitions but self-loops."""
    source, target = dynamics.source, dynamics.target
    return distinct((target.astype(np.int64) * dynamics.state_count + source)[source != target])


def places_of(model: Model) -> Floats | None:
    """Each state's x and y, from 0 to 1, with y downward; None if there are too many states."""
    if model.dynamics.state_count > MOST_NODES:
        return None
    if model.layout is not None and model.layout.kind == "tree" and model.layout.width > 1:
        return _tree_places(model.dynamics.state_count, model.layout.width)
    return _spring_places(model.dynamics)


@per_model
def _spring_places(dynamics: Dynamics) -> Floats:
    import networkx as nx

    pull = np.zeros((dynamics.state_count, dynamics.state_count))
    np.maximum.at(pull, (dynamics.source, dynamics.target), dynamics.probability + _LEAST_PULL)
    np.fill_diagonal(pull, 0)
    graph = nx.from_numpy_array(np.maximum(pull, pull.T))
    found = nx.spring_layout(graph, iterations=_SPRING_ROUNDS, seed=0)
    places = np.array([found[state] for state in graph])
    places -= places.mean(axis=0)
    # The long side goes across, with the first state in the top left quarter.
    places = places @ np.linalg.svd(places)[2].T
    places *= np.where(places[0] > 0, -1, 1)
    # Averaging each coordinate with its rank spreads crowded states and pulls outliers in.
    return (_stretched(places) + _stretched(places.argsort(axis=0).argsort(axis=0) * 1.0)) / 2


def _tree_places(count: int, branching: int) -> Floats:
    levels: list[Floats] = []
    while sum(map(len, levels)) < count:
        width = branching ** len(levels)
        levels.append(np.c_[(np.arange(width) + 0.5) / width, np.full(width, len(levels))])
    return _stretched(np.concatenate(levels)[:count])


def _stretched(places: Floats) -> Floats:
    """The places with each coordinate rescaled to span 0 to 1, or 0.5 if it is constant."""
    span = np.ptp(places, axis=0)
    return np.where(span > 0, (places - places.min(axis=0)) / np.where(span > 0, span, 1), 0.5)
