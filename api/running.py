"""Runs a method without the screen."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from inspect import signature
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from rlx.export.chart import Chart
from rlx.export.leading import leading_metrics
from rlx.export.metric_charts import Curve, metric_charts
from rlx.export.rows import row_records, row_table
from rlx.export.standing import standing
from rlx.export.table import Table, Tabular
from rlx.export.text import Readable, Section
from rlx.instances.features import read_features
from rlx.instances.loading import OPTIONS, load
from rlx.instances.policies import policy_reader
from rlx.instances.question import objective_option
from rlx.instances.user_code import FileFunction, FileMethod
from rlx.solvers.feedback import FEEDBACK, FEEDBACKS
from rlx.solvers.methods import METHODS
from rlx.solvers.methods.method import Method
from rlx.solvers.methods.own import OwnMethod
from rlx.solvers.methods.parameters import ETA, SHARED
from rlx.solvers.metrics.error import rounding_errors
from rlx.solvers.metrics.own import Snapshot, own_metric
from rlx.solvers.metrics.trace import trace
from rlx.solvers.problem.constraint import Constraints
from rlx.solvers.problem.model import Model
from rlx.solvers.reference import optimum
from rlx.solvers.running.by_pair import ByPair
from rlx.solvers.running.config import MOST_STEPS, STEPS, Initial, RunConfig
from rlx.solvers.running.metric import Metric
from rlx.solvers.running.run import Run
from rlx.solvers.support.arrays import Floats, Rows
from rlx.solvers.support.errors import InputError, option, quoted, unknown_name
from rlx.solvers.support.parameters import Values, Whole, parse_spec
from rlx.solvers.theory.columns import BUILT_IN, OPTIONAL, columns_of, named_metrics
from rlx.solvers.theory.verdict import Verdict, judged_steps, verdict
from rlx.solvers.tuning.presets import prepare

if TYPE_CHECKING:
    from rlx.export.policy import PolicyTable

MethodLike = str | Method | type[Method]
MetricLike = str | Callable[[Snapshot], Any]

MOST_ROWS = 5_000_000
"""About 1 GB of rows."""

EVERY = Whole("every", "Keep every K-th row, and the last.", 1, low=1, high=MOST_STEPS)

_SHOWN_IF_EXACT: tuple[str, ...] = ("kl", "lambda_gap", "phi")
_SHOWN_IF_SAMPLED = ("value_gap", "samples", "strong_regret", "strong_violation")
_ROWS_DISPLAYED = 10
_SHOWN_AS_ZERO = 1e-4
"""A gap below this share of the bound on its rounding error is printed as 0."""


@dataclass(frozen=True, eq=False, repr=False)
class Trace(Tabular, Readable):
    """The result of `run`: one row for each step that was kept.

    `trace["value"]` is a field of the rows as an array. `slack` and `lambda` have a column for each
    constraint. `pandas.DataFrame(trace)` is the whole table.
    """

    run: Run
    params: Values
    """The keywords of `run` that repeat it, with the values that a preset chose."""
    rows: Rows
    policy_table: "PolicyTable"
    """The policy of the last row."""
    _measured: Rows
    """The kept rows, together with extra rows that were measured only for the verdict."""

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

    def _leading_table(self, rows: Rows, also: Iterable[str]) -> Table:
        """A table of the rows with only this run's most useful fields, to fit in a terminal.

        Value gaps and slacks that are only rounding error are set to 0, which modifies `rows`.
        """
        config = self.run.config
        gaps = _SHOWN_IF_SAMPLED if config.feedback.is_sampled else _SHOWN_IF_EXACT
        if config.method.charts:
            gaps = (*config.method.charts, *["samples"] * config.feedback.is_sampled)
        fields = ["t", "value", "slack", "lambda", *gaps, *["misfit"] * bool(config.features)]
        hidden = set() if self.model.constraints else {"lambda_gap", "phi", "strong_violation"}
        hidden |= {"lambda"} if config.method.charts and not self.rows["lambda"].any() else set()
        shown = [name for name in fields if name not in hidden]
        noise = rounding_errors(self.model)
        for name, size in (("value_gap", noise[0]), ("slack", noise[1:])):
            rows[name][np.abs(rows[name]) <= size * _SHOWN_AS_ZERO] = 0
        return row_table(self.model, rows, [*shown, *also, *(each.name for each in config.metrics)])

    def ending(self) -> str:
        """Where the run stands at its last step, in a sentence or two."""
        config, row, step = self.run.config, self.rows[-1], f"At step {self.params['steps']:,}"
        if (end := standing(self.model, row)) is None:
            advice = f" Lower {option(ETA.name)}." * (ETA.name in self.params)
            return f"{step} the numbers have overflowed.{advice}"
        verdict = "" if self.verdict == "too early" else f" ({self.verdict})"
        feasibility = f"; {end.feasibility}" * bool(self.model.constraints)
        sentences = [f"{step}{verdict}: {end.sentence}{feasibility}."]
        if config.features:
            sentences.append(f"The fit misses {row['misfit']:.1%} of the advantage.")
        if not optimum(self.model).mixture.is_stationary:
            sentences.append(
                "rlx found no stationary policy that is optimal here; `solve` gives a draw among "
                "several."
            )
        return " ".join(sentences)

    def sections(self, every_row: bool = False, also: Iterable[str] = ()) -> list[Section]:
        """Where the run ended, then about a dozen evenly spaced rows with their leading fields.

        `also` names further fields to show.
        """
        stride = 1 if every_row else math.ceil(max(len(self) - 1, 1) / _ROWS_DISPLAYED)
        rows = self.rows[np.unique(np.append(np.arange(0, len(self), stride), len(self) - 1))]
        text = " ".join([self.ending(), *remarks(self.model, self.run.config)])
        return [Section(text), Section("", self._leading_table(rows, also))]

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
        known = {each.name: each for each in columns_of(self.run.config) if each.name != "t"}
        names = list(map(metric_name, metrics))
        return metric_charts(self.model, [Curve("", self.rows)], names, against, known)


def run(
    model: Any,
    method: MethodLike | None = None,
    *,
    steps: int = STEPS.default,
    every: int = 1,
    eta: float | str | None = None,
    tau: float | str | None = None,
    preset: Literal["textbook", "tuned"] | None = None,
    changes: Mapping[int, Mapping[str, Any]] | None = None,
    iterate: Literal["last", "average"] = "last",
    feedback: Literal["exact", "rollouts", "generative", "episodes"] | None = None,
    samples: int | None = None,
    bonus: float | str | None = None,
    seed: int | None = None,
    features: Any = None,
    initial: Any = None,
    metrics: MetricLike | Iterable[MetricLike] | Mapping[str, MetricLike] = (),
    gamma: float | None = None,
    horizon: int | None = None,
    constraints: Constraints | None = None,
    **options: Any,
) -> Trace:
    """Run a method on a Model, or on anything that `load` opens, and measure every step.

    >>> trace = run("riverswim", "value-iteration", gamma=0.9, steps=200)
    >>> print(trace.verdict, trace["value"][-1].round(3))
    converged 1.304
    >>> trace = run("chain", "rpg-pd", eta=0.05, tau="0.3*0.99^t", steps=100, every=50)
    >>> trace["t"].tolist()
    [0, 50, 100]

    Args:
        method: A name, `file.py:Name`, or a subclass of `Method`. The default is rpg-pd, but your
            own model gets newton-pd if nothing else about the method is given.
        every: Keep every so many rows, and the last.
        eta, tau: The step size and the regularisation. Any real parameter may be a formula in t.
        preset: How the parameters that are left open get their values.
        changes: Values that take over at a later step, as in `{50: {"eta": 0.1}}`.
        iterate: Whether a row describes the last policy, or the average of those so far.
        feedback: What the method observes. Each method has its own default.
        samples, bonus, seed: A sampled feedback's draws for each step, its optimism, and its seed.
        features: An array or a kind such as "random:d=20", in which the policy is log-linear.
        initial: The first policy: "uniform", "random", a file, a dict, an array or a Solution.
        metrics: Further columns: built-in names, `file.py:name`, or functions of a `Snapshot`.
        gamma, horizon, constraints: As for `load`.
        options: Any other keyword of `load`, or parameter of the method, such as `eta_dual`.
    """
    found = None if method is None else find_method(method)
    options |= {"gamma": gamma, "horizon": horizon, "constraints": constraints}
    own = {each.name for each in found.parameters} if found else set()
    of_model = {name: options.pop(name) for name in options.keys() & set(OPTIONS) - own}
    _check_spelling(options, own)
    given = {"eta": eta, "tau": tau, "samples": samples, "bonus": bonus, "seed": seed} | options
    config = run_config(
        found,
        preset=preset,
        iterate=iterate,
        changes=changes,
        feedback=feedback,
        features=features,
        initial=initial,
        metrics=metrics,
        **{name: value for name, value in given.items() if value is not None},
    )
    return traced(load(model, **of_model), config, steps, every)


def _check_spelling(names: Iterable[str], of_method: set[str]) -> None:
    """Refuse a misspelt keyword of `run` or `load`, which would pass for a method's parameter."""
    parameters = of_method | {each.name for each in SHARED}
    keywords = {*signature(run).parameters, *OPTIONS} - {"options"}
    for name in sorted(set(names) - parameters - keywords):
        nearest = get_close_matches(name, keywords | parameters, n=1)
        if nearest and nearest[0] not in parameters:
            raise InputError(f"run has no keyword {quoted(name)}. Did you mean {quoted(*nearest)}?")


