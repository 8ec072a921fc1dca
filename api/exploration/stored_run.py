"""Saves and restores one run of a saved exploration: its parameters, history and checkpoints.

`stored_run` turns a `Timeline` into a dict of fields. To load them, `run_of` rebuilds the `Run`,
and `restored_run` then rebuilds its `Timeline`. A checkpoint is the state at one step, from which
later steps are replayed. A `ValueError` here means that the file is damaged.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rlx.exploration.timeline import Checkpoint, Timeline
from rlx.instances.features import features_from, kind_of, read_features
from rlx.instances.policies import policy_reader
from rlx.solvers.feedback import FEEDBACKS
from rlx.solvers.feedback.counts import Counts
from rlx.solvers.feedback.episodes import BONUS
from rlx.solvers.methods import METHODS
from rlx.solvers.methods.absent import Absent
from rlx.solvers.methods.method import Method, State
from rlx.solvers.methods.own import OwnMethod
from rlx.solvers.metrics.own import own_metric
from rlx.solvers.metrics.trace import trace
from rlx.solvers.problem.model import Model
from rlx.solvers.running.by_pair import ByPair
from rlx.solvers.running.config import STEPS, Initial, RunConfig
from rlx.solvers.running.loop import LoopState, block_length
from rlx.solvers.running.metric import Metric
from rlx.solvers.running.phase import Phase
from rlx.solvers.running.run import Run
from rlx.solvers.support.errors import InputError
from rlx.solvers.theory.columns import BUILT_IN
from rlx.solvers.tuning.presets import check_fit, checked_values, declared_values

_MOST_CHECKPOINTS, _CHECKPOINT_BYTES = 64, 8 * 2**20
"""Limits on the number and the total size of the checkpoints that are saved for one run."""
_BLOCKS_BETWEEN_CHECKPOINTS = 4
"""This many blocks of steps are replayed in no time, so closer checkpoints would waste space."""
_LEAST_STEPS_CHECKED = 50
"""How far a user's method is replayed, to see whether it still gives the saved numbers."""


