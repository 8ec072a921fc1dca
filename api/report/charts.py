"""A `Chart` as SVG, so that a report needs no plotting library."""

import math
from itertools import cycle
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from rlx.export.chart import Chart
from rlx.export.text import number
from rlx.report.markup import LETTER, WIDTH, add, cut, figure, new_svg, write
from rlx.solvers.support.arrays import Floats

_COLOURS = ("#2b6cb0", "#dd8a1e", "#2f9e74", "#b8558f")
_HEIGHT, _TOP, _BELOW, _TORNADO_ROW, _TORNADO_BAR, _WIDEST_BAR = 170, 12, 46, 32, 11, 30
"""In pixels."""
_MOST_TICKS, _LONGEST_NAME = 7, 36
_FINEST = 1e-9
"""Values that differ by a smaller share of their size are drawn as one."""


class _PixelScale:
    """Maps values to pixels from `start` to `end`, with round ticks that cover the values."""

    def __init__(self, values: Floats, is_log: bool, start: float, end: float) -> None:
        self._is_log, self.start, self.end = is_log, start, end
        plotted = self._plotted(values)
        plotted = plotted[np.isfinite(plotted)]
        low, high = (plotted.min(), plotted.max()) if len(plotted) else (0.0, 1.0)
        if high - low <= _FINEST * abs(high):
            low, high = low - (abs(low) / 10 or 1), high + (abs(high) / 10 or 1)
        is_whole = is_log or not (plotted % 1).any()
        least = max((high - low) / (_MOST_TICKS - 1), float(is_whole))
        steps = 10.0 ** math.floor(math.log10(least)) * np.array([1, 2, 5, 10])
        step = steps[steps >= least * (1 - _FINEST)][0]
        first, last = math.floor(low / step + _FINEST), math.ceil(high / step - _FINEST)
        self._places = np.arange(first, last + 1) * step
        self.ticks = 10.0**self._places if is_log else self._places
        self.labels = [number(float(tick), 7 if abs(tick) < 1e4 else 4) for tick in self.ticks]

    def __call__(self, values: Floats | float) -> Floats:
        share = (self._plotted(values) - self._places[0]) / np.ptp(self._places)
        return np.asarray(self.start + share * (self.end - self.start))

    def _plotted(self, values: Floats | float) -> Floats:
        values = np.asarray(values, float)
        return np.log10(np.where(values > 0, values, np.nan)) if self._is_log else values


def chart_figure(chart: Chart, caption: str) -> str:
    """The HTML of a chart of curves, of a histogram's bars, or of a tornado's."""
    names = [cut(name, _LONGEST_NAME) for name in chart.y_names]
    bottom = _TOP + (_TORNADO_ROW * len(names) or _HEIGHT)
    ys = [np.append(each.y, [0.0] * (each.style == "bars")) for each in chart.series]
    y = _PixelScale(np.concatenate(ys), chart.log_y, bottom, _TOP)
    left = 34 + LETTER * max(map(len, names or y.labels))
    # Narrow bars may reach into the margin, but the axis must cover wide ones.
    wide = [it for it in chart.series if it.width and it.width * WIDTH > _WIDEST_BAR * np.ptp(it.x)]
    edges = (it.x + side * it.width for it in wide for side in (-0.5, 0.5))
    xs = np.concatenate([chart.marks, *(each.x for each in chart.series), *edges])
    x = _PixelScale(xs, chart.log_x, left + _WIDEST_BAR / 2, WIDTH - _WIDEST_BAR)
    svg = new_svg(bottom + _BELOW)

    for place, label in zip(x(x.ticks), x.labels, strict=True):
        add(svg, "line", x1=place, x2=place, y1=_TOP, y2=bottom + 4, kind="grid")
        write(svg, place, bottom + 14, label)
    rows = _TOP + _TORNADO_ROW * (np.arange(len(names)) + 0.5) if names else y(y.ticks)
    for place, label in zip(rows, names or y.labels, strict=True):
        add(svg, "line", x1=left - 4, x2=WIDTH, y1=place, y2=place, kind="grid")
        write(svg, left - 8, place, label, "end")
    write(svg, (x.start + x.end) / 2, bottom + 34, cut(chart.x_label, 80))
    write(svg, -(_TOP + bottom) / 2, 9, cut(chart.y_label, 26), transform="rotate(-90)")

    for index, (series, colour) in enumerate(zip(chart.series, cycle(_COLOURS))):
        across, up = x(series.x), y(series.y)
        shown = np.isfinite(across) & np.isfinite(up)
        if series.style == "tornado":
            tops = rows[series.y.astype(int)] + (index - 1) * _TORNADO_BAR
            _draw_bars(svg, x(chart.marks[0]), across, tops, tops + _TORNADO_BAR, colour)
        elif series.style == "bars":
            width = x(series.x[0] + series.width) - across[0]
            half = max(3.0, (width or np.diff(across).min(initial=_WIDEST_BAR)) - 1) / 2
            tops = np.minimum(up, bottom - 1)
            _draw_bars(svg, across - half, across + half, tops, bottom, colour)
        else:
            pens = np.where(np.append(False, shown[:-1]), "L", "M")  # M skips over a gap.
            points = zip(pens[shown], across[shown], up[shown], strict=True)
            path = "".join(f"{pen}{a:.1f} {b:.1f}h0" for pen, a, b in points)
            # Later curves are dashed, so that they show on top of another and in black and white.
            add(svg, "path", d=path, stroke=colour, kind="curve" + " dashed" * bool(index))
    for place in x(np.array(chart.marks)):
        add(svg, "line", x1=place, x2=place, y1=_TOP, y2=bottom, kind="mark")
    keys = [(colour, it.label) for it, colour in zip(chart.series, cycle(_COLOURS)) if it.label]
    keys += [("", f"upright line: {chart.mark_label}")] * bool(chart.mark_label and chart.marks)
    return figure(svg, keys, caption)


def _draw_bars(svg: Element, x1: Any, x2: Any, top: Any, bottom: Any, colour: str) -> None:
    """Rectangles between these edges, which are numbers or arrays that broadcast."""
    for a, b, high, low in np.broadcast(x1, x2, top, bottom):
        if np.isfinite(a + b + high):
            add(svg, "rect", x=min(a, b), y=high, width=abs(b - a), height=low - high, fill=colour)
