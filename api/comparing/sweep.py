"""A sweep: a grid of runs, with the last row of each."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from rlx.comparing import wording
from rlx.comparing.charts import SCORES
from rlx.comparing.plan import GridOptions, plan
from rlx.comparing.runs import Runs
from rlx.export.rows import row_table
from rlx.export.table import Table, end_to_end
from rlx.export.text import Section, cell_text
from rlx.jobs.axes import varying
from rlx.jobs.job import Job
from rlx.running import MethodLike, described
from rlx.solvers.feedback.draws import SEED
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Rows
from rlx.solvers.support.errors import unknown_name
from rlx.solvers.support.parameters import Values


class Sweep(Runs):
    """`sweep["error"]` is a field of each finished run's last row, `sweep["eta"]` a parameter."""

    TASK, KEEPS_CURVES = "Sweeping", False

    def __getitem__(self, name: str) -> Any:
        if name in self.metrics:
            columns = [_field(rows, name) for _, _, rows in self._last_rows()]
            return _padded(columns) if columns else np.zeros(0)
        values = [self._parameters(i) | self._scores(i) for i in self.finished()]
        known = dict.fromkeys(key for each in values for key in each)
        if values and name not in known:
            raise unknown_name("field", name, [*known, *self.metrics])
        return np.array([each.get(name, np.nan) for each in values])

    @property
    def model(self) -> Model:
        """The first model."""
        return self.jobs[0].model

    @property
    def params(self) -> list[Values]:
        """The value of each parameter in each finished run."""
        return [self.outcomes[i].values for i in self.finished()]

    def table(self) -> Table:
        """A line for each finished run: its parameters, then its last row."""
        parts, finished = self._last_rows(), self.finished()
        failures = [self.failure_of(i) for i in finished]
        return {
            **end_to_end([self._parameter_table(job, indices) for job, indices, _ in parts]),
            **end_to_end([row_table(job.model, rows) for job, _, rows in parts]),
            **{name: [getattr(self.outcomes[i], name) for i in finished] for name in SCORES},
            **({"failure": failures} if any(failures) else {}),
        }

    def record(self) -> Mapping[str, Any]:
        runs = list(map(self.run_record, self.finished()))
        return {"model": described(self.model), "complete": bool(self.done.all()), "runs": runs}

    def sections(self, metrics: Sequence[str] = ()) -> list[Section]:
        if not (groups := self.groups()):
            return [Section("No run has finished.")]
        best, keys = (
            wording.best_of(groups)[0],
            list(dict.fromkeys(x for g in groups for x in g.place)),
        )
        where = ", ".join(
            f"{name.removeprefix('given_')} = {cell_text(value)}"
            for name, value in best.place.items()
        )
        text = f"The late error {wording.after_steps(groups)} is {wording.error_text(best)}"
        text += f" at its smallest, with {where}." if len(groups) > 1 else "."
        text = "Every line has runs that failed." if best.failures else text
        shown = groups
        if len(groups) > wording.MAX_LINES:
            shown = wording.best_of(groups, wording.MAX_LINES // 2)
            text += (
                f" These are the best {len(shown)} of {len(groups):,} lines; CSV and JSON have all."
            )
        table = wording.summary_table(shown, keys, metrics)
        # The values that follow from a formula, or from the preset, stand after the axes.
        values = [group.runs[0][1].values for group in shown]
        further = {
            self.column_name(name): [each.get(name) for each in values]
            for name in varying(values)
            if self.column_name(name) not in (*keys, SEED.name)
            and not all(
                each.get(name) == each.get(name.removesuffix("_dual") * name.endswith("_dual"))
                for each in values
            )
        }
        table = {key.removeprefix("given_"): table.pop(key) for key in keys} | further | table
        return [Section(text, table, "Sweep"), wording.legend(groups)]

    def _last_rows(self) -> list[tuple[Job, list[int], Rows]]:
        return [
            (job, at, np.array([self.outcomes[i].rows[-1] for i in at], job.row_type))
            for job, at in self.finished_by_job()
        ]

    def _parameters(self, index: int) -> Values:
        values = self.outcomes[index].values
        return self.place(self.runs[index]) | {self.column_name(x): values[x] for x in values}

    def _scores(self, index: int) -> Values:
        return {name: getattr(self.outcomes[index], name) for name in SCORES}

    def _parameter_table(self, job: Job, indices: list[int]) -> Table:
        """The axes that are no parameter of the method, then all of its parameters."""
        places = [self.place(self.runs[i]) for i in indices]
        columns = {name: [place[name] for place in places] for name in places[0]}
        for each in job.config.parameters:
            if each is not SEED or job.config.uses_seed or SEED.name in columns or self.seeds > 1:
                columns.pop(name := self.column_name(each.name), None)
                values = (self.outcomes[i].values.get(each.name) for i in indices)
                plain = int | float | str | None
                columns[name] = [v if isinstance(v, plain) else each.text(v) for v in values]
        return columns


def sweep(
    model: Any,
    method: MethodLike | Sequence[MethodLike] | None = None,
    *,
    jobs: int = 1,
    scheduler: str | None = None,
    **options: Unpack[GridOptions],
) -> Sweep:
    """Run every combination of the options' values, and keep the last row of each run.

    `model` and `method` are as for `compare`. Any number may be a list, a range such as
    `"0.01:1:32"`, or a formula in other parameters. So may those in a model's text, as in
    `"chain:slip=0.1,0.2"`. `jobs` processes, or the Dask cluster at `scheduler`, share the work.
    After Ctrl+C it warns, and returns the runs that finished.

    >>> import rlx
    >>> result = rlx.sweep("chain", tau=[0.1, 0.3], eta="tau/2", steps=100)
    >>> result["eta"].tolist(), result["error"].shape
    ([0.05, 0.15], (2,))
    """
    result = Sweep(plan(model, method, options))
    result.fill_until_interrupted(jobs, scheduler)
    result.raise_if_all_failed()
    if any(each.failure for each in result.outcomes.values()):
        warnings.warn(result.failures(), stacklevel=2)
    return result


def _field(rows: Rows, name: str) -> Any:
    """NaN where these runs lack a metric that others have."""
    return rows[name] if name in (rows.dtype.names or ()) else np.full(len(rows), np.nan)


def _padded(columns: list[Any]) -> Any:
    """End to end, with NaN where a model has fewer constraints than another."""
    if columns[0].ndim > 1:
        most = max(each.shape[1] for each in columns)
        columns = [
            np.pad(each, ((0, 0), (0, most - each.shape[1])), constant_values=np.nan)
            for each in columns
        ]
    return np.concatenate(columns)
