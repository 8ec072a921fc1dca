"""Suits the lab's charts to the screen: the cursor, the curves that fit, and their readout."""

from dataclasses import replace

import numpy as np

from rlx.export.chart import Chart
from rlx.export.text import number
from rlx.lab.curves import LabCurve, curves_of, sample_points
from rlx.tui.kit.styles import slot_marker

_ROWS_FOR_THREE_CURVES, _ROWS_FOR_ALL_CURVES = 15, 19
"""A shorter chart shows two curves, which are usually a bound and a learner."""


def with_cursor(chart: Chart, place: float | None) -> Chart:
    """With a cursor on the point nearest to `place` or, without one, to the parameter's mark."""
    points = np.concatenate([curve.x for curve in curves_of(chart)])
    wanted = next(iter(chart.marks), points[0]) if place is None else place
    x = float(points[np.abs(points - wanted).argmin()])
    return replace(chart, x_range=(points.min(), points.max()), keyed=True, cursor=x)


def beside_cursor(chart: Chart, direction: int) -> float:
    """The next point to the left (−1) or right (+1), or the cursor's own at the end."""
    assert chart.cursor is not None
    points = sample_points(chart)[::direction]
    return float(next(iter(points[(points - chart.cursor) * direction > 0]), chart.cursor))


def fitted(chart: Chart, width: int, height: int, learner: str) -> Chart:
    """The chart with as many curves as can be told apart at this size.

    Of the simulated curves, that of the `learner` who is being stepped is the last to go.
    """
    every = _slotted(curves_of(chart))
    runs = iter(
        sorted((c for c in every if c.kind == "simulated"), key=lambda c: c.name != learner)
    )
    ranked = [next(runs) if curve.kind == "simulated" else curve for curve in every]
    kept = (
        every
        if height >= _ROWS_FOR_ALL_CURVES
        else ranked[: 2 + (height >= _ROWS_FOR_THREE_CURVES)]
    )
    curves = [curve for curve in every if curve in kept]
    if sum(len(curve.label) + 4 for curve in curves) > width:
        curves = [replace(curve, label=curve.short_label) for curve in curves]
    readout = _readout(chart, curves, room=width - len(chart.title) - 8)
    return replace(chart, series=tuple(curves), readout=readout)


def _slotted(curves: list[LabCurve]) -> list[LabCurve]:
    """The first slots are drawn on top, and points must show on the lines that they follow."""
    ranked = sorted(curves, key=lambda curve: ("points", "line", "guide").index(curve.style))
    return [replace(curve, slot=ranked.index(curve)) for curve in curves]


def _readout(chart: Chart, curves: list[LabCurve], room: int) -> str:
    """The values under the cursor. To fit, it drops their errors, and then the last curves."""
    x = chart.cursor
    assert x is not None
    full = [f"{_marker(curve)} {curve.text_at(x)}" for curve in curves if x in curve.x]
    brief = [text.partition(" ±")[0] for text in full]
    shorter = (brief[:count] for count in range(len(brief), -1, -1))
    choices = ("  ".join([f"at {number(x)}:", *values]) for values in (full, *shorter))
    return next((text for text in choices if len(text) <= room), "")


def _marker(curve: LabCurve) -> str:
    return "··" if curve.style == "guide" else slot_marker(curve.slot or 0)
