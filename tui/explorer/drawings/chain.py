"""A chain: bars of shade above the states, and the chance of moving right below them."""

import numpy as np

from rlx.drawing.picture import PolicyPicture
from rlx.drawing.shading import whole_percent
from rlx.solvers.support.arrays import Floats
from rlx.tui.explorer.drawings.parts import draw_bar
from rlx.tui.explorer.drawings.viewport import DOWN, LEFT, RIGHT, UP, Viewport
from rlx.tui.kit.canvas import Canvas, line_width
from rlx.tui.kit.styles import MUTED, SELECTED, STRONG


def draw_chain(canvas: Canvas, picture: PolicyPicture, viewport: Viewport) -> None:
    policy, shading, count = picture.policy, picture.shading, picture.model.dynamics.state_count
    margin = min(12, max(6, line_width(shading.label) + 1))
    least = max(6, len(str(min(count - 1, picture.state + 30))) + 5, shading.width + 1)
    states = viewport.scrolled(picture.state, count, (canvas.width - margin) // least, LEFT + RIGHT)
    viewport.lead_along(picture, UP, DOWN)
    if not states:
        return
    width = min(14, (canvas.width - margin) // len(states))
    policies = {"π →": policy.chances}
    if policy.target is not None:
        policies["π* →"] = policy.target
    row = max(1, canvas.height - len(policies) - 1)
    headings = [[(name, MUTED)] for name in (shading.label, "", *policies)]
    canvas.part(0, 0, margin - 1).write_lines(headings, row - 1)
    levels = picture.summary(np.array(states)).levels
    for place, state in enumerate(states):
        cell = canvas.part(margin + place * width, 0, width)
        viewport.offer(cell, state)
        draw_bar(cell.part(0, 0, 3, row - 1), levels[place])
        cell.write(0, row - 1, shading.text(picture.amount(state)))
        end = cell.write(0, row, f"({state})", SELECTED if state == picture.state else STRONG)
        if state < count - 1:
            cell.write(end, row, _link(picture, state, width - end), MUTED)
        for y, policy in enumerate(policies.values(), row + 1):
            text = whole_percent(_rightward(picture, policy, state))
            cell.write(0, y, text, None if y == row + 1 else MUTED)
    if states.start > 0:
        canvas.write(margin - 3, row, "··─", MUTED)


def _rightward(picture: PolicyPicture, policy: Floats, state: int) -> float:
    dynamics = picture.model.dynamics
    last = picture.step * dynamics.pair_count + dynamics.pairs[state].stop - 1
    return np.nan if dynamics.terminal[state] else float(policy[last])


def _link(picture: PolicyPicture, state: int, length: int) -> str:
    """Arrowheads show which of the two states more likely than not heads for the other."""
    here, following = (_rightward(picture, picture.policy.chances, it) for it in (state, state + 1))
    return ("◂" if following < 0.499 else "─") + "─" * (length - 2) + ("▸" if here > 0.501 else "─")
