"""Draws one chart on a canvas.

A series's slot picks its colour and marker. A level is a labelled horizontal line. The floor of a
log chart is the value below which points are not plotted, but marked with ↓.
"""

from dataclasses import dataclass, replace

import numpy as np
from rich.style import Style

from rlx.export.chart import Chart, Series
from rlx.export.text import number
from rlx.solvers.support.arrays import Floats
from rlx.tui.kit.axes import Axis
from rlx.tui.kit.canvas import Canvas, Line, flowed, line_width
from rlx.tui.kit.raster import rasterise
from rlx.tui.kit.styles import MUTED, WARNING, slot_marker, slot_style

_MARKER_SPACING, _X_TICK_SPACING = 14, 7
"""The columns between the markers on a curve, and the fewest between ticks of the x axis."""
_ROWS_FOR_A_RULER = 9
"""In a chart with fewer rows, the bottom of the frame serves as the x axis."""
_MIDDLE_DOTS, _OUTER_DOTS = 0b00110110, 0b11001001
"""The bits of a braille glyph for its two middle rows, and for its top and bottom rows."""
_UNDER = "↓"
_SHADE, _ASCII_SHADE = "░", ":"
_LEVEL_DOTS = "⠁⠂⠄⡀"
"""A dotted level at each of the four heights in a cell, from the top."""
_BACKGROUND = (" ", "╌", *_LEVEL_DOTS, _SHADE, _ASCII_SHADE)
"""What a label or the cursor may cover."""


@dataclass(frozen=True)
class Plot:
    """The part of a drawn chart that lies inside its axes."""

    area: Canvas
    x: Axis
    y: Axis

    def x_at(self, column: int) -> float:
        return self.x.value_at((column + 0.5) / self.area.width)

    def column(self, x: float) -> int | None:
        return self.x.cell(x, self.area.width)

    def row(self, y: float) -> int | None:
        cell = self.y.cell(y, self.area.height)
        return None if cell is None else self.area.height - 1 - cell

    def stamp(self, x: float, y: float, glyph: str, style: Style) -> None:
        column, row = self.column(x), self.row(y)
        if column is not None and row is not None:
            self.area.put(column, row, glyph, style)

    def trace(
        self,
        x: Floats,
        y: Floats,
        style: Style,
        joined: bool,
        glyph: str = "*",
        coarse: bool = False,
    ) -> list[tuple[int, int, str]]:
        """Draw points or a line, and return the column, row and glyph of each cell drawn.

        Where there is only ASCII, or with `coarse`, each of those cells gets `glyph`.
        """
        fractions = self.x.fraction(x), self.y.fraction(y)
        rows = rasterise(*fractions, *self.size, "ascii" if coarse else self.area.glyphs, joined)
        cells = [
            (column, row, glyph if ink == "*" else ink)
            for row, text in enumerate(rows)
            for column, ink in enumerate(text)
            if ink not in " \u2800"
        ]
        for cell in cells:
            self.area.put(*cell, style)
        return cells

    @property
    def size(self) -> tuple[int, int]:
        return self.area.width, self.area.height


