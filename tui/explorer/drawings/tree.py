"""A tree, or its part around the selected state; nodes show their time and chance."""

from rlx.tui.explorer.drawings.scene import Scene, bar, percent
from rlx.tui.kit.canvas import Canvas
from rlx.tui.kit.scrolling import window
from rlx.tui.kit.styles import MUTED, PLAIN, SELECTED, STRONG, slot_style

_NODE_WIDTH = 6


def draw_tree(canvas: Canvas, scene: Scene) -> None:
    assert scene.model.layout is not None
    branching = scene.model.layout.width
    levels = _levels(scene, branching, canvas.width // _NODE_WIDTH, canvas.height - 2)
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
        longest = max(map(scene.time, level))
        for state in level:
            parent, action = divmod(state - 1, branching)
            text = percent(scene.chances(parent)[action]) if depth else f"({state})"
            node = canvas.part(
                max(0, columns[state] - (len(text) + 1) // 2), depth * pitch, len(text) + 1, 1
            )
            style = SELECTED if state == scene.selected else PLAIN if depth else STRONG
            node.write(0, 0, [(bar(scene.time(state), longest), slot_style(0)), (text, style)])
            scene.offer(node, state)
    legend = f"▅ time in its level · % choice of it · at state {scene.selected}"
    canvas.write(0, canvas.height - 1, legend, MUTED)


def _levels(scene: Scene, branching: int, most_leaves: int, most_levels: int) -> list[range]:
    """The states of the largest subtree that fits and holds the selected state, level by level."""
    count = scene.model.dynamics.state_count
    depth = 1
    while branching ** (depth + 1) <= most_leaves and depth + 2 <= most_levels:
        depth += 1
    root = scene.selected
    # Climb until the subtree is as deep as there is room for, and the selection has its parent.
    while root > 0 and (root == scene.selected or (root + 1) * branching**depth > count):
        root = (root - 1) // branching
    levels = [range(root, root + 1)]
    while len(levels) <= depth and levels[-1].start * branching + 1 < count:
        levels.append(range(levels[-1].start * branching + 1, levels[-1].stop * branching + 1))
    last = levels[-1]
    shown = window(scene.selected - last.start, len(last), max(1, most_leaves))
    return [*levels[:-1], last[shown.start : shown.stop]]


def _draw_fork(canvas: Canvas, columns: list[int]) -> None:
    canvas.write(columns[0], 0, "─" * (columns[-1] - columns[0]), MUTED)
    for column in columns:
        corner = "┌" if column == columns[0] else "┐" if column == columns[-1] else "┬"
        canvas.put(column, 0, corner, MUTED)
        canvas.put(column, 1, "│", MUTED)
