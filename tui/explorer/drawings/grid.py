"""A gridworld: each cell shows its likeliest move, its time and whether it is a hazard."""

from itertools import product

from rlx.tui.explorer.drawings.scene import Scene, bar
from rlx.tui.kit.canvas import Canvas
from rlx.tui.kit.scrolling import window
from rlx.tui.kit.styles import BAD, MUTED, PLAIN, SELECTED, slot_style

_ARROWS = "↑→↓←•"
_CELL_WIDTH, _LEGEND_WIDTH = 5, 19


def draw_grid(canvas: Canvas, scene: Scene) -> None:
    model = scene.model
    assert model.layout is not None
    size = model.layout.width
    row, column = divmod(scene.selected, size)
    rows = window(row, size, canvas.height)
    columns = window(column, size, (canvas.width - _LEGEND_WIDTH) // _CELL_WIDTH)
    pitch = 2 if 2 * len(rows) - 1 <= canvas.height else 1
    cells = {r * size + c: (c - columns.start, r - rows.start) for r, c in product(rows, columns)}
    longest = max(map(scene.time, cells), default=0.0)
    for state, (x, y) in cells.items():
        chances = scene.chances(state)
        decided = chances.max() > 1.01 / len(chances)
        style = SELECTED if state == scene.selected else PLAIN if chances.max() > 0.5 else MUTED
        hazard = model.signals["hazard"][model.dynamics.pairs[state].start] > 0
        cell = canvas.part(x * _CELL_WIDTH, y * pitch, _CELL_WIDTH, 1)
        cell.put(0, 0, "×" if hazard else " ", BAD)
        cell.put(1, 0, _ARROWS[int(chances.argmax())] if decided else "·", style)
        cell.write(2, 0, bar(scene.time(state), longest) * 2, slot_style(0))
        scene.offer(cell, state)
    canvas.part(len(columns) * _CELL_WIDTH + 1, 0).write_lines(
        [
            ["→", (" likeliest move", MUTED)],
            ["•", (" stays put", MUTED)],
            [("▅", slot_style(0)), (" time spent", MUTED)],
            [("×", BAD), (" hazard", MUTED)],
            [(f"row {row}, column {column}", MUTED)],
        ]
    )
