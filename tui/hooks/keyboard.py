"""Splits terminal input into whole characters and escape sequences, which Textual then parses.

On its own, Textual crashes on a byte that is not UTF-8, types out the letters of a sequence that it
does not know, and loses an Escape that arrives together with the next key.
"""

import re
from collections.abc import Iterator

from textual import events
from textual._xterm_parser import XTermParser
from textual.message import Message

LONGEST_PASTE = 4096
"""In characters. No field needs more, and a pasted file would hold up the screen."""

_ESCAPE = b"\x1b"
_LONGEST_SEQUENCE = 32
_PIECE = re.compile(
    rb"""
      \x1b\[200~ (?P<paste> .*? ) \x1b\[201~
    | \x1b\[M (?P<old_mouse> ... )
    | (?P<unfinished> \x1b (?: \[200~.* | \[M.* | \[\[ | \[[0-?]*[ -/]* | O )? \Z
                    | (?: [\xc2-\xf4] | [\xe0-\xf4][\x80-\xbf] | [\xf0-\xf4][\x80-\xbf]{2} ) \Z )
    | \x1b (?: \]\d | P ) [^\x07\x1b]* (?: \x07 | \x1b\\ )  # A reply meant for another program.
    | (?P<sequence> \x1b (?: \[\[[A-E] | \[[0-?]*[ -/]*[@-~] | O[@-~] ) )
    | (?P<character> [\xc2-\xf4][\x80-\xbf]{1,3} | . )
    """,
    re.VERBOSE | re.DOTALL,
)


class Keyboard:
    def __init__(self) -> None:
        self._unfinished = b""

    @property
    def timeout(self) -> float | None:
        """Seconds to wait for the rest of an unfinished sequence, before calling `flush`."""
        return (0.05 if self._unfinished == _ESCAPE else 2.0) if self._unfinished else None

    def feed(self, data: bytes) -> Iterator[Message]:
        data, self._unfinished = self._unfinished + data, b""
        for piece in _PIECE.finditer(data):
            if piece.lastgroup == "unfinished":
                # Keep a huge paste's start, and its last bytes, which may begin the end marker.
                rest, most_bytes = piece[0], 4 * LONGEST_PASTE
                self._unfinished = rest[:most_bytes] + rest[most_bytes:][-8:]
            elif piece.lastgroup == "paste":
                yield events.Paste(piece["paste"].decode(errors="ignore"))
            elif piece.lastgroup == "old_mouse":
                yield from _old_mouse(*(byte - 32 for byte in piece["old_mouse"]))
            elif piece.lastgroup:
                yield from _parsed(piece[0].decode(errors="ignore"))

    def flush(self) -> Iterator[Message]:
        """Stop waiting. A lone escape byte is the Escape key, and anything else is dropped."""
        rest, self._unfinished = self._unfinished, b""
        if rest == _ESCAPE:
            yield from _parsed("\x1b")


def _parsed(text: str) -> list[Message]:
    if text == "\x1b":
        return [events.Key("escape", text)]
    if not 0 < len(text) <= _LONGEST_SEQUENCE:
        return []
    try:
        return list(XTermParser().feed(text))[:1]
    except (ValueError, OverflowError):  # It looks like a key, with numbers that no key has.
        return []


def _old_mouse(button: int, x: int, y: int) -> list[Message]:
    """Parse an X10 mouse report, which GNU screen and older terminals send.

    Such a report does not say which button was released, so the left one is assumed.
    """
    released = button & 0b1100011 == 3
    return _parsed(f"\x1b[<{0 if released else button};{x};{y}{'m' if released else 'M'}")
