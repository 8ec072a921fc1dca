"""Shows a command to copy by hand, for terminals that ignore the clipboard sequence OSC 52."""

import re

from rlx.tui.kit.canvas import Canvas, Line
from rlx.tui.kit.dialogs import ESC_CLOSES, Dialog
from rlx.tui.kit.pane import Pane
from rlx.tui.kit.styles import ACCENT, MUTED

_WORD = re.compile(r"""#.*|(?:--[\w-]+ (?!--))?(?:'[^']*'|"[^"]*"|\S)+""")
"""A comment, or a quoted or plain word with the flag before it."""


class CommandSheet(Dialog):
    """A dialog without a frame, since a selection with the mouse would copy the frame too."""

    DEFAULT_CSS = "CommandSheet > Pane { max-width: 100%; max-height: 100%; padding: 0; }"

    def __init__(self, command: str) -> None:
        super().__init__(Pane(self._draw))
        self._command = command

    def handle(self, key: str, text: str) -> None:
        if key in ("enter", "q"):
            self.close()

    def _draw(self, canvas: Canvas) -> None:
        canvas.write(0, 0, "This run as a command", ACCENT)
        canvas.write_right(0, ESC_CLOSES)
        self.key_on_click(canvas.part(0, 0, None, 1), "escape")
        canvas.write_lines(_lines(self._command, canvas.width), 2)


def _lines(command: str, width: int) -> list[Line]:
    """The command in lines that end in backslashes, broken between words where possible."""
    room, lines = max(width - 1, 1), [""]
    for word in _WORD.findall(command):
        if lines[-1] and len(lines[-1] + word) >= room:
            lines.append("")
        lines[-1] += word + " "
    cut = [line[at : at + room] for line in lines for at in range(0, len(line), room)]
    note: Line = [("Also sent to the clipboard, if the terminal allows it.", MUTED)]
    return [*(line + "\\" for line in cut[:-1]), cut[-1], "", note]
