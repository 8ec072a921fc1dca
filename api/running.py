"""Runs a method without the screen."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np

from rlx.export.chart import Chart
from rlx.export.leading import leading_metrics
from rlx.export.metric_charts import Curve, metric_charts
from rlx.export.policy import PolicyTable
from rlx.export.rows import row_records, row_table
from rlx.export.table import Table, Tabular
from rlx.instances.features import read_features
from rlx.instances.loading import load
from rlx.instances.policies import policy_reader
from rlx.instances.question import objective_option
from rlx.solvers.feedback import FEEDBACK, FEEDBACKS
from rlx.solvers.methods import MethodLike as MethodLike
from rlx.solvers.methods import find_method as find_method
from rlx.solvers.metrics.own import own_metric
from rlx.solvers.metrics.trace import trace
from rlx.solvers.problem.model import Model
from rlx.solvers.running.by_pair import ByPair
from rlx.solvers.running.config import MOST_STEPS, STEPS, Initial, RunConfig
from rlx.solvers.running.metric import Metric
from rlx.solvers.running.run import Run
from rlx.solvers.support.arrays import Floats, Rows
from rlx.solvers.support.errors import InputError, MissingOption, quoted, unknown_name
from rlx.solvers.support.parameters import Values, Whole
from rlx.solvers.support.user_code import FileFunction
from rlx.solvers.theory.columns import BUILT_IN, OPTIONAL, columns_of, named_metrics
from rlx.solvers.theory.verdict import Verdict, judged_steps, verdict
from rlx.solvers.tuning.presets import prepare

MOST_ROWS = 5_000_000

EVERY = Whole("every", "Keep every K-th row, and the last.", 1, low=1, high=MOST_STEPS)


@dataclass(frozen=True, eq=False, repr=False)
class Trace(Tabular):
    """A run's rows: `trace["phi"]` is an array, and `slack` and `lambda` have a column for each
    constraint. Giving `params` back, with your own method if it was a class, repeats the run."""

    run: Run
    params: Values
    rows: Rows
    policy_table: PolicyTable
    """The policy of the last row."""
    _measured: Rows
    """The rows, with those that only the verdict needs."""

    @property
    def model(self) -> Model:
        return self.run.model

    def __getitem__(self, field: str) -> Any:
        if field not in (fields := self.rows.dtype.names or ()):
            raise unknown_name("field", field, fields)
        return self.rows[field].astype(int) if field == "t" else self.rows[field]

    def __len__(self) -> int:
        return len(self.rows)

    def __repr__(self) -> str:
        return f"<Trace of {self.params['method']} on {self.model.name}: {len(self)} rows>"

    @property
    def policy(self) -> Floats:
        """The last row's probabilities, as states × actions."""
        return self.policy_table.matrix()

    @cached_property
    def verdict(self) -> Verdict:
        """Where the run is heading. It does not depend on which rows were kept."""
        rows, last = self._measured, int(self.rows["t"][-1])
        phase = self.run.phase_at(last)
        judged = rows[np.isin(rows["t"], judged_steps(phase.start, last))]
        return verdict(phase, judged, judged, rows[-1], float(rows["phi"][0]))

    def table(self) -> Table:
        return row_table(self.model, self.rows)

    def record(self) -> Mapping[str, Any]:
        return {
            "params": self.params,
            "model": described(self.model),
            "verdict": self.verdict,
            "rows": row_records(self.rows),
        }

    def charts(self, *metrics: str, against: str = "steps") -> list[Chart]:
        """A chart for each of these fields; by default, those that tell most about this run."""
        metrics = metrics or leading_metrics(self.run.phases[-1], self.rows)
        return metric_charts(self.model, [Curve("", self.rows)], metrics, against)


def run(
    model: Any,
    method: MethodLike | None = None,
    *,
    steps: int = STEPS.default,
    every: int = 1,
    **options: Any,
) -> Trace:
    """Run a method on a Model, or on anything that `load` opens.

    Without a method, a preset or a method's parameter, your own model gets newton-pd. A built-in,
    or a run that samples or has features, gets rpg-pd.

    `options` are the method's parameters, such as `eta` and `tau`, and these:

    - `preset` fills in the parameters that are left open, and `iterate` may be "average".
    - `changes={50: {"eta": 0.1}}` lets other values take over at a later step.
    - `feedback` says what the method is told, with `samples`, `bonus` and `seed`.
    - `features` makes the policy log-linear in an array, or in a kind such as "random:d=20".
    - `initial` is the first policy: "uniform", "random", a file, a dict, an array or a Solution.

    A real parameter may decay, as in `eta="0.5/t^0.5"` or `tau="0.3*0.99^t"`.
    """
    config = run_config(method, **options)
    return traced(as_model(model), config, steps, every)


