"""Draws a map of the states on two axes, with its key beside it. Cells grow to fill the canvas."""

import math

import numpy as np

from rlx.drawing.cross_section import CrossSection
from rlx.drawing.picture import PolicyPicture, StateSummary
from rlx.drawing.shading import NONE
from rlx.solvers.support.arrays import Ints
from rlx.tui.explorer.drawings.map_cells import CellPainter, MapCell, tile_style
from rlx.tui.explorer.drawings.parts import about_selection, mark_style, scale_key, shade_key
from rlx.tui.explorer.drawings.ticks import draw_ticks
from rlx.tui.explorer.drawings.viewport import DOWN, LEFT, RIGHT, UP, StateBox, Viewport
from rlx.tui.kit.canvas import Canvas, Line, flowed, line_width, wrapped
from rlx.tui.kit.styles import MUTED, STRONG

_KEY_WIDTH, _NARROWEST_KEY, _KEY_GAP = 22, 12, 2
"""The key beside the map gives up some of its width if the whole map then fits."""
_LONGEST_TICK = 8
_TALLEST_CELL, _WIDEST_FLAT_CELL = 9, 11
"""A cell of one row needs this width for a tile, a mark, a bar and a number."""
_CELL_SHAPE = 2.6
"""A cell is at most this many times as wide as it is tall, in characters. About 2 is a square."""
_SMALLEST_WITH_GAPS = 5, 3
"""Cells of at least this width, or height, are set apart in that direction."""


