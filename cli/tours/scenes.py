"""Turns a stop's command into its scene, and refuses one that would run code."""

import re
from argparse import Namespace
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from rlx.cli.method_options import read_config, run_options
from rlx.cli.model_options import load_options
from rlx.cli.tours.options import COMPARE_SETTINGS, names_code, parse_stop
from rlx.comparing.entries import method_entries, named_methods
from rlx.exploration.exploration import MOST_RUNS, Exploration
from rlx.exploration.saving import is_saved
from rlx.exploration.source import ModelSource
from rlx.instances.builtin import FAMILIES
from rlx.instances.loading import load, named_code
from rlx.instances.question import objective_option
from rlx.instances.readers import gym
from rlx.solvers.methods import METHODS
from rlx.solvers.problem.model import Model
from rlx.solvers.running.config import STEPS, RunConfig
from rlx.solvers.support.errors import InputError, unknown_name
from rlx.solvers.support.parameters import Values, Whole, joined_spec, split_spec
from rlx.tui.explorer.views import PLACES, view_class
from rlx.tui.explorer.views.compare import MOST_SEEDS
from rlx.tui.tours.tour import LabScene, RunScene, Scene, chart_index

PANES = {
    "Run": ("parameters", "progress", "policy", "charts"),
    "Inspect": ("arithmetic", "policy", "charts"),
    "Proof": ("proof", "charts"),
    "Model": ("signals", "policy", "actions"),
    "Answer": ("answer", "policy", "states", "actions"),
    "Compare": ("runs", "charts"),
}
"""The panes that a stop may name, for the views that have several."""
_LOGGED_EPISODES = Whole("logged-episodes", "", low=1, high=100_000)
_DRAWING = "Drawing"
"""An alias for the view Run with only its policy pane shown."""
_VIEWS = {
    name.casefold(): entry.title
    for place, entries in PLACES.items()
    for entry in entries[::-1]
    for name in (place, entry.tab, entry.title)
} | {_DRAWING.casefold(): "Run"}
"""Maps each lower-case name of a view (its title, tab, or group in `PLACES`) to its title."""
_GYMS_OWN_TABLES = re.compile(rf"{gym.PREFIX}(FrozenLake|CliffWalking|Taxi)\w*-v\d+(:|$)")
"""The Gymnasium environments that a tour may open. Any other could import an arbitrary module."""


class Scenes:
    """Builds one tour's scenes. Paths are relative to `folder`, and each model is loaded once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._sources: dict[str, ModelSource] = {}

    def of(self, command: str, at_start: bool = False) -> Scene:
        """The scene that `command`, the text after `rlx`, sets up.

        With `at_start` the result is withheld, so that the user can predict it: a run is put at
        step 0, and where that is not possible all the panes are hidden.
        """
        arguments = parse_stop(command)
        scene = _lab_scene(arguments) if arguments.command == "limits" else self._run(arguments)
        if not at_start:
            return scene
        if scene.t and isinstance(scene, LabScene):
            return replace(scene, t=0)
        if scene.t and view_class(scene.view).NEEDS_RUN:
            arguments = parse_stop(command)
            arguments.steps = 0
            with suppress(InputError):  # Its chart may exist only once the run has begun.
                return self._run(arguments)
        return replace(scene, t=0, panes=(), chart=None)

    def _run(self, arguments: Namespace) -> RunScene:
        vars(arguments).update(self._with_paths(vars(arguments)))
        t, (title, panes) = STEPS.parse(arguments.steps), _view_and_panes(arguments)
        view = view_class(title)
        source = self._source(arguments.model or "chain", load_options(arguments))
        if arguments.logged_episodes is not None:
            source = _simulated_log(source, arguments)
        model, chart = source.model, None
        exploration = Exploration.begin(source, *self._configs(arguments, model))
        if exploration.obstacle and view.NEEDS_RUN:
            raise InputError(f"{exploration.obstacle} A stop can show it with --view Answer.")
        t = t if exploration.runs else 0
        state = int(model.start.argmax())
        if arguments.state is not None:
            state = model.dynamics.state_labels.index(arguments.state)
        settings = _compare_settings(arguments) if arguments.command == "compare" else {}
        if arguments.chart is not None:
            exploration.seek(t)  # Which charts there are depends on how the runs go.
            chart = chart_index(view.charts_of(exploration), arguments.chart)
        return RunScene(t, title, panes, chart, exploration, settings, state)

    def _source(self, spec: str, options: Values) -> ModelSource:
        if spec.startswith(gym.PREFIX):
            if not _GYMS_OWN_TABLES.match(spec):
                raise InputError(
                    "A tour runs no code, so of Gymnasium's environments it opens only FrozenLake, "
                    "CliffWalking and Taxi."
                )
        elif (name := spec.partition(":")[0].strip()) not in FAMILIES:
            if re.fullmatch(r"[\w-]+", name) and not (self._folder / spec).exists():
                raise unknown_name("model", name, FAMILIES)
            spec = self._in_folder(spec)
        if named_code(spec):
            raise names_code(spec)
        if is_saved(spec):
            raise InputError("A stop cannot be a saved exploration. Open it, and copy it with y.")
        if (key := repr((spec, options))) not in self._sources:
            self._sources[key] = ModelSource.open(spec, **options)
        return self._sources[key]

    def _configs(self, arguments: Namespace, model: Model) -> list[RunConfig]:
        if arguments.command != "compare":
            named = [METHODS[_built_in(each)] for each in arguments.method]
            arguments.earlier_methods, arguments.found = named[:-1], named[-1] if named else None
            return [read_config(arguments)]
        methods = [
            joined_spec(_built_in(name), self._with_paths(options))
            for name, options in map(split_spec, arguments.method)
        ]
        entries = named_methods(method_entries(methods), run_options(arguments), model)
        configs = [each.own_config for each in entries]
        if len(configs) > MOST_RUNS:
            raise InputError(f"That makes {len(configs)} runs; a stop shows {MOST_RUNS} at most.")
        return configs

    def _with_paths(self, options: Values) -> Values:
        """The options, with each file name among them resolved against the tour's folder."""

        def is_file(option: str, text: str) -> bool:
            return (
                option == "rewards"
                or (option == "features" and text.lower().endswith(".npy"))
                or (option == "initial" and text not in ("uniform", "random"))
            )

        return {k: self._in_folder(v) if v and is_file(k, v) else v for k, v in options.items()}

    def _in_folder(self, name: str) -> str:
        return name if name.startswith("~") else str(self._folder / name)


