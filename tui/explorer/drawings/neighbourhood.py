"""The selected state, between the states that may lead to it and those that it may lead to."""

import numpy as np

from rlx.drawing.network import Neighbours, neighbours
from rlx.drawing.picture import PolicyPicture
from rlx.drawing.shading import whole_percent
from rlx.tui.explorer.drawings.parts import draw_caption, one_line_key, one_line_nodes, shade_key
from rlx.tui.explorer.drawings.viewport import DOWN, LEFT, RIGHT, UP, Viewport
from rlx.tui.kit.canvas import Canvas, Line, line_width
from rlx.tui.kit.scrolling import window
from rlx.tui.kit.styles import MUTED, PLAIN

_ARC_WIDTH = 9
"""The width in cells of an arrow with its chance written on it."""
_LEAST_HEIGHT_FOR_HEADINGS = 8


def draw_neighbourhood(canvas: Canvas, picture: PolicyPicture, viewport: Viewport) -> None:
    before, after = neighbours(picture.policy, picture.state, picture.step)
    headed = canvas.height >= _LEAST_HEIGHT_FOR_HEADINGS
    room = max(2, canvas.height - 1 - headed)
    column = viewport.column if picture.state in viewport.column else (picture.state,)
    at = column.index(picture.state)
    _set_arrow_targets(picture, viewport, column, before, after)
    shown = window(at, len(column), room)
    sides = [each.states[: room - (each.total > room)].tolist() for each in (before, after)]
    states = [*sides[0], *column[shown.start : shown.stop], *sides[1]]
    summary = picture.summary(np.array(states))
    body = draw_caption(canvas, picture, shade_key(picture, summary))
    most = (canvas.width - 2 * _ARC_WIDTH) // 3
    lines = one_line_nodes(picture, states, summary, most)
    viewport.key += one_line_key(picture, states, summary, most)
    longest, drawn = max(map(line_width, lines)), dict(zip(states, lines, strict=True))
    viewport.notes.append("neighbours only")

    def put(x: int, y: int, state: int) -> None:
        part = body.part(x, y, line_width(drawn[state]), 1)
        part.write(0, 0, drawn[state])
        viewport.offer(part, state)

    height = max(len(shown), min(before.total, room), min(after.total, room))
    middle = at - shown.start if len(column) > 1 else (height - 1) // 2
    x = longest + _ARC_WIDTH
    body = body.part(max(0, body.width - 2 * x - longest) // 2, max(0, room - height) // 2)
    if headed:
        body.write(0, 0, "comes from", MUTED)
        body.write(min(2 * x, body.width - len("leads to")), 0, "leads to", MUTED)
        body = body.part(0, 1)
    hidden = picture.policy.is_hidden
    viewport.key += ["%: the chance of that move"] * (not hidden)
    for y, state in enumerate(column[shown.start : shown.stop], middle - at + shown.start):
        put(x, y, state)
    for side, listed, outward in zip((before, after), sides, (False, True), strict=True):
        rows = len(listed) + (side.total > len(listed))
        top = max(0, min(middle - (rows - 1) // 2, height - rows))
        arcs = body.part(x + longest if outward else longest, top, _ARC_WIDTH)
        for y, (state, chance) in enumerate(zip(listed, side.chances, strict=False)):
            put(2 * x if outward else longest - line_width(drawn[state]), top + y, state)
            arcs.write(0, y, _arc(None if hidden else chance, y, rows, middle - top, outward))
        if rows > len(listed):
            arcs.put(1 if outward else _ARC_WIDTH - 3, rows - 1, "└" if outward else "┘", MUTED)
            rest = f"{side.total - len(listed):,} more"
            start = 2 * x - _ARC_WIDTH + 3 if outward else max(0, x - 4 - len(rest))
            body.write(start, top + rows - 1, rest, MUTED)
    end = x + line_width(drawn[picture.state])
    body.write(end, middle, "─" * (x + longest - end), MUTED)


def _set_arrow_targets(
    picture: PolicyPicture,
    viewport: Viewport,
    column: tuple[int, ...],
    before: Neighbours,
    after: Neighbours,
) -> None:
    """Make ← and → select the likeliest neighbour, and ↑ and ↓ then go through the others."""
    for direction, side in ((LEFT, before), (RIGHT, after)):
        viewport.arrow_targets[direction] = tuple(
            side.states[side.states != picture.state].tolist()
        )
    if len(column) > 1:
        at = column.index(picture.state)
        viewport.arrow_targets |= {UP: column[max(0, at - 1) : at], DOWN: column[at + 1 : at + 2]}
    else:
        viewport.follow_order(picture, UP, DOWN)


def _arc(chance: float | None, row: int, rows: int, trunk: int, outward: bool) -> Line:
    """One branch of the fork whose trunk is in the selected state's row."""
    place = 3 if rows == 1 else 0 if row == 0 else 2 if row == rows - 1 else 1
    joint = ("┬┼┴─" if row == trunk else "┌├└─" if outward else "┐┤┘─")[place]
    text = "" if chance is None else whole_percent(chance), PLAIN if chance else MUTED
    line = "─" * (_ARC_WIDTH - 4 - len(text[0]))
    if outward:
        return [(("─" if row == trunk else " ") + joint + line, MUTED), text, ("▸ ", MUTED)]
    return [(f" {line}", MUTED), text, (joint + ("▸ " if row == trunk else "  "), MUTED)]
