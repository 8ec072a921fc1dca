"""A policy on its model as SVG: a map, a row for each action, a chart of amounts, or a graph."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from rlx.drawing.arrangements import Arrangement, axis_names, best_arrangement
from rlx.drawing.coordinates import numbers_in
from rlx.drawing.cross_section import CrossSection
from rlx.drawing.network import graph_of
from rlx.drawing.picture import PolicyPicture
from rlx.drawing.policy import ABSENT, CERTAIN, DrawnPolicy
from rlx.drawing.shading import VISITS, shading, whole_percent
from rlx.export.chart import Chart, Series
from rlx.export.text import counted
from rlx.report import svg
from rlx.report.charts import chart_svg
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.support.arrays import Ints

_MOST_CELLS, _MOST_POINTS, _MOST_ACTION_ROWS = 80, 600, 12
"""Along an axis with more, every k-th state is drawn."""
_MOST_SECTIONS = 4
"""A model with more coordinates than axes gets a picture for each value of the others."""
_LARGEST_CELL, _TALLEST_MAP, _SMALLEST_MARKED = 56, 460, 13
_PALE = ("#b9d5f0", "#fad9a6", "#b5e3cf", "#efc3dd", "#cfc8f0", "#e0d2b4", "#b4e2ea", "#f3bcb8")
_GREY, _UNREACHED = "#e4e4e4", "States that are struck through are never reached."
_MOST_LABELLED_MOVES = 24


class Figure(NamedTuple):
    markup: str
    caption: str


def policy_figures(policy: DrawnPolicy) -> Iterator[Figure]:
    """One picture, or one for each value of the coordinates that are not axes."""
    model = policy.model
    arrangement = best_arrangement(model)
    if arrangement.kind == "chain":
        arrangement = Arrangement("line", (0,))
    if arrangement.kind == "line" and model.criterion.stages > 1:
        arrangement = Arrangement("map", (len(axis_names(model)) - 1, 0))
    picture = PolicyPicture(policy, arrangement, shading(policy, VISITS), int(model.start.argmax()))
    at_step = ["This is the first step."] * (model.criterion.stages > 1)
    if not arrangement.axes:
        markup, notes = _graph(picture)
        yield Figure(markup, " ".join([*notes, *at_step]))
        return
    first = CrossSection(picture)
    count = int(np.prod([len(first.labels[axis]) for axis in first.held]))
    for _ in range(count if count <= _MOST_SECTIONS else 1):
        section = CrossSection(picture)
        markup, notes = (_map if len(section.axes) == 2 else _line)(picture, section)
        if held := ", ".join(f"{section.names[it]} is {section.value(it)}" for it in section.held):
            others = f", which is one of {count:,} combinations" * (count > _MOST_SECTIONS)
            notes.insert(0, f"Where {held}{others}.")
        if section.left_out:
            notes.append(f"It leaves out {counted(section.left_out, 'state')} off these axes.")
        yield Figure(markup, " ".join([*notes, *at_step * (not section.shows_steps)]))
        picture = replace(picture, state=section.in_next_section(1))
        if CrossSection(picture).here == first.here:
            return


def _places(section: CrossSection, axis: int, most: int, notes: list[str]) -> Ints:
    count = len(section.labels[axis])
    if (stride := -(-count // most)) > 1:
        notes.append(f"One value of {section.names[axis]} in {stride:,} is drawn.")
    return np.arange(0, count, stride)


class _Grid:
    """Cells on two named axes. Row 0 is at the bottom."""

    def __init__(self, across: Sequence[str], up: Sequence[str], names: Sequence[str]) -> None:
        across, up = ([svg.cut(label, 20) for label in side] for side in (across, up))
        self._left = 30 + svg.LETTER * max(map(len, up), default=0)
        self.width = min(_LARGEST_CELL, (svg.WIDTH - self._left - 10) / len(across))
        self.height = min(max(self.width, 26), _LARGEST_CELL, _TALLEST_MAP / max(1, len(up)))
        self.bottom = 2 + self.height * len(up)
        self.root = svg.picture(svg.WIDTH, 0, f"The policy, by {' and '.join(names)}")
        longest = svg.LETTER * max(map(len, across)) + 8
        for column in range(0, len(across), _round_stride(longest / self.width)):
            svg.write(self.root, self.centre(0, column)[0], self.bottom + 12, across[column])
        for row in range(0, len(up), _round_stride(15 / self.height)):
            svg.write(self.root, self._left - 6, self.centre(row, 0)[1], up[row], "end")
        middle = self._left + self.width * len(across) / 2
        svg.write(self.root, middle, self.bottom + 31, svg.cut(names[0], 60))
        svg.write_upward(self.root, 9, self.bottom / 2, svg.cut(names[1], 30))

    def centre(self, row: int, column: int) -> tuple[float, float]:
        return self._left + (column + 0.5) * self.width, self.bottom - (row + 0.5) * self.height

    def cell(self, row: int, column: int, fill: str, text: str, is_reached: bool) -> None:
        (x, y), small = self.centre(row, column), min(self.width, self.height) < _SMALLEST_MARKED
        box = {"x": x - self.width / 2, "y": y - self.height / 2}
        kind = "tight" if small else "cell"
        svg.add(
            self.root, "rect", width=self.width, height=self.height, fill=fill, kind=kind, **box
        )
        if not is_reached:
            (left, top), right, bottom = box.values(), x + self.width / 2, y + self.height / 2
            svg.add(self.root, "line", x1=left, y1=bottom, x2=right, y2=top, kind="slash")
        size = min(15, 0.7 * self.height, 1.6 * self.width / max(1, len(text)))
        if text and not small and size >= 7:
            svg.write(self.root, x, y, text, style=f"font-size: {size:.0f}px")

    def finished(self, keys: list[tuple[str, str]]) -> str:
        return svg.finished(self.root, svg.add_key(self.root, self.bottom + 44, keys))


def _round_stride(least: float) -> int:
    return next((stride for stride in (1, 2, 5, 10, 20, 50) if stride >= least), 100)


def _map(picture: PolicyPicture, section: CrossSection) -> tuple[str, list[str]]:
    notes = ["Each cell is a state, and shows the action to take there."]
    across, up = (_places(section, axis, _MOST_CELLS, notes) for axis in section.axes)
    states, steps = section.cells(across, up[:, None])
    summary, tiles, tile_only = (
        picture.summary(states, steps),
        section.tiles(states),
        section.is_tile_only(states),
    )
    ticks = (
        [section.labels[a][at] for at in p] for a, p in zip(section.axes, (across, up), strict=True)
    )
    grid = _Grid(*ticks, [section.names[axis] for axis in section.axes])
    drawn = (states >= 0) & (summary.actions != ABSENT)
    fills, keys = _action_colours(picture, np.unique(summary.actions[drawn & ~tile_only]))
    unreached, walls = summary.amounts == 0, section.walls(states)
    for row, column in np.argwhere(drawn).tolist():
        at, (x, y) = (row, column), grid.centre(row, column)
        action, meaning = int(summary.actions[at]), section.legend.get(tiles[at], "")
        roomy = grid.width > 6 * len(meaning)
        text = picture.marks.mark(action) + "*" * bool(summary.mixed[at])
        text = (meaning if roomy else tiles[at]) if tile_only[at] else text
        fill = _GREY if tile_only[at] else fills[action]
        grid.cell(row, column, fill, text, tile_only[at] or not unreached[at])
        label = picture.label(states[at]) * (picture.model.layout is not None)
        corner = f"{label} {(meaning if roomy else tiles[at]) * (not tile_only[at])}"
        if grid.height >= 3 * _SMALLEST_MARKED:
            left, top = x - grid.width / 2 + 3, y - grid.height / 2 + 8
            svg.write(grid.root, left, top, corner, "start", kind="small")
        if walls[at]:
            x, half = x + grid.width / 2 - 1.5, grid.height / 2
            svg.add(grid.root, "line", x1=x, x2=x, y1=y - half, y2=y + half, kind="wall")
    for row, column, tile in section.stateless_tiles(across, up, states):
        word = section.legend[tile]
        grid.cell(row, column, _GREY, word if grid.width > 6 * len(word) else tile, True)
    keys += [
        ("", f"{it} {word}") for it, word in section.legend.items() if grid.width <= 6 * len(word)
    ]
    notes += ["With a *, other actions are taken too."] * bool((summary.mixed & ~tile_only).any())
    notes += [_UNREACHED] * bool((unreached & ~tile_only).any())
    return grid.finished(keys), notes


def _action_colours(
    picture: PolicyPicture, used: Ints
) -> tuple[dict[int, str], list[tuple[str, str]]]:
    """Each action's fill, and the key. Many amounts go from light to dark, with a key of three."""
    marks, actions = picture.marks, used[used >= 0]
    fills = {action: _PALE[at % len(_PALE)] for at, action in enumerate(actions.tolist())}
    keyed = actions.tolist()[: 2 * len(_PALE)]
    if marks.numbers is not None and len(actions) > 3:
        actions = actions[np.argsort(marks.numbers[actions])]
        levels = (marks.numbers[actions] - marks.numbers[actions[0]]) / np.ptp(
            marks.numbers[actions]
        )
        fills = dict(zip(actions.tolist(), map(_blue, levels), strict=True))
        keyed = actions[[0, len(actions) // 2, -1]].tolist()
    stand_ins = used[used < 0].tolist()
    fills |= dict.fromkeys(stand_ins, _GREY)

    def meaning(action: int) -> str:
        mark, name = marks.mark(action), svg.cut(marks.phrase(action), 40)
        return (
            name
            if name.endswith(mark) and len(mark) == len(marks.name(action))
            else f"{mark}  {name}"
        )

    return fills, [(fills[action], meaning(action)) for action in (*keyed, *stand_ins)]


def _blue(level: float) -> str:
    """From nearly white to a blue on which black text is still readable."""
    return f"hsl(210 70% {90 - 34 * level:.0f}%)"


def _line(picture: PolicyPicture, section: CrossSection) -> tuple[str, list[str]]:
    (axis,), marks = section.axes, picture.marks
    if marks.numbers is not None and len(marks.numbers) > 3:
        return _amounts(picture, section)
    notes = ["Each column is a state. A cell shows the chance of taking that row's action there."]
    places = _places(section, axis, _MOST_POINTS // 2, notes)
    states, steps = section.cells(places)
    actions, chances, count = picture.policy.chances_by_action(states, steps, _MOST_ACTION_ROWS)
    ticks = [section.labels[axis][place] for place in places]
    grid = _Grid(ticks, list(map(marks.name, actions)), [section.names[axis], "action"])
    unreached = picture.summary(states, steps).amounts == 0
    for row, column in np.argwhere(np.isfinite(chances)).tolist():
        chance = chances[row, column]
        text = whole_percent(chance) * bool(chance and grid.width > 24)
        grid.cell(row, column, _blue(chance), text, not unreached[column])
    notes += [f"These are {len(actions)} of {count:,} actions."] * (count > len(actions))
    notes += [_UNREACHED] * bool(unreached.any())
    return grid.finished(
        [(_blue(1), "always"), (_blue(0.5), "half the time"), (_blue(0), "never")]
    ), notes


def _amounts(picture: PolicyPicture, section: CrossSection) -> tuple[str, list[str]]:
    """Actions that are numbers, such as how much to order, against the state."""
    (axis,), amounts = section.axes, picture.marks.numbers
    notes = ["Each dot is an action that is taken in that state."]
    places = _places(section, axis, _MOST_POINTS, notes)
    states, steps = section.cells(places)
    x = numbers_in(Labels(section.labels[axis].values[places]))
    acting = (states >= 0) & ~picture.model.dynamics.terminal[states]
    assert amounts is not None
    series = []
    if acting.any():
        by_state, pairs, chances, _ = picture.policy.choices(states[acting], steps[acting])
        across = by_state.spread((places if x is None else x)[acting]).astype(float)
        up = amounts[picture.model.dynamics.action[pairs]]
        reached = by_state.spread(picture.summary(states, steps).amounts[acting] > 0)
        for slot, (label, which) in enumerate((("reached", reached), ("never reached", ~reached))):
            if (dots := which & (chances > 0)).any():
                series.append(Series(label, across[dots], up[dots], "points", slot=slot))
    return chart_svg(Chart("The policy", tuple(series), section.names[axis], "action")), notes


def _graph(picture: PolicyPicture) -> tuple[str, list[str]]:
    graph = graph_of(picture)
    summary = picture.summary(np.array(graph.states))
    fills, _ = _action_colours(picture, np.unique(summary.actions))
    is_small, texts = len(graph.states) <= 24, []
    for state, action, chance in zip(
        graph.states, summary.actions.tolist(), summary.chances, strict=True
    ):
        doing = svg.cut(picture.marks.phrase(action), 20 if is_small else 10)
        doing += f" {whole_percent(chance)}" * bool(action >= 0 and chance < CERTAIN)
        texts.append((svg.cut(picture.label(state), 22 if is_small else 10), doing))
    halves = np.array([(svg.LETTER * max(map(len, it)) / 2 + 8, 19) for it in texts])
    halves *= 1 if is_small else 0.75
    tallest_column = np.unique(graph.places[:, 0], return_counts=True)[1].max()
    height = max(95 * len(texts) ** 0.5, 46 * tallest_column)
    edge = halves.max(axis=0) + 4
    places = edge + graph.places * ([svg.WIDTH, height] - 2 * edge)
    root = svg.picture(svg.WIDTH, height, "The policy, on the graph of the states")
    moves = [move for move in graph.moves if move.source != move.target and move.chance]
    both_ways = {move[1::-1] for move in moves} & {move[:2] for move in moves}
    for source, target, chance in moves:
        ends = places[[source, target]], halves[[source, target]]
        x, y = _draw_arrow(root, *ends, chance, (source, target) in both_ways)
        if len(moves) <= _MOST_LABELLED_MOVES:
            svg.write(root, x, y, whole_percent(chance), kind="small halo")
    for node, ((x, y), (across, down)) in enumerate(zip(places, halves, strict=True)):
        box = {"x": x - across, "y": y - down, "width": 2 * across, "height": 2 * down, "rx": 6}
        kind = "node" + " unreached" * bool(summary.amounts[node] == 0)
        svg.add(root, "rect", fill=fills[int(summary.actions[node])], kind=kind, **box)
        size = "" if is_small else " small"
        svg.write(root, x, y - 0.4 * down, texts[node][0], kind=f"strong{size}")
        svg.write(root, x, y + 0.42 * down, texts[node][1], kind=size.strip())
    notes = ["Each box is a state, with the action to take there. Arrows show where that leads."]
    notes += ["Dashed boxes are never reached."] * bool((summary.amounts == 0).any())
    return svg.finished(root, height), notes + [f"Drawn: {'; '.join(graph.notes)}."] * bool(
        graph.notes
    )


def _draw_arrow(
    root: Element, centres: np.ndarray, halves: np.ndarray, chance: float, is_paired: bool
) -> np.ndarray:
    """From the edge of one box to the edge of another. Gives the place for its label."""
    way = centres[1] - centres[0]
    along = way / (np.hypot(*way) or 1)
    aside = np.array([-along[1], along[0]])
    with np.errstate(divide="ignore"):
        to_edges = ((halves + 3) / np.abs(along)).min(axis=1)
    start, tip = centres + np.outer(to_edges * [1, -1], along) + 6 * is_paired * aside
    base = tip - 9 * along
    line = {"x1": start[0], "y1": start[1], "x2": base[0], "y2": base[1]}
    svg.add(root, "line", stroke_width=0.6 + 1.6 * chance, kind="move", **line)
    corners = " ".join(f"{x:.1f},{y:.1f}" for x, y in (tip, base + 4 * aside, base - 4 * aside))
    svg.add(root, "polygon", points=corners, kind="head")
    return np.asarray(0.55 * start + 0.45 * tip + 7 * is_paired * aside)
