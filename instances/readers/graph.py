"""Models as graphs whose nodes are states and whose edges are transitions."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Unpack

import numpy as np

from rlx.instances.draft import Draft
from rlx.instances.edges import draft_from_edges, with_reward
from rlx.instances.numbering import BATCH
from rlx.instances.question import Question, apply_question
from rlx.instances.readers.tables.headings import folded, roles_of
from rlx.solvers.mdp.dynamics import check_size
from rlx.solvers.problem.model import Model
from rlx.solvers.support.errors import InputError, quoted
from rlx.solvers.support.progress import report

Attributes = dict[Any, Any]
Arc = tuple[Any, Any, Mapping[Any, Any]]
"""A directed edge's source, target and attributes."""

_BOOKKEEPING = ("id", "key")
_DECLARING = "give its node an attribute, such as terminal=True"


def is_graph(candidate: object) -> bool:
    return all(hasattr(candidate, name) for name in ("is_directed", "edges", "graph"))


def from_graph(graph: Any, **question: Unpack[Question]) -> Model:
    """A model from a networkx graph whose nodes are states and whose edges are transitions.

    Edges carry `reward` (0 if absent), `probability` (1) and `action` (the node that the edge
    enters). Any other numeric attribute is a signal. An undirected edge leads both ways. The
    graph's own attributes `gamma` and `start` serve where those keywords of `load` are left out.

    >>> import networkx
    >>> from_graph(networkx.DiGraph([("a", "b", {"reward": 1})]), gamma=0.9).states
    ['a', 'b']
    """
    if not is_graph(graph):
        raise InputError(f"Expected a networkx graph, not {quoted(type(graph).__name__)}.")
    return apply_question(graph_draft(graph), question)


def graph_draft(graph: Any) -> Draft:
    check_size(len(graph), 0)
    defaults = graph.graph.get("edge_default", {})
    draft = arcs_draft(graph.nodes, list(_arcs(graph)), defaults, graph.graph)
    return replace(draft, name="graph")


def arcs_draft(
    nodes: Mapping[Any, Attributes], arcs: Sequence[Arc], defaults: Attributes, settings: Attributes
) -> Draft:
    """The draft of a graph's nodes and arcs.

    `defaults` fill in the attributes that an arc lacks, and `settings` are the graph's own
    attributes.
    """
    names = list(dict.fromkeys([*defaults, *(name for _, _, data in arcs for name in data)]))
    roles = {role: names[at] for role, at in roles_of(list(map(str, names))).items()}

    def column(name: Any, absent: float | None) -> list[Any]:
        report("Reading the graph")
        absent = defaults.get(name, absent)
        return [data.get(name, absent) for _, _, data in arcs]

    action, probability, reward = (
        roles.get(role, role) for role in ("action", "probability", "reward")
    )
    are_rates, step = "rate" in roles and "probability" not in roles, roles.get("step")
    probability = roles["rate"] if are_rates else probability
    others = [it for it in names if it not in (action, probability, reward, step, *_BOOKKEEPING)]
    _check_spelling(names, [data for _, _, data in arcs])
    for node, data in nodes.items():
        if data.get(reward):
            raise InputError(f"Node {quoted(node)} has a reward; put it on the node's edges.")
    signals = {str(name): column(name, 0.0) for name in others}
    left_out = {name: why for name, values in signals.items() if (why := _why_not_numeric(values))}
    signals = {name: values for name, values in signals.items() if name not in left_out}
    sources, targets = [arc[0] for arc in arcs], [arc[1] for arc in arcs]
    if "probability" not in roles:
        _check_weights(sources, signals)
    actions = column(action, None)
    draft = draft_from_edges(
        sources,
        [to if given is None else given for given, to in zip(actions, targets, strict=True)],
        targets,
        column(probability, 1.0),
        with_reward(column(reward, 0.0) if "reward" in roles else None, signals),
        states=list(nodes),
        declared=[node for node, data in nodes.items() if data],
        declaring=_DECLARING,
        are_rates=are_rates,
        step=None if step is None else column(step, None),
    )
    if draft.dynamics.state_count < len(nodes):
        raise InputError("Two nodes have the same label, as 1 and '1' would; rename one.")
    discounts = {"gamma": settings.get("gamma")}
    return replace(draft, left_out=left_out, discounts=discounts, start=settings.get("start"))


def _arcs(graph: Any) -> Iterator[Arc]:
    both_ways = not graph.is_directed()
    for count, (source, target, data) in enumerate(graph.edges(data=True)):
        if count % BATCH == 0:
            report("Reading the graph")
        yield source, target, data
        if both_ways and source != target:
            yield target, source, data


def _check_weights(sources: Sequence[Any], signals: Mapping[str, list[Any]]) -> None:
    """Refuse an attribute `weight` that looks like probabilities.

    It would be read as a signal, and every edge as a deterministic action.
    """
    for name, weights in signals.items():
        if folded(name) == "weight" and all(0 <= each <= 1 for each in weights):
            sums: Counter[Any] = Counter()
            for source, weight in zip(sources, weights, strict=True):
                sums[source] += weight
            whole = all(abs(total - max(1, round(total))) < 0.011 for total in sums.values())
            if whole and min(weights) < 1:
                raise InputError(
                    f"The edges' {quoted(name)} looks like a probability. If it is one, call it "
                    "probability, and name each edge's action; if it is a signal, rename it."
                )


def _check_spelling(names: list[Any], edges: list[Mapping[Any, Any]]) -> None:
    """Refuse two spellings of one attribute, which would go unnoticed since absent means 0."""
    first: dict[str, Any] = {}
    for name in names:
        role = next(iter(roles_of([str(name)])), None)
        if (earlier := first.setdefault(role or folded(str(name)), name)) is not name:
            plainly = folded if role else str.casefold
            alike = plainly(str(earlier)) == plainly(str(name))
            if alike or not any(earlier in data and name in data for data in edges):
                raise InputError(
                    f"Edges have both {quoted(earlier)} and {quoted(name)}; use one of them."
                )


def _why_not_numeric(values: list[Any]) -> str:
    """Why these values cannot be a signal, or "" if all are numbers."""
    odd = {kind for kind in set(map(type, values)) if not issubclass(kind, Real | np.bool_)}
    found = (f"{quoted(value)} is no number" for value in values if type(value) in odd)
    return next(found) if odd else ""