def remarks(model: Model, config: RunConfig) -> list[str]:
    """What a reader of this run's numbers should know, if anything."""
    method, sentences = config.method, []
    if method.ignores_budgets and model.constraints:
        sentences.append(
            f"{method.name} maximises the objective alone, while the optimum that it is measured "
            f"against meets the budgets. {option('drop_constraint', 'all')} removes them."
        )
    is_open = (x.default is None and config.given.get(x.name) is None for x in method.parameters)
    if config.feedback.is_sampled and config.preset_for(model) == "tuned" and any(is_open):
        sentences.append(
            "The tuned preset chose its values by looking at the true model, which a learner "
            "could not do."
        )
    return sentences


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


def find_method(method: MethodLike) -> Method:
    """A built-in by name, `file.py:Name`, or a subclass or instance of `Method`."""
    if isinstance(method, Method) and (isinstance(method, OwnMethod) or method in METHODS.values()):
        return method
    if not isinstance(method, str):
        return OwnMethod(method)
    name, _, rest = method.partition(":")
    if name in METHODS and rest:
        parse_spec(method)  # It refuses what follows a built-in's name and is no option.
        raise InputError(f"Only a comparison takes options in a method's name: {quoted(method)}.")
    if _names_a_file(method):
        return FileMethod(method)
    if method not in METHODS:
        raise unknown_name("method", method, METHODS)
    return METHODS[method]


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
        elif not callable(each) and not _names_a_file(str(each)):
            metrics |= {x.name: x for x in named_metrics(str(each)) if x.name in OPTIONAL}
        elif name in BUILT_IN:
            raise InputError(f"rlx has a metric called {quoted(name)}. Give yours another name.")
        else:
            function = each if callable(each) else FileFunction(each)
            if not str(name).isidentifier():
                raise InputError('A metric needs a name, as in metrics={"my_gap": function}.')
            metrics[name] = own_metric(name, function)
    return tuple(metrics.values())


def _names_a_file(spec: str) -> bool:
    return ":" in spec or spec.endswith(".py")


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
    from rlx.export.policy import PolicyTable  # The explorer starts sooner without it.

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
            f"That makes {count:,} rows; the limit is {MOST_ROWS:,}. Keep fewer with "
            f"{option('every', 'K')}."
        )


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
