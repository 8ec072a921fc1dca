"""Draws a model as what it is, with a policy and where that policy spends its time."""

from rlx.tui.explorer.drawings.chain import draw_chain
from rlx.tui.explorer.drawings.grid import draw_grid
from rlx.tui.explorer.drawings.listing import draw_listing
from rlx.tui.explorer.drawings.scene import Scene
from rlx.tui.explorer.drawings.tree import draw_tree
from rlx.tui.kit.canvas import Canvas
from rlx.tui.kit.styles import MUTED

_BY_LAYOUT = {"chain": draw_chain, "tree": draw_tree, "grid": draw_grid}


def draw_scene(canvas: Canvas, title: str, scene: Scene) -> None:
    model = scene.model
    count = model.dynamics.state_count
    note = f"{count:,} state{'s' * (count > 1)} · start {model.start_name}"
    body = canvas.titled(title, [(note, MUTED)])
    if body.height > 0:
        _BY_LAYOUT.get(model.layout.kind if model.layout else "", draw_listing)(body, scene)
