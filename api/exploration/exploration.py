"""A run and the runs pinned beside it, on one model and at one step."""

import shlex
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rlx.exploration.subject import Subject
from rlx.export.command import method_words
from rlx.export.text import plain
from rlx.running import Trace, run_params, trace_of
from rlx.solvers.errors import InputError
from rlx.solvers.methods import METHODS
from rlx.solvers.methods.absent import Absent
from rlx.solvers.methods.method import Method
from rlx.solvers.methods.parameters import changed
from rlx.solvers.model import Model
from rlx.solvers.parameters import Values
from rlx.solvers.presets import checked_values
from rlx.solvers.progress import listening, report, retitled
from rlx.solvers.recipe import MOST_STEPS, Recipe
from rlx.solvers.run import Course, Leg, block_length
from rlx.solvers.timeline import Test, Timeline

MOST_RUNS = 6


@dataclass(frozen=True)
class Run:
    recipe: Recipe
    timeline: Timeline

    @classmethod
    def begin(cls, recipe: Recipe, course: Course, t: int = 0) -> "Run":
        run = cls(recipe, Timeline(course))
        run.require_code()
        run.timeline.seek(t)
        return run

    @property
    def values(self) -> Values:
        """The parameters in force at the current step."""
        return self.timeline.leg.values

    def copy(self) -> "Run":
        return Run(self.recipe, self.timeline.copy())

    def require_code(self) -> None:
        if isinstance(self.recipe.method, Absent):
            raise InputError(
                "Opening a file never runs code. To go on with this run, open the file again with "
                f"--method {shlex.quote(self.recipe.method.name)}, besides any other."
            )


