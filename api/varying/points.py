"""What every result of `vary` has: the optimum at each of some parameter values."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from rlx.export.chart import Chart
from rlx.export.rows import constraint_names
from rlx.export.table import Table, Tabular
from rlx.export.text import DIGITS, Numeral, Readable, Section, cell_text
from rlx.jobs.axes import resolved
from rlx.jobs.models import MAX_MODELS
from rlx.jobs.pool import Work
from rlx.jobs.runner import JOBS, outcomes
from rlx.running import described
from rlx.solvers.problem.model import Model
from rlx.solvers.support.errors import InputError, RlxError, unknown_name
from rlx.solvers.support.parameters import Parameter, Values
from rlx.solvers.support.progress import report
from rlx.solving.solution import Solution, solve
from rlx.solving.wording import objective_total
from rlx.varying.optima import Build, Solved, Unsolved, solved_at

_BATCHES_FOR_A_WORKER = 4
"""Enough to even out the load, and few enough that most solves start from a neighbour's policy."""


class Point(NamedTuple):
    """The optimum at one set of parameter values. Numbers are NaN where there is none."""

    params: Values
    status: str
    """`optimal`, `supremum`, `infeasible`, `uncertified`, or `invalid` if there is no model."""
    value: float = math.nan
    multipliers: Sequence[float] = ()
    regret: float = math.nan
    """What the present policy loses here. It may be negative if that policy breaks a budget."""
    present_is_feasible: bool | None = None
    """Whether the present policy meets the budgets here. None if it cannot be followed here."""
    error: RlxError | None = None

    def record(self) -> Values:
        return {
            "params": self.params,
            "status": self.status,
            "value": self.value,
            "lambda": list(self.multipliers),
            "regret": self.regret,
            "present_is_feasible": self.present_is_feasible,
            **({"message": str(self.error)} if self.error else {}),
        }


@dataclass(eq=False)
class Optimiser:
    """Solves models one after another. The *present policy* is the optimum at `present_values`."""

    build: Build
    present_values: Values
    user_code: Mapping[str, Any] = field(default_factory=dict)

    def __getstate__(self) -> Values:
        """A worker solves its own models."""
        return {name: vars(self)[name] for name in ("build", "present_values", "user_code")}

    @cached_property
    def present(self) -> Solved | Unsolved:
        return solved_at(self.build, self.present_values, None)

    def solved(self, values: Values, near: Solved | Unsolved | None = None) -> Solved | Unsolved:
        if values == self.present_values:
            return self.present
        starts = (each for each in (near, self.present) if isinstance(each, Solved))
        return solved_at(self.build, values, next(starts, None))

    def point(self, here: Solved | Unsolved) -> Point:
        if isinstance(here, Unsolved):
            return Point(here.values, here.status, error=here.error)
        earnings = self.present.earnings_on(here) if isinstance(self.present, Solved) else None
        return Point(
            here.values,
            here.status,
            here.model.objective.sign * here.best.value + 0.0,
            here.best.multipliers.tolist(),
            here.loss_of(earnings),
            None if earnings is None else earnings.is_feasible,
        )


def fill(
    work: Work, tasks: Sequence[Values], jobs: int, title: str, results: dict[int, Any]
) -> None:
    """Do the tasks, and put each result in `results`, by its task's index, as it finishes."""
    jobs = JOBS.parse(jobs)
    size = 1 if jobs == 1 else math.ceil(len(tasks) / (_BATCHES_FOR_A_WORKER * jobs))
    batches = [(work, tasks[first : first + size]) for first in range(0, len(tasks), size or 1)]
    with closing(outcomes(batches, jobs, None, title)) as finished:
        for number, found in finished:
            results.update(enumerate(found, number * size))


def shown(value: Any, digits: int = DIGITS) -> str:
    """A parameter's value for people."""
    return Numeral(cell_text(value, digits)) if isinstance(value, int | float) else str(value)


def value_label(model: Model) -> str:
    """For the axis of a chart."""
    return objective_total(model).removeprefix("the ")


