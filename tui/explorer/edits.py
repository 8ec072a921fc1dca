"""Holds the exploration, and makes the user's changes to it on the worker thread.

A change that fails leaves the exploration as it was.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto
from functools import partial
from typing import Any

from rlx.exploration.exploration import Exploration
from rlx.exploration.resuming import leave
from rlx.exploration.source import ModelSource
from rlx.export.text import number
from rlx.solvers.methods import METHODS, find_method
from rlx.solvers.methods.method import Method
from rlx.solvers.metrics.gaps import gaps_of
from rlx.solvers.problem.constraint import Constraint
from rlx.solvers.problem.model import Model
from rlx.solvers.support.errors import InputError
from rlx.tui.explorer.undo import Earlier, Undo

Job = Callable[[], str | None]


class NothingOpen(InputError):
    pass


class _Standing(Enum):
    """Whose the exploration is."""

    AS_OPENED = auto()
    DERIVED = auto()
    """Started anew from the one before it, with something changed."""
    RESTARTED = auto()
    """The one before it from its start, so that until it moves it holds nothing new."""
    EDITED = auto()
    GUIDED = auto()
    """A tour's, steps and all."""
    TAKEN_OVER = auto()
    """Set up by a tour, and stepped by the user."""


class Edits:
    def __init__(self, change: Callable[[Job], None]) -> None:
        """`change` runs a job on the worker, shows the message that it returns, and redraws."""
        self.change = change
        self.opened: Exploration | None = None
        self.own_methods: dict[str, Method] = {}
        self._standing = _Standing.AS_OPENED
        self._found_at = 0, 0
        self._undo = Undo()

    @property
    def exploration(self) -> Exploration:
        if self.opened is None:
            raise NothingOpen("No model is open. Press o to open one.")
        return self.opened

    @property
    def has_work(self) -> bool:
        """Whether the exploration holds anything of the user's that opening it again would not."""
        if self.opened is None or self._standing is _Standing.GUIDED:
            return False
        stepped = (self.opened.t, self.opened.horizon) != self._found_at
        return stepped or self._standing in (_Standing.DERIVED, _Standing.EDITED)

    @property
    def has_unkept_work(self) -> bool:
        return self.has_work or bool(self._undo.unkept)

    def leave_all(self, even_a_look: bool) -> None:
        """At the end: keep all work, the present last, among the explorations to resume."""
        present = [self.opened] if self.opened and (even_a_look or self.has_work) else []
        for exploration in (*self._undo.unkept, *present):
            leave(exploration)

    def recover(self) -> None:
        """Worker: go on with a copy, since a step that never ended holds the exploration."""
        if self.opened is not None and self.opened.runs:
            self.opened = Exploration(self.opened.source, [run.copy() for run in self.opened.runs])
            self.opened.seek(min(run.t for run in self.opened.runs))

    def start_runs(self) -> None:
        """Worker: begin the runs of a model that was opened for its answer alone."""
        if self.opened is not None:
            self.opened.start()

    def take_over(self) -> None:
        """Worker: steps from here on are the user's, and no longer a tour's."""
        if self._standing is _Standing.GUIDED:
            self._standing = _Standing.TAKEN_OVER

    def switch_to(self, exploration: Exploration, tour: bool = False) -> None:
        """Worker: turn to something else, and keep the work so far among those to resume."""
        if (earlier := self._set_aside(keep_now=True)) is not None:
            self._undo.keep(earlier)
        self._open(exploration, _Standing.GUIDED if tour else _Standing.AS_OPENED)

    def adopt(self, exploration: Exploration) -> None:
        """Worker: go on with an exploration that derives from the present one."""
        before = self.opened
        if before is None:
            self._open(exploration, _Standing.AS_OPENED)
            return
        # Undo skips the stages of a change that takes several keys, such as nudging γ twice.
        fresh = self._standing in (_Standing.DERIVED, _Standing.RESTARTED)
        on_the_way = fresh and not before.horizon
        if not on_the_way and (earlier := self._set_aside()) is not None:
            self._undo.keep(earlier)
        nothing_new = _is_restart(before, exploration) and not (on_the_way and self.has_work)
        self._open(exploration, _Standing.RESTARTED if nothing_new else _Standing.DERIVED)

    def derive(self, following: Callable[[Exploration], Exploration]) -> None:
        self.change(lambda: self.adopt(following(self.exploration)))

    def set_source(self, source: ModelSource) -> str | None:
        """Worker: start over on another model. A user's own opens without a run."""
        before, built_in = self.opened, source.model.is_built_in
        if before is None:
            self.adopt(Exploration.begin(source, start=built_in))
            return None
        if (source.family or source.spec) == (before.source.family or before.source.spec):
            self.adopt(before.with_source(source, before.is_started))
            notes = [_changed_meaning(before.model, source.model)]
        elif self._is_toured:
            # A tour chose its method and parameters for its own model.
            self.switch_to(Exploration.begin(source, start=built_in))
            notes = []
        else:
            self.switch_to(before.with_source(source, built_in))
            notes = []
        if before.t:
            restarts = ", so the run starts over" * bool(self.exploration.runs)
            notes.append(f"The model changed{restarts}. U brings the old one back.")
        return " ".join(notes).strip() or None

    def edit_source(self, edit: Callable[[ModelSource], ModelSource]) -> None:
        self.change(lambda: self.set_source(edit(self.exploration.source)))

    def open_model(self, spec: str) -> None:
        def job() -> str | None:
            source = self.exploration.source
            return self.set_source(source if spec == source.spec else ModelSource.open(spec))

        self.change(job)

    def set_model_parameter(self, name: str, value: Any) -> None:
        self.edit_source(lambda source: source.with_parameter(name, value))

    def set_start(self, start: str) -> None:
        self.edit_source(lambda source: source.with_start(start))

    def set_constraint(self, *sides: Constraint) -> None:
        self.edit_source(lambda source: source.with_constraint(*sides))

    def set_parameter(self, name: str, value: Any) -> None:
        self.change(partial(self._set_parameter, name, value))

    def use_method(self, method: Method) -> None:
        self.derive(lambda exploration: exploration.with_method(method))

    def load_method(self, spec: str) -> None:
        self.derive(lambda exploration: exploration.with_method(find_method(spec)))

    def use_preset(self, preset: str) -> None:
        self.derive(
            lambda e: e.with_config(replace(e.current.config, preset=preset, given={}, changes={}))
        )

    def use_iterate(self, iterate: str) -> None:
        self.derive(lambda exploration: exploration.with_iterate(iterate))

    def action_toggle_average(self) -> None:
        other = {"last": "average", "average": "last"}
        self.derive(lambda e: e.with_iterate(other[e.current.config.iterate]))

    def action_pin(self) -> None:
        def job() -> str:
            self.exploration.pin()
            self._standing = _Standing.EDITED
            return "Pinned. Now change the method (m) or a parameter (p); 4 compares the runs."

        self.change(job)

    def action_undo(self) -> None:
        def job() -> str:
            if not self._undo:
                return "There is nothing to undo."
            self._open(self._undo.swap(self._set_aside()), _Standing.EDITED)
            return "Back at the run before. U again goes further back, and in the end returns here."

        self.change(job)

    @property
    def _is_toured(self) -> bool:
        return self._standing in (_Standing.GUIDED, _Standing.TAKEN_OVER)

    def _set_aside(self, keep_now: bool = False) -> Earlier | None:
        """The present exploration as U will find it. U skips a tour's, whose work is kept now."""
        unkept = self.has_work
        if unkept and (keep_now or self._is_toured):
            with suppress(InputError):  # With nowhere to write, the end says so.
                leave(self.exploration)
                unkept = False
        return None if self.opened is None or self._is_toured else Earlier(self.opened, unkept)

    def _open(self, exploration: Exploration, standing: _Standing) -> None:
        self.opened, self._standing = exploration, standing
        self._found_at = exploration.t, exploration.horizon
        for method in (run.config.method for run in exploration.runs):
            if method.name not in METHODS:
                self.own_methods[method.name] = method

    def _set_parameter(self, name: str, value: Any) -> str | None:
        exploration = self.exploration
        moved = exploration.set_parameter(name, value)
        self._standing = _Standing.EDITED
        if not moved:
            return f"Continuing from t = {exploration.t}; r starts over." if exploration.t else None
        if exploration.current.phase.regularisation.tau == 0:
            return "With τ = 0 the target is the optimum, and the gaps are now measured from it."
        target = gaps_of(exploration.current.phase).reference
        value = number(exploration.model.objective.sign * target.value)
        return f"The target has moved to the value {value}, and the gaps are now measured from it."


def _changed_meaning(before: Model, after: Model) -> str:
    """A warning if a budget keeps its number while the criterion changes what it bounds."""
    kept = [each for each in after.constraints if each in before.constraints]
    if not kept or before.criterion.noun == after.criterion.noun:
        return ""
    return (
        f"The budget {kept[0]} now bounds the {after.criterion.noun}, "
        f"and no longer the {before.criterion.noun}."
    )


def _is_restart(before: Exploration, after: Exploration) -> bool:
    configs = [[id(run.config) for run in each.runs] for each in (before, after)]
    return after.source is before.source and configs[0] == configs[1] and not after.horizon
