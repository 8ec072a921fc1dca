"""A sweep as a map of each run's error, with the predicted edge of stability on it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from textwrap import wrap

import numpy as np

from rlx.export.text import number
from rlx.jobs.job import LATE
from rlx.solvers.support.arrays import Floats
from rlx.sweeping.sweep import Sweep
from rlx.tui.kit.canvas import Canvas, Line, flowed
from rlx.tui.kit.picture import Control
from rlx.tui.kit.scrolling import window
from rlx.tui.kit.styles import BAD, GOOD, MUTED, PLAIN, SELECTED, STRONG, slot_style

_MARGIN = 8
_SHADES = (
    (0.01, "█", GOOD, "<1%"),
    (0.05, "▓", GOOD, "<5%"),
    (0.15, "▒", slot_style(0), "<15%"),
    (0.5, "░", slot_style(0), "<50%"),
    (math.inf, "×", BAD, "more"),
)


@dataclass(frozen=True, eq=False)
class Heat:
    """Run `column * len(up) + row` of the sweep has `across[column]` and `up[row]`."""

    sweep: Sweep
    across: Floats
    up: Floats
    across_symbol: str
    up_symbol: str
    limits: Floats | None
    """For each row, the η at which the saddle stops attracting."""

    def errors(self) -> Floats:
        """Each run's largest late error, by column and row; NaN until it is done."""
        errors = np.full(len(self.sweep.runs), np.nan)
        done = self.sweep.finished()
        errors[done] = [self.sweep.outcomes[index].late_error for index in done]
        return errors.reshape(len(self.across), len(self.up))

    def place(self, column: int, row: int) -> str:
        up = f"  {self.up_symbol} {number(self.up[row], 3)}" if self.up_symbol else ""
        return f"{self.across_symbol} {number(self.across[column], 3)}{up}"


class HeatMap(Control):
    DEFAULT_CSS = "HeatMap { height: 100%; }"

    def __init__(self, open_run: Callable[[int], None]) -> None:
        super().__init__(id="sweep")
        self.heat: Heat | None = None
        self._open_run, self._excuse = open_run, ""
        self._column = self._row = 0

    def set_heat(self, heat: Heat | None, excuse: str = "Finding the saddles…") -> None:
        """`excuse` is shown while there is none."""
        self.heat, self._excuse = heat, excuse
        if heat is not None:
            self._column, self._row = len(heat.across) // 3, len(heat.up) * 2 // 3
        self.redraw()

    def hints(self) -> tuple[tuple[str, str], ...]:
        return ("←↑↓→", "pick a cell"), ("enter", "open its run"), ("p", "params"), ("E", "export")

    def press(self, key: str, text: str) -> bool:
        moves = {"left": (-1, 0), "right": (1, 0), "up": (0, 1), "down": (0, -1)}
        if self.heat is None or key not in (*moves, "enter"):
            return False
        if key == "enter":
            self._open_run(self._column * len(self.heat.up) + self._row)
        else:
            self._select(self._column + moves[key][0], self._row + moves[key][1])
        return True

    def draw(self, canvas: Canvas) -> None:
        heat = self.heat
        if heat is None:
            canvas.framed("Sweep").write_lines(
                [[(x, MUTED)] for x in wrap(self._excuse, max(canvas.width, 1))], 1
            )
            return
        done = heat.sweep.done
        state = "" if done.all() else f"{done.sum()} of {len(done)} runs"
        steps, errors = heat.sweep.steps, heat.errors()
        config = heat.sweep.jobs[0].config
        run = config.method.name + ", averaged" * (config.iterate == "average")
        title = f"Worst error in steps {math.ceil(LATE * steps)}–{steps} of {run}"
        body = canvas.framed(title, state)
        keys: list[Line] = [[(glyph, style), f" {text}"] for _, glyph, style, text in _SHADES]
        if heat.limits is not None:
            keys.append([("┃", STRONG), " predicted edge"])
            keys.append([("all with η_λ = η and τ_λ = τ", MUTED)])
        below = flowed(keys, body.width)
        below += [*self._readout(heat, errors), []][:2]
        body.write_lines(below, body.height - len(below))
        self._draw_cells(body.part(0, 0, None, body.height - len(below)), heat, errors)

    def _draw_cells(self, canvas: Canvas, heat: Heat, errors: Floats) -> None:
        columns = window(self._column, len(heat.across), canvas.width - _MARGIN)
        rows = window(self._row, len(heat.up), canvas.height - 1)
        if not columns or not rows:
            return
        width, height = (canvas.width - _MARGIN) // len(columns), (canvas.height - 1) // len(rows)
        area = canvas.part(_MARGIN, 0, width * len(columns), height * len(rows))
        done = ~np.isnan(errors)
        for y in range(area.height):
            row = rows[-1 - y // height]
            if y % height == height // 2 and heat.up_symbol:
                canvas.write(0, y, number(heat.up[row], 2).rjust(_MARGIN - 1), MUTED)
            for x, column in enumerate(columns):
                shade = next(
                    (each for each in _SHADES if errors[column, row] < each[0]), _SHADES[-1]
                )
                glyph, style = shade[1:3] if done[column, row] else ("·", MUTED)
                text = glyph * width if done[column, row] and glyph != "×" else glyph.center(width)
                if (column, row) == (self._column, self._row):
                    text, style = "◆".center(width), SELECTED
                area.write(x * width, y, text, style)
            if heat.limits is not None:
                place = np.interp(
                    np.log(max(heat.limits[row], 1e-300)),
                    np.log(heat.across),
                    range(len(heat.across)),
                    -9,
                    1e9,
                )
                area.put(int((place - columns.start + 0.5) * width), y, "┃", STRONG)
        canvas.write(
            0,
            area.height,
            f"{heat.up_symbol and heat.up_symbol + '↑'} {heat.across_symbol}→",
            PLAIN,
        )
        for x in range(0, len(columns), -(-8 // width)):
            label = number(heat.across[columns[x]], 2)
            if x * width + len(label) <= area.width:
                canvas.write(_MARGIN + x * width, area.height, label, MUTED)
        self.clickable(
            area, lambda x, y: self._clicked(columns[x // width], rows[-1 - y // height])
        )

    def _readout(self, heat: Heat, errors: Floats) -> list[Line]:
        error = errors[self._column, self._row]
        outcome = "not run yet" if math.isnan(error) else _percent(error)
        if not math.isnan(error):
            outcome = heat.sweep.failure_of(self._column * len(heat.up) + self._row) or outcome
        parts: list[Line] = [[("◆ " + heat.place(self._column, self._row), STRONG), "  " + outcome]]
        if np.isfinite(errors).any():
            column, row = divmod(int(np.nanargmin(errors)), len(heat.up))
            parts.append(
                [(f"best: {heat.place(column, row)}  {_percent(errors[column, row])}", MUTED)]
            )
        return parts

    def _select(self, column: int, row: int) -> None:
        assert self.heat is not None
        self._column = max(0, min(column, len(self.heat.across) - 1))
        self._row = max(0, min(row, len(self.heat.up) - 1))
        self.redraw()

    def _clicked(self, column: int, row: int) -> None:
        if (column, row) == (self._column, self._row):
            self.press("enter", "")
        else:
            self._select(column, row)


def _percent(error: float) -> str:
    return f"error {number(100 * error, 3)}%" if math.isfinite(error) else "blew up"
