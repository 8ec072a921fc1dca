"""Draws states along a line with the actions above them, so that a threshold shows as a step."""

from dataclasses import dataclass, replace

import numpy as np

from rlx.drawing.cross_section import CrossSection
from rlx.drawing.picture import PolicyPicture
from rlx.drawing.policy import CERTAIN
from rlx.drawing.shading import NONE, amount_text, signal_shades
from rlx.drawing.signals import pattern_of
from rlx.solvers.support.arrays import Floats, Ints
from rlx.tui.explorer.drawings.parts import (
    MANY_COLOURS,
    action_style,
    draw_bar,
    draw_caption,
    mark_style,
    scale_key,
)
from rlx.tui.explorer.drawings.ticks import draw_ticks
from rlx.tui.explorer.drawings.viewport import DOWN, LEFT, RIGHT, UP, StateBox, Viewport
from rlx.tui.kit.canvas import Canvas, Line, line_width
from rlx.tui.kit.styles import MUTED, SELECTED, shade

_WIDEST_COLUMN, _NARROWEST_GUTTER, _WIDEST_GUTTER = 12, 7, 12
"""The gutter is at the left, and holds the names of the rows."""
_TALLEST_ACTION = 5
_LEAST_HEIGHT, _LEAST_HEIGHT_FOR_GAPS = 3, 10
_MOST_AMOUNT_ROWS = 4
"""If the actions are amounts and there are more than this, they are drawn as bars."""
_CHANCES = ((CERTAIN, "█"), (0.5, "▓"), (0.25, "▒"), (1 - CERTAIN, "░"), (0, "·"))
"""Each glyph, after the least chance for which it is drawn."""
_ASCII_CHANCES = dict(zip("█▓▒░·", "#+:,.", strict=True))


