"""Which runs a sweep or a comparison makes."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypedDict

from rlx.comparing.entries import ModelList, NamedMethod, NamedModel, method_entries, named_methods
from rlx.instances.loading import OPTIONS
from rlx.jobs.axes import (
    MAX_RUNS,
    GridPoint,
    Several,
    check_count,
    declared_variables,
    grid,
    refuse_unused,
    varying,
)
from rlx.jobs.job import Job
from rlx.running import EVERY, MOST_ROWS, find_method, read_metrics
from rlx.solvers.feedback import FEEDBACKS
from rlx.solvers.methods import METHODS
from rlx.solvers.methods.method import Method
from rlx.solvers.problem.model import Model
from rlx.solvers.running.config import MOST_STEPS, STEPS, RunConfig
from rlx.solvers.support.errors import InputError, option, unknown_name
from rlx.solvers.support.parameters import Real, Values, Whole

SEEDS = Whole("seeds", "How many seeds each method runs with.", 1, low=1, high=MAX_RUNS)
ACCURACY = Real(
    "accuracy",
    "The error to reach: the value gap and each violation, as shares of optimum and budget.",
    0.05,
    low=0,
    high=1,
    ends="(]",
)

_ROWS_IN_ALL, _ROWS_OF_A_RUN = 200_000, (20, 5000)
"""Unless `every` is given, a comparison keeps about `_ROWS_IN_ALL` rows, which is 30 MB.
`_ROWS_OF_A_RUN` bounds each run's share: enough for a curve, and no more than a figure can show."""

SeveralNames = str | Iterable[str] | None


class GridOptions(TypedDict, total=False):
    """The keywords that `sweep` and `compare` share.

    They also take every other keyword of `run` and of `load`, and your own method's parameters.
    """

    steps: Several
    seeds: int
    """How many seeds each method runs with, counting up from `seed`."""
    accuracy: Several
    """The error to reach; 0.05 unless given."""
    absolute: bool
    """Whether errors are in the units of the signals, and not shares of optimum and budget."""
    let: Mapping[str, Several]
    """Variables for formulas, as in `let={"eps": "0.1,0.2"}, tau="eps^2"`."""
    eta: Several
    eta_dual: Several
    tau: Several
    tau_dual: Several
    preset: SeveralNames
    iterate: SeveralNames
    feedback: SeveralNames
    samples: Several
    bonus: Several
    seed: Several
    metrics: Any
    """Further columns: names, your own functions, `file.py:name`s, or a dict of these by name."""
    features: Any
    initial: Any
    changes: Mapping[int, Mapping[str, Any]]
    gamma: Several
    horizon: Several
    average: bool
    maximize: str
    minimize: str
    start: Any
    until: Any
    constraints: SeveralNames
    """Budgets, each of which may have several values, as in `"risk<=0.1,0.2"`."""
    parameters: Mapping[str, Any]
    """Values for the parameters of a built-in or a function."""


class PlannedRun(NamedTuple):
    job: Job
    given: Values
    """The values of its parameters, with its seed."""
    model: NamedModel
    method: NamedMethod

    @property
    def config(self) -> RunConfig:
        return replace(self.job.config, given=self.given)


class Subgrid(NamedTuple):
    """Every one of these methods is run on every one of these models."""

    models: Sequence[NamedModel]
    methods: Sequence[NamedMethod]
    steps: int
    accuracy: float


@dataclass(frozen=True)
class Plan:
    subgrids: Sequence[Subgrid]
    """One for each combination of the variables, the steps and the accuracy."""
    seeds: int = 1
    every: int | None = None
    absolute: bool = False
    first_models: Sequence[tuple[Model, tuple[str, ...]]] = field(default=())
    """The first model built from each one that the user listed, with its reader's notes."""

    def runs(self, keeps_curves: bool) -> list[PlannedRun]:
        """Every run of the plan, one for each model, method and seed.

        With `keeps_curves`, as in a comparison, runs keep intermediate rows, and their KL and λ
        gaps are measured to the optimum and not to each method's regularised saddle point.
        """
        count = self.seeds * sum(len(x.models) * len(x.methods) for x in self.subgrids)
        check_count(count)
        longest = max(each.steps for each in self.subgrids)
        every = MOST_STEPS
        if keeps_curves or self.every is not None:
            every = _row_spacing(longest, count, self.every)
        runs = []
        for models, methods, steps, accuracy in self.subgrids:
            seeded = [method.seeded(self.seeds) for method in methods]
            for model in models:
                jobs: dict[int, Job] = {}
                for method, values in zip(methods, seeded, strict=True):
                    if (key := id(method.config)) not in jobs:
                        jobs[key] = Job(
                            model.model,
                            method.config,
                            steps,
                            every,
                            accuracy=accuracy,
                            absolute=self.absolute,
                            against_optimum=keeps_curves,
                        )
                    runs += [PlannedRun(jobs[key], given, model, method) for given in values]
        return runs