class Exploration:
    """Moving and tuning change it in place. What starts a run anew returns another exploration,
    so that a failure, or an undo, finds this one whole."""

    def __init__(self, subject: Subject, runs: Sequence[Run]) -> None:
        self.subject = subject
        self.runs = list(runs)
        """The current run, then the pinned ones."""
        self.lock = threading.RLock()
        """Held while the runs move."""

    @classmethod
    def begin(cls, subject: Subject, *recipes: Recipe) -> "Exploration":
        """Without recipes, rpg-pd as its preset would have it."""
        recipes = recipes or (Recipe(METHODS["rpg-pd"]),)
        return cls(subject, [Run.begin(each, each.course(subject.model)) for each in recipes])

    @property
    def model(self) -> Model:
        return self.subject.model

    @property
    def current(self) -> Run:
        return self.runs[0]

    @property
    def t(self) -> int:
        return self.current.timeline.t

    @property
    def horizon(self) -> int:
        """The furthest step that every run has reached."""
        return min(run.timeline.history.count for run in self.runs) - 1

    def seek(
        self, target: int, stop: Callable[[], bool] = lambda: False, until: Test | None = None
    ) -> None:
        """Move all runs to `target`, or until `stop()` or the current run passes `until`."""
        origin, target = self.t, min(max(target, 0), MOST_STEPS)
        lead = self.current.timeline

        def share() -> float | None:
            return None if until or target <= origin else (self.t - origin) / (target - origin)

        with self.lock, retitled("Stepping", share):
            try:
                self._align(origin if until else min(target, max(self.horizon, origin)))
                while self.t < target and not (until and until(lead.row)):
                    self._align(min(target, self.t + block_length(self.model)), until)
                    if stop():
                        break
                    report("Stepping")
            finally:
                with listening(None):
                    self._align(min(run.timeline.t for run in self.runs))

    def seek_phi(self, threshold: float, most_steps: int) -> bool:
        """Step until Φ is below the threshold, and say whether it came to that."""
        self.seek(
            self.t + most_steps,
            until=lambda rows: (rows["phi"] < threshold) | np.isnan(rows["value"]),
        )
        return bool(self.current.timeline.row["phi"] < threshold)

    def set_parameter(self, name: str, value: Any) -> bool:
        """Go on from this step with another value, and say whether the reference point moved."""
        run = self.current
        run.require_code()
        given = checked_values(self.model, run.recipe.method, {name: value})
        before, after = run.values, changed(run.values, given)
        typed = {each: after[each] for each in (*run.recipe.given, name) if each in after}
        preset = run.recipe.preset_for(self.model)
        with self.lock:
            run.timeline.redirect(run.timeline.course.changed_at(self.t, after))
        recipe = replace(run.recipe, given=typed, preset=preset, changes={})
        self.runs[0] = Run(recipe, run.timeline)
        return any(before[weight] != after[weight] for weight in ("tau", "tau_dual"))

    def pin(self) -> None:
        if len(self.runs) == MOST_RUNS:
            raise InputError(f"At most {MOST_RUNS} runs step together. Unpin one first.")
        self.runs.append(self.current.copy())

    def without(self, pin: int) -> "Exploration":
        kept = [run.copy() for index, run in enumerate(self.runs) if index != pin]
        return Exploration(self.subject, kept)

    def restarted(self) -> "Exploration":
        """At step 0, the current run with the parameters that are now in force."""
        courses = [run.timeline.course for run in self.runs]
        courses[0] = replace(courses[0], legs=(Leg(self.model, 0, self.current.values),))
        runs = [Run.begin(run.recipe, c) for run, c in zip(self.runs, courses, strict=True)]
        return Exploration(self.subject, runs)

    def with_subject(self, subject: Subject) -> "Exploration":
        """At step 0 on another model; presets choose again what the user left open."""
        count = len(subject.model.constraints)

        def fitted(recipe: Recipe) -> Recipe:
            given = checked_values(self.model, recipe.method, recipe.given)
            kept = {k: v for k, v in given.items() if not isinstance(v, tuple) or len(v) == count}
            return replace(recipe, given=kept, changes={})

        recipes = [fitted(r.recipe) for r in self.runs if not isinstance(r.recipe.method, Absent)]
        return Exploration.begin(subject, *recipes)

    def with_recipe(self, recipe: Recipe, t: int | None = None) -> "Exploration":
        """With another current run, brought from the start to this step or to `t`."""
        return self._with_current(recipe, recipe.course(self.model), self.t if t is None else t)

    def with_method(self, method: Method) -> "Exploration":
        recipe = self.current.recipe
        shared = {each.name for each in method.parameters}
        given = {name: value for name, value in recipe.given.items() if name in shared}
        return self.with_recipe(replace(recipe, method=method, given=given, changes={}))

    def with_iterate(self, iterate: str) -> "Exploration":
        recipe = replace(self.current.recipe, iterate=iterate)
        course = replace(self.current.timeline.course, method=recipe.stepper)
        return self._with_current(recipe, course, self.t)

    def command(self) -> str:
        """The command that repeats the current run up to this step."""
        recipe = self.current.recipe
        params = run_params(recipe, self.current.timeline.course, self.t)
        words = [*self.subject.words(), *method_words(recipe.method, params)]
        warning = " # The file no longer holds this model." if self.subject.is_stale() else ""
        return plain(shlex.join(["rlx", "run", *words, "--steps", str(self.t)])) + warning

    def trace(self) -> Trace:
        """Every row of the current run so far."""
        self.current.require_code()
        return trace_of(self.current.recipe, self.current.timeline.course, self.horizon, 1)

    def _with_current(self, recipe: Recipe, course: Course, t: int) -> "Exploration":
        pins = [run.copy() for run in self.runs[1:]]
        following = Exploration(self.subject, [Run.begin(recipe, course, t), *pins])
        following._align(t)
        return following

    def _align(self, t: int, until: Test | None = None) -> None:
        """Bring the current run to `t`, or as far as `until` allows, and the pins to its step."""
        for run in self.runs:
            if run.timeline.t != t:
                run.require_code()
        for run in self.runs:
            if run.timeline.t != t:
                run.timeline.seek(t, until)
            t, until = self.t, None
