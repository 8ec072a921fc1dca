"""An exploration: the current run on a model, and pinned runs that are kept at the same step.

A pinned run is a copy of an earlier current run, kept for comparison.
"""

import shlex
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rlx.exploration.source import ModelSource
from rlx.exploration.timeline import Test, Timeline
from rlx.export.command import method_words
from rlx.export.text import plain
from rlx.running import Trace, run_params, trace_of
from rlx.solvers.feedback.draws import SEED
from rlx.solvers.methods.absent import Absent
from rlx.solvers.methods.method import Method
from rlx.solvers.methods.own import OwnMethod
from rlx.solvers.methods.parameters import changed
from rlx.solvers.problem.model import Model
from rlx.solvers.reference.steppable import NotSteppable, check_steppable
from rlx.solvers.running.by_pair import ByPair
from rlx.solvers.running.config import MOST_STEPS, RunConfig
from rlx.solvers.running.loop import block_length
from rlx.solvers.running.run import Run
from rlx.solvers.support.errors import InputError
from rlx.solvers.support.progress import listening, report, retitled
from rlx.solvers.support.schedule import values_at
from rlx.solvers.tuning.presets import checked_values, prepare

MOST_RUNS = 6
OLD_NUMBERS = "This run keeps the numbers that rlx 0.2.0 saved; a restart uses today's estimates."


def require_code(timeline: Timeline) -> None:
    """Refuse to move a run whose method is known only by its saved name."""
    if isinstance(method := timeline.config.method, Absent):
        raise InputError(
            "Opening a file never runs code. To go on with this run, open the file again with "
            f"--method {shlex.quote(method.name)}, besides any other."
        )


def _timeline_at(run: Run, t: int = 0) -> Timeline:
    timeline = Timeline(run)
    require_code(timeline)
    timeline.seek(t)
    return timeline


def _obstacle(model: Model) -> str:
    try:
        check_steppable(model)
    except NotSteppable as error:
        return str(error)
    return ""


