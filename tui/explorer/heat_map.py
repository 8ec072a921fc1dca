"""Draws a parameter sweep as a heat map of the runs' errors, with the predicted stability limit."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from rlx.comparing.sweep import Sweep
from rlx.export.text import number, percent
from rlx.jobs.job import LATE
from rlx.solvers.support.arrays import Floats
from rlx.tui.kit.canvas import Canvas, Line, Span, flowed, line_width, wrapped
from rlx.tui.kit.pane import Control
from rlx.tui.kit.scrolling import window
from rlx.tui.kit.styles import BAD, MUTED, PLAIN, SELECTED, STRONG, shade, shade_legend

_MARGIN = 8
"""The columns that the labels of the rows take."""
_WORST_ERROR, _BEST_ERROR = 0.5, 0.01
"""The errors at the two ends of the shades. A run with a larger error is crossed out."""


@dataclass(frozen=True, eq=False)
class SweepGrid:
    """Run `column * len(up) + row` of the sweep has the values `across[column]` and `up[row]`."""

    sweep: Sweep
    across: Floats
    up: Floats
    across_symbol: str
    up_symbol: str
    """Empty if only one parameter is varied."""
    limits: Floats | None
    """For each row, the step size η above which the saddle point is unstable."""
    nearest: tuple[int, int]
    """The column and the row that are nearest to the current run."""

    def errors(self) -> Floats:
        """Each run's largest error in its last steps, of shape (columns, rows); NaN until done."""
        errors = np.full(len(self.sweep.runs), np.nan)
        done = self.sweep.finished()
        errors[done] = [self.sweep.outcomes[index].late_error for index in done]
        return errors.reshape(len(self.across), len(self.up))

    def values_text(self, column: int, row: int) -> str:
        up = f", {self.up_symbol} {number(self.up[row], 3)}" if self.up_symbol else ""
        return f"{self.across_symbol} {number(self.across[column], 3)}{up}"


