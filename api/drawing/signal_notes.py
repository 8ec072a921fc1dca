"""Says in a few words where each reward and cost is paid, for the key of a drawing."""

import numpy as np

from rlx.drawing.marks import marks_of
from rlx.drawing.shading import amount_text
from rlx.drawing.signals import is_flow, pattern_of, signal_at
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Ints
from rlx.solvers.support.cache import per_model

MOST_SIGNALS = 4
"""The most signals that fit in a drawing."""
_MOVES = ("left", "right", "up", "down")
_MOST_NAMED = 3
"""The most states or actions that a note lists by name."""


def drawn_signals(model: Model) -> list[str]:
    """The objective, the signals that have budgets, and then the others."""
    names = model.objective.name, *(each.signal for each in model.constraints), *model.signals
    return list(dict.fromkeys(names))[:MOST_SIGNALS]


@per_model
def signal_note(model: Model, name: str) -> str:
    """Where a signal is paid, in words such as `reward 1 on entering the goal`."""
    note = _paid(model, name) + " for each unit of time" * is_flow(model, name)
    if (terminal := model.timing.terminal_values.get(name)) is None:
        return note
    ends = " to ".join(dict.fromkeys(map(amount_text, (terminal.min(), terminal.max()))))
    return f"{note}, and {ends} at the end"


def _paid(model: Model, name: str) -> str:
    pattern = pattern_of(model, name)
    low, high = amount_text(pattern.low), amount_text(pattern.high)
    if pattern.low == pattern.high:
        return f"{name} {low} everywhere"
    if pattern.depends_on == "pair":
        if few := _few_pairs(model, name):
            return f"{name} {few}"
        by_step = name in model.timing.step_signals or model.dynamics.step is not None
        return f"{name}: {low} to {high}, by {'step, ' * by_step}state and action"
    (paying,) = np.nonzero(np.nan_to_num(pattern.amounts))
    if pattern.depends_on == "action":
        if len(paying) > _MOST_NAMED:
            return f"{name}: {low} to {high}, by action"
        is_cost = any(it.signal == name and it.sign < 0 for it in model.constraints)
        is_cost |= name == model.objective.name and model.objective.sign < 0
        verb, amounts = "costs" if is_cost else "adds", map(amount_text, pattern.amounts[paying])
        actions = paying.tolist()
        each = (f"{_doing(model, a)} {verb} {x}" for a, x in zip(actions, amounts, strict=True))
        return f"{', '.join(each)} {'' if is_cost else 'to '}{name}"
    where = "in" if pattern.depends_on == "state" else "on entering"
    if np.ptp(pattern.amounts[paying]) == 0:
        return f"{name} {amount_text(pattern.amounts[paying[0]])} {where} {_states(model, paying)}"
    most = np.flatnonzero(pattern.amounts == pattern.high)
    return f"{name} {low} to {high}, most {where} {_states(model, most)}"


def _few_pairs(model: Model, name: str) -> str:
    """Such as `1 for right in state 5`, if only a few pairs pay, alike at every step."""
    dynamics, (pairs,) = model.dynamics, np.nonzero(model.all_signals[name])
    if len(pairs) > _MOST_NAMED or name in model.timing.step_signals or dynamics.step is not None:
        return ""
    amounts = map(amount_text, signal_at(model, name, pairs, pairs))
    actions = (_doing(model, it).removeprefix("going ") for it in dynamics.action[pairs])
    states = (dynamics.state_labels[state] for state in dynamics.pairs.owner[pairs])
    return ", ".join(map("{} for {} in state {}".format, amounts, actions, states))


def _doing(model: Model, action: int) -> str:
    """An action as a noun: `going right`, `action 3` or `"repair"`."""
    marks = marks_of(model)
    name = marks.phrase(action)
    if marks.numbers is not None:
        return name
    return f"going {name}" if name in _MOVES else f'"{name}"'


def _states(model: Model, states: Ints) -> str:
    """Some states in words: the map tile that they share, or else their labels or their count."""
    if model.layout and (known := model.layout.map) and (known.cell[states] >= 0).all():
        tiles = np.array(list("".join(known.tiles)))
        tile, *others = np.unique(tiles[known.cell[states]]).tolist()
        if not others and tile in known.legend and (count := (tiles == tile).sum()) == len(states):
            return f"{'the' if count == 1 else 'a'} {known.legend[tile]}"
    if len(states) > _MOST_NAMED:
        return f"{len(states):,} states"
    labels = ", ".join(model.dynamics.state_labels[state] for state in states)
    return f"state{'s' * (len(states) > 1)} {labels}"
