"""Adapts the lab's charts to the terminal.

It places the cursor, drops the curves that do not fit, and writes the readout: the line of text
that gives each curve's value at the cursor.
"""

from dataclasses import replace

import numpy as np

from rlx.export.chart import Chart
from rlx.export.text import number
from rlx.lab.curves import LabCurve, curves_of, sample_points
from rlx.tui.kit.styles import slot_marker

_ROWS_FOR_THREE_CURVES, _ROWS_FOR_ALL_CURVES = 15, 19
"""The least heights at which a chart shows three curves, and all. Below both it shows two."""
_LEGEND_ENTRY_PADDING = 4
"""The columns that a curve's marker and spacing add to its label in the legend."""
_TITLE_PADDING = 8
"""The columns of the top border that neither the title nor the readout can use."""


def with_cursor(chart: Chart, place: float | None) -> Chart:
    """The chart with a cursor at the data point whose x is nearest to `place`.

    If `place` is None, the chart's first mark is used, or else its first point.
    """
    points = np.concatenate([curve.x for curve in curves_of(chart)])
    wanted = next(iter(chart.marks), points[0]) if place is None else place
    x = float(points[np.abs(points - wanted).argmin()])
    return replace(chart, x_range=(points.min(), points.max()), keyed=True, cursor=x)


def beside_cursor(chart: Chart, direction: int) -> float:
    """The x of the cursor's next stop to the left (−1) or right (+1). At the end it stays put."""
    assert chart.cursor is not None
    points = sample_points(chart)[::direction]
    return float(next(iter(points[(points - chart.cursor) * direction > 0]), chart.cursor))


def fitted(chart: Chart, width: int, height: int, learner: str) -> Chart:
    """The chart with as many curves as can be told apart at this size, and with its readout.

    The first curves are kept, since a chart lists them by importance. Among the simulated curves,
    the one named `learner` takes precedence.
    """
    all_curves = _with_slots(curves_of(chart))
    learner_first = iter(
        sorted((c for c in all_curves if c.kind == "simulated"), key=lambda c: c.name != learner)
    )
    by_priority = [
        next(learner_first) if curve.kind == "simulated" else curve for curve in all_curves
    ]
    kept = (
        all_curves
        if height >= _ROWS_FOR_ALL_CURVES
        else by_priority[: 2 + (height >= _ROWS_FOR_THREE_CURVES)]
    )
    curves = [curve for curve in all_curves if curve in kept]
    if sum(len(curve.label) + _LEGEND_ENTRY_PADDING for curve in curves) > width:
        curves = [replace(curve, label=curve.short_label) for curve in curves]
    readout = _readout(chart, curves, most_columns=width - len(chart.title) - _TITLE_PADDING)
    return replace(chart, series=tuple(curves), readout=readout)


def _with_slots(curves: list[LabCurve]) -> list[LabCurve]:
    """The curves, each with a slot: the index that sets its colour, marker and drawing order.

    Low slots are drawn on top, so points get them, and stay visible where they lie on a line.
    """
    ranked = sorted(curves, key=lambda curve: ("points", "line", "guide").index(curve.style))
    return [replace(curve, slot=ranked.index(curve)) for curve in curves]


def _readout(chart: Chart, curves: list[LabCurve], most_columns: int) -> str:
    """The curves' values at the cursor, as text of at most `most_columns` characters.

    To fit, it first drops the standard errors, and then curves from the end of the list.
    """
    x = chart.cursor
    assert x is not None
    full = [f"{_marker(curve)} {curve.text_at(x)}" for curve in curves if x in curve.x]
    brief = [text.partition(" ±")[0] for text in full]
    shorter = (brief[:count] for count in range(len(brief), -1, -1))
    choices = ("  ".join([f"at {number(x)}:", *values]) for values in (full, *shorter))
    return next((text for text in choices if len(text) <= most_columns), "")


def _marker(curve: LabCurve) -> str:
    return "··" if curve.style == "guide" else slot_marker(curve.slot or 0)
