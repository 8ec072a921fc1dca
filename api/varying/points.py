"""What every result of `vary` has: the optimum at each of some parameter values.

A *point* is one set of parameter values. The *present policy* is the optimal policy at the first
point that has one, and is evaluated at the other points.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from rlx.export.chart import Chart
from rlx.export.rows import constraint_names
from rlx.export.table import Table, Tabular
from rlx.export.text import DIGITS, Numeral, Readable, Section, cell_text
from rlx.jobs.axes import resolved
from rlx.jobs.models import MAX_MODELS
from rlx.jobs.runner import JOBS, outcomes
from rlx.running import described
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import InputError, RlxError, unknown_name
from rlx.solvers.support.parameters import Parameter, Values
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
    multipliers: Floats = np.zeros(0)
    regret: float = math.nan
    """The present policy's loss against this optimum. It may be negative if it breaks a budget."""
    present_is_feasible: bool | None = None
    """Whether the present policy meets the budgets here. None if it cannot be followed here."""
    error: RlxError | None = None

    def price(self, budget: int) -> float:
        """The Lagrange multiplier of the constraint with this index, or NaN if there is none."""
        return float(self.multipliers[budget]) if budget < len(self.multipliers) else math.nan


@dataclass(eq=False)
class Optimiser(ABC):
    """Work that solves many models. The *present policy* is the optimum at `present_values`."""

    build: Build
    declared: Mapping[str, Parameter]
    present_values: Values
    user_code: Mapping[str, Any]

    def __call__(self, batch: Sequence[Values]) -> list[Any]:
        return list(map(self.do, batch))

    def __getstate__(self) -> Values:
        """Leave the cached optimum out of a pickle, since a worker solves its own models."""
        return {name: value for name, value in vars(self).items() if name != "present"}

    @abstractmethod
    def do(self, task: Values) -> Any:
        """The result of one task."""

    @cached_property
    def present(self) -> Solved | Unsolved:
        return solved_at(self.build, self.declared, self.present_values)

    def solved(self, values: Values, *near: Solved | Unsolved) -> Solved | Unsolved:
        """The optimum at these values, warm-started from the optima in `near`, nearest first."""
        if values == self.present_values:
            return self.present
        starts = [each for each in near or [self.present] if isinstance(each, Solved)]
        return solved_at(self.build, self.declared, values, starts)

    def point(self, here: Solved | Unsolved) -> Point:
        if isinstance(here, Unsolved):
            return Point(here.values, here.status, error=here.error)
        point = Point(
            resolved(self.declared, here.values), here.status, here.value, here.best.multipliers
        )
        if isinstance(self.present, Solved) and (score := self.present.score_on(here)):
            return point._replace(regret=score.regret, present_is_feasible=score.is_feasible)
        return point


Work = TypeVar("Work", bound=Optimiser)


def fill(
    work: Optimiser, tasks: Sequence[Values], jobs: int, title: str, results: dict[int, Any]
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


class PointResults(Tabular, Readable):
    """What `Sensitivity` and `Uncertainty` share: the optimum at each of some parameter values."""

    def __init__(
        self, build: Build, declared: Mapping[str, Parameter], places: Sequence[Values]
    ) -> None:
        """`places` has each point's values. The first model is built now, to refuse bad input."""
        if len(places) > MAX_MODELS:
            raise InputError(f"That makes {len(places):,} models; the limit is {MAX_MODELS:,}.")
        self.build, self.declared, self.places = build, declared, places
        self.model = build(resolved(declared, places[0]))
        """The model at the first point."""
        self.model.refuse_log("A sensitivity analysis")
        self.value_label = objective_total(self.model).removeprefix("the ")
        self.user_code: Mapping[str, Any] = {}
        """The user's function that builds the models, by name, if workers must be sent it."""
        self._points: dict[int, Point] = {}

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self._points):,} of {len(self.places):,} points done>"

    def __getitem__(self, name: str) -> Any:
        if name == "lambda":
            budgets = range(len(self.model.constraints))
            return np.array([list(map(each.price, budgets)) for each in self.points])
        if name not in (table := self.table()):
            raise unknown_name("field", name, [*table, "lambda"])
        return np.array(table[name])

    @abstractmethod
    def fill(self, jobs: int = 1) -> None:
        """Solve every point. After an interruption, the finished points are kept."""

    @abstractmethod
    def charts(self) -> list[Chart]:
        """The charts of the result, for `rlx.figure` or `rlx.save_figure`."""

    @abstractmethod
    def _sections(self, present: Point) -> Iterator[Section]: ...

    def sections(self) -> list[Section]:
        if self.present is None:
            return [Section("No point has an optimum.", topic="Sensitivity")]
        return [x._replace(topic="Sensitivity") for x in self._sections(self.points[self.present])]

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
        return next((index for index, each in enumerate(self.points) if not each.error), None)

    def solution_at(self, index: int) -> Solution:
        """The whole solution at one of `points`. No policy is kept, so this solves again."""
        return solve(self.build(resolved(self.declared, self.points[index].params)))

    def table(self) -> Table:
        """A line for each point. A parameter called `value`, say, becomes `given_value`."""
        points = self.points
        table: Values = {"status": [x.status for x in points], "value": [x.value for x in points]}
        for index, name in enumerate(constraint_names(self.model)):
            table[f"lambda_{name}"] = [each.price(index) for each in points]
        table["regret"] = [each.regret for each in points]
        if self.model.constraints:
            table["present_is_feasible"] = [each.present_is_feasible for each in points]
        names = {"given_" * (name in table) + name: name for name in self.places[0]}
        return {
            heading: [x.params[name] for x in points] for heading, name in names.items()
        } | table

    def record(self) -> Mapping[str, Any]:
        points = [each._asdict() for each in self.points]
        for each in points:
            each |= {
                "lambda": each.pop("multipliers"),
                "error": each["error"] and str(each["error"]),
            }
        about = {"model": described(self.model), "complete": self.is_complete}
        return about | {"present": self.present, "points": points}

    def _with_present_policy(self, kind: type[Work]) -> Work:
        """Solve points in order until one has an optimum, and return an `Optimiser` based on it."""
        for index, place in enumerate(self.places):
            work = kind(self.build, self.declared, place, self.user_code)
            self._points[index] = work.point(work.present)
            if isinstance(work.present, Solved):
                break
        return work
