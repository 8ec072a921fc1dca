"""Builds a model from a function that lists what can follow a state."""

import inspect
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
from rlx.instances.question import QuestionWithoutStart, apply_question, checked_question
from rlx.instances.terminal_values import OF_THE_OBJECTIVE
from rlx.instances.timing import STEP_LIKE
from rlx.solvers.mdp.dynamics import MOST_STATES, MOST_TRANSITIONS
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.errors import InputError, MissingOption, option, quoted
from rlx.solvers.support.progress import report

Successors = Callable[..., Iterable[tuple[Any, ...]] | None]

MOST_SIGNALS = 256
"""Each takes an array with a number for every transition."""

_BATCH = 2000
"""Rows that are packed into arrays at once. With more, the garbage collector slows the search."""
_FORM = "(action, next_state, probability, reward) or (..., reward, {signal: number})"


def from_function(
    successors: Successors,
    start: Any,
    *,
    states: Iterable[Hashable] = (),
    rates: bool = False,
    **question: Unpack[QuestionWithoutStart],
) -> Model:
    """A model of the states that can be reached from `start`, and from any further `states`.

    `successors(state)` yields (action, next_state, probability, reward), or these and a dictionary
    of signals, which are 0 where it leaves them out. A state for which it yields nothing is
    terminal. States and actions are numbers, texts or tuples. `start` is a state, or
    {state: probability}.

    Under a horizon, the function may take `(state, step)`. With `rates`, it yields rates in place
    of probabilities. `terminal_values` may be a function of the state, which gives a number or a
    dictionary of signals. The other keywords are those of `load`.

    >>> def walk(state):
    ...     if state < 2:
    ...         yield "on", state + 1, 1.0, -1
    >>> from_function(walk, start=0, gamma=1).states
    ['0', '1', '2']
    """
    horizon = checked_question(question).get("horizon")
    states = list(states)
    firsts = list(start.keys()) if hasattr(start, "items") else [start]
    if isinstance(start, str) and start == "uniform" and states:
        firsts = []
    search = _Search(successors)
    if not _takes_step(successors, bool(horizon)):
        search.run([*firsts, *states])
    elif horizon:
        search.run_by_step([*firsts, *states], horizon)
    else:
        needs = f"The function takes a state and a step, so it needs {option('horizon', 'H')}."
        raise MissingOption(needs, "horizon")
    draft = assemble(replace(search.edges(), are_rates=rates), list(map(label_text, states)))
    asked: dict[str, Any] = {**question, "start": start}
    if callable(value_of := asked.get("terminal_values")):
        asked["terminal_values"] = _terminal_values(value_of, search.states)
    return apply_question(replace(draft, name=getattr(successors, "__name__", "model")), asked)


def _takes_step(successors: Successors, has_horizon: bool) -> bool:
    """Whether the function needs a second argument, or under a horizon has one such as `step=0`."""
    try:
        parameters = inspect.signature(successors).parameters.values()
    except (TypeError, ValueError):  # Some built-in functions do not tell.
        return False
    by_position = [it for it in parameters if it.kind <= it.POSITIONAL_OR_KEYWORD]
    if len(by_position) < 2:
        return False
    name, default = by_position[1].name, by_position[1].default
    # With another default, as in `step=2`, it is more likely the size of a move.
    is_first_step = default is None or (isinstance(default, int) and default == 0)
    is_optional_step = has_horizon and name in ("step", *STEP_LIKE) and is_first_step
    return default is inspect.Parameter.empty or is_optional_step


def _terminal_values(
    value_of: Callable[[Any], Any], states: list[Any]
) -> dict[str, dict[Any, Any]]:
    """The terminal values that `value_of` gives these states, as {signal: {state: value}}."""
    values: defaultdict[str, dict[Any, Any]] = defaultdict(dict)
    for state in states:
        given = value_of(state)
        by_signal = given if isinstance(given, Mapping) else {OF_THE_OBJECTIVE: given or 0}
        for name, value in by_signal.items():
            values[name][state] = value
    return values


