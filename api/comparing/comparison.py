"""A comparison: methods on models with several seeds, with the whole curve of each run."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from rlx.comparing import wording
from rlx.comparing.group import Group
from rlx.comparing.plan import GridOptions, plan
from rlx.comparing.runs import Runs
from rlx.export.rows import row_table
from rlx.export.table import Table, end_to_end
from rlx.export.text import Section
from rlx.running import described
from rlx.solvers.feedback.draws import SEED
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import unknown_name


class Comparison(Runs):
    """The result of `compare`. `comparison["error"]` has shape (models, methods, seeds, rows)."""

    TASK, KEEPS_CURVES = "Comparing", True

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(run.model.name for run in self.runs))

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(run.method.label for run in self.runs))

    def __getitem__(self, field: str) -> Floats:
        """One metric of every run, as (models, methods, seeds, rows) and perhaps constraints.

        It is NaN where a run is missing, is shorter, or has fewer constraints than another.
        """
        if field not in self.metrics:
            raise unknown_name("field", field, self.metrics)
        models, methods = (
            {x: i for i, x in enumerate(each)} for each in (self.models, self.methods)
        )
        seeds, places = Counter[tuple[int, int]](), []
        for run in self.runs:
            place = models[run.model.name], methods[run.method.label]
            places.append((*place, seeds[place]))
            seeds[place] += 1
        shape = [
            len(models),
            len(methods),
            max(seeds.values()),
            max(len(x.kept) for x in self.jobs),
        ]
        if self.metrics[field].per_constraint:
            shape.append(max(len(job.model.constraints) for job in self.jobs))
        curves = np.full(shape, np.nan)
        for i in self.finished():
            if field in ((rows := self.outcomes[i].rows).dtype.names or ()):
                curves[places[i]][tuple(map(slice, rows[field].shape))] = rows[field]
        return curves

    def table(self) -> Table:
        """A line for each kept step of each finished run."""
        parts = []
        for job, indices in self.finished_by_job():
            runs = [self.runs[i] for i in indices]
            names = {
                "model": [run.model.name for run in runs],
                "method": [str(run.method.label) for run in runs],
                "seed": [run.given[SEED.name] for run in runs],
                "failure": [self.failure_of(i) for i in indices],
            }
            rows = np.concatenate([self.outcomes[i].rows for i in indices])
            repeated = {key: [x for x in column for _ in job.kept] for key, column in names.items()}
            parts.append(repeated | row_table(job.model, rows))
        table = end_to_end(parts)
        return table | {"failure": table.pop("failure")} if parts else table

    def record(self) -> Mapping[str, Any]:
        models = {run.model.name: run.model.model for run in self.runs}
        accuracies = {job.accuracy for job in self.jobs}
        return {
            "complete": bool(self.done.all()),
            "accuracy": accuracies.pop() if len(accuracies) == 1 else None,
            "models": [described(model) | {"name": name} for name, model in models.items()],
            "summary": [group.summary for group in self.groups()],
            "slopes": self.fitted,
            "runs": map(self.run_record, self.finished()),
        }

    def sections(self, metrics: Sequence[str] = ()) -> list[Section]:
        if not (groups := self.groups()):
            return [Section("No run has finished.")]
        by_model: dict[str, list[Group]] = defaultdict(list)
        for group in groups:
            by_model[group.first.model.group].append(group)
        sections = []
        for model, members in by_model.items():
            labels = {"method": [group.first.method.label for group in members]}
            best = wording.best_of(members)[0]
            text = f"On {model}, {wording.after_steps(members)}, "
            if best.failures:
                text += "every method had runs that failed."
            else:
                which = "the smallest late error," if len(members) > 1 else "a late error of"
                text += f"{best.first.method.label} has {which} {wording.error_text(best)}."
            sections.append(Section(text, wording.summary_table(members, labels, metrics), model))
            if remarks := [remark for group in members for remark in wording.remarks(group)]:
                sections.append(Section(" ".join(remarks), topic=model))
        return [*sections, wording.legend(groups)]


def compare(
    models: Any,
    methods: Any = None,
    *,
    every: int | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    **options: Unpack[GridOptions],
) -> Comparison:
    """Run every method on every model, `seeds` times, and keep every `every`-th row of each run.

    Models and methods are each one, a list, or a dict by label. A method is a text such as
    `"rpg-pd:eta=0.1,tau=0.3"`, your own class, or a pair of either and its options. Without one,
    the method is the one that `run` would choose. The other options go to each method that takes
    them, and may have several values, as in `sweep`. After Ctrl+C it warns, and returns the runs
    that finished.

    >>> import rlx
    >>> result = rlx.compare("chain", ["rpg-pd", "npg-pd"], feedback="rollouts", seeds=3, steps=20)
    >>> result["error"].shape, result.summary()["runs"]
    ((1, 2, 3, 21), [3, 3])
    """
    result = Comparison(plan(models, methods, {**options, "every": every}))
    return result.fill_with_warnings(jobs, scheduler)