class HeatMap(Control):
    DEFAULT_CSS = "HeatMap { height: 100%; }"

    def __init__(self, open_run: Callable[[int], None]) -> None:
        """`open_run` gets the index in the sweep of the run that the user chooses."""
        super().__init__(id="sweep")
        self.grid: SweepGrid | None = None
        self._open_run, self._reason = open_run, ""
        self._column = self._row = 0

    def set_grid(self, grid: SweepGrid | None, reason: str = "Finding the targets…") -> None:
        """`reason` is shown while there is no grid."""
        self.grid, self._reason = grid, reason
        if grid is not None:
            self._column, self._row = grid.nearest
        self.redraw()

    def hints(self) -> Sequence[tuple[str, str]]:
        if self.grid is None:
            return ()
        return ("←↑↓→", "move"), ("enter", "open this run"), ("p", "edit"), ("E", "export")

    def press(self, key: str, text: str) -> bool:
        moves = {"left": (-1, 0), "right": (1, 0), "up": (0, 1), "down": (0, -1)}
        if self.grid is None or key not in (*moves, "enter"):
            return False
        if key == "enter":
            self._open_run(self._column * len(self.grid.up) + self._row)
        else:
            self._select(self._column + moves[key][0], self._row + moves[key][1])
        return True

    def draw(self, canvas: Canvas) -> None:
        grid, body = self.grid, canvas.inside()
        if grid is None:
            canvas.framed("Sweep").write_lines(wrapped(self._reason, body.width, MUTED))
            return
        sweep, errors = grid.sweep, grid.errors()
        config = sweep.jobs[0].config
        method = config.method.name + ", averaged" * (config.iterate == "average")
        steps = f"{math.ceil(LATE * sweep.steps):,} to {sweep.steps:,}"
        done = "" if sweep.done.all() else f"{sweep.done.sum()} of {len(sweep.done)} runs"
        legend: list[Span] = [
            *shade_legend(percent(_WORST_ERROR), percent(_BEST_ERROR), canvas.colours)
        ]
        legend += ["   ", ("×", BAD), f" over {percent(_WORST_ERROR)}"]
        if grid.limits is not None:
            legend += ["   ", ("┃", STRONG), " predicted edge of stability"]
        canvas.framed(f"Error of {method} in %: the worst in steps {steps}", done, legend)
        readout = flowed(self._readout(grid, errors), body.width, "    ")
        body.write_lines(readout, body.height - len(readout))
        self._draw_cells(body.part(0, 0, None, body.height - len(readout)), grid, errors)

    def _draw_cells(self, canvas: Canvas, grid: SweepGrid, errors: Floats) -> None:
        columns = window(self._column, len(grid.across), canvas.width - _MARGIN)
        rows = window(self._row, len(grid.up), canvas.height - 1)[::-1]
        if not columns or not rows:
            return
        width = (canvas.width - _MARGIN) // len(columns)
        height = min((canvas.height - 1) // len(rows), 3)
        area = canvas.part(_MARGIN, 0, width * len(columns), height * len(rows))
        for y, row in enumerate(rows):
            if grid.up_symbol:
                name = "" if y else grid.up_symbol
                label = name + number(grid.up[row], 2).rjust(_MARGIN - 1 - len(name))
                canvas.write(0, y * height + (height - 1) // 2, label, MUTED)
            for x, column in enumerate(columns):
                cell = area.part(x * width, y * height, width, height)
                _draw_cell(cell, errors[column, row], (column, row) == (self._column, self._row))
            if grid.limits is not None and grid.across[0] <= grid.limits[row] <= grid.across[-1]:
                # The edge is drawn before the first column that lies beyond it.
                beyond = int(grid.across.searchsorted(grid.limits[row])) - columns.start
                for line in range(y * height, (y + 1) * height):
                    area.put(beyond * width, line, "┃", STRONG)
        canvas.write(0, area.height, grid.across_symbol.rjust(_MARGIN - 1), MUTED)
        for x in range(0, len(columns), math.ceil(_MARGIN / width)):
            label = number(grid.across[columns[x]], 2)
            start = _MARGIN + x * width + max(0, (width - len(label)) // 2)
            if start + len(label) <= canvas.width:
                canvas.write(start, area.height, label, MUTED)
        self.clickable(area, lambda x, y: self._clicked(columns[x // width], rows[y // height]))

    def _readout(self, grid: SweepGrid, errors: Floats) -> list[Line]:
        error, outcome = errors[self._column, self._row], "not run yet"
        if not math.isnan(error):
            failure = grid.sweep.failure_of(self._column * len(grid.up) + self._row)
            outcome = failure or _error_text(error)
        parts: list[Line] = [[(grid.values_text(self._column, self._row), STRONG), f": {outcome}"]]
        if np.isfinite(errors).any():
            best = divmod(int(np.nanargmin(errors)), len(grid.up))
            parts.append(
                [(f"best is {grid.values_text(*best)}: {_error_text(errors[best])}", MUTED)]
            )
        return parts

    def _select(self, column: int, row: int) -> None:
        assert self.grid is not None
        self._column = max(0, min(column, len(self.grid.across) - 1))
        self._row = max(0, min(row, len(self.grid.up) - 1))
        self.redraw()

    def _clicked(self, column: int, row: int) -> None:
        if (column, row) == (self._column, self._row):
            self.press("enter", "")
        else:
            self._select(column, row)


def _draw_cell(cell: Canvas, error: float, selected: bool) -> None:
    """Shade the cell by its error, and write the error in whole per cent if that fits."""
    fill, style, text = " ", MUTED, "·"
    if error >= _WORST_ERROR:
        style, text = BAD, "×"
    elif not math.isnan(error):
        quality = math.log(max(error, _BEST_ERROR) / _WORST_ERROR) / math.log(
            _BEST_ERROR / _WORST_ERROR
        )
        fill, style = shade(quality, cell.colours)
        text = "<1" if error < 0.01 else f"{100 * error:.0f}"
        text = text if line_width(text) < cell.width else ""
        fill = " " if text and cell.glyphs == "ascii" else fill  # A dot would read as a decimal.
    if selected:
        fill, style, text = " ", STRONG + SELECTED, f"[{text}]" if cell.width > 3 else "◆"
    for y in range(cell.height):
        cell.write(0, y, fill * cell.width, style)
    cell.write(
        (cell.width - len(text) + 1) // 2,
        (cell.height - 1) // 2,
        text,
        style if fill == " " else PLAIN,
    )


def _error_text(error: float) -> str:
    return f"error {percent(error)}" if math.isfinite(error) else "it overflowed"
