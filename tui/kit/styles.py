"""Text is in the terminal's own 16 colours, so that it stays readable on any background.

Colour never carries meaning alone: curves also differ by marker, and verdicts by word.
"""

import math

from rich.style import Style

PLAIN = Style()
STRONG = Style(bold=True)
MUTED = Style(dim=True)
ACCENT = Style(color="cyan", bold=True)
LIT = Style(color="cyan")
"""The frame of the pane that has the focus."""
SELECTED = Style(reverse=True)
GOOD = Style(color="green")
WARNING = Style(color="magenta")
BAD = Style(color="red")

_SLOT_STYLES = tuple(
    Style(color=name) for name in ("cyan", "magenta", "green", "red", "blue", "yellow")
)
_SLOT_MARKERS = "●■▲◆×+"

_SHADES = tuple(
    Style(bgcolor=f"color({background})", color=f"color({231 if background < 32 else 16})")
    for background in (17, 18, 25, 31, 37, 73, 79, 115, 151, 193, 229)
)
"""From dark blue to pale yellow, each lighter than the last, with white or black text on it."""
_FILLS = " ░▒▓█"


def slot_style(slot: int) -> Style:
    """The colour of a chart's curve, by its place among the curves."""
    return _SLOT_STYLES[slot % len(_SLOT_STYLES)]


def slot_marker(slot: int) -> str:
    return _SLOT_MARKERS[slot % len(_SLOT_MARKERS)]


def shade(fraction: float, colours: int) -> tuple[str, Style]:
    """The glyph and style that fill a cell for a value from 0 to 1. NaN leaves the cell empty.

    With 256 colours the glyph is a space, and text in the same style is readable on the shade.
    """
    if math.isnan(fraction):
        return " ", PLAIN
    fraction = min(max(fraction, 0.0), 1.0)
    if colours >= 256:
        return " ", _SHADES[round(fraction * (len(_SHADES) - 1))]
    return _FILLS[round(fraction * (len(_FILLS) - 1))], LIT


def shade_legend(low: str, high: str, colours: int) -> list[str | tuple[str, Style]]:
    """A line with the shades in order, between the values at their two ends."""
    count = 6 if colours >= 256 else len(_FILLS)
    return [f"{low} ", *(shade(i / (count - 1), colours) for i in range(count)), f" {high}"]
