"""A `Chart` as SVG, so that a report needs no plotting library."""

import math
from xml.etree.ElementTree import Element

import numpy as np

from rlx.export.chart import Chart, Series
from rlx.export.text import number
from rlx.report import svg
from rlx.solvers.support.arrays import Floats

_HEIGHT, _TORNADO_ROW, _TORNADO_BAR = 170, 32, 11
_TOP, _RIGHT, _BELOW, _WIDEST_BAR = 12, 12, 46, 30
_MOST_TICKS, _LONGEST_NAME = 7, 36
_FINEST = 1e-9
"""Values that differ by a smaller share of their size are drawn as one."""


class _Scale:
    """Takes values to pixels from `start` to `end`, and has round ticks that cover the values."""

    def __init__(self, values: Floats, log: bool, whole: bool = False) -> None:
        self._log, self.start, self.end = log, 0.0, 1.0
        plotted = self._plotted(values)
        plotted = plotted[np.isfinite(plotted)]
        low, high = (plotted.min(), plotted.max()) if len(plotted) else (0.0, 1.0)
        if high - low <= _FINEST * abs(high):
            low, high = low - (abs(low) / 10 or 1), high + (abs(high) / 10 or 1)
        least = max((high - low) / (_MOST_TICKS - 1), float(log or whole))
        unit = 10.0 ** math.floor(math.log10(least))
        step = next(
            unit * times for times in (1, 2, 5, 10) if unit * times >= least * (1 - _FINEST)
        )
        first, last = math.floor(low / step + _FINEST), math.ceil(high / step - _FINEST)
        self._low, self._high = first * step, last * step
        places = np.arange(first, last + 1) * step
        self.ticks = 10.0**places if log else places
        self.labels = [
            number(float(f"{tick:.12g}"), 7 if abs(tick) < 1e4 else 4) for tick in self.ticks
        ]

    def __call__(self, values: Floats | float) -> Floats:
        share = (self._plotted(values) - self._low) / (self._high - self._low)
        return np.asarray(self.start + share * (self.end - self.start))

    def _plotted(self, values: Floats | float) -> Floats:
        values = np.asarray(values, float)
        return np.log10(np.where(values > 0, values, np.nan)) if self._log else values


def chart_svg(chart: Chart) -> str:
    xs = np.concatenate([chart.marks, *(each.x for each in chart.series)])
    ys = np.concatenate([[level for _, level in chart.levels], *map(_y_extent, chart.series)])
    x, y = _Scale(xs, chart.log_x, _are_whole(xs)), _Scale(ys, chart.log_y, _are_whole(ys))
    names = [svg.cut(name, _LONGEST_NAME) for name in chart.y_names]
    height = _TORNADO_ROW * len(names) or _HEIGHT
    left, right = 34 + svg.LETTER * max(map(len, names or y.labels)), svg.WIDTH - _RIGHT
    x.start, x.end, y.start, y.end = (
        left + _WIDEST_BAR / 2,
        right - _WIDEST_BAR / 2,
        _TOP + height,
        _TOP,
    )
    root = svg.picture(svg.WIDTH, height, f"{chart.title}: {chart.y_label} against {chart.x_label}")

    for place, label in zip(x(x.ticks), x.labels, strict=True):
        svg.add(root, "line", x1=place, x2=place, y1=y.end, y2=y.start + 4, kind="grid")
        svg.write(root, place, y.start + 14, label)
    rows = _TOP + _TORNADO_ROW * (np.arange(len(names)) + 0.5) if names else y(y.ticks)
    for place, label in zip(rows, names or y.labels, strict=True):
        svg.add(root, "line", x1=left - 4, x2=right, y1=place, y2=place, kind="grid")
        svg.write(root, left - 8, place, label, "end")
    svg.write(root, (x.start + x.end) / 2, y.start + 34, svg.cut(chart.x_label, 80))
    if chart.y_label:
        svg.write_upward(root, 9, (y.start + y.end) / 2, svg.cut(chart.y_label, 28))

    keys = []
    for index, series in enumerate(chart.series):
        slot = index if series.slot is None else series.slot
        colour = "#888" if series.style == "guide" else svg.COLOURS[slot % len(svg.COLOURS)]
        if series.style == "tornado":
            _draw_tornado(
                root, series, x, rows + (index - 1) * _TORNADO_BAR, chart.marks[0], colour
            )
        else:
            _draw_series(root, series, x, y, colour, is_dashed=index > 0)
        keys += [(colour, series.label)] * bool(series.label and len(chart.series) > 1)
    for place in x(np.array(chart.marks)):
        svg.add(root, "line", x1=place, x2=place, y1=y.end, y2=y.start, kind="mark")
    for name, level in chart.levels:
        place = float(y(level))
        svg.add(root, "line", x1=x.start, x2=x.end, y1=place, y2=place, kind="mark")
        svg.write(root, x.end, place - 9, name, "end")
    keys += [("", f"dashed line: {chart.mark_label}")] * bool(chart.mark_label and chart.marks)
    return svg.finished(root, svg.add_key(root, y.start + _BELOW, keys))


def _are_whole(values: Floats) -> bool:
    return bool((values[np.isfinite(values)] % 1 == 0).all())


def _y_extent(series: Series) -> Floats:
    return np.concatenate([series.y, *(series.spread or ()), [0.0] * (series.style == "bars")])


def _draw_series(
    root: Element, series: Series, x: _Scale, y: _Scale, colour: str, is_dashed: bool
) -> None:
    """Later curves are dashed, so that one shows on another, and in black and white."""
    across, up = x(series.x), y(series.y)
    shown = np.isfinite(across) & np.isfinite(up)
    if series.style == "bars":
        gaps = np.diff(across[shown])
        own = float(x(series.width) - x(0.0)) if series.width else gaps.min(initial=_WIDEST_BAR)
        width = max(3.0, min(own - 1, _WIDEST_BAR))
        for left, top in zip(across[shown] - width / 2, up[shown], strict=True):
            tall = max(1.0, y.start - top)
            svg.add(root, "rect", x=left, y=y.start - tall, width=width, height=tall, fill=colour)
    elif series.style == "points" or shown.sum() == 1:
        for centre, height in zip(across[shown], up[shown], strict=True):
            svg.add(root, "circle", cx=centre, cy=height, r=3 if len(up) < 100 else 2, fill=colour)
    else:
        pens = np.where(np.append(False, shown[:-1]), "L", "M")
        steps = zip(pens[shown], across[shown], up[shown], strict=True)
        path = "".join(f"{pen}{a:.1f} {b:.1f}" for pen, a, b in steps)
        svg.add(root, "path", d=path, stroke=colour, kind="curve" + " dashed" * is_dashed)


def _draw_tornado(
    root: Element, series: Series, x: _Scale, rows: Floats, centre: float, colour: str
) -> None:
    """A bar from the centre to each x, in the row that its y numbers. `rows` are the bars' tops."""
    middle = float(x(centre))
    for end, row in zip(x(series.x), series.y.astype(int), strict=True):
        if np.isfinite(end):
            box = {"x": min(end, middle), "width": abs(end - middle), "height": _TORNADO_BAR}
            svg.add(root, "rect", y=rows[row], fill=colour, **box)