class Exploration:
    """A model with its current run and any pinned runs.

    Seeking, pinning and setting a parameter change it in place. A method that restarts a run
    returns a new exploration, so that this one is intact after a failure and for undo.

    `runs` is empty until they are started, and on a model where no method can step. Anything that
    needs a run then raises NotSteppable with the reason.
    """

    def __init__(
        self, source: ModelSource, runs: Sequence[Timeline], waiting: Sequence[RunConfig] = ()
    ) -> None:
        """`waiting` are the configurations of the runs that `start` will begin."""
        self.source, self._waiting = source, waiting
        self.runs = list(runs)
        """The current run, then the pinned ones."""
        self.is_started = bool(runs)
        """Whether the user has asked for runs, even if the model allows none."""
        self.lock = threading.RLock()
        """Held while the runs move."""

    @classmethod
    def begin(cls, source: ModelSource, *configs: RunConfig, start: bool = True) -> "Exploration":
        """A new exploration with a run for each config, or one run whose method suits the model.

        With `start=False` nothing is computed for the runs until `start` is called.
        """
        exploration = cls(source, (), configs or (RunConfig.open(),))
        for each in configs:
            checked_values(source.model, each, each.given)
        if start:
            exploration.start()
        return exploration

    def start(self) -> None:
        """Begin the waiting runs at step 0, if the model allows that."""
        if not self.runs and not _obstacle(self.model):
            self.runs = [_timeline_at(prepare(self.model, each)) for each in self._waiting]
        self.is_started = True

    @property
    def model(self) -> Model:
        return self.source.model

    @property
    def obstacle(self) -> str:
        """Why the model allows no runs, if it allows none."""
        return "" if self.runs else _obstacle(self.model)

    @property
    def current(self) -> Timeline:
        if not self.runs:
            raise NotSteppable(self.obstacle or "No run has been started.")
        return self.runs[0]

    @property
    def t(self) -> int:
        return self.current.t if self.runs else 0

    @property
    def furthest_step(self) -> int:
        """The furthest step that every run has reached."""
        return min((run.history.count for run in self.runs), default=1) - 1

    def seek(
        self, target: int, stop: Callable[[], bool] = lambda: False, until: Test | None = None
    ) -> None:
        """Move all runs to step `target`.

        They stop early once `stop()` is true, or the current run's metrics satisfy `until`.
        """
        origin, target = self.t, min(max(target, 0), MOST_STEPS)
        current = self.current

        def share() -> float | None:
            return None if until or target <= origin else (self.t - origin) / (target - origin)

        with self.lock, retitled("Stepping", share):
            try:
                self._align(origin if until else min(target, max(self.furthest_step, origin)))
                while self.t < target and not (until and until(current.row)):
                    self._align(min(target, self.t + block_length(self.model)), until)
                    if stop():
                        break
                    report("Stepping")
            finally:
                with listening(None):
                    self._align(min(run.t for run in self.runs))

    def seek_phi(self, threshold: float, most_steps: int) -> bool:
        """Step until the potential Φ (KL gap plus λ gap) is below `threshold`, for at most
        `most_steps` steps. Return whether it is below."""
        self.seek(
            self.t + most_steps,
            until=lambda rows: (rows["phi"] < threshold) | np.isnan(rows["value"]),
        )
        return bool(self.current.row["phi"] < threshold)

    def set_parameter(self, name: str, value: Any) -> bool:
        """Change a parameter from the current step on.

        Return whether the regularisation changed, and so the point from which gaps are measured.
        """
        timeline = self.current
        require_code(timeline)
        config, before = timeline.config, timeline.phase
        after = changed(before.values, checked_values(self.model, config, {name: value}))
        typed = {each: after[each] for each in (*config.given, name) if each in after}
        config = replace(config, given=typed, preset=config.preset_for(self.model), changes={})
        with self.lock:
            timeline.redirect(replace(timeline.run, config=config).changed_at(self.t, after))
        return timeline.phase.regularisation != before.regularisation

    def pin(self) -> None:
        if len(self.runs) == MOST_RUNS:
            raise InputError(f"At most {MOST_RUNS} runs step together. Unpin one first.")
        self.runs.append(self.current.copy())

    def without(self, pin: int) -> "Exploration":
        """A copy without the pinned run `runs[pin]`."""
        kept = [run.copy() for index, run in enumerate(self.runs) if index != pin]
        return Exploration(self.source, kept)

    def restarted(self) -> "Exploration":
        """A copy at step 0, whose current run starts with the parameter values now in force."""
        first = Run.of(self.model, self.current.config, self.current.phase.values)
        return Exploration(
            self.source, [_timeline_at(first), *(_timeline_at(x.run) for x in self.runs[1:])]
        )

    def with_source(self, source: ModelSource, start: bool = True) -> "Exploration":
        """The same runs at step 0 on another model.

        Parameter values, features and initial policies that do not fit that model are dropped, and
        the presets choose the missing values anew.
        """
        constraint_count = len(source.model.constraints)

        def fits(given: object) -> bool:
            try:
                return not isinstance(given, ByPair) or given.on(source.model) is not None
            except InputError:
                return False

        def fitted(config: RunConfig) -> RunConfig:
            given = checked_values(self.model, config, config.given)
            at_step_0 = values_at(given, 0)
            kept = {
                k: given[k]
                for k, v in at_step_0.items()
                if not isinstance(v, tuple) or len(v) == constraint_count
            }
            features = config.features if fits(config.features) else None
            initial = config.initial if fits(config.initial) else "uniform"
            return replace(config, given=kept, changes={}, features=features, initial=initial)

        configs = [run.config for run in self.runs] or self._waiting
        kept = [each for each in configs if not isinstance(each.method, Absent)]
        return Exploration.begin(source, *map(fitted, kept), start=start)

    def with_config(self, config: RunConfig, t: int | None = None) -> "Exploration":
        """A copy whose current run has this config, at step `t` or else at the current step."""
        return self._with_current(prepare(self.model, config), self.t if t is None else t)

    def with_method(self, method: Method) -> "Exploration":
        """A copy with another method and its feedback. Features stay if the method uses them."""
        config = self._config.with_method(method)
        return self.with_parts(
            method=method, method_is_open=False, feedback=config.feedback, features=config.features
        )

    def with_parts(self, seed: int | None = None, **parts: Any) -> "Exploration":
        """A copy with these fields of the current run's config replaced.

        The user's parameter values are kept if the new config has those parameters.
        """
        config = replace(self._config, changes={}, **parts)
        accepted = {each.name for each in config.parameters}
        given = {**config.given} | ({} if seed is None else {SEED.name: seed})
        return self.with_config(
            replace(config, given={n: given[n] for n in given.keys() & accepted})
        )

    def with_iterate(self, iterate: str) -> "Exploration":
        config = replace(self.current.config, iterate=iterate)
        run = self.current.run
        phases = tuple(replace(phase, config=config) for phase in run.phases)
        return self._with_current(Run(self.model, config, phases), self.t)

    def command(self) -> str:
        """The `rlx run` command that repeats the current run so far, or `rlx solve` if no run."""
        words = ["solve", *self.source.words()]
        if self.runs:
            method = method_words(self.current.config, run_params(self.current.run, self.t))
            words = ["run", *self.source.words(), *method, "--steps", str(self.t)]
        return self.command_line(words)

    def command_line(self, words: Sequence[str]) -> str:
        """`rlx` with these words, and a comment if that would not give the numbers on show."""
        warning = " # The file no longer holds this model." * self.source.is_stale()
        warning += f" # {OLD_NUMBERS}" * any(each.run.replays_format_2 for each in self.runs)
        return plain(shlex.join(["rlx", *words])) + warning

    def trace(self) -> Trace:
        """Every row of the current run so far."""
        require_code(self.current)
        trace = trace_of(self.current.run, self.furthest_step, 1)
        if isinstance(
            method := self.current.config.method, OwnMethod
        ) and not self.current.matches_history(trace.rows[:: self.current.history.stride]):
            raise InputError(
                f"{method.name} gives other numbers each time, so its run cannot be repeated. Its "
                "step must keep nothing outside its state, and draw from at.rng or np.random."
            )
        return trace

    @property
    def _config(self) -> RunConfig:
        """The current run's config, or that of the first waiting run before they are started."""
        return self.current.config if self.runs or self.obstacle else self._waiting[0]

    def _with_current(self, run: Run, t: int) -> "Exploration":
        pins = [each.copy() for each in self.runs[1:]]
        following = Exploration(self.source, [_timeline_at(run, t), *pins])
        following._align(t)
        return following

    def _align(self, t: int, until: Test | None = None) -> None:
        """Bring the current run to `t`, or as far as `until` allows, and the pins to its step."""
        for run in self.runs:
            if run.t != t:
                require_code(run)
        for run in self.runs:
            if run.t != t:
                run.seek(t, until)
            t, until = self.t, None
