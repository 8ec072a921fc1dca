"""Numbers on the screen have a few digits, until the user asks for all of them."""

from rlx.export.text import DIGITS, FULL, number


class Precision:
    """One switch for all screens, which both the worker and the event loop read."""

    is_full = False


def readable(value: float, scale: float = 0.0, digits: int = DIGITS) -> str:
    """Format a number for the screen, as 0 if it is mere rounding error relative to `scale`."""
    return number(float(value), FULL if Precision.is_full else digits, scale=scale)
