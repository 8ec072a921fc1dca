"""Which axis of an array is the state (S), the action (A), the step (H) or a listed pair (L).

A *kind* of array spells out its axes, as `SA` does. A second S is the next state. A *cube*
is the kind of one step's transitions, such as `ASS`. A *table* is the kind of a reward with two
axes, or with an axis of steps.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from rlx.instances.labelled import axis_labels, by_label, has_labels, same_rows
from rlx.instances.numbering import label_column, numbered
from rlx.instances.readers.matrices import Dense, Places, Sparse, matrix
from rlx.solvers.mdp.dynamics import MOST_TRANSITIONS, check_size
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.support.arrays import Ints
from rlx.solvers.support.errors import InputError, MissingOption, option, unknown_name

LAYOUTS = {"ASS": (1, 0, 2), "SAS": (0, 1, 2), "SSA": (0, 2, 1)}
"""For each layout, the positions of the state's, the action's and the next state's axes."""
TABLES = {"SA": "(state, action)", "AS": "(action, state)", "SS": "(state, next state)"}
"""What the two axes of a reward can be."""
BY_STEP = {"HSA": "(step, state, action)", "HAS": "(step, action, state)", "HS": "(step, state)"}
"""What the axes of a reward that depends on the step can be."""


@dataclass(frozen=True, eq=False)
class ArrayAxes:
    """How the entries of the transition array, and of arrays that go with it, map to edges."""

    chances: Dense | Sparse
    layout: str
    """One of `LAYOUTS`, perhaps after an H; or LS where the pairs are listed."""
    labels: Mapping[str, Labels]
    """The labels along each axis, by its letter."""
    table: str = ""
    """Which of `TABLES` or `BY_STEP` the user has chosen."""
    listed_pairs: tuple[Ints, Ints] | None = None

    @property
    def places_of_axes(self) -> tuple[int, ...]:
        """Where the axes of `pair_shape`, and then the next state, are in the transitions."""
        if self.layout.startswith("H"):
            return 0, *(axis + 1 for axis in LAYOUTS[self.layout[1:]])
        return LAYOUTS.get(self.layout, (0, 1))

    @property
    def pair_shape(self) -> tuple[int, ...]:
        """(states, actions), (steps, states, actions), or (pairs,) where those are listed."""
        return tuple(self.chances.shape[axis] for axis in self.places_of_axes[:-1])

    @property
    def every_kind(self) -> list[str]:
        """The axes that a reward may have, in the order of preference."""
        if self.listed_pairs:
            return ["L", "S", "LS"]
        cube = self.layout.removeprefix("H")
        steady = [*([self.table] if self.table in TABLES else TABLES), "S", cube]
        if "H" not in self.labels:
            return steady
        if self.table in BY_STEP:
            return [self.table, *steady, f"H{cube}"]
        if cube == self.layout:
            return [*steady, *BY_STEP, f"H{cube}"]
        return ["HSA", self.layout, *steady, "HAS", "HS"]

    def kinds(self, shape: tuple[int, ...]) -> list[str]:
        """The kinds that a reward of this shape may have."""
        return [kind for kind in self.every_kind if self.shape_of(kind) == shape]

    def shape_of(self, kind: str) -> tuple[int, ...]:
        return tuple(len(self.labels[letter]) for letter in kind)

    def state_and_action(self, pair: Places) -> Places:
        return (
            pair[-2:] if self.listed_pairs is None else tuple(it[pair] for it in self.listed_pairs)
        )

    def places(self, kind: str, pair: Places, target: Ints) -> Places:
        """Where these edges are in an array of this kind."""
        state, action = self.state_and_action(pair)
        along = {"S": iter((state, target)), "A": iter((action,)), "L": iter(pair), "H": iter(pair)}
        if kind == "LS":
            return pair[0], target
        return tuple(next(along[letter]) for letter in kind)


def axes_of(
    transitions: Any, layout: str | None, s_indices: Any, a_indices: Any, horizon: int | None
) -> ArrayAxes:
    """The axes of the transitions. With a horizon, a reward may also have an axis of steps."""
    if s_indices is not None or a_indices is not None:
        if layout is not None:
            raise InputError("With s_indices and a_indices there is no layout to choose.")
        axes = _axes_of_pairs(transitions, s_indices, a_indices)
    else:
        axes = _axes_of_cube(transitions, layout)
        if horizon and "H" not in axes.labels:
            axes = replace(axes, labels={**axes.labels, "H": Labels.numbered(horizon)})
    if not all(axes.chances.shape):
        raise _too_many_pairs(axes.chances.shape)
    return axes


def _too_many_pairs(shape: tuple[int, ...]) -> InputError:
    return InputError(
        f"transitions has the shape {shape}; it needs from 1 to {MOST_TRANSITIONS:,} "
        "state-action pairs."
    )


