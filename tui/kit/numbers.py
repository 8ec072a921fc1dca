"""Numbers on the screen have a few digits, until the user asks for all of them."""

from rlx.export.text import DIGITS, FULL, number


class Precision:
    """One switch for all screens, which both the worker and the event loop read."""

    is_full = False


def readable(value: float, scale: float = 0.0, digits: int = DIGITS) -> str:
    """A number for the screen. One that is only the rounding of terms of size `scale` is 0."""
    return number(float(value), FULL if Precision.is_full else digits, scale=scale)
