"""Draws a model as what it is, with a policy and a shade for each state."""

import re
from collections.abc import Callable

from rlx.drawing.cross_section import CrossSection
from rlx.drawing.picture import PolicyPicture
from rlx.tui.explorer.drawings.chain import draw_chain
from rlx.tui.explorer.drawings.graph import draw_graph
from rlx.tui.explorer.drawings.line import draw_line
from rlx.tui.explorer.drawings.listing import draw_listing
from rlx.tui.explorer.drawings.map import draw_map
from rlx.tui.explorer.drawings.neighbourhood import draw_neighbourhood
from rlx.tui.explorer.drawings.tree import draw_tree
from rlx.tui.explorer.drawings.viewport import Viewport
from rlx.tui.kit.canvas import Canvas, line_width
from rlx.tui.kit.styles import MUTED

_BY_KIND: dict[str, Callable[[Canvas, PolicyPicture, Viewport], None]] = {
    "map": draw_map,
    "line": draw_line,
    "chain": draw_chain,
    "tree": draw_tree,
    "graph": draw_graph,
    "neighbourhood": draw_neighbourhood,
    "list": draw_listing,
}
_LEAST_TITLE = 16


def draw_picture(canvas: Canvas, title: str, picture: PolicyPicture, viewport: Viewport) -> None:
    if canvas.height > 1:
        _BY_KIND[picture.arrangement.kind](canvas.part(0, 1), picture, viewport)
    needed, further = _notes(picture, viewport)
    notes = needed + further
    while notes:
        kept = _LEAST_TITLE if len(notes) <= len(needed) else canvas.width // 2
        if line_width(" · ".join(notes)) + min(line_width(title), kept) + 3 <= canvas.width:
            break
        notes.pop()
    note = " · ".join(notes or needed[:1])
    canvas.titled("")
    canvas.part(0, 0, max(_LEAST_TITLE, canvas.width - line_width(note) - 1)).titled(title)
    if note:
        canvas.part(min(line_width(title), _LEAST_TITLE), 0).write_right(0, f" {note}", MUTED)


def text_of(picture: PolicyPicture, title: str, width: int, height: int) -> str:
    """The drawing as plain text, for a terminal or a file."""
    canvas = Canvas(width, height)
    draw_picture(canvas, title, picture, Viewport())
    return re.sub(r"\n{3,}", "\n\n", canvas.text().rstrip())


def _notes(picture: PolicyPicture, viewport: Viewport) -> tuple[list[str], list[str]]:
    """Those for which a long title is cut short, and the others. The most needed come first."""
    model = picture.model
    count, steps = model.dynamics.state_count, model.criterion.stages
    notes = [f"step {picture.step} of 0–{steps - 1}"] * (steps > 1)
    notes += ["more " + "".join(it for it in "◂▲▼▸" if it in viewport.hidden)] * bool(
        viewport.hidden
    )
    notes += viewport.notes
    notes += [viewport.hint] * bool(viewport.hint and (viewport.hidden or viewport.notes))
    left_out = CrossSection(picture).left_out if picture.arrangement.axes else 0
    notes += [f"{left_out:,} off the map"] * bool(left_out)
    return notes, [f"{count:,} state{'s' * (count > 1)}", f"start {model.start_name}"]
