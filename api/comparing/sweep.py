"""A sweep: a grid of runs, with the last row of each."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from rlx.comparing import wording
from rlx.comparing.charts import SCORES
from rlx.comparing.plan import GridOptions, plan
from rlx.comparing.runs import Runs, as_columns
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
    """The result of `sweep`. Indexing gives an array with an entry for each finished run.

    `sweep["error"]` is a field of the last rows, and `sweep["eta"]` is a parameter.
    """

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
        finished = self.finished()
        parameters = as_columns([self._parameters(i) for i in finished])
        failures = [self.failure_of(i) for i in finished]
        return {
            **{name: list(map(wording.as_cell, column)) for name, column in parameters.items()},
            **end_to_end([row_table(job.model, rows) for job, _, rows in self._last_rows()]),
            **as_columns([self._scores(i) for i in finished]),
            **({"failure": failures} if any(failures) else {}),
        }

    def record(self) -> Mapping[str, Any]:
        runs = list(map(self.run_record, self.finished()))
        about = {"model": described(self.model), "complete": bool(self.done.all())}
        return about | {"slopes": self.fitted, "runs": runs}

    def sections(self, metrics: Sequence[str] = ()) -> list[Section]:
        if not (groups := self.groups()):
            return [Section("No run has finished.")]
        shown = wording.best_of(groups, wording.MAX_LINES)
        best = shown[0]
        where = (f"{x.removeprefix('given_')} = {cell_text(v)}" for x, v in best.place.items())
        text = f"The late error {wording.after_steps(groups)} is {wording.error_text(best)}"
        text += f" at its smallest, with {', '.join(where)}." if len(groups) > 1 else "."
        text = "Every line has runs that failed." if best.failures else text
        if len(shown) < len(groups):
            text += f" These are the best {len(shown)} of {len(groups):,} lines; CSV has all."
        else:
            shown = groups
        # The axes' columns come first, then the values that a formula or the preset made differ.
        values = [wording.main_values(group.runs[0][1].values) for group in shown]
        differing = set(varying(values)) - {SEED.name}
        keys = as_columns(
            [
                {name.removeprefix("given_"): value for name, value in group.place.items()}
                | {name: value for name, value in own.items() if name in differing}
                for group, own in zip(shown, values, strict=True)
            ]
        )
        return [Section(text, wording.summary_table(shown, keys, metrics)), wording.legend(groups)]

    def _last_rows(self) -> list[tuple[Job, list[int], Rows]]:
        return [
            (job, at, np.array([self.outcomes[i].rows[-1] for i in at], job.row_type))
            for job, at in self.finished_by_job()
        ]

    def _parameters(self, index: int) -> Values:
        """A run's axes, then all of its parameters."""
        values = self.outcomes[index].values
        return self.place(self.runs[index]) | {self.column_name(x): values[x] for x in values}

    def _scores(self, index: int) -> Values:
        return {name: getattr(self.outcomes[index], name) for name in SCORES}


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
    return Sweep(plan(model, method, options)).fill_with_warnings(jobs, scheduler)


def _field(rows: Rows, name: str) -> Any:
    """One metric's column of the rows, or NaN if these runs lack that metric."""
    return rows[name] if name in (rows.dtype.names or ()) else np.full(len(rows), np.nan)


def _padded(columns: list[Any]) -> Any:
    """The columns concatenated, with NaN where a model has fewer constraints than another."""
    if columns[0].ndim > 1:
        most = max(each.shape[1] for each in columns)
        columns = [
            np.pad(each, ((0, 0), (0, most - each.shape[1])), constant_values=np.nan)
            for each in columns
        ]
    return np.concatenate(columns)