def _simulated_log(source: ModelSource, arguments: Namespace) -> ModelSource:
    """The model that `--log` would estimate from uniformly random episodes on `source`."""
    from rlx.solving.simulation import simulate

    model, episodes = source.model, _LOGGED_EPISODES.parse(arguments.logged_episodes)
    played = simulate(
        model, "uniform", episodes=episodes, seed=run_options(arguments).get("seed") or 0
    )
    question = model.criterion.options | objective_option(model.objective)
    fitted = load(played.log_table(), log=True, censored=True, **question)
    name = f"log of {source.spec}"
    return ModelSource(name, {"constraints": model.constraints}, replace(fitted, name=name))


def _view_and_panes(arguments: Namespace) -> tuple[str, tuple[str, ...] | None]:
    name = arguments.view.casefold()
    if name not in _VIEWS:
        raise unknown_name("view", arguments.view, map(str.capitalize, _VIEWS))
    title = _VIEWS[name]
    panes = _named("pane", arguments.pane, PANES.get(title, ()))
    panes += ("policy",) * (name == _DRAWING.casefold())
    return title, (*panes, *["charts"] * (arguments.chart is not None)) if panes else None


def _named(kind: str, text: str | None, known: Collection[str]) -> tuple[str, ...]:
    """The members of `known` that the comma-separated `text` names, ignoring case."""
    by_folded = {name.casefold(): name for name in known}
    names = [name.strip().casefold() for name in text.split(",")] if text else []
    for name in names:
        if name not in by_folded:
            raise unknown_name(kind, name, known)
    return tuple(by_folded[name] for name in names)


def _built_in(method: str) -> str:
    if method in METHODS:
        return method
    if ":" in method and method.partition(":")[0] not in METHODS:
        raise names_code(method)
    raise unknown_name("method", method, METHODS)


def _compare_settings(arguments: Namespace) -> Values:
    settings = {each.name: each.parse(getattr(arguments, each.name)) for each in COMPARE_SETTINGS}
    if settings["seeds"] > MOST_SEEDS:
        raise InputError(f"A stop shows {MOST_SEEDS:,} seeds at most.")
    return settings


def _lab_scene(arguments: Namespace) -> LabScene:
    from rlx.instances.lab.seeds import SEED
    from rlx.lab.learner_parameter import OwnLearner
    from rlx.lab.report import read_spec, stream
    from rlx.tui.lab.keys import VIEWS
    from rlx.tui.lab.settings import Settings

    experiment, values = read_spec(arguments.experiment, {})
    if isinstance(values["learner"], OwnLearner):
        raise names_code(values["learner"])
    settings = Settings(experiment, values, SEED.parse(arguments.seed))
    study, t = experiment.study(values, settings.seed), STEPS.parse(arguments.steps)
    parts = _named("part", arguments.part, study.description() if arguments.part else ())
    if arguments.chart is not None:
        chart = chart_index(next(stream(experiment, study)).charts, arguments.chart)
        return LabScene(0, "Results", ("charts",), chart, settings, parts)
    view = "Run" if t else "Problem"
    (view,) = _named("view", arguments.view, VIEWS)[:1] or (view,)
    panes = {"Problem": ("problem",), "Run": ("run",)}.get(view)
    return LabScene(t, view, panes, None, settings, parts)
