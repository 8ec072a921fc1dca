"""Draws a bar chart, and scores on a number line."""

import numpy as np
from rich.style import Style

from rlx.export.text import number
from rlx.lab.pictures import Bars, Scores
from rlx.tui.kit.axes import Axis
from rlx.tui.kit.canvas import Canvas, Span
from rlx.tui.kit.styles import ACCENT, MUTED, PLAIN, slot_marker, slot_style

SCORES_ROWS = 6

_EIGHTHS = " ▁▂▃▄▅▆▇█"
_TICK_COLUMNS = 6
_WIDEST_BAR = 12


def draw_bars(canvas: Canvas, bars: Bars) -> None:
    """The title, the bars and their x axis. Bars that share a column show their highest."""
    area = canvas.part(_TICK_COLUMNS + 1, 1, None, canvas.height - 2)
    bar_columns = area.width - len(bars.x_label) - 2
    if area.height < 1 or bar_columns < 1:
        return
    bars_per_column = -(-len(bars.heights) // bar_columns)
    heights = np.maximum.reduceat(bars.heights, range(0, len(bars.heights), bars_per_column))
    pitch = min(_WIDEST_BAR, bar_columns // len(heights))
    name, level = bars.level or ("", 0.0)
    top = Axis.around(
        np.array([0, max(heights.max(), bars.top, 1.1 * level) or 1]), False, None
    ).high

    key: list[Span] = [(f"↑ {bars.title}", MUTED)]
    if bars.level:
        row = area.height - 1 - int(area.height * level / top)
        area.write(0, row, "╌" * pitch * len(heights), MUTED)
        key.append((f"   ╌╌ {name}: {number(level, 3)}", MUTED))
    canvas.write(0, 0, key)
    for row in range(area.height):
        tick = f"{number(top)} ┤" if row == 0 else "│"
        canvas.write(0, row + 1, tick.rjust(_TICK_COLUMNS + 1), MUTED)
    marked = None if bars.marked is None else bars.marked // bars_per_column
    for index, height in enumerate(heights.tolist()):
        style = slot_style(1) if index == marked else slot_style(0)
        _fill(area.part(index * pitch, 0, max(1, pitch - 1)), height / top, style)

    ruler = canvas.part(0, canvas.height - 1)
    axis = "0 └".rjust(_TICK_COLUMNS + 1) + "─" * pitch * len(heights)
    ruler.write(0, 0, f"{axis} {bars.x_label}", MUTED)
    label_width = len(str(len(bars.heights))) + 2
    round_steps = (digit * 10**power for power in range(5) for digit in (1, 2, 5))
    step = next(each for each in round_steps if each * pitch >= label_width * bars_per_column)
    for index in range(
        0, len(bars.heights) - (step * pitch // bars_per_column < label_width), step
    ):
        x = _TICK_COLUMNS + 1 + index // bars_per_column * pitch + max(0, pitch - 2) // 2
        if x + len(str(index)) <= len(axis):
            ruler.write(x, 0, str(index), ACCENT if index == bars.marked else MUTED)


def _fill(canvas: Canvas, share: float, style: Style) -> None:
    """Fill this fraction of the canvas from below. Any positive fraction is visible."""
    eighths = max(round(8 * canvas.height * share), share > 0)
    for row in range(canvas.height):
        if (filled := min(8, eighths - 8 * row)) > 0:
            canvas.write(0, canvas.height - 1 - row, _EIGHTHS[filled] * canvas.width, style)


def draw_scores(canvas: Canvas, scores: Scores) -> None:
    """Draw a number line, with states whose best action is 1 above it and the others below."""
    canvas.write(0, 0, scores.title, MUTED)
    area = canvas.part(0, 1)
    middle, reach = (area.width - 1) // 2, float(np.abs(scores.scores).max()) or 1.0
    area.write(0, 1, "─" * (2 * middle + 1), MUTED)
    area.write(0, 1, f"{number(-reach, 2)} ", MUTED)
    area.part(0, 0, 2 * middle + 1).write_right(1, f" {number(reach, 2)}", MUTED)
    for y, glyph in enumerate("│0│"):
        area.put(middle, y, glyph, PLAIN)
    places = np.round(scores.scores / reach, 9) * middle
    # Rounded away from zero, so that only a score of zero lands on it.
    columns = middle + (np.sign(places) * np.ceil(np.abs(places))).astype(int)
    key: list[Span] = []
    for action, y in ((0, 2), (1, 0)):
        own = columns[scores.positive == action]
        key += [
            (slot_marker(action), slot_style(action)),
            (f" action {action} best ({len(own):,})   ", MUTED),
        ]
        for column in np.unique(own).tolist():
            area.put(column, y, slot_marker(action), slot_style(action))
    area.write(0, 4, key)
    if scores.margin is not None:
        half = int(np.abs(columns - middle).min())
        label = f" margin {number(scores.margin, 2)} ".center(2 * half - 1, "─")
        area.write(middle - half, 3, f"└{label}┘", ACCENT)
