"""A tree, or its part around the selected state, with the rewards and costs under its leaves."""

from itertools import compress

import numpy as np

from rlx.drawing.picture import PolicyPicture
from rlx.drawing.shading import whole_percent
from rlx.tui.explorer.drawings.parts import action_style, write_centred
from rlx.tui.explorer.drawings.rows import (
    draw_rows,
    heading_width,
    rows_height,
    shade_rows,
    signal_rows,
)
from rlx.tui.explorer.drawings.viewport import DOWN, LEFT, RIGHT, UP, Viewport
from rlx.tui.kit.canvas import Canvas
from rlx.tui.kit.scrolling import window
from rlx.tui.kit.styles import MUTED, SELECTED, STRONG

_NARROWEST_LEAF, _TALLEST_LEVEL = 5, 5
"""A leaf needs room for `100%` and a gap."""


def draw_tree(canvas: Canvas, picture: PolicyPicture, viewport: Viewport) -> None:
    assert picture.model.layout is not None
    branching, selected = picture.model.layout.width, np.array([picture.state])
    signals = signal_rows(picture, selected)
    margin = heading_width([*signals, *shade_rows(picture, selected, signals)])
    room = canvas.width - margin + 1  # The last leaf needs no gap after it.
    levels = _levels(picture, branching, room // _NARROWEST_LEAF, canvas.height - 1)
    _note_surroundings(picture, viewport, branching, levels)
    last = np.array(levels[-1])
    width = room // len(last)
    signals = [row for row in signal_rows(picture, last) if set(row.texts) != {"0"}]
    rows = [*signals, *shade_rows(picture, last, signals)][: max(0, canvas.height - len(levels))]
    rows = [row._replace(texts=[_fitted(text, width - 1) for text in row.texts]) for row in rows]
    viewport.signals_drawn.update(row.signal for row in rows)

    forks = len(levels) - 1
    pitch = max(1, min(_TALLEST_LEVEL, (canvas.height - 1 - len(rows)) // max(1, forks)))
    pitch = min(pitch, max(3, canvas.height // (2 * forks + 1)))
    depth = pitch * forks + 1
    below = canvas.height - depth
    body = canvas.part(0, max(0, below - rows_height(rows, below)) // 2)
    draw_rows(body.part(0, depth, None, below), rows, margin, width)
    columns = {state: margin + at * width + (width - 1) // 2 for at, state in enumerate(levels[-1])}
    for level in reversed(range(forks)):
        for state in levels[level]:
            first = state * branching + 1
            under = [columns[it] for it in range(first, first + branching) if it in columns]
            columns[state] = (under[0] + under[-1]) // 2
            _draw_fork(body.part(0, level * pitch, None, pitch), under)
    for level, states in enumerate(levels):
        for state in states:
            x = max(0, columns[state] - _NARROWEST_LEAF // 2)
            node = body.part(x, level * pitch, _NARROWEST_LEAF, 1)
            text = picture.label(state)[1 - node.width :]
            if level and not picture.policy.is_hidden:
                parent, action = divmod(state - 1, branching)
                chances = picture.policy.choices(np.array([parent]), picture.step).chances
                if pitch > 1:
                    branch = body.part(x, level * pitch - max(1, pitch // 2), node.width)
                    write_centred(branch, 0, whole_percent(chances[action]), action_style(0))
                else:
                    text = whole_percent(chances[action])
            text = f" {text} " if len(text) + 2 <= node.width else text
            write_centred(node, 0, text, SELECTED if state == picture.state else STRONG)
            viewport.offer(node, state)
    if pitch > 1 or picture.policy.is_hidden:
        body.part(0, depth - 1, margin - 1).write(0, 0, "state", MUTED)
    if not picture.policy.is_hidden:
        viewport.key.append("%: the chance of each branch")


def _fitted(text: str, width: int) -> str:
    """The text, with a decimal fraction rounded to fewer digits if it is wider than `width`."""
    if len(text) <= width or "." not in text[:width] or "e" in text or "%" in text:
        return text
    return f"{float(text):.{max(0, width - text.index('.') - 1)}f}"


def _levels(
    picture: PolicyPicture, branching: int, most_leaves: int, most_levels: int
) -> list[range]:
    """The states of the largest subtree that fits and holds the selected state, level by level."""
    count = picture.model.dynamics.state_count
    depth = 1
    while branching ** (depth + 1) <= most_leaves and depth + 2 <= most_levels:
        depth += 1
    root = picture.state
    # Climb until the subtree is as deep as there is room for, and the selection has its parent.
    while root > 0 and (root == picture.state or (root + 1) * branching**depth > count):
        root = (root - 1) // branching
    levels = [range(root, root + 1)]
    while len(levels) <= depth and levels[-1].start * branching + 1 < count:
        levels.append(range(levels[-1].start * branching + 1, levels[-1].stop * branching + 1))
    last = levels[-1]
    shown = window(picture.state - last.start, len(last), max(1, most_leaves))
    return [*levels[:-1], last[shown.start : shown.stop]]


def _note_surroundings(
    picture: PolicyPicture, viewport: Viewport, branching: int, levels: list[range]
) -> None:
    """Note what lies beyond the levels on show, and where the arrow keys lead."""
    count, state = picture.model.dynamics.state_count, picture.state

    def whole_level(member: int) -> range:
        level = range(1)
        while member not in level:
            level = range(level.stop, level.stop * branching + 1)
        return level

    last, own = levels[-1], whole_level(state)
    whole = whole_level(last.start)
    cut = last.start > whole.start, levels[0].start > 0, whole.stop < count, last.stop < whole.stop
    viewport.hidden.update(compress((LEFT, UP, DOWN, RIGHT), cut))
    viewport.arrow_targets = {
        UP: (max(0, (state - 1) // branching),),
        DOWN: (state * branching + 1 if own.stop < count else state,),
        LEFT: (max(state - 1, own.start),),
        RIGHT: (min(state + 1, own.stop - 1),),
    }


def _draw_fork(canvas: Canvas, columns: list[int]) -> None:
    canvas.write(columns[0], 0, "─" * (columns[-1] - columns[0]), MUTED)
    for column in columns:
        corner = "╭" if column == columns[0] else "╮" if column == columns[-1] else "┬"
        for y in range(canvas.height):
            canvas.put(column, y, "│" if y else corner, MUTED)
