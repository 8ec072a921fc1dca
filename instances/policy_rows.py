"""The rows of a policy, from a table or from any of the forms that it takes in Python."""

from collections.abc import Mapping
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlx.instances.numbering import is_missing, label_column, numbered
from rlx.instances.quantities import as_numbers
from rlx.instances.readers.reading import ColumnNames
from rlx.instances.terminals import TERMINAL_ACTION
from rlx.instances.timing import checked_steps
from rlx.solvers.mdp.dynamics import EVERY_STEP
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.errors import InputError, quoted


class PolicyRows(NamedTuple):
    """The labels that a policy uses, and then equally long columns with one entry for each row."""

    states: Labels
    actions: Labels
    state: Ints
    action: Ints
    probability: Floats
    step: Ints
    """Each row's step. An `EVERY_STEP` row applies wherever its state has no row for the step."""
    lines: Ints | None = None
    part: Ints | None = None
    weight: Floats | None = None
    """For a mixture, `part` is the policy that each row belongs to, and `weight` is the probability
    of following that policy."""
    unit: str = "Line"

    def only(self, rows: Ints) -> "PolicyRows":
        columns: list[Any] = [it[rows] if isinstance(it, np.ndarray) else it for it in self]
        return PolicyRows(*columns)

    def place(self, row: int | np.integer) -> str:
        """The start of a message about a row."""
        return "The policy: " if self.lines is None else f"{self.unit} {self.lines[row]}: "


def is_policy_table(given: Any) -> bool:
    """Whether it is a path, or has the columns state and action."""
    if isinstance(given, str | PathLike):
        return True
    if isinstance(given, list | tuple):
        return bool(given) and isinstance(given[0], Mapping)
    if hasattr(given, "columns"):
        names = [*given.columns, *getattr(getattr(given, "index", None), "names", ())]
        return _has_roles(names) or not hasattr(given, "iterrows")
    return (
        isinstance(given, Mapping)
        and _has_roles(list(given))
        and all(np.ndim(each) == 1 and not isinstance(each, tuple) for each in given.values())
    )


def _has_roles(names: list[Any]) -> bool:
    from rlx.instances.readers.tables.headings import roles_of

    return {"source", "action"} <= roles_of(list(map(str, names)), "policy").keys()


def rows_of_table(given: Any, encoding: str | None, columns: ColumnNames) -> PolicyRows:
    """The rows of a policy in a file or a Python table.

    `encoding` and `columns` are those with which the model was read, if any.
    """
    # Most runs have no such table, and need not wait for the table reader's import.
    from rlx.instances.readers.tables.headings import named_columns, roles_of
    from rlx.instances.readers.tables.opening import open_table
    from rlx.instances.readers.tables.rows import Rows

    named = {
        name: heading
        for name, heading in named_columns(columns)
        if roles_of([name]).keys() & {"source", "action", "step"}
    }
    rows = Rows(open_table(given, "policy", named, encoding))
    states, (state,) = rows.labelled("source")
    actions, action = rows.actions()
    numbers = rows.numbers
    chance = rows.probabilities() if "probability" in numbers else np.ones(len(state))
    step = np.full(len(state), EVERY_STEP)
    if "step" in numbers:
        step = checked_steps(rows.values(numbers["step"], "nan"), rows.place)
    policy = PolicyRows(states, actions, state, action, chance, step, rows.lines, unit=rows.unit)
    if "part" not in rows.header.roles or "weight" not in numbers:
        return policy
    return policy._replace(part=rows.groups("part"), weight=rows.values(numbers["weight"]))


def rows_of_choices(given: Any) -> PolicyRows:
    """The rows of a policy in a dictionary, Series or DataFrame that gives each state an action, or
    the probability of each action."""
    choices = given.iterrows() if hasattr(given, "iterrows") else given.items()
    rows = [
        (state, action, chance)
        for state, choice in choices
        for action, chance in (choice.items() if hasattr(choice, "items") else [(choice, 1.0)])
        if not (is_missing(action) or is_missing(chance))
    ]
    states, (state,) = numbered(label_column("The policy", [row[0] for row in rows]))
    actions, (action,) = numbered(label_column("The policy", [row[1] for row in rows]))
    chance = as_numbers("The policy's probabilities", [row[2] for row in rows])
    return PolicyRows(states, actions, state, action, chance, np.full(len(rows), EVERY_STEP))


def rows_of_array(model: Model, array: NDArray[Any]) -> PolicyRows:
    """The rows of a policy in an array.

    It holds probabilities of shape (pairs,) or (states, actions), or actions of shape (states,).
    The last two forms may have a leading axis of steps.
    """
    dynamics, stages = model.dynamics, model.stages
    states, actions = dynamics.state_labels, dynamics.action_labels
    if array.shape == (stages.pairs.total,) and array.dtype.kind == "f":
        (pair,) = stages.has_rows.nonzero()
        step, state = np.divmod(stages.pairs.owner[pair], len(states))
        action = dynamics.action[stages.model_pair[pair]]
        return PolicyRows(states, actions, state, action, array[pair], step)
    # The user's own arrays lack the terminal action, and the last state if rlx has added that.
    heights = {len(states), len(states) - int(dynamics.terminal[-1])}
    widths = {len(actions), len(actions) - (actions[-1] == TERMINAL_ACTION)}
    leading = [(), (stages.count,)] if model.criterion.has_steps else [()]
    holds_actions = array.shape in [(*it, height) for it in leading for height in heights]
    holds_chances = array.dtype.kind in "biuf" and array.shape in [
        (*it, height, width) for it in leading for height in heights for width in widths
    ]
    # A square array of whole numbers may hold either, but only probabilities sum to 1.
    if holds_chances and not (
        holds_actions and array.dtype.kind != "f" and array.sum(-1).max() > 1
    ):
        *steps, state, action = used = array.nonzero()
        chance = array[used] + 0.0
    elif holds_actions:
        goes_on = ~dynamics.terminal[: array.shape[-1]]
        *steps, state = used = np.broadcast_to(goes_on, array.shape).nonzero()
        action, chance = array[used], np.ones(len(state))
        by_number = array.dtype.kind in "iu" and actions.values.dtype.kind not in "iu"
        if not (by_number and ((action >= 0) & (action < len(actions))).all()):
            actions, (action,) = numbered(label_column("The policy", action))
    else:
        given = f"an array of shape {array.shape}" if array.ndim else quoted(array)
        raise InputError(
            f"A policy must be numbers of shape (states, actions) = {len(states), min(widths)}, or "
            f"one action for each state, not {given}."
        )
    step = steps[0] if steps else np.full(len(state), EVERY_STEP)
    return PolicyRows(states, actions, state, action, chance, step)
