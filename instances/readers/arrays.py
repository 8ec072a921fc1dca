"""Models as arrays, in the layouts of pymdptoolbox, QuantEcon and the MATLAB and R toolboxes."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from rlx.instances.assembly import Edges, assemble
from rlx.instances.draft import REWARD, Draft
from rlx.instances.edges import with_reward
from rlx.instances.labelled import by_label, has_labels
from rlx.instances.numbering import common_keys, label_text
from rlx.instances.question import Question, apply_question, checked_question
from rlx.instances.readers.axes import BY_STEP, TABLES, ArrayAxes, axes_of
from rlx.instances.readers.matrices import Dense, Places, Sparse, matrix
from rlx.instances.timing import terminal_name
from rlx.solvers.mdp.dynamics import check_size
from rlx.solvers.problem.constraint import LARGEST_MAGNITUDE
from rlx.solvers.problem.model import Model
from rlx.solvers.problem.timing import DURATION, StepAmounts
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.errors import InputError, MissingOption


def from_arrays(
    transitions: Any,
    reward: Any = None,
    *,
    layout: str | None = None,
    s_indices: ArrayLike | None = None,
    a_indices: ArrayLike | None = None,
    signals: Mapping[str, Any] | None = None,
    **question: Unpack[Question],
) -> Model:
    """A model from dense or sparse arrays.

    `transitions` has the shape (A, S, S), (S, A, S) or (S, S, A). With `s_indices` and `a_indices`
    it has one row for each listed pair. `reward` and each signal are given per state, pair or
    transition, and a reward of −inf marks an unavailable action. If A equals S, `layout` names the
    axes of the transitions, as `ASS`, and may add those of the reward, as `ASS,AS`. pandas' objects
    are read by their labels. Under a horizon, the transitions and any signal may have a first axis
    of steps, as in the layout `HSAS`. The other keywords are those of `load`.

    >>> from_arrays([[[0.9, 0.1], [0.5, 0.5]]], [1, 0], gamma=0.9).states
    ['0', '1']
    """
    axes = axes_of(
        transitions, layout, s_indices, a_indices, checked_question(question).get("horizon")
    )
    draft = array_draft(axes, with_reward(reward, signals))
    for note in draft.notes:
        warnings.warn(note, stacklevel=2)
    return apply_question(draft, question)


def array_draft(axes: ArrayAxes, signals: Mapping[str, Any]) -> Draft:
    """The draft of the transitions in `axes`, with signals in any shape that fits them.

    Where only signals depend on the step, the steps share one copy of the transitions if they can.
    """
    states, actions = axes.labels["S"], axes.labels["A"]
    found = {name: _oriented(axes, name, given) for name, given in signals.items()}
    terminal_values = {
        name: found.pop(name).array.at((np.arange(len(states)),))
        for name in list(found)
        if terminal_name(name) and found[name].kind == "S"
    }
    pair, target, chance = _edges(axes)
    by_step = {name: it for name, it in found.items() if it.kind.startswith("H")}
    if axes.layout.startswith("H"):
        by_step = {}
    elif not all(_shares_transitions(name, it) for name, it in by_step.items()):
        by_step, steps = {}, len(axes.labels["H"])
        check_size(0, steps * len(target))
        pair = (np.arange(steps).repeat(len(target)), *(np.tile(axis, steps) for axis in pair))
        target, chance = np.tile(target, steps), np.tile(chance, steps)
    columns = {
        name: np.zeros(len(target))
        if name in by_step
        else it.array.at(axes.places(it.kind, pair, target))
        for name, it in found.items()
    }
    kept = chance != 0
    if REWARD in found:
        kept = _available(axes, pair, target, chance, columns[REWARD], found[REWARD].kind)
    if not kept.all():
        pair = tuple(axis[kept] for axis in pair)
        target, chance = target[kept], chance[kept]
        columns = {name: column[kept] for name, column in columns.items()}
    source, action = axes.state_and_action(pair)
    edges = Edges(
        states,
        actions,
        source,
        action,
        target,
        chance,
        columns,
        step=pair[0] if len(pair) == 3 else None,
        step_signals={
            name: _step_amounts(axes, name, it, source, action) for name, it in by_step.items()
        },
        notes=tuple(it.note for it in found.values() if it.note),
    )
    draft = assemble(edges, declared=() if states.values.dtype.kind == "i" else list(states))
    return replace(draft, terminal_values={**draft.terminal_values, **terminal_values})


class _Oriented(NamedTuple):
    """A reward or another signal, with the kind that names its axes, such as `SA`."""

    array: Dense | Sparse
    kind: str
    note: str
    """A note for the user on how its axes were read, if its shape is ambiguous."""


def _shares_transitions(name: str, signal: _Oriented) -> bool:
    """Whether this step-dependent signal lets all steps share one copy of the transitions.

    It does unless it depends on the next state, is the duration, or forbids an action with −inf.
    """
    is_plain = signal.kind in BY_STEP and name.casefold() != DURATION
    return is_plain and not np.isneginf(signal.array.entries()[1]).any()


def _step_amounts(
    axes: ArrayAxes, name: str, signal: _Oriented, source: Ints, action: Ints
) -> StepAmounts:
    steps, width = len(axes.labels["H"]), len(axes.labels["A"])
    pairs = np.unique(source * width + action)
    where = (np.arange(steps).repeat(len(pairs)), *np.divmod(np.tile(pairs, steps), width))
    amounts = signal.array.at(axes.places(signal.kind, where, where[1]))
    if not (np.abs(amounts) <= LARGEST_MAGNITUDE).all():
        raise InputError(f"Each {name} must be a number within ±{LARGEST_MAGNITUDE:g}.")
    return StepAmounts(*where, amounts)


def _oriented(axes: ArrayAxes, name: str, given: Any) -> _Oriented:
    """The signal as an array, with the axes that its shape or its labels imply."""
    allowed = axes.every_kind
    if isinstance(given, Mapping):
        by_action = {label_text(action): part for action, part in given.items()}
        if by_action.keys() != set(axes.labels["A"]):
            raise InputError(f"The keys of {name} are not the model's actions.")
        given, allowed = [by_action[action] for action in axes.labels["A"]], ["AS", "ASS"]
    in_parts = isinstance(given, list | tuple) and any(hasattr(it, "shape") for it in given)
    if has_labels(given):
        given, allowed = by_label(name, given, axes.labels, allowed)
    elif in_parts and any(map(has_labels, given)):
        given = [
            by_label(name, it, axes.labels, ["S", "SS"])[0] if has_labels(it) else it
            for it in given
        ]
    array = matrix(name, given)
    kinds = [kind for kind in allowed if axes.shape_of(kind) == array.shape]
    if not kinds:
        shapes = (
            axes.shape_of(it) for it in ("S", "L" if axes.listed_pairs else "SA", axes.layout)
        )
        raise InputError(
            f"{name} has the shape {array.shape}. With transitions of shape {axes.chances.shape} "
            "it needs {}, {} or {}. ".format(*shapes)
            + "A first axis of steps must be as long as the horizon."
        )
    note = _note_on_axes(axes, name, kinds, in_parts and array.shape[1:] != ())
    return _Oriented(array, kinds[0], note)


def _note_on_axes(axes: ArrayAxes, name: str, kinds: list[str], in_parts: bool) -> str:
    """A note on how an ambiguous shape was read, or "" if only one of the `kinds` is likely.

    An ambiguous list of vectors (`in_parts`) is refused instead, since it needs a layout.
    """
    if kinds[0] == axes.table:
        return ""
    if not kinds[0].startswith("H"):
        # That a horizon happens to equal the number of states or actions is no reason to ask.
        kinds = [kind for kind in kinds if kind == "HSA" or not kind.startswith("H")]
    if len(kinds) == 1 or len(axes.labels["S"]) == 1:
        return ""
    if axes.listed_pairs:
        in_order = np.array_equal(axes.listed_pairs[0], np.arange(len(axes.labels["S"])))
        return "" if in_order else f"There are as many pairs as states; {name} was read by pair."
    doubt = f"Two axes are equally long, so the shape of {name} does not show its axes."
    meanings = TABLES | BY_STEP
    layouts = {f"{axes.layout},{kind}": meanings[kind] for kind in kinds if kind in meanings}
    advice = "The layout says which: " + ", ".join(f"{k} for {it}" for k, it in layouts.items())
    # pymdptoolbox keeps a vector for each action, where a user might keep one for each state.
    if in_parts:
        raise MissingOption(f"{doubt} {advice}.", "layout", layouts)
    return f"{doubt} It was read as {meanings.get(kinds[0], 'by transition')}. {advice}."


def _available(
    axes: ArrayAxes, pair: Places, target: Ints, chance: Floats, reward: Floats, kind: str
) -> Bools:
    """Which edges to keep: those of positive probability whose action is not forbidden by −inf.

    `reward` is by edge, and was given in an array of this `kind`.
    """
    kept: Bools = chance != 0
    if kind.count("S") + kind.count("L") < 2:
        # An empty row is an unavailable action, unless its pair has a reward other than 0.
        kept |= reward != 0
    if not (is_forbidden := reward == -np.inf).any():
        return kept
    (key,) = common_keys(pair)
    kept &= ~np.isin(key, key[is_forbidden])
    # A state whose actions are all forbidden would be terminal, with the value 0.
    states, source = axes.labels["S"], axes.state_and_action(pair)[0]
    is_dead_end = np.bincount(source[is_forbidden], minlength=len(states)) > 0
    is_dead_end[source[kept]] = False
    for edge in np.flatnonzero(kept & is_dead_end[target])[:1]:
        raise InputError(
            f"Every action of state {states[target[edge]]} has the reward −inf, but state "
            f"{states[source[edge]]} leads there. If it is terminal, let it stay put for a reward "
            "of 0; if it is to be avoided, give −inf to the actions that enter it."
        )
    return kept


def _edges(axes: ArrayAxes) -> tuple[Places, Ints, Floats]:
    """Each edge's pair, next state and probability. An empty row gets one edge of probability 0."""
    places, chance = axes.chances.entries()
    columns = [places[axis] for axis in axes.places_of_axes]
    empty = np.ones(axes.pair_shape, dtype=bool)
    empty[tuple(columns[:-1])] = False
    if empty.any():
        zeros = np.zeros(np.count_nonzero(empty), dtype=np.intp)
        columns = list(map(np.append, columns, (*np.nonzero(empty), zeros)))
        chance = np.append(chance, zeros)
    return tuple(columns[:-1]), columns[-1], chance
