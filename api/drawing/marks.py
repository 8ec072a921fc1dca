"""What actions are called in a drawing: a name, and a mark that fits in a cell."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from string import ascii_letters
from unicodedata import east_asian_width

import numpy as np

from rlx.drawing.compass import ARROWS
from rlx.drawing.coordinates import numbers_in
from rlx.drawing.policy import ABSENT, CERTAIN, TERMINAL, UNDECIDED
from rlx.drawing.shading import whole_percent
from rlx.export.text import number, plain
from rlx.instances.terminals import TERMINAL_ACTION
from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.problem.layout import Layout, Move
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.cache import per_model

_LONGEST_MARK = 5
"""A longer one would make the cells of a map too wide."""
_SAMPLED_ACTIONS = 5000
"""The widths of marks and names are measured on at most this many actions."""
_NO_ACTION = {
    UNDECIDED: Move("undecided", "·"),
    TERMINAL: Move("terminal", "■"),
    ABSENT: Move("not at this step", "-"),
}


class ActionMarks:
    """The names and marks of a model's actions.

    Each method takes an action's number, or `UNDECIDED`, `TERMINAL` or `ABSENT`.
    """

    def __init__(self, labels: Labels, layout: Layout | None, arrows: bool) -> None:
        self._labels, self._arrows = labels, arrows
        self._moves = layout.map.moves if layout and layout.map else {}
        self.numbers = None if self._moves else _amounts(labels)
        """Each action's amount, if the actions are numbers such as order sizes; else None."""
        spread = np.linspace(0, len(labels) - 1, min(len(labels), _SAMPLED_ACTIONS))
        sample = [it for it in spread.round().astype(int) if labels[it] != TERMINAL_ACTION]
        self.width = max((_display_width(self.mark(action)) for action in sample), default=1)
        """The width of the longest mark, in terminal cells."""
        self.name_width = max((_display_width(self.name(action)) for action in sample), default=1)

    def name(self, action: int) -> str:
        if action < 0:
            return _NO_ACTION[action].name
        label = self._labels[action]
        return self._moves[label].name if label in self._moves else label

    def phrase(self, action: int) -> str:
        """The name, with the word "action" before it if it is only a number."""
        return "action " * bool(action >= 0 and self.numbers is not None) + self.name(action)

    def with_chance(self, text: str, action: int, chance: float) -> str:
        """An action's text with its chance after it, unless the action is certain."""
        if action < 0 or not chance < CERTAIN:
            return text
        return f"{text}{' ' if self.numbers is None else ': '}{whole_percent(chance)}"

    def explained(self, action: int) -> str:
        """For a key: the mark and the name, or only one of them if they are the same."""
        return " ".join(dict.fromkeys((self.mark(action), self.name(action))))

    def fitting(self, action: int, width: int) -> str:
        """The phrase if it is no longer than `width`, and else the name."""
        return self.phrase(action) if len(self.phrase(action)) <= width else self.name(action)

    def mark(self, action: int) -> str:
        """An arrow, a number or a letter, for cells in which the name does not fit."""
        if action < 0:
            return _NO_ACTION[action].arrow
        name = self.name(action)
        if self.numbers is not None:
            return name if len(name) <= _LONGEST_MARK else number(self.numbers[action], 3)
        if len(self._labels) <= len(ascii_letters):
            return self._letters[action]
        return name if len(name) <= _LONGEST_MARK else "…" + name[1 - _LONGEST_MARK :]

    @cached_property
    def _letters(self) -> list[str]:
        """A different mark for each action, taken from its name if that can be done."""
        marks: list[str] = []
        for action, label in enumerate(self._labels):
            wanted = [""] if label == TERMINAL_ACTION else self._candidates(action)
            marks.append(next(mark for mark in chain(wanted, ascii_letters) if mark not in marks))
        return marks

    def _candidates(self, action: int) -> Iterator[str]:
        label, name = self._labels[action], self.name(action)
        if label in self._moves and len(self._moves[label].arrow) == 1:
            yield self._moves[label].arrow
        if self._arrows and name.lower() in ARROWS:
            yield ARROWS[name.lower()]
        if self._arrows and name.lower() == "stay":
            yield "•"
        if 0 < len(name) <= 2 and name.isascii() and name.isalnum():
            yield name
        for letter in name:
            # A wide letter would push the cells of a map out of line.
            if letter.isalnum() and _display_width(letter.upper()) == 1:
                yield from (letter, letter.upper())


def marks_of(model: Model, arrows: bool = False) -> ActionMarks:
    """The model's action marks. With `arrows`, actions named after directions become arrows."""
    return _marks(model.dynamics, model.layout, arrows)


@per_model
def _marks(dynamics: Dynamics, layout: Layout | None, arrows: bool) -> ActionMarks:
    return ActionMarks(dynamics.action_labels, layout, arrows)


def _amounts(labels: Labels) -> Floats | None:
    values = labels.values
    if values.dtype.kind not in "iu":
        values = values.copy()
        values[values == TERMINAL_ACTION] = "0"
    return numbers_in(Labels(values))


def _display_width(text: str) -> int:
    return sum(1 + (east_asian_width(letter) in "WF") for letter in plain(text))
