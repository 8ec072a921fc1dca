"""A row for each state, with its likeliest actions."""

import numpy as np

from rlx.drawing.picture import PolicyPicture
from rlx.tui.explorer.drawings.parts import SHADE, bar, choices, label
from rlx.tui.explorer.drawings.viewport import DOWN, UP, Viewport
from rlx.tui.kit.canvas import Canvas, line_width
from rlx.tui.kit.styles import MUTED


def draw_list(canvas: Canvas, picture: PolicyPicture, viewport: Viewport) -> None:
    shading, count = picture.shading, picture.model.dynamics.state_count
    states = viewport.scrolled(picture.state, count, canvas.height - 1, UP + DOWN)
    viewport.follow_order(picture, UP, DOWN)
    width = min(canvas.width // 3, max([5, *(line_width(picture.label(it)) for it in states)]))
    levels = picture.summary(np.array(states, np.intp)).levels
    size = max(shading.width + 1, line_width(shading.label))
    last = "actions" if picture.policy.is_hidden else "policy"
    canvas.write(0, 0, f"{'state':<{width}}  {shading.label:>{size}}  {last}", MUTED)
    for y, (state, level) in enumerate(zip(states, levels, strict=True), 1):
        row = canvas.part(0, y, None, 1)
        row.write(0, 0, [label(picture, state, width)])
        text = shading.text(picture.amount(state))
        x = row.write(width + 1, 0, [(bar(level), SHADE), f"{text:>{size}}"])
        for choice in choices(picture, state, canvas.width - width - size - 4):
            if x + 2 + line_width(choice) > row.width:
                row.write(x, 0, " …", MUTED)
                break
            x = row.write(x + 2, 0, choice)
        viewport.offer(row, state)