class PointResults(Tabular, Readable):
    """What `Sensitivity` and `Uncertainty` share: the optimum at each of some parameter values."""

    def __init__(
        self, build: Build, declared: Mapping[str, Parameter], places: Sequence[Values]
    ) -> None:
        """This builds the first model, so that bad input is refused at once."""
        if len(places) > MAX_MODELS:
            raise InputError(f"That makes {len(places):,} models; the limit is {MAX_MODELS:,}.")
        self.declared, self.places = declared, places
        self._build = partial(_built, build, declared)
        self.model = self._build(places[0])
        """The model at the first point."""
        self.model.refuse_log("A sensitivity analysis")
        self.user_code: Mapping[str, Any] = {}
        """The user's function that builds the models, by name, if workers must be sent it."""
        self._present_index: int | None = None
        self._points: dict[int, Point] = {}

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self._points):,} of {len(self.places):,} points done>"

    def __getitem__(self, name: str) -> Any:
        if name == "lambda":
            columns = [x for heading, x in self.table().items() if heading.startswith("lambda_")]
            return np.array(columns, float).reshape(len(columns), len(self._points)).T
        if name not in (table := self.table()):
            raise unknown_name("field", name, [*table, "lambda"])
        return np.array(table[name])

    @abstractmethod
    def fill(self, jobs: int = 1) -> None:
        """Solve every point. After an interruption, the finished points are kept."""

    @abstractmethod
    def charts(self) -> list[Chart]:
        """For `rlx.figure` or `rlx.save_figure`."""

    @property
    def points(self) -> list[Point]:
        """The finished points, in the order given."""
        return [self._points[index] for index in sorted(self._points)]

    @property
    def is_complete(self) -> bool:
        return len(self._points) == len(self.places)

    @property
    def present(self) -> int | None:
        """The index in `points` of the first point that has an optimum."""
        indices = sorted(self._points)
        return indices.index(self._present_index) if self._present_index in indices else None

    def solution_at(self, index: int) -> Solution:
        """The whole solution at one of `points`. No policy is kept, so this solves again."""
        return solve(self._build(self.places[sorted(self._points)[index]]))

    def table(self) -> Table:
        """A line for each point. A parameter called `value`, say, becomes `given_value`."""
        points = self.points
        table: Values = {"status": [x.status for x in points], "value": [x.value for x in points]}
        for index, name in enumerate(constraint_names(self.model)):
            table[f"lambda_{name}"] = [
                dict(enumerate(x.multipliers)).get(index, math.nan) for x in points
            ]
        table["regret"] = [each.regret for each in points]
        if self.model.constraints:
            table["present_is_feasible"] = [each.present_is_feasible for each in points]
        params = {
            "given_" * (x in table) + x: [each.params[x] for each in points] for x in self.places[0]
        }
        return params | table

    def record(self) -> Mapping[str, Any]:
        return {
            "model": described(self.model),
            "complete": self.is_complete,
            "present": self.present,
            "points": [each.record() for each in self.points],
        }

    @property
    def _present_point(self) -> Point:
        assert self._present_index is not None
        return self._points[self._present_index]

    def _optimiser(self) -> Optimiser:
        """Its present policy is the optimum of the first point that has one."""
        for index, place in enumerate(self.places):
            report("Solving", 0.0)
            optimiser = Optimiser(self._build, place, self.user_code)
            self._keep(index, optimiser.point(optimiser.present))
            if isinstance(optimiser.present, Solved):
                self._present_index = index
                break
        return optimiser

    def _keep(self, index: int, point: Point) -> None:
        try:
            self._points[index] = point._replace(params=resolved(self.declared, point.params))
        except InputError:  # A formula has left its parameter's limits, as the point's error says.
            self._points[index] = point

    def _without_optimum(self) -> Section:
        causes = [f" {each.error}" for each in self.points[:1]]
        return Section("".join(["No point has an optimum.", *causes]), topic="Sensitivity")


def _built(build: Build, declared: Mapping[str, Parameter], place: Mapping[str, Any]) -> Model:
    return build(resolved(declared, place))
