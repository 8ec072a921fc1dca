"""Draws a chain: its states in a row, above their signals, chances of moving right and shade."""

import numpy as np

from rlx.drawing.picture import PolicyPicture
from rlx.drawing.shading import whole_percent
from rlx.solvers.support.arrays import Floats, Ints
from rlx.tui.explorer.drawings.parts import action_style
from rlx.tui.explorer.drawings.rows import (
    StateRow,
    draw_rows,
    heading_width,
    rows_height,
    shade_rows,
    signal_rows,
)
from rlx.tui.explorer.drawings.viewport import DOWN, LEFT, RIGHT, UP, Viewport
from rlx.tui.kit.canvas import Canvas, line_width, shortened
from rlx.tui.kit.styles import MUTED, SELECTED, STRONG

_NARROWEST, _WIDEST = 5, 20
"""The limits on the width of a state's column, in cells."""
_LOOKAHEAD = 30
"""No more states than this fit on either side of the selected one."""
_EVEN = 0.001
"""A chance this near to a half draws no arrowhead."""


def draw_chain(canvas: Canvas, picture: PolicyPicture, viewport: Viewport) -> None:
    count = picture.model.dynamics.state_count
    near = np.arange(max(0, picture.state - _LOOKAHEAD), min(count, picture.state + _LOOKAHEAD))
    sample = _rows(picture, near, canvas.height - 1)
    margin = heading_width(sample)
    longest = max((len(text) for row in sample for text in row.texts), default=0)
    least = max(_NARROWEST, min(line_width(picture.label(near[-1])) + 4, _WIDEST), longest + 1)
    room = canvas.width - margin + 1  # The last state needs no gap after it.
    shown = viewport.scrolled(picture.state, count, room // least, LEFT + RIGHT)
    viewport.follow_order(picture, UP, DOWN)
    if not shown:
        return
    states = np.array(shown)
    width = min(_WIDEST, room // len(states))
    rows = _rows(picture, states, canvas.height - 1)
    viewport.signals_drawn.update(row.signal for row in rows)
    body = canvas.part(0, max(0, canvas.height - 1 - rows_height(rows, canvas.height - 1)) // 2)
    _draw_states(body, picture, states, margin, width)
    draw_rows(body.part(0, 1, None, canvas.height - 1), rows, margin, width)
    for place, state in enumerate(shown):
        viewport.offer(body.part(margin + place * width, 0, width), state)


def _rows(picture: PolicyPicture, states: Ints, room: int) -> list[StateRow]:
    """At most `room` rows to go under these states. Costs are dropped first, the policy last."""
    policy, signals = picture.policy, signal_rows(picture, states)
    moving, target = [], []
    if not policy.is_hidden:
        dynamics = picture.model.dynamics
        action = int(dynamics.action[dynamics.pairs[0].stop - 1])
        name = picture.marks.name(action)
        chances = _onward(picture, policy.chances, states)
        heading = "goes right" if name == "right" else f'takes "{name}"'
        texts = list(map(whole_percent, chances))
        moving = [StateRow(heading, texts, chances, action_style(0), priority=1)]
    if policy.target is not None:
        texts = list(map(whole_percent, _onward(picture, policy.target, states)))
        target = [StateRow("target", texts)]
    shade = shade_rows(picture, states, signals)
    first, second = (shade, signals) if policy.shades else (signals[:1], [*shade, *signals[1:]])
    kept = {row.heading for row in [*moving, *first, *target, *second][: max(room, 0)]}
    return [row for row in (*signals, *moving, *target, *shade) if row.heading in kept]


def _onward(picture: PolicyPicture, chances: Floats, states: Ints) -> Floats:
    """The chance of each state's last action, which is the one that moves right."""
    by_state, _, _, at_step = picture.policy.choices(states, picture.step)
    last = at_step[by_state.starts[1:] - 1]
    return np.where(picture.model.dynamics.terminal[states], np.nan, chances[last])


def _draw_states(
    canvas: Canvas, picture: PolicyPicture, states: Ints, margin: int, width: int
) -> None:
    """Draw the row of labels, with an arrowhead for each move whose action has a chance over ½."""
    canvas.write(0, 0, "state", MUTED)
    onward = _onward(picture, picture.policy.chances, states)
    end = margin - 1 if states[0] else None
    for place, state in enumerate(states.tolist()):
        text = f" {shortened(picture.label(state), width - 4)} "
        x = margin + place * width + (width - line_width(text)) // 2
        if end is not None:
            back = onward[place] < 0.5 - _EVEN
            forth = place and onward[place - 1] > 0.5 + _EVEN
            if picture.policy.is_hidden:
                back = forth = False
            link = "─◂"[bool(back)] + "─" * (x - end - 2) + "─▸"[bool(forth)]
            canvas.write(end, 0, link[: x - end], MUTED)
        end = canvas.write(x, 0, text, SELECTED if state == picture.state else STRONG)
    if end is not None and states[-1] < picture.model.dynamics.state_count - 1:
        canvas.write(end, 0, "──"[: canvas.width - end], MUTED)
