"""Converts a model to and from the form in which a saved exploration holds it, without loss."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rlx.solvers.criteria import criterion_of
from rlx.solvers.mdp.dynamics import EVERY_STEP, Dynamics, check_size
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.problem.branches import Branches
from rlx.solvers.problem.constraint import Constraint
from rlx.solvers.problem.layout import Coordinate, Layout, Map, Move
from rlx.solvers.problem.log import Log
from rlx.solvers.problem.model import Model, Objective
from rlx.solvers.problem.timing import StepAmounts, Timing
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.segments import Segments

_LARGEST_INDEX = np.iinfo(np.intp).max
"""Steps and counts have no smaller limit: a model may have rows beyond its horizon."""


def stored(model: Model) -> dict[str, Any]:
    """The model as a document of JSON's types and numeric arrays."""
    dynamics = model.dynamics
    return {
        "name": model.name,
        "criterion": model.criterion.options,
        "objective": model.objective,
        "start": model.start,
        "start_name": model.start_name,
        "reward": model.reward,
        "signals": [[name, values] for name, values in model.signals.items()],
        "constraints": [[each.signal, each.sense, each.budget] for each in model.constraints],
        "layout": model.layout and _stored_layout(model.layout),
        "groups": [[name, states] for name, states in model.groups.items()],
        "until": model.until,
        "branches": model.branches and _stored_branches(model.all_branches()),
        "suggested_tau": model.suggested_tau,
        "is_built_in": model.is_built_in,
        "timing": _stored_timing(model.timing),
        "log": model.log and _stored_log(model.log),
        "step": dynamics.step,
        "states": _stored_labels(dynamics.state_labels),
        "actions": _stored_labels(dynamics.action_labels),
        "pairs_per_state": dynamics.pairs.sizes,
        "action": dynamics.action,
        "edges_per_pair": dynamics.edges.sizes,
        "target": dynamics.target,
        "probability": dynamics.probability,
        "terminal": dynamics.terminal,
    }


def restored(fields: Mapping[str, Any]) -> Model:
    """The inverse of `stored`; it raises ValueError, KeyError or TypeError on anything else."""
    states, actions = _labels(fields["states"]), _labels(fields["actions"])
    check_size(len(states), len(fields["target"]))
    beyond_edges, step = len(fields["target"]) + 1, fields["step"]
    pairs = Segments(_indices(fields["pairs_per_state"], len(states), 1, beyond_edges))
    edges = Segments(_indices(fields["edges_per_pair"], pairs.total, 1, beyond_edges))
    dynamics = Dynamics(
        states,
        actions,
        pairs,
        _indices(fields["action"], pairs.total, 0, len(actions)),
        edges,
        _indices(fields["target"], edges.total, 0, len(states)),
        numbers(fields["probability"], edges.total),
        np.asarray(fields["terminal"], dtype=bool).reshape(len(states)),
        None if step is None else _indices(step, pairs.total, EVERY_STEP, _LARGEST_INDEX),
    )
    start = numbers(fields["start"], len(states))
    sums = np.append(edges.sum(dynamics.probability), start.sum())
    if min(dynamics.probability.min(), start.min()) < 0 or abs(sums - 1).max() > 1e-9:
        raise ValueError("probabilities do not sum to 1")
    if (criterion := criterion_of(fields["criterion"])) is None:
        raise ValueError("it has no criterion")
    return Model(
        dynamics,
        numbers(fields["reward"], pairs.total),
        criterion,
        start,
        str(fields["start_name"]),
        {str(name): numbers(values, pairs.total) for name, values in fields["signals"]},
        tuple(
            Constraint.parse(f"{name}{sense}{at!r}") for name, sense, at in fields["constraints"]
        ),
        Objective(str(fields["objective"][0]), -1.0 if fields["objective"][1] < 0 else 1.0),
        str(fields["name"]),
        fields["layout"] and _layout(len(states), *fields["layout"]),
        fields["suggested_tau"] and float(fields["suggested_tau"]),
        is_built_in=bool(fields["is_built_in"]),
        timing=_timing(dynamics, *fields["timing"]),
        log=fields["log"] and _log(dynamics, *fields["log"]),
        groups={
            str(name): _indices(members, len(members), 0, len(states))
            for name, members in fields["groups"]
        },
        until=tuple(map(str, fields["until"])),
        branches=_branches(dynamics, *fields["branches"]) if fields["branches"] else None,
    )


