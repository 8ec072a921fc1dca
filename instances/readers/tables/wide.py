"""A table with one row for each state and action, and one column for each next state."""

import re

import numpy as np

from rlx.instances.assembly import Edges
from rlx.instances.numbering import ranked
from rlx.instances.quantities import rounding_allowance
from rlx.instances.readers.reading import Reading
from rlx.instances.readers.tables.headings import no_header
from rlx.instances.readers.tables.rows import Rows, has_number
from rlx.instances.timing import terminal_name
from rlx.solvers.mdp.dynamics import check_size
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.errors import InputError, MissingOption, option, quoted

_PREFIXED = re.compile(
    r"(?:probability|prob|pr(?![^\W_])|p|to|next.state|next|count|n)(?:\((.+)\)|[\W_]*(.+))",
    re.IGNORECASE,
)


def wide_edges(rows: Rows, reading: Reading) -> tuple[Edges, Ints]:
    """The edges, as yet without signals, and the row of each.

    In a log, the edges' probabilities are counts.
    """
    origins, (source,) = rows.labelled("source")
    actions, action = rows.actions()
    columns = _take_next_states(rows, set(origins), reading)
    states, rank = ranked([*origins, *columns])
    matrix = np.column_stack(list(columns.values()))
    check_size(len(states), int(np.count_nonzero(matrix)))
    present = matrix != 0
    # A row of zeros keeps one edge, so that the check of the sums reports it.
    present[~present.any(axis=1), 0] = True
    row, column = np.nonzero(present)
    source, target = rank[source[row]], rank[len(origins) + column]
    weight, lines = matrix[row, column], rows.lines[row]
    return Edges(states, actions, source, action[row], target, weight, {}, lines, rows.unit), row


def _take_next_states(rows: Rows, origins: set[str], reading: Reading) -> dict[str, Floats]:
    """Takes the columns of next states out of `rows.others`, and gives them by state.

    First come the columns that name one of the `origins` (the states that have rows), as `worn` or
    `p_worn` does. Further columns count as terminal states until each row sums to 1.
    """
    state_of = _states_by_heading(rows, origins)
    for name in (name for name in rows.others if state_of.get(name) in origins):
        if rows.others[name].has_word(name):
            raise InputError(
                "It holds several matrices, one below the other. The layout needed is one header, "
                "with an action column beside the state."
            )
    columns: dict[str, Floats] = {}
    total, most = np.zeros(len(rows.lines)), 1 + rounding_allowance(len(state_of))
    for name in sorted(state_of, key=lambda name: state_of[name] not in origins):
        state, column = state_of[name], rows.others[name]
        if state not in origins and (not column.is_numeric or terminal_name(name)):
            continue
        if state in origins:
            is_state = True
        elif rows.header.purpose == "log":
            is_state = name != state or _is_counted_state(
                name, rows.values(column, "zero"), reading
            )
        elif is_state := total.min() < 2 - most:
            values = rows.values(column, "zero")
            is_state = values.min() >= 0 and (total + values).max() <= most
        if is_state:
            for row in rows.state_rows:
                if has_number(row.cells[rows.header.others[name]]):
                    raise InputError(f"{rows.unit} {row.line}: {rows.empty_label('action')}")
            values = rows.values(rows.others.pop(name), "zero")
            columns[state] = columns.get(state, 0) + values
            total += values
        if rows.header.purpose != "log" and total.max() >= 2 and (np.rint(total) == total).all():
            raise MissingOption(
                f"{rows.place(total.argmax())} holds whole numbers above 1, not probabilities. If "
                f"they are counts, give {option('log', True)}.",
                "log",
            )
    return columns


def _states_by_heading(rows: Rows, origins: set[str]) -> dict[str, str]:
    """The state that each heading would stand for, if its column is one of next states."""
    # Headings may be in capitals, unless the states' own letter case tells some columns apart.
    has_case = len({name.casefold() for name in rows.others}) < len(rows.others)
    spelling = {} if has_case else {label.casefold(): label for label in origins}

    def state(name: str) -> str:
        return name if name in origins else spelling.get(name.casefold(), name)

    bare = {name: state(name) for name in rows.others}
    matches = filter(None, map(_PREFIXED.fullmatch, rows.others))
    prefixed = {it[0]: state(it[1] or it[2]) for it in matches}
    states = max(bare, prefixed, key=lambda each: len(origins.intersection(each.values())))
    if origins.isdisjoint(states.values()):
        raise no_header(rows.header.cells, rows.header.purpose)
    return states


def _is_counted_state(name: str, values: Floats, reading: Reading) -> bool:
    """Whether a column in a table of counts is a terminal state, and not a signal.

    Counts have no known sum, so if the column could be either, the user is asked.
    """
    if name in reading.until:
        return True
    is_named = name.casefold() in map(str.casefold, reading.signals)
    if is_named or values.min() < 0 or (np.rint(values) != values).any():
        return False
    raise MissingOption(
        f"The column {quoted(name)} may count the moves into a state where episodes end, or be a "
        f"signal. If it is a state, give {option('until', name)}. If it is a signal, use it in the "
        f"objective or a budget, or move it to a table for {option('rewards')}.",
        "until",
        [name],
    )