def run_config(
    method: MethodLike | None,
    *,
    preset: str | None = None,
    iterate: str = "last",
    changes: Mapping[int, Mapping[str, Any]] | None = None,
    feedback: str | None = None,
    features: Any = None,
    initial: Any = None,
    metrics: Any = (),
    **parameters: Any,
) -> RunConfig:
    """The configuration that the keywords of `run` describe."""
    if changes and not (
        isinstance(changes, Mapping) and all(isinstance(c, Mapping) for c in changes.values())
    ):
        raise InputError('changes looks like {50: {"eta": 0.1}}.')
    found = find_method("rpg-pd" if method is None else method)
    return RunConfig(
        found,
        parameters,
        preset,
        iterate,
        changes or {},
        FEEDBACKS[FEEDBACK.parse(feedback or found.feedback)],
        read_features(features),
        read_initial(initial),
        method_is_open=method is None,
        metrics=read_metrics(metrics),
    )


def read_metrics(given: Any) -> tuple[Metric, ...]:
    """The further columns that names, `file.py:name`s, functions or {name: function} ask for."""
    if isinstance(given, Mapping):
        named = list(given.items())
    else:
        several = [given] if isinstance(given, str | Metric) or callable(given) else given or ()
        named = [(metric_name(each), each) for each in several]
    metrics: dict[str, Metric] = {}
    seen: dict[str, Any] = {}
    for name, each in named:
        if seen.setdefault(name, each) != each:
            raise InputError(f"Two metrics are called {quoted(name)}. Rename one.")
        if isinstance(each, Metric):
            metrics[name] = each
        elif not callable(each) and ":" not in str(each) and not str(each).endswith(".py"):
            metrics |= {x.name: x for x in named_metrics(str(each)) if x.name in OPTIONAL}
        elif name in BUILT_IN:
            raise InputError(f"rlx has a metric called {quoted(name)}. Give yours another name.")
        else:
            function = each if callable(each) else FileFunction(each)
            if not str(name).isidentifier():
                raise InputError('A metric needs a name, as in metrics={"my_gap": function}.')
            metrics[name] = own_metric(name, function)
    return tuple(metrics.values())


def metric_name(given: Any) -> str:
    """The name of the column that an entry of `metrics` makes."""
    if isinstance(given, Metric):
        return given.name
    return getattr(given, "__name__", "") if callable(given) else str(given).rpartition(":")[2]


def read_initial(given: Any) -> Initial:
    """From `uniform`, `random`, or whatever `read_policy` takes."""
    if given is None or (isinstance(given, str) and given in ("uniform", "random")):
        return "random" if given == "random" else "uniform"
    if isinstance(given, ByPair):
        return given
    name = str(given) if isinstance(given, str | PathLike) else ""
    return ByPair(name, policy_reader(given))


def traced(model: Model, config: RunConfig, steps: int, every: int) -> Trace:
    steps, every = STEPS.parse(steps), EVERY.parse(every)
    _check_rows(steps // every)
    return trace_of(prepare(model, config), steps, every)


def trace_of(run: Run, steps: int, every: int) -> Trace:
    _check_rows(steps // every)
    judged = judged_steps(run.phase_at(steps).start, steps) if every > 1 else None
    rows, last = trace(run, steps, every, judged, columns_of(run.config))
    kept = rows if judged is None else rows[(rows["t"] % every == 0) | (rows["t"] == steps)]
    policy = PolicyTable(run.model, last.iterate.policy)
    return Trace(run, run_params(run, steps), kept, policy, rows)


def run_params(run: Run, steps: int) -> Values:
    """The keywords of `run` that repeat a run."""
    config = run.config
    params: Values = {"method": config.method.name, "preset": config.preset_for(run.model)}
    params |= {"feedback": config.feedback.name} | run.phases[0].values | {"steps": steps}
    for name, given in (("features", config.features), ("initial", config.initial)):
        if given not in (None, "uniform"):
            params[name] = given.name or given.on(run.model) if isinstance(given, ByPair) else given
    if config.iterate != "last":
        params["iterate"] = config.iterate
    if changes := run.changes(steps):
        params["changes"] = changes
    return params


def _check_rows(count: int) -> None:
    if count > MOST_ROWS:
        raise InputError(
            f"That makes {count:,} rows; the limit is {MOST_ROWS:,}. Keep fewer: rlx run --every K."
        )


def as_model(model: Any) -> Model:
    try:
        return model if isinstance(model, Model) else load(model)
    except MissingOption as missing:
        missing.args = (f"{missing} In Python, open it with rlx.load(..., {missing.option}=...).",)
        raise


def described(model: Model) -> Values:
    """What a result's reader needs to know of the model."""
    return {
        "name": model.name,
        "states": model.dynamics.state_count,
        **model.criterion.options,
        **objective_option(model.objective),
        **({"until": list(model.until)} if model.until else {}),
        "start": model.start_name,
        "constraints": [str(each) for each in model.constraints],
    }
