"""Draws a whole graph or a neighbourhood as a figure. Likelier moves get wider arrows."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch
from matplotlib.text import Text

from rlx.drawing.network import GraphMove, graph_of
from rlx.drawing.paper.parts import FigurePage, add_colour_bar, ink_on, shade_colours, tick_text
from rlx.drawing.picture import PolicyPicture
from rlx.drawing.shading import NONE, whole_percent

_MOST_LABELLED = 24
"""With more arrows than this, their chances would cover each other."""
_BEND = 0.15
"""Arrows bend, so that two in opposite directions do not overlap."""


def draw_graph(page: FigurePage, picture: PolicyPicture) -> None:
    states, places, moves, notes, is_whole = graph_of(picture)
    page.notes += notes + ["dotted: only by other actions"] * any(not it.chance for it in moves)
    if is_whole:
        side = max(1.8, 0.85 * len(states) ** 0.5)
        size = 1.5 * side, side + 0.4
    else:
        size = 4.2, 0.9 + 0.42 * max(2, *np.unique(places[:, 0], return_counts=True)[1])
    summary, axes = picture.summary(np.array(states)), page.figure.subplots()
    axes.set(xlim=(-0.14, 1.14), ylim=(1.12, -0.12))
    axes.set_axis_off()
    colours = shade_colours(summary.scale)
    if shaded := picture.shading.name != NONE:
        add_colour_bar(axes, colours, picture.shading)
    stays = {source: chance for source, target, chance in moves if source == target}
    nodes = {}
    for node, state in enumerate(states):
        action, chance = int(summary.actions[node]), summary.chances[node]
        choice = picture.marks.with_chance(tick_text(picture.marks.phrase(action)), action, chance)
        lines = [tick_text(picture.label(state)), choice]
        lines += [f"stays {whole_percent(stays[node])}"] if node in stays else []
        known = np.isfinite(summary.amounts[node])
        fill = np.array(colours.to_rgba(summary.amounts[node]) if known else (0.95, 0.95, 0.95, 1))
        box = {"boxstyle": "round", "facecolor": fill, "edgecolor": "0.3", "linewidth": 0.6}
        (x, y), text = places[node], "\n".join(lines)
        write = partial(axes.text, x, y, text, ha="center", va="center", size=6.5, bbox=box)
        write(color=ink_on(fill), zorder=3)
        # A box has no size until it is drawn, so arrows end at a copy that is drawn before them.
        nodes[node] = write(color=ink_on(fill), zorder=1)
    _draw_arrows(axes, nodes, [move for move in moves if move[0] != move[1]])
    page.figure.set_size_inches(size[0] + 0.7 * shaded, size[1])


def _draw_arrows(axes: Axes, nodes: Mapping[int, Text], moves: list[GraphMove]) -> None:
    joined = {move[:2] for move in moves}
    for source, target, chance in moves:
        start, end = (np.array(nodes[it].get_position()) for it in (source, target))
        bend = _BEND * ((target, source) in joined)
        arrow = FancyArrowPatch(
            tuple(start),
            tuple(end),
            patchA=nodes[source].get_bbox_patch(),
            patchB=nodes[target].get_bbox_patch(),
            arrowstyle="-|>",
            connectionstyle=f"arc3,rad={bend}",
            mutation_scale=7,
            color="0.3",
            alpha=0.5 + 0.5 * min(1, max(0, chance)),
            linewidth=0.4 + 1.2 * chance,
            linestyle="-" if chance else ":",
            zorder=2,
        )
        axes.add_patch(arrow)
        if chance and len(moves) <= _MOST_LABELLED:
            x, y = (start + end) / 2 + bend / 2 * (end - start)[::-1] * [-1, 1]
            box = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
            axes.text(
                x, y, whole_percent(chance), size=5.5, ha="center", va="center", bbox=box, zorder=2
            )
