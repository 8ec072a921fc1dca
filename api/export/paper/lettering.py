"""Prepares users' text for a figure: escapes it, and finds fonts that have its characters."""

import logging
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import suppress

from matplotlib import font_manager

from rlx.export.maths import Maths
from rlx.export.text import plain
from rlx.solvers.support.errors import listed

_FAMILY = "DejaVu Sans"
"""The usual font. It comes with matplotlib, and has Latin, Greek, Cyrillic, Hebrew and Arabic."""


def escaped_for_figure(text: str, width: int) -> str:
    """The text escaped for matplotlib and wrapped at `width` characters. `Maths` is left as is."""
    if isinstance(text, Maths):
        text.check()
        return str(text)
    return "\n".join(textwrap.wrap(plain(text), width)).replace("$", r"\$")


def families_for(texts: Iterable[str]) -> list[str]:
    """The font families for these texts: the usual one, then others for characters it lacks."""
    missing = {character for text in texts for character in plain(text)}
    families = []
    for path in _font_files():
        # Matplotlib cannot scale some fonts, such as those of coloured emoji.
        with suppress(OSError, RuntimeError):
            font = font_manager.get_font(path)
            if found := {each for each in missing if font.get_char_index(ord(each))}:
                font_manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing -= found
        if not missing:
            return families or [_FAMILY]
    logging.getLogger("rlx").warning(
        "No font on this machine has %s, so the figure shows boxes in their place. "
        "Install a font for that script, such as one of the Noto fonts, and draw it again.",
        listed(sorted(missing)),
    )
    return families


def needs_another_font(text: str) -> bool:
    """Whether the usual font lacks any of the text's characters."""
    font = font_manager.get_font(font_manager.findfont(_FAMILY))
    return not all(font.get_char_index(ord(each)) for each in text.replace("\n", ""))


def _font_files() -> Iterator[str]:
    yield font_manager.findfont(_FAMILY)
    # Not matplotlib's own list, which lacks the fonts installed since it first ran.
    # A family's plain face comes before its bold and slanted ones, whose names are longer.
    yield from sorted(font_manager.findSystemFonts(), key=lambda path: (len(path), path))
