"""The columns that make a model depend on time: steps, rates, durations and terminal values."""

import re
from collections.abc import Callable

import numpy as np

from rlx.solvers.mdp.dynamics import EVERY_STEP
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.errors import InputError, option, quoted

STEP_LIKE = ("t", "time", "stage", "period", "hour", "day", "week", "month", "year", "visit")
"""Headings that a user may mean as the step. They are read as signals, since they may also be
amounts."""

_LAST_STEP = 10**9
"""Far beyond any horizon, and small enough that a step, a state and an action make one key."""


def terminal_name(heading: str) -> str | None:
    """NAME, if the heading is `terminal_NAME`."""
    found = re.fullmatch(r"terminal[_ ]+(?!state\Z)(.+)", heading, re.IGNORECASE | re.DOTALL)
    return found[1] if found else None


def flow_name(heading: str) -> str | None:
    """NAME, if the heading is `NAME_rate`, perhaps with a unit in brackets."""
    found = re.fullmatch(r"(.+?)[-_ ]+rate(?: *[(\[].*)?", heading, re.IGNORECASE | re.DOTALL)
    return found[1] if found else None


def is_per_time(heading: str) -> bool:
    """Whether a heading says that its amount is for a unit of time, as `Cost (EUR/h)` does."""
    units = "s|sec|second|min|minute|h|hr|hour|d|day|week|month|yr|year|time|unit.time"
    return re.search(rf"(/|[_ (]per[_ ]) *({units})\W*\Z", heading, re.IGNORECASE) is not None


def checked_steps(numbers: Floats, place: Callable[[int], str]) -> Ints:
    """The steps as integers, checked, with `EVERY_STEP` for NaN. `place` names a row."""
    is_given = ~np.isnan(numbers)
    is_step = (numbers >= 0) & (numbers <= _LAST_STEP) & (np.rint(numbers) == numbers)
    for row in np.flatnonzero(is_given & ~is_step)[:1].tolist():
        raise InputError(
            f"{place(row)}: a step must be a whole number from 0, not {numbers[row]:.10g}. Leave "
            "it empty for every step, or rename the column if it is a signal."
        )
    return np.where(is_given, numbers, EVERY_STEP).astype(np.intp)


def one_for_each_state(
    name: str, states: Labels, state: Ints, values: Floats, line: Callable[[int], str]
) -> Floats:
    """One number for each state, from `values` by row; 0 for a state that has none.

    Rows with NaN are ignored, and a state's other rows must agree. `line` starts a message about a
    row.
    """
    by_state, is_given = np.zeros(len(states)), ~np.isnan(values)
    by_state[state[is_given]] = values[is_given]
    for row in np.flatnonzero(is_given & (by_state[state] != values))[:1].tolist():
        raise InputError(
            f"{line(row)}state {quoted(states[state[row]])} has the {name} {values[row]:.10g} here "
            f"and {by_state[state[row]]:.10g} elsewhere. This column is about the row's state, not "
            "its next state."
        )
    return by_state


def check_steps_fit(model: Model) -> None:
    """Refuse steps that seem not to be counted from 0."""
    horizon = model.criterion.stages
    for steps in _step_columns(model):
        first, last = int(steps[0]), int(steps[-1])
        if first == 1 and last == len(steps) >= horizon:
            raise InputError(
                f"Its steps run from 1 to {last}, but rlx counts them from 0, so with "
                f"{option('horizon', horizon)} they are 0 to {horizon - 1}. If step 1 is the first "
                f"decision, subtract 1 from each. If not, remove the rows from step {horizon} on."
            )


def notes_on_time(model: Model) -> list[str]:
    """Notes for the user on steps and terminal values that may not act as expected."""
    notes, horizon = [], model.criterion.stages
    for steps in _step_columns(model):
        if steps[0] >= horizon:
            notes.append(f"Its first step is {steps[0]}, which is past the horizon.")
    for name, amounts in model.timing.step_signals.items():
        if (last := amounts.step.max()) < horizon - 1 and not model.all_signals[name].any():
            notes.append(f"The {name} is given up to step {last}, and is 0 after that.")
    can_end = model.criterion.has_steps or model.dynamics.terminal
    for name, values in model.timing.terminal_values.items():
        if values.any() and model.criterion.is_rate:
            notes.append(f"A long-run average leaves out the terminal values of {quoted(name)}.")
        elif values.any() and not (values * can_end).any():
            notes.append(
                f"The terminal values of {quoted(name)} are never paid, since no episode ends in "
                f"their states. {option('horizon')} or {option('until')} would end episodes."
            )
    return list(dict.fromkeys(notes))


def _step_columns(model: Model) -> list[Ints]:
    """The distinct steps of the transitions, and of each signal that is given by step."""
    columns = [model.dynamics.step, *(it.step for it in model.timing.step_signals.values())]
    distinct = (np.unique(steps[steps != EVERY_STEP]) for steps in columns if steps is not None)
    return [steps for steps in distinct if len(steps)]
