"""Builds a model from a function that lists what can follow a state."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from itertools import chain, islice
from typing import Any, Unpack

import numpy as np

from rlx.instances.assembly import Edges, assemble
from rlx.instances.edges import with_reward
from rlx.instances.numbering import Catalogue, label_column, label_text, numbered
from rlx.instances.quantities import as_numbers
from rlx.instances.question import QuestionWithoutStart, checked_question, posed
from rlx.solvers.mdp.dynamics import MOST_STATES, MOST_TRANSITIONS
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.errors import InputError, quoted
from rlx.solvers.support.progress import report

Successors = Callable[[Any], Iterable[tuple[Any, ...]] | None]

MOST_SIGNALS = 256

_BATCH = 2000
"""Rows packed at once: so few that they are freed before the garbage collector gets to them."""
_FORM = "(action, next_state, probability, reward) or (..., reward, {signal: number})"


def from_function(
    successors: Successors,
    start: Any,
    *,
    states: Iterable[Hashable] = (),
    **question: Unpack[QuestionWithoutStart],
) -> Model:
    """A model of the states that can be reached from `start`, and from any further `states`.

    `successors(state)` yields (action, next_state, probability, reward), or these and a dictionary
    of signals, which are 0 where it leaves them out. A state for which it yields nothing is
    terminal. States and actions are numbers, texts or tuples. `start` is a state, or
    {state: probability}. The other keywords are those of `load`.
    """
    checked_question(question)
    states = list(states)
    firsts = list(start.keys()) if hasattr(start, "items") else [start]
    if isinstance(start, str) and start == "uniform" and states:
        firsts = []
    search = _Search(successors)
    search.run([*firsts, *states])
    draft = assemble(search.edges(), list(map(label_text, states)))
    return posed(
        replace(draft, name=getattr(successors, "__name__", "model")), {**question, "start": start}
    )


class _Found(dict[Hashable, int]):
    """Numbers each state that it is asked for, and queues the new ones."""

    def __init__(self) -> None:
        self.queue: list[Hashable] = []

    def __missing__(self, state: Hashable) -> int:
        self[state] = number = len(self)
        self.queue.append(state)
        return number


class _Search:
    """Visits the states breadth first, and packs their transitions into arrays as it goes."""

    def __init__(self, successors: Successors) -> None:
        self._successors = successors
        self._found, self._actions = _Found(), Catalogue()
        self._counts, self._targets = array("q"), array("q")
        self._rows: list[Any] = []
        self._parts: defaultdict[str, list[Any]] = defaultdict(list)
        self._signals: defaultdict[str, list[tuple[int, Floats]]] = defaultdict(list)

    def run(self, firsts: list[Any]) -> None:
        found, targets = self._found, self._targets
        for state in firsts:
            found[_checked_label(state)]
        for number, state in enumerate(found.queue):
            room = MOST_TRANSITIONS + 1 - len(targets)
            rows = list(islice(self._successors(state) or (), room))
            try:
                # What cannot happen leads to no new state, which might lie past the model's edge.
                targets.extend([found[row[1]] if row[2] else number for row in rows])
            except (TypeError, LookupError, ValueError):
                raise _bad_row(state, rows) from None
            self._counts.append(len(rows))
            self._rows += rows
            if len(self._rows) >= _BATCH:
                self._pack()
        self._pack()

    def edges(self) -> Edges:
        columns = {name: np.concatenate(parts) for name, parts in self._parts.items()}
        if not columns:
            raise InputError("The function yields nothing for the start, so there is no model.")
        states, state = _ranked("states", self._found.queue)
        actions, action = _ranked("actions", list(self._actions.codes))
        signals = {name: np.zeros(len(self._targets)) for name in self._signals}
        for name, parts in self._signals.items():
            for at, values in parts:
                signals[name][at : at + len(values)] = values
        return Edges(
            states,
            actions,
            np.repeat(state, self._counts),
            action[columns["action"]],
            state[np.asarray(self._targets)],
            columns["probability"],
            with_reward(columns["reward"], signals),
        )

    def _pack(self) -> None:
        rows, self._rows = self._rows, []
        self._check_size()
        if not rows:
            return
        widths = set(map(len, rows))
        try:
            if not widths <= {4, 5}:
                raise ValueError
            self._parts["action"].append(self._actions.enter([row[0] for row in rows]))
            for place, name in ((2, "probability"), (3, "reward")):
                self._parts[name].append(
                    np.array([row[place] for row in rows], float).reshape(len(rows))
                )
            if 5 in widths:
                self._pack_signals([row[4] if len(row) == 5 else {} for row in rows])
        except InputError:
            raise
        except (TypeError, ValueError, AttributeError, OverflowError):
            raise _bad_row(None, rows) from None

    def _pack_signals(self, given: list[Mapping[str, float]]) -> None:
        at = len(self._targets) - len(given)
        for name in dict.fromkeys(name for each in given for name in each.keys()):  # noqa: SIM118
            values = as_numbers(name, [each.get(name, 0) for each in given])
            self._signals[str(name)].append((at, values.reshape(len(given))))
            if len(self._signals) > MOST_SIGNALS:
                raise InputError(f"It names more than {MOST_SIGNALS} signals, which is the limit.")

    def _check_size(self) -> None:
        count = len(self._found)
        report(f"Finding states: {count:,} so far")
        sizes = (
            (count, MOST_STATES, "states"),
            (len(self._targets), MOST_TRANSITIONS, "transitions"),
        )
        for size, most, unit in sizes:
            if size > most:
                raise InputError(
                    f"The function reaches more than {most:,} {unit}, which is the limit. The last "
                    f"state found is {quoted(self._found.queue[-1])}. Does a count grow for ever?"
                )


def _ranked(kind: str, objects: list[Any]) -> tuple[Labels, Ints]:
    if (counts := _counts(objects)) is not None:
        order = np.lexsort(counts.T[::-1])
        form = f"({', '.join(['%d'] * counts.shape[1])})"
        texts = [form % objects[at] for at in order.tolist()]
        return Labels(np.array(texts, np.dtypes.StringDType())), np.argsort(order)
    labels, (rank,) = numbered(label_column(kind, objects))
    if len(labels) < len(objects):
        label = labels[np.bincount(rank).argmax()]
        raise InputError(f"Two different {kind} have the label {quoted(label)}; make them one.")
    return labels, rank


def _counts(objects: list[Any]) -> Ints | None:
    """The usual states, tuples of counts, as rows. Sorting these gives the natural order."""
    if set(map(type, objects)) != {tuple} or len(set(map(len, objects))) > 1:
        return None
    parts = list(chain.from_iterable(objects))
    if not set(map(type, parts)) <= {int, np.intp} or not parts:
        return None
    counts = np.array(parts).reshape(len(objects), -1)
    return counts if counts.dtype == np.intp and counts.min() >= 0 else None


def _checked_label(given: Any) -> Hashable:
    try:
        hash(given)
    except TypeError:
        raise InputError(
            f"States and actions are numbers, texts or tuples, not {quoted(given)}."
        ) from None
    label: Hashable = given
    return label


def _bad_row(state: Any, rows: list[Any]) -> InputError:
    def is_sound(row: Any) -> bool:
        if not isinstance(row, tuple | list) or len(row) not in (4, 5):
            return False
        _checked_label(row[0]), _checked_label(row[1])
        signals = row[4] if len(row) == 5 else {}
        return isinstance(signals, Mapping) and all(
            np.isscalar(it) and not isinstance(it, str | complex)
            for it in (*row[2:4], *signals.values())
        )

    row = next((row for row in rows if not is_sound(row)), rows[0])
    where = "" if state is None else f" for the state {quoted(state)}"
    return InputError(f"The function gave {quoted(row)}{where}. It must yield {_FORM}.")
