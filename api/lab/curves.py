"""Curves and single numbers that say how they are known: exactly, as a bound, or by simulation.

A chart lists its curves by importance, since a small one shows only the first few.
"""

from dataclasses import dataclass, replace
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
"""What people are shown for those curves whose names in JSON and CSV do not explain themselves."""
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


def measured(
    key: str, label: str, estimate: Estimate, points: Ints | None = None, at: int = 0
) -> LabNumber:
    """The estimate where `points` is `at`. An estimate of a single number needs neither."""
    index = 0 if points is None else points.tolist().index(at)
    mean, error = float(estimate.mean[index]), float(estimate.error[index])
    return LabNumber(key, label, mean, "simulated", error, estimate.runs)


def exact(name: str, x: ArrayLike, y: ArrayLike) -> LabCurve:
    style: Literal["line", "points"] = "line" if np.size(x) > 1 else "points"
    return _labelled(LabCurve("", _floats(x), _floats(y), style, name=name, kind="exact"))


def bound(
    name: str, x: ArrayLike, y: ArrayLike, direction: Direction = "≤", muted: bool = True
) -> LabCurve:
    """Muted curves all look alike, so a chart should have only one."""
    style: Literal["guide", "line"] = "guide" if muted else "line"
    xs, ys = _floats(x), _floats(y)
    return _labelled(LabCurve("", xs, ys, style, name=name, kind="bound", direction=direction))


def simulated(name: str, x: ArrayLike, estimate: Estimate) -> LabCurve:
    points = LabCurve("", _floats(x), estimate.mean, "points", name=name, kind="simulated")
    return _labelled(replace(points, error=estimate.error, runs=estimate.runs))


def _floats(values: ArrayLike) -> Floats:
    return np.asarray(values, dtype=float)


def _labelled(curve: LabCurve) -> LabCurve:
    known = provenance(curve.kind, curve.direction, curve.runs)
    return replace(curve, label=f"{curve.words}, {known}")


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
