"""Shows a command so that it can be selected and pasted where OSC 52 does not reach."""

import re
from functools import partial

from rlx.tui.kit.canvas import Line
from rlx.tui.kit.dialogs import Reader
from rlx.tui.kit.styles import MUTED

_WORD = re.compile(r"""#.*|(?:--[\w-]+ (?!--))?(?:'[^']*'|"[^"]*"|\S)+""")
"""A comment, or a quoted or plain word with the flag before it."""


class CommandSheet(Reader):
    DEFAULT_CSS = "CommandSheet > Picture { border-left: none; border-right: none; padding: 0; }"

    def __init__(self, command: str) -> None:
        super().__init__("This run as a command", partial(_lines, command))


def _lines(command: str, width: int) -> list[Line]:
    """Continued with backslashes, between words where that is possible."""
    room, lines = max(width - 1, 1), [""]
    for word in _WORD.findall(command):
        if lines[-1] and len(lines[-1] + word) >= room:
            lines.append("")
        lines[-1] += word + " "
    cut = [line[at : at + room] for line in lines for at in range(0, len(line), room)]
    note: Line = [("Also sent to the clipboard, if the terminal allows it.", MUTED)]
    return [*(line + "\\" for line in cut[:-1]), cut[-1], "", note]
