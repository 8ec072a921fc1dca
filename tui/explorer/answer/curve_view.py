"""The base of the views that move along a curve of optima, and draw the policy at each point."""

from dataclasses import replace

import numpy as np
from textual.app import ComposeResult
from textual.containers import Container

from rlx.export.chart import Chart
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import InputError
from rlx.tui.explorer.answer.exact_view import ExactView
from rlx.tui.explorer.page import ExplorerPage
from rlx.tui.kit.charts import ChartGrid
from rlx.tui.kit.table import TablePane


class CurveView(ExactView):
    DEFAULT_CSS = """
    CurveView > .panes { layout: vertical; }
    CurveView .curve { layout: horizontal; height: 1fr; }
    CurveView #points { width: 32; height: 100%; }
    CurveView #policy { height: 9; width: 100%; }
    CurveView.narrow #points { display: none; }
    CurveView.wide > .panes { layout: horizontal; }
    CurveView.wide .curve { layout: vertical; width: 2fr; height: 100%; }
    CurveView.wide #points { width: 100%; height: 35%; }
    CurveView.wide #policy { width: 3fr; height: 100%; }
    """

    def __init__(self, page: ExplorerPage) -> None:
        super().__init__(page)
        self.charts = self.grid = ChartGrid(lambda chart, x: self.pick(x))
        self.points = TablePane("points", self._moved_to, lambda row: self.action_use_point())
        self.places: Floats = np.zeros(0)
        """The x of each of the table's rows, in rising order; empty until there is a curve."""
        self.place = 0.0
        """The x whose optimum is asked for."""

    def compose(self) -> ComposeResult:
        curve = Container(self.grid, self.points, classes="curve")
        yield from (self.notice, Container(curve, self.drawing, classes="panes"))

    def go_to(self, x: float) -> None:
        """Find and show the optimum at this place on the curve."""
        raise NotImplementedError

    def pick(self, x: float) -> None:
        """Handle a click on the chart at this x."""
        raise NotImplementedError

    def action_use_point(self) -> None:
        """Edit the model so that it has the budget or the parameter of the point that is shown."""
        raise NotImplementedError

    def action_walk(self, direction: int) -> None:
        self.check_ready()
        beyond = self.places[(self.places - self.place) * direction > 0]
        if len(beyond):
            self.go_to(float(beyond[0 if direction > 0 else -1]))

    def check_ready(self) -> None:
        if not len(self.places):
            raise InputError("There is no curve yet.")

    def show_curve(self, chart: Chart, x: float, readout: str) -> None:
        self.grid.set_charts([replace(chart, cursor=x, readout=readout)])
        self.points.cursor = max(0, int(self.places.searchsorted(x, "right")) - 1)
        self.show_panes()

    def _moved_to(self, row: int) -> None:
        if row < len(self.places):
            self.go_to(float(self.places[row]))
