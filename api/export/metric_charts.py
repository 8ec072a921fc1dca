"""Any metric of runs as a chart, from the metric's declaration."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rlx.export.chart import Chart, Series
from rlx.export.figure_options import with_band
from rlx.export.maths import Maths
from rlx.export.rows import constraint_names
from rlx.solvers.methods.parameters import SHARED
from rlx.solvers.problem.model import Model
from rlx.solvers.reference import optimum
from rlx.solvers.running.metric import Metric
from rlx.solvers.support.arrays import Floats, Rows
from rlx.solvers.support.errors import InputError, option, unknown_name
from rlx.solvers.support.parameters import Choice, split_spec
from rlx.solvers.theory.columns import BUILT_IN

AGAINST = Choice(
    "against",
    "What the charts run against: steps, or the transitions drawn so far.",
    "steps",
    choices=("steps", "samples"),
)
CHARTED = {name: metric for name, metric in BUILT_IN.items() if name != "t"}
X_LABELS = {"steps": "Step t", "samples": "Transitions drawn"}
SYMBOLS = {each.name: each.label for each in SHARED} | {"gamma": "γ", "eps": "ε", "epsilon": "ε"}
"""How a figure writes the names of parameters."""

FLOOR = 1e-16
"""A log axis ends at this share of the curves' first value. Below that is only rounding error."""


class Curve(NamedTuple):
    label: str
    rows: Rows
    """One run's rows, or several runs' as (runs, rows), which are drawn as a mean with a band."""


def check_against(against: str, sampled: bool) -> str:
    """Check `against`, and return the field of the rows for the x axis: `t` or `samples`."""
    if AGAINST.parse(against) == "steps":
        return "t"
    if not sampled:
        raise InputError(
            f"These runs draw no samples. Give {option('feedback')}, or chart against steps."
        )
    return "samples"


def metric_charts(
    model: Model,
    curves: Sequence[Curve],
    metrics: Sequence[str],
    against: str = "steps",
    known: Mapping[str, Metric] = CHARTED,
    name: str = "",
) -> list[Chart]:
    """A chart for each metric of runs on one model, with a curve for each of `curves`.

    A metric with a column for each constraint gets a chart for each. `known` holds the metrics
    that the rows have, by name. `name` replaces the model's name in titles.
    """
    runs = [np.atleast_2d(curve.rows) for curve in curves]
    field = check_against(against, any(rows["samples"].any() for rows in runs))
    shown = [
        (curve.label, rows[field].mean(axis=0), rows, slot)
        for slot, (curve, rows) in enumerate(zip(curves, runs, strict=True))
        if field == "t" or rows[field].any()
    ]
    log_x = field != "t" and spans_decades(np.array([x[-1] for _, x, _, _ in shown]))
    charts = []
    for panel in panels(model, metrics, known):
        series = []
        for label, x, rows, slot in shown:
            if panel.metric.name in (fields := rows.dtype.names or ()):
                curve = Series(label, x, x, slot=slot, draws=panel.of(rows))
                series.append(with_band(curve, "interval", panel.metric.log))
            if (beside := panel.metric.beside) in fields and np.isfinite(rows[beside]).any():
                guide = known[beside].title + f" for {label}" * (len(shown) > 1)
                series.append(Series(guide, x, rows[beside].mean(axis=0), "guide"))
        title = f"{panel.title} on {paper_name(name or model.name)}"
        labels = {"title": title, "y_label": panel.axis_label}
        charts.append(panel.chart(series, X_LABELS[against], log_x=log_x, **labels))
    return charts


def paper_name(spec: str) -> str:
    """A model's or a method's text as a figure shows it.

    >>> paper_name("work/mine.py:Damped:eta=0.1,size=3")
    'Damped (η = 0.1, size = 3)'
    """
    if isinstance(spec, Maths):
        return spec
    name, given = split_spec(spec)
    name = re.sub(r"^.*\.py:|^.*[/\\](?=[^/\\]+\.\w+$)", "", name)
    values = ", ".join(f"{SYMBOLS.get(key, key)} = {value}" for key, value in given.items())
    return f"{name} ({values})" if values else name


def spans_decades(x: Floats) -> bool:
    """Whether these positive values differ by a factor of ten, and so call for a log axis."""
    x = x[np.isfinite(x)]
    return bool(len(x) and 0 < 10 * x.min() <= x.max())


class Panel(NamedTuple):
    """What one chart shows: a metric, and one constraint if the metric has a column for each."""

    model: Model
    metric: Metric
    constraint: int | None = None

    def of(self, rows: Rows) -> Floats:
        """The panel's column of these rows."""
        column: Floats = rows[self.metric.name]
        return column if self.constraint is None else column[..., self.constraint]

    @property
    def axis_label(self) -> str:
        """The metric in words, with its symbol."""
        symbol = self.metric.symbol
        return f"{self.title}{', ' if ' ' in symbol else ' '}{symbol}".strip()

    @property
    def title(self) -> str:
        if self.constraint is None:
            return self.metric.title
        return f"{self.metric.title}: {constraint_names(self.model)[self.constraint]}"

    @property
    def levels(self) -> tuple[tuple[str, float], ...]:
        """The horizontal guides: the optimum for the value, and 0 for a slack."""
        if self.metric.name == "value":
            return (("optimum", self.model.objective.sign * optimum(self.model).value),)
        return (("budget", 0.0),) if self.metric.name == "slack" else ()

    def chart(self, series: Sequence[Series], x_label: str, **options: Any) -> Chart:
        """These series as a chart. `options` are fields of `Chart`, and replace the panel's own."""
        firsts = [each.y[0] for each in series if len(each.y) and 0 < each.y[0] < np.inf]
        declared: dict[str, Any] = {
            "title": self.title,
            "y_label": self.metric.symbol or self.metric.title.lower(),
            "log_y": self.metric.log,
            "floor": FLOOR * 10.0 ** round(math.log10(max(firsts, default=1.0))),
        }
        if "levels" not in options:
            declared["levels"] = self.levels
        return Chart(series=tuple(series), x_label=x_label, **declared | options)


def panels(
    model: Model, metrics: Sequence[str], known: Mapping[str, Metric] = CHARTED
) -> Iterator[Panel]:
    """A panel for each metric, or for each constraint of a metric such as the slack."""
    for name in metrics:
        if not isinstance(name, str) or name not in known:
            raise unknown_name("metric", str(name), known)
    for metric in (known[name] for name in dict.fromkeys(metrics)):
        if not metric.per_constraint:
            yield Panel(model, metric)
        elif not model.constraints:
            raise InputError(f"{model.name} has no constraint, so there is no {metric.name}.")
        else:
            yield from (Panel(model, metric, i) for i in range(len(model.constraints)))