@np.errstate(over="ignore", invalid="ignore")
def draw_chart(canvas: Canvas, chart: Chart, legend: bool = True) -> Plot | None:
    """Draw the chart in its frame. Returns None if there is room for little more than the frame."""
    names = [*_y_name(chart), *(_legend(chart) if legend else [])]
    # The legend stands in the frame if there is room, and otherwise takes rows of its own.
    notes = flowed([*names, *filter(None, [chart.readout])], canvas.width - len(chart.title) - 10)
    in_frame = (
        bool(names)
        and len(notes) == 1
        and len(chart.title) + line_width(notes[0]) + 10 <= canvas.width
    )
    body = canvas.framed(chart.title, notes[0] if in_frame else chart.readout)
    legend_rows = [] if in_frame else flowed(names, body.width)[: max(0, (body.height - 2) // 2)]
    body.write_lines(legend_rows)
    body = body.part(0, len(legend_rows))
    if body.height < 2 or body.width < 16:
        return None
    floor = _floor(chart)
    plot = _draw_axes(canvas, body, chart, floor)
    curves = [(_slot(chart, series), series) for series in chart.series]
    for slot, series in reversed(curves):
        if series.style == "line" and series.spread is not None:
            low, high = np.maximum(series.spread, floor)
            _draw_band(plot, series.x, low, high, slot_style(slot))
    has_points = any(series.style == "points" for series in chart.series)
    _draw_guides(plot, chart, has_points)
    several = sum(series.style != "guide" for series in chart.series) > 1
    for slot, series in sorted(curves, key=lambda each: (each[1].style != "guide", -each[0])):
        _draw_series(plot, _above(series, floor), slot, several, has_points)
    below_floor = [(slot, series) for slot, series in curves if np.less(series.y, floor).any()]
    _mark_under(plot, below_floor, floor)
    for column in map(plot.column, chart.marks):
        if column is not None and plot.area.at(column, 0) == "█":
            plot.area.put(column, 0, "▼", WARNING)
    _draw_cursor(plot, chart)
    for label, level in chart.levels:
        _label_level(plot, label, level, rows_down=(0, -1, 1))
    if below_floor:
        _label_level(plot, f"{_UNDER}: under {number(floor, 2)}", floor, rows_down=(-1, -2, 0))
    return plot


def _floor(chart: Chart) -> float:
    """The chart's floor, raised to the bottom of any fixed y range; −∞ if it has none."""
    if not chart.log_y or chart.floor is None or not 0 < chart.floor < np.inf:
        return -np.inf
    return max(chart.floor, chart.y_range[0]) if chart.y_range else chart.floor


def _above(series: Series, floor: float) -> Series:
    """The series without its points below the floor. A line still runs to and from the floor."""
    under = np.less(series.y, floor)
    if not under.any():
        return series
    over = np.pad(np.greater_equal(series.y, floor), 1)
    reached = (over[:-2] | over[2:]) & (series.style in ("line", "guide"))
    y = np.where(under, np.where(reached, floor, np.nan), series.y)
    return replace(series, y=y, band=series.spread)


def _mark_under(plot: Plot, curves: list[tuple[int, Series]], floor: float) -> None:
    """Draw ↓ on the floor where a curve is below it. Overlapping curves alternate by column."""
    if (row := plot.row(floor)) is None:
        return
    for turn, (slot, series) in enumerate(curves):
        under = np.less(series.y, floor)
        columns = plot.x.cells(series.x, plot.area.width)
        marked = set(columns[under & (columns >= 0)].tolist())
        if series.style in ("line", "guide"):
            joined = under[:-1] & under[1:] & (columns[:-1] >= 0) & (columns[1:] >= 0)
            for index in np.flatnonzero(joined & (np.diff(columns) > 1)):
                marked.update(range(columns[index], columns[index + 1]))
        style = MUTED if series.style == "guide" else slot_style(slot)
        for column in marked:
            if plot.area.at(column, row) != _UNDER or column % len(curves) == turn:
                plot.area.put(column, row, _UNDER, style)


def _y_name(chart: Chart) -> list[Line]:
    """The name of the y axis, unless the title or the readout already gives it."""
    named = chart.y_label.casefold() in f"{chart.title} {chart.readout}".casefold()
    return [] if named else [[(f"↑ {chart.y_label}", MUTED)]]


def _slot(chart: Chart, series: Series) -> int:
    curves = [each for each in chart.series if each.style != "guide" or each is series]
    return curves.index(series) if series.slot is None else series.slot


def _legend(chart: Chart) -> list[Line]:
    named = {series.label: series for series in chart.series if series.label}
    if len(named) < 2 and not chart.keyed:
        return []
    return [
        [("·· ", MUTED), (label, MUTED)]
        if series.style == "guide"
        else [(slot_marker(slot := _slot(chart, series)) + " ", slot_style(slot)), label]
        for label, series in named.items()
    ]


def _draw_axes(frame: Canvas, body: Canvas, chart: Chart, floor: float) -> Plot:
    xs = [series.x for series in chart.series]
    ys = [np.maximum(y, floor) for series in chart.series for y in _extent(series)]
    ys.append(np.array([level for _, level in chart.levels], dtype=float))
    has_ruler = body.height >= _ROWS_FOR_A_RULER
    height = body.height - has_ruler
    y = Axis.around(np.concatenate(ys), chart.log_y, chart.y_range)
    y = y.on_cells(height, 2 if height > 3 else 1, falling=True)
    margin = max([4, *(len(label) for _, label in y.ticks())]) + 1
    area = body.part(margin + 1, 0, None, height)
    x = Axis.around(np.concatenate([[], *xs]), chart.log_x, chart.x_range)
    plot = Plot(area, x.on_cells(area.width, _X_TICK_SPACING), y)
    for row in range(height):
        body.put(margin, row, "│", MUTED)
    for value, label in y.ticks():
        body.write(0, plot.row(value) or 0, f"{label} ┤".rjust(margin + 1), MUTED)
    edge = frame.part(body.left - frame.left + margin, frame.height - 1, area.width + 2)
    name = f" {'step t' if chart.x_label == 't' else chart.x_label} " if chart.x_label else ""
    edge.write_right(0, name, MUTED)
    if has_ruler:
        ruler = body.part(margin, height)
        ruler.write(0, 0, "└" + "─" * area.width, MUTED)
        _label_ruler(ruler, plot, ruler.width)
    else:
        _label_ruler(edge, plot, edge.width - line_width(name) - 1)
    return plot


def _label_ruler(ruler: Canvas, plot: Plot, end: int) -> None:
    """Write the x ticks that fit before the column `end`. The ruler starts at the y axis."""
    free = 0
    for value, label in plot.x.ticks():
        start = (plot.column(value) or 0) + 1 - (len(label) - 1) // 2
        start = max(0, min(start, ruler.width - len(label)))
        if free <= start <= end - len(label):
            free = ruler.write(start, 0, label, MUTED) + 1


def _extent(series: Series) -> list[Floats]:
    if series.spread is not None:
        return [series.y, *series.spread]
    return [series.y, np.zeros(1)] if series.style == "bars" else [series.y]


def _draw_guides(plot: Plot, chart: Chart, has_points: bool) -> None:
    area = plot.area
    for _, level in chart.levels:
        if (row := plot.row(level)) is not None:
            depth = (1 - plot.y.fraction(np.array([level]))[0]) * area.height - row
            exact = area.glyphs == "braille" and abs(depth - 0.5) > 0.1 and not has_points
            dash = _LEVEL_DOTS[min(int(4 * depth), 3)] if exact else "╌"
            area.write(0, row, dash * area.width, MUTED)
    for mark in chart.marks:
        if (column := plot.column(mark)) is not None:
            for row in range(area.height):
                area.put(column, row, "┊" if row else "▼", WARNING)


def _label_level(plot: Plot, label: str, level: float, rows_down: tuple[int, ...]) -> None:
    """Write a level's label at the rightmost free spot, trying the row offsets `rows_down`."""
    area, row = plot.area, plot.row(level)
    for y in () if row is None else (row + down for down in rows_down):
        free = "".join(" " if area.at(x, y) in _BACKGROUND else "#" for x in range(area.width))
        if (x := free.rfind(" " * (line_width(label) + 2))) >= 0:
            area.write(x, y, f" {label} ", MUTED)
            return


def _draw_series(plot: Plot, series: Series, slot: int, marked: bool, has_points: bool) -> None:
    """Draw one series. `marked` adds markers to a line; `has_points` says whether any series of the
    chart is drawn as points."""
    style, marker = slot_style(slot), slot_marker(slot)
    x, y = np.asarray(series.x, dtype=float), np.asarray(series.y, dtype=float)
    if series.spread is not None and (series.style != "line" or len(x) == 1):
        low, high = np.where(np.isnan(y), np.nan, series.spread)
        _draw_stems(plot, x, np.maximum(low, plot.y.value_at(0)), high, style + MUTED)
    if series.style == "guide" and len(x) > 1:
        # A marker fills a whole cell, so beside a finer line it could seem to cross its bound.
        plot.trace(x, y, MUTED, True, "·", coarse=has_points)
    elif series.style == "bars":
        for place, top in zip(x.tolist(), y.tolist(), strict=True):
            column, row = plot.column(place - series.width / 2), plot.row(top)
            base = plot.area.height - 1 if plot.y.log else plot.row(0.0) or 0
            if column is not None and row is not None:
                bar = "█" * max(1, (plot.column(place + series.width / 2) or 0) - column)
                for filled in range(min(row, base), max(row, base) + 1):
                    plot.area.write(column, filled, bar, style)
    elif series.style != "guide" and len(x) <= (
        2 * plot.area.width if series.style == "points" else 1
    ):
        for place, level in zip(x.tolist(), y.tolist(), strict=True):
            plot.stamp(place, level, marker, style)
    elif series.style != "guide":
        cells = plot.trace(x, y, style, series.style != "points", marker if marked else "*")
        if marked:
            _stamp_along(plot, cells, slot)
        if (np.diff(x) < 0).any():
            plot.stamp(x[-1], y[-1], marker, style)  # The head of a path that turns back.


def _draw_band(plot: Plot, x: Floats, low: Floats, high: Floats, style: Style) -> None:
    """Shade the cells whose middle lies between the edges, so a thin band leaves its line clean."""
    width, height = plot.size
    places = plot.x.fraction(x) * width
    order = np.argsort(places)[: np.isfinite(places).sum()]
    if len(order) < 2:
        return
    edges = np.maximum(low, plot.y.value_at(0)), high
    bottom, top = (
        np.interp(np.arange(width) + 0.5, places[order], plot.y.fraction(y)[order], np.nan, np.nan)
        for y in edges
    )
    middles = 1 - (np.arange(height)[:, None] + 0.5) / height
    shade = _ASCII_SHADE if plot.area.glyphs == "ascii" else _SHADE
    for row, column in np.argwhere((bottom < middles) & (middles < top)).tolist():
        plot.area.put(column, row, shade, style + MUTED)


def _draw_stems(plot: Plot, x: Floats, low: Floats, high: Floats, style: Style) -> None:
    ends = np.stack([low, high, np.full(len(x), np.nan)], axis=1)
    plot.trace(np.repeat(x, 3), ends.ravel(), style, True, "│")


def _stamp_along(plot: Plot, cells: list[tuple[int, int, str]], slot: int) -> None:
    """Put markers along a curve, so that curves can be told apart without colour.

    In each stretch of columns, the marker goes where the curve is nearest the middle of a cell.
    """

    def off_centre(glyph: str) -> int:
        dots = ord(glyph) - 0x2800 if "\u2800" <= glyph <= "\u28ff" else _MIDDLE_DOTS
        return bool(dots & _OUTER_DOTS) + 2 * (not dots & _MIDDLE_DOTS)

    stretches: dict[int, list[tuple[int, int, int]]] = {}
    for column, row, glyph in cells:
        stretch, place = divmod(column + 3 * slot, _MARKER_SPACING)
        if place >= _MARKER_SPACING // 2 or len(cells) < _MARKER_SPACING:
            stretches.setdefault(stretch, []).append((off_centre(glyph), column, row))
    best = sorted(map(min, stretches.values()))
    for _, column, row in [each for each in best if each[0] < 2] or best[-1:]:
        plot.area.put(column, row, slot_marker(slot), slot_style(slot))


def _draw_cursor(plot: Plot, chart: Chart) -> None:
    column = None if chart.cursor is None else plot.column(chart.cursor)
    if column is not None:
        for row in range(plot.area.height):
            if plot.area.at(column, row) in (*_BACKGROUND, "┊"):
                plot.area.put(column, row, "│", MUTED)
