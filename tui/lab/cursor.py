"""The charts' cursor: one place for each kind of x axis, always on a real point."""

from dataclasses import replace

import numpy as np

from rlx.export.chart import Chart
from rlx.lab.curves import Curve, curves_of, sample_points, shown
from rlx.tui.kit.styles import slot_marker


def with_cursor(chart: Chart, place: float | None, width: int) -> Chart:
    """Without a place, the cursor rests on the parameter's mark."""
    curves = _slotted(curves_of(chart))
    points = np.concatenate([curve.x for curve in curves])
    wanted = next(iter(chart.marks), points[0]) if place is None else place
    x = float(points[np.abs(points - wanted).argmin()])
    readout = _readout(chart.x_label, x, curves, room=width - len(chart.title) - 2)
    ends = (points.min(), points.max())
    return replace(chart, series=tuple(curves), x_range=ends, keyed=True, cursor=x, readout=readout)


def beside(chart: Chart, direction: int) -> float:
    """The next point worth reading, or the cursor's own at the end."""
    assert chart.cursor is not None
    points = sample_points(chart)[::direction]
    return float(next(iter(points[(points - chart.cursor) * direction > 0]), chart.cursor))


def _slotted(curves: list[Curve]) -> list[Curve]:
    """The first slots are drawn on top, and points must show on the lines that they follow."""
    ranked = sorted(curves, key=lambda curve: ("points", "line", "guide").index(curve.style))
    return [replace(curve, slot=ranked.index(curve)) for curve in curves]


def _readout(name: str, x: float, curves: list[Curve], room: int) -> str:
    """The fullest that fits: it gives up digits and errors first, and then simulated points."""
    here = [curve for curve in curves if x in curve.x]
    full = [f"{_marker(curve)} {curve.text_at(x)}" for curve in here]
    brief = [f"{_marker(curve)} {curve.text_at(x, 3).partition(' ±')[0]}" for curve in here]
    known = [text for text, curve in zip(brief, here, strict=True) if curve.kind != "simulated"]
    place = f"{name} = {shown(x)}"
    choices = ("  ".join([place, *full]), " ".join([place, *brief]), " ".join([place, *known]))
    return next((text for text in choices if len(text) <= room), choices[-1])


def _marker(curve: Curve) -> str:
    return "··" if curve.style == "guide" else slot_marker(curve.slot or 0)