class _StateNumbers(dict[Hashable, int]):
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
        self._found, self._actions = _StateNumbers(), Catalogue()
        self._sources, self._counts, self._steps = array("q"), array("q"), array("q")
        """One entry for each call of the function."""
        self._targets = array("q")
        self._rows: list[Any] = []
        self._parts: defaultdict[str, list[Any]] = defaultdict(list)
        self._signals: defaultdict[str, list[tuple[int, Floats]]] = defaultdict(list)

    @property
    def states(self) -> list[Hashable]:
        return self._found.queue

    def run(self, firsts: list[Any]) -> None:
        for state in firsts:
            self._found[_checked_label(state)]
        for number, state in enumerate(self.states):
            self._add(number, self._successors(state))
        self._pack()

    def run_by_step(self, firsts: list[Any], horizon: int) -> None:
        """Calls the function at each step, for the states that can be reached at that step."""
        layer = {self._found[_checked_label(state)] for state in firsts}
        for step in range(horizon):
            following: set[int] = set()
            for number in sorted(layer):
                self._steps.append(step)
                done = len(self._targets)
                rows = self._add(number, self._successors(self.states[number], step))
                targets = zip(self._targets[done:], rows, strict=True)
                following.update(target for target, row in targets if row[2])
            layer = following
        self._pack()

    def _add(self, number: int, given: Iterable[Any] | None) -> list[Any]:
        """Records the transitions that the function yields for state `number`, and returns them."""
        found, targets = self._found, self._targets
        rows = list(islice(given or (), MOST_TRANSITIONS + 1 - len(targets)))
        try:
            # A transition of probability 0 adds no state, since its target may be invalid.
            targets.extend([found[row[1]] if row[2] else number for row in rows])
        except (TypeError, LookupError, ValueError):
            raise _bad_row(found.queue[number], rows) from None
        self._sources.append(number)
        self._counts.append(len(rows))
        self._rows += rows
        if len(self._rows) >= _BATCH:
            self._pack()
        return rows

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
            np.repeat(state[np.asarray(self._sources)], self._counts),
            action[columns["action"]],
            state[np.asarray(self._targets)],
            columns["probability"],
            with_reward(columns["reward"], signals),
            step=np.repeat(self._steps, self._counts) if self._steps else None,
        )

    def _pack(self) -> None:
        """Moves the transitions collected so far from Python tuples into arrays."""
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
    """The labels of distinct states or actions in natural order, and the index of each object."""
    if (counts := _integer_rows(objects)) is not None:
        order = np.lexsort(counts.T[::-1])
        form = f"({', '.join(['%d'] * counts.shape[1])})"
        texts = [form % objects[at] for at in order.tolist()]
        return Labels(np.array(texts, np.dtypes.StringDType())), np.argsort(order)
    labels, (rank,) = numbered(label_column(kind, objects))
    if len(labels) < len(objects):
        label = labels[np.bincount(rank).argmax()]
        raise InputError(f"Two different {kind} have the label {quoted(label)}; make them one.")
    return labels, rank


def _integer_rows(objects: list[Any]) -> Ints | None:
    """If all objects are equally long tuples of integers from 0, an array with a row for each.

    Sorting the rows is a quick way to the natural order.
    """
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
    def is_valid(row: Any) -> bool:
        if not isinstance(row, tuple | list) or len(row) not in (4, 5):
            return False
        _checked_label(row[0]), _checked_label(row[1])
        signals = row[4] if len(row) == 5 else {}
        return isinstance(signals, Mapping) and all(
            np.isscalar(it) and not isinstance(it, str | complex)
            for it in (*row[2:4], *signals.values())
        )

    row = next((row for row in rows if not is_valid(row)), rows[0])
    where = "" if state is None else f" for the state {quoted(state)}"
    return InputError(f"The function gave {quoted(row)}{where}. It must yield {_FORM}.")