def stored_run(timeline: Timeline) -> dict[str, Any]:
    """The fields that a saved file holds for one run."""
    config, model, history = timeline.config, timeline.run.model, timeline.history
    features = config.features
    limit = min(_MOST_CHECKPOINTS, _CHECKPOINT_BYTES // timeline.here.loop.nbytes)
    limit = min(limit, history.count // (_BLOCKS_BETWEEN_CHECKPOINTS * block_length(model)))
    times = sorted(timeline.checkpoints)
    # Keep at most `limit` checkpoints, evenly spaced. The stride is ⌈len(times)/limit⌉.
    kept = [timeline.checkpoints[t] for t in times[:: -(-len(times) // limit)]] if limit else []
    columns = {each.name: history.buckets[each.name] for each in timeline.columns}
    return {
        "method": config.method.name,
        "feedback": config.feedback.name,
        "features": features.name
        if features and kind_of(features)
        else _with_array(features, model),
        "initial": _with_array(config.initial, model),
        "replays_format_2": timeline.run.replays_format_2,
        "metrics": [each.name for each in config.metrics],
        "given": checked_values(model, config, config.given),
        "preset": config.preset,
        "iterate": config.iterate,
        "phases": [[phase.start, phase.values] for phase in timeline.run.phases],
        "history": {"columns": columns, "count": history.count, "stride": history.stride},
        "seconds": timeline.seconds,
        "timed_steps": timeline.timed_steps,
        "checkpoints": [
            {
                "t": loop.t,
                "state": [*loop.state[:2], *loop.state.memory],
                "experience": [np.asarray(loop.counts.samples), *loop.counts.arrays],
                "average": loop.average,
                "sums": {name: np.asarray(each) for name, each in sums.items()},
            }
            for loop, sums in [*kept, timeline.here]
        ],
    }


def run_of(fields: Mapping[str, Any], model: Model, code: Mapping[str, Method]) -> Run:
    """The run that saved fields describe.

    `code` has the user's methods by their saved names. A method that is neither there nor built in
    becomes an `Absent` placeholder, so that the saved history can still be shown.
    """
    name, feedback = str(fields["method"]), FEEDBACKS[fields["feedback"]]
    method = METHODS.get(name) or code.get(name) or Absent(name, fields["phases"][0][1])
    parts = feedback, _features(fields["features"]), _initial(fields["initial"])
    config = RunConfig(method, {}, fields["preset"], fields["iterate"], {}, *parts)
    check_fit(model, config)
    metrics = tuple(map(_metric, fields.get("metrics", ())))
    config = replace(config, given=checked_values(model, config, fields["given"]), metrics=metrics)
    config.preset_for(model)  # Called only to refuse an unknown preset.
    phases = tuple(
        Phase(model, config, STEPS.parse(start), [declared_values(model, config, values)])
        for start, values in fields["phases"]
    )
    if phases[0].start != 0:
        raise ValueError("a run does not begin at step 0")
    # Files of format 1 or 2 lack this field, so for them it is worked out from the run.
    if fields.get("replays_format_2", any(map(_differs_from_format_2, phases))):
        phases = tuple(replace(phase, replays_format_2=True) for phase in phases)
    return Run(model, config, phases)


def _differs_from_format_2(phase: Phase) -> bool:
    """Whether a run saved in file format 1 or 2 would get other numbers under the current rules.

    Such a run is replayed under the old rules, which differ in four ways:

        - regret and violation were summed over the average iterate, not over the policies played;
        - a sampled transition paid its pair's expected reward, not that of the outcome drawn;
        - under `episodes`, an untried pair got no bonus;
        - under `rollouts`, the visits were estimated from the same rollouts as Q.
    """
    config = phase.config
    if config.iterate == "average" or not config.feedback.is_sampled:
        return config.iterate == "average"
    is_own = config.method.name not in METHODS
    reads_visits = is_own or config.features or config.method.name == "newton-pd"
    if phase.model.branches or (config.feedback.name == "rollouts" and reads_visits):
        return True
    return config.feedback.name == "episodes" and bool(is_own or phase.values[BONUS.name])


def _metric(name: str) -> Metric:
    """The built-in metric of this name, or a placeholder for a user's metric.

    Opening a file runs no code, so a user's metric keeps its saved history and is NaN afterwards.
    """
    return BUILT_IN.get(name) or own_metric(str(name), lambda _: np.nan)


def restored_run(fields: Mapping[str, Any], run: Run, t: int) -> Timeline:
    """The run with its saved history and checkpoints, at step `t`."""
    timeline = Timeline(run)
    first = timeline.checkpoints[0].loop.state
    timeline.checkpoints |= {
        STEPS.parse(c["t"]): _checkpoint(c, first) for c in fields["checkpoints"]
    }
    history = fields["history"]
    timeline.history.restore(history["columns"], history["count"], history["stride"])
    if t not in timeline.checkpoints or timeline.history.count <= t:
        raise ValueError("its runs do not reach its step")
    if isinstance(run.config.method, OwnMethod):
        _check_unchanged(timeline)
    timeline.seek(t)
    timeline.seconds, timeline.timed_steps = float(fields["seconds"]), int(fields["timed_steps"])
    return timeline


def _with_array(given: ByPair | str | None, model: Model) -> Any:
    """The saved form of features or a first policy: {name, array}, or a keyword or None as it is.

    The array itself is saved because the file that it came from may be gone later.
    """
    if not isinstance(given, ByPair):
        return given
    return {"name": given.name, "array": given.on(model)}


def _features(stored: Any) -> ByPair | None:
    """The features from their saved form: {name, array}, the name of a built-in kind, or None."""
    if isinstance(stored, dict):
        return features_from(str(stored["name"]), stored["array"])
    if stored is not None and stored.lower().endswith(".npy"):
        raise ValueError("it lacks its features")
    return read_features(stored)


def _initial(stored: Any) -> Initial:
    """The first policy from its saved form: {name, array}, "random" or "uniform"."""
    if isinstance(stored, dict):
        return ByPair(str(stored["name"]), policy_reader(np.asarray(stored["array"])))
    return "random" if stored == "random" else "uniform"


def _checkpoint(fields: Mapping[str, Any], like: State) -> Checkpoint:
    """A checkpoint from its saved fields. Its policy and λ must fit the shapes of `like`."""
    log_policy, multipliers, *memory = map(np.asarray, fields["state"])
    samples, *count_arrays = map(np.asarray, fields["experience"])
    state = State(
        log_policy.astype(float).reshape(like.log_policy.shape),
        multipliers.astype(float).reshape(like.multipliers.shape),
        tuple(memory),
    )
    counts, average = Counts(samples, tuple(count_arrays)), tuple(fields["average"])
    return Checkpoint(LoopState(int(fields["t"]), state, counts, average), dict(fields["sums"]))


def _check_unchanged(timeline: Timeline) -> None:
    """Refuse a user's method that was edited after saving, by replaying the run's first steps."""
    last = max(_LEAST_STEPS_CHECKED, timeline.history.stride)
    saved = timeline.history.summary().between(0, last).first
    replayed, _ = trace(timeline.run, int(saved["t"][-1]), timeline.history.stride)
    if not timeline.matches_history(replayed):
        raise InputError(
            f"{timeline.config.method.name} no longer gives the numbers that were saved. "
            "Open the file without --method to see those."
        )