def _axes_of_cube(transitions: Any, layout: str | None) -> ArrayAxes:
    labels: dict[str, Labels] = {}
    if isinstance(transitions, Mapping):
        labels["A"] = axis_labels("transitions", list(transitions))
        transitions = list(transitions.values())
    if isinstance(transitions, list | tuple) and transitions and all(map(has_labels, transitions)):
        labels["S"] = axis_labels("transitions", transitions[0].index)
        transitions = [by_label("transitions", it, labels, ["SS"])[0] for it in transitions]
    chances = matrix("transitions", transitions)
    cube, table = _parsed_layout(layout)
    has_steps = len(chances.shape) == 4
    if cube and cube.startswith("H") != has_steps:
        raise InputError(f"The shape {chances.shape} is not in the layout {cube}.")
    if has_steps and labels:
        raise InputError("transitions with labels needs one square matrix for each action.")
    by_action = bool(labels) or (isinstance(chances, Sparse) and chances.stacked)
    shape = chances.shape[has_steps:]
    cube = _layout(shape, cube.removeprefix("H"), by_action, "H" * has_steps)
    states, actions = (shape[axis] for axis in LAYOUTS[cube][:2])
    check_size(states, 0)
    if math.prod((*chances.shape[:has_steps], states, actions)) > MOST_TRANSITIONS:
        raise _too_many_pairs(chances.shape)
    labels = {"S": Labels.numbered(states), "A": Labels.numbered(actions)} | labels
    if (len(labels["S"]), len(labels["A"])) != (states, actions):
        raise InputError("transitions with labels needs one square matrix for each action.")
    labels |= {"H": Labels.numbered(chances.shape[0])} if has_steps else {}
    return ArrayAxes(chances, "H" * has_steps + cube, labels, table)


def _parsed_layout(layout: str | None) -> tuple[str, str]:
    """The axes of the transitions and of the reward, as in `ASS,AS`. Either may be empty."""
    letters = "".join(filter(str.isalpha, "" if layout is None else str(layout))).upper()
    cubes = [*LAYOUTS, *(f"H{it}" for it in LAYOUTS)]
    for cube, table in product(["", *cubes], ["", *TABLES, *BY_STEP]):
        if cube + table == letters and (letters or layout is None):
            return cube, table
    raise unknown_name("layout", str(layout), [*cubes, *(f"ASS,{it}" for it in TABLES | BY_STEP)])


def _layout(shape: tuple[int, ...], given: str, by_action: bool, prefix: str) -> str:
    """The one of `LAYOUTS` that fits this shape of three axes, and is the `given` one if any.

    `by_action` says that the array came as one matrix for each action. `prefix` is H if the three
    axes follow an axis of steps.
    """
    possible = [
        name
        for name, (state, _, target) in LAYOUTS.items()
        if len(shape) == 3 and shape[state] == shape[target]
    ]
    if not possible:
        raise InputError(
            f"transitions has the shape {shape}. It needs (A, S, S), (S, A, S) or (S, S, A), "
            "one of those after an axis of steps, or (pairs, S) with s_indices and a_indices."
        )
    if given:
        if given not in possible:
            raise InputError(
                f"The shape {shape} is in the layout {prefix}{possible[0]}, not {prefix}{given}."
            )
        return given
    if len(possible) == 1 or shape[0] == 1 or by_action:
        return possible[0]
    raise MissingOption(
        f"The shape {shape} does not show which axis is the action. Give {option('layout')} with "
        f"{prefix}ASS as in pymdptoolbox, {prefix}SAS as in QuantEcon, or {prefix}SSA as in "
        "MATLAB and R.",
        "layout",
        [prefix + name for name in possible],
    )


def _axes_of_pairs(transitions: Any, s_indices: Any, a_indices: Any) -> ArrayAxes:
    if s_indices is None or a_indices is None:
        raise InputError("s_indices and a_indices go together; one is missing.")
    given = {"s_indices": s_indices, "a_indices": a_indices, "transitions": transitions}
    s_indices, a_indices, transitions = same_rows(given).values()
    state, action = label_column("s_indices", s_indices), label_column("a_indices", a_indices)
    labels = {"L": Labels.numbered(len(state))}
    for rows in filter(has_labels, (a_indices, s_indices, transitions)):
        labels["L"] = axis_labels("the index of the pairs", rows.index)
    if has_labels(transitions):
        labels["S"] = Labels.numbered(transitions.shape[-1])
        transitions = by_label("transitions", transitions, labels, ["LS"])[0]
    chances = matrix("transitions", transitions)
    shape = chances.shape
    if len(shape) != 2 or not len(state) == len(action) == shape[0]:
        raise InputError(
            f"transitions has the shape {shape}; it needs one row for each of the "
            f"{len(state):,} s_indices and {len(action):,} a_indices."
        )
    check_size(shape[1], shape[0])
    if state.dtype != np.intp or not ((state >= 0) & (state < shape[1])).all():
        raise InputError(f"s_indices must be whole numbers from 0 to {shape[1] - 1:,}.")
    labels["A"], (action,) = numbered(action)
    return ArrayAxes(chances, "LS", labels | {"S": Labels.numbered(shape[1])}, "", (state, action))
