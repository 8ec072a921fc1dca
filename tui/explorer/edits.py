"""Holds the open exploration and its undo list, and applies the user's changes to it.

Changes run on the worker thread, and a docstring that begins "Worker:" marks a method that must be
called there. A change that fails leaves the exploration as it was. U is the undo key.
"""

from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto
from functools import partial
from typing import Any, NamedTuple

from rlx.exploration.exploration import OLD_NUMBERS, Exploration
from rlx.exploration.resuming import leave
from rlx.exploration.source import ModelSource
from rlx.export.text import number
from rlx.running import find_method
from rlx.solvers.methods import METHODS
from rlx.solvers.methods.method import Method
from rlx.solvers.metrics.gaps import gaps_of
from rlx.solvers.problem.constraint import Constraint
from rlx.solvers.problem.model import Model
from rlx.solvers.support.errors import InputError

Job = Callable[[], str | None]
"""Work for the worker thread, which may return a message for the user."""

_MOST_UNDO_ENTRIES = 20
_MOST_UNDO_NUMBERS = 20_000_000
"""Undo drops its oldest entries while they hold more numbers than this, which is 160 MB."""


class UndoEntry(NamedTuple):
    exploration: Exploration
    unsaved: bool
    """Whether it holds work that is not yet among the explorations to resume."""


class Undo:
    """A circular list, so that undoing past the oldest returns to the newest."""

    def __init__(self) -> None:
        self._kept: deque[UndoEntry] = deque()

    def __bool__(self) -> bool:
        return bool(self._kept)

    @property
    def unsaved(self) -> list[Exploration]:
        """The explorations that hold unsaved work, ending with the one that U brings back next."""
        return [each.exploration for each in self._kept if each.unsaved]

    def keep(self, earlier: UndoEntry) -> None:
        self._kept.append(earlier)
        self._trim()

    def swap(self, present: UndoEntry | None) -> Exploration:
        """Take out the newest entry, and put `present` in as the oldest."""
        latest = self._kept.pop()
        if present is not None:
            self._kept.appendleft(present)
            self._trim()
        return latest.exploration

    def _trim(self) -> None:
        kept = self._kept
        while len(kept) > _MOST_UNDO_ENTRIES or (
            len(kept) > 1 and sum(map(_size, kept)) > _MOST_UNDO_NUMBERS
        ):
            kept.popleft()


def _size(earlier: UndoEntry) -> int:
    """Roughly how many numbers the entry holds in its model, solver's plan and checkpoints."""
    exploration = earlier.exploration
    dynamics = exploration.model.dynamics
    checkpoints = sum(len(run.checkpoints) for run in exploration.runs)
    return 30 * dynamics.edges.total + 2 * checkpoints * dynamics.pair_count


class NothingOpen(InputError):
    """An action needs a model, and none is open."""


class _Origin(Enum):
    """How the exploration came about, which decides whether it is kept and what U undoes."""

    AS_OPENED = auto()
    """Read from a model or a saved file, and not changed."""
    DERIVED = auto()
    """Started anew from the one before it, with something changed."""
    RESTARTED = auto()
    """The one before it, back at step 0. It holds nothing new until it is stepped."""
    EDITED = auto()
    """A parameter was changed or a run pinned."""
    TOUR = auto()
    """Set up and stepped by a tour."""
    TOUR_CONTINUED = auto()
    """Set up by a tour, and stepped by the user."""


