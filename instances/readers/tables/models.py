"""Makes a draft of a table of transitions, whatever its source."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rlx.instances.assembly import Edges, assemble
from rlx.instances.draft import REWARD, Draft
from rlx.instances.numbering import label_text
from rlx.instances.readers.nested import is_nested, nested_draft
from rlx.instances.readers.reading import Reading
from rlx.instances.readers.tables.headings import Purpose, folded
from rlx.instances.readers.tables.json_file import read_document
from rlx.instances.readers.tables.logs import log_draft
from rlx.instances.readers.tables.opening import json_table, open_table
from rlx.instances.readers.tables.rewards import with_rewards
from rlx.instances.readers.tables.rows import Rows, StateOnlyRow, has_number
from rlx.instances.readers.tables.table import Table
from rlx.instances.readers.tables.wide import wide_edges
from rlx.instances.timing import STEP_LIKE, checked_steps, flow_name
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.support.arrays import Ints
from rlx.solvers.support.errors import InputError, MissingOption, listed, option, quoted

TABLE_OPTIONS = ("columns", "rewards", "log", "censored", "outcome")
"""The reading options that apply to any table."""

_ENDINGS = ("done", "terminated", "terminal", "isdone", "isterminal")


def read_table(given: Any, reading: Reading) -> Draft:
    """The draft of a text file, a workbook or a table in Python."""
    table = open_table(given, _purpose(reading), reading.columns, reading.encoding, reading.sheet)
    return _draft(table, reading)


def read_json(path: Path, reading: Reading) -> Draft:
    document = read_document(path, reading.encoding)
    if is_nested(document.contents) and not (reading.columns or reading.rewards or reading.log):
        discounts = dict(document.settings)
        draft = nested_draft(document.contents, discounts.pop("start", None))
        return replace(draft, discounts=discounts, notes=document.notes)
    return _draft(json_table(document, _purpose(reading), reading.columns), reading)


def _purpose(reading: Reading) -> Purpose:
    return "log" if reading.log else "model"


def _draft(table: Table, reading: Reading) -> Draft:
    rows = Rows(table)
    _choose_outcome(rows, None if reading.outcome is None else label_text(reading.outcome))
    if table.header.purpose == "log":
        draft = log_draft(rows, reading)
    elif reading.censored:
        raise InputError(f"{option('censored', True)} applies only to a log; leave it out.")
    else:
        draft = _model_draft(rows, reading)
    discounts = dict(table.settings)
    start = discounts.pop("start", None)
    return replace(draft, discounts=discounts, start=start if draft.start is None else draft.start)


def _model_draft(rows: Rows, reading: Reading) -> Draft:
    row: Ints | slice = slice(None)
    edges, row = wide_edges(rows, reading) if rows.header.is_wide else (_long_edges(rows), row)
    state = np.empty(len(rows.lines), np.intp)
    state[row] = edges.source
    terminal_values = rows.take_terminal_values(edges.states, state)
    declared = _declared_states(rows, edges.states)
    step = None
    if "step" in rows.numbers:
        step = checked_steps(rows.values(rows.numbers["step"], "nan"), rows.place)[row]
    signals = {name: values[row] for name, values in rows.signals().items()}
    edges = replace(edges, signals=signals, step=step, left_out=rows.left_out(), notes=rows.notes)
    edges = with_rewards(edges, reading)
    _check_endings(edges)
    try:
        draft = assemble(edges, [each.label for each in declared])
    except InputError as error:
        error.args = ("\n".join([str(error), *_other_readings(rows, edges)]),)
        raise
    start = None
    if "start" in rows.numbers:
        start = rows.by_state(rows.numbers["start"], edges.states, state)
    return replace(draft, start=start, terminal_values=terminal_values)


def _long_edges(rows: Rows) -> Edges:
    """The edges of a table with a row for each, as yet without signals."""
    actions, action = rows.actions()
    states, (source, target) = rows.labelled("source", "target")
    are_rates = "rate" in rows.numbers
    weight = rows.values(rows.numbers["rate"]) if are_rates else rows.probabilities()
    return Edges(
        states, actions, source, action, target, weight, {}, rows.lines, rows.unit, are_rates
    )


def _other_readings(rows: Rows, edges: Edges) -> list[str]:
    """Hints on how the table may have been misread, to add to an error about its model."""
    hints = []
    if "action" not in rows.header.roles:
        hints.append("It has no action column, so it was read as a Markov chain.")
    for name in (name for name in edges.signals if folded(name) in STEP_LIKE):
        hints.append(f"If {quoted(name)} is the step, give {option('columns', f'step={name}')}.")
    return hints


def _declared_states(rows: Rows, states: Labels) -> list[StateOnlyRow]:
    """The state-only rows that name one of the model's states. Other such rows are notes."""
    known = set(states) if rows.state_rows else ()
    declared = [row for row in rows.state_rows if row.label in known]
    for row in declared:
        for column in rows.signal_columns():
            if has_number(row.cells[rows.place_of(column)]):
                advice = (
                    "What a terminal state is worth belongs on the rows that enter it, or in a "
                    f"column terminal_{column.name}."
                )
                if "rate" in rows.numbers and flow_name(column.name):
                    advice = "Give it any action, itself as its next state, and the rate 0."
                raise InputError(
                    f"{rows.unit} {row.line}: state {quoted(row.label)} has a {column.name} but no "
                    f"action or next state. {advice}"
                )
    return declared


