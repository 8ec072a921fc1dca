"""Turns curves into rows of glyphs. Only this module calls plotext, because that library aborts
the process on a NaN or a far-off point."""

from functools import lru_cache
from importlib import import_module

import numpy as np

from rlx.solvers.support.arrays import Floats, Ints

_DOTS = {"braille": (2, 4), "blocks": (1, 2), "ascii": (1, 1)}
"""How many dots a cell has across and up."""
_MARKERS = {"braille": "braille", "blocks": "hd", "ascii": "*"}

_Dot = tuple[int, int, bool]
"""A column and a row of dots, and whether a line leads there from the dot before."""


def load_plotext() -> None:
    """Import plotext in the background, so that the first chart does not block the event loop."""
    import_module("plotext")


def rasterise(
    x: Floats, y: Floats, width: int, height: int, glyphs: str, joined: bool
) -> tuple[str, ...]:
    """Rows of glyphs for points between 0 and 1. A NaN leaves a gap."""
    shown = np.isfinite(x) & np.isfinite(y)
    if not shown.any():
        return ()
    across, up = _DOTS[glyphs]
    columns, rows = width * across, height * up
    column = np.clip(x[shown] * columns, 0, columns - 1).astype(int)
    row = np.clip(y[shown] * rows, 0, rows - 1).astype(int)
    linked = np.append(False, shown[:-1])[shown] & joined
    dots = np.stack([column, row, linked], axis=1)
    if not joined:
        dots = np.unique(dots, axis=0)
    elif len(dots) > 2 * columns and (np.diff(column) >= 0).all():
        dots = _column_extremes(dots)
    return _drawn(tuple(map(tuple, _corners(dots).tolist())), width, height, glyphs)


def _column_extremes(dots: Ints) -> Ints:
    """Each column's lowest and highest dot, in the order in which the curve meets them."""
    first = np.flatnonzero(np.diff(dots[:, 0], prepend=-1))
    last = np.append(first[1:], len(dots)) - 1
    low, high = np.minimum.reduceat(dots[:, 1], first), np.maximum.reduceat(dots[:, 1], first)
    rising = dots[first, 1] <= dots[last, 1]
    kept: Ints = np.repeat(dots[first], 2, axis=0)
    kept[0::2, 1], kept[1::2, 1] = np.where(rising, low, high), np.where(rising, high, low)
    kept[1::2, 2] = 1
    return kept


def _corners(dots: Ints) -> Ints:
    """Drop repeated dots and those inside straight stretches, since plotext is slow per point."""
    dots = dots[np.append(True, np.diff(dots[:, :2], axis=0).any(axis=1))]
    move = np.diff(dots[:, :2], axis=0)
    straight = (move[1:] == move[:-1]).all(axis=1) & (dots[1:-1, 2] & dots[2:, 2] > 0)
    return np.asarray(np.delete(dots, np.flatnonzero(straight) + 1, axis=0))


@lru_cache(maxsize=64)
def _drawn(dots: tuple[_Dot, ...], width: int, height: int, glyphs: str) -> tuple[str, ...]:
    import plotext

    across, up = _DOTS[glyphs]
    plotext.terminal.limit(False, False)
    figure = plotext.figure
    figure.clear.data()
    figure.plot_size(width, height)
    figure.axes(False)
    for axis, count in (("x", width * across), ("y", height * up)):
        figure.ruler(axis).frequency(0).lim(-0.5, count - 0.5).alignment(lim="edge")
    columns, rows, linked = zip(*dots, strict=True)
    signal = figure.signal(list(columns), list(rows), marker=_MARKERS[glyphs]).lines()
    for index in range(1, len(dots)):
        if not linked[index]:
            signal.line(index, False)
    figure.draw(signal)
    return tuple(figure.build().string(colorless=True).splitlines())
