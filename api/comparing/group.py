"""Runs that differ only in their seeds, and their summary."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured, unstructured_to_structured

from rlx.comparing.plan import PlannedRun
from rlx.export.intervals import mean_interval
from rlx.jobs.job import RunResult
from rlx.solvers.feedback.draws import SEED
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats, Rows
from rlx.solvers.support.parameters import Values

TO_ACCURACY = ("steps_to_accuracy", "samples_to_accuracy")
"""The steps and samples that a run needs to reach the accuracy. They are infinite for a run that
never reaches it, so they are summarised by a median and not a mean."""


@dataclass(frozen=True, eq=False)
class Group:
    """The finished runs of one method on one model, or on models that differ by a seed."""

    place: Values
    """Its value on each axis of the grid, apart from the seeds."""
    runs: Sequence[tuple[PlannedRun, RunResult]]

    @property
    def first(self) -> PlannedRun:
        return self.runs[0][0]

    @cached_property
    def failures(self) -> list[str]:
        return [cause for _, result in self.runs if (cause := result.cause_of_failure)]

    def draws(self, read: Callable[[RunResult], Any], with_failed: bool = False) -> Floats:
        """What `read` gives for each independent run, stacked along the first axis.

        With one model, there is an entry for each seed. With several, there is an entry for each
        model: the mean over its seeds. A run that uses no random numbers counts once, however many
        seeds it has. Failed runs are left out unless `with_failed`.
        """
        by_model: dict[Model, dict[Any, Any]] = defaultdict(dict)
        for run, result in self.runs:
            if with_failed or not result.cause_of_failure:
                by_model[run.job.model][run.job.config.uses_seed and run.given[SEED.name]] = result
        stacks = [np.array([read(x) for x in each.values()], float) for each in by_model.values()]
        if not stacks:
            return np.full((1, *np.shape(read(self.runs[0][1]))), np.nan)
        with np.errstate(all="ignore"):
            return (
                np.array([x.mean(axis=0) for x in stacks])
                if self._has_several_models
                else stacks[0]
            )

    def curves(self) -> Rows:
        """The rows of each independent run. Failed runs are included only if all runs failed."""
        all_failed = len(self.failures) == len(self.runs)
        draws = self.draws(lambda result: structured_to_unstructured(result.rows), all_failed)
        rows: Rows = unstructured_to_structured(draws, self.first.job.row_type)
        return rows

    def all_of(self, name: str) -> Floats:
        """The field `name` of `TO_ACCURACY` for every run. It is infinite for a failed run."""
        return np.array([getattr(result, name) for _, result in self.runs])

    @cached_property
    def summary(self) -> Values:
        """The counts of runs, the medians to the accuracy, and the means at the last step."""
        summary: Values = {
            "model": self.first.model.group,
            "method": str(self.first.method.label),
            **{
                name: value for name, value in self.place.items() if name not in ("model", "method")
            },
            "runs": len(self.runs),
            "failed": len(self.failures),
            "reached": int(np.isfinite(self.all_of(TO_ACCURACY[0])).sum()),
            **{name: float(np.median(self.all_of(name))) for name in TO_ACCURACY},
        }
        job = self.first.job
        names = [each.name for each in job.metrics if not each.per_constraint and each.name != "t"]
        draws = self.draws(lambda result: [result.late_error, *result.rows[-1][names].tolist()])
        means, lows, highs = (each.tolist() for each in mean_interval(draws))
        if not self._has_several_models and not job.config.uses_seed:
            lows = highs = means
        for name, mean, low, high in zip(["late_error", *names], means, lows, highs, strict=True):
            summary |= {name: mean, f"{name}_low": low, f"{name}_high": high}
        return summary

    @cached_property
    def _has_several_models(self) -> bool:
        return any(run.job.model is not self.first.job.model for run, _ in self.runs)
