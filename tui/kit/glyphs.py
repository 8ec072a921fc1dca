"""Falls back from braille to blocks to ASCII for terminals that lack the glyphs."""

import os
import unicodedata
from functools import lru_cache

from rich.cells import cell_len
from rich.segment import Segment
from textual.color import Color
from textual.filter import LineFilter

_CONSOLE = dict(zip("▘▝▖▗▚▞▛▜▙▟▁▂▃▅▆▇╭╮╰╯┊╌▸◂✓✗", "▀▀▄▄██▀▀▄▄__▄▄██┌┐└┘:-><+x", strict=True))

_ASCII = {
    glyph: plain
    for glyphs, plain in {
        "─━╌–—−┄═": "-", "│┃║▌▐▏": "|", "┌┐└┘├┤┬┴┼╭╮╰╯±✓": "+", "┊▒": ":", "·…░∘": ".",
        "█▓■▇▆": "#", "▄▅▀≡": "=", "▁▂▃": "_", "●○•°": "o", "▲↑": "^", "▼↓": "v", "◆★∗⋆": "*",
        "×✗✕": "x", "→▸▶≥⟩›»": ">", "←◂◀≤⟨‹«": "<", "≈∼": "~", "╱": "/", "╲": "\\", "′’‘": "'",
        "“”": '"', "√": "v", "∞": "8", "≠": "!", "‖": "|", "∈": "e", "η": "n", "Φ": "P", "φ": "f",
    }.items()
    for glyph in glyphs
}  # fmt: skip


def detect_glyphs() -> str:
    """The richest tier that this terminal can be trusted with."""
    # Python runs in UTF-8 under the C locale, so ask the environment and not the interpreter.
    locale = next(filter(None, map(os.environ.get, ("LC_ALL", "LC_CTYPE", "LANG"))), "C.UTF-8")
    terminal = os.environ.get("TERM", "")
    if "utf" not in locale.lower() or terminal.startswith(("vt1", "vt2", "vt3", "dumb")):
        return "ascii"
    return "blocks" if terminal == "linux" else "braille"


class GlyphFilter(LineFilter):
    """Replaces what a tier lacks, cell for cell, in everything that reaches the screen."""

    def __init__(self, glyphs: str) -> None:
        super().__init__(enabled=glyphs != "braille")
        self._replace = _to_ascii if glyphs == "ascii" else _to_console

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            Segment(text if text.isascii() else "".join(map(self._replace, text)), style, control)
            for text, style, control in segments
        ]


def _to_console(glyph: str) -> str:
    return _CONSOLE.get(glyph, glyph)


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
