"""Draws a map as a figure. Cells are coloured by action or by shade, and marked if marks fit."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import CenteredNorm, Normalize, to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from rlx.drawing.cross_section import CrossSection
from rlx.drawing.paper.parts import (
    AxisTicks,
    FigurePage,
    add_colour_bar,
    ink_on,
    round_ticks,
    shade_colours,
)
from rlx.drawing.picture import PolicyPicture, StateSummary
from rlx.drawing.policy import ABSENT, TERMINAL, UNDECIDED
from rlx.drawing.shading import NONE
from rlx.export.paper.lettering import escaped_for_figure
from rlx.solvers.support.arrays import Floats, Ints

_MOST_CELLS, _MOST_MARKED = 1000, 32
"""The most cells along one side that are drawn, and the most at which cells still get marks."""
_SIDE, _LARGEST_CELL, _SMALLEST_CELL = 2.7, 0.45, 0.14
"""In inches. The smallest cell is for a mark of two characters."""
_MARGIN, _BAR_WIDTH, _HEADING = 0.55, 0.75, 0.5
_GREYS = {UNDECIDED: "0.93", TERMINAL: "0.75", ABSENT: "1"}
_TILE_COLOURS = {
    "hole": "#9db7d5", "cliff": "#d9a08c", "hazard": "#f0b9a8", "goal": "#a6dba0",
    "red": "#f4a6a6", "green": "#a6dba0", "yellow": "#fbe58a", "blue": "#a6c8f4",
}  # fmt: skip
_MOST_KEYS = 20


def draw_map(page: FigurePage, picture: PolicyPicture, section: CrossSection) -> None:
    across, up = (AxisTicks(page, section, axis, _MOST_CELLS) for axis in section.axes)
    states, steps = section.cells(across.places, up.places[:, None])
    summary, shape = picture.summary(states, steps), np.array(states.shape[::-1])
    marked, shaded = shape.max() <= _MOST_MARKED, picture.shading.name != NONE
    least = _SMALLEST_CELL * max(1, picture.marks.width / 2) if marked else 0
    cell = np.clip(_SIDE / shape.max(), least, _LARGEST_CELL)
    width, height = np.maximum(cell * shape, 0 if marked else _SIDE / 2)
    # Without marks, the actions and the shade each need a panel of their own.
    panels = page.figure.subplots(1, 1 + (shaded and not marked), squeeze=False)[0]
    colours = []
    if marked and not shaded and picture.has_arrows:
        colours.append(_tile_colours(section, states))
    elif not (marked and shaded):
        colours.append(_action_colours(page, panels[0], picture, summary.actions, states))
    if shaded:
        shades = shade_colours(summary.scale)
        add_colour_bar(panels[-1], shades, picture.shading)
        ended = (summary.actions == TERMINAL)[..., None]
        if marked:
            ended |= section.is_tile_only(states)[..., None]
        colours.append(np.where(ended, to_rgba(_GREYS[TERMINAL]), _rgba(shades, summary.amounts)))
    for axes, image in zip(panels, colours, strict=True):
        image[states < 0] = 0
        extent = (*across.ends, *up.ends)
        axes.imshow(image, origin="lower", extent=extent, aspect="auto", interpolation="none")
        axes.set_box_aspect(height / width)
        if (states < 0).any():
            axes.patch.set(hatch="//////", edgecolor="0.7")
        axes.spines[:].set_visible(True)
        across.mark(axes.xaxis)
        up.mark(axes.yaxis)
    if marked:
        _draw_marks(
            page, panels[0], picture, section, (across, up), states, summary, colours[0], cell
        )
    bars = len(page.figure.axes) - len(panels)
    size = len(panels) * (width + _MARGIN) + bars * _BAR_WIDTH, height + _MARGIN + _HEADING
    page.figure.set_size_inches(max(size[0], 2.6), max(size[1], 1.8))


def _rgba(colours: ScalarMappable, amounts: Floats) -> Floats:
    return np.asarray(colours.to_rgba(np.ma.masked_invalid(amounts)))


def _tile_colours(section: CrossSection, states: Ints) -> Floats:
    image, tiles = np.ones((*states.shape, 4)), section.tiles(states)
    for tile, meaning in section.legend.items():
        image[tiles == tile] = to_rgba(_TILE_COLOURS.get(meaning, "0.9"))
    return image


def _action_colours(
    page: FigurePage, axes: Axes, picture: PolicyPicture, actions: Ints, states: Ints
) -> Floats:
    """Each cell's RGBA colour by action. Adds a colour bar for amounts, else legend keys."""
    used = np.unique(actions[actions >= 0])
    if picture.marks.numbers is not None and len(used) > 1:
        sizes = picture.marks.numbers[used]
        low, high = sizes.min(), sizes.max()
        centred = ScalarMappable(CenteredNorm(halfrange=max(-low, high)), "RdBu_r")
        colours = centred if low < 0 < high else ScalarMappable(Normalize(low, high), "viridis")
        ticks = round_ticks(sizes)
        page.figure.colorbar(colours, ax=axes, label="action", ticks=ticks, shrink=0.8)
        palette, keyed = _rgba(colours, sizes), []
    else:
        hues = colormaps["Set2" if len(used) <= 7 else "tab20"]
        palette = np.array([hues(at) for _, at in zip(used, cycle(range(hues.N)))]).reshape(-1, 4)
        keyed = list(zip(used.tolist(), palette, strict=True))[:_MOST_KEYS]
    image = np.zeros((*actions.shape, 4))
    image[actions >= 0] = palette[np.searchsorted(used, actions[actions >= 0])]
    for action, grey in _GREYS.items():
        if (cells := (actions == action) & (states >= 0)).any():
            image[cells] = to_rgba(grey)
            keyed.append((action, np.array(to_rgba(grey))))
    for action, colour in keyed:
        marked = max(actions.shape) <= _MOST_MARKED
        text = picture.marks.explained(action) if marked else picture.marks.name(action)
        page.add_key(text, Patch(facecolor=tuple(colour)))
    return image


