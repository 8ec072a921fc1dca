"""Dialogs that move the run, choose what runs, or find a state."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from rlx.instances.builtin import FAMILIES
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.methods import METHODS
from rlx.solvers.running.config import STEPS
from rlx.solvers.support.errors import InputError
from rlx.solvers.support.parameters import Real
from rlx.solvers.theory.verdict import CONVERGED
from rlx.tui.explorer.curves import run_label
from rlx.tui.explorer.edits import Edits
from rlx.tui.kit.dialogs import Chooser, Prompt
from rlx.tui.kit.page import Page

_MOST_SEARCHED_STEPS = 1_000_000
_THRESHOLD = Real("the threshold", "", low=0, ends="(]")
_MOST_MATCHES = 200
_SEARCH_BLOCK = 20_000
"""Labels are searched in blocks of this many, so that a common word is found at once."""


class StateFinder(Chooser[int]):
    """Searches the labels of a model's states."""

    def __init__(self, labels: Labels, then: Callable[[int], None]) -> None:
        super().__init__("Find a state", (), then)
        self._labels = labels
        self._found: tuple[str, list[int]] | None = None

    def matches(self) -> Sequence[tuple[str, str, int]]:
        typed = self.entry.value.strip()
        if self._found is None or self._found[0] != typed:
            self._found = typed, self._search(typed)
        return [(self._labels[state], "", state) for state in self._found[1]]

    def _search(self, typed: str) -> list[int]:
        """The states that match the typed text.

        Integer labels match if they are at least the typed number. Text labels match if they
        contain the text, and an exact match comes first.
        """
        values = self._labels.values
        if values.dtype.kind in "iu":
            number = int(typed) if typed.removeprefix("-").isdecimal() and len(typed) < 19 else None
            matching = values >= number if number is not None else np.full(len(values), not typed)
            return list(np.flatnonzero(matching)[:_MOST_MATCHES].tolist())
        found = np.flatnonzero(values == typed).tolist()
        for first in range(0, len(values), _SEARCH_BLOCK):
            block = np.strings.lower(values[first : first + _SEARCH_BLOCK])
            found += (first + np.flatnonzero(np.strings.find(block, typed.lower()) >= 0)).tolist()
            if len(found) >= _MOST_MATCHES:
                break
        return list(dict.fromkeys(found))[:_MOST_MATCHES]


class Navigation:
    """The actions that move the run to another step, or choose what runs."""

    def __init__(self, page: Page, edits: Edits) -> None:
        self._page, self._edits = page, edits

    def go_to(self, t: int) -> None:
        self._edits.change(lambda: self._edits.exploration.seek(t))

    def action_go_to(self) -> None:
        about = "Any step, earlier or later. Esc cancels a long way there."
        self._page.app.push_screen(
            Prompt("Go to t", about, replace(STEPS, name="t").parse, self.go_to)
        )

    def action_first(self) -> None:
        self.go_to(0)

    def action_last(self) -> None:
        self._edits.change(
            lambda: self._edits.exploration.seek(self._edits.exploration.furthest_step)
        )

    def action_run_until(self) -> None:
        def run(threshold: float) -> str:
            exploration = self._edits.exploration
            reached = exploration.seek_phi(threshold, _MOST_SEARCHED_STEPS)
            return f"Φ is {'' if reached else 'not '}below {threshold:g} at t = {exploration.t}."

        def start(threshold: float) -> None:
            self._edits.change(partial(run, threshold))

        about = f"Steps on until Φ is below this, for at most {_MOST_SEARCHED_STEPS:,} steps."
        self._page.app.push_screen(
            Prompt("Run until Φ is below", about, _THRESHOLD.parse, start, f"{CONVERGED:g}")
        )

    def action_choose_instance(self) -> None:
        options = [(name, family.summary, name) for name, family in FAMILIES.items()]
        self._page.app.push_screen(Chooser("Instance", options, self._edits.open_model))

    def action_choose_method(self) -> None:
        methods = METHODS | self._edits.own_methods
        options = [(name, method.summary, method) for name, method in methods.items()]
        self._page.app.push_screen(Chooser("Method", options, self._edits.use_method))

    def action_own_method(self) -> None:
        about = "file.py:Name, where Name is a subclass of rlx.Method. This runs the file."
        self._page.app.push_screen(Prompt("Your own method", about, str, self._edits.load_method))

    def action_unpin(self) -> None:
        def offer(labels: list[str]) -> None:
            options = [(label, "", index) for index, label in enumerate(labels, 1)]
            self._page.app.push_screen(Chooser("Unpin", options, unpin))

        def labels() -> list[str]:
            if len(self._edits.exploration.runs) < 2:
                raise InputError("No run is pinned. c pins the current one.")
            return [run_label(run) for run in self._edits.exploration.runs[1:]]

        def unpin(index: int) -> None:
            self._edits.derive(lambda exploration: exploration.without(index))

        self._page.work(labels, offer)
