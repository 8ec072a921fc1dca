"""A policy on its model, for a web page: as a table of coloured cells, or as a graph."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from xml.etree.ElementTree import Element

import numpy as np

from rlx.drawing.arrangements import Arrangement, axis_names, best_arrangement
from rlx.drawing.cross_section import CrossSection
from rlx.drawing.network import graph_of
from rlx.drawing.picture import PolicyPicture
from rlx.drawing.policy import ABSENT, DrawnPolicy, StateValues
from rlx.drawing.shading import given_shading, whole_percent
from rlx.export.text import counted
from rlx.report.markup import LETTER, WIDTH, ColourKey, add, cut, figure, new_svg, write
from rlx.solvers.answer.followed import FollowedPolicy
from rlx.solvers.support.arrays import Floats, Ints

_MOST_CELLS, _MOST_ACTION_ROWS = 80, 30
"""Along an axis with more cells, every k-th state is drawn."""
_MOST_SECTIONS = 4
"""A model with more coordinates than axes gets a picture for each value of the others."""
_LARGEST_CELL, _TALLEST_MAP, _SMALLEST_WITH_TEXT = 52, 460, 16
"""In pixels."""
_MOST_LABELLED = 24
"""A graph with more nodes gets smaller text, and one with more arrows no chances on them."""
_PALE = ("#b9d5f0", "#fad9a6", "#b5e3cf", "#efc3dd", "#cfc8f0", "#e0d2b4", "#b4e2ea", "#f3bcb8")
_GREY = "#e4e4e4"

_Drawn = tuple[Element, list[ColourKey]]


def policy_figures(followed: FollowedPolicy, name: str) -> Iterator[str]:
    """The HTML of one picture, or of one for each value of the coordinates that are not axes."""
    model = followed.model
    arrangement = best_arrangement(model)
    if arrangement.kind in ("chain", "line"):
        steps_across = (len(axis_names(model)) - 1,) * (model.criterion.stages > 1)
        arrangement = Arrangement("map" if steps_across else "line", (*steps_across, 0))
    reached = given_shading(model, StateValues("reached", "", followed.reached.astype(float)))
    policy = DrawnPolicy(model, followed.policy, followed.visits)
    picture = PolicyPicture(policy, arrangement, reached, int(model.start.argmax()))
    first_step = ["This is the first step."] * (model.criterion.stages > 1)
    if not arrangement.axes:
        notes = [name, *first_step]
        yield figure(*_graph(picture, notes), " ".join(notes))
        return
    first = section = CrossSection(picture)
    count = np.prod([len(first.labels[axis]) for axis in first.held])
    while True:
        held = ", ".join(f"{section.names[it]} is {section.value(it)}" for it in section.held)
        notes = [name, *[f"Here {held}."] * bool(held), *first_step * (not section.shows_steps)]
        notes += [f"That is one of {count:,} such cases."] * bool(count > _MOST_SECTIONS)
        if section.left_out:
            notes.append(f"It leaves out {counted(section.left_out, 'state')} off these axes.")
        drawn = (_map if len(section.axes) == 2 else _line)(picture, section, notes)
        yield figure(*drawn, " ".join(notes))
        picture = replace(picture, state=section.in_next_section(1))
        section = CrossSection(picture)
        if count > _MOST_SECTIONS or section.here == first.here:
            return


def _sampled(section: CrossSection, axis: int, notes: list[str]) -> tuple[Ints, list[str]]:
    """The places along an axis that are drawn, and their labels."""
    places, labels, stride = section.sampled(axis, _MOST_CELLS)
    notes += [f"One value of {section.names[axis]} in {stride:,} is drawn."] * (stride > 1)
    return places, list(labels)


def _table(
    across: Sequence[str], up: Sequence[str], names: Sequence[str]
) -> tuple[Element, list[list[Element]], float]:
    """An empty table with labelled axes, its cells by row from the bottom up, and their size."""
    gutter = 12 + LETTER * min(20, max(map(len, [*up, names[1]])))
    width = min(_LARGEST_CELL, (WIDTH - gutter - 20) / len(across))
    height = min(max(width, 26), _TALLEST_MAP / max(1, len(up)))
    size = f"width: {gutter + width * len(across):.0f}px; --row: {height:.1f}px"
    table = Element("table", {"class": "map", "style": size})
    add(add(table, "tr", kind="name"), "th", cut(names[1], 20), style=f"width: {gutter:.0f}px")
    for _ in across:
        add(table[0], "th")
    cells: list[list[Element]] = []
    for row in reversed(range(len(up))):
        line = add(table, "tr")
        add(line, "th", cut(up[row], 20) * (row % _round_stride(15 / height) == 0))
        cells.insert(0, [add(line, "td") for _ in across])
    ticks, axis = add(table, "tr", kind="ticks"), add(table, "tr", kind="ticks")
    stride = _round_stride((LETTER * min(12, max(map(len, across))) + 6) / width)
    add(ticks, "th")
    for column, label in enumerate(across):
        add(ticks, "th", cut(label, 12) * (column % stride == 0))
    add(axis, "th")
    add(axis, "th", names[0], colspan=len(across))
    return table, cells, min(width, height)


def _round_stride(least: float) -> int:
    return next((stride for stride in (1, 2, 5, 10, 20, 50) if stride >= least), 100)


def _paint(cell: Element, colour: str, text: str, size: float, is_reached: bool = True) -> None:
    fits = size >= _SMALLEST_WITH_TEXT and 7 * len(text) <= size
    add(cell, "span", text * fits)
    cell.set("style", f"background-color: {colour}")
    cell.set("class", "unreached" * (not is_reached))


def _map(picture: PolicyPicture, section: CrossSection, notes: list[str]) -> _Drawn:
    notes.append("Each cell is a state, and shows the action to take there.")
    (across, x_labels), (up, y_labels) = (_sampled(section, axis, notes) for axis in section.axes)
    table, cells, size = _table(x_labels, y_labels, [section.names[axis] for axis in section.axes])
    states, steps = section.cells(across, up[:, None])
    summary, tiles = picture.summary(states, steps), section.tiles(states)
    acting = (states >= 0) & (summary.actions != ABSENT) & ~section.is_tile_only(states)
    colours, keys = _action_colours(picture, np.unique(summary.actions[acting]))
    for row, column, tile in section.stateless_tiles(across, up, states):
        tiles[row, column] = tile
    walls = section.walls(states)
    for at in map(tuple, np.argwhere(acting | (tiles != ""))):
        cell, action = cells[at[0]][at[1]], int(summary.actions[at])
        if picture.model.layout and states[at] >= 0 and size >= 2.5 * _SMALLEST_WITH_TEXT:
            add(cell, "small", f"{picture.label(states[at])} {tiles[at] * acting[at].item()}")
        if acting[at]:
            mark = picture.marks.mark(action) + "*" * bool(summary.mixed[at])
            _paint(cell, colours[action], mark, size, summary.amounts[at] != 0)
        else:
            _paint(cell, _GREY, tiles[at], size)
        cell.attrib["class"] += " wall" * bool(walls[at])
    keys += [("", f"{tile} {meaning}") for tile, meaning in section.legend.items()]
    keys += [("", "* other actions are taken too")] * bool(summary.mixed[acting].any())
    return table, keys + _unreached_key(summary.amounts[acting])


def _line(picture: PolicyPicture, section: CrossSection, notes: list[str]) -> _Drawn:
    notes.append("Each column is a state, and its cells show the chance of taking each action.")
    places, labels = _sampled(section, section.axes[0], notes)
    states, steps = section.cells(places)
    actions, chances, _ = picture.policy.chances_by_action(states, steps, _MOST_ACTION_ROWS)
    is_taken = np.nansum(chances, axis=1) > 0
    if is_taken.sum() == _MOST_ACTION_ROWS:
        notes.append(f"These are the {_MOST_ACTION_ROWS} actions that are taken most.")
    names, chances = list(map(picture.marks.name, actions[is_taken])), chances[is_taken]
    table, cells, size = _table(labels, names, [section.names[section.axes[0]], "action"])
    reached = picture.summary(states, steps).amounts
    for row, column in np.argwhere(np.isfinite(chances)).tolist():
        chance = chances[row, column]
        text = whole_percent(chance) * bool(0 < chance < 1)
        _paint(cells[row][column], _blue(chance), text, size, reached[column] != 0)
    keys = [(_blue(1), "always"), (_blue(0.5), "half of the time"), (_blue(0), "never")]
    return table, keys + _unreached_key(reached)


def _unreached_key(reached: Floats) -> list[ColourKey]:
    return [("", "striped: the policy never comes here")] * bool((reached == 0).any())


def _action_colours(picture: PolicyPicture, used: Ints) -> tuple[dict[int, str], list[ColourKey]]:
    """Each action's colour, and the key. Many actions go from light to dark in their order."""
    marks, actions = picture.marks, used[used >= 0].tolist()
    palette: Sequence[str] = _PALE
    if len(actions) > (len(_PALE) if marks.numbers is None else 3):
        palette = list(map(_blue, np.linspace(0, 1, len(actions))))
    colours = dict(zip(actions, palette, strict=False))
    colours |= dict.fromkeys(used[used < 0].tolist(), _GREY)
    keyed = list(colours)[:: 1 + len(colours) // _MOST_ACTION_ROWS]
    return colours, [(colours[action], cut(marks.explained(action), 42)) for action in keyed]


def _blue(level: float) -> str:
    """A CSS blue for a level from 0 (pale) to 1 (the darkest on which black text is readable)."""
    return f"hsl(210 70% {90 - 34 * level:.0f}%)"


def _graph(picture: PolicyPicture, notes: list[str]) -> _Drawn:
    notes.append(
        "Each box is a state with the action to take there, and arrows show where it leads."
    )
    graph = graph_of(picture)
    if not graph.is_whole:
        notes.append(f"Only the neighbours of state {picture.label(picture.state)} are drawn.")
    notes += [f"It has {' and '.join(graph.notes)}."] * bool(graph.notes)
    summary = picture.summary(np.array(graph.states))
    colours, _ = _action_colours(picture, np.unique(summary.actions))
    longest, scale = (22, 1.0) if len(graph.states) <= _MOST_LABELLED else (10, 0.75)
    texts, marks = [], picture.marks
    for state, action, chance in zip(graph.states, summary.actions, summary.chances, strict=True):
        choice = marks.with_chance(cut(marks.phrase(action), longest), action, chance)
        texts.append([cut(picture.label(state), longest), choice])
    halves = scale * np.array([(LETTER * max(map(len, it)) / 2 + 8, 19) for it in texts])
    height = max(95 * len(texts) ** 0.5, 0 if graph.is_whole else 46 * (len(texts) - 1) / 2 + 230)
    edge, svg = halves.max(axis=0) + 4, new_svg(height)
    places = edge + graph.places * ([WIDTH, height] - 2 * edge)
    moves = [move for move in graph.moves if move.source != move.target]
    for source, target, chance in moves:
        x, y = _draw_arrow(svg, places[[source, target]], halves[[source, target]], chance)
        write(svg, x, y, whole_percent(chance) * (len(moves) <= _MOST_LABELLED), kind="halo")
    for node, ((x, y), (across, down)) in enumerate(zip(places, halves, strict=True)):
        box = {"x": x - across, "y": y - down, "width": 2 * across, "height": 2 * down}
        kind = "node" + " dashed" * bool(summary.amounts[node] == 0)
        add(svg, "rect", "", fill=colours[int(summary.actions[node])], kind=kind, **box)
        size = f"font-size: {scale}em"
        write(svg, x, y - 0.4 * down, texts[node][0], style=f"{size}; font-weight: 600")
        write(svg, x, y + 0.4 * down, texts[node][1], style=size)
    return svg, [("", "dashed: the policy never comes here")] * bool((summary.amounts == 0).any())


def _draw_arrow(svg: Element, centres: Floats, halves: Floats, chance: float) -> Floats:
    """Draw from the edge of one box to the edge of another, and return the place for a label.

    Both arrays have a row for each box: its centre, and half its width and height.
    """
    way = centres[1] - centres[0]
    along = way / (np.hypot(*way) or 1)
    aside = np.array([-along[1], along[0]])  # An offset that separates opposite arrows.
    with np.errstate(divide="ignore"):
        to_edges = ((halves + 3) / np.abs(along)).min(axis=1)
    start, tip = centres + np.outer(to_edges * [1, -1], along) + 5 * aside
    base = tip - 9 * along
    corners = start, base, base + 4 * aside, tip, base - 4 * aside, base
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in corners)
    add(svg, "polygon", points=points, stroke_width=0.6 + 1.6 * chance, kind="move")
    return np.asarray((start + tip) / 2 + 6 * aside)
