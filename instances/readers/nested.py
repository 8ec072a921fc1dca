"""Tables P[state][action] that list (probability, next state, reward, terminated)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from rlx.instances.assembly import Edges, assemble
from rlx.instances.draft import END, Draft
from rlx.instances.edges import with_reward
from rlx.instances.numbering import label_column, numbered
from rlx.instances.quantities import as_numbers
from rlx.instances.starts import Start, distribution
from rlx.solvers.mdp.dynamics import MOST_TRANSITIONS, check_size
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.errors import InputError


@dataclass(frozen=True, eq=False)
class NestedTable:
    """The table, with one entry for each transition."""

    states: Labels
    actions: Labels
    state: Ints
    action: Ints
    target: Ints
    probability: Floats
    reward: Floats
    terminated: Bools
    listed: Ints
    """The states that the table has an entry for."""


def is_nested(given: Any) -> bool:
    """Whether it looks like P[state][action], a list of outcomes with three or four items each."""
    level = [given]
    for _ in range(3):
        inner = (it for each in level if isinstance(each, _CONTAINERS) for _, it in _items(each))
        level = list(islice(inner, 100))
    return bool(level) and all(isinstance(it, tuple | list) and len(it) in (3, 4) for it in level)


def nested_draft(
    table: Any,
    start: Start | None,
    signals: Callable[[NestedTable], Mapping[str, Floats]] = lambda _: {},
) -> Draft:
    """The draft of a table P[state][action], with any further `signals` by transition.

    Which states are terminal depends on where episodes start.
    """
    steps = _flattened(table)
    states = steps.states
    final = _final_states(steps, distribution(states, "uniform" if start is None else start))
    # A state that episodes also pass through cannot be terminal. Transitions that end an episode
    # there lead to an added terminal state instead.
    target = np.where(steps.terminated & ~final[steps.target], len(states), steps.target)
    kept = ~final[steps.state]
    if (target[kept] == len(states)).any():
        end = states.values[-1:] + 1 if states.values.dtype.kind == "i" else Labels.of(END).values
        states = Labels(np.append(states.values, end))
    edges = Edges(
        states,
        steps.actions,
        steps.state[kept],
        steps.action[kept],
        target[kept],
        steps.probability[kept],
        {name: it[kept] for name, it in with_reward(steps.reward, signals(steps)).items()},
    )
    declared = [END, *states.texts()[np.append(steps.listed, np.flatnonzero(final))].tolist()]
    return replace(assemble(edges, declared, "give it an entry in the table"), start=start)


_CONTAINERS = (Mapping, list, tuple)


def _items(table: Any) -> Any:
    return table.items() if isinstance(table, Mapping) else enumerate(table)


def _flattened(table: Any) -> NestedTable:
    try:
        every = (
            (state, action, tuple(to) if isinstance(to, list) else to, chance, reward, any(ends))
            for state, choices in _items(table)
            for action, outcomes in _items(choices)
            for chance, to, reward, *ends in outcomes
        )
        rows = list(islice(every, MOST_TRANSITIONS + 1))
        state, action, target, chance, reward, ended = zip(*rows, strict=True)
    except (TypeError, ValueError):
        raise InputError(
            "Its table P[state][action] must list (probability, next state, reward, terminated)."
        ) from None
    check_size(0, len(rows))
    keys = [key for key, _ in _items(table)]
    states, (origin, successor, listed) = numbered(
        *(label_column("P", each) for each in (state, target, keys))
    )
    actions, (taken,) = numbered(label_column("P", action))
    numbers = as_numbers("The probabilities", chance), as_numbers("The rewards", reward)
    if any(each.ndim > 1 for each in numbers):
        raise InputError("Each probability and reward in its table P must be one number.")
    return NestedTable(states, actions, origin, taken, successor, *numbers, np.array(ended), listed)


def _final_states(steps: NestedTable, start: Floats) -> Bools:
    """The states in which episodes from this start end, and never go on."""
    import networkx

    possible = steps.probability > 0
    going = possible & ~steps.terminated
    visited = start > 0
    if not visited.all():
        graph = networkx.DiGraph(
            zip(steps.state[going].tolist(), steps.target[going].tolist(), strict=True)
        )
        firsts = np.flatnonzero(start).tolist()
        graph.add_nodes_from(firsts)
        for layer in networkx.bfs_layers(graph, firsts):
            visited[layer] = True
    final, active = np.zeros((2, len(start)), dtype=bool)
    final[steps.target[possible & steps.terminated]] = True
    # A state is inactive if its transitions are all terminating self-loops with the reward 0.
    active[
        steps.state[possible & (going | (steps.reward != 0) | (steps.target != steps.state))]
    ] = True
    return final & ~(visited & active)