def draw_line(canvas: Canvas, picture: PolicyPicture, viewport: Viewport) -> None:
    section = CrossSection(picture)
    (axis,) = section.axes
    if viewport.overview is None:
        viewport.overview = True
    longest = max(_NARROWEST_GUTTER, picture.marks.name_width, line_width(picture.shading.name))
    gutter = min(_WIDEST_GUTTER, longest) + 1
    room = canvas.width - gutter
    places = viewport.spanned(section.here[axis], len(section.labels[axis]), room, LEFT + RIGHT)
    if not len(places) or canvas.height < _LEAST_HEIGHT:
        return
    viewport.notes += [f"{section.names[held]} {section.value(held)}" for held in section.held]
    width = min(_WIDEST_COLUMN, room // len(places))
    states, steps = section.cells(places)
    left = (room - width * len(places)) // 2
    chart = canvas.part(left, 0, None, canvas.height - 2)
    draw = _draw_problem if picture.policy.is_hidden else _draw_policy
    key = draw(_StateColumns(chart, gutter, width, states, steps), picture, viewport)
    draw_caption(canvas, picture, key)

    canvas.part(left, chart.height, gutter - 1).write_right(0, section.names[axis], MUTED)
    foot = canvas.part(left + gutter, chart.height, None, 1)
    draw_ticks(foot, section.labels[axis], places, width)
    for column, (state, step) in enumerate(zip(states.tolist(), steps.tolist(), strict=True)):
        if state >= 0:
            x, own_step = foot.left + column * width, step if section.shows_steps else None
            viewport.boxes.append(StateBox(x, chart.top, width, chart.height + 1, state, own_step))
        if (state, step) == (picture.state, picture.step):
            _point_at(foot, column * width + max(0, width - 3) // 2, section.value(axis))
    viewport.aliases = {UP: LEFT, DOWN: RIGHT}


@dataclass(frozen=True)
class _StateColumns:
    """A canvas with a gutter for names at its left, and then a column for each state."""

    canvas: Canvas
    gutter: int
    width: int
    states: Ints
    steps: Ints

    @property
    def height(self) -> int:
        return self.canvas.height

    def band(self, top: int, height: int) -> "_StateColumns":
        return replace(self, canvas=self.canvas.part(0, top, None, height))

    def column(self, place: int) -> Canvas:
        """One state's column. A wide column leaves out its last cell, as a gap before the next."""
        return self.canvas.part(self.gutter + place * self.width, 0, self.width - (self.width > 2))

    def name(self, y: int, text: str) -> None:
        self.canvas.part(0, y, self.gutter - 1).write_right(0, text, MUTED)

    def scale(self, name: str, low: str, high: str) -> None:
        """Name a chart of bars, and give its ends if it is tall enough."""
        if self.height > 2:
            self.name(0, high)
            self.name(self.height - 1, low)
        self.name((self.height - 1) // 2 if self.height > 2 else self.height - 1, name)


def _draw_policy(chart: _StateColumns, picture: PolicyPicture, viewport: Viewport) -> Line:
    """Draw the actions, and under them the shade. Return the key."""
    shaded = picture.shading.name != NONE and chart.height > 1
    gap = int(shaded and chart.height >= _LEAST_HEIGHT_FOR_GAPS)
    room = chart.height - gap - shaded * max(1, chart.height // 3)
    actions, chances, count = picture.policy.chances_by_action(chart.states, chart.steps, room)
    key: Line = ""
    if picture.marks.numbers is not None and count > min(room, _MOST_AMOUNT_ROWS):
        _draw_amounts(chart.band(0, room), picture)
    else:
        viewport.notes += [f"{room} of {count:,} actions"] * (count > room)
        tall = max(1, min(_TALLEST_ACTION, room // max(1, len(actions))))
        room = tall * len(actions) if shaded else room
        top = room - tall * len(actions)
        for row, (action, own) in enumerate(zip(actions[::-1], chances[::-1], strict=True)):
            _draw_chances(chart.band(top + row * tall, tall - (tall > 2)), picture, action, own)
        mixes = ((chances >= 1 - CERTAIN) & (chances < CERTAIN)).any()
        key = [("█ always  " + "▒ sometimes  " * bool(mixes) + "· never", MUTED)]
    if shaded:
        _draw_shade(chart.band(room + gap, chart.height), picture)
    return key


def _draw_problem(chart: _StateColumns, picture: PolicyPicture, viewport: Viewport) -> Line:
    """Draw a signal and return the key: bars if it is by state, else a row for each action."""
    signal = signal_shades(picture.model)[picture.shading.name]
    viewport.signals_drawn.add(signal)
    if pattern_of(picture.model, signal).is_by_state:
        _draw_shade(chart, picture)
        return [(picture.shading.meaning, MUTED)]
    actions, amounts, count = picture.policy.signal_by_action(
        signal, chart.states, chart.steps, chart.height
    )
    viewport.notes += [f"{len(actions)} of {count:,} actions"] * (count > len(actions))
    scale = picture.shading.scale(amounts)
    tall = max(1, min(_TALLEST_ACTION, chart.height // max(1, len(actions))))
    colours = chart.canvas.colours
    for row, (action, levels) in enumerate(zip(actions, scale.levels(amounts), strict=True)):
        band = chart.band(chart.height - (row + 1) * tall, tall)
        band.name((tall - 1) // 2, picture.marks.fitting(action, chart.gutter - 1))
        for place in np.flatnonzero(np.isfinite(levels)).tolist():
            column = band.column(place)
            if colours < MANY_COLOURS:
                draw_bar(column, max(levels[place], 1 / (8 * tall)))
                continue
            text = amount_text(amounts[row, place])
            for y in range(tall):
                shown = text * (y == (tall - 1) // 2 and len(text) < column.width)
                column.write(0, y, shown.center(column.width), shade(levels[place], colours)[1])
    viewport.key.append(f"{signal} by state (across) and action (up)")
    fills = colours if colours >= MANY_COLOURS else None
    return [(f"{signal} ", MUTED), *scale_key(picture, scale, fills)]


def _draw_shade(band: _StateColumns, picture: PolicyPicture) -> None:
    summary = picture.summary(band.states, band.steps)
    low, high = (picture.shading.text(end) for end in summary.scale[:2])
    band.scale(picture.shading.label, low, high)
    for place, level in enumerate(summary.levels):
        draw_bar(band.column(place), max(level, 1 / (8 * band.height or 1)) if level >= 0 else 0)


def _draw_chances(
    band: _StateColumns, picture: PolicyPicture, action: int, chances: Floats
) -> None:
    """One action's row, which is solid where it is certain and blank where it is unavailable."""
    middle = (band.height - 1) // 2
    band.name(middle, picture.marks.fitting(action, band.gutter - 1))
    for place, chance in enumerate(chances.tolist()):
        glyph = next((it for least, it in _CHANCES if chance >= least), " ")
        column = band.column(place)
        shown = _ASCII_CHANCES.get(glyph, glyph) if column.glyphs == "ascii" else glyph
        if glyph == "·":
            column.put((column.width - 1) // 2, middle, shown, MUTED)
        elif glyph != " ":
            for y in range(band.height):
                column.write(0, y, shown * column.width, action_style(action))


def _draw_amounts(band: _StateColumns, picture: PolicyPicture) -> None:
    """A bar for each state, as high as its likeliest action."""
    summary = picture.summary(band.states, band.steps)
    assert picture.marks.numbers is not None
    decided = summary.actions >= 0
    sizes = picture.marks.numbers[np.maximum(summary.actions, 0)]
    low, high = (sizes[decided].min(), sizes[decided].max()) if decided.any() else (0, 0)
    least = 1 / (8 * band.height)
    levels = least + (1 - least) * (sizes - low) / ((high - low) or 1)
    band.scale("action", amount_text(low), amount_text(high) * bool(high > low))
    for place, action in enumerate(summary.actions.tolist()):
        column, chance = band.column(place), summary.chances[place]
        if action >= 0:
            draw_bar(column, levels[place], action_style(0) + (MUTED if chance <= 0.5 else None))
        elif not np.isnan(chance):
            mark = picture.marks.mark(action)
            column.put(0, band.height - 1, mark, mark_style(picture, action, chance))


def _point_at(foot: Canvas, x: int, text: str) -> None:
    """Put the selected value on the axis, in place of the labels that it would touch."""
    size = line_width(text) + 1
    text, start = (f"▲{text}", x) if x + size <= foot.width else (f"{text}▲", max(0, x + 1 - size))
    for edge, way in ((start - 1, -1), (start + size, 1)):
        while foot.at(edge, 0).strip():
            foot.put(edge, 0, " ")
            edge += way
    foot.write(start, 0, text, SELECTED)