def plan(
    models: Any,
    methods: Any,
    options: Mapping[str, Any],
    find: Callable[[Any], Method] = find_method,
) -> Plan:
    """The plan for the arguments of `sweep` or `compare`. This builds the models."""
    shared = {name: value for name, value in options.items() if value is not None}
    seeds, every = SEEDS.parse(shared.pop("seeds", SEEDS.default)), shared.pop("every", None)
    absolute, let = bool(shared.pop("absolute", False)), shared.pop("let", {})
    outer = _outer_grid(let, shared.pop("steps", None), shared.pop("accuracy", None), absolute)
    shared["metrics"] = read_metrics(shared.get("metrics", ()))
    entries = method_entries(methods, find)
    # A parameter of the user's own method keeps its name, even if that is an option of `load`.
    own = {each.name for entry in entries if entry.method for each in entry.method.parameters}
    _refuse_unknown(shared.keys() - own)
    models = list(models) if isinstance(models, Iterator) else models
    listed = ModelList(models, {x: shared.pop(x) for x in OPTIONS if x in shared and x not in own})
    axes, subgrids = varying(point.place for point in outer), []
    for point, named in zip(outer, listed.at([point.values for point in outer]), strict=True):
        variables = GridPoint(point.values, {name: point.place[name] for name in axes})
        entered = named_methods(entries, shared, named[0].model, variables)
        for name in let.keys() & {p.name for each in entered for p in each.config.parameters}:
            raise InputError(f"{name} is a parameter of the runs. Give the variable another name.")
        subgrids.append(Subgrid(named, entered, point.values["steps"], point.values["accuracy"]))
        check_count(len(subgrids) * len(named) * len(entered) * seeds)
    refuse_unused(let, models, [entry.options for entry in entries], options)
    return Plan(subgrids, seeds, every, absolute, listed.firsts())


def _refuse_unknown(names: Iterable[str]) -> None:
    """Refuse a keyword that no built-in method or feedback takes, and suggest the nearest."""
    keywords = [name for name in GridOptions.__annotations__ if name != "let"]
    known = [*keywords, "jobs", "scheduler", "every", *OPTIONS]
    known += [each.name for method in METHODS.values() for each in method.parameters]
    known += [each.name for feedback in FEEDBACKS.values() for each in feedback.parameters]
    for name in (each for each in names if each not in known):
        raise unknown_name("parameter", name, dict.fromkeys(known))


def _outer_grid(let: Any, steps: Several, accuracy: Several, absolute: bool) -> list[GridPoint]:
    """Every combination of the user's variables, the steps and the accuracy."""
    declared = declared_variables(let, taken=("steps", "accuracy", "method", "model"))
    declared["steps"] = STEPS
    declared["accuracy"] = replace(ACCURACY, high=math.inf) if absolute else ACCURACY
    given = {"steps": steps, "accuracy": accuracy}
    return grid(
        declared, {**let} | {k: declared[k].default if v is None else v for k, v in given.items()}
    )


def _row_spacing(steps: int, runs: int, every: int | None) -> int:
    """The steps between kept rows: `every`, or else a round number that bounds the row count."""
    if every is None:
        least, most = _ROWS_OF_A_RUN
        wanted = steps / min(max(_ROWS_IN_ALL // runs, least), most)
        unit = 10 ** math.floor(math.log10(max(wanted, 1)))
        every = next(unit * times for times in (1, 2, 5, 10) if unit * times >= wanted)
    every = EVERY.parse(every)
    if (rows := runs * (steps // every + 1)) > MOST_ROWS:
        raise InputError(
            f"That makes {rows:,} rows; the limit is {MOST_ROWS:,}. "
            f"Keep fewer with {option('every', 'K')}."
        )
    return every
