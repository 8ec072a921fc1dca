"""Takes the reward, and any other signals, from further tables."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from rlx.instances.assembly import Edges
from rlx.instances.draft import REWARD
from rlx.instances.names import spelling
from rlx.instances.numbering import MISSING, common_keys, equal_keys, indices_among
from rlx.instances.readers.reading import Reading
from rlx.instances.readers.streams import naming, table_name
from rlx.instances.readers.tables.headings import folded
from rlx.instances.readers.tables.opening import open_table
from rlx.instances.readers.tables.rows import Rows
from rlx.instances.timing import STEP_LIKE, checked_steps, flow_name, terminal_name
from rlx.solvers.mdp.dynamics import EVERY_STEP, check_size
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.problem.timing import DURATION, StepAmounts
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.errors import InputError, quoted


def with_rewards(edges: Edges, reading: Reading, is_log: bool = False) -> Edges:
    """The edges with the signals of each table in `reading.rewards`."""
    given = [] if reading.rewards is None else reading.rewards
    are_several = isinstance(given, list | tuple) and all(map(_is_whole_table, given))
    origins = dict.fromkeys(edges.signals, "the table of transitions")
    for number, each in enumerate(given if are_several else [given], start=1):
        name = table_name(each, f"table {number} of rewards" if are_several else "the rewards")
        with naming(f"In {name}"):
            table = _RewardTable(rows_of_amounts(each, edges.states, reading), edges)
            if is_log and table.by_step.any():
                raise InputError("The rewards of a log cannot depend on the step.")
            edges = table.joined_to(edges)
        before = list(origins)
        for signal in table.signals:
            for earlier in (
                it for it in before if spelling(signal, [it]) or spelling(it, [signal])
            ):
                raise InputError(
                    f"Both {origins[earlier]} and {name} have a column {quoted(signal)}. Remove or "
                    "rename one of them."
                )
            origins[signal] = name
    return edges


def rows_of_amounts(given: Any, states: Labels, reading: Reading) -> Rows:
    """The rows of a table of rewards or of terminal values. A Series gives the reward by state."""
    if hasattr(given, "to_frame") and hasattr(given, "index"):
        given = given.to_frame(given.name if isinstance(given.name, str) else REWARD)
    return Rows(open_table(given, "rewards", reading.columns, reading.encoding), states)


def known_indices(rows: Rows, role: str, known: Labels) -> Ints:
    """The index among the model's labels of each row's label in this role."""
    own, (column,) = rows.labelled(role)
    index: Ints = indices_among(known, own)[column]
    for row in np.flatnonzero(index == MISSING)[:1]:
        kind = "action" if role == "action" else "state"
        raise InputError(f"{rows.place(row)}: the model has no {kind} {quoted(own[column[row]])}.")
    return index


def _is_whole_table(given: Any) -> bool:
    """Whether an item of a list is a table, and not one of a table's rows."""
    return isinstance(given, str | os.PathLike) or hasattr(given, "to_numpy")


