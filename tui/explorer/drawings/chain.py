"""A chain: bars of time above the states, and the chance of moving right below them."""

from rlx.tui.explorer.drawings.scene import Scene, bar, percent
from rlx.tui.kit.canvas import Canvas
from rlx.tui.kit.scrolling import window
from rlx.tui.kit.styles import MUTED, SELECTED, STRONG, slot_style

_MARGIN = 6


def draw_chain(canvas: Canvas, scene: Scene) -> None:
    count = scene.model.dynamics.state_count
    least = max(6, len(str(min(count - 1, scene.selected + 30))) + 5)
    states = window(scene.selected, count, (canvas.width - _MARGIN) // least)
    if not states:
        return
    width = min(14, (canvas.width - _MARGIN) // len(states))
    policies = {"π →": scene.policy} | ({} if scene.target is None else {"π* →": scene.target})
    row = max(1, canvas.height - len(policies) - 1)
    canvas.write_lines([[("time", MUTED)], "", *([(name, MUTED)] for name in policies)], row - 1)
    longest = max(map(scene.time, states))
    for place, state in enumerate(states):
        cell = canvas.part(_MARGIN + place * width, 0, width)
        scene.offer(cell, state)
        for level in range(row - 1):
            filled = scene.time(state) * (row - 1) - level * longest
            cell.write(0, row - 2 - level, bar(filled, longest) * 3, slot_style(0))
        cell.write(0, row - 1, percent(scene.time(state)))
        end = cell.write(0, row, f"({state})", SELECTED if state == scene.selected else STRONG)
        if state < count - 1:
            cell.write(end, row, _link(scene, state, width - end), MUTED)
        for y, policy in enumerate(policies.values(), row + 1):
            right = policy[scene.model.dynamics.pairs[state]][-1]
            cell.write(0, y, percent(right), None if policy is scene.policy else MUTED)
    if states.start > 0:
        canvas.write(_MARGIN - 3, row, "··─", MUTED)


def _link(scene: Scene, state: int, length: int) -> str:
    """Arrowheads show which of the two states more likely than not heads for the other."""
    back, on = scene.chances(state + 1)[0] > 0.501, scene.chances(state)[-1] > 0.501
    return ("◂" if back else "─") + "─" * (length - 2) + ("▸" if on else "─")
