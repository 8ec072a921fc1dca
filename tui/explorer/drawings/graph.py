"""A small model as a graph, with an arrow for each move that the policy makes likely."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rlx.drawing.network import places_of
from rlx.drawing.picture import PolicyPicture, StateSummary
from rlx.drawing.shading import whole_percent
from rlx.solvers.support.arrays import Floats, Ints
from rlx.tui.explorer.drawings.neighbourhood import draw_neighbourhood
from rlx.tui.explorer.drawings.parts import (
    MANY_COLOURS,
    draw_caption,
    label,
    mark_style,
    one_line_key,
    one_line_nodes,
    shade_key,
)
from rlx.tui.explorer.drawings.viewport import DOWN, LEFT, RIGHT, UP, StateBox, Viewport
from rlx.tui.kit.canvas import Canvas, Line, line_width, shortened
from rlx.tui.kit.raster import rasterise
from rlx.tui.kit.styles import MUTED, PLAIN, SELECTED, STRONG, WARNING, shade

_NODE_WIDTHS, _GAP = (24, 12), 4
"""The widths that are tried for one-line nodes, and the cells left for an arrow between nodes."""
_WIDEST_BOX = 20
_CROWDING = 16
"""n nodes need a grid of n + n²/_CROWDING positions, since many need space for their arrows."""
_MOST_ARROWS = 24
"""Past this, each state that is not selected keeps only its likeliest move."""
_MOST_COLUMNS_FOR_A_NODE, _MOST_ROWS_FOR_A_NODE = 30, 6
"""With more room than this for each node, the arrows would be needlessly long."""
_LIKELY, _POSSIBLE = 0.2, 0.02
"""The least chance of a move that is drawn: from any state, and from the selected one."""
_SHORTEST_LABELLED = 8
"""An arrow of fewer cells is too short to be labelled with its chance."""


class _Arrow(NamedTuple):
    start: Floats
    end: Floats
    head: str
    chance: float


def draw_graph(canvas: Canvas, picture: PolicyPicture, viewport: Viewport) -> None:
    """Draw the whole graph or, if that does not fit, the selected state's neighbourhood."""
    places = places_of(picture.model)
    if places is not None:
        count, summary = len(places), picture.summary(np.arange(len(places)))
        across = min(canvas.width, max(2, count) * _MOST_COLUMNS_FOR_A_NODE)
        down = min(canvas.height - 1, count * _MOST_ROWS_FOR_A_NODE - 3)
        for nodes, reading in _nodes_by_size(picture, summary, canvas.colours):
            width, height = max(line_width(node[0]) for node in nodes), len(nodes[0])
            columns, rows = (across + _GAP) // (width + _GAP), (down + 1) // (height + 1)
            if columns * rows >= count + count**2 // _CROWDING:
                key = shade_key(picture, summary, canvas.colours if height > 1 else None)
                key = "" if height > 1 and canvas.colours < MANY_COLOURS else key
                body = draw_caption(canvas, picture, key)
                body = body.part(
                    (body.width - across) // 2, (body.height - down) // 2, across, down
                )
                slots = _slots(places, rows, columns) / np.maximum([columns - 1, rows - 1], 1)
                _draw_whole(body, picture, viewport, nodes, slots)
                which = "possible" if picture.policy.is_hidden else "likely"
                viewport.key += [*reading, f"arrows: {which} moves"]
                return
    draw_neighbourhood(canvas, picture, viewport)


def _nodes_by_size(
    picture: PolicyPicture, summary: StateSummary, colours: int
) -> Iterator[tuple[list[list[Line]], list[str]]]:
    """Yield (each state's lines, the key) for each form of node, from boxes to the smallest."""
    states = range(len(summary.actions))
    contents = " and ".join(filter(None, ["its action", picture.shading.label]))
    key = [f"each state with {contents}"] * (not picture.policy.is_hidden)
    yield [_box(picture, state, summary, colours) for state in states], key
    for most in _NODE_WIDTHS:
        nodes = [[line] for line in one_line_nodes(picture, states, summary, most)]
        yield nodes, one_line_key(picture, states, summary, most)


