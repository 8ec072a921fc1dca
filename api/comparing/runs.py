"""The result that sweeps and comparisons share: many runs, filled in as they finish."""

import math
import warnings
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property
from itertools import groupby
from typing import Any, ClassVar, Self, Unpack

import numpy as np

from rlx.comparing.charts import SCORES, charts_along_axis, charts_along_steps, numeric_axes
from rlx.comparing.entries import NamedMethod, NamedModel
from rlx.comparing.group import Group
from rlx.comparing.plan import ACCURACY, Plan, PlannedRun, Subgrid
from rlx.export.chart import Chart
from rlx.export.figure_options import FigureOptions, adjusted, power_laws
from rlx.export.metric_charts import check_against, panels
from rlx.export.rows import row_records
from rlx.export.table import Columns, Tabular
from rlx.export.text import Readable, Section
from rlx.jobs.axes import varying
from rlx.jobs.job import Job, RunResult
from rlx.jobs.models import CRITERION_NUMBERS
from rlx.jobs.runner import JOBS, outcomes
from rlx.running import metric_name, run_params
from rlx.solvers.feedback.draws import SEED
from rlx.solvers.problem.model import Model
from rlx.solvers.running.by_pair import ByPair
from rlx.solvers.running.config import STEPS
from rlx.solvers.running.metric import Metric
from rlx.solvers.running.phase import reference_of
from rlx.solvers.running.run import Run
from rlx.solvers.support.errors import InputError, RlxError, unknown_name
from rlx.solvers.support.parameters import Values
from rlx.solvers.support.progress import report

_CLUSTER_SHARES = 16
"""The size of a cluster may change, so its work is cut into at least this many batches."""
_SEED_AXES = (SEED.name, f"model_{SEED.name}")


def as_columns(lines: Sequence[Mapping[str, Any]]) -> Columns:
    """A table from its lines, with None where a line lacks a column of another."""
    names = dict.fromkeys(name for line in lines for name in line)
    return Columns({name: [line.get(name) for line in lines] for name in names})


