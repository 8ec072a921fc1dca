"""A model with no known layout: a row for each state, with its likeliest actions."""

import numpy as np

from rlx.tui.explorer.drawings.scene import Scene, bar, percent
from rlx.tui.kit.canvas import Canvas, Span, line_width
from rlx.tui.kit.scrolling import window
from rlx.tui.kit.styles import MUTED, SELECTED, STRONG, slot_style


def draw_listing(canvas: Canvas, scene: Scene) -> None:
    dynamics = scene.model.dynamics
    states = window(scene.selected, dynamics.state_count, canvas.height - 1)
    width = min(16, max([5, *(line_width(dynamics.state_labels[state]) for state in states)]))
    longest = max(map(scene.time, states), default=0.0)
    canvas.write(0, 0, f"{'state':<{width}}   time  policy", MUTED)
    for y, state in enumerate(states, 1):
        row = canvas.part(0, y, None, 1)
        style = SELECTED if state == scene.selected else STRONG
        row.part(0, 0, width).write(0, 0, dynamics.state_labels[state], style)
        time = scene.time(state)
        shares: list[Span] = [(bar(time, longest), slot_style(0)), f"{percent(time):>5}  "]
        row.write(width + 1, 0, [*shares, *_choices(scene, state)])
        scene.offer(row, state)


def _choices(scene: Scene, state: int) -> list[Span]:
    dynamics = scene.model.dynamics
    if dynamics.terminal[state]:
        return [("terminal", MUTED)]
    chances, actions = scene.chances(state), dynamics.action[dynamics.pairs[state]]
    pieces: list[Span] = []
    for rank, i in enumerate(np.argsort(-np.round(chances, 9), kind="stable")[:8]):
        if rank == 0 or chances[i] >= 0.005:
            pieces += [
                (f"{dynamics.action_labels[actions[i]]}: ", MUTED),
                percent(chances[i]) + "  ",
            ]
    return pieces
