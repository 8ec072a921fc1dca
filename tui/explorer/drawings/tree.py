"""A tree, or its part around the selected state; nodes show their shade and chance."""

from itertools import compress

import numpy as np

from rlx.drawing.picture import PolicyPicture
from rlx.drawing.shading import whole_percent
from rlx.tui.explorer.drawings.parts import SHADE, bar
from rlx.tui.explorer.drawings.viewport import DOWN, LEFT, RIGHT, UP, Viewport
from rlx.tui.kit.canvas import Canvas
from rlx.tui.kit.scrolling import window
from rlx.tui.kit.styles import MUTED, PLAIN, SELECTED, STRONG

_NODE_WIDTH = 6


def draw_tree(canvas: Canvas, picture: PolicyPicture, viewport: Viewport) -> None:
    assert picture.model.layout is not None
    branching = picture.model.layout.width
    levels = _levels(picture, branching, canvas.width // _NODE_WIDTH, canvas.height - 2)
    _orient(picture, viewport, branching, levels)
    pitch = 2 if 2 * len(levels) + 1 <= canvas.height else 1
    width = canvas.width // len(levels[-1])
    columns = {state: place * width + width // 2 for place, state in enumerate(levels[-1])}
    for state in levels[-1]:
        label = str(state)[1 - width :]
        canvas.write(columns[state] - len(label) // 2, pitch * (len(levels) - 1) + 1, label, MUTED)
    for depth in reversed(range(len(levels) - 1)):
        for state in levels[depth]:
            first = state * branching + 1
            below = [
                columns[child] for child in range(first, first + branching) if child in columns
            ]
            columns[state] = (below[0] + below[-1]) // 2
            _draw_fork(canvas.part(0, depth * pitch, None, pitch), below)
    for depth, level in enumerate(levels):
        for state, shade in zip(level, picture.summary(np.array(level)).levels, strict=True):
            parent, action = divmod(state - 1, branching)
            chances = (
                picture.policy.choices(np.array([parent]), picture.step).chances if depth else ()
            )
            text = whole_percent(chances[action]) if depth else f"({state})"
            node = canvas.part(
                max(0, columns[state] - (len(text) + 1) // 2), depth * pitch, len(text) + 1, 1
            )
            style = SELECTED if state == picture.state else PLAIN if depth else STRONG
            node.write(0, 0, [(bar(shade), SHADE), (text, style)])
            viewport.offer(node, state)
    legend = f"▅ {picture.shading.label} in its level · " * bool(picture.shading.label)
    legend += f"% choice of it · at state {picture.state}"
    canvas.write(0, canvas.height - 1, legend, MUTED)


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


def _orient(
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
    viewport.leads = {
        UP: (max(0, (state - 1) // branching),),
        DOWN: (state * branching + 1 if own.stop < count else state,),
        LEFT: (max(state - 1, own.start),),
        RIGHT: (min(state + 1, own.stop - 1),),
    }


def _draw_fork(canvas: Canvas, columns: list[int]) -> None:
    canvas.write(columns[0], 0, "─" * (columns[-1] - columns[0]), MUTED)
    for column in columns:
        corner = "┌" if column == columns[0] else "┐" if column == columns[-1] else "┬"
        canvas.put(column, 0, corner, MUTED)
        canvas.put(column, 1, "│", MUTED)