def draw_map(canvas: Canvas, picture: PolicyPicture, viewport: Viewport) -> None:
    section = CrossSection(picture)
    across, up = section.axes
    if viewport.overview is None:
        viewport.overview = not picture.has_arrows
    ticked = not (section.legend and picture.has_arrows)
    tall = canvas.height - ticked
    rows = viewport.spanned(section.here[up], len(section.labels[up]), tall, DOWN + UP)[::-1]
    names = [section.labels[up][row] for row in rows] * ticked
    gutter = min(_LONGEST_TICK, max(map(line_width, names), default=0)) + ticked

    least = bool(section.legend) + picture.marks.width + 1 + section.has_walls
    count, room = len(section.labels[across]), canvas.width - gutter - _NARROWEST_KEY - _KEY_GAP
    if count * least > room:
        room = max(room + _NARROWEST_KEY - _KEY_WIDTH, 2 * room // 3)
    columns = viewport.spanned(section.here[across], count, room // least, LEFT + RIGHT)
    if not len(rows) or not len(columns):
        return
    width = max(least, (canvas.width - gutter - _KEY_WIDTH - _KEY_GAP) // len(columns))
    height = max(1, min(_TALLEST_CELL, tall // len(rows), (width + 1) // 2))
    width = max(least, min(width, max(_WIDEST_FLAT_CELL, round(_CELL_SHAPE * height))))

    states, steps = section.cells(columns, rows[:, None])
    summary = picture.summary(states, steps)
    spare = canvas.width - gutter - width * len(columns) - _KEY_GAP - _KEY_WIDTH
    left, top = max(0, spare - _KEY_WIDTH // 2) // 2, (tall - height * len(rows)) // 2
    body = canvas.part(left, top)
    area = body.part(gutter, 0, width * len(columns), height * len(rows))
    painter = CellPainter(
        picture,
        width - (width >= _SMALLEST_WITH_GAPS[0] or section.has_walls),
        height - (height >= _SMALLEST_WITH_GAPS[1]),
        canvas.colours,
        int(bool(section.legend)),
    )
    numbered = _draw_cells(area, painter, section, states, steps, summary, viewport)
    for row, column, tile in section.stateless_tiles(columns, rows, states):
        cell = MapCell(-1, -1, np.nan, np.nan, "", tile, section.legend[tile], True, False)
        painter.draw(area, column * width, row * height, cell, False)
    for y, name in enumerate(names):
        body.part(0, y * height + (painter.height - 1) // 2, gutter - 1).write_right(0, name, MUTED)
    if ticked:
        ticks = body.part(gutter, area.height, area.width + 1)
        draw_ticks(ticks, section.labels[across], columns, width)
    side = canvas.part(left + gutter + area.width + _KEY_GAP, 0, 2 * _KEY_WIDTH)
    if section.legend and height == 1:  # The key's letters could pass for more of the map.
        for y in range(canvas.height):
            canvas.put(left + gutter + area.width, y, "│", MUTED)
    lines = _key(painter, section, states, summary, side, numbered)
    side.write_lines(lines, max(0, min(top, side.height - len(lines))))


def _draw_cells(
    area: Canvas,
    painter: CellPainter,
    section: CrossSection,
    states: Ints,
    steps: Ints,
    summary: StateSummary,
    viewport: Viewport,
) -> bool:
    """Draw every state's cell, and return whether the shade's numbers fitted in the cells."""
    picture = painter.picture
    width, height = area.width // states.shape[1], area.height // states.shape[0]
    rows, columns = present = np.nonzero(states >= 0)
    tile_only = section.is_tile_only(states)
    pays = picture.shading.on_arrival & (summary.amounts != 0)
    levels = np.where(tile_only & ~pays, np.nan, summary.levels)
    amounts = np.where(np.isnan(levels), np.nan, summary.amounts)
    texts = _amount_texts(painter, amounts[present].tolist())
    known: tuple[np.ndarray, ...] = (states, steps, summary.actions, summary.chances, levels)
    known += section.tiles(states), tile_only, section.walls(states)
    by_cell = (columns * width, rows * height, *(each[present] for each in known))
    for text, x, y, state, step, action, chance, level, tile, is_tile_only, wall in zip(
        texts, *(each.tolist() for each in by_cell), strict=True
    ):
        selected = state == picture.state and step == picture.step
        meaning = section.legend.get(tile, "")
        cell = MapCell(state, action, chance, level, text, tile, meaning, is_tile_only, selected)
        painter.draw(area, x, y, cell, height > painter.height)
        for below in range(height * wall):
            area.put(x + width - 1, y + below, "┃", STRONG)
        own_step = step if section.shows_steps else None
        viewport.boxes.append(StateBox(area.left + x, area.top + y, width, height, state, own_step))
    return any(texts)


def _amount_texts(painter: CellPainter, amounts: list[float]) -> list[str]:
    """The shade's number for each cell, or empty texts unless all of them fit."""
    picture, room = painter.picture, painter.room
    if painter.height == 1:
        room -= painter.tile_width + 1
        room -= 0 if picture.policy.is_hidden else picture.marks.width
    if room >= len("0%"):
        texts = ["" if math.isnan(amount) else picture.shading.text(amount) for amount in amounts]
        if 0 < (longest := max(map(len, texts), default=0)) <= room:
            return texts if painter.height > 1 else [f" {text:<{longest}}" for text in texts]
    return [""] * len(amounts)


def _key(
    painter: CellPainter,
    section: CrossSection,
    states: Ints,
    summary: StateSummary,
    side: Canvas,
    numbered: bool,
) -> list[Line]:
    """The lines beside the map: the selected state, then the legend, as fully as fits."""
    picture = painter.picture
    selection = about_selection(picture, side.width)
    held: list[Line] = [
        [(f"{section.names[it]} ", MUTED), section.value(it)] for it in section.held
    ]
    axes: list[Line] = [
        [(f"{section.names[axis]} ", MUTED), section.value(axis), (f" {way}", MUTED)]
        for axis, way in zip(section.axes, ("across", "up"), strict=True)
        if not (section.legend and picture.has_arrows)
    ]
    acting = (states >= 0) & ~section.is_tile_only(states)
    beside_marks = set(section.tiles(states)[acting].tolist())

    def is_spelled_out(tile: str, meaning: str) -> bool:
        if tile in beside_marks:
            return painter.has_labels and len(f"{states.max()} {meaning}") <= painter.room
        return painter.height > 1 and len(meaning) <= painter.room

    tiles: list[Line] = [
        [(tile, tile_style(meaning)), (f" {meaning}", MUTED)]
        for tile, meaning in section.legend.items()
        if not is_spelled_out(tile, meaning)
    ]
    used = np.unique(summary.actions[acting])[::-1].tolist()
    marks = [] if picture.policy.is_hidden else _action_key(painter, used)
    scale = _shade_lines(painter, summary, side.width)
    if picture.shading.name == NONE and summary.mixed.any():
        scale.append(["*", (" also others", MUTED)])
    contents = ["state"] * painter.has_labels + ["action"] * (not picture.policy.is_hidden)
    contents += ["its chance"] * bool(painter.height > 1 and summary.mixed[acting].any())
    contents += [picture.shading.label] * numbered
    reading = wrapped(f"in a cell: {', '.join(contents)}", side.width, MUTED) * (len(contents) > 1)
    roomy: list[list[Line]] = [*([it] for it in selection), axes + held, [""], tiles, marks]
    roomy += [[""], *([it] for it in (*scale, *reading))]
    tight: list[list[Line]] = [selection[:2], held, scale, tiles + axes + marks]
    for groups in (roomy, [*tight, *([it] for it in reading)], tight):
        lines = [line for group in groups for line in flowed(group, side.width)]
        if len(lines) <= side.height:
            break
    return lines


def _action_key(painter: CellPainter, used: list[int]) -> list[Line]:
    picture = painter.picture
    lines: list[Line] = []
    for action in used:
        mark, name = picture.marks.mark(action), picture.marks.name(action)
        style = painter.action_fill(action) or mark_style(picture, action, 1)
        if mark != name:
            lines.append([(mark, style), (f" {name}", MUTED)])
    return lines or [[("marks are actions", MUTED)]]


def _shade_lines(painter: CellPainter, summary: StateSummary, width: int) -> list[Line]:
    """The shade's name and ends, on two lines if one is too short."""
    picture = painter.picture
    colours = painter.colours if painter.is_filled else None
    if line_width(key := shade_key(picture, summary, colours)) <= width:
        return [key] * bool(key)
    ends = scale_key(picture, summary.scale, colours)
    if line_width(ends) > width:
        low, high = (picture.shading.text(end, exact=True) for end in summary.scale[:2])
        ends = [(f"{low} to {high}", MUTED)]
    return [[(picture.shading.label, MUTED)], ends]
