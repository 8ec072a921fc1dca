"""Draws a figure of the actions along one coordinate, with a plot of the shade below it."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from rlx.drawing.cross_section import CrossSection
from rlx.drawing.paper.parts import AxisTicks, FigurePage, percentages, round_ticks, tick_text
from rlx.drawing.picture import PolicyPicture
from rlx.drawing.policy import CERTAIN
from rlx.drawing.shading import NONE, VISITS
from rlx.export.paper.lettering import escaped_for_figure
from rlx.solvers.support.arrays import Ints

_MOST_STATES, _MOST_ROWS = 2000, 20
_WIDTH, _AMOUNTS_HEIGHT, _ROW_HEIGHT, _SHADE_HEIGHT, _MARGINS = 3.4, 1.7, 0.25, 1.1, 0.8
"""In inches."""
_INK = "#0072b2"

_Line = tuple[AxisTicks, Ints, Ints]
"""The axis, and the state and the step at each of its places."""


def draw_line(page: FigurePage, picture: PolicyPicture, section: CrossSection) -> None:
    across = AxisTicks(page, section, section.axes[0], _MOST_STATES)
    states, steps = section.cells(across.places)
    shaded = picture.shading.name != NONE
    panels = page.figure.subplots(1 + shaded, sharex=True, squeeze=False)[:, 0]
    draw = _draw_chances if picture.marks.numbers is None else _draw_amounts
    heights = [draw(page, panels[0], picture, (across, states, steps)), *[_SHADE_HEIGHT] * shaded]
    if shaded:
        amounts = np.ma.masked_invalid(picture.summary(states, steps).amounts)
        panels[1].plot(across.centres, amounts, ".-" if len(states) <= 50 else "-", color=_INK)
        panels[1].set_ylabel(escaped_for_figure(picture.shading.meaning, 18))
        panels[1].grid()
        if picture.shading.name == VISITS:
            panels[1].yaxis.set_major_formatter(percentages())
    panels[0].get_gridspec().set_height_ratios(heights)
    panels[-1].set_xlim(across.ends)
    across.mark(panels[-1].xaxis)
    page.figure.set_size_inches(_WIDTH, sum(heights) + _MARGINS)


def _draw_chances(page: FigurePage, axes: Axes, picture: PolicyPicture, line: _Line) -> float:
    """Draw a row for each action, darker where it is likelier. Return the height in inches."""
    across, states, steps = line
    actions, chances, count = picture.policy.chances_by_action(states, steps, _MOST_ROWS)
    if len(actions) < count:
        page.notes.append(f"{len(actions)} of {count:,} actions")
    if len(actions):
        extent = (*across.ends, -0.5, len(actions) - 0.5)
        look: dict[str, Any] = {"origin": "lower", "aspect": "auto", "interpolation": "none"}
        image = axes.imshow(chances, "Blues", vmin=0, vmax=1, extent=extent, **look)
        page.figure.colorbar(image, ax=axes, label="chance", aspect=8, format=percentages())
    axes.set_yticks(range(len(actions)), [tick_text(picture.marks.name(it)) for it in actions])
    return max(3, len(actions)) * _ROW_HEIGHT


def _draw_amounts(page: FigurePage, axes: Axes, picture: PolicyPicture, line: _Line) -> float:
    """Draw a dot for each action taken, with its chance as area. Return the height in inches."""
    across, states, steps = line
    dynamics, numbers = picture.model.dynamics, picture.marks.numbers
    assert numbers is not None
    going = (states >= 0) & ~dynamics.terminal[states]
    if going.any():
        own, pairs, chances, _ = picture.policy.choices(states[going], steps[going])
        used = chances >= 1 - CERTAIN
        x, y = own.spread(across.centres[going])[used], numbers[dynamics.action[pairs[used]]]
        area = np.clip(1000 / len(states), 3, 24)
        axes.scatter(x, y, area * chances[used], _INK, linewidths=0, rasterized=len(x) > 5000)
        axes.yaxis.set_major_locator(round_ticks(y))
        if (chances[used] < CERTAIN).any():
            page.notes.append("a dot's area is its chance")
    axes.set_ylabel("action")
    axes.grid()
    return _AMOUNTS_HEIGHT
