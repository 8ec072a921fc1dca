"""Falls back from braille to blocks to ASCII for terminals that lack the glyphs."""

import os
import sys
import unicodedata
from functools import lru_cache

from rich.cells import cell_len
from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

_CONSOLE_FONT = frozenset(bytes(range(256)).decode("cp437") + "←→↑↓▲▼○•♦")
_CONSOLE = dict(zip("▘▝▖▗▚▞▛▜▙▟▅▆▇╭╮╰╯┃━●◆…", "▀▀▄▄██▀▀▄▄▄██┌┐└┘║═•♦·", strict=True))

_ASCII = {
    glyph: plain
    for glyphs, plain in {
        "─━╌–—−⁻┄═": "-", "│┃║▌▐▏↕": "|", "┌┐└┘├┤┬┴┼╭╮╰╯±✓": "+", "┊▒": ":", "·…░∘": ".",
        "█▓■▇▆": "#", "▄▅▀≡": "=", "▁▂▃": "_", "●○•°": "o", "▲↑": "^", "▼↓": "v", "◆★∗⋆": "*",
        "×✗✕": "x", "→▸▶≥⟩›»": ">", "←◂◀≤⟨‹«": "<", "≈∼": "~", "╱": "/", "╲": "\\", "′’‘": "'",
        "“”": '"', "√": "v", "∞": "8", "≠": "!", "‖": "|", "∈": "e", "η": "n", "Φ": "P", "φ": "f",
    }.items()
    for glyph in glyphs
}  # fmt: skip


def detect_glyphs() -> str:
    """The richest glyph set that this terminal should support: braille, blocks or ascii."""
    # Python turns the C locale, and one that is not installed, into UTF-8 and sets LC_CTYPE to
    # match. That says nothing about the terminal, so LC_CTYPE is then ignored.
    coerced = sys.flags.utf8_mode and os.environ.get("LC_CTYPE") == "C.UTF-8"
    names = ("LC_ALL", "LANG") if coerced else ("LC_ALL", "LC_CTYPE", "LANG")
    locale = next(filter(None, map(os.environ.get, names)), "C.UTF-8")
    unicode = all("utf" in name.lower() for name in (locale, sys.stderr.encoding))
    terminal = os.environ.get("TERM", "")
    if not unicode or terminal.startswith(("vt1", "vt2", "vt3", "dumb")):
        return "ascii"
    return "blocks" if terminal == "linux" else "braille"


class GlyphFilter(LineFilter):
    """Replaces each character that the glyph set lacks by one of equal width, in all output."""

    def __init__(self, glyphs: str) -> None:
        super().__init__()
        self._replace = _to_ascii if glyphs == "ascii" else _to_console

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            Segment(text if text.isascii() else "".join(map(self._replace, text)), style, control)
            for text, style, control in segments
        ]


def _to_console(glyph: str) -> str:
    if glyph in _CONSOLE_FONT or glyph.isalpha():
        return glyph
    return _CONSOLE.get(glyph) or _to_ascii(glyph)


@lru_cache(maxsize=1024)
def _to_ascii(glyph: str) -> str:
    if glyph in _ASCII:
        return _ASCII[glyph]
    name = unicodedata.name(glyph, "")
    if name.startswith("GREEK"):
        initial = name.split()[-1][0]
        return initial if glyph.isupper() else initial.lower()
    base = unicodedata.normalize("NFKD", glyph)[0]
    return (base if base.isascii() else "?") * cell_len(glyph)
