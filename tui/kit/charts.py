"""A pane that tiles as many charts as fit, or fills itself with one."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from rlx.export.chart import Chart
from rlx.tui.kit.canvas import Canvas, wrapped
from rlx.tui.kit.pane import Pane
from rlx.tui.kit.plot import Plot, draw_chart
from rlx.tui.kit.styles import MUTED

_GOOD_HEIGHT = 12
"""A third row of charts is shown only if each gets this many rows."""


class ChartGrid(Pane):
    """Earlier charts are shown first; `zoom` reaches the rest."""

    DEFAULT_CSS = "ChartGrid { height: 1fr; width: 1fr; }"

    def __init__(
        self,
        pick: Callable[[Chart, float], None] | None = None,
        *,
        least_height: int = 9,
        least_width: int = 50,
        legend: bool = True,
        fit: Callable[[Chart, int, int], Chart] = lambda chart, width, height: chart,
        id: str = "charts",
    ) -> None:
        """`pick` gets the chart and the x value of a click. Two charts are stacked, however tight,
        if each gets `least_height` rows, and stand side by side if each gets `least_width` columns.
        `fit` suits a chart to the size at which it is drawn."""
        super().__init__(id=id)
        self.charts: Sequence[Chart] = ()
        self.zoom: int | None = None
        self._captions: Mapping[str, str] = {}
        self._pick, self._least_height, self._legend = pick, least_height, legend
        self._least_width, self._fit = least_width, fit

    def set_charts(
        self, charts: Sequence[Chart], captions: Mapping[str, str] | None = None
    ) -> None:
        """`captions` are written inside the charts. Each is keyed by a title up to its colon."""
        self.charts, self._captions = charts, captions or {}
        self.redraw()

    @property
    def zoomed(self) -> Chart | None:
        if self.zoom is None or not self.charts:
            return None
        return self.charts[min(self.zoom, len(self.charts) - 1)]

    def draw(self, canvas: Canvas) -> None:
        charts = [self.zoomed] if self.zoomed else self.charts
        columns = min(2, max(1, canvas.width // self._least_width))
        rows = max(1, canvas.height // _GOOD_HEIGHT, min(2, canvas.height // self._least_height))
        if len(charts) <= rows:
            columns = 1
        rows = min(rows, -(-len(charts) // columns))
        width = canvas.width // columns
        for index, chart in enumerate(charts[: rows * columns]):
            row, column = divmod(index, columns)
            top, bottom = (edge * canvas.height // rows for edge in (row, row + 1))
            last = index == len(charts) - 1 or column == columns - 1
            cell = canvas.part(column * width, top, None if last else width, bottom - top)
            fitted = self._fit(chart, cell.width, cell.height)
            if plot := draw_chart(cell, fitted, self._legend or self.zoom is not None):
                self.clickable(plot.area, partial(self._clicked, chart, plot))
                _draw_caption(plot.area, self._captions.get(chart.title.partition(":")[0], ""))

    def _clicked(self, chart: Chart, plot: Plot, column: int, row: int) -> None:
        if self._pick is not None:
            self._pick(chart, plot.x_at(column))


def _draw_caption(area: Canvas, caption: str) -> None:
    lines = wrapped(caption, min(area.width - 5, 60), MUTED) if caption else []
    if len(lines) <= area.height:
        area.part(4, (area.height - len(lines)) // 2).write_lines(lines)
