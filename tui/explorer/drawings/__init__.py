"""Draws a policy on its model in the terminal, as a map, a line, a graph or a list."""

import re
from collections.abc import Callable, Iterable

from rlx.drawing.arrangements import Arrangement, has_arrows
from rlx.drawing.cross_section import CrossSection
from rlx.drawing.lattice import lattice_of
from rlx.drawing.marks import marks_of
from rlx.drawing.network import links_of, places_of
from rlx.drawing.picture import PolicyPicture
from rlx.drawing.signal_notes import drawn_signals, signal_note
from rlx.export.text import counted, plain
from rlx.solvers.problem.model import Model
from rlx.tui.explorer.drawings.chain import draw_chain
from rlx.tui.explorer.drawings.graph import draw_graph
from rlx.tui.explorer.drawings.line import draw_line
from rlx.tui.explorer.drawings.listing import draw_listing
from rlx.tui.explorer.drawings.map import draw_map
from rlx.tui.explorer.drawings.neighbourhood import draw_neighbourhood
from rlx.tui.explorer.drawings.tree import draw_tree
from rlx.tui.explorer.drawings.viewport import Viewport
from rlx.tui.kit.canvas import Canvas, line_width
from rlx.tui.kit.raster import load_plotext

_BY_KIND: dict[str, Callable[[Canvas, PolicyPicture, Viewport], None]] = {
    "map": draw_map,
    "line": draw_line,
    "chain": draw_chain,
    "tree": draw_tree,
    "graph": draw_graph,
    "neighbourhood": draw_neighbourhood,
    "list": draw_listing,
}
_COMPACT_HEIGHT = 12
"""A printed drawing that fits in so many rows takes no more."""
_FRAME, _FOOT_FRAME = 8, 4
"""The cells that a frame's corners and gaps take from the texts at its top, and at its foot."""


def prepare(model: Model, arrangement: Arrangement) -> None:
    """Worker: do ahead all that costs by the model's size, so that no frame does. It is cached."""
    marks_of(model, has_arrows(model, arrangement))
    for name in drawn_signals(model):
        signal_note(model, name)
    if arrangement.axes:
        lattice_of(model)
    if arrangement.kind == "graph" and places_of(model) is not None:
        load_plotext()
    if arrangement.kind in ("graph", "neighbourhood"):
        links_of(model.dynamics)


def draw_picture(canvas: Canvas, title: str, picture: PolicyPicture, viewport: Viewport) -> None:
    """Fill the canvas with the drawing, in a frame that says what it shows and leaves out."""
    if (inside := canvas.inside()).height:
        _BY_KIND[picture.arrangement.kind](inside, picture, viewport)
    room = canvas.width - _FRAME
    note = _joined(_notes(picture, viewport), room - min(line_width(title), room // 2))
    key = _key(picture, viewport)
    canvas.framed(title, note, _joined(key, canvas.width - _FOOT_FRAME))


def text_of(picture: PolicyPicture, title: str, width: int, height: int) -> str:
    """The drawing as plain text with no frame, for a terminal or a file. It takes the full
    height only if it needs it."""
    for rows in (_COMPACT_HEIGHT, height):
        canvas, viewport = Canvas(width, rows, colours=0), Viewport()
        _BY_KIND[picture.arrangement.kind](canvas, picture, viewport)
        if not viewport.hidden and not viewport.notes:
            break
    heading = " · ".join([title, *_notes(picture, viewport)])
    key = [plain(line) for line in _key(picture, viewport)]
    lines = [plain(heading), "", canvas.text(), "", *key]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines).rstrip())


def _joined(items: Iterable[str], width: int) -> str:
    """Those of the items that fit, with the earlier ones preferred."""
    kept: list[str] = []
    for item in items:
        if line_width(" · ".join([*kept, item])) <= width:
            kept.append(item)
    return " · ".join(kept)


def _notes(picture: PolicyPicture, viewport: Viewport) -> list[str]:
    model = picture.model
    steps, left_out = model.criterion.stages, 0
    if picture.arrangement.axes:
        left_out = CrossSection(picture).left_out
    notes = [
        left_out and f"{left_out:,} off the map",
        steps > 1 and f"step {picture.step} of 0–{steps - 1}",
        viewport.hidden and "more " + "".join(it for it in "◂▲▼▸" if it in viewport.hidden),
        *viewport.notes,
        (viewport.hidden or viewport.notes) and viewport.hint,
        counted(model.dynamics.state_count, "state"),
    ]
    return [note for note in notes if isinstance(note, str) and note]


def _key(picture: PolicyPicture, viewport: Viewport) -> list[str]:
    unseen = (name for name in drawn_signals(picture.model) if name not in viewport.signals_drawn)
    return [*viewport.key, *(signal_note(picture.model, name) for name in unseen)]
