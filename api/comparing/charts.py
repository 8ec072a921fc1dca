"""Many runs as charts: a metric along the steps, or its last value along an axis of the grid."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np

from rlx.comparing.group import TO_ACCURACY, Group
from rlx.export.chart import Chart, Series
from rlx.export.figure_options import with_band
from rlx.export.maths import Maths
from rlx.export.metric_charts import (
    SYMBOLS,
    X_LABELS,
    Curve,
    Panel,
    metric_charts,
    panels,
    paper_name,
    spans_decades,
)
from rlx.export.text import counted, number
from rlx.jobs.axes import varying
from rlx.solvers.running.metric import Metric
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.parameters import split_spec

SCORES = {
    name: Metric(name, title, lambda block: block["error"], log=True)
    for name, title in (
        ("late_error", "Late error"),
        ("steps_to_accuracy", "Steps to the accuracy"),
        ("samples_to_accuracy", "Transitions to the accuracy"),
    )
}
"""The metrics that have one value for a whole run. `Job` computes them; these declarations only
give charts their titles and scales."""

_MAX_CURVES = 10
"""More curves cannot be told apart, so a chart shows this many, evenly chosen."""
_AXIS_LABELS = SYMBOLS | {
    "given_samples": "Samples N",
    "steps": "Steps",
    "eta": "Step size η",
    "tau": "Regularisation τ",
    "gamma": "Discount γ",
    "horizon": "Horizon H",
}


def charts_along_steps(
    groups: Sequence[Group], metric: str, against: str, known: Mapping[str, Metric]
) -> list[Chart]:
    """Charts of the metric over the run, for each group of models, with a curve for each method."""
    by_model: dict[str, list[Group]] = defaultdict(list)
    for group in groups:
        by_model[group.first.model.group].append(group)
    charts = []
    for name, members in by_model.items():
        runs = [run for group in members for run in group.runs]
        models = {run.job.model: None for run, x in runs if np.isfinite(x.rows["value"][0])}
        if not models:
            continue
        curves = [Curve(_curve_label(group), group.curves()) for group in members]
        model, *others = models
        for chart in metric_charts(model, curves, [metric], against, known, name):
            # Each of several models has an optimum of its own.
            levels = tuple(x for x in chart.levels if not others or x[0] != "optimum")
            charts.append(replace(chart, levels=levels))
    return charts


def numeric_axes(places: Sequence[Mapping[str, Any]]) -> list[str]:
    """The grid's axes that can be a chart's x axis, the one with the most values first."""
    values = {x: {place[x] for place in places if x in place} for x in varying(places)}
    numeric = [x for x in values if all(isinstance(each, int | float) for each in values[x])]
    return sorted(numeric, key=lambda x: -len(values[x]))


def charts_along_axis(
    groups: Sequence[Group], metric: str, against: str, known: Mapping[str, Metric]
) -> list[Chart]:
    """Charts of the metric at the last step, along one axis of the grid.

    That axis is `against`, or else the numeric axis with the most values. Seeds give the bands, and
    each combination of the other axes gives a curve.
    """
    places, first = [group.place for group in groups], groups[0].first
    axes = numeric_axes(places)
    across = against if against in axes and against != "steps" else next(iter(axes), "steps")
    others = [name for name in varying(places) if name != across]
    all_x = sorted({place[across] for place in places if across in place}) or [first.job.steps]
    curves: dict[tuple[Any, ...], dict[float, Group]] = defaultdict(dict)
    for group in groups:
        key = tuple((name, group.place[name]) for name in others if name in group.place)
        # A run that lacks the x axis's parameter, as an exact run lacks samples, is drawn flat.
        for x in [group.place[across]] if across in group.place else all_x:
            while x in curves[key]:  # Another method of the same name has this point.
                key += (("copy", len(key)),)
            curves[key][x] = group
    chosen = np.unique(np.linspace(0, len(curves) - 1, _MAX_CURVES).round().astype(int))
    keys = [list(curves)[index] for index in chosen]
    by_samples = against == "samples"
    x_label = X_LABELS[against] if by_samples else _AXIS_LABELS.get(across, across)
    note = f" ({len(keys)} of {len(curves)} curves)" * (len(keys) < len(curves))
    charts = []
    for panel in panels(first.job.model, [metric], known):
        band = "quantiles" if panel.metric.name in TO_ACCURACY else "interval"
        series = [
            with_band(_series(panel, key, curves[key], slot, by_samples), band, panel.metric.log)
            for slot, key in enumerate(keys)
        ]
        series = [each for each in series if not by_samples or each.x.any()]
        options = {
            "title": _title(groups) + note,
            "y_label": panel.axis_label,
            "log_x": spans_decades(np.concatenate([[], *(each.x for each in series)])),
            "band": band,
        }
        if (
            panel.metric.name == "value"
            and len({x.job.model for g in groups for x, _ in g.runs}) > 1
        ):
            options["levels"] = ()
        charts.append(panel.chart(series, x_label, **options))
    return charts


def _curve_label(group: Group) -> str:
    label = paper_name(group.first.method.label)
    failed = f" ({len(group.failures)} of {len(group.runs)} failed)" * bool(group.failures)
    return type(label)(label + failed)


def _title(groups: Sequence[Group]) -> str:
    """What all of the runs have in common, as in `rpg-pd on chain, after 1,000 steps`."""
    runs = [group.first for group in groups]
    methods, steps = {run.job.config.method.name for run in runs}, {run.job.steps for run in runs}
    models = {run.model.group for run in runs}
    models = {split_spec(name)[0] for name in models} if len(models) > 1 else models
    subject = " on ".join(paper_name(*each) for each in (methods, models) if len(each) == 1)
    ending = f"after {counted(min(steps), 'step')}" if len(steps) == 1 else ""
    return ", ".join(filter(None, [subject, ending]))


def _series(
    panel: Panel,
    key: tuple[tuple[str, Any], ...],
    curve: dict[float, Group],
    slot: int,
    by_samples: bool,
) -> Series:
    """A curve that holds each run's last values. `with_band` computes its centre and band."""
    places = sorted(curve)
    x = np.array(places, float)
    if by_samples:
        x = np.array([curve[at].summary["samples"] for at in places])
    columns = (_last_values(panel, curve[at]) for at in places)
    draws = np.array(list(zip_longest(*columns, fillvalue=np.nan)))
    label = ", ".join(_value_label(name, value) for name, value in key)
    is_maths = any(isinstance(value, Maths) for _, value in key)
    return Series(Maths(label) if is_maths else label, x, x, "marked", slot=slot, draws=draws)


def _last_values(panel: Panel, group: Group) -> Floats:
    """The panel's metric at the end of each independent run, or one NaN if the runs lack it."""
    name = panel.metric.name
    if name in TO_ACCURACY:
        return group.all_of(name)
    if name in SCORES:
        return group.draws(lambda result: result.late_error)
    lacks_it = (panel.constraint or 0) >= len(group.first.job.model.constraints)
    if name not in (group.first.job.row_type.names or ()) or (
        panel.metric.per_constraint and lacks_it
    ):
        return np.array([np.nan])
    return group.draws(lambda result: panel.of(result.rows[-1]))


def _value_label(axis: str, value: Any) -> str:
    shown = number(value, 3) if isinstance(value, float) else str(value)
    if axis in ("method", "model", "feedback"):
        return shown if isinstance(value, Maths) else paper_name(shown)
    return f"{SYMBOLS.get(axis, axis.removeprefix('given_'))} = {shown}"
