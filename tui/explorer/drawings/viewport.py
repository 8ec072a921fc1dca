"""The part of a model that is on screen: where each state is drawn, and what did not fit."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rlx.drawing.picture import PolicyPicture
from rlx.solvers.support.arrays import Ints
from rlx.tui.kit.canvas import Canvas
from rlx.tui.kit.scrolling import window

LEFT, UP, DOWN, RIGHT = "◂▲▼▸"
_HEADINGS = {LEFT: (-1, 0), RIGHT: (1, 0), UP: (0, -1), DOWN: (0, 1)}
_ROW_HEIGHT = 2
"""The height of a terminal cell, as a multiple of its width."""
_SIDEWAYS_WEIGHT = 3
"""For an arrow key, a cell to the side counts as this many cells ahead."""
_NEARLY_FITS = 1.25
"""An overview still scrolls if it has up to this many times what fits, rather than skip half."""


class StateBox(NamedTuple):
    """Where a state is drawn, in cells of the whole picture."""

    x: int
    y: int
    width: int
    height: int
    state: int
    step: int | None = None
    """Set where the steps of a horizon are an axis."""


@dataclass
class Viewport:
    """What one drawing shows. The caller sets the first three fields, the drawing the rest."""

    overview: bool | None = None
    """Whether a line or map that is too large skips states, instead of scrolling. By default it
    does, unless its actions are moves."""
    column: tuple[int, ...] = ()
    """In a neighbourhood, the states through which up and down go."""
    hint: str = ""
    """How to see more, for the title of a drawing that is not whole."""
    boxes: list[StateBox] = field(default_factory=list)
    arrow_targets: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """For an arrow key that does not go to the nearest box, the states that it offers."""
    aliases: dict[str, str] = field(default_factory=dict)
    """Maps an arrow key to the direction that it acts as, such as up to left on a line."""
    hidden: set[str] = field(default_factory=set)
    """The directions in which more lies off screen."""
    notes: list[str] = field(default_factory=list)
    """What the drawing leaves out or holds fixed, for the top of its frame."""
    key: list[str] = field(default_factory=list)
    """How to read the drawing, for the foot of its frame."""
    signals_drawn: set[str] = field(default_factory=set)
    """The signals that the drawing shows. The foot describes the others in words."""

    def offer(self, part: Canvas, state: int) -> None:
        """Let clicks and arrow keys find the state in this part of the canvas."""
        self.boxes.append(StateBox(part.left, part.top, part.width, part.height, state))

    def scrolled(self, selected: int, count: int, room: int, ends: str) -> range:
        """The range of at most `room` out of `count` places to show around the selected one.

        `ends` holds the directions of the first and the last place. Each is added to `hidden` if
        places are cut off on that side.
        """
        shown = window(selected, count, room)
        cut = shown.start > 0, shown.stop < count
        self.hidden.update(end for end, is_cut in zip(ends, cut, strict=True) if is_cut)
        return shown

    def spanned(self, selected: int, count: int, room: int, ends: str) -> Ints:
        """Like `scrolled`, but an overview takes every k-th place, the selected one among them."""
        skips = self.overview and count > _NEARLY_FITS * room
        stride = math.ceil(count / max(room, 1)) if skips else 1
        places = range(selected % stride, count, stride)
        shown = self.scrolled(selected // stride, len(places), room, ends)
        if stride > 1:
            self.notes.append(f"1 {'column' if LEFT in ends else 'row'} in {stride:,}")
        return np.array(places[shown.start : shown.stop], np.intp)

    def at(self, x: int, y: int) -> StateBox | None:
        under = (it for it in self.boxes if 0 <= x - it.x < it.width and 0 <= y - it.y < it.height)
        return next(under, None)

    def beside(self, picture: PolicyPicture, direction: str) -> StateBox | None:
        """The nearest box that way from the selected one."""
        selected = (it for it in self.boxes if it.state == picture.state)
        here = next((it for it in selected if it.step in (None, picture.step)), None)
        if here is None:
            return next(iter(self.boxes), None)
        across, down = _HEADINGS[self.aliases.get(direction, direction)]

        def distance(box: StateBox) -> float:
            x = box.x - here.x + (box.width - here.width) / 2
            y = (box.y - here.y) * _ROW_HEIGHT
            ahead, aside = x * across + y * down, abs(x * down + y * across)
            return ahead + _SIDEWAYS_WEIGHT * aside if ahead > 0 else math.inf

        nearest = min(self.boxes, key=distance)
        return nearest if math.isfinite(distance(nearest)) else None

    def follow_order(self, picture: PolicyPicture, back: str, on: str) -> None:
        """Make the keys `back` and `on` select the previous and the next state by number."""
        self.arrow_targets[back] = (max(picture.state - 1, 0),)
        self.arrow_targets[on] = (min(picture.state + 1, picture.model.dynamics.state_count - 1),)
