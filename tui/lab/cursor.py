"""The charts' cursor: one place for each kind of x axis, always on a real point."""

from dataclasses import replace

import numpy as np

from rlx.export.chart import Chart
from rlx.lab.curves import Curve, curves_of, sample_points, shown
from rlx.tui.kit.styles import slot_marker


def with_cursor(chart: Chart, place: float | None, roomy: bool) -> Chart:
    """Without a place, the cursor rests on the parameter's mark."""
    curves = _slotted(curves_of(chart))
    points = np.concatenate([curve.x for curve in curves])
    wanted = next(iter(chart.marks), points[0]) if place is None else place
    x = float(points[np.abs(points - wanted).argmin()])
    read = [curve for curve in curves if x in curve.x]
    if not roomy and len(read) > 3:
        read = [curve for curve in read if curve.kind != "simulated"]
    readings = [f"{chart.x_label} = {shown(x)}", *(_reading(curve, x, roomy) for curve in read)]
    return replace(
        chart,
        series=tuple(curves),
        x_range=(points.min(), points.max()),
        cursor=x,
        readout=("  " if roomy else " ").join(readings),
    )


def beside(chart: Chart, direction: int) -> float:
    """The next point worth reading, or the cursor's own at the end."""
    assert chart.cursor is not None
    points = sample_points(chart)[::direction]
    return float(next(iter(points[(points - chart.cursor) * direction > 0]), chart.cursor))


def _slotted(curves: list[Curve]) -> list[Curve]:
    """The first slots are drawn on top, and points must show on the lines that they follow."""
    ranked = sorted(curves, key=lambda curve: ("points", "line", "guide").index(curve.style))
    return [replace(curve, slot=ranked.index(curve)) for curve in curves]


def _reading(curve: Curve, x: float, roomy: bool) -> str:
    marker = "··" if curve.style == "guide" else slot_marker(curve.slot or 0)
    return f"{marker} {curve.text_at(x) if roomy else curve.text_at(x, 3).partition(' ±')[0]}"
