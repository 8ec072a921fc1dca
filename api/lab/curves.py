"""Builds the lab's curves, numbers and charts.

Each curve and number records whether it is exact, a proved bound, or simulated. A chart lists its
curves by importance, since a chart with little space draws only the first few.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from rlx.export.chart import Chart, Series
from rlx.export.text import counted, number
from rlx.lab.estimates import SimulatedEstimate
from rlx.solvers.support.arrays import Floats, Ints

Kind = Literal["exact", "bound", "simulated"]
Direction = Literal["≤", "≥"]
""""≤" marks an upper bound and "≥" a lower bound."""


WORDS = {
    "ceiling": "any learner",
    "lspe": "least squares",
    "deviation": "least squares",
    "optimal-test": "best test",
    "N_star": "best test",
    "N_floor": "by KL divergence",
    "N_hoeffding": "by Hoeffding",
    "Var Z": "best policy's score",
    "worst noise": "mean at the worst noise",
    "no expert": "queries instead",
    "a and b": "settings (a) and (b)",
    "c": "setting (c)",
    "this run of c": "setting (c) as run here",
    "probe in a": "probe in setting (a)",
    "probe in c": "probe in setting (c)",
}
"""The label to show for a curve, by its name in JSON and CSV. Other names are shown as they are."""
_BOUNDS = {"≤": "upper bound", "≥": "lower bound"}
_MOST_SAMPLE_POINTS = 60
"""A curve with more points than this adds no cursor stops or table rows, to keep those few."""


def provenance(kind: Kind, direction: Direction | None, runs: int | None) -> str:
    """How a number is known, as in `upper bound` or `simulated (100 runs)`."""
    if direction is not None:
        return _BOUNDS[direction]
    return kind if runs is None else f"{kind} ({counted(runs, 'run')})"


def estimate_text(value: float, error: float | None, direction: Direction | None) -> str:
    """A number as text, with its standard error (`0.4 ± 0.02`) or as a bound (`≤ 0.5`)."""
    if error is not None:
        return f"{number(value, 3 if abs(value) < 1000 else 4)} ± {number(error, 2)}"
    return f"{direction or ''} {number(value)}".lstrip()


@dataclass(frozen=True, eq=False, kw_only=True)
class LabCurve(Series):
    name: str
    """The short name in JSON and CSV."""
    kind: Kind
    runs: int | None = None
    direction: Direction | None = None

    @property
    def words(self) -> str:
        return WORDS.get(self.name, self.name)

    @property
    def short_label(self) -> str:
        return f"{self.words}, {provenance(self.kind, self.direction, None)}"

    def text_at(self, x: float) -> str:
        """The curve's value at `x` as text, or "" if it has no point at exactly `x`."""
        for index in np.flatnonzero(self.x == x):
            error = None if self.error is None else self.error[index]
            return estimate_text(self.y[index], error, self.direction)
        return ""


@dataclass(frozen=True)
class LabNumber:
    """One number that an experiment reports, such as a success rate. `Report.figures` has them."""

    key: str
    label: str
    value: float
    kind: Kind = "exact"
    error: float | None = None
    runs: int | None = None
    direction: Direction | None = None

    @property
    def text(self) -> str:
        return estimate_text(self.value, self.error, self.direction)


def upper(key: str, label: str, value: float) -> LabNumber:
    return LabNumber(key, label, value, "bound", direction="≤")


def lower(key: str, label: str, value: float) -> LabNumber:
    return LabNumber(key, label, value, "bound", direction="≥")


def measured(
    key: str, label: str, estimate: SimulatedEstimate, points: Ints | None = None, at: int = 0
) -> LabNumber:
    """A simulated number: the entry of `estimate` at the x value `at`.

    `points` are the x values of the entries. Omit both if the estimate has only one entry.
    """
    index = 0 if points is None else points.tolist().index(at)
    mean, error = float(estimate.mean[index]), float(estimate.error[index])
    return LabNumber(key, label, mean, "simulated", error, estimate.runs)


def exact(name: str, x: ArrayLike, y: ArrayLike) -> LabCurve:
    style: Literal["line", "points"] = "line" if np.size(x) > 1 else "points"
    return _with_label(LabCurve("", _floats(x), _floats(y), style, name=name, kind="exact"))


def bound(
    name: str, x: ArrayLike, y: ArrayLike, direction: Direction = "≤", muted: bool = True
) -> LabCurve:
    """The curve of a proved bound.

    A `muted` one is drawn as a faint guide. All guides look alike, so a chart should have only one.
    """
    style: Literal["guide", "line"] = "guide" if muted else "line"
    xs, ys = _floats(x), _floats(y)
    return _with_label(LabCurve("", xs, ys, style, name=name, kind="bound", direction=direction))


def simulated(name: str, x: ArrayLike, estimate: SimulatedEstimate) -> LabCurve:
    """The curve of simulated means, drawn as points with bars of one standard error."""
    points = LabCurve("", _floats(x), estimate.mean, "points", name=name, kind="simulated")
    return _with_label(replace(points, error=estimate.error, runs=estimate.runs))


def _floats(values: ArrayLike) -> Floats:
    return np.asarray(values, dtype=float)


def _with_label(curve: LabCurve) -> LabCurve:
    known = provenance(curve.kind, curve.direction, curve.runs)
    return replace(curve, label=f"{curve.words}, {known}")


def curves_of(chart: Chart) -> list[LabCurve]:
    return [series for series in chart.series if isinstance(series, LabCurve)]


def sample_points(chart: Chart) -> Floats:
    """The sorted x values at which the chart's cursor stops and its table has rows."""
    return np.unique(
        np.concatenate([each.x for each in chart.series if len(each.x) <= _MOST_SAMPLE_POINTS])
    )


def chance_chart(
    title: str, curves: tuple[LabCurve, ...], x_label: str, mark: int, log_x: bool = False
) -> Chart:
    """A chart of the probability of success, with a mark on the x axis at `mark`."""
    return Chart(title, curves, x_label, "chance of success", log_x, y_range=(0, 1), marks=(mark,))


def growth_chart(title: str, curves: tuple[LabCurve, ...], y_label: str, horizon: int) -> Chart:
    """A chart against the horizon, with a log y axis so that exponential growth is straight."""
    return Chart(title, curves, "horizon H", y_label, log_y=True, marks=(horizon,))


def spaced(low: int, high: int, count: int, also: int, log: bool = False) -> Ints:
    """About `count` sorted integers from `low` to `high`, with the value `also` added.

    They are evenly spaced, on a log scale if `log` is set.
    """
    points = (np.geomspace if log else np.linspace)(low, high, count)
    return np.union1d(points.round().astype(np.intp), [also])
