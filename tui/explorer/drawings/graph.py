"""A small model as a graph, with an arrow for each move that the policy makes likely."""

import numpy as np

from rlx.drawing.network import places_of
from rlx.drawing.picture import PolicyPicture
from rlx.solvers.support.arrays import Floats, Ints
from rlx.tui.explorer.drawings.neighbourhood import draw_neighbourhood
from rlx.tui.explorer.drawings.parts import draw_caption, nodes
from rlx.tui.explorer.drawings.viewport import DOWN, LEFT, RIGHT, UP, StateBox, Viewport
from rlx.tui.kit.canvas import Canvas, Line, line_width
from rlx.tui.kit.raster import rasterise
from rlx.tui.kit.styles import MUTED, PLAIN, WARNING

_NODE_WIDTHS, _GAP = (24, 12), 4
_CROWDING = 16
"""n nodes need n + n²/16 slots: a few may fill the pane, but many would be a tangle."""
_MOST_ARROWS = 24
"""Past this, each state that is not selected keeps only its likeliest move."""
_MOST_COLUMNS_FOR_A_NODE, _MOST_ROWS_FOR_A_NODE = 22, 4
_LIKELY, _POSSIBLE = 0.2, 0.02
"""The least chance of a move that is drawn: from any state, and from the selected one."""

_Arrow = tuple[Floats, Floats, str]
"""Its start, its end and its head."""


def draw_graph(canvas: Canvas, picture: PolicyPicture, viewport: Viewport) -> None:
    """Where the whole graph does not fit, this draws the selected state's neighbourhood."""
    places = places_of(picture.model)
    if places is not None:
        count, summary = len(places), picture.summary(np.arange(len(places)))
        across = min(canvas.width, max(2, count) * _MOST_COLUMNS_FOR_A_NODE)
        down = min(canvas.height - 1, count * _MOST_ROWS_FOR_A_NODE - 3)
        for most in _NODE_WIDTHS:
            lines = nodes(picture, range(count), summary, most)
            columns, rows = (across + _GAP) // (max(map(line_width, lines)) + _GAP), (down + 1) // 2
            if columns * rows >= count + count**2 // _CROWDING:
                body = draw_caption(canvas.part(0, 0, None, down + 1), picture, summary)
                slots = _slots(places, rows, columns) / np.maximum([columns - 1, rows - 1], 1)
                _draw_whole(body.part(0, 0, across), picture, viewport, lines, slots)
                return
    draw_neighbourhood(canvas, picture, viewport)


def _draw_whole(
    canvas: Canvas, picture: PolicyPicture, viewport: Viewport, lines: list[Line], places: Floats
) -> None:
    widest, boxes = max(map(line_width, lines)), []
    for state, (x, y) in enumerate(places * [canvas.width - widest, canvas.height - 1]):
        width = line_width(lines[state])
        boxes.append(StateBox(round(x) + (widest - width) // 2, round(y), width, 1, state))
    _draw_moves(canvas, picture, boxes)
    for box in boxes:
        part = canvas.part(*box[:4])
        part.write(0, 0, lines[box.state])
        viewport.offer(part, box.state)


def _slots(places: Floats, rows: int, columns: int) -> Ints:
    """A column and a row for each state: the free ones nearest to its place."""
    y, x = np.meshgrid(np.linspace(0, 1, rows), np.linspace(0, 1, columns), indexing="ij")
    taken, slots = np.zeros((rows, columns), bool), []
    for place in places:
        distance = np.hypot(x - place[0], y - place[1]).round(3)
        row, column = divmod(int(np.where(taken, np.inf, distance).argmin()), columns)
        taken[row, column] = True
        slots.append((column, row))
    return np.array(slots)


def _draw_moves(canvas: Canvas, picture: PolicyPicture, boxes: list[StateBox]) -> None:
    by_state = []
    for box in boxes:
        targets, chances = picture.policy.successors(box.state, picture.step)
        onward = (targets != box.state) & (chances > 0)
        likely = chances[onward] >= (_POSSIBLE if box.state == picture.state else _LIKELY)
        likely[:1] = True
        by_state.append([_arrow(box, boxes[target]) for target in targets[onward][likely]])
    own = by_state.pop(picture.state)
    kept = 1 if sum(map(len, by_state)) > _MOST_ARROWS else None
    others = [arrow for arrows in by_state for arrow in arrows[:kept]]
    for arrows, style in ((others, MUTED), (own, WARNING)):
        if arrows:
            x, y = np.concatenate([[start, end, [np.nan] * 2] for start, end, _ in arrows]).T
            x, y = (x + 0.5) / canvas.width, 1 - (y + 0.5) / canvas.height
            lines = rasterise(x, y, canvas.width, canvas.height, canvas.glyphs, joined=True)
            for row, line in enumerate(lines):
                for column, glyph in enumerate(line.replace("*", ".")):
                    if glyph not in " \u2800":
                        canvas.put(column, row, glyph, style)
    for arrows, style in ((others, PLAIN), (own, WARNING)):
        for _, (x, y), head in arrows:
            canvas.put(round(x), round(y), head, style)


def _arrow(source: StateBox, target: StateBox) -> _Arrow:
    return _approach(target, source)[0], *_approach(source, target)


def _approach(source: StateBox, target: StateBox) -> tuple[Floats, str]:
    """The cell next to the target through which a line from the source enters, and its heading."""
    start, end = (np.array([it.x + (it.width - 1) / 2, it.y]) for it in (source, target))
    across, down = way = end - start
    reach = (target.width + 1) / 2
    if abs(across) > reach * abs(down):
        return end - [np.sign(across) * reach, 0], RIGHT if across > 0 else LEFT
    return end - way / abs(down), DOWN if down > 0 else UP
