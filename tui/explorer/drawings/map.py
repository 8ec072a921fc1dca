"""A map: each cell has its tile, the mark of its likeliest action and a bar for its shade."""

import numpy as np
from rich.style import Style

from rlx.drawing.cross_section import CrossSection
from rlx.drawing.picture import PolicyPicture, StateSummary
from rlx.drawing.policy import CERTAIN
from rlx.drawing.shading import NONE
from rlx.solvers.support.arrays import Ints
from rlx.tui.explorer.drawings.parts import (
    SHADE,
    about_selection,
    bar,
    mark_style,
    shade_key,
)
from rlx.tui.explorer.drawings.ticks import draw_ticks
from rlx.tui.explorer.drawings.viewport import DOWN, LEFT, RIGHT, UP, StateBox, Viewport
from rlx.tui.kit.canvas import Canvas, Line, flowed, line_width, spans, wrapped
from rlx.tui.kit.styles import BAD, GOOD, MUTED, PLAIN, SELECTED, STRONG

_LEGEND_WIDTH, _LEAST_LEGEND = 24, 12
_LONGEST_TICK = 8
_MOST_PADDING = 2
_TILE_STYLES = {"hole": BAD, "cliff": BAD, "hazard": BAD, "goal": GOOD} | {
    colour: Style(color=colour) for colour in ("red", "green", "yellow", "blue")
}


def draw_map(canvas: Canvas, picture: PolicyPicture, viewport: Viewport) -> None:
    section = CrossSection(picture)
    across, up = section.axes
    if viewport.overview is None:
        viewport.overview = not picture.is_upright
    ticked = not (section.legend and picture.is_upright)
    height = canvas.height - ticked
    rows = viewport.spanned(section.here[up], len(section.labels[up]), height, DOWN + UP)[::-1]
    names = [section.labels[up][row] for row in rows] * ticked
    gutter = min(_LONGEST_TICK, max(map(line_width, names), default=0)) + ticked

    least = bool(section.legend) + picture.marks.width + 1 + section.has_walls
    count, room = len(section.labels[across]), canvas.width - gutter - _LEAST_LEGEND - 1
    if count * least > room:
        room = max(room + _LEAST_LEGEND - _LEGEND_WIDTH, 2 * room // 3)
    columns = viewport.spanned(section.here[across], count, room // least, LEFT + RIGHT)
    if not len(rows) or not len(columns):
        return
    spare = canvas.width - gutter - _LEGEND_WIDTH - 1
    width = max(least, min(spare // len(columns), least + _MOST_PADDING))
    pitch = 2 if 2 * len(rows) - 1 <= height and width >= 4 else 1

    states, steps = section.cells(columns, rows[:, None])
    summary = picture.summary(states, steps)
    area = canvas.part(gutter, 0, width * len(columns), pitch * (len(rows) - 1) + 1)
    _draw_cells(area, picture, section, states, steps, summary, viewport)
    for y, name in enumerate(names):
        canvas.part(0, y * pitch, gutter - 1).write_right(0, name, MUTED)
    if ticked:
        marks_end = bool(section.legend) + picture.marks.width
        ticks = canvas.part(gutter, area.height, area.width + 1)
        draw_ticks(ticks, section.labels[across], columns, width, marks_end)
    side = canvas.part(gutter + area.width + 1, 0, 2 * _LEGEND_WIDTH)
    side.write_lines(_legend(picture, section, states, summary, side))


def _draw_cells(
    area: Canvas,
    picture: PolicyPicture,
    section: CrossSection,
    states: Ints,
    steps: Ints,
    summary: StateSummary,
    viewport: Viewport,
) -> None:
    width, pitch = area.width // states.shape[1], 1 + (area.height > states.shape[0])
    first, mark_width = int(bool(section.legend)), picture.marks.width
    bars = 1 + (width - first - mark_width - section.has_walls > 2)
    marks = {action: picture.marks.mark(action) for action in np.unique(summary.actions).tolist()}
    marks = {action: " " * (mark_width - line_width(it)) + it for action, it in marks.items()}
    rows, columns = present = np.nonzero(states >= 0)
    known: tuple[np.ndarray, ...] = (states, steps, *summary[:2], summary.levels)
    known += section.tiles(states), section.is_bare(states), section.walls(states)
    by_cell = (columns * width, rows * pitch, *(each[present] for each in known))
    for x, y, state, step, action, chance, level, tile, bare, wall in zip(
        *(each.tolist() for each in by_cell), strict=True
    ):
        style = mark_style(picture, action, chance)
        selected = state == picture.state and step == picture.step
        mark = marks[action]
        if bare:
            mark, style = tile, _tile_style(section, tile) + STRONG
        elif tile:
            area.part(x, y, 1).write(0, 0, tile, _tile_style(section, tile))
        area.write(x + first, y, [(mark, SELECTED if selected else style)])
        for offset in range(first + mark_width, first + mark_width + bars):
            area.put(x + offset, y, bar(level), SHADE if picture.is_upright else style)
        if picture.shading.name == NONE and action >= 0 and chance < CERTAIN and not bare:
            area.put(x + first + mark_width, y, "*", style)
        for below in range(pitch * wall):
            if not below or section.walls(states[y // pitch + 1 :, x // width])[:1].any():
                area.put(x + width - 1, y + below, "│")
        own_step = step if section.shows_steps else None
        viewport.boxes.append(StateBox(area.left + x, area.top + y, width, pitch, state, own_step))


def _tile_style(section: CrossSection, tile: str) -> Style:
    return _TILE_STYLES.get(section.legend[tile], PLAIN)


def _legend(
    picture: PolicyPicture, section: CrossSection, states: Ints, summary: StateSummary, side: Canvas
) -> list[Line]:
    """The selected state, and then the keys. Where rows are few, the keys come before details."""
    name, *choices, amount = about_selection(picture, side.width)
    held: list[Line] = [
        [(f"{section.names[it]} ", MUTED), section.value(it)] for it in section.held
    ]
    axes: list[Line] = [
        [(f"{section.names[axis]} ", MUTED), section.value(axis), (f" {way}", MUTED)]
        for axis, way in zip(section.axes, ("across", "up"), strict=True)
    ]
    if section.legend and picture.is_upright:
        axes = [line[:2] for line in reversed(axes)]
    tiles: list[Line] = [
        [(tile, _tile_style(section, tile)), (f" {meaning}", MUTED)]
        for tile, meaning in section.legend.items()
    ]
    used = np.unique(summary.actions[(states >= 0) & ~section.is_bare(states)])
    marks: list[Line] = [
        [(picture.marks.mark(action), mark_style(picture, action, 0.9)), (f" {meaning}", MUTED)]
        for action in used[::-1].tolist()
        if (meaning := picture.marks.name(action)) != picture.marks.mark(action)
    ]
    mixes = picture.shading.name == NONE and summary.mixed.any()
    key: list[Line] = [["*", (" also others", MUTED)] if mixes else shade_key(picture, summary)]
    if line_width(key[0]) > side.width:
        key = wrapped("".join(text for text, _ in spans(key[0])), side.width, MUTED)
    keys = tiles + marks if section.legend else axes + marks
    roomy: list[list[Line]] = [[name], choices, [amount], axes + held, [""], key, tiles, marks]
    tight: list[list[Line]] = [[name, choices[0]], held, key, keys]
    for groups in (roomy, tight):
        lines = [line for group in groups for line in flowed(group, side.width)]
        if len(lines) <= side.height:
            break
    return lines
