"""Dialogs that move the run, or choose what runs."""

from dataclasses import replace
from functools import partial

from rlx.instances.builtin import FAMILIES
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


class Navigation:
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

    def action_own_metric(self) -> None:
        about = "A name such as bound, or file.py:name for a function of yours. That runs the file."
        self._page.app.push_screen(Prompt("Chart a metric", about, str, self._edits.load_metric))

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
