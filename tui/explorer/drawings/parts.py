"""The pieces that all drawings are made of. None needs colour to be read."""

import math
from collections.abc import Sequence
from functools import cache

from rich.style import Style

from rlx.drawing.cross_section import CrossSection
from rlx.drawing.picture import PolicyPicture, StateSummary
from rlx.drawing.policy import CERTAIN
from rlx.drawing.shading import NONE, whole_percent
from rlx.tui.kit.canvas import Canvas, Line, Span, line_width, spans
from rlx.tui.kit.styles import MUTED, PLAIN, SELECTED, STRONG, slot_style

SHADE = slot_style(0)
_BARS = " ▁▂▃▄▅▆▇█"
_MOST_CHOICES = 8


def bar(level: float) -> str:
    """One cell of a vertical bar, for a level from 0 to 1. It is blank only for next to nothing."""
    return _BARS[math.ceil(8 * min(level, 1.0) - 0.02)] if level > 0 else " "


def draw_bar(canvas: Canvas, level: float, style: Style = SHADE) -> None:
    """A bar that fills the canvas at the level 1."""
    for row in range(canvas.height):
        glyph = bar(level * canvas.height - row)
        for column in range(canvas.width * (glyph != " ")):
            canvas.put(column, canvas.height - 1 - row, glyph, style)


def mark_style(picture: PolicyPicture, action: int, chance: float) -> Style:
    """Bold for a certain action, and dim for one that is taken at most half of the time."""
    sureness = 0 if action < 0 or chance <= 0.5 else 1 if chance < CERTAIN else 2
    return _mark_style(-1 if picture.is_upright else action, sureness)


@cache
def _mark_style(action: int, sureness: int) -> Style:
    return (MUTED, PLAIN, STRONG)[sureness] + (slot_style(action) if action >= 0 else PLAIN)


def label(picture: PolicyPicture, state: int, width: int) -> Span:
    return _shortened(picture.label(state), width), SELECTED if state == picture.state else STRONG


def _shortened(text: str, width: int) -> str:
    """A text that is too long loses its middle, since labels often differ only at their ends."""
    if line_width(text[: width + 1]) <= width or width < 1:
        return text
    kept = max(1, (width - 1) * len(text[:width]) // max(1, line_width(text[:width])))
    return f"{text[: kept // 2]}…{text[kept // 2 - kept :]}"


def choices(picture: PolicyPicture, state: int, width: int) -> list[Line]:
    """A state's likely actions with their chances, each within `width`."""
    if picture.model.dynamics.terminal[state]:
        return [[("terminal", MUTED)]]
    actions, chances = picture.policy.ranked_actions(state, picture.step)
    count = min(max(1, int((chances >= 1 - CERTAIN).sum())), _MOST_CHOICES)
    names = (_shortened(picture.marks.name(it), width - len(": 100%")) for it in actions[:count])
    return [[(f"{it}: ", MUTED), whole_percent(p)] for it, p in zip(names, chances, strict=False)]


def about_selection(picture: PolicyPicture, width: int) -> list[Line]:
    """Its label, each of its likely actions, and last its shade."""
    first, *others = choices(picture, picture.state, width)
    is_amount = (
        picture.marks.numbers is not None and not picture.model.dynamics.terminal[picture.state]
    )
    if is_amount and line_width(worded := [("action ", MUTED), *spans(first)]) <= width:
        first = worded
    is_lost = bool(picture.arrangement.axes) and not CrossSection(picture).holds_selection
    name = label(picture, picture.state, width - len("state "))
    amount = picture.shading.text(picture.amount(picture.state), exact=True)
    return [
        [("state ", MUTED), name, (" off the map" * is_lost, MUTED)],
        first,
        *others,
        [(f"{picture.shading.label} ", MUTED), amount],
    ]


def shade_key(picture: PolicyPicture, summary: StateSummary) -> Line:
    if picture.shading.name == NONE:
        return ""
    low, high = (picture.shading.text(end, exact=True) for end in summary.scale[:2])
    span = low if low == high else f"{low} to {high}"
    return [("▅", SHADE), (f" {picture.shading.label} {span}", MUTED)]


def draw_caption(canvas: Canvas, picture: PolicyPicture, summary: StateSummary) -> Canvas:
    """Describe the selected state and the shade in the last row, and return the other rows."""
    row, key = canvas.part(0, canvas.height - 1), shade_key(picture, summary)
    room = row.width - line_width(key) - 2
    x = -2
    for place, item in enumerate(about_selection(picture, 2 * row.width // 5)):
        if place < 2 or x + 2 + line_width(item) <= room:
            x = row.write(x + 2, 0, item)
    if x <= room:
        row.write_right(0, key)
    return canvas.part(0, 0, None, canvas.height - 1)


def nodes(
    picture: PolicyPicture, states: Sequence[int], summary: StateSummary, most: int
) -> list[Line]:
    """States of a graph, each with its shade, its label and its likeliest action.

    To keep within `most` cells, actions shrink to their marks, and then labels are cut.
    """
    marks = picture.marks
    longest = max(line_width(picture.label(state)[:most]) for state in states)
    named = longest + marks.name_width + 2 <= most
    return [
        [
            (bar(level), SHADE),
            label(picture, state, longest if named else max(2, most - marks.width - 2)),
            (":", MUTED),
            (
                marks.name(action) if named and action >= 0 else marks.mark(action),
                mark_style(picture, action, chance),
            ),
        ]
        for state, action, chance, level in zip(
            states, summary.actions.tolist(), summary.chances, summary.levels, strict=True
        )
    ]