def numbers(values: Any, count: int) -> Floats:
    """`values` as finite floats of shape (count,), or a ValueError."""
    array = np.asarray(values, dtype=float).reshape(count)
    if not np.isfinite(array).all():
        raise ValueError("a number is not finite")
    return array


def _indices(values: Any, count: int, low: int, end: int) -> Ints:
    """`values` as integers of shape (count,) with low ≤ value < end, or a ValueError."""
    array = np.asarray(values, dtype=np.intp).reshape(count)
    if count and (array.min() < low or array.max() >= end):
        raise ValueError("an index is out of range")
    return array


def _stored_labels(labels: Labels) -> Any:
    return labels.values if labels.values.dtype.kind in "iu" else list(labels)


def _labels(values: Any) -> Labels:
    return Labels(values.ravel()) if isinstance(values, np.ndarray) else Labels.of(*values)


def _stored_branches(it: Branches) -> list[Any]:
    return [it.of_pair.sizes, it.target, it.probability, list(it.signals.items())]


def _branches(dynamics: Dynamics, sizes: Any, target: Any, chances: Any, signals: Any) -> Branches:
    of_pair = Segments(_indices(sizes, dynamics.pair_count, 1, len(target) + 1))
    return Branches(
        dynamics.pairs.owner,
        of_pair,
        _indices(target, of_pair.total, 0, dynamics.state_count),
        numbers(chances, of_pair.total),
        {str(name): numbers(values, of_pair.total) for name, values in signals},
    )


def _stored_timing(it: Timing) -> list[Any]:
    by_name = (it.flows, it.step_signals, it.terminal_values)
    return [it.kind, *(list(each.items()) for each in by_name), it.objective_values]


def _timing(
    dynamics: Dynamics, kind: Any, flows: Any, by_step: Any, terminal: Any, of_objective: Any = None
) -> Timing:
    if kind not in ("steps", "durations", "rates"):
        raise ValueError("its kind of time is unknown")
    return Timing(
        kind,
        {str(name): numbers(values, dynamics.pair_count) for name, values in flows},
        {
            str(name): StepAmounts(
                _indices(step, len(step), 0, _LARGEST_INDEX),
                _indices(state, len(step), 0, dynamics.state_count),
                _indices(action, len(step), 0, len(dynamics.action_labels)),
                numbers(amount, len(step)),
            )
            for name, (step, state, action, amount) in by_step
        },
        {str(name): numbers(values, dynamics.state_count) for name, values in terminal},
        None if of_objective is None else numbers(of_objective, dynamics.state_count),
    )


def _stored_log(it: Log) -> list[Any]:
    return [it.state, it.action, it.target, list(it.signals.items()), it.episode, it.count]


def _log(
    dynamics: Dynamics, state: Any, action: Any, target: Any, signals: Any, episode: Any, count: Any
) -> Log:
    records = len(state)
    return Log(
        _indices(state, records, 0, dynamics.state_count),
        _indices(action, records, 0, len(dynamics.action_labels)),
        _indices(target, records, 0, dynamics.state_count),
        {str(name): numbers(values, records) for name, values in signals},
        None if episode is None else _indices(episode, records, 0, records),
        None if count is None else _indices(count, records, 0, _LARGEST_INDEX),
    )


def _stored_layout(layout: Layout) -> list[Any]:
    if (it := layout.map) is None:
        return [layout.kind, layout.width]
    legend, moves, coordinates = (
        list(each.items()) for each in (it.legend, it.moves, it.coordinates)
    )
    return [layout.kind, layout.width, [it.tiles, legend, it.cell, moves, it.walls, coordinates]]


def _layout(state_count: int, kind: Any, width: Any, parts: Any = None) -> Layout:
    if kind != "map":
        return Layout(kind, max(1, int(width)))
    rows, legend, cell, moves, walls, coordinates = parts
    tiles = tuple(map(str, rows))
    if len(set(map(len, tiles))) != 1:
        raise ValueError("its map is no rectangle")
    cell_count = len(tiles) * len(tiles[0])
    places = Map(
        tiles,
        {str(letter): str(meaning) for letter, meaning in legend},
        _indices(cell, state_count, -1, cell_count),
        {str(label): Move(*map(str, move)) for label, move in moves},
        tuple(_indices(walls, len(walls), 0, cell_count).tolist()),
        {
            str(name): Coordinate(
                tuple(map(str, names)), _indices(values, state_count, -1, len(names))
            )
            for name, (names, values) in coordinates
        },
    )
    return Layout(kind, map=places)
