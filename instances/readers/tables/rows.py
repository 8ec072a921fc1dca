"""Reads a table's rows into columns of labels and numbers, leaving out the rows without data.

Models, logs, rewards and policies are all read here, so any of them may have titles, lines of
units, notes and totals. `headings` defines the roles of columns.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from rlx.instances.numbering import MISSING
from rlx.instances.readers.tables.headings import folded, usual_heading
from rlx.instances.readers.tables.labels import LabelCodes, joined_labels, label_of
from rlx.instances.readers.tables.numbers import NumberColumn, decimal_mark
from rlx.instances.readers.tables.table import ERROR_CELL, Batch, Cells, Table, is_blank, selected
from rlx.instances.timing import flow_name, one_for_each_state, terminal_name
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.errors import InputError, quoted

ONLY_ACTION = "go"
"""The action of a Markov chain."""

_LABEL_ROLES = ("source", "target", "action", "outcome", "episode", "part")
_SIGNAL_ROLES = ("reward", "duration")
_EMPTY = ("", "NA")
"""The second is how R writes an empty cell."""
_MISSING_IN_A_LOG = {*_EMPTY, "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "?", "\\N"}
_RULE = re.compile(r":?[-=]+:?")
"""A cell of the line under a header, as Markdown draws it, or a dash in a line of units."""
_TOTAL = re.compile(r"\W*((grand|sub)\W*)?(totals?|sums?|summe|gesamt|average|mean)\W*", re.I)

Blank = Literal["refused", "zero", "nan"]
"""What becomes of an empty cell in a column of numbers."""


class StateOnlyRow(NamedTuple):
    """A row with a state but no action or next state. It declares that state, or is a note."""

    line: int
    label: str
    cells: Sequence[Any]


class Rows:
    """The rows of a table that hold data, encoded batch by batch so that their text is not kept."""

    def __init__(self, table: Table, states: Iterable[str] = ()) -> None:
        """`states` are known to be states, even if one is called `Total`."""
        self.header, self.unit = header, unit = table.header, table.unit
        self.notes, self._states = table.notes, states or header.others
        is_log = header.purpose == "log"
        self._codes: dict[int, LabelCodes] = {}
        for role in _LABEL_ROLES:
            for part, at in enumerate(header.columns(role)):
                shared = role == "target" and self._codes[header.columns("source")[part]]
                self._codes[at] = shared or LabelCodes()
        self.numbers = {
            role: NumberColumn(role, unit, takes_dates=is_log and role == "step")
            for role in header.roles
            if role not in _LABEL_ROLES
        }
        self.others = {name: NumberColumn(name, unit, takes_dates=is_log) for name in header.others}
        self.state_rows: list[StateOnlyRow] = []
        texts = [*_EMPTY, *(header.cells[at] for at in self._codes)]
        patterns = [*map(re.escape, texts), _RULE.pattern, f"(?i:{_TOTAL.pattern})"]
        self._unusual = re.compile(rf"\s*(?:{'|'.join(patterns)})\s*")
        self._coded: dict[int, list[Ints]] = {at: [] for at in self._codes}
        kept_lines = [self._add(batch) for batch in table.batches if len(batch.lines)]
        self.lines: Ints = np.concatenate([np.zeros(0, np.intp), *kept_lines])
        if not len(self.lines):
            kind = "transitions" if header.purpose in ("model", "log") else "rows"
            raise InputError(f"There are no {kind} under its header.")
        self._chosen: Ints | slice = slice(None)
        numeric = [each for each in self.others.values() if self._is_signal(each)]
        self.decimal_mark = decimal_mark([*self.numbers.values(), *numeric], header.delimiter)

    def keep(self, rows: Ints) -> None:
        """Restricts all later results to these of the current rows, in this order."""
        self._chosen = rows if isinstance(self._chosen, slice) else self._chosen[rows]
        self.lines = self.lines[rows]

    def place(self, row: int | np.integer) -> str:
        """A row as a message names it, such as `Line 12`."""
        return f"{self.unit} {self.lines[row]}"

    def labelled(self, *roles: str, optional: bool = False) -> tuple[Labels, list[Ints]]:
        """The labels that the rows use in these roles, and each role's column of indices.

        An empty cell is refused, or if the labels are `optional` it gives `MISSING`.
        """
        is_log = self.header.purpose == "log"
        parts = []
        for places in zip(*map(self.header.columns, roles), strict=True):
            codes = self._codes[places[0]]
            columns = [self._column(at) for at in places]
            for role, column in zip(roles, columns, strict=True):
                for row in np.flatnonzero(codes.where(column, _is_error))[:1]:
                    text = quoted(codes.cell(column[row]))
                    raise InputError(f"{self.place(row)}: the {_noun(role)} is the error {text}.")
            parts.append(codes.labelled(columns, _is_missing_in_a_log if is_log else is_blank))
        labels, columns = parts[0] if len(parts) == 1 else joined_labels(parts)
        for role, column in () if optional else zip(roles, columns, strict=True):
            self.refuse_missing(role, column == MISSING)
        return labels, columns

    def refuse_missing(self, role: str, is_missing: Bools) -> None:
        for row in np.flatnonzero(is_missing)[:1]:
            raise InputError(f"{self.place(row)}: {self.empty_label(role)}")

    def empty_label(self, role: str) -> str:
        """The message for an empty cell in this role."""
        advice = " If it repeats the cell above, as a merged cell does, fill it down."
        if self.header.purpose == "log":
            advice = " Fill it in, or remove the records that it belongs to."
        elif role == "target":
            advice = ""
        return f"the {_noun(role)} is empty.{advice}"

    def actions(self, optional: bool = False) -> tuple[Labels, Ints]:
        """The actions and each row's index into them. A Markov chain has one."""
        if "action" not in self.header.roles:
            return Labels.of(ONLY_ACTION), np.zeros(len(self.lines), np.intp)
        actions, (action,) = self.labelled("action", optional=optional)
        return actions, action

    def groups(self, role: str) -> Ints:
        """A number for each row, which is the same for the same label in this role.

        The numbers depend on the labels alone. This is much quicker than `labelled`.
        """
        at = self.header.roles[role]
        codes = self._codes[at]
        self.refuse_missing(role, codes.where(self._column(at), _is_missing_in_a_log))
        return codes.ranks(self._column(at))

    def cell(self, role: str, row: int | np.integer) -> str:
        """A row's label in this role, quoted for a message."""
        at = self.header.roles[role]
        return quoted(self._codes[at].cell(self._column(at)[row]))

    def values(
        self, column: NumberColumn, blank: Blank = "refused", needed: Bools | None = None
    ) -> Floats:
        """The column's numbers. Outside the `needed` rows, a cell without one gives NaN."""
        values = column.values(self.decimal_mark)[self._chosen]
        lacking = np.isnan(values)
        if not lacking.any():
            return values
        blanks = column.blanks()[self._chosen]
        lacking &= True if needed is None else needed
        for wrong in (lacking & ~blanks, lacking & (blank == "refused")):
            for row in np.flatnonzero(wrong)[:1]:
                raise column.no_number(int(self.lines[row]), blanks[row])
        return np.where(blanks, 0.0, values) if blank == "zero" else values

    def probabilities(self) -> Floats:
        """The probability column, which a heading with % may give in percent."""
        chance = self.values(self.numbers["probability"])
        has_sign = "%" in self.header.cells[self.header.roles["probability"]]
        return chance / 100 if has_sign and chance.max() > 1 else chance

    def signal_columns(self) -> list[NumberColumn]:
        """The reward, the duration, and the further columns that hold numbers."""
        known = (self.numbers[role] for role in _SIGNAL_ROLES if role in self.numbers)
        return [*known, *(column for column in self.others.values() if self._is_signal(column))]

    def signals(self, needed: Bools | None = None) -> dict[str, Floats]:
        return {it.name: self.values(it, needed=needed) for it in self.signal_columns()}

    def place_of(self, column: NumberColumn) -> int:
        """The column's index among a row's cells."""
        is_further = self.others.get(column.name) is column
        return (self.header.others if is_further else self.header.roles)[column.name]

    def by_state(self, column: NumberColumn, states: Labels, state: Ints) -> Floats:
        """One number for each state, which any of its rows may give, even one without an action.

        `state` is each row's index among `states`.
        """
        values, lines = self.values(column, "nan"), self.lines
        place = {label: at for at, label in enumerate(states)} if self.state_rows else {}
        if alone := [row for row in self.state_rows if row.label in place]:
            own, own_lines = NumberColumn(column.name, self.unit), [row.line for row in alone]
            cells = [row.cells[self.place_of(column)] for row in alone]
            own.add(["" if str(it).strip() in _EMPTY else it for it in cells], np.array(own_lines))
            numbers = own.values(self.decimal_mark)
            for row in np.flatnonzero(np.isnan(numbers) & ~own.blanks())[:1]:
                raise own.no_number(own_lines[row], is_blank=False)
            values, lines = np.append(values, numbers), np.append(lines, own_lines)
            state = np.append(state, [place[row.label] for row in alone])
        name = column.name
        if name == "start":
            name, values = "start probability", np.where(values == 0, np.nan, values)
        return one_for_each_state(
            name, states, state, values, lambda at: f"{self.unit} {lines[at]}: "
        )

    def take_terminal_values(self, states: Labels, state: Ints) -> dict[str, Floats]:
        """Takes the columns `terminal_NAME` out of `others`, and gives each by state."""
        named = [
            name for name, it in self.others.items() if terminal_name(name) and self._is_signal(it)
        ]
        values = {name: self.by_state(self.others[name], states, state) for name in named}
        self.others = {name: it for name, it in self.others.items() if name not in values}
        return values

    def left_out(self) -> dict[str, str]:
        """For each further column that is no signal, why not."""
        return {
            name: it.why_not_numeric for name, it in self.others.items() if not self._is_signal(it)
        }

    def _is_signal(self, column: NumberColumn) -> bool:
        """Whether a column without a role is a signal.

        A column of words is not, unless it is the `terminal_NAME` or `NAME_rate` of another signal.
        """
        name = terminal_name(column.name) or ("rate" in self.numbers and flow_name(column.name))
        signals = (*_SIGNAL_ROLES, *self.others)
        # Terminal values may stand only in the rows that hold just a state.
        is_empty = bool(terminal_name(column.name)) and bool(column.blanks().all())
        return column.is_numeric or is_empty or bool(name and folded(name) in map(folded, signals))

    def _column(self, at: int) -> Ints:
        if len(self._coded[at]) > 1:
            self._coded[at] = [np.concatenate(self._coded[at])]
        return self._coded[at][0][self._chosen]

    def _add(self, batch: Batch) -> Ints:
        """Adds the batch's rows of data, and gives their lines."""
        columns, lines = batch
        header = self.header
        coded = {at: codes.enter(columns[at]) for at, codes in self._codes.items()}
        is_data = np.ones(len(lines), dtype=bool)
        for row in np.flatnonzero(self._unusual_rows(columns, coded)).tolist():
            is_data[row] = self._is_data([cells[row] for cells in columns], int(lines[row]))
        if not is_data.all():
            kept = np.flatnonzero(is_data)
            columns, lines = [selected(cells, kept) for cells in columns], lines[kept]
            coded = {at: codes[kept] for at, codes in coded.items()}
        if len(lines):
            for at, codes in coded.items():
                self._coded[at].append(codes)
            for role, column in self.numbers.items():
                column.add(columns[header.roles[role]], lines)
            for name, column in self.others.items():
                column.add(columns[header.others[name]], lines)
        return lines

    def _unusual_rows(self, columns: Sequence[Cells], coded: dict[int, Ints]) -> Bools:
        """Which rows may be notes, totals or the like, and so need the slower test `_is_data`."""
        header = self.header
        # The last row of each episode may well lack an action and a next state.
        roles = ("source",) if "episode" in header.roles else ("source", "action", "target")
        tests = (
            self._codes[at].where(coded[at], self._is_unusual) for at in header.columns(*roles)
        )
        unusual: Bools = np.any(list(tests), axis=0)
        for at in header.columns("episode"):
            unusual |= self._codes[at].where(coded[at], _is_missing_in_a_log)
        if not header.columns("action", "target", "episode"):
            rows = np.flatnonzero(~unusual)
            for at in self._number_columns():
                rows = rows[np.fromiter(map(is_blank, selected(columns[at], rows)), bool)]
            unusual[rows] = True
        return unusual

    def _is_unusual(self, cell: Any) -> bool:
        return (
            self._unusual.fullmatch(cell) is not None if isinstance(cell, str) else is_blank(cell)
        )

    def _number_columns(self) -> list[int]:
        header = self.header
        return [*header.columns(*_SIGNAL_ROLES), *header.others.values()]

    def _is_data(self, row: Sequence[Any], line: int) -> bool:
        """Whether the row is data, and not a repeated header, a line of units, a note or a total.

        A row that holds only a state is not data, and is added to `state_rows`.
        """
        header = self.header
        texts = ["" if is_blank(cell) else str(cell).strip() for cell in row]
        filled = [text for text in texts if text not in _EMPTY]
        is_header = all(texts[at] == header.cells[at] for at in header.roles.values())
        if is_header or all(map(_RULE.fullmatch, filled)):
            return False
        deciding = header.columns("action", "target")
        if "action" not in header.roles:
            deciding += header.columns("probability", "rate", "count")
        if any(texts[at] not in _EMPTY for at in deciding):
            return True
        has_numbers = any(has_number(texts[at]) for at in self._number_columns())
        if "episode" in header.roles and (episode := texts[header.roles["episode"]]):
            is_named = episode.isdigit() or (len(filled) > 1 and re.search(r"\d", episode))
            return bool(is_named or texts[header.roles["source"]])
        parts = [row[at] for at in header.columns("source")]
        if any(map(is_blank, parts)):
            return has_numbers and not deciding
        label = label_of(parts[0]) if len(parts) == 1 else label_of(tuple(map(label_of, parts)))
        if _TOTAL.fullmatch(label) and label not in self._states:
            return False
        has_word = any(texts[at] not in _EMPTY for at in self._number_columns())
        if (has_word and not deciding) or (has_numbers and header.purpose == "rewards"):
            return True
        self.state_rows.append(StateOnlyRow(line, label, row))
        return False


def has_number(cell: object) -> bool:
    """Whether a cell holds a number other than 0, or a formula's error in place of one."""
    return re.search("[1-9]", str(cell)) is not None or _is_error(cell)


def _noun(role: str) -> str:
    return usual_heading(role).replace("_", " ")


def _is_error(cell: object) -> bool:
    return isinstance(cell, str) and ERROR_CELL.fullmatch(cell) is not None


def _is_missing_in_a_log(cell: object) -> bool:
    return cell.strip() in _MISSING_IN_A_LOG if isinstance(cell, str) else is_blank(cell)
