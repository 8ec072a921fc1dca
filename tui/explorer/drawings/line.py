"""States along a line. Above it are the actions, so that a threshold shows as a step."""

import numpy as np

from rlx.drawing.cross_section import CrossSection
from rlx.drawing.picture import PolicyPicture, StateSummary
from rlx.drawing.policy import CERTAIN
from rlx.drawing.shading import NONE
from rlx.export.text import number
from rlx.solvers.support.arrays import Floats, Ints
from rlx.tui.explorer.drawings.parts import draw_bar, draw_caption, mark_style
from rlx.tui.explorer.drawings.ticks import draw_ticks
from rlx.tui.explorer.drawings.viewport import DOWN, LEFT, RIGHT, UP, StateBox, Viewport
from rlx.tui.kit.canvas import Canvas, line_width
from rlx.tui.kit.styles import MUTED, SELECTED, slot_style

_WIDEST_COLUMN, _WIDEST_GUTTER = 4, 12
_TALLEST_SHADE, _TALLEST_AMOUNTS = 8, 16
_LEAST_HEIGHT, _LEAST_HEIGHT_FOR_A_GAP = 3, 11
_CHANCES = ((CERTAIN, "█"), (0.5, "▓"), (0.25, "▒"), (1 - CERTAIN, "░"), (0, "·"))
_ASCII_CHANCES = dict(zip("█▓▒░·", "#+:,.", strict=True))


def draw_line(canvas: Canvas, picture: PolicyPicture, viewport: Viewport) -> None:
    section = CrossSection(picture)
    (axis,) = section.axes
    if viewport.overview is None:
        viewport.overview = True
    gutter = (
        min(_WIDEST_GUTTER, max(picture.marks.name_width, line_width(picture.shading.label))) + 1
    )
    room = canvas.width - gutter
    places = viewport.spanned(section.here[axis], len(section.labels[axis]), room, LEFT + RIGHT)
    if not len(places) or canvas.height < _LEAST_HEIGHT:
        return
    viewport.notes += [f"{section.names[held]} {section.value(held)}" for held in section.held]
    width = min(_WIDEST_COLUMN, room // len(places))
    states, steps = section.cells(places)
    summary = picture.summary(states, steps)
    body = draw_caption(canvas, picture, summary)

    shaded = picture.shading.name != NONE
    rows = max(1, body.height - 1 - shaded * max(1, body.height // 4))
    actions, chances, count = picture.policy.chances_by_action(states, steps, rows)
    if picture.marks.numbers is not None and count > rows:
        rows = min(rows, _TALLEST_AMOUNTS)
        _draw_amounts(body.part(0, 0, None, rows), picture, summary, gutter, width)
    else:
        viewport.notes += [f"{rows} of {count:,} actions"] * (count > rows)
        rows = len(actions)
        _draw_chances(body, picture, actions[::-1], chances[::-1], gutter, width)
    rows += shaded and body.height > _LEAST_HEIGHT_FOR_A_GAP
    shades = body.part(0, rows, None, min(shaded * _TALLEST_SHADE, body.height - 1 - rows))
    shades.part(0, max(0, shades.height - 1), gutter - 1).write_right(
        0, picture.shading.label, MUTED
    )
    foot = body.part(gutter, rows + shades.height, None, 1)
    draw_ticks(foot, section.labels[axis], places, width, 1)

    for column, (state, step) in enumerate(zip(states.tolist(), steps.tolist(), strict=True)):
        x = gutter + column * width
        draw_bar(shades.part(x, 0, max(1, width - 1)), summary.levels[column])
        if state >= 0:
            own_step = step if section.shows_steps else None
            viewport.boxes.append(
                StateBox(body.left + x, body.top, width, body.height, state, own_step)
            )
        if (state, step) == (picture.state, picture.step):
            _point_at(foot, x - gutter, section.value(axis))
    viewport.aliases = {UP: LEFT, DOWN: RIGHT}


def _draw_chances(
    canvas: Canvas, picture: PolicyPicture, actions: Ints, chances: Floats, gutter: int, width: int
) -> None:
    """A row for each action, which is solid where it is certain and blank where unavailable."""
    for y, (action, row) in enumerate(zip(actions.tolist(), chances.tolist(), strict=True)):
        canvas.part(0, y, gutter - 1).write_right(0, picture.marks.name(action))
        for column, chance in enumerate(row):
            glyph = next((glyph for least, glyph in _CHANCES if chance >= least), " ")
            style = MUTED if glyph == "·" else slot_style(1 + y % 2)
            cells = max(1, width - 1) if glyph != "·" else 1
            glyph = _ASCII_CHANCES.get(glyph, glyph) if canvas.glyphs == "ascii" else glyph
            canvas.write(gutter + column * width, y, glyph * cells, style)


def _draw_amounts(
    canvas: Canvas, picture: PolicyPicture, summary: StateSummary, gutter: int, width: int
) -> None:
    """A bar for each state, as high as its likeliest action."""
    assert picture.marks.numbers is not None
    decided = summary.actions >= 0
    sizes = picture.marks.numbers[np.maximum(summary.actions, 0)]
    low, high = (sizes[decided].min(), sizes[decided].max()) if decided.any() else (0, 0)
    least = 1 / (8 * canvas.height)
    levels = least + (1 - least) * (sizes - low) / ((high - low) or 1)
    if decided.any():
        for y, size in ((0, high), (canvas.height - 1, low))[bool(high == low) :]:
            canvas.part(0, y, gutter - 1).write_right(0, number(size, 4))
    for column, action in enumerate(summary.actions.tolist()):
        x, chance = gutter + column * width, summary.chances[column]
        if action >= 0:
            style = slot_style(1) + (MUTED if chance <= 0.5 else None)
            draw_bar(canvas.part(x, 0, max(1, width - 1)), levels[column], style)
        elif not np.isnan(chance):
            mark = picture.marks.mark(action)
            canvas.put(x, canvas.height - 1, mark, mark_style(picture, action, chance))


def _point_at(foot: Canvas, x: int, text: str) -> None:
    """Put the selected value on the axis, in place of the labels that it would touch."""
    size = line_width(text) + 1
    text, start = (f"▲{text}", x) if x + size <= foot.width else (f"{text}▲", max(0, x + 1 - size))
    for edge, way in ((start - 1, -1), (start + size, 1)):
        while foot.at(edge, 0).strip():
            foot.put(edge, 0, " ")
            edge += way
    foot.write(start, 0, text, SELECTED)