class _RewardTable:
    """A table of rewards or other signals, to be joined to a model's edges.

    Each row gives its numbers to the transitions that have its state and, where the table has such
    columns, its action, next state and step. The other transitions get 0.
    """

    def __init__(self, rows: Rows, edges: Edges) -> None:
        self._rows, roles = rows, rows.header.roles
        going_on = set(edges.states.texts()[np.unique(edges.source)]) if rows.state_rows else ()
        for row in (each for each in rows.state_rows if each.label in going_on):
            raise InputError(f"{rows.unit} {row.line} has no number; write 0 for none.")
        labels = {"source": edges.states, "action": edges.actions, "target": edges.states}
        self._keys = {it: known_indices(rows, it, labels[it]) for it in labels if it in roles}
        self._step = np.full(len(rows.lines), EVERY_STEP)
        if "step" in roles:
            self._step = checked_steps(rows.values(rows.numbers["step"], "nan"), rows.place)
        self.by_step = self._step != EVERY_STEP
        self.signals = [column.name for column in rows.signal_columns()]
        self._actions = {}
        """In a table with one column for each action, the index of each column's action."""
        if "action" not in roles and set(self.signals) <= set(edges.actions):
            self._actions = {it: at for at, it in enumerate(edges.actions) if it in rows.others}
        self.signals = [REWARD] if self._actions else self.signals
        if not self.signals:
            reasons = (f" {quoted(name)}: {why}." for name, why in rows.left_out().items())
            raise InputError(f"It has no column of numbers.{next(reasons, '')}")
        for name, why in rows.left_out().items() if edges.are_rates else ():
            if flow_name(name):
                raise InputError(f"{why[0].upper()}{why[1:]}, in the column {quoted(name)}.")
        for name in filter(terminal_name, self.signals):
            raise InputError(f"{quoted(name)} belongs in a table of terminal values.")

    def joined_to(self, edges: Edges) -> Edges:
        """The edges with this table's signals."""
        ours = {"source": edges.source, "action": edges.action, "target": edges.target}
        row_keys, edge_keys = common_keys(
            *([it[r] for r in self._keys] for it in (self._keys, ours))
        )
        self._check_rows(row_keys, edge_keys)
        row_of = np.full(max(row_keys.max(), edge_keys.max()) + 1, MISSING)
        row_of[row_keys[~self.by_step]] = np.flatnonzero(~self.by_step)
        signals = self._amounts(row_of[edge_keys], edges.action)
        left_out = {**edges.left_out, **({} if self._actions else self._rows.left_out())}
        notes = (*edges.notes, *self._rows.notes)
        edges = replace(
            edges, signals=signals | dict(edges.signals), left_out=left_out, notes=notes
        )
        if not self.by_step.any():
            return edges
        if "target" in self._keys or edges.are_rates or DURATION in self.signals:
            return self._with_own_edges_at_steps(edges)
        return self._with_step_signals(edges)

    def _check_rows(self, row_keys: Ints, edge_keys: Ints) -> None:
        """Refuse two rows for the same transitions, and a non-zero row that matches none."""
        rows = self._rows
        (keys,) = common_keys([row_keys, self._step + 1])
        last = np.empty(keys.max() + 1, np.intp)
        last[keys] = np.arange(len(keys))
        for row in np.flatnonzero(last[keys] != np.arange(len(keys)))[:1]:
            first, second = rows.lines[[row, last[keys[row]]]]
            steps = (name for name in rows.others if folded(name) in STEP_LIKE)
            hints = (f" If {quoted(name)} is the step, call that column step." for name in steps)
            raise InputError(
                f"{rows.unit}s {first} and {second} are about the same transitions."
                + next(hints, "")
            )
        unmatched = ~np.isin(row_keys, edge_keys)
        for column in rows.signal_columns() if unmatched.any() else ():
            amounts = rows.values(column, needed=np.zeros_like(unmatched))
            for row in np.flatnonzero(unmatched & (np.abs(amounts) > 0))[:1]:
                raise InputError(
                    f"{rows.place(row)} matches no transition. A terminal state's reward belongs "
                    "on the transitions that enter it, or in a table of terminal values."
                )

    def _amounts(self, row: Ints, action: Ints) -> dict[str, Floats]:
        """Each signal for some transitions, given their rows in the table and their actions."""
        rows = self._rows

        def amounts(column: Any, used: Ints) -> Floats:
            # Any other cell may be empty or `n/a`, as for an action that a state does not have.
            needed = np.bincount(used + 1, minlength=len(rows.lines) + 1)[1:] > 0
            return np.append(rows.values(column, needed=needed), 0.0)[used]

        if not self._actions:
            return {column.name: amounts(column, row) for column in rows.signal_columns()}
        reward = np.zeros(len(row))
        for name, index in self._actions.items():
            reward[action == index] = amounts(rows.others[name], row[action == index])
        return {REWARD: reward}

    def _pairs_of_steps(self, edges: Edges) -> tuple[Ints, Ints, Ints]:
        """The row, state and action for each pair that a row with a step applies to."""
        (pair,) = common_keys([edges.source, edges.action])
        example = np.empty(pair.max() + 1, np.intp)
        example[pair] = np.arange(len(pair))
        pairs = {"source": edges.source[example], "action": edges.action[example]}
        roles, own = pairs.keys() & self._keys.keys(), np.flatnonzero(self.by_step)
        row, at = equal_keys([self._keys[it][own] for it in roles], [pairs[it] for it in roles])
        return own[row], pairs["source"][at], pairs["action"][at]

    def _with_step_signals(self, edges: Edges) -> Edges:
        """The edges with amounts by step, state and action; the steps share their transitions."""
        row, state, action = self._pairs_of_steps(edges)
        added = {
            name: StepAmounts(self._step[row], state, action, amounts)
            for name, amounts in self._amounts(row, action).items()
        }
        return replace(edges, step_signals={**edges.step_signals, **added})

    def _with_own_edges_at_steps(self, edges: Edges) -> Edges:
        """The edges, copied for each step that this table lists, with that step's amounts.

        This is needed if the amounts depend on the next state, or the model has rates or durations.
        """
        row, state, action = self._pairs_of_steps(edges)
        edges, own = edges.with_own_edges(self._step[row], state, action)
        assert edges.step is not None
        check_size(0, len(edges.source))
        ours = {"source": edges.source, "action": edges.action, "target": edges.target}
        at, row = equal_keys(
            [edges.step[own] + 1, *(ours[role][own] for role in self._keys)],
            [self._step + 1, *self._keys.values()],
        )
        row_of = np.full(len(own), MISSING)
        row_of[at] = row
        for name, amounts in self._amounts(row_of, edges.action[own]).items():
            edges.signals[name][own] = amounts
        return edges