def _box(picture: PolicyPicture, state: int, summary: StateSummary, colours: int) -> list[Line]:
    """The label, the likeliest action and the shade's number, each on a line of their own."""
    action, chance = int(summary.actions[state]), summary.chances[state]
    level, amount = summary.levels[state], summary.amounts[state]
    name = label(picture, state, _WIDEST_BOX)[0]
    doing = shortened(picture.marks.phrase(action), _WIDEST_BOX - len(" 99%"))
    doing = picture.marks.with_chance(doing, action, chance)
    number = "" if np.isnan(amount) else picture.shading.text(amount)
    if picture.policy.is_hidden:
        paid = f"{picture.shading.name[:10]} {picture.amount_text(state)}"
        doing, number = paid if number else "terminal", ""
    inner = max(line_width(name), line_width(doing), len(number)) + 2
    style = mark_style(picture, action, 1 if picture.policy.is_hidden else chance)
    foot = f" {number} " * bool(number)
    if colours >= MANY_COLOURS and level >= 0:
        style = shade(level, colours)[1]
    elif picture.policy.is_hidden:
        style = PLAIN
    spare = inner - line_width(doing)
    title = f" {name} ", SELECTED if state == picture.state else STRONG
    return [
        [("╭", MUTED), title, ("─" * (inner - line_width([title])) + "╮", MUTED)],
        [("│", MUTED), (" " * (spare // 2) + doing + " " * -(spare // -2), style), ("│", MUTED)],
        [("╰" + "─" * (inner - line_width(foot)), MUTED), foot, ("╯", MUTED)],
    ]


def _draw_whole(
    canvas: Canvas,
    picture: PolicyPicture,
    viewport: Viewport,
    nodes: list[list[Line]],
    places: Floats,
) -> None:
    widest, height, boxes = max(line_width(node[0]) for node in nodes), len(nodes[0]), []
    for state, (x, y) in enumerate(places * [canvas.width - widest, canvas.height - height]):
        width = line_width(nodes[state][0])
        boxes.append(StateBox(round(x) + (widest - width) // 2, round(y), width, height, state))
    _draw_moves(canvas, picture, boxes)
    for box in boxes:
        part = canvas.part(*box[:4])
        part.write_lines(nodes[box.state])
        viewport.offer(part, box.state)


def _slots(places: Floats, rows: int, columns: int) -> Ints:
    """A (column, row) of the grid for each state: the free one that is nearest to its place."""
    y, x = np.meshgrid(np.linspace(0, 1, rows), np.linspace(0, 1, columns), indexing="ij")
    taken, slots = np.zeros((rows, columns), bool), []
    for place in places:
        distance = np.hypot(x - place[0], y - place[1]).round(3)
        row, column = divmod(int(np.where(taken, np.inf, distance).argmin()), columns)
        taken[row, column] = True
        slots.append((column, row))
    return np.array(slots)


def _draw_moves(canvas: Canvas, picture: PolicyPicture, boxes: list[StateBox]) -> None:
    by_state, hidden = [], picture.policy.is_hidden
    for box in boxes:
        targets, chances = picture.policy.successors(box.state, picture.step)
        onward = (targets != box.state) & (chances > 0)
        least = 0 if hidden else _POSSIBLE if box.state == picture.state else _LIKELY
        likely = chances[onward] >= least
        likely[:1] = True
        moves = zip(targets[onward][likely], chances[onward][likely], strict=True)
        by_state.append([_arrow(box, boxes[target], chance) for target, chance in moves])
    own = by_state.pop(picture.state)
    kept = 1 if sum(map(len, by_state)) > _MOST_ARROWS else None
    others = [arrow for arrows in by_state for arrow in arrows[:kept]]
    for arrows, style in ((others, MUTED), (own, WARNING)):
        if arrows:
            x, y = np.concatenate([[it.start, it.end, [np.nan] * 2] for it in arrows]).T
            x, y = (x + 0.5) / canvas.width, 1 - (y + 0.5) / canvas.height
            lines = rasterise(x, y, canvas.width, canvas.height, canvas.glyphs, joined=True)
            for row, line in enumerate(lines):
                for column, glyph in enumerate(line.replace("*", ".")):
                    if glyph not in " \u2800":
                        canvas.put(column, row, glyph, style)
    for arrows, style in ((others, PLAIN), (own, WARNING)):
        for arrow in arrows:
            canvas.put(round(arrow.end[0]), round(arrow.end[1]), arrow.head, style)
    for start, end, _, chance in own * (not hidden):
        if np.abs((end - start) * [1, 2]).max() >= _SHORTEST_LABELLED:
            x, y = (start + end) / 2
            canvas.write(max(0, round(x) - 1), round(y), whole_percent(chance), WARNING)


def _arrow(source: StateBox, target: StateBox, chance: float) -> _Arrow:
    return _Arrow(_approach(target, source)[0], *_approach(source, target), chance)


def _approach(source: StateBox, target: StateBox) -> tuple[Floats, str]:
    """The cell beside the target at which a line from the source arrives, and the arrowhead."""
    start, end = (
        np.array([it.x + (it.width - 1) / 2, it.y + it.height // 2]) for it in (source, target)
    )
    across, down = way = end - start
    reach, rise = (target.width + 1) / 2, target.height // 2 + 1
    if abs(across) * rise > reach * abs(down):
        beside = np.clip(down * reach / abs(across), 1 - rise, rise - 1)
        return end - [np.sign(across) * reach, beside], RIGHT if across > 0 else LEFT
    return end - rise * way / abs(down), DOWN if down > 0 else UP