class Runs(Tabular, Readable):
    """Runs of methods on models. `Sweep` keeps each run's last row, and `Comparison` its curve."""

    TASK: ClassVar[str]
    """What the progress report calls the work."""
    KEEPS_CURVES: ClassVar[bool]
    """Whether each run keeps rows along the way, and not only its last."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.runs = plan, plan.runs(self.KEEPS_CURVES)
        self.jobs = list(dict.fromkeys(run.job for run in self.runs))
        self.steps, self.seeds = max(job.steps for job in self.jobs), plan.seeds
        for job in self.jobs:
            for given in (job.config.features, job.config.initial):
                # Check now that an array fits every model, since each run's params will hold it.
                if isinstance(given, ByPair) and not given.name:
                    given.on(job.model)
        self.outcomes: dict[int, RunResult] = {}
        """The result of each finished run, by its index in `runs`."""
        self.done = np.zeros(len(self.runs), dtype=bool)
        self.fitted: Sequence[Values] = ()
        """The rows of `slopes()`, which a command stores here so that the JSON includes them."""

    @classmethod
    def of(
        cls,
        model: Model,
        methods: Sequence[NamedMethod],
        steps: int,
        seeds: int = 1,
        every: int | None = None,
        accuracy: float = ACCURACY.default,
    ) -> Self:
        """The runs of some configured methods on one model, none of them done yet."""
        models = [NamedModel(model.name, model.name, model)]
        methods = [each._replace(place=each.place or each.given or {}) for each in methods]
        return cls(Plan([Subgrid(models, methods, STEPS.parse(steps), accuracy)], seeds, every))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.done.sum():,} of {len(self.done):,} runs done>"

    @abstractmethod
    def record(self) -> Mapping[str, Any]:
        """The form for JSON."""

    @abstractmethod
    def sections(self, metrics: Sequence[str] = ()) -> list[Section]:
        """The summary for people, with a column for each of these metrics."""

    def summary(self) -> Columns:
        """A line for each group of runs that differ only by a seed, with its means at the end."""
        return as_columns([group.summary for group in self.groups()])

    def charts(self, *metrics: str, against: str = "steps") -> list[Chart]:
        """A chart of each metric, by default the error, for `rlx.figure` or `rlx.save_figure`.

        `against` is `steps`, `samples`, or the name of a parameter that has several values. A
        sweep has only last rows, so for `steps` it takes the parameter with the most values.
        """
        self.check_charts(metrics := (*map(metric_name, metrics),) or ("error",), against)
        groups, charts = self.groups(), []
        for name in dict.fromkeys(metrics) if groups else ():
            has_curve = self.KEEPS_CURVES and name not in SCORES and against in ("steps", "samples")
            draw = charts_along_steps if has_curve else charts_along_axis
            charts.append(draw(groups, name, against, self.metrics | SCORES))
        # The panels of one model stand together.
        if len({len(each) for each in charts}) == 1:
            return [chart for together in zip(*charts, strict=True) for chart in together]
        return [chart for each in charts for chart in each]

    def slopes(
        self, *metrics: str, against: str = "steps", **options: Unpack[FigureOptions]
    ) -> Columns:
        """The log-log slope of each curve of `charts`, with its 95% interval in `low` and `high`.

        `xlim` limits the points that are fitted, and `band="quantiles"` fits the medians.
        """
        shaping: FigureOptions = {**options, "fit": False, "slope": None}
        lines = [
            {
                "chart": chart.title,
                "y": chart.y_label,
                "x": chart.x_label,
                "curve": str(series.label),
            }
            | {"slope": fit.slope, "low": fit.low, "high": fit.high}
            | {"from": float(fit.x[0]), "to": float(fit.x[1])}
            for chart in self.charts(*metrics, against=against)
            for series, fit in power_laws(adjusted(chart, shaping))
        ]
        return as_columns(lines)

    def fill(
        self, jobs: int = 1, scheduler: str | None = None, most: int = 256, apart: bool = False
    ) -> None:
        """Do the runs that are not done, in batches of at most `most`.

        With `apart`, the work is done in another process even if `jobs` is 1.
        """
        jobs, copies = JOBS.parse(jobs), self._distinct_runs()
        indices = list(self._batches(list(copies), _CLUSTER_SHARES if scheduler else jobs, most))
        batches = [(self.runs[each[0]].job, [self.runs[i].given for i in each]) for each in indices]
        with closing(outcomes(batches, jobs, scheduler, self.TASK, apart)) as finished:
            for number, results in finished:
                for first, result in zip(indices[number], results, strict=True):
                    for i in copies[first]:
                        values = result.values | self.runs[i].given
                        self.outcomes[i], self.done[i] = result._replace(values=values), True
        report(self.TASK, 1.0)

    def fill_with_warnings(self, jobs: int, scheduler: str | None) -> Self:
        """Call `fill` on behalf of the Python API, and return self with the runs that finished.

        It warns of failed runs, of Ctrl+C and of lost workers. It raises only if no run could be
        carried out.
        """
        for _, notes in self.plan.first_models:
            for note in notes:
                warnings.warn(note, stacklevel=3)
        try:
            self.fill(jobs, scheduler)
        except KeyboardInterrupt:
            warnings.warn(f"Interrupted: {self!r}", stacklevel=3)
        except RlxError as error:
            if not self.done.any():
                raise
            warnings.warn(f"{error} {self!r}", stacklevel=3)
        self.raise_if_all_failed()
        if any(each.failure for each in self.outcomes.values()):
            warnings.warn(self.failures(), stacklevel=3)
        return self

    def finished(self) -> list[int]:
        """The indices of the runs that are done so far. Another thread may be finishing more."""
        return list(np.flatnonzero(self.done).tolist())

    def finished_by_job(self) -> list[tuple[Job, list[int]]]:
        return [(job, list(at)) for job, at in groupby(self.finished(), lambda i: self.runs[i].job)]

    def groups(self) -> list[Group]:
        """The finished runs, grouped by all but their seeds."""
        members: dict[Hashable, list[int]] = defaultdict(list)
        for i in self.finished():
            run = self.runs[i]
            members[run.model.group, run.method.label or id(run.method)].append(i)
        return [
            Group(
                self._place_without_seeds(self.runs[at[0]]),
                [(self.runs[i], self.outcomes[i]) for i in at],
            )
            for at in members.values()
        ]

    @cached_property
    def metrics(self) -> dict[str, Metric]:
        """The fields of the runs' rows, by name."""
        return {each.name: each for job in self.jobs for each in job.metrics}

    @cached_property
    def axes(self) -> list[str]:
        """The names of the parameters that have several values."""
        return varying(map(self._all_values, self.runs[:: self.seeds]))

    def place(self, run: PlannedRun) -> Values:
        """A run's value on each of the axes that it has."""
        values = self._all_values(run)
        return {name: values[name] for name in self.axes if name in values}

    def column_name(self, parameter: str) -> str:
        """The name of a parameter's column, with `given_` before it if a metric has that name.

        For example, the metric `samples` counts all transitions drawn, so the parameter `samples`
        becomes `given_samples`.
        """
        return "given_" * (parameter in self.metrics) + parameter

    def check_charts(self, metrics: Sequence[str], against: str) -> None:
        """Refuse now what `charts` would refuse after the work."""
        for job in self.jobs:
            list(panels(job.model, metrics, self.metrics | SCORES))
        if "t" in metrics:
            raise InputError("t is the step. Choose a metric such as error or value.")
        if against in ("steps", "samples"):
            check_against(against, any(job.config.feedback.is_sampled for job in self.jobs))
        elif against not in (axes := numeric_axes([*map(self._place_without_seeds, self.runs)])):
            raise unknown_name("axis", against, ["steps", "samples", *axes])

    def run_record(self, index: int) -> Values:
        """A finished run for JSON. Its `params` are the keywords of `rlx.run` that repeat it."""
        run, result = self.runs[index], self.outcomes[index]
        config = run.job.config
        params = run_params(Run.of(run.job.model, config, result.values), run.job.steps)
        params |= {"iterate": config.iterate} | (
            {"changes": dict(config.changes)} if config.changes else {}
        )
        criterion = run.job.model.criterion.options
        params |= {
            x: criterion[x] for x in run.model.place if x in CRITERION_NUMBERS and x in criterion
        }
        rows = list(row_records(result.rows if self.KEEPS_CURVES else result.rows[-1:]))
        return {
            "model": run.model.name,
            "method": str(run.method.label),
            "seed": run.given[SEED.name],
            "params": params,
            "axes": self.place(run),
            "failure": result.cause_of_failure,
            "accuracy": run.job.accuracy,
            **{name: getattr(result, name) for name in SCORES},
            "final": rows[-1],
            **({"rows": rows} if self.KEEPS_CURVES else {}),
        }

    def failure_of(self, index: int) -> str | None:
        return self.outcomes[index].cause_of_failure

    def failures(self) -> str:
        """A message on how many runs failed and why the first did. It is empty if none failed."""
        causes = list(filter(None, map(self.failure_of, self.finished())))
        count = f"{len(causes):,} of {len(self.runs):,} runs failed."
        return f"{count} The first: {causes[0]}" if causes else ""

    def raise_if_all_failed(self) -> None:
        errors = [each.failure for each in self.outcomes.values() if each.failure]
        if len(errors) == len(self.runs):
            raise errors[0]

    @cached_property
    def _run_names(self) -> set[str]:
        return {*self.metrics, *(each.name for job in self.jobs for each in job.config.parameters)}

    def _all_values(self, run: PlannedRun) -> Values:
        """The run's grid values, of both its model and its method, by column name.

        A model's parameter gets the prefix `model_` if a run has that name too, as in `model_seed`.
        """
        values = {self.column_name(name): value for name, value in run.method.place.items()}
        taken = self._run_names | values.keys()
        return {"model_" * (x in taken) + x: value for x, value in run.model.place.items()} | values

    def _place_without_seeds(self, run: PlannedRun) -> Values:
        return {name: value for name, value in self.place(run).items() if name not in _SEED_AXES}

    def _distinct_runs(self) -> dict[int, list[int]]:
        """Map the index of each run to carry out to the indices of all runs that share its result.

        Runs that use no random numbers share a result if they differ only in their seeds.
        """
        alike: dict[Hashable, list[int]] = defaultdict(list)
        for i in np.flatnonzero(~self.done).tolist():
            job, given, *_ = self.runs[i]
            unseeded = (item for item in given.items() if item[0] != SEED.name)
            alike[i if job.config.uses_seed else (job, *unseeded)].append(i)
        return {each[0]: each for each in alike.values()}

    def _batches(self, waiting: list[int], shares: int, most: int) -> Iterator[list[int]]:
        """Split the waiting runs into batches of at most `most`, enough for `shares` workers.

        A batch holds runs of one job that differ only in real-valued parameters and the seed.
        """
        kinds: dict[Hashable, list[int]] = defaultdict(list)
        for i in waiting:
            job, given, *_ = self.runs[i]
            fixed = (v for name, v in given.items() if name != SEED.name and type(v) is not float)
            kinds[job, *map(repr, fixed)].append(i)
        for members in kinds.values():
            job = self.runs[members[0]].job
            # Runs with one reference point go together, so that it is found once.
            members.sort(key=lambda i: reference_of(job.config.method, self.runs[i].given))
            size = min(job.batch_size, most, math.ceil(len(waiting) / shares))
            size = math.ceil(len(members) / math.ceil(len(members) / size))
            yield from (members[first : first + size] for first in range(0, len(members), size))