def _draw_marks(
    page: FigurePage,
    axes: Axes,
    picture: PolicyPicture,
    section: CrossSection,
    ticks: tuple[AxisTicks, AxisTicks],
    states: Ints,
    summary: StateSummary,
    image: Floats,
    cell: float,
) -> None:
    (across, up), tiles, walls = ticks, section.tiles(states), section.walls(states)
    size = min(12.0, 72 * cell * min(0.6, 1.1 / picture.marks.width))
    tile_only = section.is_tile_only(states)
    mixed = summary.mixed & ~tile_only
    for at in map(tuple, np.argwhere(states >= 0)):
        x, y, ink = across.centres[at[1]], up.centres[at[0]], ink_on(image[at])
        mark = tiles[at] if tile_only[at] else picture.marks.mark(int(summary.actions[at]))
        look: dict[str, Any] = {"color": ink, "ha": "center", "va": "center", "in_layout": False}
        axes.text(x, y, escaped_for_figure(mark, 10), size=size, **look)
        top = y + 0.32 * up.gap
        if tiles[at] and not tile_only[at]:
            axes.text(
                x - 0.32 * across.gap,
                top,
                escaped_for_figure(tiles[at], 2),
                size=0.6 * size,
                **look,
            )
        if mixed[at]:
            axes.text(x + 0.32 * across.gap, top - 0.05 * up.gap, "*", size=0.8 * size, **look)
        if walls[at]:
            axes.plot([x + across.gap / 2] * 2, [y - up.gap / 2, y + up.gap / 2], "k", lw=2)
    if picture.has_arrows:
        axes.vlines(across.centres[1:] - across.gap / 2, *up.ends, "0.8", lw=0.4, zorder=1)
        axes.hlines(up.centres[1:] - up.gap / 2, *across.ends, "0.8", lw=0.4, zorder=1)
    known = {key.label for key in page.keys}
    texts = [f"{tile} {meaning}" for tile, meaning in section.legend.items() if tile in tiles]
    texts += [
        picture.marks.explained(action)
        for action in np.unique(summary.actions[(states >= 0) & ~tile_only]).tolist()[:_MOST_KEYS]
        if picture.marks.mark(action) != picture.marks.name(action)
    ]
    for text in [*texts, *["* also takes other actions"] * bool(mixed.any())]:
        if text not in known:
            page.add_key(text, Line2D([], [], linestyle=""))
