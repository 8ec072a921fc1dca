"""Curves and single numbers that say how they are known: exactly, as a bound, or by simulation.

A chart lists its curves by importance, since a small one shows only the first few.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from rlx.export.chart import Chart, Series
from rlx.export.text import counted, number
from rlx.lab.estimates import Estimate
from rlx.solvers.support.arrays import Floats, Ints

Kind = Literal["exact", "bound", "simulated"]
Direction = Literal["≤", "≥"]
"""How the quantity that is named stands to its bound."""


_BOUNDS = {"≤": "upper bound", "≥": "lower bound"}
_READABLE_POINTS = 60
"""A curve with more points than this is known at every budget, and is only read off at others'."""


def provenance(kind: Kind, direction: Direction | None, runs: int | None) -> str:
    """How a number is known, as in `upper bound` or `simulated (100 runs)`."""
    if direction is not None:
        return _BOUNDS[direction]
    return kind if runs is None else f"{kind} ({counted(runs, 'run')})"


def estimate_text(value: float, error: float | None, direction: Direction | None) -> str:
    """A number for people, with its standard error or the direction of its bound."""
    if error is not None:
        return f"{number(value, 3 if abs(value) < 1000 else 4)} ± {number(error, 2)}"
    return f"{direction or ''} {number(value)}".lstrip()


@dataclass(frozen=True, eq=False, kw_only=True)
class LabCurve(Series):
    name: str
    """The short name in JSON and CSV."""
    words: str
    """What it is, for people. The label adds how it is known."""
    kind: Kind
    runs: int | None = None
    direction: Direction | None = None

    @property
    def short_label(self) -> str:
        return f"{self.words}, {provenance(self.kind, self.direction, None)}"

    def text_at(self, x: float) -> str:
        """The curve's own point at `x`, or nothing if it has none there."""
        for index in np.flatnonzero(self.x == x):
            error = None if self.error is None else self.error[index]
            return estimate_text(self.y[index], error, self.direction)
        return ""


@dataclass(frozen=True)
class LabNumber:
    """One number at the given parameters. A report lists these as its figures."""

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


def measured(key: str, label: str, estimate: Estimate, points: Ints, at: int) -> LabNumber:
    """The estimate where `points` is `at`."""
    index = points.tolist().index(at)
    mean, error = float(estimate.mean[index]), float(estimate.error[index])
    return LabNumber(key, label, mean, "simulated", error, estimate.runs)


def exact(name: str, x: ArrayLike, y: ArrayLike, words: str = "") -> LabCurve:
    return _curve(name, words, x, y, "line" if np.size(x) > 1 else "points", "exact")


def bound(
    name: str,
    x: ArrayLike,
    y: ArrayLike,
    words: str,
    direction: Direction = "≤",
    muted: bool = True,
) -> LabCurve:
    """Muted curves all look alike, so a chart should have only one."""
    return _curve(name, words, x, y, "guide" if muted else "line", "bound", direction)


def ceiling_curve(budgets: ArrayLike, successes: ArrayLike) -> LabCurve:
    """The proved upper bound on the success of every learner."""
    return bound("ceiling", budgets, successes, "any learner")


def simulated(name: str, x: ArrayLike, estimate: Estimate, words: str = "") -> LabCurve:
    return _curve(name, words, x, estimate.mean, "points", "simulated", estimate=estimate)


def _curve(
    name: str,
    words: str,
    x: ArrayLike,
    y: ArrayLike,
    style: Literal["line", "points", "guide"],
    kind: Kind,
    direction: Direction | None = None,
    estimate: Estimate | None = None,
) -> LabCurve:
    words = words or name
    error, runs = (None, None) if estimate is None else (estimate.error, estimate.runs)
    label = f"{words}, {provenance(kind, direction, runs)}"
    xs, ys = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    return LabCurve(
        label,
        xs,
        ys,
        style,
        error,
        name=name,
        words=words,
        kind=kind,
        runs=runs,
        direction=direction,
    )


def curves_of(chart: Chart) -> list[LabCurve]:
    return [series for series in chart.series if isinstance(series, LabCurve)]


def sample_points(chart: Chart) -> Floats:
    """The places on the x axis at which the cursor stops, and a table has rows."""
    return np.unique(
        np.concatenate([each.x for each in chart.series if len(each.x) <= _READABLE_POINTS])
    )


def chance_chart(
    title: str, curves: tuple[LabCurve, ...], x_label: str, mark: int, log_x: bool = False
) -> Chart:
    """Success against a budget, with a mark at the given one."""
    return Chart(title, curves, x_label, "chance of success", log_x, y_range=(0, 1), marks=(mark,))


def growth_chart(title: str, curves: tuple[LabCurve, ...], y_label: str, horizon: int) -> Chart:
    """On its log axis, what is exponential in the horizon is a straight line."""
    return Chart(title, curves, "horizon H", y_label, log_y=True, marks=(horizon,))


def spaced(low: int, high: int, count: int, also: int, log: bool = False) -> Ints:
    """About `count` rising whole numbers from `low` to `high`, and `also`."""
    points = (np.geomspace if log else np.linspace)(low, high, count)
    return np.union1d(points.round().astype(np.intp), [also])