class Edits:
    def __init__(self, change: Callable[[Job], None], model_replaced: Callable[[], None]) -> None:
        """`change` runs a job on the worker, shows the message that it returns, and redraws.

        `model_replaced` is called when the user turns to another model altogether.
        """
        self.change, self._model_replaced = change, model_replaced
        self.opened: Exploration | None = None
        self.own_methods: dict[str, Method] = {}
        self._origin = _Origin.AS_OPENED
        self._steps_when_opened = 0, 0
        self._undo = Undo()

    @property
    def exploration(self) -> Exploration:
        if self.opened is None:
            raise NothingOpen("No model is open. Press o to open one.")
        return self.opened

    @property
    def has_work(self) -> bool:
        """Whether the user has stepped or changed the exploration since it was opened."""
        if self.opened is None or self._origin is _Origin.TOUR:
            return False
        stepped = (self.opened.t, self.opened.furthest_step) != self._steps_when_opened
        return stepped or self._origin in (_Origin.DERIVED, _Origin.EDITED)

    @property
    def has_unsaved_work(self) -> bool:
        return self.has_work or bool(self._undo.unsaved)

    def keep_all_for_resume(self, even_untouched: bool) -> None:
        """On exit, save for `--resume` each exploration with unsaved work, the open one last.

        If one cannot be saved, the others still are, and the error is raised afterwards.
        """
        present = [self.opened] if self.opened and (even_untouched or self.has_work) else []
        errors = []
        for exploration in (*self._undo.unsaved, *present):
            try:
                leave(exploration)
            except Exception as error:
                errors.append(error)
        if errors:
            raise errors[-1]

    def recover(self) -> None:
        """Worker: replace the exploration by a copy, since an abandoned thread still holds it."""
        if self.opened is not None and self.opened.runs:
            self.opened = Exploration(self.opened.source, [run.copy() for run in self.opened.runs])
            self.opened.seek(min(run.t for run in self.opened.runs))

    def start_runs(self) -> None:
        """Worker: begin the runs of a model that was opened for its answer alone."""
        if self.opened is not None:
            self.opened.start()

    def take_over(self) -> None:
        """Worker: count further steps as the user's own work, and no longer as the tour's."""
        if self._origin is _Origin.TOUR:
            self._origin = _Origin.TOUR_CONTINUED

    def switch_to(self, exploration: Exploration, tour: bool = False) -> str | None:
        """Worker: open an unrelated exploration, and save the present one for `--resume`."""
        if not tour:
            self._model_replaced()
        if (earlier := self._undo_entry(keep_now=True)) is not None:
            self._undo.keep(earlier)
        self._open(exploration, _Origin.TOUR if tour else _Origin.AS_OPENED)
        return OLD_NUMBERS if any(each.run.replays_format_2 for each in exploration.runs) else None

    def adopt(self, exploration: Exploration) -> None:
        """Worker: replace the open exploration by one derived from it, and record that for undo."""
        before = self.opened
        if before is None:
            self._open(exploration, _Origin.AS_OPENED)
            return
        # Undo skips the stages of a change that takes several keys, such as nudging γ twice.
        fresh = self._origin in (_Origin.DERIVED, _Origin.RESTARTED)
        intermediate = fresh and not before.furthest_step
        if not intermediate and (earlier := self._undo_entry()) is not None:
            self._undo.keep(earlier)
        nothing_new = _is_restart(before, exploration) and not (intermediate and self.has_work)
        self._open(exploration, _Origin.RESTARTED if nothing_new else _Origin.DERIVED)

    def derive(self, following: Callable[[Exploration], Exploration]) -> None:
        """Queue a job that replaces the exploration by `following(exploration)`."""
        self.change(lambda: self.adopt(following(self.exploration)))

    def set_source(self, source: ModelSource) -> str | None:
        """Worker: start over on another model, and return a message for the user, if any.

        A newly opened model that is not built in has no run until the user asks for one.
        """
        before, built_in = self.opened, source.model.is_built_in
        if before is None:
            self.adopt(Exploration.begin(source, start=built_in))
            return None
        if (source.family or source.spec) == (before.source.family or before.source.spec):
            self.adopt(before.with_source(source, before.is_started))
            notes = [_changed_meaning(before.model, source.model)]
        elif self._comes_from_tour:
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
            same = self.opened is not None and spec == self.opened.source.spec
            return self.set_source(self.exploration.source if same else ModelSource.open(spec))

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
            self._origin = _Origin.EDITED
            return "Pinned. Now change the method (m) or a parameter (p); 4 compares the runs."

        self.change(job)

    def action_undo(self) -> None:
        def job() -> str:
            if not self._undo:
                return "There is nothing to undo."
            self._open(self._undo.swap(self._undo_entry()), _Origin.EDITED)
            return "Back at the run before. U again goes further back, and in the end returns here."

        self.change(job)

    @property
    def _comes_from_tour(self) -> bool:
        return self._origin in (_Origin.TOUR, _Origin.TOUR_CONTINUED)

    def _undo_entry(self, keep_now: bool = False) -> UndoEntry | None:
        """The open exploration as an undo entry; None if it comes from a tour, which undo skips.

        Unsaved work is first saved for `--resume`, if it comes from a tour or `keep_now` is set.
        """
        unsaved = self.has_work
        if unsaved and (keep_now or self._comes_from_tour):
            with suppress(Exception):  # It is tried again at the end, which says why it fails.
                leave(self.exploration)
                unsaved = False
        return (
            None
            if self.opened is None or self._comes_from_tour
            else UndoEntry(self.opened, unsaved)
        )

    def _open(self, exploration: Exploration, origin: _Origin) -> None:
        self.opened, self._origin = exploration, origin
        self._steps_when_opened = exploration.t, exploration.furthest_step
        for method in (run.config.method for run in exploration.runs):
            if method.name not in METHODS:
                self.own_methods[method.name] = method

    def _set_parameter(self, name: str, value: Any) -> str | None:
        exploration = self.exploration
        moved = exploration.set_parameter(name, value)
        self._origin = _Origin.EDITED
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
    return after.source is before.source and configs[0] == configs[1] and not after.furthest_step
