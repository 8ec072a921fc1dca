"""The pieces that all drawings are made of. None needs colour to be read."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from rich.style import Style

from rlx.drawing.cross_section import CrossSection
from rlx.drawing.picture import PolicyPicture, StateSummary
from rlx.drawing.policy import ABSENT, CERTAIN, TERMINAL
from rlx.drawing.shading import NONE, ShadeScale
from rlx.tui.kit.canvas import Canvas, Line, Span, line_width, shortened, spans
from rlx.tui.kit.styles import MUTED, PLAIN, SELECTED, STRONG, shade_legend, slot_style

SHADE = slot_style(0)
MANY_COLOURS = 256
"""With this many colours a shade fills its cell, and with fewer it is a bar."""
_BARS = " ▁▂▃▄▅▆▇█"
_NEXT_TO_NOTHING = 0.02
"""A bar lower than this fraction of an eighth of a cell is left blank."""
_MOST_CHOICES = 8
"""The most actions that are listed for one state."""


def bar(level: float) -> str:
    """One cell of a vertical bar, for a level from 0 to 1."""
    return _BARS[math.ceil(8 * min(level, 1.0) - _NEXT_TO_NOTHING)] if level > 0 else " "


def draw_bar(canvas: Canvas, level: float, style: Style = SHADE) -> None:
    """A bar that fills the canvas at the level 1."""
    for row in range(canvas.height):
        if (glyph := bar(level * canvas.height - row)) != " ":
            canvas.write(0, canvas.height - 1 - row, glyph * canvas.width, style)


def write_centred(canvas: Canvas, y: int, line: Line, style: Style | None = None) -> None:
    canvas.write(max(0, (canvas.width - line_width(line)) // 2), y, line, style)


def mark_style(picture: PolicyPicture, action: int, chance: float) -> Style:
    """Bold for a certain action, and dim for one that is taken at most half of the time."""
    certainty = 0 if action < 0 or chance <= 0.5 else 1 if chance < CERTAIN else 2
    return _mark_style(-1 if picture.has_arrows else action, certainty)


@cache
def _mark_style(action: int, certainty: int) -> Style:
    return (MUTED, PLAIN, STRONG)[certainty] + (action_style(action) if action >= 0 else PLAIN)


def action_style(action: int) -> Style:
    """An action's colour: never the shade's, nor yellow, which is unreadable on white."""
    return slot_style(1 + action % 4)


def label(picture: PolicyPicture, state: int, width: int) -> Span:
    return shortened(picture.label(state), width), SELECTED if state == picture.state else STRONG


def choices(picture: PolicyPicture, state: int, width: int) -> list[Line]:
    """A state's likely actions, each within `width`, with their chances unless one is certain."""
    (likeliest,), _ = picture.policy.likeliest(np.array([state]), picture.step)
    if likeliest in (TERMINAL, ABSENT):
        return [[(picture.marks.name(likeliest), MUTED)]]
    actions, chances = picture.policy.ranked_actions(state, picture.step)
    count = 1 if chances[0] >= CERTAIN else max(1, np.sum(chances[:_MOST_CHOICES] >= 1 - CERTAIN))
    names = [shortened(picture.marks.phrase(it), width - len(" 100%")) for it in actions[:count]]
    if picture.policy.is_hidden:
        return list(names)
    return list(map(picture.marks.with_chance, names, actions, chances))


def about_selection(picture: PolicyPicture, width: int) -> list[Line]:
    """The selected state's label, each of its likely actions, and last its shade."""
    is_off_map = bool(picture.arrangement.axes) and not CrossSection(picture).holds_selection
    name = label(picture, picture.state, width - len("state "))
    amount = picture.amount(picture.state)
    shade: Line = [(f"{picture.shading.name} ", MUTED), picture.amount_text(picture.state)]
    return [
        [("state ", MUTED), name, (" off the map" * is_off_map, MUTED)],
        *([] if picture.policy.is_hidden else choices(picture, picture.state, width)),
        *([] if math.isnan(amount) else [shade]),
    ]


def shade_key(picture: PolicyPicture, summary: StateSummary, colours: int | None = None) -> Line:
    """What the shade is, and its ends. Give `colours` if it fills cells, and none for bars."""
    if picture.shading.name == NONE:
        return ""
    return [(f"{picture.shading.label} ", MUTED), *scale_key(picture, summary.scale, colours)]


def scale_key(picture: PolicyPicture, scale: ShadeScale, colours: int | None) -> list[Span]:
    """The ends of a scale, with its colours or its bars between them."""
    low, high = (picture.shading.text(end, exact=True) for end in (scale.low, scale.high))
    if low == high:
        return [(f"{low} throughout", MUTED)]
    if colours is not None:
        return [*spans(shade_legend(low, high, colours))]
    return [(f"{low} ", MUTED), ("▁▃▅█", SHADE), (f" {high}", MUTED)]


def draw_caption(canvas: Canvas, picture: PolicyPicture, key: Line) -> Canvas:
    """Describe the selected state in the last row, with the key at its right if there is room, and
    return the other rows."""
    row = canvas.part(0, canvas.height - 1)
    room = row.width - line_width(key) - 2
    x = -2
    for place, item in enumerate(about_selection(picture, 2 * row.width // 5)):
        if place < 2 or x + 2 + line_width(item) <= room:
            x = row.write(x + 2, 0, item)
    if x <= room:
        row.write_right(0, key)
    return canvas.part(0, 0, None, canvas.height - 1)


def one_line_nodes(
    picture: PolicyPicture, states: Sequence[int], summary: StateSummary, most: int
) -> list[Line]:
    """States of a graph, each with its shade, its label and its likeliest action.

    To keep within `most` cells, actions shrink to their marks, and then labels are cut.
    """
    marks, hidden = picture.marks, picture.policy.is_hidden
    longest, named = _longest_label(picture, states, most), _names_fit(picture, states, most)
    room = most - 2 if hidden else longest if named else max(2, most - marks.width - len("▅ : "))
    name_of = marks.phrase if _names_fit(picture, states, most - len("action ")) else marks.name
    lines: list[Line] = []
    for state, action, chance, level in zip(
        states, summary.actions.tolist(), summary.chances, summary.levels, strict=True
    ):
        choice = name_of(action) if named and action >= 0 else marks.mark(action)
        doing: list[Span] = [(": ", MUTED), (choice, mark_style(picture, action, chance))]
        lines.append([(bar(level), SHADE), " ", label(picture, state, room), *doing * (not hidden)])
    return lines


def one_line_key(
    picture: PolicyPicture, states: Sequence[int], summary: StateSummary, most: int
) -> list[str]:
    """How to read `one_line_nodes`."""
    if picture.policy.is_hidden:
        return []
    marks, named = picture.marks, _names_fit(picture, states, most)
    used = (it for it in np.unique(summary.actions).tolist() if it < 0 or not named)
    meanings = [marks.explained(it) for it in used if marks.mark(it) != marks.name(it)]
    return [", ".join(meanings)] * bool(meanings) + ["state: its action"]


def _longest_label(picture: PolicyPicture, states: Sequence[int], most: int) -> int:
    return max(line_width(picture.label(state)[:most]) for state in states)


def _names_fit(picture: PolicyPicture, states: Sequence[int], most: int) -> bool:
    return _longest_label(picture, states, most) + picture.marks.name_width + len("▅ : ") <= most
