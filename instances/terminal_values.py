"""Reads terminal values, which are paid once for the state in which an episode ends."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np

from rlx.instances.draft import REWARD
from rlx.instances.names import spelling, without_unit
from rlx.instances.quantities import as_numbers, numbers_by_state
from rlx.instances.readers.reading import Reading
from rlx.instances.readers.streams import naming, table_name
from rlx.instances.signals import STEPS
from rlx.instances.timing import flow_name, terminal_name
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import InputError, listed, quoted
from rlx.solvers.support.segments import sum_by

OF_THE_OBJECTIVE = "value"
"""The heading of terminal values that belong to the objective, whatever its name."""


def read_terminal_values(given: Any, states: Labels, reading: Reading) -> dict[str, Floats]:
    """The values by state, for each heading. A state that is left out has the value 0.

    `given` is a table with a state column, `{state: value}`, a Series, an array with a value for
    each state, or a dictionary with one of the last three for each signal.
    """
    with naming(f"In {table_name(given, 'the terminal values')}"):
        if _is_table(given):
            return _from_table(given, states, reading)
        if isinstance(given, Mapping) and all(map(_is_collection, given.values())):
            return {str(name): _by_state(values, states) for name, values in given.items()}
        return {OF_THE_OBJECTIVE: _by_state(given, states)}


def _is_table(given: Any) -> bool:
    if isinstance(given, Mapping):
        from rlx.instances.readers.tables.headings import roles_of

        return "source" in roles_of(list(map(str, given))) and all(
            map(_is_collection, given.values())
        )
    is_records = isinstance(given, list | tuple) and any(map(_is_collection, given[:1]))
    return is_records or isinstance(given, str | PathLike) or hasattr(given, "columns")


def _is_collection(given: Any) -> bool:
    return hasattr(given, "__len__") and not isinstance(given, str)


def _from_table(given: Any, states: Labels, reading: Reading) -> dict[str, Floats]:
    # Most models have no such table, and need not wait for the table reader's import.
    from rlx.instances.readers.tables.rewards import known_indices, rows_of_amounts

    rows = rows_of_amounts(given, states, reading)
    if rows.header.roles.keys() & {"action", "target", "step"}:
        raise InputError("Terminal values belong to states, with no action, next state or step.")
    for row in (row for row in rows.state_rows if row.label in states.texts()):
        raise InputError(f"{rows.unit} {row.line} has no number; write 0 for none.")
    state = known_indices(rows, "source", states)
    for row in np.flatnonzero(np.bincount(state)[state] > 1)[-1:]:
        raise InputError(f"{rows.place(row)}: state {quoted(states[state[row]])} is listed twice.")
    if not (signals := rows.signals()):
        reasons = (f" {quoted(name)}: {why}." for name, why in rows.left_out().items())
        raise InputError(f"It has no column of numbers.{next(reasons, '')}")
    return {name: sum_by(state, values, len(states)) for name, values in signals.items()}


def _by_state(given: Any, states: Labels) -> Floats:
    if hasattr(given, "items"):
        return numbers_by_state("The terminal values", given, states)
    values = as_numbers("The terminal values", given)
    if values.shape != (len(states),):
        raise InputError(
            f"They have the shape {values.shape}, and need one number for each of the "
            f"{len(states):,} states."
        )
    return values


def by_signal(
    columns: Sequence[tuple[str, Floats]], signals: Collection[str], named: Iterable[str]
) -> dict[str, Floats]:
    """Columns of terminal values, each under the name of its signal in place of its heading.

    The signal may be new, but at least one column must belong to one of the model's `signals`,
    or to a signal that the user has `named`.
    """
    known = [*signals, REWARD, STEPS, OF_THE_OBJECTIVE, *named]
    values = {}
    for heading, by_state in columns:
        name = terminal_name(heading) or heading
        tries = (
            spelling(it, names) for names in (signals, known) for it in (name, without_unit(name))
        )
        name = next(filter(None, tries), name)
        if flow_name(name) and name not in known:
            raise InputError(
                f"{quoted(heading)} would be paid once, and not for each unit of time. A state "
                "that goes on paying needs a row back to itself with the rate 0."
            )
        if name in values:
            raise InputError(f"The terminal values of {quoted(name)} are given twice; keep one.")
        values[name] = by_state
    if values and not (values.keys() & set(known) or any(terminal_name(it) for it, _ in columns)):
        raise InputError(
            f"The terminal values are for {listed(map(quoted, values))}, which the model does not "
            f"have. Name each column after its signal: {listed(map(quoted, signals))}."
        )
    return values
