"""Draws a policy on its model in the terminal, as a map, a line, a graph or a list."""

import re
from collections.abc import Callable, Iterable
from importlib import import_module

from rlx.drawing.arrangements import Arrangement, has_arrows
from rlx.drawing.cross_section import CrossSection
from rlx.drawing.lattice import lattice_of
from rlx.drawing.marks import marks_of
from rlx.drawing.picture import PolicyPicture
from rlx.drawing.signal_notes import drawn_signals, signal_note
from rlx.export.text import counted, plain
from rlx.solvers.problem.model import Model
from rlx.tui.explorer.drawings.viewport import Viewport
from rlx.tui.kit.canvas import Canvas, line_width
from rlx.tui.kit.raster import load_plotext

_COMPACT_HEIGHT = 12
"""A printed drawing that fits in so many rows takes no more."""
_FRAME, _FOOT_FRAME = 8, 4
"""The cells that a frame's corners and gaps take from the texts at its top, and at its foot."""


def prepare(model: Model, arrangement: Arrangement) -> None:
    """Cache all that is slow on a large model, so that no frame waits. Runs in a worker."""
    _painter(arrangement)
    marks_of(model, has_arrows(model, arrangement))
    for name in drawn_signals(model):
        signal_note(model, name)
    if arrangement.axes:
        lattice_of(model)
    if arrangement.kind in ("graph", "neighbourhood"):
        from rlx.drawing.network import links_of, places_of

        links_of(model.dynamics)
        if arrangement.kind == "graph" and places_of(model) is not None:
            load_plotext()


def draw_picture(canvas: Canvas, title: str, picture: PolicyPicture, viewport: Viewport) -> None:
    """Fill the canvas with the drawing, in a frame that says what it shows and leaves out."""
    if (inside := canvas.inside()).height:
        _painter(picture.arrangement)(inside, picture, viewport)
    room = canvas.width - _FRAME
    note = _fitting(_notes(picture, viewport), room - min(line_width(title), room // 2))
    key = _key(picture, viewport)
    canvas.framed(title, note, _fitting(key, canvas.width - _FOOT_FRAME))


def text_of(picture: PolicyPicture, title: str, width: int, height: int) -> str:
    """The drawing as plain text with no frame, for a terminal or a file. It takes the full
    height only if it needs it."""
    for rows in (_COMPACT_HEIGHT, height):
        canvas, viewport = Canvas(width, rows, colours=0), Viewport()
        _painter(picture.arrangement)(canvas, picture, viewport)
        if not viewport.hidden and not viewport.notes:
            break
    heading = " · ".join([title, *_notes(picture, viewport)])
    key = [plain(line) for line in _key(picture, viewport)]
    lines = [plain(heading), "", canvas.text(), "", *key]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines).rstrip())


def _painter(arrangement: Arrangement) -> Callable[[Canvas, PolicyPicture, Viewport], None]:
    """The function that draws this kind. Only its module is imported, to keep start-up quick."""
    module = import_module(f"{__name__}.{arrangement.kind}")
    return getattr(module, f"draw_{arrangement.kind}")  # type: ignore[no-any-return]


def _fitting(items: Iterable[str], width: int) -> str:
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
    """The key's items: how to read the drawing, and notes on the signals that it does not show.

    When a policy is drawn, only the objective and the signals with budgets get a note.
    """
    model = picture.model
    asked = {model.objective.name, *(each.signal for each in model.constraints)}
    names = (name for name in drawn_signals(model) if name in asked or picture.policy.is_hidden)
    notes = (signal_note(model, name) for name in names if name not in viewport.signals_drawn)
    return [*viewport.key, *notes]
