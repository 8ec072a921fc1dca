"""A run inside a saved exploration: its parameters, its history and some checkpoints."""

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


def stored_run(timeline: Timeline) -> dict[str, Any]:
    """The fields that a saved file holds for one run."""
    config, model, history = timeline.config, timeline.run.model, timeline.history
    features = config.features
    room = min(_MOST_CHECKPOINTS, _CHECKPOINT_BYTES // timeline.here.loop.nbytes)
    # A few blocks of steps are replayed in no time, so closer checkpoints would only take space.
    room = min(room, history.count // (4 * block_length(model)))
    known = sorted(timeline.checkpoints)
    kept = [timeline.checkpoints[t] for t in known[:: -(-len(known) // room)]] if room else []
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
    """The run that saved fields describe. `code` has the user's methods by their saved names."""
    name, feedback = str(fields["method"]), FEEDBACKS[fields["feedback"]]
    method = METHODS.get(name) or code.get(name) or Absent(name, fields["phases"][0][1])
    parts = feedback, _features(fields["features"]), _initial(fields["initial"])
    config = RunConfig(method, {}, fields["preset"], fields["iterate"], {}, *parts)
    check_fit(model, config)
    metrics = tuple(map(_metric, fields.get("metrics", ())))
    config = replace(config, given=checked_values(model, config, fields["given"]), metrics=metrics)
    config.preset_for(model)
    phases = tuple(
        Phase(model, config, STEPS.parse(start), [declared_values(model, config, values)])
        for start, values in fields["phases"]
    )
    if phases[0].start != 0:
        raise ValueError("a run does not begin at step 0")
    if fields.get("replays_format_2", any(map(_differs_from_format_2, phases))):
        phases = tuple(replace(phase, replays_format_2=True) for phase in phases)
    return Run(model, config, phases)


def _differs_from_format_2(phase: Phase) -> bool:
    """Whether today's rules would change the numbers of a run that was saved in format 1 or 2.

    There, sums were over the average iterate, samples paid their pair's true mean, an untried pair
    got no bonus, and visits came from the same rollouts as Q.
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
    """Opening a file runs no code, so a user's metric keeps its history and is then NaN."""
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
    """A user's array is saved along with its name, since its own file may be gone later."""
    if not isinstance(given, ByPair):
        return given
    return {"name": given.name, "array": given.on(model)}


def _features(stored: Any) -> ByPair | None:
    if isinstance(stored, dict):
        return features_from(str(stored["name"]), stored["array"])
    if stored is not None and stored.lower().endswith(".npy"):
        raise ValueError("it lacks its features")
    return read_features(stored)


def _initial(stored: Any) -> Initial:
    if isinstance(stored, dict):
        return ByPair(str(stored["name"]), policy_reader(np.asarray(stored["array"])))
    return "random" if stored == "random" else "uniform"


def _checkpoint(fields: Mapping[str, Any], like: State) -> Checkpoint:
    log_policy, multipliers, *memory = map(np.asarray, fields["state"])
    samples, *seen = map(np.asarray, fields["experience"])
    state = State(
        log_policy.astype(float).reshape(like.log_policy.shape),
        multipliers.astype(float).reshape(like.multipliers.shape),
        tuple(memory),
    )
    counts, average = Counts(samples, tuple(seen)), tuple(fields["average"])
    return Checkpoint(LoopState(int(fields["t"]), state, counts, average), dict(fields["sums"]))


def _check_unchanged(timeline: Timeline) -> None:
    """A user's method may have been edited since, so replay the start of the saved run."""
    saved = timeline.history.summary().between(0, max(50, timeline.history.stride)).first
    replayed, _ = trace(timeline.run, int(saved["t"][-1]), timeline.history.stride)
    if not timeline.has_shown(replayed):
        raise InputError(
            f"{timeline.config.method.name} no longer gives the numbers that were saved. "
            "Open the file without --method to see those."
        )