def _choose_outcome(rows: Rows, outcome: str | None) -> None:
    """Keeps only the rows of one model, in a table whose outcome column tells several apart."""
    if "outcome" not in rows.header.roles:
        if outcome is not None:
            raise InputError(f"It has no idoutcome column, so leave out {option('outcome')}.")
        return
    outcomes, (column,) = rows.labelled("outcome")
    rename = "If the column only describes its rows, rename it."
    if outcome is None and len(outcomes) > 1:
        raise MissingOption(
            f"It holds {len(outcomes):,} models, the outcomes {listed(outcomes)}. "
            f"Choose one with {option('outcome')}. {rename}",
            "outcome",
            outcomes,
        )
    chosen = column == (0 if outcome is None else outcomes.index(outcome, "outcome"))
    # The CRAAM library numbers outcomes within each pair, so a pair may lack the chosen outcome.
    (states, (source,)), (actions, action) = rows.labelled("source"), rows.actions()
    pair = source * len(actions) + action
    for row in np.flatnonzero(~np.isin(pair, pair[chosen]))[:1]:
        raise InputError(
            f"Not every pair has the outcome {quoted(outcome)}: state {quoted(states[source[row]])}"
            f", action {quoted(actions[action[row]])} in {rows.unit.lower()} {rows.lines[row]} "
            f"lacks it. Give each pair every outcome, or each model a file of its own. {rename}"
        )
    rows.keep(np.flatnonzero(chosen))


def _check_endings(edges: Edges) -> None:
    """Refuse a column such as `done` that marks a transition into a non-terminal state.

    In a model such a column is only a signal, but the user would expect the episode to end there.
    """
    for name, flags in edges.signals.items():
        if folded(name) in _ENDINGS:
            active = np.zeros(len(edges.states), dtype=bool)
            earning = edges.signals.get(REWARD, 0) != 0
            active[edges.source[(edges.source != edges.target) | earning]] = True
            # An exported model gives the chance of ending on all of an action's rows.
            ends = (flags < 0) | (flags >= 1)
            for row in np.flatnonzero(ends & active[edges.target])[:1]:
                raise InputError(
                    f"{edges.line(row)}{quoted(name)} seems to end the episode, but state "
                    f"{quoted(edges.states[edges.target[row]])} goes on. Lead such rows to a state "
                    "without rows, or rename the column if it is a signal."
                )
