"""The terminal's own 16 colours, so that any background and palette stays readable.

Colour never carries meaning alone: curves also differ by marker, and verdicts by word.
"""

from rich.style import Style

PLAIN = Style()
STRONG = Style(bold=True)
MUTED = Style(dim=True)
ACCENT = Style(color="cyan", bold=True)
SELECTED = Style(reverse=True)
GOOD = Style(color="green")
WARNING = Style(color="magenta")
BAD = Style(color="red")

_SLOT_STYLES = tuple(
    Style(color=name) for name in ("cyan", "magenta", "green", "red", "blue", "yellow")
)
_SLOT_MARKERS = "●■▲◆×+"


def slot_style(slot: int) -> Style:
    return _SLOT_STYLES[slot % len(_SLOT_STYLES)]


def slot_marker(slot: int) -> str:
    return _SLOT_MARKERS[slot % len(_SLOT_MARKERS)]
